model WrongKindOfBase
  package Tools
  end Tools;
  extends Tools; //~ error: cannot extend this package
end WrongKindOfBase;
