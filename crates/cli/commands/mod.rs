//! Each command: check the output, read the input, call the library, show the result.

mod classify;
mod context;
mod many;
mod sequences;
mod train;
mod with_model;

use clap::CommandFactory;
use harmonium::{Backend, Download};
use serde_json::json;

use self::context::Context;
use crate::cli::{
    args::{Cli, Command, Fetch},
    console::Console,
    data,
    failure::Failure,
};

pub fn run(command: Command, backend: Backend, console: &Console) -> Result<(), Failure> {
    let context = Context { backend, console };
    match command {
        Command::Demo(args) => context.demo(args),
        Command::Train(args) => context.train(*args),
        Command::FineTune(args) => context.fine_tune(*args),
        Command::Encode(args) => context.encode(args),
        Command::Classify(args) => context.classify(args),
        Command::Predict(args) => context.predict(args),
        Command::Profile(args) => context.profile(args),
        Command::Score(args) => context.score(args),
        Command::Sample(args) => context.sample(*args),
        Command::Compare(args) => context.compare(args),
        Command::Impute(args) => context.impute(args),
        Command::Couplings(args) => context.couplings(args),
        Command::Mutations(args) => context.mutations(args),
        Command::Inspect { model } => context.inspect(&model),
        Command::Report(args) => context.report(args),
        Command::Reproduce(experiment) => context.reproduce(*experiment),
        Command::Sweep(args) => context.sweep(args),
        Command::Fetch(args) => context.fetch(args),
        Command::Devices => context.devices(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "harmonium", &mut script);
            let script = String::from_utf8_lossy(&script);
            console.result(json!({"script": script}), &script)
        }
    }
}

impl Context<'_> {
    fn fetch(self, Fetch { name, mirror }: Fetch) -> Result<(), Failure> {
        let mut download = Download::named(&name)
            .ok_or_else(|| Failure::Usage(format!("there is no data set called {name}")))?;
        if let Some(url) = mirror {
            download = download.mirror(url);
        }
        data::fetch(&download, self.console)?;
        let folder = download.folder().display().to_string();
        self.console.result(json!({"name": name, "folder": folder}), &folder)
    }

    fn devices(self) -> Result<(), Failure> {
        let auto = Backend::Auto.resolve();
        let (mut rows, mut lines) = (Vec::new(), String::new());
        for backend in Backend::ALL {
            let hardware = backend.hardware();
            let is_available = hardware.is_ok();
            let detail = hardware.unwrap_or_else(|error| error.to_string());
            lines += &format!("{:8} {detail}\n", backend.to_string());
            rows.push(json!({"name": backend, "available": is_available, "detail": detail}));
        }
        self.console
            .result(json!({"devices": rows, "auto": auto}), format!("{lines}auto     takes {auto}"))
    }
}
