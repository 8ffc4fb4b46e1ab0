//! A small mixture of independent units: a baseline that knows of clusters, and nothing else.

use harmonium_kernels::{Stream, matrix, product, to_array};
use harmonium_models::{Examples, States};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::statistics::{MEASURED_ROWS, fixed_sample};

/// The most components. Each has at least 20 rows, on average.
const COMPONENTS: usize = 10;
const ROUNDS: usize = 20;

/// A mixture of scaled rows.
#[derive(Clone, Debug)]
pub struct Mixture {
    /// The number of rows that each component explains.
    pub counts: Array1<f32>,
    /// Shape `[components, width]`.
    pub means: Array2<f32>,
    /// The same shape, for real units alone.
    pub variances: Option<Array2<f32>>,
}

impl Mixture {
    /// Fits some of the rows by expectation maximisation, from components centred on random ones.
    pub fn fit(examples: &Examples, states: &States) -> Self {
        let most = MEASURED_ROWS.min((1 << 22) / examples.width()).max(100);
        let rows = fixed_sample(examples, most).all().inputs;
        let (length, device, values) = (rows.dims()[0], rows.device(), to_array(rows.clone()));
        let count = (length / 20).clamp(1, COMPONENTS);
        let (mean, variance) =
            (values.sum_axis(Axis(0)) / length as f32, values.var_axis(Axis(0), 0.0));
        let squares = states.has_density().then(|| rows.clone().square());

        let seeds = values.select(Axis(0), &Stream::new(0).subset(count, length));
        let start = Self {
            counts: Array1::ones(count) * length as f32,
            variances: squares.as_ref().map(|_| Array2::zeros(seeds.dim()) + &variance),
            means: (seeds + &mean) / 2.0,
        };
        (0..ROUNDS).fold(start, |mixture, _| {
            let shares = mixture.explain(values.view(), states).0;
            let counts = shares.sum_axis(Axis(0));
            let shares = matrix(shares.t().iter().copied().collect(), [count, length], &device);
            // Each component has one more row, which is like the whole data.
            let average = |rows: &burn::Tensor<2>, whole: &Array1<f32>| {
                (to_array(product(shares.clone(), rows.clone())) + whole)
                    / (&counts + 1.0).insert_axis(Axis(1))
            };
            let means = average(&rows, &mean);
            let variances = squares.as_ref().map(|squares| {
                let spread = average(squares, &(&variance + &mean * &mean)) - &means * &means;
                spread.mapv(|variance| variance.max(0.0))
            });
            Self { counts, means, variances }
        })
    }

    /// The share of each row that each component explains, and each row's log-likelihood.
    pub fn explain(&self, rows: ArrayView2<'_, f32>, states: &States) -> (Array2<f32>, Vec<f64>) {
        let total = self.counts.sum();
        let mut constants = self.counts.mapv(|count| f64::from(count / total).max(1e-12).ln());
        let [mut slopes, mut curvatures] = [(); 2].map(|()| Array2::zeros(self.means.dim()));
        for (place @ (component, _), &mean) in self.means.indexed_iter() {
            let variance = self.variances.as_ref().map_or(0.0, |variances| variances[place]);
            let (mean, count) = (f64::from(mean), total as usize);
            let [constant, slope, curvature] = states.independent(mean, variance.into(), count);
            constants[component] += constant - mean * (slope - mean * curvature);
            (slopes[place], curvatures[place]) = (slope - 2.0 * mean * curvature, curvature);
        }
        let rows = rows.mapv(f64::from);
        let mut scores = rows.dot(&slopes.t()) + constants;
        if self.variances.is_some() {
            scores += &rows.mapv(|value| value * value).dot(&curvatures.t());
        }
        let normalise = |mut scores: ndarray::ArrayViewMut1<'_, f64>| {
            let best = scores.fold(f64::NEG_INFINITY, |best, &score| best.max(score));
            scores.mapv_inplace(|score| (score - best).max(-40.0).exp());
            let sum = scores.sum();
            scores /= sum;
            best + sum.ln()
        };
        let log_likelihoods = scores.rows_mut().into_iter().map(normalise).collect();
        (scores.mapv(|share| share as f32), log_likelihoods)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_far_patterns_cost_one_bit_and_probabilities_sum_to_one() {
        let device = harmonium_kernels::every_device().unwrap().remove(0);
        let states = States::Binary { units: 4, off: 0.0, on: 1.0 };
        let rows = [1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0].repeat(2000);
        let mixture = Mixture::fit(&Examples::new(matrix(rows, [4000, 4], &device)), &states);
        let all = Array2::from_shape_fn([16, 4], |(row, column)| (row >> column & 1) as f32);
        let probabilities = Array1::from(mixture.explain(all.view(), &states).1).mapv(f64::exp);
        assert!((probabilities.sum() - 1.0).abs() < 1e-4);
        assert!((probabilities[3] - 0.5).abs() < 0.01 && (probabilities[12] - 0.5).abs() < 0.01);
    }
}
