//! A part's equations as the integrator sees them.

use std::hash::Hasher;

use flowjump_backend::program::Part;
use flowjump_backend::system::TIME;
use flowjump_numerics::{Ode, Pattern};
use rustc_hash::FxHasher;

use crate::guesses::Guesses;
use crate::machine::Machine;

pub(crate) struct Derivatives<'a> {
    pub machine: &'a mut Machine,
    pub layout: &'a Part,
    pub guesses: &'a mut Guesses,
    /// The time and the states at the last point that could not be evaluated.
    pub trouble: &'a mut Vec<f64>,
}

/// Copies with no call of `memcpy`, which costs more than a few states do.
#[inline(always)]
pub(crate) fn copy(to: &mut [f64], from: &[f64]) {
    let to = &mut to[..from.len()];
    match from.len() {
        0 => {}
        1 => to[0] = from[0],
        2 => to.copy_from_slice(&from[..2]),
        3 => to.copy_from_slice(&from[..3]),
        4 => to.copy_from_slice(&from[..4]),
        _ => to.copy_from_slice(from),
    }
}

impl Ode for Derivatives<'_> {
    #[inline]
    fn rhs(&mut self, t: f64, x: &[f64], dx: &mut [f64]) -> bool {
        let (flow, offset) = (&self.layout.flow, self.layout.offset);
        let region = self.machine.region(offset);
        region[TIME.index()] = t;
        self.guesses.prepare(region, t);
        copy(&mut region[flow.state_place..], x);
        let computed = self.machine.run(&flow.derivatives, offset);
        copy(dx, &self.machine.region(offset)[flow.derivative_place..][..x.len()]);
        if !computed && x.iter().all(|x| x.is_finite()) {
            self.trouble.clear();
            self.trouble.push(t);
            self.trouble.extend_from_slice(x);
        }
        computed
    }

    fn pattern(&mut self) -> Option<Pattern> {
        let rows = self.layout.flow.dependences.as_ref()?;
        let entries = rows.iter().enumerate().flat_map(|(row, states)| states.iter().map(move |&s| (row, s as usize)));
        Some(Pattern::from_entries(rows.len(), entries))
    }

    #[inline]
    fn mode(&mut self) -> Option<u64> {
        let region = self.machine.region(self.layout.offset);
        let mut hasher = FxHasher::default();
        for &place in self.layout.flow.mode.as_ref()? {
            // The bits that differ between 0 and 1 are high ones, which this hash does not spread.
            let bits = region[place].to_bits();
            hasher.write_u64(bits ^ (bits >> 47) ^ (bits >> 23));
        }
        Some(hasher.finish())
    }
}
