//! Internal to flowjump: source files, diagnostics and the Modelica parser.
