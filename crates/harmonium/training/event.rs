//! What a job tells its observer.

use harmonium_models::Layer;

use crate::model::Epoch;

/// What a job tells its observer.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A sentence for the user, about a choice that was made.
    Notice(&'a str),
    /// A sentence for the user, about something that is probably wrong.
    Warning(&'a str),
    /// A line for the user, about what is being done or has just been done.
    Progress(&'a str),
    /// A layer's training begins or resumes.
    #[non_exhaustive]
    Layer {
        /// The layer, from 1.
        number: usize,
        /// The most epochs that it will have.
        epochs: usize,
        /// Those that a resumed run already has.
        done: usize,
    },
    /// An epoch has ended. If the observer breaks, the run is saved and returned as it stands.
    #[non_exhaustive]
    Epoch {
        /// What was measured.
        measures: &'a Epoch,
        /// The layer after this epoch.
        layer: &'a dyn Layer,
    },
}
