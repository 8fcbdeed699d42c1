//! Exact derivatives of a routine at one point, by forward-mode automatic differentiation.
//!
//! One interpreted run notes each operation on a value that depends on the chosen inputs, with its partial derivatives.
//! A sweep along that tape then carries several inputs' directions at once. So no code is generated in advance, and the
//! tape follows the branches, calls and loops that the point takes. Only calls of the host are differenced.

use std::f64::consts::LN_10;

use flowjump_model::{Binary, Unary};

use crate::interpret::{Observer, interpret, with_scratch};
use crate::{Callee, Engine, Host, Op, RoutineId, Run, with_stack};

/// A longer tape is given up, as are calls that nest deeper.
const MOST_ENTRIES: usize = 1 << 20;
const MOST_DEPTH: u32 = 200;
/// The directions of one sweep.
const LANES: usize = 8;
/// For the host's calls: the relative increment, and the size below which an argument gets an absolute one.
const INCREMENT: f64 = 1.5e-8;
const LEAST_SIZE: f64 = 1e-3;

/// A position on the tape.
type Entry = u32;
/// Stands for every value that depends on no input. The inputs follow it.
const CONSTANT: Entry = 0;

/// Work space, which keeps its memory from one use to the next.
#[derive(Debug, Default)]
pub struct Tape {
    /// For each entry, two earlier ones and its partial derivatives by them.
    entries: Vec<[(Entry, f64); 2]>,
    rates: Vec<[f64; LANES]>,
}

impl Tape {
    /// Runs a routine, and gives `take` the position of each of the `outputs`, that of each of the `inputs`, and the
    /// derivative of one by the other. Both are places. False if that fails; a derivative may also be infinite or NaN.
    pub fn differentiate(
        &mut self,
        (engine, id): (&dyn Engine, RoutineId),
        (memory, host): (&mut [f64], &mut dyn Host),
        (outputs, inputs): (std::ops::Range<usize>, &[usize]),
        mut take: impl FnMut(usize, usize, f64),
    ) -> bool {
        let size = engine.code().routine(id).memory_size();
        let mut places = vec![CONSTANT; inputs.iter().fold(size.max(outputs.end), |size, place| size.max(place + 1))];
        inputs.iter().zip(1..).for_each(|(&place, entry)| places[place] = entry);
        self.entries.clear();
        self.entries.resize(1 + inputs.len(), [(CONSTANT, 0.0); 2]);
        if !self.record(id, memory, &mut places, &mut Run::new(engine, host), 0) {
            return false;
        }
        for first in (0..inputs.len()).step_by(LANES) {
            self.sweep(first, inputs.len());
            for (row, &entry) in places[outputs.clone()].iter().enumerate() {
                let rates = self.rates[entry as usize];
                (first..inputs.len()).zip(rates).for_each(|(column, rate)| take(row, column, rate));
            }
        }
        true
    }

    /// Computes each entry's derivatives by the inputs from `first` on.
    fn sweep(&mut self, first: usize, inputs: usize) {
        self.rates.clear();
        self.rates.extend((0..=inputs).map(|entry| std::array::from_fn(|lane| f64::from(entry == 1 + first + lane))));
        for &[(a, by_a), (b, by_b)] in &self.entries[1 + inputs..] {
            let (a, b) = (self.rates[a as usize], self.rates[b as usize]);
            self.rates.push(std::array::from_fn(|lane| by_a * a[lane] + by_b * b[lane]));
        }
    }

    /// `places` holds the entry of each value in `memory`.
    fn record(&mut self, id: RoutineId, memory: &mut [f64], places: &mut [Entry], run: &mut Run, depth: u32) -> bool {
        let routine = run.code().routine(id);
        let size = routine.ops().len();
        let mut recording = Recording { tape: self, registers: vec![CONSTANT; size], places, depth };
        memory.len() >= routine.memory_size()
            && depth < MOST_DEPTH
            && run.spend(id)
            && with_scratch(size, |registers| interpret(routine, registers, memory, run, &mut recording).is_ok())
            && self.entries.len() < MOST_ENTRIES
    }

    /// Constant operands are left out, since a slope by them may be infinite.
    fn push(&mut self, operands: [(Entry, f64); 2]) -> Entry {
        let operands = operands.map(|(entry, slope)| if entry == CONSTANT { (CONSTANT, 0.0) } else { (entry, slope) });
        if operands.iter().all(|&(_, slope)| slope == 0.0) {
            return CONSTANT;
        }
        self.entries.push(operands);
        self.entries.len() as Entry - 1
    }

