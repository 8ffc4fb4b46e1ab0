//! The L2-SVM, one class against the rest: minimises ½‖w‖² + C · mean(max(0, 1 − y w·x)²).
//!
//! As in liblinear, the bias is the weight of a constant feature. The method is nonlinear conjugate
//! gradients with an exact line search, preconditioned by the features' principal components. All
//! classes share each pass over the features. The objective is 1-strongly convex, so it is within
//! ½‖gradient‖² of its minimum, and that bound is the test of convergence.

use burn::prelude::*;
use harmonium_kernels::{Stream, Term, add_products, normal, product, to_array};
use ndarray::{Array1, Array2, ArrayView1, Axis, Zip, s};

use crate::{
    ClassifyError,
    eigen::orthonormalise,
    features::{Features, eigen},
};

/// The share of the objective by which it may exceed its minimum.
const TOLERANCE: f64 = 5e-4;
const MAX_ITERATIONS: usize = 2000;
/// The most principal components in the preconditioner.
const RANK: usize = 512;
/// The principal components are estimated from about this many rows.
const SAMPLE: usize = 12_000;

/// What stays the same from one C or fold to the next.
pub struct Solver<'a> {
    features: &'a Features,
    /// ±1, with shape `[classes, rows]`.
    signs: Array2<f64>,
    /// Orthonormal columns, `[width, rank]`, and the features' variance along each.
    components: (Tensor<2>, Vec<f64>),
}

pub struct Solution {
    /// `[classes, width + 1]`, with the biases last.
    pub planes: Array2<f64>,
    /// The sum of the classes' objectives.
    pub objective: f64,
    pub converged: bool,
}

impl<'a> Solver<'a> {
    pub fn new(
        features: &'a Features,
        labels: &[usize],
        classes: usize,
    ) -> Result<Self, ClassifyError> {
        let signs = Array2::from_shape_fn([classes, labels.len()], |(class, row)| {
            if labels[row] == class { 1.0 } else { -1.0 }
        });
        Ok(Self { features, signs, components: principal_components(features)? })
    }

    /// Solves for rows with these weights, of which the loss is the weighted mean.
    pub fn solve(&self, weights: &[f64], c: f64) -> Solution {
        let costs = Array1::from(weights.to_vec()) * (c / weights.iter().sum::<f64>());
        let mut planes = Array2::<f64>::zeros([self.signs.nrows(), self.features.width() + 1]);
        // 1 − y w·x, for each class and row.
        let mut slacks = Array2::<f64>::ones(self.signs.dim());
        let mut previous: Option<(Array2<f64>, Array2<f64>, Array1<f64>)> = None;
        let mut objective = f64::INFINITY;

        for _ in 0..MAX_ITERATIONS {
            let pulls = slacks.mapv(|slack| slack.max(0.0)) * &costs;
            objective = planes.pow2().sum() / 2.0 + (&pulls * &slacks).sum();
            let gradient = &planes - self.features.combine((&pulls * &self.signs).view()) * 2.0;
            if gradient.pow2().sum() / 2.0 <= TOLERANCE * objective {
                return Solution { planes, objective, converged: true };
            }

            let curvatures = slacks.mapv(|slack| f64::from(slack > 0.0)).dot(&costs) * 2.0;
            let descent = self.precondition(&gradient, &curvatures);
            let dots = |a: &Array2<f64>, b: &Array2<f64>| (a * b).sum_axis(Axis(1));
            let mut direction = -&descent;
            if let Some((last_gradient, last_direction, last_size)) = previous {
                // Polak and Ribière's factor, which restarts by itself when progress stalls.
                let factors = (dots(&descent, &(&gradient - last_gradient)) / last_size)
                    .mapv(|factor| factor.max(0.0));
                direction += &(last_direction * factors.insert_axis(Axis(1)));
            }

            let changes = self.features.scores(direction.view()) * &self.signs;
            for class in 0..planes.nrows() {
                let step = line_search(
                    planes.row(class),
                    direction.row(class),
                    slacks.row(class),
                    changes.row(class),
                    costs.view(),
                );
                planes.row_mut(class).scaled_add(step, &direction.row(class));
                slacks.row_mut(class).scaled_add(-step, &changes.row(class));
            }
            let size = dots(&descent, &gradient) + f64::MIN_POSITIVE;
            previous = Some((gradient, direction, size));
        }
        Solution { planes, objective, converged: false }
    }

