//! Grid search, shared among machines through a folder.
//!
//! Each trial's result is a file of its own, named by a digest of the data and the settings. So a
//! rerun skips what is done, and shards need no coordination.

mod grid;
mod ranking;
mod shard;

use std::{fs, path::PathBuf};

use harmonium_classify::{SvmConfig, stratified_folds};
use harmonium_data::{Dataset, Seen};
use harmonium_kernels::{Backend, Stream};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::grid::Rank;
pub use self::{
    grid::Grid,
    ranking::{Ranking, Standing},
    shard::Shard,
};
use crate::{
    digest::short_digest,
    error::{Error, Result, require},
    holdout,
    model::Model,
    settings::{ClassifySettings, Settings, keys::entries},
    statistics::mean_and_deviation,
    store::{self, read_json, write_json},
    tasks::leakage,
    training::{Event, Training},
};

/// The trials of a [`Grid`], scored by cross-validation.
///
/// ```
/// # use harmonium::{Dataset, Grid, Sweep};
/// # let folder = tempfile::tempdir()?;
/// # let (path, out) = (folder.path().join("grid.toml"), folder.path().join("out"));
/// let text = "kind = 'rbm'
///             data = 'digits'
///             read.limit = 200
///             train = { epochs = 20, hidden = [2, 30] }";
/// std::fs::write(&path, text)?;
///
/// let grid = Grid::load(path)?;
/// let data = Dataset::open(grid.data(), grid.read_options())?;
/// let result = Sweep::new(grid, data, out)?.run()?;
/// assert_eq!(result.ranking[0].train.hidden, Some(vec![30]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Sweep<'a> {
    grid: Grid,
    rank: Rank,
    data: Dataset,
    identity: String,
    out: PathBuf,
    backend: Backend,
    shard: Shard,
    observer: Box<dyn FnMut(Event<'_>) + 'a>,
}

/// What is stored for a trial: its accuracy or likelihood on each fold, or why there is none.
#[derive(Serialize, Deserialize)]
struct Trial {
    settings: serde_json::Value,
    fold_accuracies: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    fold_log_likelihoods_nats: Vec<f64>,
    error: Option<String>,
}

impl<'a> Sweep<'a> {
    /// A sweep whose results go in the folder `out`. Unless the grid says, trials are ranked by
    /// accuracy if the data has labels, and otherwise by likelihood.
    pub fn new(grid: Grid, data: Dataset, out: impl Into<PathBuf>) -> Result<Self> {
        let usual = if data.labels().is_ok() { Rank::Accuracy } else { Rank::Likelihood };
        let rank = grid.rank.unwrap_or(usual);
        if rank == Rank::Accuracy {
            holdout::checked_labels(&data, true)?;
        }
        let can_fold = (2..=data.rows()).contains(&grid.folds);
        require(can_fold, "folds", "from 2 to the number of rows", grid.folds)?;
        Ok(Self {
            grid,
            rank,
            identity: store::identity(&data),
            data,
            out: out.into(),
            backend: Backend::Auto,
            shard: Shard::default(),
            observer: Box::new(|_| {}),
        })
    }

