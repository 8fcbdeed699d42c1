//! A program that is ready to run, any number of times and on any threads.

use std::sync::{Arc, OnceLock};

use flowjump_backend::Names;
use flowjump_backend::program::{Layout, Program};
use flowjump_native::{Executable, Options, Statistics, Strategy};
use flowjump_syntax::Sources;

use crate::probes::Probes;

#[derive(Clone)]
pub struct Compiled {
    pub(crate) stage: Arc<Stage>,
}

pub(crate) struct Stage {
    pub executable: Executable,
    pub layout: Layout,
    pub sources: Sources,
    probes: OnceLock<Probes>,
}

impl Compiled {
    pub fn new(program: Program, sources: Sources) -> Self {
        Self::with_options(program, sources, Options { strategy: Strategy::Tiered, loops: true, simd: true })
    }

    pub fn with_options(program: Program, sources: Sources, options: Options) -> Self {
        let executable = Executable::with_options(program.code, options);
        Self { stage: Arc::new(Stage { executable, layout: program.layout, sources, probes: OnceLock::new() }) }
    }

    pub fn layout(&self) -> &Layout {
        &self.stage.layout
    }

    pub fn sources(&self) -> &Sources {
        &self.stage.sources
    }

    pub fn code_statistics(&self) -> Statistics {
        self.stage.executable.statistics()
    }
}

impl Stage {
    pub fn probes(&self) -> &Probes {
        self.probes.get_or_init(|| Probes::new(self))
    }

    pub fn names(&self) -> Names<'_> {
        Names { model: &self.layout.model, variables: &self.layout.variables }
    }
}
