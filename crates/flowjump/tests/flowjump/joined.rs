//! Extensions and the event log on a compiled model.

use std::f64::consts::PI;

use flowjump::{Error, Loader, Results, Settings};
use flowjump_driver::log::Record;
use flowjump_driver::{BoxError, Direction, Event, Extension, Setup, SimulationStarted, Timing};

type Wire = fn(&mut Setup<Notes>) -> Result<(), BoxError>;

struct Notes(Wire, Vec<[f64; 2]>);

impl Extension for Notes {
    fn setup(&mut self, setup: &mut Setup<Self>) -> Result<(), BoxError> {
        self.0(setup)
    }
}

struct Tick;
impl Event for Tick {}

fn try_run(body: &str, stop_time: f64, wire: Wire) -> Result<(Results, Vec<[f64; 2]>), Error> {
    let model = Loader::new().text("M.mo", format!("model M {body} end M;")).load()?;
    let mut settings = Settings::default().until(stop_time);
    (settings.tolerance, settings.events) = (Some(1e-9), true);
    let mut notes = Vec::new();
    let results = model.simulate_with(&settings, |builder| {
        let mut simulation = builder.extension(Notes(wire, Vec::new())).build()?;
        let reason = simulation.run();
        notes = simulation.extension::<Notes>().unwrap().1.clone();
        reason
    })?;
    Ok((results, notes))
}

fn run(body: &str, stop_time: f64, wire: Wire) -> (Results, Vec<[f64; 2]>) {
    try_run(body, stop_time, wire).unwrap()
}

#[track_caller]
fn assert_near(notes: &[[f64; 2]], expected: &[[f64; 2]]) {
    let is_near = notes.as_flattened().iter().zip(expected.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-6);
    assert!(notes.len() == expected.len() && is_near, "{notes:?} is not {expected:?}");
}

/// The sources and changes of each record that leads to the last change of `var`.
fn causes(results: &Results, var: &str) -> Vec<String> {
    let events = results.events();
    let last = events.iter().rfind(|record| record.changes.iter().any(|change| change.var == var));
    let chain = std::iter::successors(last, |record| events.iter().find(|other| Some(other.id) == record.cause));
    let shown = |record: &Record| {
        let sources = record.fired.iter().map(|source| source.text.clone());
        sources.chain(record.changes.iter().map(ToString::to_string)).collect::<Vec<_>>().join("; ")
    };
    chain.map(shown).collect()
}

const PENDULUM: &str = "Real x(start = 1, fixed = true), v(start = 0, fixed = true);
    equation der(x) = v; der(v) = -sin(x);";
const INTEGRATOR: &str = "input Real u(start = 1); Real x(start = 0, fixed = true), y = 2*u; equation der(x) = u;";

#[test]
fn reading_changes_no_result() {
    let (read, notes) = run(PENDULUM, 10.0, |setup| {
        let x = setup.variable("x")?;
        setup.on(|_, _: &SimulationStarted, _| Tick);
        setup.on(move |this, _: &Tick, cx| {
            this.1.push([cx.time(), cx.read(x)]);
            Tick.after(0.0625)
        });
        Ok(())
    });
    let (alone, _) = run(PENDULUM, 10.0, |_| Ok(()));
    assert_eq!((read.time(), &read["x"]), (alone.time(), &alone["x"]));
    assert_near(&notes[80..81], &[[5.0, alone["x"][250]]]);
}

#[test]
fn only_a_new_value_of_an_input_is_an_event() {
    let (results, _) = run(INTEGRATOR, 4.0, |setup| {
        let u = setup.input("u")?;
        setup.on(move |_, _: &SimulationStarted, _| [u.set(1).at(1.001), u.set(-1).at(3.001)]);
        Ok(())
    });
    assert_eq!([1.001, 3.001].map(|at| results.time().iter().filter(|&&time| time == at).count()), [0, 2]);
    assert!((results["x"].last().unwrap() - 2.002).abs() < 1e-9);
}

