//! The Rust library.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use flowjump::driver::builtin::Schedule;
use flowjump::{ErrorKind, Loader, Model, Settings, Value, VariableKind};

use crate::support::Folder;

const TANKS: &str = r#"model Tanks
  type Mode = enumeration(low, high);
  parameter Integer n = 1;
  parameter Real rate[n] = ones(n);
  parameter Real base(unit = "m") = 1 "Where they begin";
  parameter Real first = 2*base;
  parameter Mode mode = Mode.low;
  parameter Real period = 0.25;
  final parameter Real top = 50;
  input Real u(start = 0);
  Real level[n](each start = first, each fixed = true);
  Integer ticks(start = 0, fixed = true);
equation
  der(level) = rate*Integer(mode) + fill(u, n);
  when sample(period/2, period) then
    ticks = pre(ticks) + 1;
  end when;
  assert(level[1] < top, "overflow");
end Tanks;"#;

fn tanks() -> Model {
    Loader::new().text("Tanks.mo", TANKS).load().unwrap()
}

#[track_caller]
fn assert_ends(model: &Model, settings: Settings, name: &str, value: f64) {
    let last = *model.simulate(&settings).unwrap()[name].last().unwrap();
    assert!((last - value).abs() < 1e-9, "{name} ends at {last}");
}

#[test]
fn values_reach_bindings_and_do_not_outlast_their_run() {
    let (model, settings) = (tanks(), Settings::default);
    assert_ends(&model, settings().with("base", 9).with("base", 2), "level[1]", 5.0);
    assert_ends(&model, settings().with("base", 3), "level[1]", 7.0);
    assert_ends(&model, settings().with("level[1].start", 10), "level[1]", 11.0);
    assert_ends(&model, settings().with("mode", 2), "level[1]", 4.0);
    assert_ends(&model, settings().with("period", 0.5), "ticks", 2.0);
    assert_ends(&model, settings().with("base", 3).with("first", Value::Expression("3*base".into())), "level[1]", 10.0);
    assert_ends(&model, settings(), "level[1]", 3.0);
}

#[test]
fn a_structural_parameter_translates_again() {
    let (model, settings) = (tanks(), Settings::default);
    assert_ends(&model, settings().with("n", 3).with("rate[3]", 5), "level[3]", 7.0);
    assert_ends(&model, settings().with("rate", vec![1.0, 4.0]).with("n", 2), "level[2]", 6.0);
}

#[test]
fn a_zero_that_removes_a_state_translates_again() {
    let text = "model Lag parameter Real T = 1; Real x(start = 0); equation T*der(x) = time - x; end Lag;";
    let model = Loader::new().text("Lag.mo", text).load().unwrap();
    assert_ends(&model, Settings::default().with("T", 0), "x", 1.0);
}

#[test]
fn wrong_values_are_refused() {
    let model = tanks();
    let wrong: [(_, Value); 6] = [
        ("top", 1.into()),
        ("n", 1.5.into()),
        ("mode", 3.into()),
        ("base", f64::NAN.into()),
        ("rate", vec![1.0, 2.0].into()),
        ("bas", 1.into()),
    ];
    for (name, value) in wrong {
        let error = model.simulate(&Settings::default().with(name, value)).unwrap_err();
        assert!(
            matches!(error.kind(), ErrorKind::Model | ErrorKind::Usage) && error.to_string().contains(name),
            "{error}"
        );
    }
}

#[test]
fn inputs_come_as_arrays_or_from_extensions() {
    let (model, steps) = (tanks(), vec![(0.0, 2.0), (0.5, 4.0)]);
    let mut settings = Settings::default();
    let joined = model.simulate_with(&settings, |builder| {
        builder.extension(Schedule::from_values("u", steps.clone())).build()?.run()
    });
    assert!((joined.unwrap()["level[1]"].last().unwrap() - 6.0).abs() < 1e-9);
    settings.inputs.push(("u".into(), steps));
    assert_ends(&model, settings, "level[1]", 6.0);
}

#[test]
fn a_sweep_keeps_its_order_and_the_rows_of_a_failed_run() {
    let sets = flowjump::grid(&[("n".into(), vec![1.into(), 2.into()]), ("rate[1]".into(), vec![96.into(), 3.into()])]);
    let results = tanks().sweep(&Settings::default().record("level"), &sets.unwrap());
    let [Err(error), Ok(one), Err(_), Ok(two)] = &results[..] else { panic!("{results:?}") };
    assert_eq!((error.kind(), one.columns().len(), two.columns().len()), (ErrorKind::Simulation, 1, 2));
    assert!((error.partial().unwrap().time().last().unwrap() - 0.5).abs() < 0.01);
}

#[test]
fn a_flag_interrupts() {
    let mut settings = Settings::default();
    settings.interrupt = Some(Arc::new(AtomicBool::new(true)));
    assert_eq!(tanks().simulate(&settings).unwrap_err().kind(), ErrorKind::Interrupted);
}

#[test]
fn results_are_written_as_they_are() {
    let (folder, mut settings) = (Folder::with(&[]), Settings::default());
    settings.events = true;
    let results = tanks().simulate(&settings).unwrap();
    results.write(folder.path("a.csv")).unwrap();
    assert_eq!(folder.trace("a.csv").column("level[1]"), results["level[ 1 ]"]);
    let changes = results.events().iter().flat_map(|event| event.changes.iter());
    assert_eq!(changes.filter(|change| change.var == "ticks").count(), 4);
}

#[test]
fn variables_are_described() {
    let variables = tanks().variables();
    let base = variables.iter().find(|variable| variable.name == "base").unwrap();
    assert_eq!((base.kind, base.unit.as_deref()), (VariableKind::Parameter, Some("m")));
    assert_eq!((base.value.as_deref(), base.description.as_str()), (Some("1"), "Where they begin"));
}
