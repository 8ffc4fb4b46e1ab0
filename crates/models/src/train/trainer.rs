//! What every trainer does.

use std::sync::Arc;

use burn::prelude::*;
use harmonium_kernels::to_vec;

use crate::{Examples, Layer, ModelError, Tensors, tensors::parameters};

/// What a trainer can be given, beyond plain rows.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Takes {
    /// Rows with weights. Any other trainer gets each epoch's rows repeated in proportion.
    pub weights: bool,
    /// Rows with blanks. Any other trainer's job refuses them.
    pub blanks: bool,
}

/// A model in training.
pub trait Trainer: Send {
    /// Runs one pass over the examples. Its random numbers depend only on the seed and on `number`,
    /// which counts from 1. After an error, the trainer is of no further use.
    fn epoch(&mut self, number: usize, examples: &Examples) -> Result<(), ModelError>;

    /// The model as it stands.
    fn layer(&self) -> Arc<dyn Layer>;

    /// Everything that the next epoch depends on: parameters, chains and the optimizer's memory.
    fn state(&self) -> Tensors;

    /// Goes back to a saved [`state`](Self::state).
    fn restore(&mut self, state: &Tensors) -> Result<(), ModelError>;

    /// What it can be given.
    #[doc(hidden)]
    fn takes(&self) -> Takes {
        Takes::default()
    }

    /// Under parallel tempering, the last epoch's swap rate for each pair of temperatures.
    fn swap_rates(&self) -> Vec<f32> {
        Vec::new()
    }

    /// The model's ln Z, if the trainer has an estimate from chains that it has not learned from.
    fn log_partition(&self) -> Option<f64> {
        None
    }

    /// A better model than the one that was `kept` from an `epoch`, if the trainer has a last touch
    /// for it. It is called once, when the run has ended.
    fn finish(
        &self,
        _kept: &dyn Layer,
        _epoch: usize,
        _examples: &Examples,
    ) -> Result<Option<Arc<dyn Layer>>, ModelError> {
        Ok(None)
    }
}

/// Whether any parameter is NaN or absurdly large. Binary units bound their gradients, so they can
/// diverge without ever overflowing.
pub fn has_diverged(module: &impl Module) -> bool {
    let sizes = to_vec(Tensor::cat(
        parameters(module).into_iter().map(|values| values.abs().mean()).collect(),
        0,
    ));
    // The weights come first. A Gaussian unit's bias is as large as the user's data.
    sizes.iter().any(|size| !size.is_finite()) || sizes[0] > 1e3
}

/// A trainer keeps its model in an `Option`, so that a step can own it and update it in place.
pub const PRESENT: &str = "the model is put back at the end of every step";
