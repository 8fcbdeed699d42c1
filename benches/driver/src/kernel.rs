//! The workloads on flowjump's kernel, through its public API.

use flowjump_driver::{BoxError, Event, Extension, Setup, Simulation, SimulationStarted, Timing};

use crate::{Delays, MEAN_GAP, MEAN_SERVICE, Workload};

struct Arrival;
struct Departure;
struct Held(u32);
impl Event for Arrival {}
impl Event for Departure {}
impl Event for Held {}

#[derive(Default)]
struct Queue {
    delays: Delays,
    customers: u32,
}

impl Extension for Queue {
    fn setup(&mut self, setup: &mut Setup<Self>) -> Result<(), BoxError> {
        setup.on(|this, _: &SimulationStarted, _| Arrival.after(this.delays.next(MEAN_GAP)));
        setup.on(|this, _: &Arrival, _| {
            this.customers += 1;
            let next = Arrival.after(this.delays.next(MEAN_GAP));
            (next, (this.customers == 1).then(|| Departure.after(this.delays.next(MEAN_SERVICE))))
        });
        setup.on(|this, _: &Departure, _| {
            this.customers -= 1;
            (this.customers > 0).then(|| Departure.after(this.delays.next(MEAN_SERVICE)))
        });
        Ok(())
    }
}

struct Hold {
    delays: Delays,
    pending: u32,
}

impl Extension for Hold {
    fn setup(&mut self, setup: &mut Setup<Self>) -> Result<(), BoxError> {
        setup.on(|this, _: &SimulationStarted, _| {
            (0..this.pending).map(|id| Held(id).after(this.delays.next(1.0))).collect::<Vec<_>>()
        });
        setup.on(|this, held: &Held, _| Held(held.0).after(this.delays.next(1.0)));
        Ok(())
    }
}

pub fn run(workload: Workload) -> u64 {
    let builder = match workload {
        Workload::Queue { until } => Simulation::builder().stop_time(until).extension(Queue::default()),
        Workload::Hold { pending, until } => {
            Simulation::builder().stop_time(until).extension(Hold { delays: Delays::default(), pending })
        }
    };
    let mut simulation = builder.build().unwrap();
    simulation.run().unwrap();
    // The other engines have no events for starting and finishing.
    simulation.events_fired() - 2
}
