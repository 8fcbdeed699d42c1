//! `flowjump sweep`: many runs, and a table with one row for each.

mod sets;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flowjump_runtime::Recorder;
use indexmap::IndexSet;

use super::arguments::Sweep;
use super::terminal::{self, Progress};
use super::{interrupt, simulate};
use crate::assign::target;
use crate::error::{Error, ErrorKind, Result, Warning};
use crate::model::Plan;
use crate::names::{Names, compact};
use crate::run::{Run, Streams, alone};
use crate::write::ResultFile;
use crate::{Column, ParameterSet, Value};

/// Further failures and warnings are only in the summary.
const SHOWN_RUNS: usize = 3;

struct Summary {
    /// The columns, and the time and their values in the last row.
    last: Option<(Arc<[Column]>, Vec<f64>)>,
    warnings: Vec<Warning>,
    failure: Option<Error>,
}

pub fn command(Sweep { model, vary, table, output, results, jobs, run }: Sweep) -> Result<()> {
    simulate::check_paths(table.iter().chain(&output))?;
    let (model, set) = super::load(model)?;
    let names = Names::new(&model.loaded().flat);
    let (varied, sets) = sets::read(&vary, table.as_deref(), &names)?;
    let mut settings = run.settings(set)?;
    let plan = Plan::of(&settings);
    // A misspelt name or a wrong setting is one error, and not one for each run.
    let is_suspect = sets[0].iter().any(|(name, _)| target(&names, &compact(name)).is_none());
    match model.prepare(&settings, &sets[0], plan.clone()) {
        Ok(run) => terminal::warn(&run.program.warnings),
        Err(error) if is_suspect || error.kind() == ErrorKind::Usage => return Err(error),
        Err(_) => {}
    }
    if let Some(folder) = &results {
        fs::create_dir_all(folder).map_err(|cause| Error::unwritable(folder, &cause))?;
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or(0).into()).build();
    let pool = pool.map_err(|cause| Error::usage(format!("cannot start the threads: {cause}")))?;

    settings.interrupt = Some(interrupt::flag());
    let (bar, done, digits) = (Progress::new(), AtomicUsize::new(0), sets.len().to_string().len());
    let summaries = pool.install(|| {
        model.each_run(&settings, &sets, &plan, |index, run| {
            let file = results.as_ref().map(|folder| folder.join(format!("run-{:0digits$}.csv", index + 1)));
            let summary = match run {
                Ok(run) => summarize(&run, file.as_deref()),
                Err(error) => Summary { last: None, warnings: Vec::new(), failure: Some(error) },
            };
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            bar.show(done as f64 / sets.len() as f64, || format!("{done} of {} runs", sets.len()));
            summary
        })
    });
    drop(bar);

    let write = |out: &mut dyn Write| write_summary(out, &varied, &sets, &summaries);
    match output.filter(|path| path != Path::new("-")) {
        Some(path) => File::create(&path)
            .and_then(|mut file| write(&mut file))
            .map_err(|cause| Error::unwritable(&path, &cause))?,
        None => terminal::output(write)?,
    }
    conclude(&sets, &summaries)
}

struct LastRow<'a> {
    row: Vec<f64>,
    file: Option<ResultFile<'a>>,
}

impl Recorder for LastRow<'_> {
    fn row(&mut self, time: f64, values: &[f64]) -> bool {
        self.row.clear();
        self.row.push(time);
        self.row.extend_from_slice(values);
        self.file.as_mut().is_none_or(|file| file.row(time, values))
    }
}

fn summarize(run: &Run<'_>, file: Option<&Path>) -> Summary {
    let mut last =
        LastRow { row: Vec::new(), file: file.map(|path| ResultFile::new(path, run.columns(), run.grid.stop)) };
    let outcome = run.execute(Streams { recorder: &mut last, log: None, progress: None }, alone);
    let failure = last.file.map_or(Ok(()), ResultFile::finish).and(outcome.ending).err();
    let last = (!last.row.is_empty()).then(|| (run.program.columns.clone(), last.row));
    Summary { last, warnings: outcome.warnings, failure }
}

fn write_summary(
    out: &mut dyn Write,
    varied: &[String],
    sets: &[ParameterSet],
    summaries: &[Summary],
) -> io::Result<()> {
    let parameters: IndexSet<&str> = varied.iter().map(String::as_str).collect();
    // A structural parameter can change which variables there are.
    let recorded = summaries.iter().flat_map(|summary| &summary.last).flat_map(|(columns, _)| columns.iter());
    let variables: IndexSet<&str> = recorded.map(Column::name).filter(|name| !parameters.contains(name)).collect();
    let mut table = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    table.write_record(["run"].iter().chain(&parameters).chain(&["status", "time"]).chain(&variables))?;
    let status_place = 1 + parameters.len();
    for ((set, summary), number) in sets.iter().zip(summaries).zip(1..) {
        let mut cells = vec![String::new(); status_place + 2 + variables.len()];
        cells[0] = format!("{number}");
        for (name, value) in set {
            parameters.get_index_of(name.as_str()).inspect(|place| cells[1 + place] = cell(value));
        }
        cells[status_place] = match (&summary.failure, summary.warnings.first()) {
            (Some(error), _) => error.reason().to_string(),
            (None, Some(warning)) => format!("warning: {}", warning.message()),
            (None, None) => "ok".to_owned(),
        };
        if let Some((columns, row)) = &summary.last {
            cells[status_place + 1] = cell(&row[0].into());
            for (column, &value) in columns.iter().zip(&row[1..]) {
                variables
                    .get_index_of(column.name())
                    .inspect(|place| cells[status_place + 2 + place] = cell(&value.into()));
            }
        }
        table.write_record(cells)?;
    }
    out.write_all(&table.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// In parentheses, an expression means the same and is no formula to a spreadsheet.
fn cell(value: &Value) -> String {
    match value {
        Value::Expression(text) if text.starts_with(['=', '+', '-', '@']) => format!("({text})"),
        value => value.to_string(),
    }
}

fn conclude(sets: &[ParameterSet], summaries: &[Summary]) -> Result<()> {
    let failures = || summaries.iter().flat_map(|summary| &summary.failure);
    let interrupted = failures().filter(|error| error.kind() == ErrorKind::Interrupted).count();
    let notable = sets.iter().zip(summaries).zip(1..).filter(|((_, summary), _)| {
        summary.failure.as_ref().map_or(!summary.warnings.is_empty(), |error| error.kind() != ErrorKind::Interrupted)
    });
    for ((set, summary), number) in notable.take(SHOWN_RUNS) {
        let values: Vec<String> = set.iter().map(|(name, value)| format!("{name}={value}")).collect();
        terminal::print(&terminal::printable(&format!("run {number} ({}):", values.join(", "))));
        terminal::warn(&summary.warnings);
        summary.failure.iter().for_each(terminal::error);
    }
    let error = match failures().next() {
        None => return Ok(()),
        Some(_) if interrupted > 0 => {
            Error::new(ErrorKind::Interrupted, format!("interrupted with {interrupted} of {} runs left", sets.len()))
        }
        Some(first) => Error::new(first.kind(), format!("{} of {} runs failed", failures().count(), sets.len())),
    };
    Err(error.note("the summary has the status of each run, and the values of those that ended"))
}
