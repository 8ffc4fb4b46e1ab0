//! The commands that use a trained model.

use std::path::Path;

use harmonium::{ClassifySettings, Dataset, Loader, Missing, Model, ReadOptions, Split};
use serde_json::json;

use super::Context;
use crate::{Failure, args, data::Reading, text};

impl Context<'_> {
    fn load(self, path: &Path, layer: Option<usize>) -> Result<Model, Failure> {
        let model = Loader::default().backend(self.backend).load(path)?;
        if !model.is_finished() {
            self.console.warning(&format!(
                "{} was interrupted; `train --resume` would finish it",
                path.display()
            ));
        }
        Ok(layer.map_or(Ok(model.clone()), |layer| model.at_layer(layer))?)
    }

    /// A model, or with `raw` a mere scaling, and data for it.
    fn open(
        self,
        source: &args::Source,
        data: &Path,
        reading: &Reading,
    ) -> Result<(Model, Dataset), Failure> {
        if source.model == Path::new("raw") && !source.model.is_file() {
            if source.layer.is_some() {
                return Err(Failure::Usage(
                    "`raw` has no layers for --layer to choose from".into(),
                ));
            }
            let data = reading.open(data, None, self.console)?;
            return Ok((Model::raw(&data, self.backend)?, data));
        }
        let model = self.load(&source.model, source.layer)?;
        let data = reading.open(data, Some(&model), self.console)?;
        if let Some(warning) = model.range_warning(&data) {
            self.console.warning(&warning);
        }
        Ok((model, data))
    }

    fn open_file(
        self,
        model: &Path,
        data: &Path,
        reading: &Reading,
    ) -> Result<(Model, Dataset), Failure> {
        self.open(&args::Source { model: model.into(), layer: None }, data, reading)
    }

    fn wrote(self, out: &Path, [rows, width]: [usize; 2]) -> Result<(), Failure> {
        let out = out.display().to_string();
        self.console.result(
            &json!({"out": out, "rows": rows, "width": width}),
            format!("wrote {rows} rows of {width} to {out}"),
        )
    }

    pub(super) fn encode(self, args: args::Encode) -> Result<(), Failure> {
        require_extension(&args.out, &["npy", "csv"])?;
        args.reading.check_output(&args.out, &[&args.data, &args.source.model])?;
        let (model, data) = self.open(&args.source, &args.data, &args.reading)?;
        self.wrote(
            &args.out,
            self.console.during("encoding", || model.encode_to(&data, &args.out))?,
        )
    }

    pub(super) fn classify(self, args: args::Classify) -> Result<(), Failure> {
        if let Some(out) = &args.out {
            let inputs = [
                Some(&args.train),
                args.test.as_ref(),
                args.test_label_file.as_ref(),
                args.config.as_ref(),
            ];
            args.reading.check_output(
                out,
                &Vec::from_iter(inputs.into_iter().flatten().map(|input| &**input)),
            )?;
        }
        let settings = args.settings.or(&args
            .config
            .map(ClassifySettings::load)
            .transpose()?
            .unwrap_or_default())?;
        let (model, train) = self.open(&args.source, &args.train, &args.reading)?;

        let holds_out = settings.holds_out() || args.reading.split == Some(Split::Test);
        let source = args
            .test
            .as_ref()
            .or((!holds_out && Dataset::has_test_split(&args.train)).then_some(&args.train));
        let read_test = |source: &std::path::PathBuf| {
            let split = Dataset::has_test_split(source).then_some(Split::Test);
            Reading {
                split,
                limit: None,
                label_file: args.test_label_file.clone(),
                ..args.reading.clone()
            }
            .open(source, Some(&model), self.console)
        };
        let test = source.map(read_test).transpose()?;

        let result = self
            .console
            .during("classifying", || model.classify(&train, test.as_ref(), &settings))?;
        result.notices.iter().for_each(|notice| self.console.notice(notice));
        result.warnings.iter().for_each(|warning| self.console.warning(warning));
        if let Some(out) = &args.out {
            result.model.save(out)?;
            self.console.notice(&format!("wrote {}", out.display()));
        }
        self.console.result(&result, &result)
    }

    pub(super) fn predict(self, args: args::Predict) -> Result<(), Failure> {
        if let Some(out) = &args.out {
            args.reading.check_output(out, &[&args.data, &args.model])?;
            require_extension(out, &["csv"])?;
        }
        let (model, data) = self.open_file(&args.model, &args.data, &args.reading)?;
        let predictions = self.console.during("predicting", || model.predict(&data))?;
        let evaluation = data.labels().is_ok().then(|| predictions.evaluate(&data));
        match &evaluation {
            Some(Ok(evaluation)) => self.console.notice(&evaluation.to_string()),
            Some(Err(error)) => {
                self.console.notice(&format!("the labels were not compared: {error}"))
            }
            None => {}
        }
        args.out.as_ref().map(|out| predictions.save(out, args.scores)).transpose()?;
        if args.out.is_none() && !self.console.json {
            return Ok(predictions.write_csv(std::io::stdout().lock(), args.scores)?);
        }
        let scores = args
            .scores
            .then(|| Vec::from_iter(predictions.scores.rows().into_iter().map(|row| row.to_vec())));
        let result = json!({
            "rows": data.rows(),
            "classes": predictions.classes,
            "predictions": Vec::from_iter(predictions.names()),
            "scores": scores,
            "accuracy": evaluation.and_then(Result::ok).map(|evaluation| evaluation.accuracy),
        });
        self.console.result(
            &result,
            format!(
                "wrote {} predictions to {}",
                data.rows(),
                args.out.unwrap_or_default().display()
            ),
        )
    }

    pub(super) fn profile(self, args: args::Profile) -> Result<(), Failure> {
        if let Some(out) = &args.out {
            require_extension(out, &["html", "svg"])?;
            args.reading.check_output(out, &[&args.data, &args.source.model])?;
        }
        let (model, data) = self.open(&args.source, &args.data, &args.reading)?;
        let profile = self.console.during("profiling", || model.profile(&data, &args.settings))?;
        if let Some(warning) = profile.warning() {
            self.console.warning(&warning);
        }
        args.out.map(|out| harmonium::save_profile_plots(&profile, out)).transpose()?;
        let mut result = json!(profile);
        result["summary"] = profile.summary().into();
        self.console.result(&result, text::profile(&profile))
    }

    pub(super) fn score(self, args: args::Score) -> Result<(), Failure> {
        if let Some(out) = &args.out {
            require_extension(out, &["csv", "npy"])?;
            args.reading.check_output(out, &[&args.data, &args.model])?;
        }
        let (model, data) = self.open_file(&args.model, &args.data, &args.reading)?;
        let score = self.console.during("scoring", || model.score(&data, &args.settings))?;
        score.notices.iter().for_each(|notice| self.console.notice(notice));
        score.warnings.iter().for_each(|warning| self.console.warning(warning));
        args.out.map(|out| score.save_rows(out)).transpose()?;
        self.console.result(&score, text::score(&score))
    }

    pub(super) fn sample(self, args: args::Sample) -> Result<(), Failure> {
        require_extension(&args.out, &["png", "npy", "csv"])?;
        harmonium::check_output(&args.out, &[&args.source.model])?;
        let model = self.load(&args.source.model, args.source.layer)?;
        let samples = self.console.during("sampling", || model.sample(&args.settings))?;
        if !samples.swap_rates.is_empty() {
            self.console.notice(&format!("swap rates: {:.2?}", samples.swap_rates));
        }
        samples.save(&args.out)?;
        self.wrote(&args.out, samples.rows.dim().into())
    }

    pub(super) fn impute(self, args: args::Impute) -> Result<(), Failure> {
        require_extension(&args.out, &["npy", "csv", "png"])?;
        args.reading.check_output(
            &args.out,
            &Vec::from_iter([&*args.data, &args.model].into_iter().chain(args.mask.as_deref())),
        )?;
        let reading =
            Reading { missing: args.reading.missing.or(Some(Missing::Keep)), ..args.reading };
        let (model, mut data) = self.open_file(&args.model, &args.data, &reading)?;
        if let Some(mask) = args.mask {
            data =
                data.masked(&Dataset::open(mask, &model.read_options(ReadOptions::default()))?)?;
        }
        let filled = self.console.during("imputing", || model.impute(&data, &args.settings))?;
        filled.save(&args.out)?;
        self.wrote(&args.out, filled.rows.dim().into())
    }

    pub(super) fn inspect(self, path: &Path) -> Result<(), Failure> {
        let model = self.load(path, None)?.describe();
        self.console.result(&model, text::description(&model))
    }

    pub(super) fn report(self, args: args::Report) -> Result<(), Failure> {
        args.reading.check_output(
            &args.out,
            &Vec::from_iter([&*args.model].into_iter().chain(args.data.as_deref())),
        )?;
        require_extension(&args.out, &["html"])?;
        let model = self.load(&args.model, None)?;
        let data = args
            .data
            .map(|data| args.reading.open(&data, Some(&model), self.console))
            .transpose()?;
        let report = self.console.during("measuring", || model.report(data.as_ref()))?;
        report.save(&args.out)?;
        let out = args.out.display().to_string();
        self.console.result(
            &json!({"out": out, "findings": report.findings()}),
            format!("{}\nwrote {out}", report.findings().join("\n")),
        )
    }
}

/// Refuses an output of an unknown type before the work, and not after it.
fn require_extension(out: &Path, allowed: &[&str]) -> Result<(), Failure> {
    if allowed.iter().any(|allowed| {
        out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(allowed))
    }) {
        return Ok(());
    }
    Err(Failure::Usage(format!(
        "{}: the name must end in .{}",
        out.display(),
        allowed.join(" or .")
    )))
}
