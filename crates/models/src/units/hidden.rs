//! The contract for a hidden layer, whether its units are binary or real.

use burn::prelude::*;

use super::{BinaryUnits, Units};
use crate::Moments;

/// Units that can be the hidden layer of an [`Rbm`](crate::Rbm). All [`BinaryUnits`] are.
///
/// Their [`statistic`](Units::statistic) must be the state itself. Unless they are binary, their
/// [`states`](Units::states) are [`Real`](crate::States::Real), and a row's features are their
/// means.
pub trait HiddenUnits: Units {
    /// The states of a unit that is off and on, if it has no others.
    const LEVELS: Option<[f32; 2]> = None;

    /// The probability that each unit is on, or above zero, given its input. AMI and the
    /// information profile are measured on this.
    fn activity(&self, input: Tensor<2>) -> Tensor<2>;

    /// The variance of each unit, given its input.
    fn variance(&self, input: Tensor<2>) -> Tensor<2>;

    /// For units without bounds, the variance that each one nears as its input grows, on whichever
    /// side that is greater. Training uses it to keep Z finite over real visible units.
    fn tail_variances(&self) -> Option<Tensor<1>> {
        None
    }

    /// If an untrained unit acts as a Gaussian one of variance 1, how many standard deviations
    /// above zero its states must lie for that.
    #[doc(hidden)]
    fn linear_above(&self) -> Option<f32> {
        None
    }
}

impl<H: BinaryUnits> HiddenUnits for H {
    const LEVELS: Option<[f32; 2]> = Some([H::OFF, H::ON]);

    fn activity(&self, input: Tensor<2>) -> Tensor<2> {
        H::probability(self.mean(input))
    }

    fn variance(&self, input: Tensor<2>) -> Tensor<2> {
        let mean = self.mean(input);
        (mean.clone() - H::OFF) * (H::ON - mean)
    }
}

/// States as features: from 0 to 1 if they are binary, and otherwise as they are.
pub fn to_features<H: HiddenUnits, const D: usize>(states: Tensor<D>) -> Tensor<D> {
    match H::LEVELS {
        None | Some([0.0, 1.0]) => states,
        Some([off, on]) => (states - off) / (on - off),
    }
}

/// The way back.
pub fn from_features<H: HiddenUnits, const D: usize>(features: Tensor<D>) -> Tensor<D> {
    match H::LEVELS {
        None | Some([0.0, 1.0]) => features,
        Some([off, on]) => features * (on - off) + off,
    }
}

/// So many untrained units. If they are binary, they are on with this probability.
#[doc(hidden)]
pub fn idle<H: HiddenUnits>(units: usize, activity: f32, device: &Device) -> H {
    let mean = H::LEVELS.map_or(0.0, |[off, on]| off + activity * (on - off));
    H::from_moments(&Moments::constant(units, mean, device))
}
