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
        let input = product(statistic.clone(), rbm.weight.val());
        Self::from_parts(rbm, [visible, statistic, input])
    }

    /// The same, given what the hidden units receive.
    pub fn from_input<V: Units, H: BinaryUnits>(
        rbm: &Rbm<V, H>,
        visible: Tensor<2>,
        input: Tensor<2>,
    ) -> Self {
        Self::from_parts(rbm, [visible.clone(), rbm.visible.statistic(visible), input])
    }

    fn from_parts<V: Units, H: BinaryUnits>(
        rbm: &Rbm<V, H>,
        [visible, statistic, input]: [Tensor<2>; 3],
    ) -> Self {
        let hidden = rbm.hidden.mean(input);
        let visible_gradients =
            rbm.visible.gradients(visible, &|| rbm.visible_input(hidden.clone()));
        Self { statistic, hidden, visible_gradients, probabilities: None }
    }

    /// The same rows, each with its probability.
    pub fn weighted(self, probabilities: Tensor<1>) -> Self {
        Self { probabilities: Some(probabilities.unsqueeze_dim(1)), ..self }
    }

    /// Hidden states with the visible units summed out, and their unnormalised log-probabilities.
    pub fn exact<V: Units, H: BinaryUnits>(
        rbm: &Rbm<V, H>,
        hidden: Tensor<2>,
    ) -> (Self, Tensor<1>) {
        let input = rbm.visible_input(hidden.clone());
        let log_weights =
            rbm.visible.log_normalizer(input.clone()) - rbm.hidden.energy(hidden.clone());
        let phase = Self {
            statistic: rbm.visible.statistic(rbm.visible.mean(input.clone())),
            hidden,
            visible_gradients: rbm.visible.mean_gradients(input),
            probabilities: None,
        };
        // States that are all but impossible would give denormal products, which are slow.
        (phase.weighted(softmax(log_weights.clone(), 0).clamp_min(1e-20)), log_weights)
    }

    /// The twin of `visible_gradients`.
    pub fn hidden_gradients<V: Units, H: BinaryUnits>(&self, rbm: &Rbm<V, H>) -> Vec<Tensor<2>> {
        let input = || product(self.statistic.clone(), rbm.weight.val());
        rbm.hidden.gradients(self.hidden.clone(), &input)
    }

    /// The average over this phase's rows.
    pub fn mean(&self, rows: &Tensor<2>) -> Tensor<1> {
        match &self.probabilities {
            Some(probabilities) => product(probabilities.clone().t(), rows.clone()).squeeze_dim(0),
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
