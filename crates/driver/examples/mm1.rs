//! An M/M/1 queue on the kernel alone, checked against theory: `cargo run -p flowjump-driver --example mm1`.

use std::collections::VecDeque;

use flowjump_driver::rand::RngExt;
use flowjump_driver::rand_distr::Exp;
use flowjump_driver::{
    BoxError, Context, Event, Extension, Setup, Simulation, SimulationStarted, TimeWeighted, Timed, Timing,
};

const ARRIVAL_RATE: f64 = 0.8;
const SERVICE_RATE: f64 = 1.0;

struct Arrival;
struct Departure;
impl Event for Arrival {}
impl Event for Departure {}

/// Sends customers, and knows nothing of who serves them.
struct Source {
    gap: Exp<f64>,
}

impl Source {
    fn next_arrival(&self, cx: &mut Context) -> Timed<Arrival> {
        Arrival.after(cx.rng().sample(self.gap))
    }
}

impl Extension for Source {
    fn setup(&mut self, setup: &mut Setup<Self>) -> Result<(), BoxError> {
        setup.on(|source, _: &SimulationStarted, cx| source.next_arrival(cx));
        setup.on(|source, _: &Arrival, cx| source.next_arrival(cx));
        Ok(())
    }
}

/// Serves one customer at a time, in order of arrival.
struct Server {
    service: Exp<f64>,
    arrival_times: VecDeque<f64>,
    customers: TimeWeighted,
    served: u32,
    total_stay: f64,
}

impl Server {
    fn arrive(&mut self, _: &Arrival, cx: &mut Context) -> Option<Timed<Departure>> {
        self.customers.add(cx.time(), 1.0);
        self.arrival_times.push_back(cx.time());
        (self.arrival_times.len() == 1).then(|| Departure.after(cx.rng().sample(self.service)))
    }

    fn depart(&mut self, _: &Departure, cx: &mut Context) -> Result<Option<Timed<Departure>>, BoxError> {
        self.customers.add(cx.time(), -1.0);
        self.total_stay += cx.time() - self.arrival_times.pop_front().ok_or("nobody was being served")?;
        self.served += 1;
        Ok((!self.arrival_times.is_empty()).then(|| Departure.after(cx.rng().sample(self.service))))
    }
}

impl Extension for Server {
    fn setup(&mut self, setup: &mut Setup<Self>) -> Result<(), BoxError> {
        setup.on(Self::arrive);
        setup.on(Self::depart);
        Ok(())
    }
}

fn main() -> Result<(), BoxError> {
    let server = Server {
        service: Exp::new(SERVICE_RATE)?,
        arrival_times: VecDeque::new(),
        customers: TimeWeighted::new(0.0, 0.0),
        served: 0,
        total_stay: 0.0,
    };
    let source = Source { gap: Exp::new(ARRIVAL_RATE)? };
    let mut simulation = Simulation::builder().seed(1).stop_time(2e6).extension(source).extension(server).build()?;
    simulation.run()?;

    let server = simulation.extension::<Server>().ok_or("the server is not active")?;
    let load = ARRIVAL_RATE / SERVICE_RATE;
    let figures = [
        ("mean number of customers", server.customers.mean(simulation.time()), load / (1.0 - load)),
        ("mean stay in seconds", server.total_stay / f64::from(server.served), 1.0 / (SERVICE_RATE - ARRIVAL_RATE)),
    ];
    for (name, measured, theory) in figures {
        println!("{name}: {measured:.3} (theory: {theory:.3})");
        assert!((measured / theory - 1.0).abs() < 0.03, "the {name} is off");
    }
    Ok(())
}

#[test]
fn agrees_with_theory() {
    main().unwrap();
}
