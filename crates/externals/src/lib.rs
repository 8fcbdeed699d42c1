//! Internal to flowjump: the external functions that the Modelica Standard Library expects.
