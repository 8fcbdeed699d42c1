model ConstructorCalledByName
  class Table
    extends ExternalObject;
    function constructor
      output Table table;
      external "C";
    end constructor;
    function destructor
      input Table table;
      external "C";
    end destructor;
  end Table;
  Table table = Table.constructor(); //~ error: cannot be called
end ConstructorCalledByName;
