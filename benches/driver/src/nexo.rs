//! The workloads on NeXosim, at their fastest there: one model that schedules its own inputs, on the single-threaded
//! executor.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use nexosim::model::{Context, Model, schedulable};
use nexosim::simulation::{Mailbox, SimInit};
use nexosim::time::MonotonicTime;
use serde::{Deserialize, Serialize};

use crate::{Delays, MEAN_GAP, MEAN_SERVICE, Workload};

/// A simulation does not give its models back, so the count leaves through here.
static FIRED: AtomicU64 = AtomicU64::new(0);

#[derive(Serialize, Deserialize)]
struct Bench {
    /// Zero for the M/M/1 queue.
    pending: u32,
    customers: u32,
    fired: u64,
    #[serde(skip)]
    delays: Delays,
}

#[Model]
impl Bench {
    /// NeXosim refuses a delay of zero.
    fn delay(&mut self, mean: f64) -> Duration {
        Duration::from_nanos(((self.delays.next(mean) * 1e9) as u64).max(1))
    }

    #[nexosim(init)]
    async fn init(&mut self, cx: &Context<Self>) {
        if self.pending == 0 {
            cx.schedule_event(self.delay(MEAN_GAP), schedulable!(Self::arrive), ()).unwrap();
        }
        for id in 0..self.pending {
            cx.schedule_event(self.delay(1.0), schedulable!(Self::hold), id).unwrap();
        }
    }

    #[nexosim(schedulable)]
    fn arrive(&mut self, _: (), cx: &Context<Self>) {
        self.fired += 1;
        self.customers += 1;
        cx.schedule_event(self.delay(MEAN_GAP), schedulable!(Self::arrive), ()).unwrap();
        if self.customers == 1 {
            cx.schedule_event(self.delay(MEAN_SERVICE), schedulable!(Self::depart), ()).unwrap();
        }
    }

    #[nexosim(schedulable)]
    fn depart(&mut self, _: (), cx: &Context<Self>) {
        self.fired += 1;
        self.customers -= 1;
        if self.customers > 0 {
            cx.schedule_event(self.delay(MEAN_SERVICE), schedulable!(Self::depart), ()).unwrap();
        }
    }

    #[nexosim(schedulable)]
    fn hold(&mut self, id: u32, cx: &Context<Self>) {
        self.fired += 1;
        cx.schedule_event(self.delay(1.0), schedulable!(Self::hold), id).unwrap();
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        FIRED.store(self.fired, Ordering::Relaxed);
    }
}

pub fn run(workload: Workload) -> u64 {
    let (pending, until) = match workload {
        Workload::Queue { until } => (0, until),
        Workload::Hold { pending, until } => (pending, until),
    };
    let bench = Bench { pending, customers: 0, fired: 0, delays: Delays::default() };
    let init = SimInit::with_num_threads(1).add_model(bench, Mailbox::new(), "bench");
    init.init(MonotonicTime::EPOCH).unwrap().step_until(Duration::from_secs_f64(until)).unwrap();
    FIRED.swap(0, Ordering::Relaxed)
}
