model LoopIsCut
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
    Connections.branch(a.angle, b.angle);
    b.angle = a.angle + by;
  end Turn;
  model Base
    Frame frame(angle = time);
  equation
    Connections.root(frame.angle);
  end Base;
  Base base;
  Turn forth(by = 1), back(by = -1);
equation
  connect(base.frame, forth.a);
  connect(forth.b, back.a);
  connect(back.b, base.frame);
  //~ back.a.angle(1) = 2 +- 1e-12
end LoopIsCut;
