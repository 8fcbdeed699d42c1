model OperatorRecordArrays "3.4: `sum`, element-wise operators, and a connector of an operator record"
  encapsulated package Bank
    operator record Money
      Real amount;
      encapsulated operator function '+'
        import OperatorRecordArrays.Bank.Money;
        input Money a, b;
        output Money c = Money(a.amount + b.amount);
      end '+';
      encapsulated operator function '0'
        import OperatorRecordArrays.Bank.Money;
        output Money c = Money(0);
      end '0';
    end Money;
  end Bank;
  import OperatorRecordArrays.Bank.Money;
  connector MoneyOutput = output Money;
  Money parts[2] = {Money(1), Money(time)};
  Money raised[2] = parts .+ Money(10);
  MoneyOutput total = sum(part for part in raised);
  Money nothing = sum(parts[i] for i in 1:0);
  //~ total.amount(1) = 22
  //~ nothing.amount(1) = 0
end OperatorRecordArrays;
