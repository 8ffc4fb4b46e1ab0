//! What a trained model does. Each file adds its methods to [`Model`](crate::Model).

mod baseline;
mod classify;
pub mod compare;
pub mod confusion;
mod couplings;
mod drift;
mod encode;
mod fidelity;
mod given;
mod impute;
pub mod leakage;
mod mutations;
mod partition;
pub mod picture;
mod predict;
mod profile;
mod sample;
mod samples;
mod score;

pub use self::{
    classify::Classification,
    compare::{Comparison, Likeness},
    couplings::{Coupling, Couplings},
    mutations::{Mutation, Mutations},
    predict::Predictions,
    samples::Samples,
    score::Score,
};
