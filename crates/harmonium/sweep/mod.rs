//! Grid search, shared among machines through a folder.
//!
//! Each trial's result is a file of its own, named by a digest of the data and the settings. So a
//! rerun skips what is done, and shards need no coordination.

mod grid;
mod ranking;

use std::{
    fs,
    path::{Path, PathBuf},
    str::FromStr,
};

use harmonium_classify::{SvmConfig, stratified_folds};
use harmonium_data::Dataset;
use harmonium_kernels::{Backend, Stream};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::grid::{Grid, MAX_TRIALS, combinations};
pub use self::ranking::{Ranking, Standing};
use crate::{
    ClassifySettings, Error, Model, ModelKind, Result, Settings, Training,
    error::require,
    holdout,
    settings::{entries, read_toml},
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

/// A grid of training and classification settings, times seeds, scored by cross-validation.
#[derive(Debug)]
pub struct Sweep {
    kind: ModelKind,
    data: Dataset,
    fingerprint: String,
    seeds: Vec<u64>,
    folds: usize,
    trainings: Vec<Settings>,
    classifiers: Vec<ClassifySettings>,
    out: PathBuf,
    backend: Backend,
}

/// What is stored for a trial: the accuracy on each fold, or why there is none.
#[derive(Serialize, Deserialize)]
struct Outcome {
    settings: serde_json::Value,
    fold_accuracies: Vec<f64>,
    error: Option<String>,
}

impl Sweep {
    /// Reads a grid and its data, whose path is taken from the grid's folder. Results go in `out`.
    pub fn open(grid: impl AsRef<Path>, out: impl Into<PathBuf>, backend: Backend) -> Result<Self> {
        let path = grid.as_ref();
        let mut grid: Grid = read_toml(path)?;
        let refuse = |cause: String| Error::Config { path: path.into(), cause };
        if let Some(key) = ["seed", "folds"]
            .iter()
            .find(|&&key| grid.train.contains_key(key) || grid.classify.contains_key(key))
        {
            return Err(refuse(format!(
                "{key} is set for the whole sweep, by `seeds` and `folds` at the top"
            )));
        }
        let trainings: Vec<Settings> = combinations(&grid.train).map_err(refuse)?;
        let classifiers: Vec<ClassifySettings> = combinations(&grid.classify).map_err(refuse)?;
        classifiers
            .iter()
            .try_for_each(|classify| grid::check(classify, &classifiers[0]))
            .map_err(|cause| refuse(cause.into()))?;
        let (seeds, folds) = (grid.seeds.unwrap_or(vec![0]), grid.folds.unwrap_or(5));
        let trials = trainings.len().saturating_mul(classifiers.len()).saturating_mul(seeds.len());
        require(
            (1..=MAX_TRIALS).contains(&trials),
            "the number of trials",
            "from 1 to 1,000,000",
            trials,
        )?;

        let beside = |file: &Path| {
            path.parent()
                .map(|folder| folder.join(file))
                .filter(|file| file.exists())
                .unwrap_or(file.into())
        };
        grid.read.label_file = grid.read.label_file.as_deref().map(beside);
        let data = Dataset::open(beside(&grid.data), &grid.read)?;
        let labels = Vec::from_iter(holdout::checked_labels(&data, true)?.names()).join("\n");
        require(
            (2..=data.rows()).contains(&folds),
            "folds",
            "from 2 to the number of rows",
            folds,
        )?;
        let out = out.into();
        for folder in ["models", "trials"].map(|name| out.join(name)) {
            fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        }
        Ok(Self {
            kind: grid.kind,
            fingerprint: fingerprint(
                &json!([data.fingerprint(), data.image_shape(), labels]).to_string(),
            ),
            data,
            seeds,
            folds,
            trainings,
            classifiers,
            out,
            backend,
        })
    }

    /// Runs a shard's trials that have no result yet, and ranks all that any shard has finished.
    /// A trial that fails is recorded, reported to `progress`, and tried again by the next run.
    pub fn run(&self, shard: Shard, mut progress: impl FnMut(&str)) -> Result<Ranking> {
        // A model's trials stay in one shard, so that it is trained once.
        let models = self
            .trainings
            .iter()
            .flat_map(|train| self.seeds.iter().map(|&seed| train.clone().seed(seed)));
        for train in models.skip(shard.index - 1).step_by(shard.count) {
            let is_due = |classify: &&ClassifySettings| {
                read_json::<Outcome>(&self.trial_path(&train, classify))
                    .is_none_or(|outcome| outcome.error.is_some())
            };
            let mut due: Vec<&ClassifySettings> = self.classifiers.iter().filter(is_due).collect();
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
        let settings =
            group[0].clone().c(values.collect()).folds(self.folds).seed(train.seed.unwrap_or(0));
        if !self.kind.is_supervised() {
            let trials =
                self.model(train, &self.data, None)?.cross_validate(&self.data, &settings)?;
            return Ok(trials.into_iter().map(|trial| trial.fold_accuracies).collect());
        }
        // Layers that learn from labels must not see a fold's, so each fold has its own.
        let fold_of = stratified_folds(
            self.data.labels()?.indices(),
            self.folds,
            Stream::new(settings.seed.unwrap_or(0)).named("folds"),
        );
        let mut accuracies = vec![Vec::new(); group.len()];
        for fold in 0..self.folds {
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
            self.kind,
            self.fingerprint,
            entries(train),
            fold.map(|fold| [fold, self.folds])
        ]);
        let path =
            self.out.join("models").join(format!("{}.safetensors", fingerprint(&key.to_string())));
        store::model(&path, Training::new(self.kind, train.clone()), data, self.backend)
    }

    fn trial_path(&self, train: &Settings, classify: &ClassifySettings) -> PathBuf {
        let key =
            json!([self.kind, self.fingerprint, self.folds, entries(train), entries(classify)]);
        self.out.join("trials").join(format!("{}.json", fingerprint(&key.to_string())))
    }

    fn ranking(&self) -> Ranking {
        let (mut pending, mut ranking) = (0, Vec::new());
        for (train, classify) in self
            .trainings
            .iter()
            .flat_map(|train| self.classifiers.iter().map(move |classify| (train, classify)))
        {
            let outcomes: Vec<Outcome> = self
                .seeds
                .iter()
                .filter_map(|&seed| {
                    read_json(&self.trial_path(&train.clone().seed(seed), classify))
                })
                .collect();
            pending += self.seeds.len() - outcomes.len();
            let error = outcomes.iter().find_map(|outcome| outcome.error.clone());
            let accuracies: Vec<f64> =
                outcomes.iter().flat_map(|outcome| outcome.fold_accuracies.clone()).collect();
            let (accuracy, accuracy_sd) = (outcomes.len() == self.seeds.len() && error.is_none())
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
        Ranking { trials: ranking.len() * self.seeds.len(), pending, ranking }
    }
}
