//! Each of the circuit's modes is solved in closed form, from the eigenvalues of its 2 × 2 matrix. Newton's method
//! finds where the diode turns off, and the corrected trapezoidal rule integrates the energy.

use crate::Rows;

const SUPPLY: f64 = 48.0;
const PERIOD: f64 = 2e-5;
const DUTY: f64 = 0.3;
const PERIODS: u32 = 10_000;
const ON: f64 = 1e3;
const OFF: f64 = 1e-5;
const L: f64 = 50e-6;
const C: f64 = 1e-3;
const R: f64 = 20.0;

/// The coil's current and the capacitor's voltage.
type State = [f64; 2];

struct Mode {
    matrix: [[f64; 2]; 2],
    rest: State,
    half_trace: f64,
    determinant: f64,
}

impl Mode {
    /// From the conductances of the chopper and the diode.
    fn new(chopper: f64, diode: f64) -> Self {
        let (resistance, source) = (1.0 / (chopper + diode), SUPPLY * chopper / (chopper + diode));
        let [[a, b], [c, d]] = [[-resistance / L, -1.0 / L], [1.0 / C, -1.0 / (R * C)]];
        let current = source / (resistance + R);
        Self {
            matrix: [[a, b], [c, d]],
            rest: [current, R * current],
            half_trace: 0.5 * (a + d),
            determinant: a * d - b * c,
        }
    }

    fn slope(&self, x: State) -> State {
        self.matrix.map(|row| row[0] * (x[0] - self.rest[0]) + row[1] * (x[1] - self.rest[1]))
    }

    /// `exp(A t) = p I + q A`.
    fn after(&self, x: State, t: f64) -> State {
        let discriminant = self.half_trace * self.half_trace - self.determinant;
        let root = discriminant.abs().sqrt();
        let (p, q) = if discriminant < 0.0 {
            let (decay, (sin, cos)) = ((self.half_trace * t).exp(), (root * t).sin_cos());
            (decay * (cos - self.half_trace * sin / root), decay * sin / root)
        } else {
            let fast = self.half_trace - root;
            let slow = self.determinant / fast;
            let (gone, left) = (if fast * t < -40.0 { 0.0 } else { (fast * t).exp() }, (slow * t).exp());
            let q = (left - gone) / (slow - fast);
            (left - slow * q, q)
        };
        let slope = self.slope(x);
        [0, 1].map(|k| self.rest[k] + p * (x[k] - self.rest[k]) + q * slope[k])
    }
}

#[derive(Default)]
struct Circuit {
    time: f64,
    x: State,
    energy: f64,
    rows: Rows,
}

impl Circuit {
    fn switch_at(&mut self, time: f64, x: State) {
        let h = time - self.time;
        let [(first, first_slope), (last, last_slope)] = [self.x, x].map(|[i, v]| (v * v, 2.0 * v * (i - v / R) / C));
        self.energy += (0.5 * h * (first + last) + h * h / 12.0 * (first_slope - last_slope)) / R;
        (self.time, self.x) = (time, x);
        (0..2).for_each(|_| self.rows.push([time, x[1], self.energy]));
    }
}

pub fn run() -> Rows {
    let [charging, freewheeling, idle] = [(ON, OFF), (OFF, ON), (OFF, OFF)].map(|(a, b)| Mode::new(a, b));
    let threshold = SUPPLY * OFF;
    let mut circuit = Circuit::default();
    for period in 0..PERIODS {
        let end = f64::from(period + 1) * PERIOD;
        circuit.switch_at(circuit.time + DUTY * PERIOD, charging.after(circuit.x, DUTY * PERIOD));
        let (start, mut x, mut elapsed) = (circuit.x, circuit.x, 0.0);
        let left = end - circuit.time;
        while x[0] > threshold + 1e-9 && elapsed < left || x[0] < threshold - 1e-9 && elapsed > 0.0 {
            let step = (threshold - x[0]) / freewheeling.slope(x)[0];
            elapsed = if x[0] > threshold && step < 0.0 { left } else { (elapsed + step).clamp(0.0, left) };
            x = freewheeling.after(start, elapsed);
        }
        if elapsed < left {
            circuit.switch_at(circuit.time + elapsed, x);
            x = idle.after(x, left - elapsed);
        }
        circuit.switch_at(end, x);
    }
    circuit.rows
}
