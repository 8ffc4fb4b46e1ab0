//! The `harmonium` program: arguments in, one library call, text or JSON out.

mod args;
mod commands;
mod console;
mod data;
mod failure;
mod spelling;
mod text;

use std::process::ExitCode;

use clap::Parser;

use self::{args::Cli, console::Console, failure::Failure};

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
