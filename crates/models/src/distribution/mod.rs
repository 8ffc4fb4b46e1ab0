//! Training that keeps a distribution's clusters in proportion.
//!
//! Once data has separate clusters, Gibbs chains no longer cross between them, so nothing tells
//! ordinary training that one has too much weight. Four things mend that here:
//!
//! - a *core* of a few hidden units is fitted by its exact likelihood, and can be sampled exactly
//!   (real hidden units have a linear core instead);
//! - a *ladder* of snapshots leads from the core to the model, and fresh chains climb it each epoch;
//! - within an epoch, chains carry importance weights that follow every update;
//! - before each epoch, and after the last, fresh chains balance the clusters.

mod balance;
mod core;
mod ladder;
mod lbfgs;
mod linear;
mod metric;
mod population;
mod rows;
mod trainer;
mod update;

pub(crate) use self::ladder::Ladder;
pub use self::trainer::{Equilibrium, EquilibriumConfig};
