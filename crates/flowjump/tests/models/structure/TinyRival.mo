model TinyRival "Of two variables in proportion, the large one is the state, since the tolerance would not control the other"
  Real density, flux(start = 0, fixed = true), voltage;
equation
  flux = 1e-9*density;
  voltage = der(flux);
  der(density) = 60*cos(60*time);
end TinyRival;
//~ density(1) = -0.304811 +- 1e-4
