//! The solvers, through their public interface.

mod automatic;
mod integrators;
mod linear;
mod newton;
mod problems;
mod roots;
