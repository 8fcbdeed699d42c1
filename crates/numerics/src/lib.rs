//! Internal to flowjump: integrators, root finding and equation solvers.
