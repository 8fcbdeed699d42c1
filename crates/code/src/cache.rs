//! Remembers the results of costly subroutines, which are pure.
//!
//! Within a routine, equal calls are one node. This shares them between routines, between the bodies of different
//! functions, and between the columns of a Jacobian, each of which changes the arguments of only a few calls.

use crate::SubroutineId;

/// A call that takes fewer operations than this is not worth looking up.
pub(crate) const LEAST_WORK: u64 = 200;
const ENTRIES: usize = 128;
const MOST_VALUES: usize = 128;
/// After this many misses in a row, a subroutine's calls go unrecorded for the second number of calls.
const PATIENCE: (u32, u32) = (1 << 9, 1 << 13);

/// What the runs of one simulation learn from each other.
#[derive(Clone, Debug, Default)]
pub struct CallCache {
    /// By subroutine.
    tables: Vec<Table>,
    /// How many runs have passed the limit on work.
    pub(crate) overruns: u32,
}

/// Direct-mapped. An entry holds the arguments and then the outputs, of which the last is NaN while it is empty.
#[derive(Clone, Debug, Default)]
struct Table {
    entries: Vec<f64>,
    misses: u32,
}

fn start_of(values: &[f64], arguments: usize) -> usize {
    let mix = |hash: u64, value: &f64| (hash.rotate_left(29) ^ value.to_bits()).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (values[..arguments].iter().fold(0, mix) >> (u64::BITS - ENTRIES.ilog2())) as usize * values.len()
}

impl CallCache {
    /// Fills the outputs, which follow the arguments in `values`, if they are known.
    #[inline]
    pub(crate) fn recall(&mut self, id: SubroutineId, values: &mut [f64], arguments: usize) -> bool {
        let Some(table) = self.tables.get_mut(id.index()).filter(|table| !table.entries.is_empty()) else {
            return false;
        };
        table.misses = (table.misses + 1) % (PATIENCE.0 + PATIENCE.1);
        if table.misses > PATIENCE.0 {
            return false;
        }
        let entry = &table.entries[start_of(values, arguments)..][..values.len()];
        let is_hit = entry.iter().zip(&values[..arguments]).all(|(kept, value)| kept.to_bits() == value.to_bits())
            && !entry[entry.len() - 1].is_nan();
        if is_hit {
            values.copy_from_slice(entry);
            table.misses = 0;
        }
        is_hit
    }

    /// Results that are not finite are left out, so that a checking run finds their cause.
    pub(crate) fn record(&mut self, id: SubroutineId, values: &[f64], arguments: usize) {
        if self.tables.len() <= id.index() {
            self.tables.resize_with(id.index() + 1, Table::default);
        }
        let table = &mut self.tables[id.index()];
        if table.misses <= PATIENCE.0 && values.len() <= MOST_VALUES && values.iter().all(|value| value.is_finite()) {
            table.entries.resize(ENTRIES * values.len(), f64::NAN);
            table.entries[start_of(values, arguments)..][..values.len()].copy_from_slice(values);
        }
    }
}
