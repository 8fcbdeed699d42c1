//! Picks independent columns of a sparse matrix in order of preference, by Gaussian elimination.
//!
//! Each entry has its value at two points, which tells a pivot that is constant from one that may become zero.

/// An entry that is below this fraction of the terms that made it has cancelled.
const CANCELLATION: f64 = 1e-9;

pub(crate) type Pair = [f64; 2];
/// Ordered by column.
pub(crate) type Row = Vec<(u32, Pair)>;

pub(crate) struct Pivot {
    pub column: u32,
    pub is_constant: bool,
    /// The later columns that are left in its row.
    pub rest: Vec<u32>,
}

pub(crate) fn is_constant([first, second]: Pair) -> bool {
    (first - second).abs() <= CANCELLATION * first.abs()
}

/// Gives as many columns as the matrix has rank, lower ones where there is a choice.
pub(crate) fn independent_columns(mut rows: Vec<Row>, columns: usize) -> Vec<Pivot> {
    let mut users = vec![Vec::new(); columns];
    rows.iter().enumerate().for_each(|(row, entries)| entries.iter().for_each(|e| users[e.0 as usize].push(row)));
    let (mut pivots, mut merged) = (Vec::new(), Row::new());
    for column in 0..columns as u32 {
        // All earlier columns have been eliminated, so this one comes first in the rows that have it.
        let mut holders = std::mem::take(&mut users[column as usize]);
        holders.sort_unstable();
        holders.dedup();
        holders.retain(|&row| rows[row].first().is_some_and(|entry| entry.0 == column));
        let weight =
            |row: usize| rows[row][0].1[0].abs() / rows[row].iter().fold(0.0, |most, entry| entry.1[0].abs().max(most));
        let best = holders.iter().map(|&row| weight(row)).fold(0.0, f64::max);
        let sound = holders.iter().filter(|&&row| weight(row) >= 0.1 * best || is_constant(rows[row][0].1));
        let Some(&chosen) = sound.min_by_key(|&&row| (!is_constant(rows[row][0].1), rows[row].len())) else { continue };
        let pivot = std::mem::take(&mut rows[chosen]);
        for row in holders.into_iter().filter(|&row| row != chosen) {
            let factor = [0, 1].map(|point| rows[row][0].1[point] / pivot[0].1[point]);
            subtract(&rows[row][1..], factor, &pivot[1..], &mut merged, |filled| users[filled as usize].push(row));
            std::mem::swap(&mut rows[row], &mut merged);
        }
        pivots.push(Pivot {
            column,
            is_constant: is_constant(pivot[0].1),
            rest: pivot[1..].iter().map(|e| e.0).collect(),
        });
    }
    pivots
}

/// Sets `result` to `row - factor * pivot`, and reports the columns that `row` did not have.
fn subtract(row: &[(u32, Pair)], factor: Pair, pivot: &[(u32, Pair)], result: &mut Row, mut filled: impl FnMut(u32)) {
    result.clear();
    let mut rest = row.iter().copied().peekable();
    for &(column, value) in pivot {
        result.extend(std::iter::from_fn(|| rest.next_if(|entry| entry.0 < column)));
        let old = rest.next_if(|entry| entry.0 == column).map_or([0.0; 2], |entry| entry.1);
        if old[0] == 0.0 {
            filled(column);
        }
        let new = [0, 1].map(|point| old[point] - factor[point] * value[point]);
        if new[0].abs() > CANCELLATION * old[0].abs() {
            result.push((column, new));
        }
    }
    result.extend(rest);
}
