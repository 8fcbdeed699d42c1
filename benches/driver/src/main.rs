//! Races the kernel beside NeXosim and a bare `BinaryHeap` loop.
//!
//! Each engine runs the same workload on the same random numbers, on one thread, and must fire the same number of
//! events. The time is from building the simulation to its end, and the best of several interleaved rounds counts.

mod bare;
mod kernel;
mod nexo;

use std::process::ExitCode;
use std::time::Instant;

use flowjump_driver::rand::{RngExt, SeedableRng};
use flowjump_driver::rand_distr::Exp1;
use rand_pcg::Pcg64Mcg;

const ROUNDS: usize = 5;
const WANTED_OVER_NEXOSIM: f64 = 5.0;
const WANTED_OVER_BARE: f64 = 0.4;
const MEAN_GAP: f64 = 1.25;
const MEAN_SERVICE: f64 = 1.0;

/// Runs a workload, and returns the number of events fired.
type Engine = fn(Workload) -> u64;

const ENGINES: [Engine; 3] = [kernel::run, nexo::run, bare::run];

#[derive(Clone, Copy)]
enum Workload {
    /// An M/M/1 queue.
    Queue { until: f64 },
    /// The hold model: each event schedules one other, a second later on average.
    Hold { pending: u32, until: f64 },
}

/// Exponentially distributed delays.
struct Delays(Pcg64Mcg);

impl Default for Delays {
    fn default() -> Self {
        Self(Pcg64Mcg::seed_from_u64(1))
    }
}

impl Delays {
    #[inline]
    fn next(&mut self, mean: f64) -> f64 {
        mean * self.0.sample::<f64, _>(Exp1)
    }
}

/// Each engine's best rate, in millions of events a second.
fn race(workload: Workload) -> [f64; 3] {
    let mut rates = [0.0_f64; 3];
    for _ in 0..ROUNDS {
        let counts = [0, 1, 2].map(|engine| {
            let start = Instant::now();
            let events = ENGINES[engine](workload) as f64;
            rates[engine] = rates[engine].max(events / start.elapsed().as_secs_f64() / 1e6);
            events
        });
        // NeXosim rounds times to nanoseconds, which swaps a few near ties.
        assert!(counts[0] == counts[2] && (counts[1] / counts[0] - 1.0).abs() < 0.005, "unequal work: {counts:?}");
    }
    rates
}

fn main() -> ExitCode {
    let workloads = [
        ("M/M/1", Workload::Queue { until: 1.25e6 }),
        ("hold, 1,000 pending", Workload::Hold { pending: 1000, until: 2000.0 }),
        ("hold, 1,000,000 pending", Workload::Hold { pending: 1_000_000, until: 2.0 }),
    ];
    println!("{:<26}{:>10}{:>10}{:>12}", "million events a second", "flowjump", "NeXosim", "BinaryHeap");
    let (mut over_nexosim, mut over_bare) = (1.0, 1.0);
    for (name, workload) in workloads {
        let [kernel, nexosim, bare] = race(workload);
        println!("{name:<26}{kernel:>10.2}{nexosim:>10.2}{bare:>12.2}");
        over_nexosim *= (kernel / nexosim).cbrt();
        over_bare *= (kernel / bare).cbrt();
    }
    println!("geometric mean: {over_nexosim:.2}× NeXosim (wanted: {WANTED_OVER_NEXOSIM})");
    println!("geometric mean: {over_bare:.2}× the bare loop (wanted: {WANTED_OVER_BARE})");
    ExitCode::from(u8::from(over_nexosim < WANTED_OVER_NEXOSIM || over_bare < WANTED_OVER_BARE))
}