    /// Divides by I + curvature · covariance, with every variance past the known ones taken to be
    /// the least of those.
    fn precondition(&self, gradient: &Array2<f64>, curvatures: &Array1<f64>) -> Array2<f64> {
        let (vectors, variances) = &self.components;
        let width = self.features.width();
        let least = variances.iter().copied().fold(f64::INFINITY, f64::min);
        let inverse = |class: usize, variance: f64| 1.0 / (1.0 + curvatures[class] * variance);

        let mut along = to_array(product(
            self.features.upload(gradient.slice(s![.., ..width])),
            vectors.clone(),
        ))
        .mapv(f64::from);
        along.indexed_iter_mut().for_each(|((class, component), value)| {
            *value *= inverse(class, variances[component]) - inverse(class, least)
        });
        let correction = to_array(product(self.features.upload(along.view()), vectors.clone().t()));
        Array2::from_shape_fn(gradient.dim(), |(class, column)| {
            match correction.get([class, column]) {
                Some(&correction) => {
                    gradient[[class, column]] * inverse(class, least) + f64::from(correction)
                }
                None => gradient[[class, column]] * inverse(class, 1.0),
            }
        })
    }
}

/// The step that minimises the objective along a direction. The slope is piecewise linear in the
/// step, so Newton's method, kept within a bracket, ends in a few rounds.
fn line_search(
    plane: ArrayView1<'_, f64>,
    direction: ArrayView1<'_, f64>,
    slacks: ArrayView1<'_, f64>,
    changes: ArrayView1<'_, f64>,
    costs: ArrayView1<'_, f64>,
) -> f64 {
    let (along, length) = (plane.dot(&direction), direction.dot(&direction) + f64::MIN_POSITIVE);
    let (mut step, mut bracket) = (0.0, [f64::NEG_INFINITY, f64::INFINITY]);
    for _ in 0..30 {
        let start = (along + step * length, length);
        let (slope, curvature) = Zip::from(slacks).and(changes).and(costs).fold(
            start,
            |(slope, curvature), slack, change, cost| {
                let slack = slack - step * change;
                let pull = 2.0 * cost * change * f64::from(slack > 0.0);
                (slope - pull * slack, curvature + pull * change)
            },
        );
        bracket[usize::from(slope > 0.0)] = step;
        let next = step - slope / curvature;
        if (next - step).abs() <= 1e-3 * next.abs() {
            return next;
        }
        step = if (bracket[0]..=bracket[1]).contains(&next) {
            next
        } else {
            (bracket[0] + bracket[1]) / 2.0
        };
    }
    step
}

/// The leading principal components, by two rounds of subspace iteration if the features are wide.
fn principal_components(features: &Features) -> Result<(Tensor<2>, Vec<f64>), ClassifyError> {
    let sample: Vec<&Tensor<2>> =
        features.chunks.iter().step_by(features.rows().div_ceil(SAMPLE)).collect();
    let scale = 1.0 / sample.iter().map(|chunk| chunk.dims()[0]).sum::<usize>() as f32;
    let (width, device) = (features.width(), features.mean.device());
    let mean_product = |shape: [usize; 2], factors: &dyn Fn(Tensor<2>) -> [Tensor<2>; 2]| {
        sample.iter().fold(Tensor::zeros(shape, &device), |sum, &chunk| {
            let [left, right] = factors(chunk.clone());
            add_products(sum, 1.0, vec![Term { scale, left: left.t(), right }])
        })
    };
    if width <= 2 * RANK {
        let (variances, vectors) =
            eigen(mean_product([width, width], &|chunk| [chunk.clone(), chunk]))?;
        return Ok((features.upload(vectors.view()), variances));
    }

    let mut basis = normal(
        Tensor::zeros([width, RANK], &device),
        Tensor::ones([RANK], &device),
        Stream::new(0),
    );
    for _ in 0..2 {
        let image = to_array(mean_product([width, RANK], &|chunk| {
            [chunk.clone(), product(chunk, basis.clone())]
        }));
        let mut columns =
            Vec::from_iter(image.columns().into_iter().map(|column| column.mapv(f64::from)));
        orthonormalise(&mut columns);
        basis =
            features.upload(Array2::from_shape_fn([width, RANK], |(i, j)| columns[j][i]).view());
    }
    let (variances, rotation) = eigen(mean_product([RANK, RANK], &|chunk| {
        std::array::repeat(product(chunk, basis.clone()))
    }))?;
    Ok((product(basis, features.upload(rotation.view())), variances))
}
