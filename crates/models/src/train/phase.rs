//! One half of the likelihood gradient: averages over the data, or over the model.

use burn::{prelude::*, tensor::activation::softmax};
use harmonium_kernels::{
    Stream, Term, bernoulli, column_sums, mean_difference, product, select_rows,
};

use crate::{
    HiddenUnits, Rbm, Units,
    units::{from_features, to_features},
};

/// Rows whose averages make one half of the gradient.
pub struct Phase {
    pub statistic: Tensor<2>,
    pub hidden: Tensor<2>,
    pub visible_gradients: Vec<Tensor<2>>,
    /// What the hidden units receive, unless they are binary: their mean then tells all.
    pub input: Option<Tensor<2>>,
    /// Each row's probability, as a column, unless all are equal.
    probabilities: Option<Tensor<2>>,
}

impl Phase {
    /// Visible states, with the hidden units summed out.
    pub fn of<V: Units, H: HiddenUnits>(rbm: &Rbm<V, H>, visible: Tensor<2>) -> Self {
        let statistic = rbm.visible.statistic(visible.clone());
        let input = product(statistic.clone(), rbm.weight.val());
        Self::from_parts(rbm, [visible, statistic, input])
    }

    /// The same, given what the hidden units receive.
    pub fn from_input<V: Units, H: HiddenUnits>(
        rbm: &Rbm<V, H>,
        visible: Tensor<2>,
        input: Tensor<2>,
    ) -> Self {
        Self::from_parts(rbm, [visible.clone(), rbm.visible.statistic(visible), input])
    }

    fn from_parts<V: Units, H: HiddenUnits>(
        rbm: &Rbm<V, H>,
        [visible, statistic, input]: [Tensor<2>; 3],
    ) -> Self {
        let kept = H::LEVELS.is_none().then(|| input.clone());
        let hidden = rbm.hidden.mean(input);
        let visible_gradients =
            rbm.visible.gradients(visible, &|| rbm.visible_input(hidden.clone()));
        Self { statistic, hidden, visible_gradients, input: kept, probabilities: None }
    }

    /// The same rows, each with its probability.
    pub fn weighted(self, probabilities: Tensor<1>) -> Self {
        Self { probabilities: Some(probabilities.unsqueeze_dim(1)), ..self }
    }

    /// Hidden states with the visible units summed out, and their unnormalised log-probabilities.
    pub fn exact<V: Units, H: HiddenUnits>(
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
            input: None,
            probabilities: None,
        };
        // States that are all but impossible would give denormal products, which are slow.
        (phase.weighted(softmax(log_weights.clone(), 0).clamp_min(1e-20)), log_weights)
    }

    /// The twin of `visible_gradients`.
    pub fn hidden_gradients<V: Units, H: HiddenUnits>(&self, rbm: &Rbm<V, H>) -> Vec<Tensor<2>> {
        let input = || product(self.statistic.clone(), rbm.weight.val());
        match &self.input {
            Some(input) => rbm.hidden.mean_gradients(input.clone()),
            None => rbm.hidden.gradients(self.hidden.clone(), &input),
        }
    }

    /// A random hidden state for each of these rows, or for the `chosen` ones.
    pub fn sample_hidden<H: HiddenUnits>(
        &self,
        units: &H,
        chosen: Option<&[usize]>,
        stream: Stream,
    ) -> Tensor<2> {
        let some = |all: &Tensor<2>| {
            chosen.map_or_else(|| all.clone(), |rows| select_rows(all.clone(), rows))
        };
        match &self.input {
            Some(input) => units.sample(some(input), stream),
            None => {
                from_features::<H, 2>(bernoulli(to_features::<H, 2>(some(&self.hidden)), stream))
            }
        }
    }

    /// How often each hidden unit is on.
    pub fn activity<H: HiddenUnits>(&self, units: &H) -> Tensor<1> {
        match &self.input {
            Some(input) => self.mean(&units.activity(input.clone())),
            None => to_features::<H, 1>(self.mean(&self.hidden)),
        }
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
        self.correlation_with(self.hidden.clone(), scale)
    }

    /// The same, with other values in place of h.
    pub fn correlation_with(&self, hidden: Tensor<2>, scale: f32) -> Term {
        let left = self.statistic.clone().t();
        match &self.probabilities {
            Some(probabilities) => Term { scale, left, right: hidden * probabilities.clone() },
            None => Term { scale: scale / hidden.dims()[0] as f32, left, right: hidden },
        }
    }
}
