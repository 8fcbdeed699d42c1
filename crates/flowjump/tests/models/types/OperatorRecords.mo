model OperatorRecords
  package Algebra
    operator record Dual
      Real a, b;
      operator 'constructor'
        function fromReal
          input Real a;
          input Real b = 0;
          output Dual result(a = a, b = b);
        end fromReal;
      end 'constructor';
      operator function '+'
        input Dual x, y;
        output Dual z = Dual(x.a + y.a, x.b + y.b);
      end '+';
      operator function '*'
        input Dual x, y;
        output Dual z = Dual(x.a*y.a, x.a*y.b + x.b*y.a);
      end '*';
    end Dual;
  end Algebra;
  Algebra.Dual x = Algebra.Dual(3, 1);
  Algebra.Dual y = 2*x*x + x; //~ y.b(0) = 13
  Algebra.Dual z[2] = {x, y} .* x; //~ z[2].a(0) = 63
  Algebra.Dual w = {x, y}*{x, x}; //~ w.a(0) = 72
end OperatorRecords;
