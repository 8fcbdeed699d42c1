//! The workloads as a loop over the standard library's heap, with ties in order of arrival and nothing else.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Delays, MEAN_GAP, MEAN_SERVICE, Workload};

const ARRIVAL: u32 = 0;
const DEPARTURE: u32 = 1;

#[derive(Default)]
struct Heap {
    /// The bits of a positive time sort as the time does.
    entries: BinaryHeap<Reverse<(u64, u32, u32)>>,
    arrivals: u32,
    fired: u64,
}

impl Heap {
    fn push(&mut self, time: f64, payload: u32) {
        self.arrivals += 1;
        self.entries.push(Reverse((time.to_bits(), self.arrivals, payload)));
    }

    fn pop(&mut self, until: f64) -> Option<(f64, u32)> {
        let Reverse((time, _, payload)) = self.entries.pop().filter(|entry| entry.0.0 <= until.to_bits())?;
        self.fired += 1;
        Some((f64::from_bits(time), payload))
    }
}

pub fn run(workload: Workload) -> u64 {
    let (mut heap, mut delays) = (Heap::default(), Delays::default());
    match workload {
        Workload::Queue { until } => {
            let mut customers = 0;
            heap.push(delays.next(MEAN_GAP), ARRIVAL);
            while let Some((now, event)) = heap.pop(until) {
                let begins_service = if event == ARRIVAL {
                    heap.push(now + delays.next(MEAN_GAP), ARRIVAL);
                    customers += 1;
                    customers == 1
                } else {
                    customers -= 1;
                    customers > 0
                };
                if begins_service {
                    heap.push(now + delays.next(MEAN_SERVICE), DEPARTURE);
                }
            }
        }
        Workload::Hold { pending, until } => {
            (0..pending).for_each(|id| heap.push(delays.next(1.0), id));
            while let Some((now, id)) = heap.pop(until) {
                heap.push(now + delays.next(1.0), id);
            }
        }
    }
    heap.fired
}