    /// Runs on this backend.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Runs only this share of the trials.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shard, ..self }
    }

    /// Reports each trial to `observer`: as progress or, if it failed, as a warning.
    pub fn observe(self, observer: impl FnMut(Event<'_>) + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Runs the trials that have no result yet, and ranks all that any shard has finished.
    /// A trial that fails is recorded, and tried again by the next run.
    pub fn run(mut self) -> Result<Ranking> {
        self.backend.device()?;
        for folder in ["models", "trials"].map(|name| self.out.join(name)) {
            fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        }
        let [rest, own] = self.fold(0, 0);
        if let Some(leak) = leakage::warning(&[&Seen::of(&rest)], &own) {
            (self.observer)(Event::Warning(&format!("rows repeat: in one fold, {leak}")));
        }
        let Grid { trainings, seeds, classifiers, .. } = self.grid.clone();
        // A model's trials stay in one shard, so that it is trained once.
        let models =
            trainings.iter().flat_map(|train| seeds.iter().map(|&seed| train.clone().seed(seed)));
        for train in self.shard.share(models) {
            let is_due = |classify: &&ClassifySettings| {
                read_json::<Trial>(&self.trial_path(&train, classify))
                    .is_none_or(|trial| trial.error.is_some())
            };
            let mut due: Vec<&ClassifySettings> = classifiers.iter().filter(is_due).collect();
            // Trials that differ only in C share their features.
            let encoding = |classify: &ClassifySettings| {
                json!(ClassifySettings { c: None, ..classify.clone() }).to_string()
            };
            due.sort_by_cached_key(|classify| encoding(classify));
            for group in due.chunk_by(|a, b| encoding(a) == encoding(b)) {
                let results = match self.rank {
                    Rank::Accuracy => self.accuracies(&train, group),
                    Rank::Likelihood => self.likelihoods(&train).map(|folds| vec![folds]),
                };
                for (place, classify) in group.iter().enumerate() {
                    self.record(&train, classify, results.as_ref().map(|all| &all[place][..]))?;
                }
            }
        }
        let ranking = self.ranking();
        if ranking.pending == 0 {
            ranking.save(&self.out)?;
        }
        Ok(ranking)
    }

    /// Stores a trial's result, and reports it.
    fn record(
        &mut self,
        train: &Settings,
        classify: &ClassifySettings,
        result: Result<&[f64], &Error>,
    ) -> Result<()> {
        let if_by =
            |rank: Rank| result.ok().filter(|_| self.rank == rank).unwrap_or_default().to_vec();
        let trial = Trial {
            settings: json!({"train": entries(train), "classify": entries(classify)}),
            fold_accuracies: if_by(Rank::Accuracy),
            fold_log_likelihoods_nats: if_by(Rank::Likelihood),
            error: result.err().map(Error::to_string),
        };
        write_json(&self.trial_path(train, classify), &trial)?;
        let settings = trial.settings;
        let shown = result.map(|folds| match (self.rank, mean_and_deviation(folds).0) {
            (Rank::Accuracy, mean) => format!("{:.2}%", 100.0 * mean),
            (Rank::Likelihood, mean) => format!("{mean:.2} nats"),
        });
        match shown {
            Ok(shown) => (self.observer)(Event::Progress(&format!("{settings}: {shown}"))),
            Err(error) => (self.observer)(Event::Warning(&format!("{settings}: {error}"))),
        }
        Ok(())
    }

    /// Each fold's log-likelihood under a model of the others, by the worse of the two directions.
    fn likelihoods(&self, train: &Settings) -> Result<Vec<f64>> {
        let of_fold = |fold: usize| {
            let [rest, own] = self.fold(fold, train.seed.unwrap_or(0));
            let score = self.model(train, &rest, Some(fold))?.score(&own, &Default::default())?;
            let both =
                score.log_likelihood_nats.into_iter().chain(score.reverse_log_likelihood_nats);
            let nats = both.reduce(f64::min).filter(|nats| nats.is_finite());
            nats.ok_or(Error::Cannot { task: "be ranked", reason: "a fold's likelihood is zero" })
        };
        (0..self.grid.folds).map(of_fold).collect()
    }

    /// The accuracy on each fold, for settings that differ only in C.
    fn accuracies(&self, train: &Settings, group: &[&ClassifySettings]) -> Result<Vec<Vec<f64>>> {
        let values = group.iter().map(|classify| {
            classify
                .c
                .as_ref()
                .and_then(|c| c.first().copied())
                .unwrap_or(SvmConfig::default().c[0])
        });
        let settings = group[0]
            .clone()
            .c(values.collect())
            .folds(self.grid.folds)
            .seed(train.seed.unwrap_or(0));
        if !self.grid.kind.is_supervised() {
            let tried =
                self.model(train, &self.data, None)?.cross_validate(&self.data, &settings)?;
            return Ok(tried.into_iter().map(|value| value.fold_accuracies).collect());
        }
        // Layers that learn from labels must not see a fold's, so each fold has its own.
        let mut accuracies = vec![Vec::new(); group.len()];
        for fold in 0..self.grid.folds {
            let [rest, own] = self.fold(fold, settings.seed.unwrap_or(0));
            let model = self.model(train, &rest, Some(fold))?;
            for (accuracies, classify) in accuracies.iter_mut().zip(group) {
                let found = model.classify(&rest, Some(&own), classify)?.evaluation;
                let recalls =
                    Vec::from_iter(found.per_class.iter().filter_map(|class| class.recall));
                let is_balanced = classify.balanced == Some(true);
                accuracies.push(if is_balanced {
                    mean_and_deviation(&recalls).0
                } else {
                    found.accuracy
                });
            }
        }
        Ok(accuracies)
    }

    /// The rows outside a fold, and those in it.
    fn fold(&self, fold: usize, seed: u64) -> [Dataset; 2] {
        let one_class = vec![0; self.data.rows()];
        let labels = self.data.labels().map_or(&one_class[..], |labels| labels.indices());
        let fold_of = stratified_folds(labels, self.grid.folds, Stream::new(seed).named("folds"));
        // Near copies among sequences go where the first of them does.
        let families = self.data.families().unwrap_or_else(|| (0..fold_of.len()).collect());
        let mut folds = std::collections::HashMap::new();
        let is_own = |&row: &usize| *folds.entry(families[row]).or_insert(fold_of[row]) == fold;
        let own = Vec::from_iter((0..fold_of.len()).filter(is_own));
        holdout::split(&self.data, &own)
    }

    /// The model for these settings, from its file as far as that has come.
    fn model(&self, train: &Settings, data: &Dataset, fold: Option<usize>) -> Result<Model> {
        let key = json!([
            self.grid.kind,
            self.identity,
            entries(train),
            fold.map(|fold| [fold, self.grid.folds])
        ]);
        let path =
            self.out.join("models").join(format!("{}.safetensors", short_digest(&key.to_string())));
        store::model(&path, Training::new(self.grid.kind, train.clone()), data, self.backend)
    }

    fn trial_path(&self, train: &Settings, classify: &ClassifySettings) -> PathBuf {
        let key = json!([
            self.grid.kind,
            self.identity,
            self.grid.folds,
            entries(train),
            match self.rank {
                Rank::Accuracy => json!(entries(classify)),
                Rank::Likelihood => json!("likelihood"),
            }
        ]);
        self.out.join("trials").join(format!("{}.json", short_digest(&key.to_string())))
    }

    fn ranking(&self) -> Ranking {
        let (mut pending, mut ranking) = (0, Vec::new());
        for (train, classify) in
            self.grid.trainings.iter().flat_map(|train| {
                self.grid.classifiers.iter().map(move |classify| (train, classify))
            })
        {
            let trials: Vec<Trial> = self
                .grid
                .seeds
                .iter()
                .filter_map(|&seed| {
                    read_json(&self.trial_path(&train.clone().seed(seed), classify))
                })
                .collect();
            pending += self.grid.seeds.len() - trials.len();
            let error = trials.iter().find_map(|trial| trial.error.clone());
            let is_whole = trials.len() == self.grid.seeds.len() && error.is_none();
            let over = |folds: fn(&Trial) -> &Vec<f64>| {
                let all = Vec::from_iter(trials.iter().flat_map(folds).copied());
                (is_whole && !all.is_empty()).then(|| mean_and_deviation(&all)).unzip()
            };
            let (accuracy, accuracy_sd) = over(|trial| &trial.fold_accuracies);
            let (log_likelihood_nats, log_likelihood_nats_sd) =
                over(|trial| &trial.fold_log_likelihoods_nats);
            ranking.push(Standing {
                train: train.clone(),
                classify: classify.clone(),
                accuracy,
                accuracy_sd,
                log_likelihood_nats,
                log_likelihood_nats_sd,
                error,
            });
        }
        let merit = |standing: &Standing| standing.merit().unwrap_or(f64::NEG_INFINITY);
        ranking.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        Ranking { trials: ranking.len() * self.grid.seeds.len(), pending, ranking, rank: self.rank }
    }
}
