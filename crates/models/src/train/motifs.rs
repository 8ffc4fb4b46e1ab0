//! The penalty that makes each hidden unit a motif: Σᵤ (Σᵢ |wᵢᵤ|)²/2, over the number of inputs.
//!
//! A real unit's weights are measured as if its variance over the data were 1. They could otherwise
//! shrink for nothing, as the unit itself grew.

use burn::prelude::*;
use harmonium_kernels::{Term, column_sums};

use super::phase::Phase;
use crate::{HiddenUnits, Rbm, Units, tensors::update_parameters};

/// The change in a parameter over which that of the variance is measured.
const NUDGE: f32 = 0.02;

/// Minus the gradient of the penalty.
pub struct Pull {
    /// For the weights: a matrix, and low-rank terms.
    pub weight: Tensor<2>,
    pub terms: Vec<Term>,
    /// For each parameter of the hidden layer that changes its variance.
    pub hidden: Vec<Tensor<1>>,
}

impl Pull {
    /// The pull of this `strength`, if it has any. The hidden layer learns so many `parameters`.
    pub fn new<V: Units, H: HiddenUnits>(
        rbm: &Rbm<V, H>,
        data: &Phase,
        parameters: usize,
        strength: f32,
    ) -> Option<Self> {
        let weight = (strength > 0.0).then(|| rbm.weight.val())?;
        let (sizes, factor) =
            (column_sums(weight.clone().abs()), -strength / weight.dims()[0] as f32);
        let Some(input) = &data.input else {
            let weight = weight.sign() * (sizes * factor).unsqueeze();
            return Some(Self { weight, terms: Vec::new(), hidden: Vec::new() });
        };

        let variance = |units: &H| {
            let means = units.mean(input.clone());
            let centred = means.clone() - data.mean(&means).unsqueeze();
            data.mean(&(centred.clone() * centred + units.variance(input.clone())))
        };
        let (now, squares) = (variance(&rbm.hidden), sizes.clone().square());
        let by_parameter = |wanted: usize| {
            let nudge = |position: usize, old: Tensor<1>| {
                if position == wanted { old + NUDGE } else { old }
            };
            let rise = variance(&update_parameters(rbm.hidden.clone(), nudge)) - now.clone();
            rise * squares.clone() * (factor / 2.0 / NUDGE)
        };
        // A unit's input moves its mean by its variance, and moves that variance too.
        let centred = data.hidden.clone() - data.mean(&data.hidden).unsqueeze();
        let [low, high] = [-NUDGE, NUDGE].map(|by| rbm.hidden.variance(input.clone() + by));
        let slope = centred * (high.clone() + low.clone()) / 2.0 + (high - low) / (4.0 * NUDGE);
        let growth = slope * squares.clone().unsqueeze();
        Some(Self {
            terms: vec![data.correlation_with(growth, factor)],
            hidden: (0..parameters).map(by_parameter).collect(),
            weight: weight.sign() * (sizes * now * factor).unsqueeze(),
        })
    }
}
