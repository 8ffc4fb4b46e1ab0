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
        let (length, device, values) = (rows.dims()[0], rows.device(), to_array(rows));
        let (count, [known, is_known]) =
            ((length / 20).clamp(1, COMPONENTS), known(values.view(), states));
        let squares = states.has_density().then(|| &known * &known);
        let whole = |rows: &Array2<f32>| {
            rows.sum_axis(Axis(0)) / is_known.sum_axis(Axis(0)).mapv(|count| count.max(1.0))
        };
        let (mean, mean_square) = (whole(&known), squares.as_ref().map(whole));
        let seeds = Stream::new(0).subset(count, length);
        let seeds =
            known.select(Axis(0), &seeds) + (1.0 - is_known.select(Axis(0), &seeds)) * &mean;
        let start = Self {
            counts: Array1::ones(count) * length as f32,
            variances: (mean_square.as_ref())
                .map(|square| Array2::zeros(seeds.dim()) + square - &mean * &mean),
            means: (seeds + &mean) / 2.0,
        };
        let upload = |rows: ArrayView2<'_, f32>| {
            matrix(rows.iter().copied().collect(), rows.dim().into(), &device)
        };
        let (squares, [known, is_known]) = (
            squares.map(|all| upload(all.view())),
            [known, is_known].map(|all| upload(all.view())),
        );
        (0..ROUNDS).fold(start, |mixture, _| {
            let shares = mixture.explain(values.view(), states).0;
            let (counts, shares) = (shares.sum_axis(Axis(0)), upload(shares.t()));
            let sum = |rows: &burn::Tensor<2>| to_array(product(shares.clone(), rows.clone()));
            // Each component has one more row, which is like the whole data.
            let seen = sum(&is_known) + 1.0;
            let means = (sum(&known) + &mean) / &seen;
            let variances = squares.as_ref().zip(mean_square.as_ref()).map(|(squares, whole)| {
                ((sum(squares) + whole) / &seen - &means * &means)
                    .mapv(|variance| variance.max(0.0))
            });
            Self { counts, means, variances }
        })
    }

    /// The share of each row that each component explains, and each row's log-likelihood.
    pub fn explain(&self, rows: ArrayView2<'_, f32>, states: &States) -> (Array2<f32>, Vec<f64>) {
        let total = self.counts.sum();
        let priors = self.counts.mapv(|count| f64::from(count / total).max(1e-12).ln());
        let [mut constants, mut slopes, mut curvatures] =
            std::array::repeat(Array2::zeros(self.means.dim()));
        for (place @ (_, column), &mean) in self.means.indexed_iter() {
            let variance = self.variances.as_ref().map_or(0.0, |variances| variances[place]);
            let (mean, count) = (f64::from(mean), total as usize);
            let [constant, slope, curvature] =
                states.independent(column, mean, variance.into(), count);
            constants[place] = constant - mean * (slope - mean * curvature);
            (slopes[place], curvatures[place]) = (slope - 2.0 * mean * curvature, curvature);
        }
        let [rows, is_known] = known(rows, states).map(|all| all.mapv(f64::from));
        let mut scores = rows.dot(&slopes.t()) + priors;
        match is_known.iter().all(|&is| is == 1.0) {
            true => scores += &constants.sum_axis(Axis(1)),
            false => scores += &is_known.dot(&constants.t()),
        }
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

/// The values that count, with zeros for the others, and 1 for each that counts.
fn known(rows: ArrayView2<'_, f32>, states: &States) -> [Array2<f32>; 2] {
    let mut rows = rows.as_standard_layout().into_owned();
    rows.rows_mut()
        .into_iter()
        .filter_map(|row| row.into_slice())
        .for_each(|row| states.blank_unused(row));
    [rows.mapv(|x| if x.is_nan() { 0.0 } else { x }), rows.mapv(|x| f32::from(!x.is_nan()))]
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
