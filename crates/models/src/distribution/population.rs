//! Chains with importance weights, which stand for a distribution that they did not come from.

use burn::prelude::*;
use harmonium_kernels::{Stream, select_rows, vector};

use crate::likelihood::{effective_sample_size, log_mean_exp};

#[derive(Clone)]
pub struct Population {
    pub visible: Tensor<2>,
    /// One for each chain. The mean of their exponentials estimates Z.
    pub log_weights: Vec<f64>,
}

impl Population {
    /// Exact samples of a model with this ln Z.
    pub fn exact(visible: Tensor<2>, log_partition: f64) -> Self {
        Self { log_weights: vec![log_partition; visible.dims()[0]], visible }
    }

    pub fn log_partition(&self) -> f64 {
        log_mean_exp(&self.log_weights)
    }

    /// The share of the chains that count, from near 0 to 1.
    pub fn evenness(&self) -> f64 {
        effective_sample_size(&self.log_weights) / self.log_weights.len() as f64
    }

    /// Each chain's share of the whole weight.
    fn shares(&self) -> Vec<f64> {
        let total = self.log_partition() + (self.log_weights.len() as f64).ln();
        self.log_weights.iter().map(|log_weight| (log_weight - total).exp()).collect()
    }

    /// The same, on the chains' device.
    pub fn shares_tensor(&self) -> Tensor<1> {
        let shares = self.shares().into_iter().map(|share| share as f32);
        vector(shares.collect(), &self.visible.device())
    }

    pub fn reweigh(&mut self, rises: &[f64]) {
        self.log_weights.iter_mut().zip(rises).for_each(|(log_weight, rise)| *log_weight += rise);
    }

    /// Draws the log-weights towards an `anchor`, until the rest of them is at least this even.
    pub fn soften(&mut self, anchor: &[f64], least: f64) {
        self.log_weights.iter_mut().zip(anchor).for_each(|(own, anchor)| *own -= anchor);
        let centre = self.log_weights.iter().sum::<f64>() / self.log_weights.len() as f64;
        self.log_weights.iter_mut().for_each(|log_weight| *log_weight -= centre);
        while self.evenness() < least {
            self.log_weights.iter_mut().for_each(|log_weight| *log_weight *= 0.95);
        }
        self.reweigh(anchor);
    }

    /// So many chains of equal weight, in random order. Each old one is copied in proportion to its
    /// weight, to within one copy.
    pub fn resampled(&self, count: usize, stream: Stream) -> Self {
        let (mut reached, mut copies) = (f64::from(stream.uniform(0)), Vec::new());
        for (chain, share) in self.shares().into_iter().enumerate() {
            reached += share * count as f64;
            copies.resize(copies.len().max(reached as usize), chain);
        }
        copies.resize(count, copies.last().copied().unwrap_or(0));
        let order = stream.named("order").permutation(count);
        let chosen = Vec::from_iter(order.into_iter().map(|place| copies[place]));
        Self::exact(select_rows(self.visible.clone(), &chosen), self.log_partition())
    }
}
