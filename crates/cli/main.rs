//! The `harmonium` program: arguments in, one library call, text or JSON out.

mod args;
mod commands;
mod console;
mod data;
mod text;

use std::process::ExitCode;

use clap::Parser;

use self::{args::Cli, console::Console};

/// Why a command did not succeed.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Job(#[from] harmonium::Error),
    #[error("cannot write the results: {0}")]
    Output(#[from] std::io::Error),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("{0} already exists: give --resume to go on with it, or --force to replace it")]
    Exists(String),
    #[error("{0} already exists, and is not this model: give --force to replace it")]
    OtherFile(String),
    #[error("interrupted; the run so far is in {0}, and --resume goes on from it")]
    Interrupted(String),
    #[error("every trial failed")]
    NoTrial,
    #[error("{0}")]
    Usage(String),
}

impl From<harmonium::DataError> for Failure {
    fn from(error: harmonium::DataError) -> Self {
        Self::Job(error.into())
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let console = Console::new(cli.json, cli.quiet);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(cli.threads.map_or(0, usize::from))
        .stack_size(8 << 20)
        .build();
    match pool
        .map_err(Failure::from)
        .and_then(|pool| pool.install(|| commands::run(cli.command, cli.device, &console)))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(error)) if error.kind() == std::io::ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(failure) => {
            console.error(&failure);
            let is_wrong_call = matches!(&failure, Failure::Job(error) if error.is_setting())
                || matches!(failure, Failure::Usage(_));
            ExitCode::from(if is_wrong_call { 2 } else { 1 })
        }
    }
}
