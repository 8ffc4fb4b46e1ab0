//! How good an RBM is as a distribution: its partition function Z, exact or estimated, and the
//! pseudo-likelihood, which does without it.

mod annealing;
mod estimate;
mod exact;
mod pseudo;

use harmonium_kernels::to_vec;

pub use self::{annealing::Annealing, estimate::Estimate, exact::MAX_STATES};

pub fn to_doubles(tensor: burn::tensor::Tensor<1>) -> Vec<f64> {
    to_vec(tensor).into_iter().map(f64::from).collect()
}

pub fn log_sum_exp(terms: &[f64]) -> f64 {
    let largest = terms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    largest + terms.iter().map(|term| (term - largest).exp()).sum::<f64>().ln()
}

pub fn log_mean_exp(terms: &[f64]) -> f64 {
    log_sum_exp(terms) - (terms.len() as f64).ln()
}

/// The mean and the sample standard deviation.
pub fn mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt())
}

/// (Σw)²/Σw²: the number of equal weights that would be as informative.
pub fn effective_sample_size(log_weights: &[f64]) -> f64 {
    let doubled: Vec<f64> = log_weights.iter().map(|log_weight| 2.0 * log_weight).collect();
    (2.0 * log_sum_exp(log_weights) - log_sum_exp(&doubled)).exp()
}