#[test]
fn crossings_are_located_both_ways() {
    let (_, notes) = run("Real y = sin(time);", 8.0, |setup| {
        setup.on_crossing("y", 0.5, Direction::Either, |this, to, cx| this.1.push([cx.time(), to.rising.into()]))?;
        Ok(())
    });
    assert_near(&notes, &[[PI / 6.0, 1.0], [5.0 * PI / 6.0, 0.0], [13.0 * PI / 6.0, 1.0]]);
}

#[test]
fn a_handler_acts_at_the_crossing_and_hears_of_the_jump() {
    let (results, notes) = run(INTEGRATOR, 3.0, |setup| {
        let u = setup.input("u")?;
        setup.on_crossing("x", 1.001, Direction::Rising, move |_, _, _| u.set(-1))?;
        setup.on_crossing("y", 0.0, Direction::Falling, |this, _, cx| this.1.push([cx.time(), 0.0]))?;
        setup.on_change("u", |this, change, cx| this.1.push([cx.time(), change.to]))?;
        Ok(())
    });
    assert_near(&notes, &[[1.001, -1.0], [1.001, 0.0]]);
    assert!(results["x"].iter().all(|&x| x < 1.001 + 1e-9) && results.time().is_sorted());
}

#[test]
fn a_subscriber_sees_only_settled_values() {
    let body = "Integer a(start = 0, fixed = true), b = pre(a);
        equation when sample(1, 1) then a = pre(a) + 1; end when;";
    let (_, notes) = run(body, 2.0, |setup| {
        let b = setup.variable("b")?;
        setup.on_change("a", move |this, _, cx| this.1.push([cx.time(), cx.read(b)]))?;
        Ok(())
    });
    assert_eq!(notes, [[1.0, 1.0], [2.0, 2.0]]);
}

#[test]
fn a_chattering_extension_is_reported() {
    let error = try_run(INTEGRATOR, 1.0, |setup| {
        let u = setup.input("u")?;
        setup.on_crossing("x", 0.0, Direction::Either, move |_, to, _| u.set(if to.rising { -1 } else { 1 }))?;
        Ok(())
    });
    assert!(error.unwrap_err().message().contains("`x` chatters"));
}

#[test]
fn the_log_leads_from_a_change_through_the_model_to_the_handler() {
    let body = "input Boolean go; Real x(start = 0, fixed = true); Integer n(start = 0, fixed = true);
        equation der(x) = 0;
        when go then reinit(x, 2); end when;
        when x >  1 then n = pre(n) + 1; end when;";
    let (results, _) = run(body, 2.0, |setup| {
        let go = setup.input("go")?;
        setup.on(move |_, _: &SimulationStarted, _| go.set(true).after(1.0)).named("starter");
        Ok(())
    });
    let expected =
        ["x > 1; n: 0 -> 1", "the model's new inputs; x: 0.0 -> 2.0", "starter; go: false -> true", "the start"];
    assert_eq!(causes(&results, "n"), expected);
}

#[test]
fn the_log_names_clocks_times_and_aliases() {
    let body = "Integer n(start = 0, fixed = true), same = n; Boolean late = (time) > (0.5 + 0.25);
        equation when sample(0.5, 1) then n = pre(n) + 1; end when;";
    let (results, _) = run(body, 1.0, |_| Ok(()));
    assert_eq!(causes(&results, "same"), ["sample(0.5, 1); n: 0 -> 1; same: 0 -> 1"]);
    assert_eq!(causes(&results, "late"), ["(time) > (0.5 + 0.25); late: false -> true"]);
}

#[test]
fn wrong_names_are_refused_before_the_run() {
    let refusal = |wire: Wire| try_run(PENDULUM, 1.0, wire).unwrap_err().to_string();
    assert!(refusal(|setup| setup.input("x").map(drop)).contains("not a top-level input"));
    assert!(refusal(|setup| setup.variable("z").map(drop)).contains("no scalar variable `z`"));
    assert!(refusal(|setup| setup.on_change("x", |_, _, _| ()).map(drop)).contains("changes all the time"));
}
