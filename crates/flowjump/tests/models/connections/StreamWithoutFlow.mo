model StreamWithoutFlow
  connector Port
    stream Real h;
  end Port;
  Port port; //~ error: has no flow to carry it
end StreamWithoutFlow;
