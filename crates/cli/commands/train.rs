//! `train`, which saves its run when it is asked to stop.

use std::ops::ControlFlow;

use harmonium::{Claim, Loader, Settings, Training};
use serde_json::json;

use super::context::Context;
use crate::{args::Train, data::Reading, failure::Failure, signals, text};

impl Context<'_> {
    pub(super) fn train(self, args: Train) -> Result<(), Failure> {
        args.reading.check_output(
            &args.out,
            &Vec::from_iter(
                [&args.config, &args.validation, &args.validation_label_file]
                    .into_iter()
                    .flatten()
                    .chain([&args.data])
                    .map(|path| &**path),
            ),
        )?;
        let _claim = Claim::new(&args.out)?;
        let (out, exists) = (args.out.display().to_string(), args.out.exists());
        if exists && !args.resume && !args.force {
            return Err(Failure::Exists(out));
        }
        let settings =
            args.settings.or(&args.config.map(Settings::load).transpose()?.unwrap_or_default())?;
        let loader = Loader::default().backend(self.backend);
        let saved = (args.resume && exists).then(|| loader.load(&args.out)).transpose()?;
        let reading =
            Reading { keep_unlabelled: !args.kind.is_supervised(), ..args.reading }.like(args.kind);
        let data = reading.open(&args.data, saved.as_ref(), self.console)?;
        let mut training =
            Training::new(args.kind, settings).backend(self.backend).checkpoint(&args.out);
        if let Some(path) = &args.validation {
            let rows =
                reading.open_beside(path, args.validation_label_file, &data, self.console)?;
            training = training.validation(&rows);
        }
        if let Some(model) = saved {
            training = training.resume(model);
        } else if args.resume {
            self.console.notice(&format!("there is no {out} to resume, so training starts afresh"));
        }

        signals::defer();
        let mut show = self.console.observer();
        let training = training.observe(|event| {
            show(event);
            if signals::is_asked_to_stop() {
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
}
