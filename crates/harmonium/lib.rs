//! Train restricted Boltzmann machines and their relatives, and see what they learned.
//!
//! ```
//! use harmonium::{ClassifySettings, Dataset, ModelKind, ReadOptions, Settings, Split, Training};
//!
//! let train = Dataset::open("digits", &ReadOptions::default().limit(1000))?;
//! let test = Dataset::open("digits", &ReadOptions::default().split(Split::Test))?;
//!
//! let settings = Settings::default().hidden(vec![100]).epochs(20);
//! let model = Training::new(ModelKind::Rbm, settings).run(&train)?;
//! let result = model.classify(&train, Some(&test), &ClassifySettings::default())?;
//! assert!(result.evaluation.accuracy > 0.85);
//! # Ok::<(), harmonium::Error>(())
//! ```
//!
//! - [`Dataset`] reads every format, and [`Training`] turns one into a [`Model`].
//! - A [`Model`] encodes, classifies, profiles, scores, samples, imputes, reports and saves.
//! - [`models`] has the Burn modules themselves, and the contracts for adding units and models.
//! - [`experiments`] and [`Sweep`] run many models.
//!
//! The library never prints. It uses the current rayon pool, so wrap a call in
//! `ThreadPool::install` to limit its threads.

// Each floor uses only those before it. docs/architecture.md describes them.
mod digest;
mod error;
mod holdout;
mod limits;
mod statistics;

mod settings;

mod model;

mod training;

mod loader;
mod tasks;

mod page;
mod store;

pub mod experiments;
mod sweep;

// The program is here so that the Python package can carry it too. It uses the public names alone.
#[cfg(feature = "cli")]
extern crate self as harmonium;
#[cfg(feature = "cli")]
#[doc(hidden)]
#[path = "../cli/mod.rs"]
pub mod cli;

pub use burn;
pub use harmonium_classify::{ClassResult, CrossValidation, Evaluation, PatchEncoding, Svm};
#[cfg(feature = "fetch")]
pub use harmonium_data::Transfer;
pub use harmonium_data::{
    Alphabet, DataError, Dataset, Decimal, Download, Element, Grouping, Ids, ImageShape, Labels,
    Missing, Problem, ReadOptions, Reweight, Scale, Split,
};
pub use harmonium_info::{Profile, ProfileRow, Separation};
pub use harmonium_kernels::{Backend, DeviceError};
pub use harmonium_models::{Method as SampleMethod, Objective, Representation, Sampler, Schedule};
pub use linfa;
pub use ndarray;
pub use serde_json;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use self::settings::keys::choice;
pub use self::{
    error::{Error, Result},
    loader::Loader,
    model::{Description, Epoch, History, LayerDescription, Model, file::FORMAT_VERSION},
    page::{Report, profile::save_profile_plots},
    settings::{
        Binarize, ClassifySettings, Estimator, Goal, HiddenType, ImputeSettings, Keep, Patience,
        ProfileSettings, Propagation, SampleSettings, ScoreSettings, Settings,
    },
    sweep::{Grid, Ranking, Shard, Standing, Sweep},
    tasks::{
        Classification, Comparison, Coupling, Couplings, Likeness, Mutation, Mutations,
        Predictions, Samples, Score,
    },
    training::{Event, LayerStart, ModelKind, Pieces, Training},
};

/// The Burn modules, their trainers, and the contracts that a new unit or model implements.
pub mod models {
    pub use harmonium_classify::{ClassifyError, Fitted, LinearClassifier, SvmConfig};
    pub use harmonium_kernels::{
        Stream, bernoulli, normal, product, sigmoid, softplus_sum, uniform,
    };
    pub use harmonium_models::{
        Annealing, Batch, Bernoulli, BinaryUnits, Categorical, Continuous, Contrastive,
        ContrastiveConfig, Descent, Drbm, DrbmConfig, Encoder, Equilibrium, EquilibriumConfig,
        Estimate, Examples, Gaussian, Generative, Grbm, HiddenUnits, Kind, Layer, Mixed,
        ModelError, Moments, Pace, Potential, Rbm, RbmConfig, Sampling, Site, Sites, Sparsity,
        Ssbe, SsbeConfig, States, SubsetLoss, Tensors, Trainer, Units,
    };
}

/// Information measures of any binary representation.
pub mod info {
    pub use harmonium_info::{
        Hyperplanes, Infomax, ProfileConfig, ProfileError, UnitInformation, profile,
    };
}

/// `options`, extended so that a second file is read as `data` was: see [`Model::read_options`].
pub fn read_options_like(data: &Dataset, options: ReadOptions) -> ReadOptions {
    let means = (options.missing == Missing::Mean).then(|| harmonium_data::Summary::of(data));
    model::Layout::of(data).read_options(options, means.as_ref())
}

/// Fails now, before any work is done, if `path` cannot be written or is one of the `inputs`.
#[doc(hidden)]
pub fn check_output(path: impl AsRef<std::path::Path>, inputs: &[&std::path::Path]) -> Result<()> {
    Ok(harmonium_data::check_writable(path.as_ref(), inputs)?)
}

#[doc(hidden)]
pub use harmonium_data::{Claim, abandon_outputs};

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct Manual;
