//! A single unit that takes one of several classes, written one-hot, with energy −d·y.

use burn::{module::Param, prelude::*, tensor::activation::softmax};
use harmonium_kernels::{Stream, uniform};

use super::{States, Units, dot_rows};
use crate::Moments;

/// One categorical unit, with a column for each class.
#[derive(Module, Debug)]
pub struct Categorical {
    /// Shape `[classes]`.
    pub bias: Param<Tensor<1>>,
}

impl Categorical {
    fn logits(&self, input: Tensor<2>) -> Tensor<2> {
        input + self.bias.val().unsqueeze()
    }
}

impl Units for Categorical {
    const NAME: &'static str = "categorical";

    fn from_moments(moments: &Moments) -> Self {
        Self { bias: Param::from_tensor(moments.mean.clone().clamp_min(1e-4).log()) }
    }

    fn states(&self) -> States {
        States::OneHot { classes: self.bias.dims()[0] }
    }

    fn energy(&self, state: Tensor<2>) -> Tensor<1> {
        -dot_rows(state, self.bias.val())
    }

    fn log_normalizer(&self, input: Tensor<2>) -> Tensor<1> {
        let logits = self.logits(input);
        let largest = logits.clone().max_dim(1);
        ((logits - largest.clone()).exp().sum_dim(1).log() + largest).squeeze_dim(1)
    }

    fn mean(&self, input: Tensor<2>) -> Tensor<2> {
        softmax(self.logits(input), 1)
    }

    fn sample(&self, input: Tensor<2>, stream: Stream) -> Tensor<2> {
        // The largest of the logits plus Gumbel noise is a draw from their softmax.
        let (shape, device) = (input.dims(), input.device());
        let winner =
            (self.logits(input) - (-uniform(shape, stream, &device).log()).log()).argmax(1);
        let classes = Tensor::<1, Int>::arange(0..shape[1] as i64, &device).unsqueeze::<2>();
        winner.expand(shape).equal(classes.expand(shape)).float()
    }

    fn gradients(&self, state: Tensor<2>, _: &dyn Fn() -> Tensor<2>) -> Vec<Tensor<2>> {
        vec![state]
    }

    fn shifted(self, input: Tensor<1>) -> Self {
        Self { bias: self.bias.map(|bias| bias + input) }
    }

    fn input_for_mean(&self, mean: Tensor<1>) -> Tensor<1> {
        mean.clamp_min(1e-4).log() - self.bias.val()
    }
}
