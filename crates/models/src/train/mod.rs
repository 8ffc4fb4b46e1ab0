//! Trainers. Each runs one epoch when asked, so stopping, monitoring and checkpoints are left to
//! the caller.

mod chains;
mod config;
mod contrastive;
mod descent;
mod gradient;
mod motifs;
mod pace;
mod phase;
mod trainer;

#[cfg(test)]
pub(crate) use self::descent::differentiate;
pub use self::{
    config::{ContrastiveConfig, Sampler, Sparsity},
    contrastive::Contrastive,
    descent::Descent,
    pace::{Pace, Schedule},
    trainer::{Takes, Trainer},
};
pub(crate) use self::{motifs::Pull, phase::Phase, trainer::has_diverged};
