//! `classify` and `predict`.

use std::path::{Path, PathBuf};

use harmonium::{Claim, ClassifySettings, Dataset, Loader, Model, Split};
use serde_json::json;

use super::context::{Context, require_extension, with_out};
use crate::cli::{
    args::{Classify, Predict},
    data::Reading,
    failure::Failure,
};

impl Context<'_> {
    pub(super) fn classify(self, args: Classify) -> Result<(), Failure> {
        if let Some(out) = &args.out {
            let others = [&args.test, &args.test_label_file, &args.config].into_iter().flatten();
            let inputs = others.chain([&args.train]).map(PathBuf::as_path);
            args.reading.check_output(out, &Vec::from_iter(inputs))?;
        }
        let _claim = args.out.as_deref().map(Claim::new).transpose()?;
        let from_file = args.config.as_ref().map(ClassifySettings::load).transpose()?;
        let settings = args.settings.or(&from_file.unwrap_or_default())?;
        let (model, train) = self.open(&args.source, &args.train, &args.reading)?;
        if let Some(out) = &args.out
            && !args.force
            && self.would_lose(out, &args.source.model, &model)
        {
            return Err(Failure::OtherFile(out.display().to_string()));
        }
        let test = self.test_rows(&args, &settings, &model)?;

        let result = self
            .console
            .during("classifying", || model.classify(&train, test.as_ref(), &settings))?;
        self.console.relay(&result.notices, &result.warnings);
        if let Some(out) = &args.out {
            result.model.save(out)?;
            self.console.progress(&format!("wrote {}", out.display()));
        }
        self.console.result(with_out(&result, args.out.as_deref()), &result)
    }

    /// Whether `out` holds anything but the model from `source`, or an earlier classifier of it.
    fn would_lose(self, out: &Path, source: &Path, model: &Model) -> bool {
        let is_earlier_result = || {
            let old = Loader::default().backend(self.backend).load(out).map(|old| old.describe());
            old.is_ok_and(|old| old.svm.is_some() && old.layers == model.describe().layers)
        };
        out.metadata().is_ok_and(|file| file.len() > 0)
            && out.canonicalize().ok() != source.canonicalize().ok()
            && !is_earlier_result()
    }

    /// The rows of `--test`, or else the data's own test split, unless rows are to be held out.
    fn test_rows(
        self,
        args: &Classify,
        settings: &ClassifySettings,
        model: &Model,
    ) -> Result<Option<Dataset>, Failure> {
        let is_other_array =
            args.reading.array.as_ref().is_some_and(|name| !name.contains("train"));
        let holds_out =
            settings.holds_out() || args.reading.split == Some(Split::Test) || is_other_array;
        let own = (!holds_out && Dataset::has_test_split(&args.train)).then_some(&args.train);
        let Some(source) = args.test.as_ref().or(own) else { return Ok(None) };
        let reading = Reading {
            split: (Dataset::has_test_split(source) && !is_other_array).then_some(Split::Test),
            limit: None,
            label_file: args.test_label_file.clone(),
            weight_file: None,
            ..args.reading.clone()
        };
        let test = self.read_for(model, source, &reading)?;
        if reading.label_file.is_none() {
            args.reading.check_labels_beside(&test, "--test-label-file")?;
        }
        Ok(Some(test))
    }

    pub(super) fn predict(self, args: Predict) -> Result<(), Failure> {
        let out = args.out.as_deref();
        if let Some(out) = out {
            args.reading.check_output(out, &[&args.data, &args.model])?;
            require_extension(out, &["csv"])?;
        }
        let (model, data) = self.open_unlabelled(&args.model, &args.data, args.reading)?;
        let predictions = self.console.during("predicting", || model.predict(&data))?;
        let evaluation = data.labels().is_ok().then(|| predictions.evaluate(&data));
        match &evaluation {
            Some(Ok(evaluation)) => {
                self.console.progress(&evaluation.to_string());
                if let Some(warning) =
                    model.leakage_warning(&data).filter(|_| self.console.shows_asides())
                {
                    self.console.warning(&warning);
                }
            }
            Some(Err(error)) => {
                self.console.notice(&format!("the labels were not compared: {error}"))
            }
            None => {}
        }
        out.map(|out| predictions.save(out, args.scores)).transpose()?;
        if out.is_none() && !self.console.json {
            return Ok(predictions.write_csv(std::io::stdout().lock(), args.scores)?);
        }
        let scores = predictions.scores.rows().into_iter().map(|row| row.to_vec());
        let result = json!({
            "rows": data.rows(),
            "ids": predictions.ids.as_ref().map(|ids| &ids.names),
            "classes": predictions.classes,
            "predictions": Vec::from_iter(predictions.names()),
            "scores": args.scores.then(|| Vec::from_iter(scores)),
            "accuracy": evaluation.and_then(Result::ok).map(|evaluation| evaluation.accuracy),
        });
        let place = out.unwrap_or(Path::new("")).display();
        self.console
            .result(with_out(&result, out), format!("wrote {} predictions to {place}", data.rows()))
    }
}
