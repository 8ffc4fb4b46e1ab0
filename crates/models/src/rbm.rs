//! The restricted Boltzmann machine: two layers of units, joined by weights.
//!
//! E(v, h) = energy(v) + energy(h) − statistic(v)·Wh, and p(v, h) = exp(−E)/Z.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, column_sums, normal, product};
use serde::{Deserialize, Serialize};

use crate::{
    Bernoulli, Encoder, Gaussian, Generative, HiddenUnits, Kind, Mixed, ModelError, Moments,
    Tensors, Units, units::to_features,
};

/// The size of an [`Rbm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RbmConfig {
    /// The number of visible columns.
    pub visible: usize,
    /// The number of hidden units.
    pub hidden: usize,
    /// Whether training changes the visible units' σ.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub learns_sigma: bool,
}

/// A restricted Boltzmann machine. Its units are Bernoulli unless other types are named.
///
/// ```
/// # use burn::prelude::*;
/// # use harmonium_kernels::{Backend, Stream};
/// # use harmonium_models::{Bernoulli, Moments, Rbm, Units};
/// let device = Backend::Auto.device()?;
/// let layer = |units| Bernoulli::from_moments(&Moments::constant(units, 0.5, &device));
/// let rbm = Rbm::new(layer(6), layer(4), 0.01, Stream::new(0));
/// assert_eq!(rbm.hidden_mean(Tensor::ones([3, 6], &device)).dims(), [3, 4]);
/// # Ok::<(), harmonium_kernels::DeviceError>(())
/// ```
#[derive(Module, Debug)]
pub struct Rbm<V = Bernoulli, H = Bernoulli> {
    /// Shape `[visible, hidden]`.
    pub weight: Param<Tensor<2>>,
    /// The layer that holds the data.
    pub visible: V,
    /// The layer of features.
    pub hidden: H,
}

/// A Gaussian RBM: real-valued visible units and binary hidden ones.
pub type Grbm = Rbm<Gaussian>;

/// Normal weights with mean zero.
pub(crate) fn random_weight(
    shape: [usize; 2],
    weight_scale: f32,
    stream: Stream,
    device: &Device,
) -> Param<Tensor<2>> {
    Param::from_tensor(normal(
        Tensor::zeros(shape, device),
        Tensor::full([shape[1]], weight_scale, device),
        stream,
    ))
}

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    /// Joins two layers by random weights with the given standard deviation.
    pub fn new(visible: V, hidden: H, weight_scale: f32, stream: Stream) -> Self {
        let shape = [visible.states().columns(), hidden.states().columns()];
        let weight = random_weight(shape, weight_scale, stream, &hidden.devices()[0]);
        Self { weight, visible, hidden }
    }

    /// What the hidden units receive from each visible state.
    pub fn hidden_input(&self, visible: Tensor<2>) -> Tensor<2> {
        product(self.visible.statistic(visible), self.weight.val())
    }

    /// What the visible units receive from each hidden state.
    pub fn visible_input(&self, hidden: Tensor<2>) -> Tensor<2> {
        product(hidden, self.weight.val().t())
    }

    /// The mean hidden state, given each visible one.
    pub fn hidden_mean(&self, visible: Tensor<2>) -> Tensor<2> {
        self.hidden.mean(self.hidden_input(visible))
    }

    /// A random hidden state, given each visible one.
    pub fn sample_hidden(&self, visible: Tensor<2>, stream: Stream) -> Tensor<2> {
        self.hidden.sample(self.hidden_input(visible), stream.named("h"))
    }

    /// A random visible state, given each hidden one.
    pub fn sample_visible(&self, hidden: Tensor<2>, stream: Stream) -> Tensor<2> {
        self.visible.sample(self.visible_input(hidden), stream.named("v"))
    }

    /// −ln Σₕ exp(−E(v, h)) for each visible state, so that ln p(v) = −free energy − ln Z.
    pub fn free_energy(&self, visible: Tensor<2>) -> Tensor<1> {
        self.free_energy_from(visible.clone(), self.hidden_input(visible))
    }

    /// The same, given what the hidden units receive.
    pub(crate) fn free_energy_from(&self, visible: Tensor<2>, input: Tensor<2>) -> Tensor<1> {
        self.visible.energy(visible) - self.hidden.log_normalizer(input)
    }

    /// The same for each hidden state, with the visible units summed out.
    pub fn hidden_free_energy(&self, hidden: Tensor<2>) -> Tensor<1> {
        self.hidden.energy(hidden.clone()) - self.visible.log_normalizer(self.visible_input(hidden))
    }

    /// The mean of some visible states, and of the hidden states that they give.
    pub(crate) fn means(&self, visible: Tensor<2>) -> [Tensor<1>; 2] {
        let mean = |rows: Tensor<2>| column_sums(rows.clone()) / rows.dims()[0] as f32;
        [mean(visible.clone()), mean(self.hidden_mean(visible))]
    }

    pub(crate) fn device(&self) -> Device {
        self.weight.device()
    }
}

impl<V: Units, H: HiddenUnits> Encoder for Rbm<V, H> {
    fn inputs(&self) -> usize {
        self.weight.dims()[0]
    }

    fn units(&self) -> usize {
        self.weight.dims()[1]
    }

    fn encode(&self, rows: Tensor<2>) -> Tensor<2> {
        to_features::<H, 2>(self.hidden_mean(rows))
    }

    fn activities(&self, rows: Tensor<2>) -> Tensor<2> {
        self.hidden.activity(self.hidden_input(rows))
    }

    fn filters(&self) -> Option<Tensor<2>> {
        let gap = H::LEVELS.map_or(1.0, |[off, on]| on - off);
        Some(self.visible.statistic(self.weight.val().t()).t() * gap)
    }

    fn affine(&self) -> Option<(Tensor<2>, Tensor<1>)> {
        let [off, on] = H::LEVELS?;
        let even = Tensor::full([self.units()], (on + off) / 2.0, &self.device());
        Some((self.filters()?, self.hidden.input_for_mean(even) * (off - on)))
    }

    fn generative(&self) -> Option<&dyn Generative> {
        Some(self)
    }
}

impl<V: Units, H: HiddenUnits> Kind for Rbm<V, H> {
    type Config = RbmConfig;

    fn name() -> String {
        match (V::NAME, H::NAME) {
            (Bernoulli::NAME, Bernoulli::NAME) => "rbm".into(),
            (Gaussian::NAME, Bernoulli::NAME) => "grbm".into(),
            (Mixed::NAME, Bernoulli::NAME) => "mixed".into(),
            (visible, hidden) => format!("rbm/{visible}/{hidden}"),
        }
    }

    fn config(&self) -> RbmConfig {
        let learns_sigma = self.visible.clone().learns_sigma_mut().is_some_and(|learns| *learns);
        RbmConfig { visible: self.inputs(), hidden: self.units(), learns_sigma }
    }

    fn load(config: RbmConfig, saved: &Tensors, device: &Device) -> Result<Self, ModelError> {
        saved.require("weight", &[config.visible, config.hidden])?;
        let mut visible = V::from_moments(&Moments::constant(config.visible, 0.5, device));
        if let Some(learns) = visible.learns_sigma_mut() {
            *learns = config.learns_sigma;
        }
        let Self { weight, visible, hidden } = saved.fill(Self {
            weight: Param::from_tensor(Tensor::zeros([config.visible, config.hidden], device)),
            visible,
            hidden: H::from_moments(&Moments::constant(config.hidden, 0.5, device)),
        })?;
        Ok(Self { weight, visible: visible.rebuilt()?, hidden: hidden.rebuilt()? })
    }
}
