//! The grid file, and the combinations that it stands for.

use std::path::{Path, PathBuf};

use harmonium_data::ReadOptions;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    error::{Error, Result, require},
    settings::{ClassifySettings, Goal, Settings, keys::read_toml},
    training::ModelKind,
};

const MAX_TRIALS: usize = 1_000_000;

/// The trials of a [`Sweep`](crate::Sweep): every training, by every seed, by every classifier.
#[derive(Clone, Debug)]
pub struct Grid {
    pub(super) kind: ModelKind,
    pub(super) trainings: Vec<Settings>,
    pub(super) seeds: Vec<u64>,
    pub(super) classifiers: Vec<ClassifySettings>,
    pub(super) folds: usize,
    pub(super) rank: Option<Rank>,
    data: PathBuf,
    read: ReadOptions,
}

/// What trials are ranked by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rank {
    Accuracy,
    Likelihood,
}

/// A grid as it is written. In `train` and `classify`, a list is a set of alternatives.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GridFile {
    kind: ModelKind,
    data: PathBuf,
    seeds: Option<Vec<u64>>,
    folds: Option<usize>,
    rank: Option<Rank>,
    #[serde(default)]
    read: ReadOptions,
    #[serde(default)]
    train: toml::Table,
    #[serde(default)]
    classify: toml::Table,
}

impl Grid {
    /// Reads a grid from a TOML file. A misspelt key is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let GridFile { kind, data, seeds, folds, rank, mut read, train, classify } =
            read_toml(path)?;
        let refuse = |cause: String| Error::Config { path: path.into(), cause };
        let is_set = |key: &&str| train.contains_key(*key) || classify.contains_key(*key);
        if let Some(key) = ["seed", "folds"].into_iter().find(is_set) {
            return Err(refuse(format!(
                "{key} is set for the whole sweep, by the keys seeds and folds at the top"
            )));
        }
        let trainings: Vec<Settings> = combinations(&train).map_err(refuse)?;
        let classifiers: Vec<ClassifySettings> = combinations(&classify).map_err(refuse)?;
        for classifier in &classifiers {
            check(classifier, &classifiers[0]).map_err(|cause| refuse(cause.into()))?;
        }
        let wants_distribution = trainings
            .iter()
            .any(|train| train.goal.unwrap_or(kind.recipe().goal) == Goal::Distribution);
        let rank = match rank {
            Some(Rank::Likelihood) if !classify.is_empty() => {
                return Err(refuse("a sweep by likelihood takes no [classify]".into()));
            }
            None if !classify.is_empty() || kind.is_supervised() => Some(Rank::Accuracy),
            None if wants_distribution => Some(Rank::Likelihood),
            rank => rank,
        };
        if rank == Some(Rank::Likelihood) && kind.is_supervised() {
            return Err(refuse(format!("{kind} has no likelihood to rank by")));
        }
        let (seeds, folds) = (seeds.unwrap_or(vec![0]), folds.unwrap_or(5));
        let trials = trainings.len().saturating_mul(classifiers.len()).saturating_mul(seeds.len());
        let is_within = (1..=MAX_TRIALS).contains(&trials);
        require(is_within, "the number of trials", "from 1 to 1,000,000", trials)?;

        let beside = |file: PathBuf| {
            let neighbour = path.parent().map(|folder| folder.join(&file));
            neighbour.filter(|neighbour| neighbour.exists()).unwrap_or(file)
        };
        (read.label_file, read.weight_file) =
            (read.label_file.map(beside), read.weight_file.map(beside));
        let read = kind.read_options(read);
        Ok(Self { kind, trainings, seeds, classifiers, folds, rank, data: beside(data), read })
    }

    /// The data that the file names. A path is taken from the file's folder, if it is found there.
    pub fn data(&self) -> &Path {
        &self.data
    }

    /// How the file says to read that data.
    pub fn read_options(&self) -> &ReadOptions {
        &self.read
    }
}

/// Every way of taking one alternative for each key.
fn combinations<T: DeserializeOwned>(grid: &toml::Table) -> Result<Vec<T>, String> {
    let mut tables = vec![toml::Table::new()];
    for (key, value) in grid {
        let alternatives = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        if tables.len().saturating_mul(alternatives.len()) > MAX_TRIALS {
            return Err(format!("the grid has more than the limit of {MAX_TRIALS} trials"));
        }
        let extend = |table: &toml::Table, value: &toml::Value| {
            table.clone().into_iter().chain([(key.clone(), value.clone())]).collect()
        };
        tables = tables
            .iter()
            .flat_map(|table| alternatives.iter().map(|value| extend(table, value)))
            .collect();
    }
    tables
        .into_iter()
        .map(|table| table.try_into().map_err(|error| error.to_string().trim_end().to_owned()))
        .collect()
}

/// Refuses classifier settings whose accuracy could not be ranked beside that of `other`.
fn check(classify: &ClassifySettings, other: &ClassifySettings) -> Result<(), &'static str> {
    if classify.holds_out() {
        Err("a sweep tests on its folds, so [classify] takes no hold-out")
    } else if classify.c.as_ref().is_some_and(|c| c.len() != 1) {
        Err("each trial takes one value of c, so write them as a flat list")
    } else if classify.balanced != other.balanced {
        Err("balanced changes what accuracy means, so it takes one value in a sweep")
    } else {
        Ok(())
    }
}
