//! A server whose jobs arrive as events while its temperature, in Modelica, throttles it:
//! `cargo run -p flowjump --example server`.

use std::collections::VecDeque;

use flowjump::driver::rand::RngExt;
use flowjump::driver::rand_distr::Exp1;
use flowjump::driver::{
    BoxError, Changed, Context, Event, Extension, Input, Key, SetInput, Setup, SimulationStarted, TimeWeighted, Timed,
    Timing,
};
use flowjump::{Loader, Settings};

const PROCESSOR: &str = r#"
model Processor
  input Boolean busy(start = false) "Set by the server";
  Real T(unit = "degC", start = 25, fixed = true) "Temperature of the chip";
  Boolean throttled(start = false, fixed = true);
  Real speed = if throttled then 0.5 else 1 "Seconds of work done in a second";
  Real work(start = 0, fixed = true) "Done so far";
equation
  20*der(T) = (if busy then 100*speed^2 else 5) - (T - 25);
  throttled = T > 80 or (pre(throttled) and T > 70);
  der(work) = if busy then speed else 0;
end Processor;"#;

const MEAN_GAP: f64 = 1.6;
const STOP_TIME: f64 = 5000.0;

/// With the seconds that it takes at full speed.
struct Job(f64);
struct Done;
impl Event for Job {}
impl Event for Done {}

struct Clients;

impl Extension for Clients {
    fn setup(&mut self, setup: &mut Setup<Self>) -> Result<(), BoxError> {
        let next = |cx: &mut Context| Job(cx.rng().sample(Exp1)).after(MEAN_GAP * cx.rng().sample::<f64, _>(Exp1));
        setup.on(move |_, _: &SimulationStarted, cx| next(cx));
        setup.on(move |_, _: &Job, cx| next(cx));
        Ok(())
    }
}

struct Server {
    /// The work that is left of each job; the first is being served.
    jobs: VecDeque<f64>,
    speed: f64,
    updated_at: f64,
    work_done: f64,
    length: TimeWeighted,
}

impl Server {
    /// Books the work done since the last event.
    fn catch_up(&mut self, time: f64) {
        let work = self.speed * (time - std::mem::replace(&mut self.updated_at, time));
        if let Some(left) = self.jobs.front_mut() {
            *left = (*left - work).max(0.0);
            self.work_done += work;
        }
    }

    /// Applies a change, then plans the end of the first job anew and tells the processor whether it has work.
    fn replan(
        &mut self,
        (busy, key): (Input, Key),
        cx: &mut Context,
        change: impl FnOnce(&mut Self),
    ) -> (SetInput, Option<Timed<Done>>) {
        self.catch_up(cx.time());
        change(self);
        self.length.set(cx.time(), self.jobs.len() as f64);
        cx.cancel(key);
        (busy.set(!self.jobs.is_empty()), self.jobs.front().map(|left| Done.after(left / self.speed).keyed(key)))
    }
}

impl Extension for Server {
    fn setup(&mut self, setup: &mut Setup<Self>) -> Result<(), BoxError> {
        let handles = (setup.input("busy")?, setup.new_key());
        setup.on(move |server, job: &Job, cx| server.replan(handles, cx, |server| server.jobs.push_back(job.0)));
        setup.on(move |server, _: &Done, cx| server.replan(handles, cx, |server| _ = server.jobs.pop_front()));
        setup.on_change("speed", move |server, speed: &Changed, cx| {
            server.replan(handles, cx, |server| server.speed = speed.to)
        })?;
        Ok(())
    }
}

fn main() -> Result<(), BoxError> {
    let processor = Loader::new().text("Processor.mo", PROCESSOR).load()?;
    let length = TimeWeighted::new(0.0, 0.0);
    let server = Server { jobs: VecDeque::new(), speed: 1.0, updated_at: 0.0, work_done: 0.0, length };
    let (mut mean_length, mut work_done) = (0.0, 0.0);
    let results = processor.simulate_with(&Settings::default().until(STOP_TIME), |builder| {
        let mut simulation = builder.seed(1).extension(Clients).extension(server).build()?;
        let reason = simulation.run()?;
        if let Some(server) = simulation.extension::<Server>() {
            let unbooked = if server.jobs.is_empty() { 0.0 } else { server.speed * (STOP_TIME - server.updated_at) };
            (mean_length, work_done) = (server.length.mean(STOP_TIME), server.work_done + unbooked);
        }
        Ok(reason)
    })?;

    let hottest = results["T"].iter().copied().fold(f64::MIN, f64::max);
    let throttlings = results["throttled"].windows(2).filter(|pair| pair[1] > pair[0]).count();
    let integrated = results["work"][results.time().len() - 1];
    println!("throttled {throttlings} times, at {hottest:.3} °C, with {mean_length:.2} jobs in the server on average");
    println!("work done: {work_done:.3} s by the server's books, {integrated:.3} s by the model's integral");
    assert!(throttlings > 0 && (hottest - 80.0).abs() < 1e-3, "the throttle does not hold the temperature");
    assert!((work_done / integrated - 1.0).abs() < 1e-9, "the server and the model disagree");
    Ok(())
}

#[test]
fn the_server_and_the_model_agree() {
    main().unwrap();
}
