model StringsAtRunTime
  Integer n = integer(2*time + 0.25);
  String s = "n=" + String(n);
  Boolean isOne = s == "n=1";
  Integer changes(start = 0, fixed = true);
equation
  when s <> pre(s) then
    changes = pre(changes) + 1;
  end when;
  //~ isOne(0.5) = 1 +- 0
  //~ isOne(1) = 0 +- 0
  //~ changes(1) = 2 +- 0
end StringsAtRunTime;
