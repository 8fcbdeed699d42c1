//! A fast hybrid simulator: Modelica models and discrete events on one clock.
