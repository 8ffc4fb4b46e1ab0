//! Units of several types side by side: categorical, Gaussian, and Gaussian with spikes.
//!
//! With x for the one-hot columns, z for the real ones and s for each one's gate, the energy is
//!
//! −g·x + Σ s · ((z − b)²/2σ² + ln σ√2π),
//!
//! and the statistic is x beside z/σ. Given an input I, z is normal with mean b + σI if its gate is
//! on, and summing it out adds I·b/σ + I²/2 to that gate's logit.

use std::f32::consts::TAU;

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, matrix, normal, product, to_vec, vector};

use super::{Site, Sites, States, Units, dot_rows};
use crate::{ModelError, Moments};

/// A layer for a table's row or a sequence. With only [`Site::Levels`], it is a Potts layer.
///
/// ```
/// # use harmonium_kernels::{Backend, Stream, vector};
/// # use harmonium_models::{Mixed, Site, Sites, Units};
/// let sites = Sites::new([Site::Levels(3), Site::Real { spikes: 0 }]);
/// let layer = Mixed::new(sites, vector(vec![0.2, 0.3, 0.5, 7.0], &Backend::Auto.device()?), 1.0);
/// assert_eq!(layer.states().columns(), 4);
/// # Ok::<(), harmonium_kernels::DeviceError>(())
/// ```
#[derive(Module, Debug)]
pub struct Mixed {
    /// g and then b, with shape `[columns]`.
    pub bias: Param<Tensor<1>>,
    /// ln σ, which is 0 in the one-hot columns.
    pub log_sigma: Param<Tensor<1>>,
    /// The layout, in the form that is saved. It is not learned.
    roles: Param<Tensor<1>>,
    /// Whether training changes σ.
    pub learns_sigma: bool,
    #[module(skip)]
    sites: Sites,
}

/// The one-hot columns of some rows, and the real ones. A layer may lack either.
struct Parts(Option<Tensor<2>>, Option<Tensor<2>>);

impl Parts {
    fn joined(self) -> Tensor<2> {
        match self {
            Self(Some(levels), Some(reals)) => Tensor::cat(vec![levels, reals], 1),
            Self(levels, reals) => levels.or(reals).expect("a layer has columns"),
        }
    }
}

impl Mixed {
    /// Independent units with about this mean state, and with this σ.
    ///
    /// # Panics
    ///
    /// Unless there is a mean for each column.
    pub fn new(sites: Sites, mean: Tensor<1>, sigma: f32) -> Self {
        assert_eq!(mean.dims(), [sites.columns()], "a mean for each column");
        let is_real = (0..sites.columns()).map(|column| f32::from(column >= sites.levels()));
        let zero = Self {
            bias: Param::from_tensor(mean.zeros_like()),
            log_sigma: Param::from_tensor(vector(is_real.collect(), &mean.device()) * sigma.ln()),
            roles: Param::from_tensor(vector(sites.roles(), &mean.device())),
            learns_sigma: !sites.gates.is_empty(),
            sites,
        };
        let input = zero.input_for_mean(mean);
        zero.shifted(input)
    }

    /// The layout of a state.
    pub fn sites(&self) -> &Sites {
        &self.sites
    }

    fn split(&self, rows: Tensor<2>) -> Parts {
        match (self.sites.levels(), self.sites.gates.len()) {
            (_, 0) => Parts(Some(rows), None),
            (0, _) => Parts(None, Some(rows)),
            (levels, reals) => {
                Parts(Some(rows.clone().narrow(1, 0, levels)), Some(rows.narrow(1, levels, reals)))
            }
        }
    }

    fn g(&self) -> Tensor<1> {
        self.bias.val().narrow(0, 0, self.sites.levels())
    }

    /// b and σ, each as a row.
    fn normals(&self) -> [Tensor<2>; 2] {
        let (levels, reals) = (self.sites.levels(), self.sites.gates.len());
        let part = |all: &Param<Tensor<1>>| all.val().narrow(0, levels, reals).unsqueeze();
        [part(&self.bias), part(&self.log_sigma).exp()]
    }