    /// `values` and `entries` hold the arguments, and after them the outputs.
    fn difference(&mut self, callee: Callee, (values, entries): Call, arguments: usize, run: &mut Run) -> bool {
        if !run.call(callee, values, arguments) {
            return false;
        }
        let mut shifted = values.to_vec();
        let (sources, results) = entries.split_at_mut(arguments);
        sources.iter().enumerate().filter(|&(_, &source)| source != CONSTANT).all(|(at, &source)| {
            shifted.copy_from_slice(values);
            shifted[at] += INCREMENT * values[at].abs().max(LEAST_SIZE);
            let (increment, succeeded) = (shifted[at] - values[at], run.call(callee, &mut shifted, arguments));
            for (result, output) in results.iter_mut().zip(arguments..) {
                *result = self.push([(*result, 1.0), (source, (shifted[output] - values[output]) / increment)]);
            }
            succeeded
        })
    }
}

type Call<'a> = (&'a mut [f64], &'a mut [Entry]);

/// The entries of one routine's values.
struct Recording<'a> {
    tape: &'a mut Tape,
    registers: Vec<Entry>,
    places: &'a mut [Entry],
    depth: u32,
}

impl Observer for Recording<'_> {
    fn see(&mut self, position: usize, op: Op, values: &[f64]) {
        let (entry, value) = (|register| self.registers[register as usize], |register| values[register as usize]);
        self.registers[position] = match op {
            Op::Call { .. } | Op::Output(_) => return,
            Op::Load(place) => self.places[place as usize],
            Op::Store(place, a) => return self.places[place as usize] = entry(a),
            Op::Unary(operator, a) if entry(a) != CONSTANT => {
                self.tape.push([(entry(a), unary_slope(operator, value(a), values[position])), (CONSTANT, 0.0)])
            }
            Op::Binary(operator, a, b) if entry(a) != CONSTANT || entry(b) != CONSTANT => {
                let [by_a, by_b] = binary_slopes(operator, value(a), value(b), values[position]);
                self.tape.push([(entry(a), by_a), (entry(b), by_b)])
            }
            Op::Select(condition, a, b) => entry(if value(condition) != 0.0 { a } else { b }),
            Op::Argument(value) | Op::Else { value, .. } | Op::Join { value, .. } => entry(value),
            _ => CONSTANT,
        };
    }

    fn call(&mut self, run: &mut Run, callee: Callee, values: &mut [f64], arguments: usize, position: usize) -> bool {
        let entries = &mut self.registers[position - arguments..][..values.len()];
        let (tape, depth) = (&mut *self.tape, self.depth + 1);
        match callee {
            _ if entries[..arguments].iter().all(|&entry| entry == CONSTANT) => run.call(callee, values, arguments),
            Callee::Host(_) => tape.difference(callee, (values, entries), arguments, run),
            Callee::Subroutine(id) => {
                with_stack(|| tape.record(run.code().subroutine(id), values, entries, run, depth))
            }
            Callee::While(id) => {
                let outputs = values.len() - arguments;
                values.copy_within(..outputs, arguments);
                entries.copy_within(..outputs, arguments);
                while values.first().is_some_and(|&condition| condition != 0.0) {
                    if !with_stack(|| tape.record(run.code().subroutine(id), values, entries, run, depth)) {
                        return false;
                    }
                    values.copy_within(arguments.., 0);
                    entries.copy_within(arguments.., 0);
                }
                true
            }
        }
    }
}

fn unary_slope(operator: Unary, x: f64, result: f64) -> f64 {
    match operator {
        Unary::Not | Unary::Sign | Unary::Floor | Unary::Ceil | Unary::Truncate => 0.0,
        Unary::Negate => -1.0,
        Unary::Abs => 1.0_f64.copysign(x),
        Unary::Sqrt => 0.5 / result,
        Unary::Sin => x.cos(),
        Unary::Cos => -x.sin(),
        Unary::Tan => 1.0 + result * result,
        Unary::Asin => 1.0 / (1.0 - x * x).sqrt(),
        Unary::Acos => -1.0 / (1.0 - x * x).sqrt(),
        Unary::Atan => 1.0 / (1.0 + x * x),
        Unary::Sinh => x.cosh(),
        Unary::Cosh => x.sinh(),
        Unary::Tanh => 1.0 - result * result,
        Unary::Exp => result,
        Unary::Log => 1.0 / x,
        Unary::Log10 => 1.0 / (LN_10 * x),
    }
}

fn binary_slopes(operator: Binary, a: f64, b: f64, result: f64) -> [f64; 2] {
    match operator {
        Binary::Add => [1.0, 1.0],
        Binary::Subtract => [1.0, -1.0],
        Binary::Multiply => [b, a],
        Binary::Divide => [1.0 / b, -result / b],
        Binary::Power => [b * a.powf(b - 1.0), if a > 0.0 { result * a.ln() } else { 0.0 }],
        Binary::Atan2 => [b, -a].map(|side| side / (a * a + b * b)),
        Binary::Min => [a < b, a >= b].map(f64::from),
        Binary::Max => [a > b, a <= b].map(f64::from),
        _ => [0.0; 2],
    }
}
