//! Units that are 0 or 1, with energy −b·v.

use burn::{module::Param, prelude::*, tensor::activation::log_sigmoid};
use harmonium_kernels::{Draw, Stream, bernoulli, sigmoid, softplus_sum};

use super::{BinaryUnits, States, Units, dot_rows};
use crate::Moments;

/// A layer of units that are each 0 or 1.
#[derive(Module, Debug)]
pub struct Bernoulli {
    /// Shape `[units]`.
    pub bias: Param<Tensor<1>>,
}

/// The log-odds of a mean, which is first moved off 0 and 1.
fn logit(mean: Tensor<1>) -> Tensor<1> {
    let mean = mean.clamp(1e-4, 1.0 - 1e-4);
    (mean.clone() / (1f32 - mean)).log()
}

impl Units for Bernoulli {
    const NAME: &'static str = "bernoulli";

    fn from_moments(moments: &Moments) -> Self {
        Self { bias: Param::from_tensor(logit(moments.mean.clone())) }
    }

    fn states(&self) -> States {
        States::Binary { units: self.bias.dims()[0], off: Self::OFF, on: Self::ON }
    }

    fn energy(&self, state: Tensor<2>) -> Tensor<1> {
        -dot_rows(state, self.bias.val())
    }

    fn log_normalizer(&self, input: Tensor<2>) -> Tensor<1> {
        softplus_sum(input, self.bias.val())
    }

    fn mean(&self, input: Tensor<2>) -> Tensor<2> {
        sigmoid(input, self.bias.val())
    }

    fn sample(&self, input: Tensor<2>, stream: Stream) -> Tensor<2> {
        bernoulli(self.mean(input), stream)
    }

    fn gradients(&self, state: Tensor<2>, _: &dyn Fn() -> Tensor<2>) -> Vec<Tensor<2>> {
        vec![state]
    }

    fn shifted(self, input: Tensor<1>) -> Self {
        Self { bias: self.bias.map(|bias| bias + input) }
    }

    fn input_for_mean(&self, mean: Tensor<1>) -> Tensor<1> {
        logit(mean) - self.bias.val()
    }

    fn log_terms(&self, state: Tensor<2>, input: Tensor<2>) -> Option<Tensor<2>> {
        let logits = input + self.bias.val().unsqueeze();
        Some(state * logits.clone() + log_sigmoid(-logits))
    }

    fn draw(&self) -> Option<Draw> {
        Some(Draw::Coins(self.bias.val()))
    }
}

impl BinaryUnits for Bernoulli {
    const OFF: f32 = 0.0;
    const ON: f32 = 1.0;
}
