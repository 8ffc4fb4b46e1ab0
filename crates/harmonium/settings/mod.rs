//! What a user can set. One name serves the library, the flag and the key in a TOML file.

mod classify;
mod generate;
pub mod keys;
mod profile;
mod score;
mod train;

pub use self::{
    classify::ClassifySettings,
    generate::{ImputeSettings, SampleSettings},
    profile::{Binarize, ProfileSettings, Propagation},
    score::{Estimator, ScoreSettings},
    train::{Goal, HiddenType, Keep, Patience, Settings},
};
