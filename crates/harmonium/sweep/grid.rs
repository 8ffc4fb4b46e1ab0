//! The grid file, and the combinations that it stands for.

use std::path::PathBuf;

use harmonium_data::ReadOptions;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{ClassifySettings, ModelKind};

pub const MAX_TRIALS: usize = 1_000_000;

/// The file that describes a sweep. In `train` and `classify`, a list is a set of alternatives.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grid {
    pub kind: ModelKind,
    pub data: PathBuf,
    pub seeds: Option<Vec<u64>>,
    pub folds: Option<usize>,
    #[serde(default)]
    pub read: ReadOptions,
    #[serde(default)]
    pub train: toml::Table,
    #[serde(default)]
    pub classify: toml::Table,
}

/// Every way of taking one alternative for each key.
pub fn combinations<T: DeserializeOwned>(grid: &toml::Table) -> Result<Vec<T>, String> {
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
pub fn check(classify: &ClassifySettings, other: &ClassifySettings) -> Result<(), &'static str> {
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
