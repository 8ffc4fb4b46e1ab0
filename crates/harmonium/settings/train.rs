//! How a model is trained.
//!
//! A new field needs `skip_serializing_if = "Option::is_none"`, since experiments name their stored
//! parts by a digest of this struct's JSON.

use std::{fmt, path::Path, str::FromStr};

use harmonium_data::Scale;
use harmonium_models::{Objective, Representation, Sampler, Schedule};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, VariantNames};

#[cfg(feature = "cli")]
use super::keys::choice;
use super::keys::{one_or_many, overlay, read_toml};
use crate::error::Result;

/// Which epoch's model is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Keep {
    /// The last.
    Last,
    /// The one that the a-infomax rule picks.
    Infomax,
    /// The one with the least error on the held-out rows.
    Validation,
    /// The one under which the held-out rows are most likely.
    Likelihood,
}

/// What an RBM is trained for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Goal {
    /// Hidden units that describe a row well, learned quickly.
    Features,
    /// Samples and likelihoods that can be trusted.
    Distribution,
}

/// The type of an RBM's hidden units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum HiddenType {
    /// Off or on.
    Bernoulli,
    /// Real and normal. They capture the correlations between pairs of columns, and nothing more.
    Gaussian,
    /// Real, and never below zero.
    Relu,
    /// Real, with a learned shape: sparse, skewed, or of two modes.
    Drelu,
}

/// How many epochs without a new best end a run. It is written as a number, or as `none`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patience(pub Option<usize>);

