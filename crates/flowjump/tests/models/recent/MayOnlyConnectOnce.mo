model MayOnlyConnectOnce "3.6"
  connector Pin
    Real v;
    flow Real i;
  end Pin;
  model Source
    Pin p annotation(mayOnlyConnectOnce = "it drives one load");
  equation
    p.v = 1;
  end Source;
  model Load
    Pin p;
  equation
    p.v = p.i;
  end Load;
  Source source; //~ error: `source.p` may be connected only once: it drives one load
  Load a, b;
equation
  connect(source.p, a.p);
  connect(a.p, b.p);
end MayOnlyConnectOnce;
