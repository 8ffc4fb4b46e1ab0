//! Annealed importance sampling (Neal 2001), forwards and in reverse (Burda and others 2015).
//!
//! Chains walk the [`Path`] between independent units, whose Z is known, and the model. The product
//! of their probability ratios along the way is an unbiased estimate of the ratio of the two Zs.
//! Where the chains follow rounded weights, one more ratio leads from those to the true ones.

use burn::prelude::*;
use harmonium_kernels::{Route, Stream, select_rows};

use super::{Estimate, to_doubles};
use crate::{HiddenUnits, Rbm, Units, path::Path};

/// The effort spent on annealing.
#[derive(Clone, Copy, Debug, derive_setters::Setters)]
#[non_exhaustive]
pub struct Annealing {
    /// Independent chains: 100 by default, and at least 2.
    pub runs: usize,
    /// Steps from one end of the path to the other: 20,000 by default. More steps do more for a
    /// poor estimate than more runs do.
    pub steps: usize,
}

impl Default for Annealing {
    fn default() -> Self {
        Self { runs: 100, steps: 20_000 }
    }
}

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    /// Estimates ln Z, starting from independent units that match `rows`. When it errs, it tends
    /// to be too low, which flatters the model.
    pub fn anneal(&self, rows: Tensor<2>, annealing: Annealing, stream: Stream) -> Estimate {
        self.anneal_from(self.means(rows), annealing, stream)
    }

    /// The same, from independent units with these mean states, visible and hidden.
    pub(crate) fn anneal_from(
        &self,
        means: [Tensor<1>; 2],
        annealing: Annealing,
        stream: Stream,
    ) -> Estimate {
        let rounded = self.rounded(annealing.runs);
        let path = Path::for_walking(&rounded, means);
        let start = path.base_sample(annealing.runs, stream.named("start"));
        let (end, log_weights) = walk(&path, start, annealing.steps, |progress| progress, stream);
        let base = path.base_log_partition();
        let log_weights = added(log_weights, rounded.log_ratio_to(self, end));
        Estimate::forward(&Vec::from_iter(log_weights.into_iter().map(|own| base + own)))
    }

    /// Estimates ln Z by melting some of `rows` down to independent units. When it errs, it tends
    /// to be too high, so the two directions usually bracket the truth.
    pub fn anneal_in_reverse(
        &self,
        rows: Tensor<2>,
        annealing: Annealing,
        stream: Stream,
    ) -> Estimate {
        self.melt_to(self.means(rows.clone()), rows, annealing, stream)
    }

    /// The same, down to independent units with these mean states.
    pub(crate) fn melt_to(
        &self,
        means: [Tensor<1>; 2],
        rows: Tensor<2>,
        annealing: Annealing,
        stream: Stream,
    ) -> Estimate {
        let rounded = self.rounded(annealing.runs);
        let path = Path::for_walking(&rounded, means);
        let order = stream.named("start").permutation(rows.dims()[0]);
        let start =
            select_rows(rows, &Vec::from_iter(order.into_iter().cycle().take(annealing.runs)));
        let rounding = self.log_ratio_to(&rounded, start.clone());
        let (_, log_weights) =
            walk(&path, start, annealing.steps, |progress| 1.0 - progress, stream);
        Estimate::reverse(path.base_log_partition(), &added(log_weights, rounding))
    }

    /// How much each row's unnormalised log-probability rises under a model with other weights.
    fn log_ratio_to(&self, other: &Self, rows: Tensor<2>) -> Tensor<1> {
        let normalizer = |rbm: &Self| rbm.hidden.log_normalizer(rbm.hidden_input(rows.clone()));
        normalizer(other) - normalizer(self)
    }
}

/// Takes chains along the path, and returns their last visible states and the logarithms of their
/// weights.
fn walk<V: Units, H: HiddenUnits>(
    path: &Path<'_, V, H>,
    visible: Tensor<2>,
    steps: usize,
    position: impl Fn(f32) -> f32 + Sync,
    stream: Stream,
) -> (Tensor<2>, Vec<f64>) {
    let (runs, steps) = (visible.dims()[0], steps.max(1));
    // Modes separate and mixing slows as β nears 1, so the steps get shorter there.
    let beta = |step: usize| {
        let x = position(step as f32 / steps as f32);
        x * (1.8 - 0.8 * x)
    };
    // A walk starts from hidden states, so the first half of its first step is taken here.
    let (coupling, [before, now]) =
        (path.couple(visible), [0, 1].map(|step| path.everywhere(beta(step), runs)));
    let first = path.log_ratio(&coupling, &before, &now);
    let hidden = path.sample_hidden(coupling, &now, stream.at(0));
    let (end, rest) =
        path.walk(hidden, Route { steps, beta: &|step| beta(step + 1), stream }, true);
    (end, added(rest, first))
}

fn added(sums: Vec<f64>, terms: Tensor<1>) -> Vec<f64> {
    sums.into_iter().zip(to_doubles(terms)).map(|(sum, term)| sum + term).collect()
}
