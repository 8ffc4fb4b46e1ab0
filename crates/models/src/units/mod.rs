//! The contract for one layer of units, and the layers that come with the library.
//!
//! A layer knows nothing of the one opposite. It sees only an *input*, one number for each of its
//! columns, and given that input its distribution is
//!
//! p(state | input) = exp(statistic(state) · input − energy(state) − log_normalizer(input)).

mod bernoulli;
mod categorical;
mod continuous;
mod gaussian;
mod hidden;
mod mixed;
mod sites;
mod states;

use burn::{module::ModuleDisplay, prelude::*};
use harmonium_kernels::{Draw, Stream};

pub use self::{
    bernoulli::Bernoulli,
    categorical::Categorical,
    continuous::{Continuous, Potential},
    gaussian::Gaussian,
    hidden::{HiddenUnits, from_features, idle, to_features},
    mixed::Mixed,
    sites::{Site, Sites},
    states::States,
};
use crate::{ModelError, Moments};

/// A layer of units. Implementing it gives a new type of unit every trainer, sampler and estimator.
///
/// States and inputs have shape `[rows, columns]`. Each parameter has one value for each column.
pub trait Units: Module + ModuleDisplay + Sync + 'static {
    /// The name under which model files record this type. It must never change.
    const NAME: &'static str;

    /// Independent units that roughly have these moments.
    fn from_moments(moments: &Moments) -> Self;

    /// The states that the layer can take.
    fn states(&self) -> States;

    /// What the weights multiply. It must be linear in the state.
    fn statistic(&self, state: Tensor<2>) -> Tensor<2> {
        state
    }

    /// The energy of each row's state, apart from its coupling to the other layer.
    fn energy(&self, state: Tensor<2>) -> Tensor<1>;

    /// For each row, ln Σ exp(statistic(state) · input − energy(state)) over all states.
    fn log_normalizer(&self, input: Tensor<2>) -> Tensor<1>;

    /// The mean state, given the input.
    fn mean(&self, input: Tensor<2>) -> Tensor<2>;

    /// A random state, given the input.
    fn sample(&self, input: Tensor<2>, stream: Stream) -> Tensor<2>;

    /// For each parameter, in the order of the fields, the derivative of
    /// `statistic(state) · input − energy(state)` in each row. Parameters past the end of the list
    /// are not learned. The input costs a matrix product, so it is computed only if called for.
    fn gradients(&self, state: Tensor<2>, input: &dyn Fn() -> Tensor<2>) -> Vec<Tensor<2>>;

    /// The mean of [`gradients`](Self::gradients), given the input. Override this if they are not
    /// linear in the state.
    fn mean_gradients(&self, input: Tensor<2>) -> Vec<Tensor<2>> {
        self.gradients(self.mean(input.clone()), &|| input.clone())
    }

    /// The layer that behaves as this one would with `input` added to every row's input. Centring
    /// and the sparsity target move the biases with it.
    fn shifted(self, input: Tensor<1>) -> Self;

    /// The input under which the mean state is about `mean`. Tempering and annealing blend it with
    /// the real input, which leads from independent units to the model.
    fn input_for_mean(&self, mean: Tensor<1>) -> Tensor<1>;

    /// ln p(state | input) in parts, a unit's part lying in its own columns. An input of one row
    /// serves for all. Only a layer that has this can score rows with blanks.
    fn log_terms(&self, _state: Tensor<2>, _input: Tensor<2>) -> Option<Tensor<2>> {
        None
    }

    /// The layer once its parameters have been replaced, by those of a file or of some of another
    /// layer's units. Override this if it keeps anything that follows from them.
    fn rebuilt(self) -> Result<Self, ModelError> {
        Ok(self)
    }

    /// For units with a σ, the switch that says whether training changes it. Model files record it.
    fn learns_sigma_mut(&mut self) -> Option<&mut bool> {
        None
    }

    /// What [`sample`](Self::sample) does, if the fast Gibbs kernel can do the same.
    #[doc(hidden)]
    fn draw(&self) -> Option<Draw> {
        None
    }
}

/// Units that are each either off or on.
pub trait BinaryUnits: Units {
    /// The state of a unit that is off.
    const OFF: f32;
    /// The state of a unit that is on.
    const ON: f32;

    /// The probability of being on, given the mean state.
    fn probability<const D: usize>(mean: Tensor<D>) -> Tensor<D> {
        if (Self::OFF, Self::ON) == (0.0, 1.0) {
            mean
        } else {
            (mean - Self::OFF) / (Self::ON - Self::OFF)
        }
    }

    /// The mean state, given the probability of being on.
    fn mean_state<const D: usize>(probability: Tensor<D>) -> Tensor<D> {
        if (Self::OFF, Self::ON) == (0.0, 1.0) {
            probability
        } else {
            probability * (Self::ON - Self::OFF) + Self::OFF
        }
    }

    /// A random state, given the mean state.
    fn sample_mean(mean: Tensor<2>, stream: Stream) -> Tensor<2> {
        Self::mean_state(harmonium_kernels::bernoulli(Self::probability(mean), stream))
    }
}

/// Each row's dot product with a vector.
pub(crate) fn dot_rows(rows: Tensor<2>, vector: Tensor<1>) -> Tensor<1> {
    harmonium_kernels::product(rows, vector.unsqueeze_dim(1)).squeeze_dim(1)
}
