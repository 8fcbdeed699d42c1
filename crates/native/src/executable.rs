//! Runs the routines of a program.

use std::time::Duration;

use flowjump_code::{Code, Host, RoutineId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    #[default]
    Tiered,
    Interpret,
    Native,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub strategy: Strategy,
    pub loops: bool,
    pub simd: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub machine_code_bytes: usize,
    pub routines_compiled: usize,
    pub compile_time: Duration,
}

#[derive(Debug)]
pub struct Executable {
    code: Code,
}

impl Executable {
    pub fn new(code: Code, strategy: Strategy) -> Self {
        Self::with_options(code, Options { strategy, loops: true, simd: true })
    }

    pub fn with_options(code: Code, _: Options) -> Self {
        Self { code }
    }

    pub fn code(&self) -> &Code {
        &self.code
    }

    pub fn run(&self, id: RoutineId, memory: &mut [f64], host: &mut dyn Host) -> bool {
        self.code.run(id, memory, host)
    }

    pub fn statistics(&self) -> Statistics {
        Statistics::default()
    }
}
