model EndlessPackage
  package P
    package Q
      extends P;
    end Q;
    constant Real c = Q.c;
  end P;
  Real x = P.c;
  //~ error: nests too deeply
end EndlessPackage;
