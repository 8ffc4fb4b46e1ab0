//! The result of a sweep.

use std::{fmt, path::Path};

use harmonium_data::{spreadsheet_text, write_atomically};
use harmonium_render::Table;
use serde::Serialize;

use super::grid::Rank;
use crate::{
    error::Result,
    settings::{
        ClassifySettings, Settings,
        keys::{entries, only_set},
    },
};

/// One combination of settings, over all seeds and folds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// Its training settings.
    #[serde(serialize_with = "only_set")]
    pub train: Settings,
    /// Its classification settings.
    #[serde(serialize_with = "only_set")]
    pub classify: ClassifySettings,
    /// The mean accuracy, once every seed has one.
    pub accuracy: Option<f64>,
    /// The standard deviation over seeds and folds.
    pub accuracy_sd: Option<f64>,
    /// In a sweep by likelihood, the mean ln p(row) of the folds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_likelihood_nats: Option<f64>,
    /// Its standard deviation over seeds and folds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_likelihood_nats_sd: Option<f64>,
    /// Why a trial failed.
    pub error: Option<String>,
}

impl Standing {
    /// What it is ranked by: its accuracy, or its likelihood.
    pub fn merit(&self) -> Option<f64> {
        self.accuracy.or(self.log_likelihood_nats)
    }
}

/// The state of a sweep, best first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The number of trials: combinations times seeds.
    pub trials: usize,
    /// Those that no shard has run yet.
    pub pending: usize,
    /// Every combination.
    pub ranking: Vec<Standing>,
    #[serde(skip)]
    pub(super) rank: Rank,
}

impl Ranking {
    /// Writes the table, and the best settings as config files.
    pub(super) fn save(&self, folder: &Path) -> Result<()> {
        let table = self.table();
        write_atomically(&folder.join("ranking.csv"), |file| {
            let mut writer = csv::Writer::from_writer(file);
            for cells in std::iter::once(&table.header).chain(&table.rows) {
                writer
                    .write_record(cells.iter().map(|cell| spreadsheet_text(cell).into_owned()))?;
            }
            writer.flush()
        })?;
        if let Some(best) = self.ranking.first().filter(|best| best.merit().is_some()) {
            for (name, text) in [
                ("best.toml", toml::to_string(&best.train)),
                ("best-classify.toml", toml::to_string(&best.classify)),
            ] {
                write_atomically(&folder.join(name), |file| {
                    file.write_all(text.map_err(std::io::Error::other)?.as_bytes())
                })?;
            }
        }
        Ok(())
    }

    /// A row for each combination, with a column for each setting that varies.
    fn table(&self) -> Table {
        let settings = self.ranking.iter().map(|standing| {
            let classify = entries(&standing.classify);
            entries(&standing.train).into_iter().chain(classify).collect::<serde_json::Map<_, _>>()
        });
        let settings: Vec<_> = settings.collect();
        let varied: Vec<&String> = settings[0]
            .keys()
            .filter(|&key| settings.iter().any(|other| other.get(key) != settings[0].get(key)))
            .collect();
        let show = |share: Option<f64>| share.map_or(String::new(), |share| format!("{share:.4}"));
        let rows = self.ranking.iter().zip(&settings).zip(1..).map(
            |((standing, settings), rank): (_, usize)| {
                let values = varied
                    .iter()
                    .map(|&key| settings[key].to_string().replace(['"', '[', ']'], ""));
                let note = standing.error.clone().unwrap_or(if standing.merit().is_some() {
                    String::new()
                } else {
                    "pending".into()
                });
                [
                    rank.to_string(),
                    show(standing.merit()),
                    show(standing.accuracy_sd.or(standing.log_likelihood_nats_sd)),
                ]
                .into_iter()
                .chain(values)
                .chain([note])
                .collect()
            },
        );
        let merit = match self.rank {
            Rank::Accuracy => ["rank", "accuracy", "accuracy_sd"],
            Rank::Likelihood => ["rank", "log_likelihood_nats", "log_likelihood_nats_sd"],
        };
        Table::new(
            merit.into_iter().chain(varied.iter().map(|key| key.as_str())).chain(["note"]),
            rows,
        )
    }
}

impl fmt::Display for Ranking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table().fmt(f)
    }
}
