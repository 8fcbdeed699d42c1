//! The plant is linear and its input is held, so one matrix exponential takes it from each sample to the next.

use std::array::from_fn;

use crate::Rows;

const PERIOD: f64 = 5e-4;
const SAMPLES: u32 = 200_000;

/// Over the current, the twist, the two speeds and the voltage.
type Matrix = [[f64; 5]; 5];

/// By Taylor's series.
fn transition() -> Matrix {
    let (r, l, k, j1, j2, c, d) = (1.2, 4e-3, 0.1, 2e-3, 6e-3, 8.0, 0.02);
    let rates: Matrix = [
        [-r / l, 0.0, -k / l, 0.0, 1.0 / l],
        [0.0, 0.0, 1.0, -1.0, 0.0],
        [k / j1, -c / j1, -d / j1, d / j1, 0.0],
        [0.0, c / j2, d / j2, -(d + 1e-3) / j2, 0.0],
        [0.0; 5],
    ];
    (1..20).rev().fold([[0.0; 5]; 5], |sum: Matrix, order| {
        let product = |i: usize, j: usize| (0..5).map(|m| rates[i][m] * sum[m][j]).sum::<f64>();
        from_fn(|i| from_fn(|j| f64::from(i == j) + product(i, j) * PERIOD / f64::from(order)))
    })
}

pub fn run() -> Rows {
    let (transition, mut rows) = (transition(), Rows::default());
    let (mut x, mut memory) = ([0.0; 5], 0.0_f64);
    for sample in 0..=SAMPLES {
        let time = f64::from(sample) * PERIOD;
        rows.push([time, x[3], x[0]]);
        let error = 40.0 * (0.7 * time).sin() - x[2];
        memory = (memory + 3.0 * PERIOD * error).clamp(-12.0, 12.0);
        x[4] = (0.6 * error + memory).clamp(-12.0, 12.0);
        rows.push([time, x[3], x[0]]);
        x = transition.map(|row| row.iter().zip(x).map(|(weight, value)| weight * value).sum());
    }
    rows
}
