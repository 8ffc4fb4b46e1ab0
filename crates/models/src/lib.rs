//! Restricted Boltzmann machines and their relatives, as Burn modules.
//!
//! Sampling, training and likelihood are written once, against the [`Units`] contract. Nothing here
//! names a backend: a model runs wherever its tensors live.

mod blanks;
mod components;
mod couplings;
mod distribution;
mod drawing;
mod drbm;
mod error;
mod examples;
mod finite;
mod generative;
mod gibbs;
mod layer;
mod likelihood;
mod network;
mod parts;
mod path;
mod rbm;
mod sampling;
mod ssbe;
mod tempering;
mod tensors;
mod train;
mod units;

pub use blanks::{ChainStep, Effort, Inference};
pub use components::Components;
pub use couplings::coupling_scores;
pub use distribution::{Equilibrium, EquilibriumConfig};
pub use drawing::{Drawing, Drawn, Method, Saved};
pub use drbm::{Drbm, DrbmConfig, Objective, Representation};
pub use error::ModelError;
pub use examples::{Batch, Examples, Moments};
pub use generative::Generative;
pub use layer::{Encoder, Kind, Layer};
pub use likelihood::{Annealing, Estimate, MAX_STATES};
pub use network::{Dense, Network};
pub use rbm::{Grbm, Rbm, RbmConfig};
pub use sampling::Sampling;
pub use ssbe::{Ssbe, SsbeConfig, SubsetLoss};
pub use tensors::Tensors;
pub use train::{
    Contrastive, ContrastiveConfig, Descent, Pace, Sampler, Schedule, Sparsity, Takes, Trainer,
};
pub use units::{
    Bernoulli, BinaryUnits, Categorical, Continuous, Gaussian, HiddenUnits, Mixed, Potential, Site,
    Sites, States, Units, idle,
};
