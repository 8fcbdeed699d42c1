model PartialPackage
  partial package Fluid
    constant Real density = 1;
  end Fluid;
  replaceable package Medium = Fluid;
  Real x = Medium.density; //~ error: redeclare `Medium` with a complete class
end PartialPackage;
