model PackageAsComponent
  package P
  end P;
  P p; //~ error: cannot be the class of a component
end PackageAsComponent;
