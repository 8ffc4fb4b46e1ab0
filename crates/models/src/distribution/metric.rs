//! From a gradient to a step that suits the data: roughly the natural gradient.
//!
//! The likelihood curves most sharply along each layer's mean and its first principal components,
//! where a small step shifts the weight of whole clusters. Taking out the means and damping those
//! components lets every other direction learn many times faster.

use burn::prelude::*;
use harmonium_kernels::{Term, add_products, product, vector};

use crate::{BinaryUnits, Components, Rbm, Units};

/// The components of each layer that are damped: to the variance of the last one, or of a fair coin.
const DAMPED: usize = 32;

/// A change in the weights, and in the input of each visible and each hidden unit. A gradient has the
/// same form.
pub struct Change {
    pub weight: Tensor<2>,
    /// Each has shape `[1, units]`.
    pub inputs: [Tensor<2>; 2],
}

/// The stiff directions of one layer.
struct Damper {
    /// Shape `[1, units]`.
    mean: Tensor<2>,
    /// Shape `[count, units]`. Each one's squared length is the share of it that is taken away.
    directions: Tensor<2>,
}

impl Damper {
    fn new(states: Tensor<2>) -> Self {
        let Components { mean, directions, variances } = Components::of(states, DAMPED);
        let level = variances.iter().copied().fold(f32::INFINITY, f32::min).max(0.25);
        let lengths = variances.iter().map(|variance| (1.0 - level / variance).max(0.0).sqrt());
        let lengths = vector(lengths.collect(), &mean.device());
        Self { mean: mean.unsqueeze(), directions: directions * lengths.unsqueeze_dim(1) }
    }

    /// Damps each row.
    fn rows(&self, rows: Tensor<2>) -> Tensor<2> {
        let (left, right) = (product(rows.clone(), self.directions.clone().t()), &self.directions);
        add_products(rows, 1.0, vec![Term { scale: -1.0, left, right: right.clone() }])
    }

    /// Damps each column.
    fn columns(&self, columns: Tensor<2>) -> Tensor<2> {
        let (left, right) = (&self.directions, product(self.directions.clone(), columns.clone()));
        add_products(columns, 1.0, vec![Term { scale: -1.0, left: left.clone().t(), right }])
    }
}

pub struct Metric([Damper; 2]);

impl Metric {
    /// The metric of a model at some rows of the data.
    pub fn new<V: Units, H: BinaryUnits>(rbm: &Rbm<V, H>, rows: Tensor<2>) -> Self {
        Self([rbm.visible.statistic(rows.clone()), rbm.hidden_mean(rows)].map(Damper::new))
    }

    /// The step for a gradient. The map is linear and positive definite.
    pub fn step(&self, Change { weight, inputs: [by_visible, by_hidden] }: Change) -> Change {
        let [visible, hidden] = &self.0;
        let outer = |left: &Tensor<2>, right: &Tensor<2>| Term {
            scale: -1.0,
            left: left.clone().t(),
            right: right.clone(),
        };
        let means = vec![outer(&visible.mean, &by_hidden), outer(&by_visible, &hidden.mean)];
        let weight = hidden.rows(visible.columns(add_products(weight, 1.0, means)));
        // The biases take back what the new weights add to the mean input.
        let inputs = [
            visible.rows(by_visible) - product(weight.clone(), hidden.mean.clone().t()).t(),
            hidden.rows(by_hidden) - product(visible.mean.clone(), weight.clone()),
        ];
        Change { weight, inputs }
    }
}