    /// The matrix that leads from each real column to its gate, `[reals, levels]`, if any has one.
    fn wiring(&self) -> Option<Tensor<2>> {
        let (gates, levels) = (&self.sites.gates, self.sites.levels());
        let wires =
            gates.iter().flat_map(|&gate| (0..levels).map(move |at| f32::from(gate == Some(at))));
        let has_gates = gates.iter().any(Option::is_some);
        has_gates.then(|| matrix(wires.collect(), [gates.len(), levels], &self.bias.device()))
    }

    /// Each real column's gate in these one-hot columns, or 1 if it has none, as a factor on
    /// `reals`.
    fn gated(&self, levels: Option<&Tensor<2>>, reals: Tensor<2>) -> Tensor<2> {
        let Some((wiring, levels)) = self.wiring().zip(levels) else { return reals };
        let always = 1f32 - wiring.clone().sum_dim(1).t();
        reals * (product(levels.clone(), wiring.t()) + always)
    }

    /// What summing out each real column adds to the log-normaliser, or to its gate's logit.
    fn gains(&self, input: Tensor<2>) -> Tensor<2> {
        let [b, sigma] = self.normals();
        input.clone() * (input / 2.0 + b / sigma)
    }

    /// The input with the real columns summed out of the one-hot ones.
    fn marginal(&self, input: Tensor<2>) -> Parts {
        match (self.split(input), self.wiring()) {
            (Parts(Some(levels), Some(reals)), Some(wiring)) => {
                Parts(Some(levels + product(self.gains(reals.clone()), wiring)), Some(reals))
            }
            (parts, _) => parts,
        }
    }

    /// Each level's probability, and each real column's input.
    fn chances(&self, input: Tensor<2>) -> Parts {
        let Parts(levels, reals) = self.marginal(input);
        Parts(levels.map(|levels| self.sites.groups.softmax(levels, self.g())), reals)
    }

    /// The mean of each real column, if its gate is on.
    fn centres(&self, input: Tensor<2>) -> Tensor<2> {
        let [b, sigma] = self.normals();
        input * sigma + b
    }

    /// −ln of the density of each real value, in a unit with these means and with its gate on.
    fn surprises(&self, reals: Tensor<2>, means: Tensor<2>) -> Tensor<2> {
        let [_, sigma] = self.normals();
        ((reals - means) / sigma.clone()).square() / 2.0 + (sigma.log() + TAU.ln() / 2.0)
    }

    /// The gradients of the bias and of ln σ, from those of the real columns with their gates on.
    fn gated_gradients(
        &self,
        levels: Option<Tensor<2>>,
        [bias, log_sigma]: [Option<Tensor<2>>; 2],
    ) -> Vec<Tensor<2>> {
        let gated = |reals: Tensor<2>| self.gated(levels.as_ref(), reals);
        let zeros = || levels.as_ref().map(Tensor::zeros_like);
        let log_sigma = log_sigma.map(|reals| Parts(zeros(), Some(gated(reals))).joined());
        [Parts(levels.clone(), bias.map(gated)).joined()].into_iter().chain(log_sigma).collect()
    }
}

impl Units for Mixed {
    const NAME: &'static str = "mixed";

    /// Gaussian units alone. [`Mixed::new`] takes a layout.
    fn from_moments(moments: &Moments) -> Self {
        let sites = Sites::new(vec![Site::Real { spikes: 0 }; moments.mean.dims()[0]]);
        Self::new(sites, moments.mean.clone(), 1.0)
    }

    fn states(&self) -> States {
        States::Mixed { sites: self.sites.clone(), deviations: self.log_sigma.val().exp() }
    }

    fn statistic(&self, state: Tensor<2>) -> Tensor<2> {
        if self.sites.gates.is_empty() {
            return state;
        }
        state * (-self.log_sigma.val()).exp().unsqueeze()
    }

    fn energy(&self, state: Tensor<2>) -> Tensor<1> {
        let Parts(levels, reals) = self.split(state);
        let of_reals = reals.map(|reals| {
            let surprises = self.surprises(reals, self.normals()[0].clone());
            self.gated(levels.as_ref(), surprises).sum_dim(1)
        });
        let of_levels = levels.map(|levels| -dot_rows(levels, self.g()).unsqueeze_dim(1));
        Parts(of_levels, of_reals).joined().sum_dim(1).squeeze_dim(1)
    }

