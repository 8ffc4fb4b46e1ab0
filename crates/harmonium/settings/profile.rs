//! How an information profile is measured.

use harmonium_info::ProfileConfig;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

#[cfg(feature = "cli")]
use super::keys::choice;

/// How activations become bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Binarize {
    /// A unit is on above zero, as suits a ReLU.
    Zero,
    /// A unit is on above its own median.
    Median,
}

/// What a layer of a stack passes to the one above.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Propagation {
    /// Its probabilities, as in training.
    #[default]
    Mean,
    /// One sample of its units for each row, as in Pinchaud's equation 1.
    Sample,
}

/// How a profile is measured.
#[derive(Clone, Debug, Default, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ProfileSettings {
    /// The largest subset of units. Default: 128.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub max_size: Option<usize>,
    /// Ends sooner once the gain stays below this many bits; 0 runs to the end. Default: 0.001.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BITS"))]
    pub min_gain: Option<f64>,
    /// The number of random subsets. Default: enough for a standard error of 0.01 bit.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub draws: Option<usize>,
    /// The other units from which the gain is estimated; 0 measures information alone. Default: 32.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub probes: Option<usize>,
    /// Turns activations that are not probabilities into bits.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Binarize>()))]
    pub binarize: Option<Binarize>,
    /// What each layer of a stack passes up. Default: mean.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Propagation>()))]
    pub propagate: Option<Propagation>,
    /// The seed of the draws. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}

impl ProfileSettings {
    pub(crate) fn config(&self) -> ProfileConfig {
        let defaults = ProfileConfig::default();
        defaults
            .max_size(self.max_size.unwrap_or(defaults.max_size))
            .min_gain(self.min_gain.unwrap_or(defaults.min_gain))
            .probes(self.probes.unwrap_or(defaults.probes))
            .draws(self.draws)
            .seed(self.seed.unwrap_or(0))
    }
}
