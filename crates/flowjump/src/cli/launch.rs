//! `flowjump run` and `flowjump graph`: what a launch file describes, run or drawn.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use flowjump_driver::launch::{Extensions, Launch, ModelSection, Registry, RunSection};
use flowjump_driver::{Builder, FinishReason, Simulation, SystemEvent};

use super::arguments::{ModelOptions, OutputOptions, RunOptions};
use super::interrupt;
use super::simulate::{check_paths, execute};
use super::terminal::{self, Progress, rounded};
use crate::error::{Error, Result, Warning};
use crate::run::Ending;
use crate::write::LateFile;
use crate::{Model, Settings};

#[derive(Args)]
pub struct Run {
    /// The launch file
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    /// Let the model run commands, and change files outside the working folder
    #[arg(long)]
    allow_system: bool,
    /// Write a page with plots and events, which works offline
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Draw the result in the terminal
    #[arg(long)]
    plot: bool,
    /// Print the time of each phase, and the counts of steps, evaluations and events
    #[arg(long)]
    stats: bool,
}

#[derive(Args)]
pub struct Graph {
    /// The launch file
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    /// The language of the drawing
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Dot)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Dot,
    Mermaid,
}

pub fn run(Run { file, allow_system, report, plot, stats }: Run, registry: &Registry<'_>) -> Result<()> {
    let launch = Launch::read(&file)?;
    let extensions = launch.extensions(registry)?;
    let Some(section) = &launch.model else {
        if report.is_some() || plot || stats {
            return Err(Error::usage(format!("--report, --plot and --stats need a `[model]` in {}", file.display())));
        }
        return run_without_model(&launch, extensions);
    };
    let (model, settings) = load(&launch, section, allow_system)?;
    let (output, events) = (launch.output.result.clone(), launch.output.events.clone());
    let options = OutputOptions { output, events, report, plot, stats };
    execute(&model, settings, options, !extensions.is_empty(), |builder| extensions.add_to(builder).build()?.run())
}

pub fn graph(Graph { file, format }: Graph, registry: &Registry<'_>) -> Result<()> {
    let launch = Launch::read(&file)?;
    let (extensions, mut drawing) = (launch.extensions(registry)?, String::new());
    let draw = |builder: Builder<'_>| -> Ending {
        let graph = extensions.add_to(builder).build()?.graph();
        terminal::warn(&graph.warnings().map(Warning::new).collect::<Vec<_>>());
        drawing = match format {
            Format::Dot => graph.to_dot(),
            Format::Mermaid => graph.to_mermaid(),
        };
        Ok(FinishReason::NoEventsLeft)
    };
    match &launch.model {
        Some(section) => {
            let (model, settings) = load(&launch, section, false)?;
            execute(&model, settings, OutputOptions::default(), true, draw)?;
        }
        None => _ = draw(launch.times(Simulation::builder()))?,
    }
    terminal::output(|out| out.write_all(drawing.as_bytes()))
}

fn load(launch: &Launch, section: &ModelSection, allow_system: bool) -> Result<(ManuallyDrop<Model>, Settings)> {
    let ModelSection { sources, name, libraries, set, .. } = section.clone();
    let (model, set) = super::load(ModelOptions { sources, model: name, libraries, set, allow_system })?;
    let RunSection { start_time, stop_time, interval, tolerance, solver, .. } = launch.run.clone();
    let variables = launch.output.variables.clone();
    Ok((model, RunOptions { start_time, stop_time, interval, tolerance, solver, variables }.settings(set)?))
}

fn run_without_model(launch: &Launch, extensions: Extensions) -> Result<()> {
    check_paths(launch.output.events.iter())?;
    let (flag, bar) = (interrupt::flag(), Progress::new());
    let mut builder = extensions.add_to(launch.times(Simulation::builder())).interrupt(&flag);
    builder = builder.on_system(|event| match event {
        &SystemEvent::Progress { reached, fraction: Some(fraction), .. } => {
            bar.show(fraction, || format!("t = {}", rounded(reached)));
        }
        SystemEvent::Warning(text) => terminal::warn(&[Warning::new(text)]),
        _ => {}
    });
    if let Some(path) = &launch.output.events {
        builder = builder.log(LateFile::new(path));
    }
    let mut simulation = builder.build()?;
    match simulation.run()? {
        FinishReason::Interrupted => return Err(Error::interrupted()),
        reason => terminal::print(&format!("at time {}, {reason}", rounded(simulation.time()))),
    }
    Ok(())
}
