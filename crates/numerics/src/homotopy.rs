//! Continuation from an easy problem (λ = 0) to the real one (λ = 1), with a secant predictor and adaptive steps.
//!
//! λ only grows, so a path that turns back is followed only if the solver can jump to its next branch.

const FIRST_STEP: f64 = 0.1;
const LONGEST_STEP: f64 = 0.25;
const SHORTEST_STEP: f64 = 1e-9;
const MOST_SOLVES: usize = 1000;

/// The path could not be followed to its end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stalled {
    /// The last λ that was solved, if any.
    pub reached: Option<f64>,
}

/// Follows the solution `x` from λ = 0 to λ = 1.
///
/// `solve(λ, x)` improves the guess `x` and says whether it converged. On success its last call was for λ = 1; on
/// failure `x` is the solution at the λ reached.
pub fn continuation(x: &mut [f64], mut solve: impl FnMut(f64, &mut [f64]) -> bool) -> Result<(), Stalled> {
    if !solve(0.0, x) {
        return Err(Stalled { reached: None });
    }
    let (mut solved, mut slope) = (x.to_vec(), vec![0.0; x.len()]);
    let (mut reached, mut step) = (0.0, FIRST_STEP);
    for _ in 0..MOST_SOLVES {
        let lambda = if reached + 1.1 * step >= 1.0 { 1.0 } else { reached + step };
        step = lambda - reached;
        crate::vector::combine(x, &solved, [step], [&slope]);
        if solve(lambda, x) {
            if lambda == 1.0 {
                return Ok(());
            }
            for ((slope, solved), &x) in slope.iter_mut().zip(&mut solved).zip(&*x) {
                *slope = (x - std::mem::replace(solved, x)) / step;
            }
            reached = lambda;
            step = (2.0 * step).min(LONGEST_STEP);
        } else {
            // The secant may be what led astray, as after a jump between branches.
            slope.fill(0.0);
            step /= 4.0;
            if step < SHORTEST_STEP {
                break;
            }
        }
    }
    x.copy_from_slice(&solved);
    Err(Stalled { reached: Some(reached) })
}
