//! Training a whole model. The path from settings to a trained layer:
//!
//! 1. `plan` resolves the settings, asking the kind's recipe in `kinds` for each layer's method.
//! 2. `prepare` holds rows out, and fits the scaling and any whitening. `tuning` takes those from
//!    the model that is to be fine-tuned.
//! 3. `job` builds each layer's trainer from its `start`, and saves checkpoints.
//! 4. `run` takes the layer through its epochs, with `monitor` measuring and `stopping` deciding.

mod choices;
mod event;
mod job;
mod kinds;
mod monitor;
mod patches;
mod pieces;
mod plan;
mod planner;
mod prepare;
mod resume;
mod run;
mod start;
mod stopping;
mod tuning;

pub use self::{
    event::Event,
    job::Training,
    kinds::{ModelKind, layer_types},
    pieces::Pieces,
    start::LayerStart,
};
