//! Sums over every state of whichever layer has fewer.

use burn::prelude::*;
use harmonium_kernels::Stream;

use super::{log_sum_exp, to_doubles};
use crate::{Encoder, HiddenUnits, ModelError, Rbm, States, Units};

/// The most states over which ln Z is summed exactly.
pub const MAX_STATES: usize = 1 << 26;

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    /// ln Z, summed over every state of whichever layer has fewer.
    pub fn exact_log_partition(&self) -> Result<f64, ModelError> {
        Ok(log_sum_exp(&Vec::from_iter(self.log_weights()?.map(|chunk| log_sum_exp(&chunk)))))
    }

    /// Independent visible states from the exact distribution, and ln Z.
    pub fn sample_exactly(
        &self,
        count: usize,
        stream: Stream,
    ) -> Result<(Tensor<2>, f64), ModelError> {
        // One pass does it. Each sample moves to a chunk with that chunk's share of the weight so
        // far.
        let (mut chosen, mut seen, mut log_partition) = (vec![0; count], 0, f64::NEG_INFINITY);
        for chunk in self.log_weights()? {
            log_partition = log_sum_exp(&[log_partition, log_sum_exp(&chunk)]);
            let ends = Vec::from_iter(chunk.iter().scan(0.0, |sum, log_weight| {
                *sum += (log_weight - log_partition).exp();
                Some(*sum)
            }));
            let stream = stream.named("state").at(seen);
            for (sample, state) in chosen.iter_mut().enumerate() {
                let uniform = stream.below(sample, 1 << 30) as f64 / f64::from(1 << 30);
                if uniform < ends[ends.len() - 1] {
                    *state = seen + ends.partition_point(|&end| end <= uniform);
                }
            }
            seen += chunk.len();
        }
        let (states, is_hidden) = self.smaller_layer();
        let states = states.list(chosen.into_iter(), &self.device());
        Ok((if is_hidden { self.sample_visible(states, stream) } else { states }, log_partition))
    }

    /// The operations in an exact sum, which are infinite past a size that is never quick.
    pub(crate) fn exact_work(&self) -> f64 {
        let terms = self.smaller_layer().0.count();
        let weights = (self.inputs() * self.units()) as f64;
        if terms <= 2f64.powi(24) { terms * weights } else { f64::INFINITY }
    }

    /// The states of the layer that has fewer, and whether it is the hidden one.
    fn smaller_layer(&self) -> (States, bool) {
        let (visible, hidden) = (self.visible.states(), self.hidden.states());
        if hidden.count() <= visible.count() { (hidden, true) } else { (visible, false) }
    }

    /// The unnormalised log-probability of each of those states, in chunks.
    fn log_weights(&self) -> Result<impl Iterator<Item = Vec<f64>>, ModelError> {
        let (states, is_hidden) = self.smaller_layer();
        if states.count() > MAX_STATES as f64 {
            return Err(ModelError::TooManyStates { states: states.count(), limit: MAX_STATES });
        }
        let chunks = states.chunks(self.inputs().max(self.units()), &self.device());
        Ok(chunks.map(move |chunk| {
            to_doubles(-if is_hidden {
                self.hidden_free_energy(chunk)
            } else {
                self.free_energy(chunk)
            })
        }))
    }
}
