//! How much binary units say about their data and its labels.
//!
//! Everything here takes probabilities, and knows nothing of the model that gave them.

mod ami;
mod infomax;
mod profile;
mod separation;

pub use ami::UnitInformation;
pub use infomax::Infomax;
pub use profile::{Profile, ProfileConfig, ProfileError, ProfileRow, profile};
pub use separation::{Hyperplanes, Separation};
