//! One half of the likelihood gradient: averages over the data, or over the model.

use burn::{prelude::*, tensor::activation::softmax};
use harmonium_kernels::{Term, column_sums, mean_difference, product};

use crate::{BinaryUnits, Rbm, Units};

/// Rows whose averages make one half of the gradient.
pub struct Phase {
    pub statistic: Tensor<2>,
    pub hidden: Tensor<2>,
    pub visible_gradients: Vec<Tensor<2>>,
    /// Each row's probability, as a column, unless all are equal.
    probabilities: Option<Tensor<2>>,
}

impl Phase {
    /// Visible states, with the hidden units summed out.
    pub fn of<V: Units, H: BinaryUnits>(rbm: &Rbm<V, H>, visible: Tensor<2>) -> Self {
        let statistic = rbm.visible.statistic(visible.clone());
        let hidden = rbm.hidden.mean(product(statistic.clone(), rbm.weight.val()));
        let visible_gradients =
            rbm.visible.gradients(visible, &|| rbm.visible_input(hidden.clone()));
        Self { statistic, hidden, visible_gradients, probabilities: None }
    }

    /// Every hidden state, with the visible units summed out.
    pub fn exact<V: Units, H: BinaryUnits>(rbm: &Rbm<V, H>, hidden: Tensor<2>) -> Self {
        let input = rbm.visible_input(hidden.clone());
        let log_weights =
            rbm.visible.log_normalizer(input.clone()) - rbm.hidden.energy(hidden.clone());
        Self {
            statistic: rbm.visible.statistic(rbm.visible.mean(input.clone())),
            hidden,
            visible_gradients: rbm.visible.mean_gradients(input),
            probabilities: Some(softmax(log_weights, 0).unsqueeze_dim(1)),
        }
    }

    /// The average over this phase's rows.
    pub fn mean(&self, rows: &Tensor<2>) -> Tensor<1> {
        match &self.probabilities {
            Some(probabilities) => column_sums(rows.clone() * probabilities.clone()),
            None => column_sums(rows.clone()) / rows.dims()[0] as f32,
        }
    }

    /// The average of `rows` over this phase, less that of `others` over `other`.
    pub fn contrast(&self, rows: &Tensor<2>, other: &Self, others: &Tensor<2>) -> Tensor<1> {
        match self.probabilities.as_ref().or(other.probabilities.as_ref()) {
            Some(_) => self.mean(rows) - other.mean(others),
            None => mean_difference(rows.clone(), others.clone()),
        }
    }

    /// `scale` times the average of statistic(v) hᵀ.
    pub fn correlation(&self, scale: f32) -> Term {
        let (left, hidden) = (self.statistic.clone().t(), self.hidden.clone());
        match &self.probabilities {
            Some(probabilities) => Term { scale, left, right: hidden * probabilities.clone() },
            None => Term { scale: scale / hidden.dims()[0] as f32, left, right: hidden },
        }
    }
}
