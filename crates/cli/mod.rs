//! The `harmonium` program: arguments in, one library call, text or JSON out.

mod args;
mod commands;
mod console;
mod data;
mod failure;
mod signals;
mod spelling;
mod text;

use std::ffi::OsString;

use clap::FromArgMatches;

use self::{args::Cli, console::Console, failure::Failure};

/// Runs the program with these arguments, of which the first is its name, and gives its exit
/// status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let given = args::command().get_matches_from(arguments);
    let cli = Cli::from_arg_matches(&given).unwrap_or_else(|error| error.exit());
    #[cfg(unix)]
    bind_ndarray(&cli);
    let console = Console::new(cli.json, cli.quiet);
    if let Err(error) = signals::watch() {
        console.warning(&format!("signals cannot be caught ({error}), so one would lose work"));
    }
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(cli.threads.map_or(0, usize::from))
        .stack_size(8 << 20)
        .build();
    match pool
        .map_err(Failure::from)
        .and_then(|pool| pool.install(|| commands::run(cli.command, cli.device, &console)))
    {
        Ok(()) => 0,
        Err(Failure::Output(error)) if error.kind() == std::io::ErrorKind::BrokenPipe => 0,
        Err(failure) => {
            console.error(&failure);
            let is_wrong_call = matches!(&failure, Failure::Job(error) if error.is_setting())
                || matches!(failure, Failure::Usage(_));
            if is_wrong_call { 2 } else { 1 }
        }
    }
}

/// The ndarray backend multiplies on threads of its own, which only an environment variable limits.
/// A running program cannot safely set one, so it starts again with it.
#[cfg(unix)]
fn bind_ndarray(cli: &Cli) {
    use std::{env, os::unix::process::CommandExt, process::Command};

    const VARIABLE: &str = "MATMUL_NUM_THREADS";
    let Some(threads) = cli.threads.map(|threads| threads.to_string()) else { return };
    if cli.device.resolve() == harmonium::Backend::NdArray
        && env::var(VARIABLE).as_ref() != Ok(&threads)
        && let Ok(program) = env::current_exe()
    {
        let _ = Command::new(program).args(env::args_os().skip(1)).env(VARIABLE, threads).exec();
    }
}
