//! Grid search, shared among machines through a folder.
//!
//! Each trial's result is a file of its own, named by a digest of the data and the settings. So a
//! rerun skips what is done, and shards need no coordination.

mod grid;
mod ranking;

use std::{fs, path::PathBuf, str::FromStr};

use harmonium_classify::{SvmConfig, stratified_folds};
use harmonium_data::Dataset;
use harmonium_kernels::{Backend, Stream};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::{
    grid::Grid,
    ranking::{Ranking, Standing},
};
use crate::{
    ClassifySettings, Error, Model, Result, Settings, Training,
    error::require,
    holdout,
    settings::entries,
    statistics::mean_and_deviation,
    store::{self, fingerprint, read_json, write_json},
};

/// One of several equal shares of a sweep, written `I/N` with I from 1 to N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("write I/N, with I from 1 to N")
    }
}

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
/// let result = Sweep::new(grid, data, out)?.run(|trial| println!("{trial}"))?;
/// assert_eq!(result.ranking[0].train.hidden, Some(vec![30]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Sweep {
    grid: Grid,
    data: Dataset,
    fingerprint: String,
    out: PathBuf,
    backend: Backend,
    shard: Shard,
}

/// What is stored for a trial: the accuracy on each fold, or why there is none.
#[derive(Serialize, Deserialize)]
struct Outcome {
    settings: serde_json::Value,
    fold_accuracies: Vec<f64>,
    error: Option<String>,
}

impl Sweep {
    /// A sweep of labelled data, whose results go in the folder `out`.
    pub fn new(grid: Grid, data: Dataset, out: impl Into<PathBuf>) -> Result<Self> {
        let labels = Vec::from_iter(holdout::checked_labels(&data, true)?.names()).join("\n");
        let can_fold = (2..=data.rows()).contains(&grid.folds);
        require(can_fold, "folds", "from 2 to the number of rows", grid.folds)?;
        let fingerprint =
            fingerprint(&json!([data.fingerprint(), data.image_shape(), labels]).to_string());
        let (backend, shard) = (Backend::Auto, Shard::default());
        Ok(Self { grid, data, fingerprint, out: out.into(), backend, shard })
    }

    /// Runs on this backend.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Runs only this share of the trials.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shard, ..self }
    }

    /// Runs the trials that have no result yet, and ranks all that any shard has finished.
    /// A trial that fails is recorded, reported to `progress`, and tried again by the next run.
    pub fn run(&self, mut progress: impl FnMut(&str)) -> Result<Ranking> {
        self.backend.device()?;
        for folder in ["models", "trials"].map(|name| self.out.join(name)) {
            fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        }
        // A model's trials stay in one shard, so that it is trained once.
        let models = self
            .grid
            .trainings
            .iter()
            .flat_map(|train| self.grid.seeds.iter().map(|&seed| train.clone().seed(seed)));
        for train in models.skip(self.shard.index - 1).step_by(self.shard.count) {
            let is_due = |classify: &&ClassifySettings| {
                read_json::<Outcome>(&self.trial_path(&train, classify))
                    .is_none_or(|outcome| outcome.error.is_some())
            };
            let mut due: Vec<&ClassifySettings> =
                self.grid.classifiers.iter().filter(is_due).collect();
            // Trials that differ only in C share their features.
            let encoding = |classify: &ClassifySettings| {
                json!(ClassifySettings { c: None, ..classify.clone() }).to_string()
            };
            due.sort_by_cached_key(|classify| encoding(classify));
            for group in due.chunk_by(|a, b| encoding(a) == encoding(b)) {
                let results = self.evaluate(&train, group).map_err(|error| error.to_string());
                for (place, classify) in group.iter().enumerate() {
                    let outcome = Outcome {
                        settings: json!({"train": entries(&train), "classify": entries(classify)}),
                        fold_accuracies: results
                            .as_ref()
                            .map(|results| results[place].clone())
                            .unwrap_or_default(),
                        error: results.as_ref().err().cloned(),
                    };
                    write_json(&self.trial_path(&train, classify), &outcome)?;
                    let accuracy = || {
                        format!("{:.2}%", mean_and_deviation(&outcome.fold_accuracies).0 * 100.0)
                    };
                    progress(&format!(
                        "{}: {}",
                        outcome.settings,
                        outcome.error.clone().unwrap_or_else(accuracy)
                    ));
                }
            }
        }
        let ranking = self.ranking();
        if ranking.pending == 0 {
            ranking.save(&self.out)?;
        }
        Ok(ranking)
    }

    /// The accuracy on each fold, for settings that differ only in C.
    fn evaluate(&self, train: &Settings, group: &[&ClassifySettings]) -> Result<Vec<Vec<f64>>> {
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
        let fold_of = stratified_folds(
            self.data.labels()?.indices(),
            self.grid.folds,
            Stream::new(settings.seed.unwrap_or(0)).named("folds"),
        );
        let mut accuracies = vec![Vec::new(); group.len()];
        for fold in 0..self.grid.folds {
            let [rest, own] = holdout::split(
                &self.data,
                &Vec::from_iter((0..fold_of.len()).filter(|&row| fold_of[row] == fold)),
            );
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

    /// The model for these settings, from its file as far as that has come.
    fn model(&self, train: &Settings, data: &Dataset, fold: Option<usize>) -> Result<Model> {
        let key = json!([
            self.grid.kind,
            self.fingerprint,
            entries(train),
            fold.map(|fold| [fold, self.grid.folds])
        ]);
        let path =
            self.out.join("models").join(format!("{}.safetensors", fingerprint(&key.to_string())));
        store::model(&path, Training::new(self.grid.kind, train.clone()), data, self.backend)
    }

    fn trial_path(&self, train: &Settings, classify: &ClassifySettings) -> PathBuf {
        let key = json!([
            self.grid.kind,
            self.fingerprint,
            self.grid.folds,
            entries(train),
            entries(classify)
        ]);
        self.out.join("trials").join(format!("{}.json", fingerprint(&key.to_string())))
    }

    fn ranking(&self) -> Ranking {
        let (mut pending, mut ranking) = (0, Vec::new());
        for (train, classify) in
            self.grid.trainings.iter().flat_map(|train| {
                self.grid.classifiers.iter().map(move |classify| (train, classify))
            })
        {
            let outcomes: Vec<Outcome> = self
                .grid
                .seeds
                .iter()
                .filter_map(|&seed| {
                    read_json(&self.trial_path(&train.clone().seed(seed), classify))
                })
                .collect();
            pending += self.grid.seeds.len() - outcomes.len();
            let error = outcomes.iter().find_map(|outcome| outcome.error.clone());
            let accuracies: Vec<f64> =
                outcomes.iter().flat_map(|outcome| outcome.fold_accuracies.clone()).collect();
            let (accuracy, accuracy_sd) = (outcomes.len() == self.grid.seeds.len()
                && error.is_none())
            .then(|| mean_and_deviation(&accuracies))
            .unzip();
            ranking.push(Standing {
                train: train.clone(),
                classify: classify.clone(),
                accuracy,
                accuracy_sd,
                error,
            });
        }
        ranking.sort_by(|a, b| b.accuracy.unwrap_or(-1.0).total_cmp(&a.accuracy.unwrap_or(-1.0)));
        Ranking { trials: ranking.len() * self.grid.seeds.len(), pending, ranking }
    }
}
