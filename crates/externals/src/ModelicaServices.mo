within;
package ModelicaServices "What the standard library leaves to the tool, as flowjump provides it"
  constant String target = "flowjump";

  package Animation "flowjump draws nothing, so these add no equations"
    model Shape
      extends Modelica.Utilities.Internal.PartialModelicaServices.Animation.PartialShape;
    end Shape;

    model Surface
      extends Modelica.Utilities.Internal.PartialModelicaServices.Animation.PartialSurface;
    end Surface;

    model Vector
      extends Modelica.Utilities.Internal.PartialModelicaServices.Animation.PartialVector;
    end Vector;
  end Animation;

  package ExternalReferences
    function loadResource "The absolute path behind a modelica:// URI, a file:// URI or a file name"
      extends Modelica.Utilities.Internal.PartialModelicaServices.ExternalReferences.PartialLoadResource;
    external "C" fileReference = flowjump_loadResource(uri);
    end loadResource;
  end ExternalReferences;

  package Machine "IEEE 754 double precision"
    final constant Real eps = 2.220446049250313e-16 "The gap between 1 and the next Real";
    final constant Real small = 2.2250738585072014e-308 "The least positive normal Real";
    final constant Real inf = 1.7976931348623157e308 "The greatest finite Real";
    final constant Integer Integer_inf = 2147483647 "The greatest Integer that external functions take";
  end Machine;

  package System
    impure function exit "Ends the simulation as a failure that names the status"
      extends Modelica.Utilities.Internal.PartialModelicaServices.System.exitBase;
    external "C" exit(status);
    end exit;
  end System;

  package Types
    type SolverMethod = String "How a clocked partition integrates its differential equations";
  end Types;

  annotation(version = "4.1.0", conversion(noneFromVersion = "4.0.0"));
end ModelicaServices;
