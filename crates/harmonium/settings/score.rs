//! How a likelihood is found.

use serde::{Deserialize, Serialize};

#[cfg(feature = "cli")]
use super::keys::choice;

/// How a likelihood is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Estimator {
    /// Exact if that is quick and no annealing setting is given, else AIS.
    #[default]
    Auto,
    /// A sum over every state of a layer of up to 26 binary units.
    Exact,
    /// Annealed importance sampling.
    Ais,
    /// The pseudo-likelihood, which is cheap but is not a likelihood.
    Pseudo,
}

/// How a model is scored.
#[derive(Clone, Debug, Default, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ScoreSettings {
    /// How the likelihood is found. Default: auto, which is exact if that is quick and no
    /// annealing setting is given, else ais.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Estimator>()))]
    pub estimator: Option<Estimator>,
    /// Anneals even if an exact sum is quick. Annealing always runs in reverse too, as a check.
    #[cfg_attr(feature = "cli", arg(long))]
    pub reverse: bool,
    /// Annealing runs. Default: 100.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub runs: Option<usize>,
    /// Annealing steps. Raise this first when the estimate is poor. Default: 20,000.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub steps: Option<usize>,
    /// The seed of the annealing, and of sampling grey values to bits. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}
