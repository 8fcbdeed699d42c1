model ArcCosineOfRoundedOne "Rounding alone takes the argument past 1"
  Real cosine = (0.1 + 0.2 + time)/(0.3 + time);
  Real angle = acos(cosine);
  Real other = asin(-cosine);
  //~ angle(0) = 0
  //~ other(0) = -1.5707963267948966
end ArcCosineOfRoundedOne;
