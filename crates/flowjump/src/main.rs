//! The `flowjump` program.

use std::process::ExitCode;

use flowjump::driver::launch::Registry;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    flowjump::cli::main(std::env::args_os(), &Registry::new()).into()
}
