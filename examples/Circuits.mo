package Circuits "Two circuits whose components jump at events"
  model LimitedCurrent "An inductor whose current is held between -0.2 and 0.2 A"
    LimitedInductor inductor;
    Resistor resistor(R = 10);
    Source source(amplitude = 24, frequency = 50);
    Ground ground;
  equation
    connect(source.p, resistor.p);
    connect(resistor.n, inductor.p);
    connect(inductor.n, source.n);
    connect(source.n, ground.p);
    annotation(experiment(StopTime = 0.04));
  end LimitedCurrent;

  model ResetVoltage "An RC circuit whose capacitor loses three quarters of its voltage at 5 s"
    ResetCapacitor capacitor;
    Resistor resistor(R = 1000);
    Source source(offset = 10);
    Ground ground;
  equation
    connect(source.p, resistor.p);
    connect(resistor.n, capacitor.p);
    connect(capacitor.n, source.n);
    connect(source.n, ground.p);
    annotation(experiment(StopTime = 10));
  end ResetVoltage;

  model LimitedInductor
    extends TwoPin(i(start = 0, fixed = true));
    parameter Real L(unit = "H") = 0.1 "Inductance";
    parameter Real limit(unit = "A") = 0.2 "The current falls to zero when it gets here";
  equation
    L*der(i) = v;
    // Each relation gets its own crossing function.
    when i > limit or i < -limit then
      reinit(i, 0);
    end when;
  end LimitedInductor;

  model ResetCapacitor
    extends TwoPin(v(start = 0, fixed = true));
    parameter Real C(unit = "F") = 2e-3 "Capacitance";
  equation
    C*der(v) = i;
    // A reinit applies after its event, so this reads the old voltage and is no algebraic loop.
    when time >= 5 then
      reinit(v, 0.25*v);
    end when;
  end ResetCapacitor;

  model Resistor
    extends TwoPin;
    parameter Real R(unit = "Ohm") "Resistance";
  equation
    v = R*i;
  end Resistor;

  model Source
    extends TwoPin;
    parameter Real offset(unit = "V") = 0;
    parameter Real amplitude(unit = "V") = 0;
    parameter Real frequency(unit = "Hz") = 1;
    constant Real pi = acos(-1);
  equation
    v = offset + amplitude*sin(2*pi*frequency*time);
  end Source;

  model Ground
    Pin p;
  equation
    p.v = 0;
  end Ground;

  partial model TwoPin
    Real v(unit = "V") "Voltage from p to n";
    Real i(unit = "A") "Current from p to n";
    Pin p, n;
  equation
    v = p.v - n.v;
    i = p.i;
    p.i + n.i = 0;
  end TwoPin;

  connector Pin
    Real v(unit = "V") "Potential";
    flow Real i(unit = "A") "Current into the pin";
  end Pin;
end Circuits;
