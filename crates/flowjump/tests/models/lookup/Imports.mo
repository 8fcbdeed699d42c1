package Units
  constant Real km = 1000;
  constant Real hour = 3600;
  package Old
    constant Real mile = 1609.344;
    constant Real foot = 0.3048;
  end Old;
end Units;

model Imports
  import Units.{km, hour};
  import Units.Old.*;
  import length = Units.Old.foot;
  parameter Real foot = 1 "Hides the imported one";
  Real x = 36*km/hour; //~ x(0) = 10
  Real y = mile/length + foot; //~ y(0) = 5281 +- 1e-9
end Imports;
