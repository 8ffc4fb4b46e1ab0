//! A type of unit from outside the crate.

use burn::{module::Param, prelude::*};
use harmonium_kernels::Stream;
use harmonium_models::{BinaryUnits, Moments, States, Units};

/// Units that are −1 or +1.
#[derive(Module, Debug)]
pub struct Spin {
    bias: Param<Tensor<1>>,
}

impl Units for Spin {
    const NAME: &'static str = "spin";

    fn from_moments(moments: &Moments) -> Self {
        Self { bias: Param::from_tensor(moments.mean.clone().clamp(-0.999, 0.999).atanh()) }
    }
    fn states(&self) -> States {
        States::Binary { units: self.bias.dims()[0], off: Self::OFF, on: Self::ON }
    }
    fn energy(&self, state: Tensor<2>) -> Tensor<1> {
        -(state * self.bias.val().unsqueeze()).sum_dim(1).squeeze_dim(1)
    }
    fn log_normalizer(&self, input: Tensor<2>) -> Tensor<1> {
        ((input + self.bias.val().unsqueeze()).cosh() * 2.0).log().sum_dim(1).squeeze_dim(1)
    }
    fn mean(&self, input: Tensor<2>) -> Tensor<2> {
        (input + self.bias.val().unsqueeze()).tanh()
    }
    fn sample(&self, input: Tensor<2>, stream: Stream) -> Tensor<2> {
        Self::sample_mean(self.mean(input), stream)
    }
    fn gradients(&self, state: Tensor<2>, _: &dyn Fn() -> Tensor<2>) -> Vec<Tensor<2>> {
        vec![state]
    }
    fn shifted(self, input: Tensor<1>) -> Self {
        Self { bias: self.bias.map(|bias| bias + input) }
    }
    fn input_for_mean(&self, mean: Tensor<1>) -> Tensor<1> {
        mean.clamp(-0.999, 0.999).atanh() - self.bias.val()
    }
}

impl BinaryUnits for Spin {
    const OFF: f32 = -1.0;
    const ON: f32 = 1.0;
}