    fn log_normalizer(&self, input: Tensor<2>) -> Tensor<1> {
        let Parts(levels, reals) = self.marginal(input);
        let of_reals = reals.map(|reals| {
            let is_plain = self.sites.gates.iter().map(|gate| f32::from(gate.is_none()));
            dot_rows(self.gains(reals), vector(is_plain.collect(), &self.bias.device()))
        });
        let of_levels = levels.map(|levels| self.sites.groups.log_normalizer(levels, self.g()));
        of_levels.into_iter().chain(of_reals).reduce(|a, b| a + b).expect("a layer has columns")
    }

    fn mean(&self, input: Tensor<2>) -> Tensor<2> {
        let Parts(levels, reals) = self.chances(input);
        let reals = reals.map(|reals| self.gated(levels.as_ref(), self.centres(reals)));
        Parts(levels, reals).joined()
    }

    fn sample(&self, input: Tensor<2>, stream: Stream) -> Tensor<2> {
        let Parts(levels, reals) = self.marginal(input);
        let levels = levels.map(|levels| self.sites.groups.sample(levels, self.g(), stream));
        let reals = reals.map(|reals| {
            let sigma = self.normals()[1].clone().squeeze_dim(0);
            self.gated(levels.as_ref(), normal(self.centres(reals), sigma, stream.named("reals")))
        });
        Parts(levels, reals).joined()
    }

    fn gradients(&self, state: Tensor<2>, input: &dyn Fn() -> Tensor<2>) -> Vec<Tensor<2>> {
        let (levels, reals) = match self.split(state) {
            Parts(levels, Some(reals)) => (levels, reals),
            parts => return vec![parts.joined()],
        };
        let [b, sigma] = self.normals();
        let residual = (reals.clone() - b) / sigma.clone();
        let input = self.learns_sigma.then(input).and_then(|input| self.split(input).1);
        let log_sigma =
            input.map(|input| residual.clone().square() - 1.0 - reals / sigma.clone() * input);
        self.gated_gradients(levels, [Some(residual / sigma), log_sigma])
    }

    fn mean_gradients(&self, input: Tensor<2>) -> Vec<Tensor<2>> {
        let Parts(levels, reals) = self.chances(input);
        let bias = reals.map(|reals| reals / self.normals()[1].clone());
        let log_sigma = bias.clone().filter(|_| self.learns_sigma);
        let log_sigma = log_sigma.map(|bias| -bias * self.normals()[0].clone());
        self.gated_gradients(levels, [bias, log_sigma])
    }

    fn shifted(self, input: Tensor<1>) -> Self {
        let Parts(levels, reals) = self.marginal(input.unsqueeze());
        let shift = Parts(levels, reals.map(|reals| reals * self.normals()[1].clone())).joined();
        Self { bias: self.bias.map(|bias| bias + shift.squeeze_dim(0)), ..self }
    }

    fn input_for_mean(&self, mean: Tensor<1>) -> Tensor<1> {
        let Parts(levels, reals) = self.split(mean.unsqueeze());
        let levels = levels.map(|levels| levels.clamp_min(1e-5));
        let reals = reals.map(|reals| {
            let ([b, sigma], shares) =
                (self.normals(), self.gated(levels.as_ref(), reals.ones_like()));
            (reals / shares - b) / sigma
        });
        let mut levels = levels.map(|levels| levels.log() - self.g().unsqueeze());
        if let Some((wiring, reals)) = self.wiring().zip(reals.clone()) {
            levels = levels.map(|levels| levels - product(self.gains(reals), wiring));
        }
        Parts(levels, reals).joined().squeeze_dim(0)
    }

    fn log_terms(&self, state: Tensor<2>, input: Tensor<2>) -> Option<Tensor<2>> {
        let (Parts(levels, reals), Parts(chances, inputs)) =
            (self.split(state), self.chances(input));
        let reals = reals.zip(inputs).map(|(reals, inputs)| {
            -self.gated(levels.as_ref(), self.surprises(reals, self.centres(inputs)))
        });
        let levels = levels.zip(chances).map(|(on, chances)| on * chances.clamp_min(1e-30).log());
        Some(Parts(levels, reals).joined())
    }

    fn learns_sigma_mut(&mut self) -> Option<&mut bool> {
        Some(&mut self.learns_sigma)
    }

    fn rebuilt(self) -> Result<Self, ModelError> {
        let sites = Sites::from_roles(&to_vec(self.roles.val())).ok_or(ModelError::Layout)?;
        Ok(Self { sites, ..self })
    }
}
