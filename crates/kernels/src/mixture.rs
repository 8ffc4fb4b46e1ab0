//! Which data row gave these unit states? The posterior of a mixture of independent coins.
//!
//! Each row of the data is one component, and gives each unit a probability of being on. As units
//! are observed one by one, a row's weight is the likelihood of the states seen so far.

use std::ops::Range;

use burn::tensor::Tensor;
use ndarray::{Array2, Array3, Axis};

use crate::{fast_path, product, select_rows, to_array, to_vec, vector};

/// The components of the mixture, with rows that belong together lying side by side.
#[derive(Clone, Debug)]
pub struct Mixture {
    /// The probability of each unit in each row, strictly between 0 and 1: `[units, rows]`.
    pub probabilities: Tensor<2>,
    /// Ranges that cover the rows in order. Weights are summed over each.
    pub groups: Vec<Range<usize>>,
    /// Ranges of rows over which the probabilities of unobserved units are summed.
    pub classes: Vec<Range<usize>>,
}

/// A unit and the state in which it was seen.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    /// The unit's number.
    pub unit: usize,
    /// Whether it was on.
    pub on: bool,
}

/// Sums of row weights after none, one, two and so on of the observations.
#[derive(Clone, Debug)]
pub struct Posterior {
    /// For each step, the logarithm of the factor that turns its weights into likelihoods.
    pub log_scales: Vec<f64>,
    /// Σ weight: `[steps, groups]`.
    pub masses: Array2<f32>,
    /// Σ weight · P(probe is on): `[classes, steps, probes]`.
    pub probe_masses: Array3<f32>,
}

impl Mixture {
    /// Follows the weights of every row but `left_out` through `observations`. `probes` are the
    /// units whose next state is of interest, and may be none.
    pub fn posterior(
        &self,
        observations: &[Observation],
        left_out: usize,
        probes: &[usize],
    ) -> Posterior {
        crate::Stop::check();
        fast_path!(self.probabilities, posterior(self, observations, left_out, probes));
        let device = self.probabilities.device();
        let rows = self.probabilities.dims()[1];
        let units: Vec<usize> = observations.iter().map(|seen| seen.unit).collect();
        let off: Vec<f32> = observations.iter().map(|seen| f32::from(!seen.on)).collect();
        let off = vector(off, &device).unsqueeze_dim::<2>(1);
        let likelihoods = (select_rows(self.probabilities.clone(), &units) - off).abs().log();
        let start = Tensor::<2>::zeros([1, rows], &device)
            .slice_fill([0..1, left_out..left_out + 1], -1e30);

        // A triangular matrix adds up the steps in one product.
        let steps = observations.len() + 1;
        let running = Tensor::<2>::ones([steps, steps], &device).tril(0);
        let log_weights = product(running, Tensor::cat(vec![start, likelihoods], 0));
        let log_scales = log_weights.clone().max_dim(1);
        let weights = (log_weights - log_scales.clone()).clamp_min(-80.0).exp();
        let sums = self.groups.iter().map(|group| columns(&weights, group).sum_dim(1));
        Posterior {
            log_scales: to_vec(log_scales).into_iter().map(f64::from).collect(),
            masses: to_array(Tensor::cat(sums.collect(), 1)),
            probe_masses: self.probe_masses(&weights, probes),
        }
    }

    fn probe_masses(&self, weights: &Tensor<2>, probes: &[usize]) -> Array3<f32> {
        let mut masses = Array3::zeros([self.classes.len(), weights.dims()[0], probes.len()]);
        if !probes.is_empty() {
            let probes = select_rows(self.probabilities.clone(), probes);
            for (class, mut mass) in self.classes.iter().zip(masses.axis_iter_mut(Axis(0))) {
                mass.assign(&to_array(product(
                    columns(weights, class),
                    columns(&probes, class).t(),
                )));
            }
        }
        masses
    }
}

fn columns(matrix: &Tensor<2>, range: &Range<usize>) -> Tensor<2> {
    matrix.clone().narrow(1, range.start, range.len())
}
