//! What the weights of annealing runs say about ln Z.

use super::{effective_sample_size, log_mean_exp, mean_and_deviation};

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

impl Estimate {
    /// From runs that ended at the model, whose weights have the mean Z.
    pub(crate) fn forward(log_weights: &[f64]) -> Self {
        let log_partition = log_mean_exp(log_weights);
        let ratios = Vec::from_iter(log_weights.iter().map(|own| (own - log_partition).exp()));
        Self::new(log_partition, mean_and_deviation(&ratios).1, log_weights)
    }

    /// From runs that went from rows of data to a base with this ln Z. Each row gives a bound of
    /// its own, so their logarithms are averaged.
    pub(crate) fn reverse(base_log_partition: f64, log_weights: &[f64]) -> Self {
        let (mean, deviation) = mean_and_deviation(log_weights);
        Self::new(base_log_partition - mean, deviation, log_weights)
    }

    fn new(log_partition: f64, deviation: f64, log_weights: &[f64]) -> Self {
        Self {
            log_partition,
            log_partition_se: deviation / (log_weights.len() as f64).sqrt(),
            effective_sample_size: effective_sample_size(log_weights),
        }
    }
}
