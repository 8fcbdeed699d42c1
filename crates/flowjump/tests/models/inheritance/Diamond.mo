model Diamond
  model Top
    Real x;
equation
    x = 1;
  end Top;
  model Left
    extends Top;
  end Left;
  model Right
    extends Top;
  end Right;
  extends Left;
  extends Right; //~ x(0) = 1
end Diamond;
