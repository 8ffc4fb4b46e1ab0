//! Annealed importance sampling (Neal 2001), forwards and in reverse (Burda and others 2015).
//!
//! Chains walk the [`Path`] between independent units, whose Z is known, and the model. The product
//! of their probability ratios along the way is an unbiased estimate of the ratio of the two Zs.

use burn::prelude::*;
use harmonium_kernels::{Stream, select_rows};

use super::{log_sum_exp, to_doubles};
use crate::{BinaryUnits, Rbm, Units, path::Path};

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

/// An estimate of ln Z.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Estimate {
    /// ln Z.
    pub log_partition: f64,
    /// Its standard error, from the spread of the runs. It cannot see modes that every run missed.
    pub log_partition_se: f64,
    /// (Σw)²/Σw²: the number of equally weighted runs that would be as informative.
    pub effective_sample_size: f64,
}

impl<V: Units, H: BinaryUnits> Rbm<V, H> {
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
        let path = Path::for_walking(self, means);
        let start = path.base_sample(annealing.runs, stream.named("start"));
        let log_weights = walk(&path, start, annealing.steps, |progress| progress, stream);
        let log_mean = log_sum_exp(&log_weights) - (log_weights.len() as f64).ln();
        let weights: Vec<f64> =
            log_weights.iter().map(|log_weight| (log_weight - log_mean).exp()).collect();
        Estimate {
            log_partition: path.base_log_partition() + log_mean,
            log_partition_se: mean_and_error(&weights).1,
            effective_sample_size: effective_sample_size(&log_weights),
        }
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
        let path = Path::for_walking(self, means);
        let order = stream.named("start").permutation(rows.dims()[0]);
        let start =
            select_rows(rows, &Vec::from_iter(order.into_iter().cycle().take(annealing.runs)));
        let log_weights = walk(&path, start, annealing.steps, |progress| 1.0 - progress, stream);
        // Each row gives a lower bound of its own, so their logarithms are averaged.
        let (mean, log_partition_se) = mean_and_error(&log_weights);
        Estimate {
            log_partition: path.base_log_partition() - mean,
            log_partition_se,
            effective_sample_size: effective_sample_size(&log_weights),
        }
    }
}

/// Takes chains along the path, and returns the logarithms of their weights.
fn walk<V: Units, H: BinaryUnits>(
    path: &Path<'_, V, H>,
    mut visible: Tensor<2>,
    steps: usize,
    position: impl Fn(f32) -> f32,
    stream: Stream,
) -> Vec<f64> {
    let (runs, device) = (visible.dims()[0], visible.device());
    // Modes separate and mixing slows as β nears 1, so the steps get shorter there.
    let beta = |step: usize| {
        let x = position(step as f32 / steps as f32);
        Tensor::<2>::full([runs, 1], x * (1.8 - 0.8 * x), &device)
    };
    let (mut log_weights, mut before) = (Tensor::<1>::zeros([runs], &device), beta(0));
    for step in 1..=steps {
        let (coupling, now, stream) = (path.couple(visible), beta(step), stream.at(step));
        log_weights = log_weights + path.log_ratio(&coupling, &before, &now);
        visible = path.sample_visible(path.sample_hidden(coupling, &now, stream), &now, stream);
        before = now;
    }
    to_doubles(log_weights)
}

fn mean_and_error(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (
        mean,
        (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count * (count - 1.0)))
            .sqrt(),
    )
}

fn effective_sample_size(log_weights: &[f64]) -> f64 {
    let doubled: Vec<f64> = log_weights.iter().map(|log_weight| 2.0 * log_weight).collect();
    (2.0 * log_sum_exp(log_weights) - log_sum_exp(&doubled)).exp()
}
