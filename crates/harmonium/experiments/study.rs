//! Where and how an experiment is run, and the parts of it that are stored.

use std::{
    fs,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use harmonium_data::{Dataset, ReadOptions, Split, check_writable, write_atomically};
use harmonium_kernels::{Backend, Stream};
use harmonium_render::{Block, Page};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    digest::short_digest,
    error::{Error, Result, require},
    model::Model,
    page::Report,
    settings::Settings,
    statistics::mean_and_deviation,
    store::{self, read_json, write_json},
    training::{Event, ModelKind, Training},
};

type Observer<'a> = dyn FnMut(Event<'_>) + 'a;

/// Where and how an experiment is run.
pub struct Study<'a> {
    pub(super) out: PathBuf,
    pub(super) backend: Backend,
    pub(super) quick: bool,
    runs: Option<usize>,
    limit: Option<usize>,
    pub(super) seed: u64,
    pub(super) observer: Box<Observer<'a>>,
    /// What the stored parts depend on, beside their own settings.
    context: String,
}

/// What an experiment found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The page, whose findings are the summary.
    pub report: Report,
    /// The content of `results.json`.
    pub results: Value,
}

impl<'a> Study<'a> {
    /// A study that writes to this folder, which is made if need be.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            backend: Backend::Auto,
            quick: false,
            runs: None,
            limit: None,
            seed: 0,
            observer: Box::new(|_| {}),
            context: String::new(),
        }
    }

    /// Runs on this backend.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Uses small models and few rows. The figures then show the method, not the paper's result.
    pub fn quick(self, quick: bool) -> Self {
        Self { quick, ..self }
    }

    /// Repeats the training with this many seeds, where the experiment reports a spread.
    pub fn runs(self, runs: usize) -> Self {
        Self { runs: Some(runs), ..self }
    }

    /// Uses only the first training rows, and all the test rows.
    pub fn limit(self, rows: usize) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// The first seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Reports progress to `observer`.
    pub fn observe(self, observer: impl FnMut(Event<'_>) + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    pub(super) fn begin(&self) -> Result<()> {
        self.backend.device()?;
        fs::create_dir_all(&self.out).map_err(Error::io(&self.out))?;
        Ok(check_writable(&self.out.join("report.html"), &[])?)
    }

    /// Both splits of the data. A quick study takes at most so many rows of each.
    pub(super) fn open(
        &mut self,
        source: &Path,
        options: ReadOptions,
        quick_rows: [usize; 2],
    ) -> Result<[Dataset; 2]> {
        self.begin()?;
        let read = |split: Split, rows: usize| {
            let mut options = options.clone().split(split);
            options.limit = self.limit.filter(|_| split == Split::Train);
            let data = Dataset::open(source, &options)?;
            data.labels()?;
            let count = if self.quick { rows } else { usize::MAX };
            Ok::<_, Error>(data.select(&Stream::new(0).subset(count, data.rows())))
        };
        let splits = [read(Split::Train, quick_rows[0])?, read(Split::Test, quick_rows[1])?];
        self.context = splits.iter().map(store::identity).collect();
        Ok(splits)
    }

    pub(super) fn seeds(&self, default_runs: usize) -> Result<Vec<u64>> {
        let runs = self.runs.unwrap_or(if self.quick { 1 } else { default_runs });
        require((1..=1000).contains(&runs), "runs", "from 1 to 1000", runs)?;
        Ok((0..runs as u64).map(|run| self.seed.wrapping_add(run)).collect())
    }

    pub(super) fn progress(&mut self, text: &str) {
        (self.observer)(Event::Progress(text));
    }

    /// Where a part is stored. `key` is everything that it depends on.
    pub(super) fn part_path(&self, key: &impl Serialize, extension: &str) -> Result<PathBuf> {
        let folder = self.out.join("parts");
        fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        Ok(folder.join(format!(
            "{}.{extension}",
            short_digest(&serde_json::json!([self.context, self.quick, key]).to_string())
        )))
    }

    /// The stored result of a part, or its new one.
    pub(super) fn part<T: Serialize + DeserializeOwned>(
        &mut self,
        what: &str,
        key: &impl Serialize,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let path = self.part_path(&(what, key), "json")?;
        if let Some(stored) = read_json(&path) {
            return Ok(stored);
        }
        self.progress(what);
        let result = work(self)?;
        write_json(&path, &result)?;
        Ok(result)
    }

    /// A job that passes its progress on to the observer.
    pub(super) fn training(&mut self, kind: ModelKind, settings: &Settings) -> Training<'_> {
        Training::new(kind, settings.clone()).backend(self.backend).observe(|event| {
            (self.observer)(event);
            ControlFlow::Continue(())
        })
    }

    /// A stored model, trained or resumed as far as need be.
    pub(super) fn model(
        &mut self,
        kind: ModelKind,
        settings: &Settings,
        data: &Dataset,
    ) -> Result<Model> {
        let path = self.part_path(&(kind, settings), "safetensors")?;
        let backend = self.backend;
        store::model(&path, self.training(kind, settings), data, backend)
    }

    /// Writes a plot or a picture to a file of its own, and gives it back for the page.
    pub(super) fn figure(&self, name: &str, block: Block) -> Result<Block> {
        let (extension, bytes) = match &block {
            Block::Plot(_, plot) => ("svg", plot.svg().into_bytes()),
            Block::Tiles(_, tiles) => ("png", tiles.png()),
            _ => return Ok(block),
        };
        write_atomically(&self.out.join(format!("{name}.{extension}")), |file| {
            file.write_all(&bytes)
        })?;
        Ok(block)
    }

    pub(super) fn finish(&self, mut page: Page, results: Value) -> Result<Outcome> {
        if self.quick {
            page.findings.insert(
                0,
                "This was a quick run, with small models and few rows: it shows the method, not \
                 the paper's result."
                    .into(),
            );
        }
        let report = Report(page);
        report.save(self.out.join("report.html"))?;
        write_json(&self.out.join("results.json"), &results)?;
        Ok(Outcome { report, results })
    }
}

/// Shares as percentages: their mean and, if there are several, their standard deviation.
pub(super) fn percentages(shares: &[f64]) -> String {
    let (mean, deviation) = mean_and_deviation(shares);
    if shares.len() > 1 {
        format!("{:.2} ± {:.2}", mean * 100.0, deviation * 100.0)
    } else {
        format!("{:.2}", mean * 100.0)
    }
}
