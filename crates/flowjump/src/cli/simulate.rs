//! `flowjump simulate`: one run, streamed to the files and views that were asked for.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::Instant;

use flowjump_driver::{Builder, FinishReason};
use flowjump_runtime::Recorder;

use super::arguments::{OutputOptions, Simulate};
use super::terminal::{self, Progress, rounded};
use super::{interrupt, plot, statistics};
use crate::error::{Error, Result};
use crate::model::Plan;
use crate::report::{Envelope, Events, Page, is_report};
use crate::run::{Ending, Run, Streams, alone};
use crate::select::Selection;
use crate::write::{LateFile, ResultFile, is_mat};
use crate::{Model, Settings};

pub fn command(Simulate { model, run, mut output }: Simulate) -> Result<()> {
    let (model, set) = super::load(model)?;
    if output.output.is_none() && !output.plot && output.report.is_none() {
        let name = model.name().rsplit('.').next().unwrap_or_default();
        output.output = Some(format!("{}_res.csv", name.replace(|c: char| !c.is_alphanumeric(), "_")).into());
    }
    execute(&model, run.settings(set)?, output, false, alone)
}

/// With `is_joined`, `join` may add extensions to the builder before it runs it.
pub fn execute(
    model: &Model,
    settings: Settings,
    mut options: OutputOptions,
    is_joined: bool,
    join: impl FnOnce(Builder<'_>) -> Ending,
) -> Result<()> {
    if options.report.is_none() {
        options.report = options.output.take_if(|path| is_report(path));
    }
    if [&options.events, &options.report].into_iter().flatten().any(|path| path == Path::new("-")) {
        return Err(Error::usage("only the result can go to standard output; name a file for the log or the report"));
    }
    check_paths([&options.output, &options.events, &options.report].into_iter().flatten())?;
    let is_logged = options.events.is_some() || options.report.is_some();
    let mut plan = Plan { is_joined, is_logged, ..Plan::of(&settings) };
    if plan.selection == Selection::Changing && options.output.as_deref().is_some_and(is_mat) {
        plan.selection = Selection::Public;
    }
    let mut run = ManuallyDrop::new(model.prepare(&settings, &[], plan)?);
    terminal::warn(&run.program.warnings);
    run.interrupt = Some(interrupt::flag());

    let began = Instant::now();
    let (mut rows, mut log) = (Rows::new(&run, &options), Log::new(&options));
    let bar = Progress::new();
    let mut progress = |time: f64| {
        bar.show((time - run.grid.start) / (run.grid.stop - run.grid.start), || format!("t = {}", rounded(time)));
    };
    let streams =
        Streams { recorder: &mut rows, log: is_logged.then_some(&mut log as _), progress: Some(&mut progress) };
    let outcome = run.execute(streams, join);
    drop(bar);
    let simulated = began.elapsed();
    terminal::warn(&outcome.warnings);

    let Rows { file, plot, report, count, last_time } = rows;
    let mut written = file.map_or(Ok(()), ResultFile::finish);
    if let (Some(path), Some(report), true) = (&options.report, report, count > 0) {
        let reason = outcome.ending.as_ref().map_or_else(Error::reason, FinishReason::clone);
        let page = Page { model: model.name(), columns: run.columns(), reason: &reason };
        written = written.and(page.write(path, report, log.kept.unwrap_or_default()));
    }
    if let Some(plot) = plot.filter(|_| count > 0) {
        written = written.and(terminal::output(|out| plot::draw(out, run.columns(), &plot)));
    }
    if options.stats {
        statistics::print(&run, &outcome.statistics, [simulated, began.elapsed() - simulated], count);
    }
    // A file that fails stops the run, so its error is the cause.
    written?;

    let kept = [&options.output, &options.report].into_iter().flatten().find(|path| *path != Path::new("-"));
    match (outcome.ending, kept) {
        (Ok(reason), kept) => {
            if matches!(reason, FinishReason::Terminated(_) | FinishReason::Requested(_)) {
                terminal::print(&format!("at time {}, {reason}", rounded(last_time)));
            }
            if let Some(path) = kept.filter(|_| terminal::is_watched()) {
                terminal::print(&format!("wrote {count} rows to {}", path.display()));
            }
            Ok(())
        }
        (Err(error), Some(path)) if count > 0 => {
            Err(error.note(format!("{} keeps the rows up to time {}", path.display(), rounded(last_time))))
        }
        (Err(error), Some(path)) => Err(error.note(format!("there is no row yet, so {} is untouched", path.display()))),
        (Err(error), None) => Err(error),
    }
}

/// Refuses before the run what would overwrite a model or another output, or cannot be written after it.
pub fn check_paths<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    let mut seen = Vec::new();
    for path in paths {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mo")) {
            return Err(Error::usage(format!("{} names a Modelica file, so it cannot be an output", path.display())));
        }
        let absolute = std::path::absolute(path).map_err(|cause| Error::unwritable(path, &cause))?;
        if seen.contains(&absolute) {
            return Err(Error::usage(format!("{} is named for two purposes; give each its own file", path.display())));
        }
        absolute.parent().map(Path::metadata).transpose().map_err(|cause| Error::unwritable(path, &cause))?;
        seen.push(absolute);
    }
    Ok(())
}

struct Rows<'a> {
    file: Option<ResultFile<'a>>,
    plot: Option<Envelope>,
    report: Option<Envelope>,
    count: u64,
    last_time: f64,
}

impl<'a> Rows<'a> {
    fn new(run: &'a Run<'_>, options: &OutputOptions) -> Self {
        let columns = run.columns();
        Self {
            file: options.output.as_ref().map(|path| ResultFile::new(path, columns, run.grid.stop)),
            plot: options.plot.then(|| Envelope::new(columns.len(), plot::ROWS)),
            report: options.report.as_ref().map(|_| Envelope::for_report(columns.len())),
            count: 0,
            last_time: run.grid.start,
        }
    }
}

impl Recorder for Rows<'_> {
    fn row(&mut self, time: f64, values: &[f64]) -> bool {
        (self.count, self.last_time) = (self.count + 1, time);
        for envelope in self.plot.iter_mut().chain(&mut self.report) {
            envelope.row(time, values);
        }
        self.file.as_mut().is_none_or(|file| file.row(time, values))
    }
}

/// The event log, for its file and for the report.
struct Log {
    file: Option<LateFile>,
    kept: Option<Events>,
}

impl Log {
    fn new(options: &OutputOptions) -> Self {
        let file = options.events.as_deref().map(LateFile::new);
        Self { file, kept: options.report.as_ref().map(|_| Events::default()) }
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.kept.iter_mut().for_each(|kept| kept.add(bytes));
        self.file.iter_mut().try_for_each(|file| file.write_all(bytes))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
