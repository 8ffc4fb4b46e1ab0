//! Real hidden units, with energy h₊²/2(1 + η) + h₋²/2(1 − η) + Δ|h| − b·h, where h₊ = max(h, 0)
//! and h₋ = max(−h, 0).
//!
//! A common factor on the two curvatures would only rescale the weights, so there is none.

use std::f32::consts::TAU;

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Query, Rectified, Stream, normal, to_vec};

use super::{HiddenUnits, States, Units};
use crate::{ModelError, Moments};

/// The greatest |η|.
const MOST_TILT: f32 = 0.95;
/// The scale of a side that a unit never takes.
const NO_SIDE: f32 = 1e-15;

/// Which of their parameters [`Continuous`] units use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Potential {
    /// Δ and η are zero, so a unit is normal, and its mean is its input plus b.
    Gaussian,
    /// The same, but never below zero.
    Relu,
    /// The double ReLU, which learns both. A unit is sparse if Δ is above zero, and has two modes
    /// if it is below.
    Drelu,
}

/// A layer of Gaussian, ReLU or double-ReLU hidden units.
#[derive(Module, Debug)]
pub struct Continuous {
    /// b, with shape `[units]`.
    pub bias: Param<Tensor<1>>,
    /// Δ.
    pub gap: Param<Tensor<1>>,
    /// What gives η, as 0.95 · tanh(tilt).
    pub tilt: Param<Tensor<1>>,
    /// The potential, in the form that is saved. It is not learned.
    form: Param<Tensor<1>>,
    #[module(skip)]
    potential: Potential,
}

impl Continuous {
    /// So many units, whose parameters are all zero.
    pub fn new(potential: Potential, units: usize, device: &Device) -> Self {
        let all = |value: f32| Param::from_tensor(Tensor::full([units], value, device));
        let form = all(f32::from(potential as u8));
        Self { bias: all(0.0), gap: all(0.0), tilt: all(0.0), form, potential }
    }

    /// Which type of unit they are.
    pub fn potential(&self) -> Potential {
        self.potential
    }

    /// The variance of each side's parabola.
    fn widths(&self) -> [Tensor<1>; 2] {
        let eta = self.tilt.val().tanh() * MOST_TILT;
        match self.potential {
            Potential::Relu => [eta.ones_like(), eta.full_like(NO_SIDE * NO_SIDE)],
            Potential::Gaussian | Potential::Drelu => [1f32 + eta.clone(), 1f32 - eta],
        }
    }

    fn answer(&self, query: Query, input: Tensor<2>) -> Tensor<2> {
        let thresholds = [self.gap.val() - self.bias.val(), self.gap.val() + self.bias.val()];
        Rectified { thresholds, scales: self.widths().map(Tensor::sqrt) }.answer(query, input)
    }

    /// ∂η/∂tilt, as a row.
    fn tilt_slope(&self) -> Tensor<2> {
        ((1f32 - self.tilt.val().tanh().square()) * MOST_TILT).unsqueeze()
    }

    /// h₊/(1 + η) and h₋/(1 − η).
    fn sides(&self, state: Tensor<2>) -> [Tensor<2>; 2] {
        let [up, down] = self.widths().map(Tensor::unsqueeze::<2>);
        [state.clone().clamp_min(0.0) / up, (-state).clamp_min(0.0) / down]
    }
}

impl Units for Continuous {
    const NAME: &'static str = "continuous";

    /// Double ReLUs, which start as Gaussian units. [`Continuous::new`] takes any potential.
    fn from_moments(Moments { mean, .. }: &Moments) -> Self {
        Self::new(Potential::Drelu, mean.dims()[0], &mean.device()).shifted(mean.clone())
    }

    fn states(&self) -> States {
        States::Real { deviations: self.bias.ones_like() }
    }

    fn energy(&self, state: Tensor<2>) -> Tensor<1> {
        let [above, below] = self.sides(state.clone());
        let size = state.clone().abs() * ((above + below) / 2.0 + self.gap.val().unsqueeze());
        (size - state * self.bias.val().unsqueeze()).sum_dim(1).squeeze_dim(1)
    }

    fn log_normalizer(&self, input: Tensor<2>) -> Tensor<1> {
        let terms = match self.potential {
            Potential::Gaussian => (self.mean(input).square() + TAU.ln()) / 2.0,
            Potential::Relu | Potential::Drelu => self.answer(Query::LogNormalizer, input),
        };
        terms.sum_dim(1).squeeze_dim(1)
    }

    fn mean(&self, input: Tensor<2>) -> Tensor<2> {
        match self.potential {
            Potential::Gaussian => input + self.bias.val().unsqueeze(),
            Potential::Relu | Potential::Drelu => self.answer(Query::Mean, input),
        }
    }

    fn sample(&self, input: Tensor<2>, stream: Stream) -> Tensor<2> {
        match self.potential {
            Potential::Gaussian => normal(self.mean(input), self.bias.ones_like(), stream),
            Potential::Relu | Potential::Drelu => self.answer(Query::Sample(stream), input),
        }
    }

    fn gradients(&self, state: Tensor<2>, _: &dyn Fn() -> Tensor<2>) -> Vec<Tensor<2>> {
        if self.potential != Potential::Drelu {
            return vec![state];
        }
        let [above, below] = self.sides(state.clone());
        let tilt = (above.square() - below.square()) / 2.0 * self.tilt_slope();
        vec![state.clone(), -state.abs(), tilt]
    }

    fn mean_gradients(&self, input: Tensor<2>) -> Vec<Tensor<2>> {
        let mut gradients = vec![self.mean(input.clone())];
        if self.potential == Potential::Drelu {
            gradients.push(-self.answer(Query::Size, input.clone()));
            gradients.push(self.answer(Query::Tilt, input) * self.tilt_slope());
        }
        gradients
    }

    fn shifted(self, input: Tensor<1>) -> Self {
        Self { bias: self.bias.map(|bias| bias + input), ..self }
    }

    fn input_for_mean(&self, mean: Tensor<1>) -> Tensor<1> {
        let whole = match self.potential {
            Potential::Relu => {
                mean.clone() - (mean.clone().square() + 1.0).recip() / mean.clone().clamp_min(0.01)
            }
            Potential::Gaussian | Potential::Drelu => mean,
        };
        whole - self.bias.val()
    }

    fn rebuilt(self) -> Result<Self, ModelError> {
        let form = to_vec(self.form.val());
        let is_saved = |potential: &Potential| {
            form.iter().all(|own| own.round() == f32::from(*potential as u8))
        };
        let potential =
            [Potential::Gaussian, Potential::Relu, Potential::Drelu].into_iter().find(is_saved);
        Ok(Self { potential: potential.ok_or(ModelError::Layout)?, ..self })
    }
}

impl HiddenUnits for Continuous {
    /// A ReLU is never below zero, so it counts as on when a Gaussian unit in its place would be.
    fn activity(&self, input: Tensor<2>) -> Tensor<2> {
        let potential =
            if self.potential == Potential::Relu { Potential::Gaussian } else { self.potential };
        Self { potential, ..self.clone() }.answer(Query::Positive, input)
    }

    fn variance(&self, input: Tensor<2>) -> Tensor<2> {
        self.answer(Query::Variance, input)
    }

    fn tail_variances(&self) -> Option<Tensor<1>> {
        let [up, down] = self.widths();
        Some(up.max_pair(down))
    }

    fn linear_above(&self) -> Option<f32> {
        Some(if self.potential == Potential::Relu { 4.0 } else { 0.0 })
    }
}
