//! `train`, which is the one command that catches signals.

use std::{
    ops::ControlFlow,
    sync::atomic::{AtomicBool, Ordering},
};

use harmonium::{Loader, Settings, Training};
use serde_json::json;

use super::context::Context;
use crate::{args::Train, data::Reading, failure::Failure, text};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

impl Context<'_> {
    pub(super) fn train(self, args: Train) -> Result<(), Failure> {
        let (out, exists) = (args.out.display().to_string(), args.out.exists());
        args.reading.check_output(
            &args.out,
            &Vec::from_iter([&*args.data].into_iter().chain(args.config.as_deref())),
        )?;
        if exists && !args.resume && !args.force {
            return Err(Failure::Exists(out));
        }
        let settings =
            args.settings.or(&args.config.map(Settings::load).transpose()?.unwrap_or_default())?;
        let loader = Loader::default().backend(self.backend);
        let saved = (args.resume && exists).then(|| loader.load(&args.out)).transpose()?;
        let reading = Reading { keep_unlabelled: !args.kind.is_supervised(), ..args.reading };
        let data = reading.open(&args.data, saved.as_ref(), self.console)?;
        let mut training =
            Training::new(args.kind, settings).backend(self.backend).checkpoint(&args.out);
        if let Some(model) = saved {
            training = training.resume(model);
        } else if args.resume {
            self.console.notice(&format!("there is no {out} to resume, so training starts afresh"));
        }

        self.catch_signals();
        let mut show = self.console.observer();
        let training = training.observe(|event| {
            show(event);
            if INTERRUPTED.load(Ordering::Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let model = training.run(&data)?;
        drop(show);
        if !model.is_finished() {
            return Err(Failure::Interrupted(out));
        }
        let model = model.describe();
        let lines: String = model
            .layers
            .iter()
            .zip(1..)
            .map(|(layer, number)| text::layer(number, layer) + "\n")
            .collect();
        let rows = data.rows() - model.held_out.len();
        self.console.result(
            json!({"out": out, "training_rows": rows, "layers": model.layers}),
            format!("{lines}wrote {out}"),
        )
    }

    /// The first Ctrl-C or SIGTERM ends the run after its epoch. The second ends it at once, which
    /// is safe because a checkpoint is never half written.
    fn catch_signals(self) {
        let caught = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(1);
            }
            crate::console::Console::new(false, false)
                .progress("saving at the end of this epoch; signal again to stop now");
        });
        if let Err(error) = caught {
            self.console.warning(&format!(
                "signals cannot be caught ({error}), so one would lose the epoch in progress"
            ));
        }
    }
}
