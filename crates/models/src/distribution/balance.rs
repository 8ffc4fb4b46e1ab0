//! Giving each cluster its share.
//!
//! A cluster that is a tenth too large costs a fraction of a nat, so neither noisy steps nor the
//! choice of an epoch take much care over it. Here fresh chains set the hidden biases, along the
//! few directions in which the data's hidden units vary most. That is maximum likelihood over those
//! directions alone, by importance sampling.

use burn::prelude::*;
use harmonium_kernels::{product, vector};

use super::population::Population;
use crate::{Components, HiddenUnits, Rbm, Units, likelihood::to_doubles};

/// The most directions. The noise of n chains costs about 1/2n nat for each.
pub const DIRECTIONS: usize = 16;
const ROUNDS: usize = 30;
/// The chains no longer stand for a model whose weights for them are this much less even.
const LEAST_EVENNESS: f64 = 0.3;

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    /// The model with its clusters in the proportions of `rows`. The `chains` stand for it as it
    /// is, and come back with the weights that make them stand for the new one.
    pub(super) fn balanced(
        &self,
        rows: Tensor<2>,
        chains: &Population,
        directions: usize,
    ) -> (Self, Population) {
        let [of_rows, of_chains] = [rows, chains.visible.clone()].map(|v| self.hidden_input(v));
        let Components { directions, variances, .. } =
            Components::of(self.hidden.mean(of_rows.clone()), directions.clamp(1, DIRECTIONS));
        // Half of Newton's step, and less where there is little to measure.
        let lengths = variances.iter().map(|variance| 0.5 / (variance + 0.05));
        let steps = directions.clone() * vector(lengths.collect(), &self.device()).unsqueeze_dim(1);
        let before = self.hidden.log_normalizer(of_chains.clone());

        let (mut hidden, mut weighted) = (self.hidden.clone(), chains.clone());
        for _ in 0..ROUNDS {
            let gap = hidden.mean(of_rows.clone()).mean_dim(0)
                - product(weighted.shares_tensor().unsqueeze(), hidden.mean(of_chains.clone()));
            let shift = product(product(gap, directions.clone().t()), steps.clone());
            let next = hidden.clone().shifted(shift.squeeze_dim(0));
            let mut moved = chains.clone();
            moved.reweigh(&to_doubles(next.log_normalizer(of_chains.clone()) - before.clone()));
            if moved.evenness() < LEAST_EVENNESS * chains.evenness() {
                break;
            }
            (hidden, weighted) = (next, moved);
        }
        (Self { hidden, ..self.clone() }, weighted)
    }
}
