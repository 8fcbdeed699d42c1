model RootTieGoesByName "Among potential roots of one priority, the order of declarations does not choose"
  type Angle
    extends Real;
    function equalityConstraint
      input Angle a;
      input Angle b;
      output Real residue[0];
    algorithm
    end equalityConstraint;
  end Angle;
  connector Port
    Angle angle;
  end Port;
  model Source
    parameter Real own;
    Port port;
  equation
    Connections.potentialRoot(port.angle);
    if Connections.isRoot(port.angle) then
      port.angle = own;
    end if;
  end Source;
  Source b(own = 2);
  Source a(own = 1);
  Source c(own = 3);
equation
  connect(b.port, a.port);
  connect(b.port, c.port);
  //~ c.port.angle(0) = 1
end RootTieGoesByName;