/// How a model is trained. Whatever is left unset follows from the kind of model and the data.
///
/// ```
/// # use harmonium::{Sampler, Settings};
/// let settings = Settings::default().hidden(vec![500, 200]).sampler(Sampler::Pcd);
/// assert_eq!(settings.to_string(), "hidden = [500, 200]\nsampler = \"pcd\"\n");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Settings {
    /// What an RBM is for: choose distribution to sample, score or impute. That takes minutes, and
    /// its own defaults replace those below: `inspect` shows them. Default: features, or
    /// distribution for mixed and potts.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Goal>()))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<Goal>,
    /// Hidden units; several numbers make a stack. Default: 4 for each input, or 1 if they are
    /// real, from 32 to 500; 1,600 on patches, or 100 for an alignment.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N[,N…]", value_delimiter = ','))]
    #[serde(deserialize_with = "one_or_many")]
    pub hidden: Option<Vec<usize>>,
    /// The type of an RBM's hidden units; in a stack, those of the top layer. Default: bernoulli,
    /// or drelu for an alignment.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<HiddenType>()))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_units: Option<HiddenType>,
    /// Passes over the data. Default: enough for 6,000 updates, but from 10 to 1,000; at least
    /// 80 on patches and 30 for a DRBM; for an SSBE, 600 updates and at least 5.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub epochs: Option<usize>,
    /// Rows in each update. Default: a tenth of the rows, from 10 to 100; for an SSBE up to 500.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub batch: Option<usize>,
    /// The learning rate. Lower it if training diverges; raise it if no unit comes alive.
    /// Default: 0.1 for an RBM under cd, else 0.05; at most 0.01 for a GRBM; 0.003 on patches and
    /// under Adam.
    #[cfg_attr(feature = "cli", arg(long, value_name = "R"))]
    pub rate: Option<f64>,
    /// How the rate changes. A falling one gives a better likelihood. Default: constant, or linear
    /// for real hidden units.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Schedule>()))]
    pub schedule: Option<Schedule>,
    /// The share of each update that is repeated in the next. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "M"))]
    pub momentum: Option<f64>,
    /// Each update shrinks the weights by this times the rate. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "D"))]
    pub weight_decay: Option<f64>,
    /// A penalty that leaves each of an RBM's hidden units with few large weights, which can be
    /// read as a motif. Default: 0, or 0.25 for an alignment.
    #[cfg_attr(feature = "cli", arg(long, value_name = "LAMBDA"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub motif_penalty: Option<f64>,
    /// The standard deviation of the first weights. Default: 0.01, or 0.003 on patches.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SD"))]
    pub weight_scale: Option<f64>,

    /// How the model's half of the gradient is found. cd gives good features; pcd and pt give a
    /// good distribution. Default: cd, or pcd on patches.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Sampler>()))]
    pub sampler: Option<Sampler>,
    /// Gibbs steps for each update. Default: 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    pub gibbs_steps: Option<usize>,
    /// The number of chains. Default: one for each row of a batch.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub chains: Option<usize>,
    /// Temperatures of the pt sampler. Add more if a swap rate is under 10%. Default: 10.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub temperatures: Option<usize>,
    /// Whether to subtract each unit's mean in the gradient. Default: false, or true for real
    /// hidden units.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", require_equals = true))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, default_missing_value = "true"))]
    pub centred: Option<bool>,
    /// Whether CD reconstructs an RBM's input as means, and not as bits. Default: true if the data
    /// varies much less than bits would, as measurements do.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", require_equals = true))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, default_missing_value = "true"))]
    pub mean_field: Option<bool>,
    /// Whether an RBM's grey values are sampled to bits in each batch, which gives a better
    /// likelihood. Default: false.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", require_equals = true))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, default_missing_value = "true"))]
    pub sample_inputs: Option<bool>,
    /// The share of rows in which each unit should be on. Default: no target, or 0.02 on patches.
    #[cfg_attr(feature = "cli", arg(long, value_name = "RHO"))]
    pub sparsity: Option<f64>,
    /// The pull towards that share; 0 turns it off. Default: 0.3, or 0.001 for an SSBE.
    #[cfg_attr(feature = "cli", arg(long, value_name = "LAMBDA"))]
    pub sparsity_strength: Option<f64>,

    /// The σ of Gaussian units, as a share of the data's standard deviation. Near 1, nothing is
    /// learned. Default: 0.5, or 0.2 for a distribution with real hidden units.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub sigma: Option<f64>,
    /// Whether each σ is learned. Default: false, or true for a distribution.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", require_equals = true))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, default_missing_value = "true"))]
    pub learn_sigma: Option<bool>,
    /// What a DRBM is trained to raise. Default: discriminative.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Objective>()))]
    pub objective: Option<Objective>,
    /// The weight of the generative part of the hybrid objective. Default: 0.01.
    #[cfg_attr(feature = "cli", arg(long, value_name = "A"))]
    pub alpha: Option<f64>,
    /// What a DRBM encodes a row as. Default: input.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Representation>()))]
    pub representation: Option<Representation>,
    /// The units in each of an SSBE's subsets. Keep it below log₂ of the batch. Default: up to 8.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub subset_size: Option<usize>,
    /// A penalty on how much an SSBE's units depend on one another within a class. Try 0.5.
    /// Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "LAMBDA"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub independence: Option<f64>,
    /// In [fine-tuning](crate::Training::fine_tune), the share of units that each row leaves out at
    /// random. Default: 0.2.
    #[cfg_attr(feature = "cli", arg(skip))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropout: Option<f64>,
    /// Whether fine-tuning takes only the model's shape, and starts from random weights. Default:
    /// false.
    #[cfg_attr(feature = "cli", arg(skip))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub random_start: Option<bool>,

    /// The share of rows held out from training. Default: 0; for a model that sees labels 0.2, and
    /// 0.1 from 10,000 rows up; for a distribution 0.1, but at most 2,000 rows.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub holdout: Option<f64>,
    /// Holds out the last rows, as suits a time series, and not a stratified sample. Default:
    /// false.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", require_equals = true))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, default_missing_value = "true"))]
    pub contiguous: Option<bool>,
    /// Which epoch to keep. Default: infomax for a GRBM of 50 to 150 inputs, validation for a
    /// DRBM, likelihood for a distribution, else last.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Keep>()))]
    pub keep: Option<Keep>,
    /// How far below the peak of AMI (the units' information about the data, in nats) infomax keeps
    /// an epoch. Below 0 is before the peak. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "T"))]
    pub theta: Option<f64>,
    /// Stops after this many epochs without a new best. Default: a quarter of the epochs, and at
    /// least 15; none when the last is kept.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N|none"))]
    pub patience: Option<Patience>,

    /// How values are scaled. Default: auto.
    #[cfg_attr(feature = "cli", arg(long, value_parser = choice::<Scale>()))]
    pub scale: Option<Scale>,
    /// Trains a GRBM on whitened square patches with this side, and not on whole images.
    #[cfg_attr(feature = "cli", arg(long, value_name = "PIXELS"))]
    pub patch_size: Option<usize>,
    /// The number of patches. Default: 100,000.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub patch_count: Option<usize>,
    /// The seed of every random choice, below 2⁶³. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}

impl Settings {
    /// Reads settings from a TOML file. A misspelt key is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read_toml(path.as_ref())
    }

    /// These settings, with `others` filling in whatever is unset.
    pub fn or(&self, others: &Self) -> Result<Self> {
        overlay(self, others)
    }
}

impl fmt::Display for Settings {
    /// The settings as TOML.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&toml::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Patience {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "none" => Ok(Self(None)),
            _ => text
                .parse()
                .map(|epochs| Self(Some(epochs)))
                .map_err(|_| "patience is a number of epochs, or \"none\""),
        }
    }
}

impl Serialize for Patience {
    fn serialize<S: serde::Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(epochs) => epochs.serialize(target),
            None => target.serialize_str("none"),
        }
    }
}

impl<'de> Deserialize<'de> for Patience {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(source)?;
        value
            .as_str()
            .map_or_else(|| value.to_string().parse(), str::parse)
            .map_err(serde::de::Error::custom)
    }
}
