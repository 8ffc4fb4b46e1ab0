//! `train` and `fine-tune`, which save their run when they are asked to stop.

use std::{ops::ControlFlow, path::Path};

use harmonium::{Claim, Dataset, Loader, Model, Settings, Training};
use serde_json::json;

use super::context::Context;
use crate::cli::{
    args::{FineTune, RunFiles, Train},
    data::Reading,
    failure::Failure,
    signals, text,
};

impl RunFiles {
    /// Reserves the model file, unless writing it would lose something.
    fn claim(&self, inputs: &[&Path], reading: &Reading) -> Result<Claim, Failure> {
        let own = [&self.config, &self.validation, &self.validation_label_file];
        let own = own.into_iter().flatten().map(|path| &**path);
        reading.check_output(&self.out, &Vec::from_iter(own.chain(inputs.iter().copied())))?;
        let claim = Claim::new(&self.out)?;
        if self.out.exists() && !self.resume && !self.force {
            return Err(Failure::Exists(self.out.display().to_string()));
        }
        Ok(claim)
    }

    /// The settings from the flags, and then those from any file.
    fn settings(&self, flags: Settings) -> Result<Settings, Failure> {
        Ok(flags.or(&self.config.as_ref().map(Settings::load).transpose()?.unwrap_or_default())?)
    }
}

impl<'a> Context<'a> {
    pub(super) fn train(self, args: Train) -> Result<(), Failure> {
        let _claim = args.files.claim(&[&args.data], &args.reading)?;
        let (settings, saved) = (args.files.settings(args.settings)?, self.saved(&args.files)?);
        let reading =
            Reading { keep_unlabelled: !args.kind.is_supervised(), ..args.reading }.like(args.kind);
        let data = reading.open(&args.data, saved.as_ref(), self.console)?;
        self.run(Training::new(args.kind, settings), args.files, saved, &reading, &data)
    }

    pub(super) fn fine_tune(self, args: FineTune) -> Result<(), Failure> {
        let _claim = args.files.claim(&[&args.model, &args.data], &args.reading)?;
        let settings = args.files.settings(args.settings.into())?;
        let (model, saved) = (self.load(&args.model, args.layer)?, self.saved(&args.files)?);
        let mut reading = Reading { labelled_only: true, ..args.reading };
        // The validation rows are to have their blanks treated as the model treats them.
        reading.missing.get_or_insert(model.read_options(Default::default()).missing);
        let data = self.read_for(&model, &args.data, &reading)?;
        self.run(Training::fine_tune(model, settings), args.files, saved, &reading, &data)
    }

    /// The run that is to be resumed, if any.
    fn saved(self, files: &RunFiles) -> Result<Option<Model>, Failure> {
        let loader = Loader::default().backend(self.backend);
        Ok((files.resume && files.out.exists()).then(|| loader.load(&files.out)).transpose()?)
    }

    fn run(
        self,
        training: Training<'a>,
        files: RunFiles,
        saved: Option<Model>,
        reading: &Reading,
        data: &Dataset,
    ) -> Result<(), Failure> {
        let out = files.out.display().to_string();
        let mut training = training.backend(self.backend).checkpoint(&files.out);
        if let Some(path) = &files.validation {
            let label_file = files.validation_label_file;
            let rows = reading.open_beside(path, label_file.clone(), data, self.console)?;
            if label_file.is_none() {
                reading.check_labels_beside(&rows, "--validation-label-file")?;
            }
            training = training.validation(&rows);
        }
        if let Some(model) = saved {
            training = training.resume(model);
        } else if files.resume {
            self.console.notice(&format!("there is no {out} to resume, so training starts afresh"));
        }

        signals::defer();
        let mut show = self.console.observer();
        let training = training.observe(move |event| {
            show(event);
            if signals::is_asked_to_stop() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let model = training.run(data)?;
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
