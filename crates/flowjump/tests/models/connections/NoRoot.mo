model NoRoot
  type Angle
    extends Real;
    function equalityConstraint
      input Angle a, b;
      output Real residue[0];
    algorithm
      assert(abs(a - b) < 1e-9, "the angles differ");
    end equalityConstraint;
  end Angle;
  connector Frame
    Angle angle;
  end Frame;
  model Turn
    parameter Real by;
    Frame a, b;
  equation
    Connections.branch(a.angle, b.angle); //~ error: have no root
    b.angle = a.angle + by;
  end Turn;
  Turn turn(by = 1);
end NoRoot;
