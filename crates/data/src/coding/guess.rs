//! The best guess at a blank cell, from the steps of chains.

use super::{Code, Coding, Place};

/// What is gathered about one blank cell, over the steps of a chain.
#[derive(Clone, Debug, Default)]
pub struct CellEstimate {
    weight: f64,
    /// The sum of each state's probability, or of a quantity's values.
    sums: Vec<f64>,
}

impl Coding {
    /// Adds one step of a chain to the estimate of a cell: the step's `mean` row, and the one that
    /// it drew.
    pub fn gather(
        &self,
        column: usize,
        [mean, drawn]: [&[f32]; 2],
        weight: f64,
        to: &mut CellEstimate,
    ) {
        let Place { states, real } = &self.places[column];
        to.weight += weight;
        if let (Code::Quantity(quantity), Some(real)) = (&self.codes[column], *real) {
            let spike = states.clone().zip(&quantity.spikes).find(|&(at, _)| drawn[at] == 1.0);
            to.sums.resize(1, 0.0);
            to.sums[0] += weight
                * spike.map_or_else(|| quantity.value(drawn[real].into()), |found| found.1[0]);
        } else {
            to.sums.resize(states.len(), 0.0);
            let probabilities = to.sums.iter_mut().zip(&mean[states.clone()]);
            probabilities.for_each(|(sum, &chance)| *sum += weight * f64::from(chance));
        }
    }

    /// The best guess at a cell: a category's likeliest level, or a quantity's mean.
    pub fn guess(&self, column: usize, CellEstimate { weight, sums }: &CellEstimate) -> f64 {
        let means = Vec::from_iter(sums.iter().map(|sum| sum / weight));
        match &self.codes[column] {
            Code::Category(category) => category.guess(&means),
            Code::Quantity(quantity) => quantity.rounded(means[0]),
            Code::Scaled => f64::NAN,
        }
    }
}
