//! The commands that use a trained model.

use std::path::Path;

use harmonium::{Comparison, Dataset, Loader, Missing, Model, ModelKind, ReadOptions, Samples};
use serde_json::json;

use super::context::{Context, require_extension, with_out};
use crate::cli::{args, data::Reading, failure::Failure, text};

impl Context<'_> {
    pub(super) fn load(self, path: &Path, layer: Option<usize>) -> Result<Model, Failure> {
        let model = Loader::default().backend(self.backend).load(path)?;
        if !model.is_finished() {
            self.console.warning(&format!(
                "{} was interrupted; the same command with --resume would finish it",
                path.display()
            ));
        }
        Ok(layer.map_or(Ok(model.clone()), |layer| model.at_layer(layer))?)
    }

    /// A model, or with `raw` a mere scaling, and data for it.
    pub(super) fn open(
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
            // Like a DRBM, a classifier takes text but no blanks.
            let data = reading.clone().like(ModelKind::Drbm).open(data, None, self.console)?;
            return Ok((Model::raw(&data, self.backend)?, data));
        }
        let model = self.load(&source.model, source.layer)?;
        let data = self.read_for(&model, data, reading)?;
        Ok((model, data))
    }

    pub(super) fn read_for(
        self,
        model: &Model,
        data: &Path,
        reading: &Reading,
    ) -> Result<Dataset, Failure> {
        let data = reading.open(data, Some(model), self.console)?;
        model.unknown_levels(&data).inspect(|notice| self.console.notice(notice));
        model.range_warning(&data).inspect(|warning| self.console.warning(warning));
        Ok(data)
    }

    /// A model, and rows for it that need no labels.
    pub(super) fn open_unlabelled(
        self,
        model: &Path,
        data: &Path,
        reading: Reading,
    ) -> Result<(Model, Dataset), Failure> {
        self.open(
            &args::Source { model: model.into(), layer: None },
            data,
            &reading.labels_optional(),
        )
    }

    fn save(self, samples: &Samples, out: &Path) -> Result<(), Failure> {
        let has_text = (0..samples.columns.len()).any(|column| samples.levels(column).is_some());
        if has_text && require_extension(out, &["npy"]).is_ok() {
            self.console.notice(
                "an array holds each text as its position among its column's sorted levels",
            );
        }
        Ok(samples.save(out)?)
    }

    pub(super) fn encode(self, args: args::Encode) -> Result<(), Failure> {
        require_extension(&args.out, &["npy", "csv"])?;
        args.reading.check_output(&args.out, &[&args.data, &args.source.model])?;
        let (model, data) = self.open(&args.source, &args.data, &args.reading.rows_only())?;
        let shape = self.console.during("encoding", || model.encode_to(&data, &args.out))?;
        self.console.result(matrix_json(&args.out, shape), matrix_text(&args.out, shape))
    }

    pub(super) fn profile(self, args: args::Profile) -> Result<(), Failure> {
        if let Some(out) = &args.out {
            require_extension(out, &["html", "svg"])?;
            args.reading.check_output(out, &[&args.data, &args.source.model])?;
        }
        let (model, data) = self.open(&args.source, &args.data, &args.reading)?;
        if data.weights().is_some() {
            self.console.notice("a profile counts every row the same, whatever its weight");
        }
        let profile = self.console.during("profiling", || model.profile(&data, &args.settings))?;
        if let Some(warning) = profile.warning() {
            self.console.warning(&warning);
        }
        args.out.as_ref().map(|out| harmonium::save_profile_plots(&profile, out)).transpose()?;
        let mut result = with_out(&profile, args.out.as_deref());
        result["summary"] = profile.summary().into();
        self.console.result(result, text::profile(&profile))
    }

    pub(super) fn score(self, args: args::Score) -> Result<(), Failure> {
        if let Some(out) = &args.out {
            require_extension(out, &["csv", "npy"])?;
            args.reading.check_output(out, &[&args.data, &args.model])?;
        }
        let (model, data) = self.open_unlabelled(&args.model, &args.data, args.reading)?;
        let score = self.console.during("scoring", || model.score(&data, &args.settings))?;
        self.console.relay(&score.notices, &score.warnings);
        args.out.as_ref().map(|out| score.save_rows(out)).transpose()?;
        self.console.result(with_out(&score, args.out.as_deref()), text::score(&score))
    }

    pub(super) fn sample(self, args: args::Sample) -> Result<(), Failure> {
        require_rows_extension(&args.out)?;
        args.reading.check_output(
            &args.out,
            &Vec::from_iter([&*args.model].into_iter().chain(args.start.as_deref())),
        )?;
        if args.start.is_none() && args.reading != Reading::default() {
            return Err(Failure::Usage("the flags for reading data need --from".into()));
        }
        let (model, reading) = (self.load(&args.model, args.layer)?, args.reading.rows_only());
        let mut settings = args.settings;
        settings.from =
            args.start.map(|rows| self.read_for(&model, &rows, &reading)).transpose()?;
        let samples = self.console.during("sampling", || model.sample(&settings))?;
        self.console.relay(&samples.notices, &samples.warnings);
        if !samples.swap_rates.is_empty() {
            self.console
                .notice(&format!("swap rates between temperatures: {:.2?}", samples.swap_rates));
        }
        self.save(&samples, &args.out)?;
        let shape = samples.rows.dim().into();
        let mut json = matrix_json(&args.out, shape);
        json["method"] = json!(samples.method);
        self.console.result(json, matrix_text(&args.out, shape))
    }

    pub(super) fn compare(self, args: args::Compare) -> Result<(), Failure> {
        if let Some(out) = &args.out {
            require_extension(out, &["html"])?;
            args.reading.check_output(out, &[&args.data, &args.samples])?;
        }
        let reading = args.reading.labels_optional().like(ModelKind::Mixed);
        let data = reading.open(&args.data, None, self.console)?;
        let samples = reading.rows_only().open_beside(&args.samples, None, &data, self.console)?;
        let found =
            self.console.during("comparing", || Comparison::new(&data, &samples, self.backend))?;
        self.console.relay(&found.notices, &[]);
        args.out.as_ref().map(|out| found.report().save(out)).transpose()?;
        self.console.result(with_out(&found, args.out.as_deref()), &found)
    }

    pub(super) fn impute(self, args: args::Impute) -> Result<(), Failure> {
        require_rows_extension(&args.out)?;
        args.reading.check_output(
            &args.out,
            &Vec::from_iter([&*args.data, &args.model].into_iter().chain(args.mask.as_deref())),
        )?;
        if let Some(rule) = args.reading.missing.filter(|&rule| rule != Missing::Keep) {
            return Err(Failure::Usage(format!("--missing {rule} would leave nothing to impute")));
        }
        let model = self.load(&args.model, None)?;
        let is_whole = args.settings.whole_table || model.describe().column_types.is_some();
        let reading =
            Reading { missing: Some(Missing::Keep), keeps_blank_rows: is_whole, ..args.reading };
        let mut data = self.read_for(&model, &args.data, &reading.rows_only())?;
        if let Some(label) = data.label_column().filter(|_| !is_whole) {
            self.console.notice(&format!(
                "only the model's columns and any --id are written, so {label:?} is not; see --whole-table"
            ));
        }
        if let Some(mask) = args.mask {
            let mut options = model.read_options(ReadOptions::default());
            options.expected.iter_mut().for_each(|expected| expected.kinds.clear());
            data = data.masked(&Dataset::open(mask, &options)?)?;
        }
        let filled = self.console.during("imputing", || model.impute(&data, &args.settings))?;
        self.console.relay(&filled.notices, &filled.warnings);
        self.save(&filled, &args.out)?;
        let text = format!("wrote {} filled rows to {}", filled.rows.nrows(), args.out.display());
        self.console.result(matrix_json(&args.out, filled.rows.dim().into()), text)
    }

    pub(super) fn inspect(self, path: &Path) -> Result<(), Failure> {
        let model = self.load(path, None)?.describe();
        self.console.result(json!(model), text::description(&model))
    }

    pub(super) fn report(self, args: args::Report) -> Result<(), Failure> {
        args.reading.check_output(
            &args.out,
            &Vec::from_iter([&*args.model].into_iter().chain(args.data.as_deref())),
        )?;
        require_extension(&args.out, &["html"])?;
        let model = self.load(&args.model, None)?;
        let data = args.data.map(|data| self.read_for(&model, &data, &args.reading)).transpose()?;
        let report = self.console.during("measuring", || model.report(data.as_ref()))?;
        report.save(&args.out)?;
        let out = args.out.display().to_string();
        self.console.result(
            json!({"out": out, "findings": report.findings()}),
            format!("{}\nwrote {out}", report.findings().join("\n")),
        )
    }
}

/// Refuses a name that samples cannot be written to.
fn require_rows_extension(out: &Path) -> Result<(), Failure> {
    require_extension(out, &Samples::FASTA)
        .or_else(|_| require_extension(out, &["png", "npy", "csv", "fasta"]))
}

/// What `--json` says of a matrix that has been written.
fn matrix_json(out: &Path, [rows, width]: [usize; 2]) -> serde_json::Value {
    json!({"out": out.display().to_string(), "rows": rows, "width": width})
}

/// The same, in words.
fn matrix_text(out: &Path, [rows, width]: [usize; 2]) -> String {
    format!("wrote {rows} rows of {width} to {}", out.display())
}
