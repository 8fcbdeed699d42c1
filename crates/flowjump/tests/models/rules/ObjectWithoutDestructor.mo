model ObjectWithoutDestructor
  class Table //~ error: has no function `destructor`
    extends ExternalObject;
    function constructor
      output Table table;
      external "C";
    end constructor;
  end Table;
  Table table = Table();
end ObjectWithoutDestructor;
