model EmptyOverdeterminedArray
  type Angle
    extends Real;
    function equalityConstraint
      input Angle a[:], b[:];
      output Real residue[0];
    end equalityConstraint;
  end Angle;
  connector Terminal
    Real v;
    flow Real i;
    Angle theta[0];
  end Terminal;
  Terminal p, n;
equation
  Connections.root(p.theta);
  Connections.branch(p.theta, n.theta);
  p.v = 1;
  n.v = 2*p.v; //~ n.v(0) = 2
end EmptyOverdeterminedArray;
