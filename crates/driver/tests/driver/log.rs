//! Writing, explaining and ranking an event log.

use flowjump_driver::log::{Reader, explain, rank};
use flowjump_driver::*;

use crate::ramp::Ramp;
use crate::{assert_says, failure, run, try_script};

fn logged_run(log: impl std::io::Write, finish: impl FnOnce(Builder)) {
    let script = try_script(|setup| {
        let u = setup.input("u")?;
        setup.on_change("ticks", move |_, change, _| u.set(change.to).after(0.5))?.named("follow");
        Ok(())
    });
    finish(Simulation::builder().stop_time(2.75).model(&mut Ramp::ticking(1.0)).extension(script).log(log));
}

fn log() -> String {
    let mut bytes = Vec::new();
    logged_run(&mut bytes, |builder| _ = run(builder));
    String::from_utf8(bytes).unwrap()
}

fn reading<T>(text: &str, ask: impl FnOnce(&mut Reader) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    ask(&mut Reader::open(&file).unwrap())
}

/// Later releases must still read this line.
const VERSION_1: &str = r#"{"version":1,"id":5,"time":1.5,"instant":0,"cause":4,"event":"SetInput","fired":[{"kind":"handler","text":"follow"}],"changes":[{"var":"u","from":0.0,"to":1.0}]}"#;

#[test]
fn the_format_holds() {
    assert_eq!(log().lines().nth(4), Some(VERSION_1));
    assert_eq!(log(), log());
}

#[test]
fn a_change_is_traced_through_handlers_and_model() {
    let expected = "u changed from 0.0 to 1.0 at time 1.5 (one of its 2 changes)
  in event 5 at time 1.5, instant 0: `SetInput` from handler `follow`
      u: 0.0 -> 1.0
  caused by event 4 at time 1, instant 1: `ticks changes` from the model
  caused by event 3 at time 1, instant 0: clock `sample(period, period)`
      ticks: 0 -> 1";
    assert_eq!(reading(&log(), |log| explain(log, "u", Some(2.0))).unwrap().to_string(), expected);
    assert_eq!(reading(&log(), |log| explain(log, "u", None)).unwrap().chain[0].time, 2.5);
    assert_says(reading(&log(), |log| explain(log, "u", Some(1.0))).unwrap_err(), &["first does at 1.5"]);
    assert_says(reading(&log(), |log| explain(log, "tick", None)).unwrap_err(), &["did you mean `ticks`?"]);
}

#[test]
fn sources_are_ranked() {
    let ranking = reading(&log(), rank).unwrap();
    assert_eq!((ranking.events, ranking.sources[0].count), (11, 2));
    assert_eq!(ranking.sources[0].source.text, "sample(period, period)");
}

#[test]
fn damaged_logs_are_read_or_named() {
    let cut = format!("\u{feff}{VERSION_1}\r\n\r\n{}", &VERSION_1[..40]);
    assert_eq!(reading(&cut, |log| (rank(log).unwrap().events, log.is_cut_off())), (1, true));
    assert_says(reading(&cut, |log| explain(log, "u", None)).unwrap(), &["event 4, which is not in the log"]);
    assert_says(reading(&log().repeat(2), |log| explain(log, "u", None)).unwrap_err(), &[":12:", "more than one log"]);
    assert_says(reading("{\"version\":2}\n", rank).unwrap_err(), &[":1:", "version 2"]);
    assert_says(reading("time,u\n", rank).unwrap_err(), &[":1:", "no record"]);
}

#[test]
fn a_full_disk_is_an_error() {
    logged_run(&mut [0; 100][..], |builder| assert_eq!(failure(builder).kind(), ErrorKind::Output));
}
