model ReservedName
  Real String = 1; //~ error: is reserved for a predefined type
end ReservedName;
