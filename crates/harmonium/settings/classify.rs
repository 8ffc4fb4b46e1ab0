//! How a classifier is fitted and tested.

use std::path::Path;

use harmonium_classify::{PatchEncoding, Svm};
use serde::{Deserialize, Serialize};

#[cfg(feature = "cli")]
use super::keys::choice;
use super::keys::{one_or_many, overlay, read_toml};
use crate::error::Result;

/// How a classifier is fitted and tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ClassifySettings {
    /// The loss. Default: hinge, by linfa-svm; squared-hinge for a patch model, or if linfa-svm
    /// would pass its bound on work.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Svm>()))]
    pub svm: Option<Svm>,
    /// The weight of the mean loss against ½‖w‖², so libsvm's C times the rows (for the hinge,
    /// those of each pair of classes). Several values are chosen between by cross-validation.
    /// Default: 100.
    #[cfg_attr(feature = "cli", arg(long, value_name = "C[,C…]", value_delimiter = ','))]
    #[serde(deserialize_with = "one_or_many")]
    pub c: Option<Vec<f64>>,
    /// The folds of the cross-validation. Default: 5.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    pub folds: Option<usize>,
    /// Weighs each class the same, however rare it is.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", require_equals = true))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, default_missing_value = "true"))]
    pub balanced: Option<bool>,
    /// With no test data, the share of rows to test on. Default: those that the model's training
    /// held out, or 0.2.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub holdout: Option<f64>,
    /// Tests on the last rows, as suits a time series, and not on a stratified sample.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", require_equals = true))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, default_missing_value = "true"))]
    pub contiguous: Option<bool>,
    /// For a patch model, what is made of each filter's response. Default: threshold.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<PatchEncoding>()))]
    pub encoding: Option<PatchEncoding>,
    /// For a patch model, the soft threshold. Default: 0.25.
    #[cfg_attr(feature = "cli", arg(long, value_name = "T"))]
    pub threshold: Option<f64>,
    /// For a patch model, pools over N × N regions. Default: 2.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub regions: Option<usize>,
    /// The seed of the hold-out and the folds. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}

impl ClassifySettings {
    /// Reads settings from a TOML file. A misspelt key is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read_toml(path.as_ref())
    }

    /// These settings, with `others` filling in whatever is unset.
    pub fn or(&self, others: &Self) -> Result<Self> {
        overlay(self, others)
    }

    /// Whether they ask for rows to be held out, in place of any test split or stored hold-out.
    #[doc(hidden)]
    pub fn holds_out(&self) -> bool {
        self.holdout.is_some() || self.contiguous == Some(true)
    }
}
