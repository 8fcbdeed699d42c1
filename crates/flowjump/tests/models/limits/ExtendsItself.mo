model ExtendsItself
  model A
    extends B;
  end A;
  model B
    extends A; //~ error: extends itself
  end B;
  A a;
end ExtendsItself;
