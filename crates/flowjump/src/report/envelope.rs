//! Keeps a result of any length in bounded memory, without losing a spike.
//!
//! Rows are kept as they are until there are too many. From then on, each pair of kept rows stands for a bucket of
//! rows, and holds each variable's lowest and highest value there, in the order in which they came.

use flowjump_runtime::Recorder;

const REPORT_NUMBERS: usize = 1 << 22;
const LEAST_REPORT_ROWS: usize = 2048;

pub(crate) struct Envelope {
    /// Row by row, each with the time first.
    numbers: Vec<f64>,
    width: usize,
    /// A multiple of four.
    max_rows: usize,
    bucket_rows: u64,
    seen: u64,
}

impl Envelope {
    pub fn new(columns: usize, max_rows: usize) -> Self {
        Self {
            numbers: Vec::new(),
            width: columns + 1,
            max_rows: max_rows.next_multiple_of(4),
            bucket_rows: 2,
            seen: 0,
        }
    }

    pub fn for_report(columns: usize) -> Self {
        Self::new(columns, (REPORT_NUMBERS / (columns + 1)).max(LEAST_REPORT_ROWS))
    }

    /// Column 0 is the time.
    pub fn column(&self, place: usize) -> impl Iterator<Item = f64> {
        self.numbers.iter().copied().skip(place).step_by(self.width)
    }

    pub fn rows_seen(&self) -> u64 {
        self.seen
    }

    fn halve(&mut self) {
        let width = self.width;
        for pair in 0..self.max_rows / 4 {
            let (from, to) = (4 * pair * width, 2 * pair * width);
            for place in 0..width {
                let [a, b, c, d] = [0, 1, 2, 3].map(|row| self.numbers[from + row * width + place]);
                (self.numbers[to + place], self.numbers[to + width + place]) = widened(widened((a, b), c), d);
            }
        }
        self.numbers.truncate(self.max_rows / 2 * width);
        self.bucket_rows *= 2;
    }
}

impl Recorder for Envelope {
    fn row(&mut self, time: f64, values: &[f64]) -> bool {
        let row = std::iter::once(time).chain(values.iter().copied());
        if self.seen % self.bucket_rows < 2 {
            if self.numbers.len() == self.max_rows * self.width {
                self.halve();
            }
            self.numbers.extend(row);
        } else {
            let pair = self.numbers.len() - 2 * self.width;
            let (first, second) = self.numbers[pair..].split_at_mut(self.width);
            first.iter_mut().zip(second).zip(row).for_each(|((a, b), next)| (*a, *b) = widened((*a, *b), next));
        }
        self.seen += 1;
        true
    }
}

fn widened((a, b): (f64, f64), next: f64) -> (f64, f64) {
    let (low, high) = (a.min(b), a.max(b));
    if next >= high || high.is_nan() {
        (low, next)
    } else if next <= low {
        (high, next)
    } else {
        (a, b)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_every_spike_near_its_time() {
        for spike in [0, 1, 63, 64, 65, 4999, 9999] {
            let mut envelope = Envelope::new(2, 64);
            for row in 0..10_000 {
                let height = if row == spike { 9.0 } else { f64::from(row).sin() };
                envelope.row(row.into(), &[height, -height]);
            }
            let time: Vec<f64> = envelope.column(0).collect();
            assert!(time.len() <= 64 && time.is_sorted() && (time[0], time[time.len() - 1]) == (0.0, 9999.0));
            for (place, height) in [(1, 9.0), (2, -9.0)] {
                let row = envelope.column(place).position(|value| value == height).unwrap();
                assert!((time[row] - f64::from(spike)).abs() < 512.0);
            }
        }
    }
}
