//! Looks for a root nearer to the guess, after a long search.
//!
//! While some unknowns are far from any root, the search may carry another, whose guess was good, over to a distant
//! branch. So each unknown that has strayed is given its guess again, with the others at the root that was found.

use super::{Equations, Newton, SMALL};

/// How many unknowns are put back, the furthest first.
const MOST_RETRIES: usize = 4;
/// Another root is taken if it has at most this share of the distance. The same root must not pass by rounding.
const NEARER: f64 = 0.99;

impl Newton {
    /// On entry and on return, `x` is a root, and the last evaluation was there.
    #[cold]
    pub(super) fn prefer_nearer_root(&mut self, equations: &mut dyn Equations, x: &mut [f64]) {
        let mut strays = Vec::from_iter((0..x.len()).filter(|&unknown| self.stray(unknown, x) > 1.0));
        // With one unknown, putting it back would repeat the search.
        if strays.is_empty() || x.len() == 1 {
            return;
        }
        strays.sort_by(|&a, &b| self.stray(b, x).total_cmp(&self.stray(a, x)));
        for unknown in strays.into_iter().take(MOST_RETRIES) {
            let (mut other, mut point) = (self.clone(), x.to_vec());
            point[unknown] = self.start[unknown];
            other.is_bounded = true;
            other.keep_brief(true);
            let is_root = other.evaluate(equations, &point) && other.damped(equations, &mut point);
            if is_root && self.distance_from_guess(&point) < NEARER * self.distance_from_guess(x) {
                x.copy_from_slice(&point);
                other.sign = other.is_factored.then(|| other.linear.is_determinant_negative());
                *self = Self { most_iterations: self.most_iterations, ..other };
            } else {
                (self.evaluations, self.jacobians) = (other.evaluations, other.jacobians);
            }
        }
        self.evaluate(equations, x);
    }

    /// How far an unknown is from its guess, in units of that. A guess near zero says nothing of the root that is meant.
    fn stray(&self, unknown: usize, x: &[f64]) -> f64 {
        let guess = self.start[unknown];
        if guess.abs() > SMALL * self.nominals[unknown] { ((x[unknown] - guess) / guess).abs() } else { 0.0 }
    }

    fn distance_from_guess(&self, x: &[f64]) -> f64 {
        (0..x.len()).map(|unknown| self.stray(unknown, x)).sum()
    }
}
