//! Dormand and Prince's pair 5(4) on arrays of fixed size, with flowjump's measure of the error, and Hermite's cubic
//! for the rows.

use std::array::from_fn;

use crate::Rows;

const N: usize = 50;
const TOLERANCE: f64 = 1e-6;
const STOP: f64 = 2000.0;
const INTERVAL: f64 = 2.0;

/// The positions, and then the speeds.
type State = [f64; 2 * N];

#[inline(always)]
fn rates(time: f64, state: &State, rates: &mut State) {
    let (x, v) = state.split_at(N);
    let mut force = [0.0; N + 1];
    let law = |stretch: f64| stretch * (100.0 + 200.0 * stretch * stretch);
    force[0] = law(x[0] - 0.5 * (1.3 * time).sin());
    (1..N).for_each(|i| force[i] = law(x[i] - x[i - 1]));
    rates[..N].copy_from_slice(v);
    (0..N).for_each(|i| rates[N + i] = force[i + 1] - force[i] - 0.4 * v[i]);
}

#[inline(always)]
fn blend<const M: usize>(base: &State, h: f64, weights: [f64; M], stages: [&State; M]) -> State {
    let weights = weights.map(|weight| h * weight);
    from_fn(|i| (0..M).fold(base[i], |sum, stage| sum + weights[stage] * stages[stage][i]))
}

pub fn run() -> Rows {
    let [mut x, mut k1, mut k2, mut k3, mut k4, mut k5, mut k6, mut k7] = [[0.0; 2 * N]; 8];
    let (mut t, mut h, mut next_row, mut rows) = (0.0, 1e-3, 0.0, Rows::default());
    rates(t, &x, &mut k1);
    while t < STOP {
        rates(t + 0.2 * h, &blend(&x, h, [0.2], [&k1]), &mut k2);
        rates(t + 0.3 * h, &blend(&x, h, [0.075, 0.225], [&k1, &k2]), &mut k3);
        rates(t + 0.8 * h, &blend(&x, h / 45.0, [44.0, -168.0, 160.0], [&k1, &k2, &k3]), &mut k4);
        let weights = [19372.0, -76080.0, 64448.0, -1908.0];
        rates(t + h * 8.0 / 9.0, &blend(&x, h / 6561.0, weights, [&k1, &k2, &k3, &k4]), &mut k5);
        let weights = [477_901.0, -1_806_240.0, 1_495_424.0, 46746.0, -45927.0];
        rates(t + h, &blend(&x, h / 167_904.0, weights, [&k1, &k2, &k3, &k4, &k5]), &mut k6);
        let weights = [12985.0, 64000.0, 92750.0, -45927.0, 18656.0];
        let end = blend(&x, h / 142_464.0, weights, [&k1, &k3, &k4, &k5, &k6]);
        rates(t + h, &end, &mut k7);
        let weights = [26341.0, -90880.0, 790_230.0, -1_086_939.0, 895_488.0, -534_240.0];
        let errors = blend(&[0.0; 2 * N], h / 21_369_600.0 / TOLERANCE, weights, [&k1, &k3, &k4, &k5, &k6, &k7]);
        let mut sums = [0.0; 4];
        for block in (0..2 * N).step_by(4) {
            (0..4).for_each(|lane| sums[lane] += (errors[block + lane] / (end[block + lane].abs() + 1.0)).powi(2));
        }
        let error = sums.iter().sum::<f64>() / (2 * N) as f64;
        if error <= 1.0 {
            while next_row <= (t + h).min(STOP) {
                let s = (next_row - t) / h;
                let at = |i: usize| {
                    x[i] + s * s * (3.0 - 2.0 * s) * (end[i] - x[i])
                        + h * s * (1.0 - s) * ((1.0 - s) * k1[i] - s * k7[i])
                };
                rows.push([next_row, at(0), at(N - 1)]);
                next_row += INTERVAL;
            }
            (t, x, k1) = (t + h, end, k7);
        }
        h *= (0.9 * error.powf(-0.1)).clamp(0.2, 5.0);
    }
    rows
}
