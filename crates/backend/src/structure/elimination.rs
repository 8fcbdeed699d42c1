//! Picks independent columns of a sparse matrix in order of preference, by Gaussian elimination.

/// An entry that is below this fraction of the terms that made it has cancelled.
const CANCELLATION: f64 = 1e-9;

/// Ordered by column.
pub(crate) type Row = Vec<(u32, f64)>;

/// Gives as many columns as the matrix has rank, lower ones where there is a choice. A pivot must be at least
/// `threshold` times the largest entry left in its row; columns that fail that are tried again at the end.
pub(crate) fn independent_columns(mut rows: Vec<Row>, columns: usize, threshold: f64) -> Vec<u32> {
    let mut users = vec![Vec::new(); columns];
    rows.iter().enumerate().for_each(|(row, entries)| entries.iter().for_each(|e| users[e.0 as usize].push(row)));
    let entry = |row: &Row, column: u32| row.binary_search_by_key(&column, |entry| entry.0).map_or(0.0, |at| row[at].1);
    let (mut chosen, mut waiting, mut threshold) = (Vec::new(), Vec::from_iter(0..columns as u32), threshold);
    let mut merged = Row::new();
    loop {
        let count = chosen.len();
        waiting.retain(|&column| {
            let mut holders = std::mem::take(&mut users[column as usize]);
            holders.sort_unstable();
            holders.dedup();
            holders.retain(|&row| entry(&rows[row], column) != 0.0);
            let weight = |row: usize| {
                entry(&rows[row], column).abs() / rows[row].iter().fold(0.0, |most, entry| entry.1.abs().max(most))
            };
            let best = holders.iter().map(|&row| weight(row)).fold(0.0, f64::max);
            let sound = holders.iter().filter(|&&row| weight(row) >= threshold.max(0.1 * best));
            let Some(&pivot_row) = sound.min_by_key(|&&row| rows[row].len()) else {
                users[column as usize] = holders;
                return best > 0.0;
            };
            let pivot = std::mem::take(&mut rows[pivot_row]);
            for row in holders.into_iter().filter(|&row| row != pivot_row) {
                let factor = entry(&rows[row], column) / entry(&pivot, column);
                subtract(&rows[row], factor, &pivot, &mut merged, |filled| users[filled as usize].push(row));
                merged.retain(|entry| entry.0 != column);
                std::mem::swap(&mut rows[row], &mut merged);
            }
            chosen.push(column);
            false
        });
        if chosen.len() == rows.len() || waiting.is_empty() || (chosen.len() == count && threshold == 0.0) {
            return chosen;
        } else if chosen.len() == count {
            threshold = 0.0;
        }
    }
}

/// Sets `result` to `row - factor * pivot`, and reports the columns that `row` did not have.
fn subtract(row: &Row, factor: f64, pivot: &Row, result: &mut Row, mut filled: impl FnMut(u32)) {
    result.clear();
    let mut rest = row.iter().copied().peekable();
    for &(column, value) in pivot {
        result.extend(std::iter::from_fn(|| rest.next_if(|entry| entry.0 < column)));
        let old = rest.next_if(|entry| entry.0 == column).map_or(0.0, |entry| entry.1);
        if old == 0.0 {
            filled(column);
        }
        let new = old - factor * value;
        if new.abs() > CANCELLATION * old.abs() {
            result.push((column, new));
        }
    }
    result.extend(rest);
}
