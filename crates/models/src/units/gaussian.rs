//! Real-valued units, with energy Σ(v − b)²/2σ² and statistic v/σ. Given an input I, a unit is
//! normal with mean b + σI and deviation σ.

use std::f32::consts::TAU;

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, normal};

use super::{States, Units};
use crate::Moments;

/// A layer of Gaussian units.
#[derive(Module, Debug)]
pub struct Gaussian {
    /// Shape `[units]`.
    pub bias: Param<Tensor<1>>,
    /// ln σ, with shape `[units]`.
    pub log_sigma: Param<Tensor<1>>,
    /// Whether training changes σ.
    pub learns_sigma: bool,
}

impl Gaussian {
    /// Multiplies σ by `factor`. It starts at the data's standard deviation, where the noise alone
    /// explains the data and little is left for hidden units to learn.
    pub fn with_sigma_times(self, factor: f32) -> Self {
        Self { log_sigma: self.log_sigma.map(|log_sigma| log_sigma + factor.ln()), ..self }
    }

    /// Each unit's σ.
    pub fn sigma(&self) -> Tensor<1> {
        self.log_sigma.val().exp()
    }

    fn over_sigma(&self, rows: Tensor<2>) -> Tensor<2> {
        rows * self.sigma().recip().unsqueeze()
    }

    /// (v − b)/σ.
    fn residual(&self, state: Tensor<2>) -> Tensor<2> {
        self.over_sigma(state - self.bias.val().unsqueeze())
    }
}

impl Units for Gaussian {
    const NAME: &'static str = "gaussian";

    fn from_moments(moments: &Moments) -> Self {
        // One σ for all, since a pixel that is nearly always blank would otherwise get none.
        let variance = moments.variance.clone().mean();
        let log_sigma = variance.clone().mask_fill(variance.equal_elem(0.0), 1.0).log() / 2.0;
        Self {
            bias: Param::from_tensor(moments.mean.clone()),
            log_sigma: Param::from_tensor(moments.mean.zeros_like() + log_sigma),
            learns_sigma: false,
        }
    }

    fn states(&self) -> States {
        States::Real { deviations: self.sigma() }
    }

    fn statistic(&self, state: Tensor<2>) -> Tensor<2> {
        self.over_sigma(state)
    }

    fn energy(&self, state: Tensor<2>) -> Tensor<1> {
        self.residual(state).square().sum_dim(1).squeeze_dim(1) / 2.0
    }

    fn log_normalizer(&self, input: Tensor<2>) -> Tensor<1> {
        let exponent = input.clone() * (input / 2.0 + self.over_sigma(self.bias.val().unsqueeze()));
        exponent.sum_dim(1).squeeze_dim(1) + (self.log_sigma.val() + TAU.ln() / 2.0).sum()
    }

    fn mean(&self, input: Tensor<2>) -> Tensor<2> {
        input * self.sigma().unsqueeze() + self.bias.val().unsqueeze()
    }

    fn sample(&self, input: Tensor<2>, stream: Stream) -> Tensor<2> {
        normal(self.mean(input), self.sigma(), stream)
    }

    fn gradients(&self, state: Tensor<2>, input: &dyn Fn() -> Tensor<2>) -> Vec<Tensor<2>> {
        let precision = (self.log_sigma.val() * -2.0).exp().unsqueeze();
        let mut gradients = vec![(state.clone() - self.bias.val().unsqueeze()) * precision];
        if self.learns_sigma {
            gradients.push(self.residual(state.clone()).square() - self.statistic(state) * input());
        }
        gradients
    }

    fn mean_gradients(&self, input: Tensor<2>) -> Vec<Tensor<2>> {
        let mut gradients = self.gradients(self.mean(input.clone()), &|| input.clone());
        // The mean of the squared residual exceeds the square of its mean by its variance.
        if let Some(log_sigma) = gradients.get_mut(1) {
            *log_sigma = log_sigma.clone() + 1.0;
        }
        gradients
    }

    fn shifted(self, input: Tensor<1>) -> Self {
        let shift = input * self.sigma();
        Self { bias: self.bias.map(|bias| bias + shift), ..self }
    }

    fn input_for_mean(&self, mean: Tensor<1>) -> Tensor<1> {
        (mean - self.bias.val()) / self.sigma()
    }

    fn log_terms(&self, state: Tensor<2>, input: Tensor<2>) -> Option<Tensor<2>> {
        let constant = self.log_sigma.val().unsqueeze() + TAU.ln() / 2.0;
        Some(-(self.over_sigma(state - self.mean(input)).square() / 2.0 + constant))
    }

    fn learns_sigma_mut(&mut self) -> Option<&mut bool> {
        Some(&mut self.learns_sigma)
    }
}
