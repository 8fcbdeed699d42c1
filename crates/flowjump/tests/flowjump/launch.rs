//! `flowjump run`, `graph` and `explain`.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, tests_folder};

/// A tank whose pump follows a table, in the folder `plant`.
fn plant() -> Folder {
    let folder = Folder::with(&[]);
    for name in ["Tank.mo", "launch.toml", "pump.csv", "expected.json"] {
        folder.write(&format!("plant/{name}"), fs::read(tests_folder().join("launch").join(name)).unwrap());
    }
    folder
}

#[track_caller]
fn succeed(folder: &Folder, arguments: &str) -> String {
    let ended = folder.run(arguments);
    assert_eq!(ended.status, Some(0), "{ended:?}");
    ended.stdout
}

#[test]
fn a_run_meets_its_closed_form_with_the_same_bytes_from_any_folder() {
    let folder = plant();
    succeed(&folder, "run plant/launch.toml");
    let trace = folder.trace("plant/result.csv");
    let expected: Value = serde_json::from_str(&folder.read("plant/expected.json")).unwrap();
    for check in expected["checks"].as_array().unwrap() {
        let number = |key: &str| check[key].as_f64().unwrap();
        trace.check(check["var"].as_str().unwrap(), number("time"), number("value"), number("tol")).unwrap();
    }
    let rows = trace.column("time").into_iter().zip(trace.column("inflow"));
    assert_eq!(Vec::from_iter(rows.filter(|row| row.0 == 4.0)), [(4.0, 2.0), (4.0, 0.0)]);

    let written = || ["plant/result.csv", "plant/events.jsonl"].map(|name| folder.read(name));
    let first = written();
    let ended = folder.finish(folder.command().current_dir(folder.path("plant")).args(["run", "launch.toml"]));
    assert_eq!((ended.status, written()), (Some(0), first));
}

#[test]
fn explain_names_the_relation_and_ranks_the_sources() {
    let folder = plant();
    succeed(&folder, "run plant/launch.toml");
    let last = succeed(&folder, "explain plant/events.jsonl --var alarms");
    assert!(last.starts_with("alarms changed from 1 to 2 at time 7.45"), "{last}");
    assert!(last.contains("`level > 1.5` at Tank.mo:5"), "{last}");
    assert!(succeed(&folder, "explain plant/events.jsonl --var alarms --at 5").contains("from 0 to 1"));
    assert!(succeed(&folder, "explain plant/events.jsonl --var inflow").contains("schedule(pump.csv)"));
    let ranking = succeed(&folder, "explain plant/events.jsonl");
    assert!(ranking.lines().any(|line| line.trim().starts_with("3 ") && line.contains("level > 1.5")), "{ranking}");
    let misspelt = folder.run("explain plant/events.jsonl --var alarm");
    assert!(misspelt.status == Some(1) && misspelt.stderr.contains("did you mean `alarms`?"), "{misspelt:?}");
}

#[test]
fn a_graph_runs_nothing() {
    let folder = plant();
    assert!(succeed(&folder, "graph plant/launch.toml").contains(r#"label="schedule(pump.csv)""#));
    assert!(succeed(&folder, "graph plant/launch.toml --format mermaid").starts_with("flowchart"));
    assert!(!folder.path("plant/result.csv").exists() && !folder.path("plant/events.jsonl").exists());
}

#[test]
fn a_wrong_table_leaves_the_last_outputs() {
    let folder = plant();
    folder.write("plant/result.csv", "kept");
    folder.write("plant/events.jsonl", "kept");
    folder.write("plant/pump.csv", "\ntime,level\n1,2\n");
    let ended = folder.run("run plant/launch.toml");
    assert!(
        ended.status == Some(1) && ended.stderr.contains("pump.csv:2: the column `level` is no input"),
        "{ended:?}"
    );
    assert_eq!([folder.read("plant/result.csv"), folder.read("plant/events.jsonl")], ["kept", "kept"]);
}

#[test]
fn a_launch_file_needs_no_model() {
    let folder = Folder::with(&[("empty.toml", "[output]\nevents = 'events.jsonl'")]);
    succeed(&folder, "run empty.toml");
    assert!(folder.read("events.jsonl").lines().last().unwrap().contains("no event is left"));
}

#[test]
fn random_faults_follow_the_seed() {
    let folder = plant();
    let run = |seed: u32| {
        let text = format!(
            "model.sources = 'Tank.mo'\noutput.result = 'r.csv'\nrun = {{ stop-time = 100, seed = {seed} }}\n\
             [[extension]]\nname = 'random'\ninput = 'inflow'\nmode = 'faults'\nrate = 1\nmean-duration = 5\n\
             [[extension]]\nname = 'stop-when'\nvariable = 'level'\nabove = 1.9"
        );
        folder.write("plant/random.toml", text);
        succeed(&folder, "run plant/random.toml");
        folder.trace("plant/r.csv").check("level", 100.0, 1.9, 1e-9).unwrap();
        folder.read("plant/r.csv")
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}
