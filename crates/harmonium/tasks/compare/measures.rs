//! How two sets of scaled rows differ.

use burn::prelude::*;
use harmonium_kernels::{Stream, product, select_rows, to_array, to_vec};
use harmonium_models::Components;
use ndarray::{Array1, ArrayView1};
use serde::Serialize;

/// The most columns whose covariances are compared.
const COLUMNS: usize = 1000;
/// The most rows on each side whose neighbours are sought.
const NEIGHBOURED: usize = 2000;

/// How samples differ from data.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Likeness {
    /// The distance between the two mean rows, in standard deviations of the data. 0 is best.
    pub mean_error: f64,
    /// Over pairs of columns, the correlation between the two sides' covariances. 1 is best. There
    /// is none for fewer than three columns, or if one side's covariances are all alike.
    pub covariance_correlation: Option<f64>,
    /// Along the data's first principal components, the greatest difference between the shares of
    /// each side that lie below some point. 0 is best, and a missing cluster gives about its share.
    pub component_gap: f64,
    /// How often a row's nearest neighbour is from its own side. 0.5 is best, and 1 means that
    /// samples are easily told from data.
    pub nearest_neighbour_accuracy: f64,
    /// How often a sample is nearer to the data than a row of the data is to the rest. 0.5 is best,
    /// and 1 means copies.
    pub nearness: f64,
}

impl Likeness {
    /// The rows of both sides are in random order.
    pub(super) fn of(data: &Tensor<2>, samples: &Tensor<2>, components: &Components) -> Self {
        let sides = [data, samples];
        let means = sides.map(|rows| rows.clone().mean_dim(0));
        let squares = |rows: Tensor<2>| rows.square().mean().into_scalar::<f64>();
        let variance = squares(data.clone() - means[0].clone()).max(1e-12);
        let places = sides.map(|rows| to_array(components.project(rows.clone())));
        let gaps = places[0].columns().into_iter().zip(places[1].columns());

        let count = data.dims()[0].min(samples.dims()[0]).min(NEIGHBOURED);
        let [some_data, some_samples] = sides.map(|rows| rows.clone().narrow(0, 0, count));
        let own_side =
            [[&some_data, &some_samples], [&some_samples, &some_data]].map(|[own, other]| {
                let pairs = nearest(own, own, true).into_iter().zip(nearest(own, other, false));
                pairs.map(|(own, other)| is_below(own, other)).sum::<f64>()
            });
        let (theirs, usual) =
            (nearest(&some_samples, data, false), nearest(&some_data, data, true));
        let nearer = theirs.iter().flat_map(|&a| usual.iter().map(move |&b| is_below(a, b)));
        Self {
            mean_error: (squares(means[1].clone() - means[0].clone()) / variance).sqrt(),
            covariance_correlation: correlation(sides.map(covariances)),
            component_gap: gaps.map(|(a, b)| greatest_gap(a, b)).fold(0.0, f64::max),
            nearest_neighbour_accuracy: (own_side[0] + own_side[1]) / (2 * count) as f64,
            nearness: nearer.sum::<f64>() / (count * count) as f64,
        }
    }
}

/// 1 or 0, or a half for a tie.
fn is_below(a: f32, b: f32) -> f64 {
    if (a - b).abs() <= 1e-5 * a.max(b) { 0.5 } else { f64::from(a < b) }
}

/// The covariance of each pair of some columns, always the same ones.
pub fn covariances(rows: &Tensor<2>) -> Array1<f64> {
    let [count, width] = rows.dims();
    let columns = select_rows(rows.clone().t(), &Stream::new(0).subset(COLUMNS, width));
    let centred = columns.clone() - columns.mean_dim(1);
    let all = to_array(product(centred.clone(), centred.t()) / count as f32);
    all.indexed_iter().filter(|((a, b), _)| a < b).map(|(_, &value)| f64::from(value)).collect()
}

fn correlation(sides: [Array1<f64>; 2]) -> Option<f64> {
    let [a, b] = sides.map(|values| &values - values.mean().unwrap_or(0.0));
    Some(a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt()).filter(|found| found.is_finite())
}

/// Kolmogorov and Smirnov's distance.
fn greatest_gap(a: ArrayView1<'_, f32>, b: ArrayView1<'_, f32>) -> f64 {
    let steps = |side: ArrayView1<'_, f32>, sign: f64| {
        Vec::from_iter(side.iter().map(|&place| (place, sign / side.len() as f64)))
    };
    let mut all = [steps(a, 1.0), steps(b, -1.0)].concat();
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    let gaps = all.chunk_by(|a, b| b.0 - a.0 <= 1e-5).scan(0.0, |gap: &mut f64, tied| {
        *gap += tied.iter().map(|(_, step)| step).sum::<f64>();
        Some(gap.abs())
    });
    gaps.fold(0.0, f64::max)
}

/// Each row's squared distance to the nearest of the `others`. If it `is_among` them, at its own
/// number, that one is passed over.
fn nearest(rows: &Tensor<2>, others: &Tensor<2>, is_among: bool) -> Vec<f32> {
    const BLOCK: usize = 500;
    let [own, theirs] = [rows, others].map(|rows| to_vec(rows.clone().square().sum_dim(1)));
    let mut distances = Vec::new();
    for block in rows.clone().split(BLOCK, 0) {
        for products in to_array(product(block, others.clone().t())).rows() {
            let row = distances.len();
            let all = products.iter().zip(&theirs).map(|(product, theirs)| theirs - 2.0 * product);
            let all = all.enumerate().filter(|&(other, _)| !is_among || other != row);
            let least = own[row] + all.fold(f32::INFINITY, |least, (_, value)| least.min(value));
            // Rounding leaves about this much between equal rows.
            distances.push(if least < 2e-6 * own[row] { 0.0 } else { least });
        }
    }
    distances
}
