//! How good an RBM is as a distribution: its partition function Z, exact or estimated, and the
//! pseudo-likelihood, which does without it.

mod annealing;
mod pseudo;

use harmonium_kernels::to_vec;

pub use self::annealing::{Annealing, Estimate};
use crate::{BinaryUnits, ModelError, Rbm, Units};

/// The most states over which ln Z is summed exactly.
pub const MAX_STATES: usize = 1 << 26;

impl<V: Units, H: BinaryUnits> Rbm<V, H> {
    /// ln Z, summed over every state of whichever layer has fewer.
    pub fn exact_log_partition(&self) -> Result<f64, ModelError> {
        const CHUNK: usize = 1 << 10;
        let (visible, hidden) = (self.visible.states(), self.hidden.states());
        let over_hidden = hidden.count() <= visible.count();
        let states = if over_hidden { hidden } else { visible };
        if states.count() > MAX_STATES as f64 {
            return Err(ModelError::TooManyStates { states: states.count(), limit: MAX_STATES });
        }
        let count = states.count() as usize;
        let chunks = (0..count).step_by(CHUNK).map(|first| {
            let chunk = states.list(first..count.min(first + CHUNK), &self.device());
            let free_energy =
                if over_hidden { self.hidden_free_energy(chunk) } else { self.free_energy(chunk) };
            log_sum_exp(&to_doubles(-free_energy))
        });
        Ok(log_sum_exp(&chunks.collect::<Vec<_>>()))
    }
}

fn to_doubles(tensor: burn::tensor::Tensor<1>) -> Vec<f64> {
    to_vec(tensor).into_iter().map(f64::from).collect()
}

fn log_sum_exp(terms: &[f64]) -> f64 {
    let largest = terms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    largest + terms.iter().map(|term| (term - largest).exp()).sum::<f64>().ln()
}
