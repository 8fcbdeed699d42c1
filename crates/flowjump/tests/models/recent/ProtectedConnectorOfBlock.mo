model ProtectedConnectorOfBlock "3.6: only public connectors of a block need a direction"
  connector Pin
    Real v;
    flow Real i;
  end Pin;
  block Sealed
    output Real y = pin.v;
  protected
    Pin pin(v = 2);
  end Sealed;
  Sealed sealed;
  //~ sealed.y(0) = 2
end ProtectedConnectorOfBlock;
