//! The discriminative RBM of Larochelle and Bengio (2008): an RBM whose visible layer holds a row x
//! and its class y.
//!
//! p(y | x) ∝ exp(d_y + Σⱼ softplus(aⱼ + U_yj + (xW)ⱼ)), which is exact and cheap.

use burn::{module::Param, prelude::*, tensor::activation::log_softmax};
use harmonium_kernels::{Stream, Term, add_products, add_scaled, blend, column_sums, product};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{
    Batch, Bernoulli, BinaryUnits, Categorical, Descent, Encoder, Generative, Kind, ModelError,
    Moments, Pace, Rbm, Tensors, Units, error::require_strength, rbm::random_weight,
};

/// What a [`Drbm`] is trained to raise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Objective {
    /// ln p(y | x), by its exact gradient.
    #[default]
    Discriminative,
    /// ln p(x, y), by CD-1.
    Generative,
    /// ln p(y | x) + α ln p(x, y).
    Hybrid,
}

/// What a [`Drbm`] encodes a row as. Neither uses the row's true class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Representation {
    /// s(a + xW), with the class left out.
    #[default]
    Input,
    /// Σ_y p(y | x) s(a + U_y + xW), with the class summed out.
    Marginal,
}

/// The shape and purpose of a [`Drbm`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize, derive_setters::Setters)]
#[non_exhaustive]
pub struct DrbmConfig {
    /// The number of values in a row.
    pub visible: usize,
    /// The number of hidden units.
    pub hidden: usize,
    /// The number of classes.
    pub classes: usize,
    /// What training raises.
    pub objective: Objective,
    /// What rows are encoded as.
    pub representation: Representation,
}

impl DrbmConfig {
    /// A discriminative model of this shape.
    pub fn new(visible: usize, hidden: usize, classes: usize) -> Self {
        Self {
            visible,
            hidden,
            classes,
            objective: Objective::default(),
            representation: Representation::default(),
        }
    }

    /// The model before training, for data with these moments, with weights of this standard
    /// deviation.
    pub fn init(self, moments: &Moments, weight_scale: f32, stream: Stream) -> Drbm {
        let device = moments.mean.device();
        Drbm {
            weight: random_weight(
                [self.visible, self.hidden],
                weight_scale,
                stream.named("x"),
                &device,
            ),
            label_weight: random_weight(
                [self.classes, self.hidden],
                weight_scale,
                stream.named("y"),
                &device,
            ),
            visible: Bernoulli::from_moments(moments),
            label: Categorical::from_moments(&Moments::constant(self.classes, 1.0, &device)),
            hidden: Bernoulli::from_moments(&Moments::constant(self.hidden, 0.5, &device)),
            config: self,
        }
    }
}

/// A discriminative RBM.
///
/// ```
/// # use burn::prelude::*;
/// # use harmonium_kernels::{Backend, Stream};
/// # use harmonium_models::{DrbmConfig, Encoder, Examples, Pace, Trainer};
/// let rows = Tensor::<2>::from_floats([[1.0, 0.0], [0.0, 1.0]], &Backend::Auto.device()?);
/// let examples = Examples::new(rows.clone()).with_labels(&[0, 1], 2);
/// let drbm = DrbmConfig::new(2, 8, 2).init(&examples.moments(), 0.1, Stream::new(0));
///
/// let mut trainer = drbm.trainer(Pace::default().rate(0.1), 0.0)?;
/// (1..=50).try_for_each(|epoch| trainer.epoch(epoch, &examples))?;
/// let classes = trainer.model().log_class_probabilities(rows).unwrap().exp();
/// assert!(classes.slice(s![1, 1]).into_scalar::<f32>() > 0.9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Module, Debug)]
pub struct Drbm {
    /// W, with shape `[visible, hidden]`.
    pub weight: Param<Tensor<2>>,
    /// U, with shape `[classes, hidden]`.
    pub label_weight: Param<Tensor<2>>,
    /// The units that hold a row.
    pub visible: Bernoulli,
    /// The unit that holds its class.
    pub label: Categorical,
    /// The features.
    pub hidden: Bernoulli,
    #[module(skip)]
    config: DrbmConfig,
}

impl Drbm {
    /// A trainer for the configured objective. `alpha` weighs the generative part of the hybrid.
    pub fn trainer(self, pace: Pace, alpha: f32) -> Result<Descent<Self>, ModelError> {
        require_strength(alpha, "alpha")?;
        Descent::with_gradient(self, pace, move |drbm, batch, stream| {
            drbm.gradient(batch, alpha, stream)
        })
    }

    /// The RBM of p(x | y) for one class.
    ///
    /// # Panics
    ///
    /// Unless `class` is below the number of classes.
    pub fn given_class(&self, class: usize) -> Rbm {
        Rbm {
            weight: self.weight.clone(),
            visible: self.visible.clone(),
            hidden: self.hidden_given(class),
        }
    }

    fn hidden_given(&self, class: usize) -> Bernoulli {
        self.hidden.clone().shifted(self.label_weight.val().narrow(0, class, 1).squeeze_dim(0))
    }

    /// ln p(y | x), from xW.
    fn log_posterior(&self, input: &Tensor<2>) -> Tensor<2> {
        let evidence = (0..self.config.classes)
            .map(|class| self.hidden_given(class).log_normalizer(input.clone()));
        log_softmax(
            Tensor::stack::<2>(evidence.collect(), 1) + self.label.bias.val().unsqueeze(),
            1,
        )
    }

    /// Σ_y shares_y · p(h | x, y) for each row, and the same summed over rows for each class.
    fn mix_hidden(&self, input: &Tensor<2>, shares: Tensor<2>) -> (Tensor<2>, Tensor<2>) {
        let zeros = self.hidden.bias.zeros_like();
        let (mut by_row, mut by_class) = (input.zeros_like(), Vec::new());
        for (class, share) in shares.iter_dim(1).enumerate() {
            let part = blend(self.hidden_given(class).mean(input.clone()), share, zeros.clone());
            by_class.push(column_sums(part.clone()));
            by_row = add_scaled(by_row, 1.0, part, 1.0);
        }
        (by_row, Tensor::stack(by_class, 0))
    }

    /// The gradient of minus the objective.
    fn gradient(
        &self,
        batch: Batch,
        alpha: f32,
        stream: Stream,
    ) -> Result<Vec<Tensor<1>>, ModelError> {
        let (x, y) = (batch.inputs, batch.labels.ok_or(ModelError::NoLabels)?);
        let scale = 1.0 / x.dims()[0] as f32;
        let input = product(x.clone(), self.weight.val());
        // What each row adds to the hidden biases, and so, times x, to W.
        let mut by_row = input.zeros_like();
        let (mut label_weight, mut label) = (self.label_weight.zeros_like(), y.zeros_like());
        let (mut terms, mut visible, mut hidden) =
            (Vec::new(), self.visible.bias.zeros_like(), self.hidden.bias.zeros_like());

        if self.config.objective != Objective::Generative {
            label = self.log_posterior(&input).exp() - y.clone();
            (by_row, label_weight) = self.mix_hidden(&input, label.clone());
        }
        if self.config.objective != Objective::Discriminative {
            let alpha = if self.config.objective == Objective::Hybrid { alpha } else { 1.0 };
            let infer = |input: Tensor<2>, y: &Tensor<2>| {
                self.hidden.mean(input + product(y.clone(), self.label_weight.val()))
            };
            let h = infer(input, &y);
            let state = Bernoulli::sample_mean(h.clone(), stream.named("h"));
            let x_model = self
                .visible
                .sample(product(state.clone(), self.weight.val().t()), stream.named("x"));
            let y_model =
                self.label.sample(product(state, self.label_weight.val().t()), stream.named("y"));
            let h_model = infer(product(x_model.clone(), self.weight.val()), &y_model);

            let pair = |scale: f32, left: &Tensor<2>, right: &Tensor<2>| Term {
                scale,
                left: left.clone().t(),
                right: right.clone(),
            };
            label_weight = add_products(
                label_weight,
                1.0,
                vec![pair(alpha, &y_model, &h_model), pair(-alpha, &y, &h)],
            );
            terms.push(pair(alpha * scale, &x_model, &h_model));
            by_row = add_scaled(by_row, 1.0, h, -alpha);
            hidden = column_sums(h_model) * alpha;
            visible = column_sums(x_model - x.clone()) * alpha;
            label = label + (y_model - y) * alpha;
        }
        terms.push(Term { scale, left: x.t(), right: by_row.clone() });
        let weight = add_products(self.weight.zeros_like(), 0.0, terms).flatten(0, 1);
        let sums =
            [label_weight.flatten(0, 1), visible, column_sums(label), hidden + column_sums(by_row)];
        Ok([weight].into_iter().chain(sums.map(|sum| sum * scale)).collect())
    }
}

impl Encoder for Drbm {
    fn inputs(&self) -> usize {
        self.config.visible
    }

    fn units(&self) -> usize {
        self.config.hidden
    }

    fn encode(&self, rows: Tensor<2>) -> Tensor<2> {
        let input = product(rows, self.weight.val());
        match self.config.representation {
            Representation::Input => self.hidden.mean(input),
            Representation::Marginal => {
                self.mix_hidden(&input, self.log_posterior(&input).exp()).0.clamp_max(1.0)
            }
        }
    }

    fn affine(&self) -> Option<(Tensor<2>, Tensor<1>)> {
        (self.config.representation == Representation::Input)
            .then(|| (self.weight.val(), self.hidden.bias.val()))
    }

    fn filters(&self) -> Option<Tensor<2>> {
        Some(self.weight.val())
    }

    fn log_class_probabilities(&self, rows: Tensor<2>) -> Option<Tensor<2>> {
        Some(self.log_posterior(&product(rows, self.weight.val())))
    }

    fn generative_given(&self, class: usize) -> Option<Box<dyn Generative>> {
        let generates = self.config.objective != Objective::Discriminative;
        (generates && class < self.config.classes).then(|| Box::new(self.given_class(class)) as _)
    }
}

impl Kind for Drbm {
    type Config = DrbmConfig;

    fn name() -> String {
        "drbm".into()
    }

    fn config(&self) -> DrbmConfig {
        self.config
    }

    fn load(config: DrbmConfig, saved: &Tensors, device: &Device) -> Result<Self, ModelError> {
        saved.require("weight", &[config.visible, config.hidden])?;
        saved.require("label_weight", &[config.classes, config.hidden])?;
        saved.fill(config.init(
            &Moments::constant(config.visible, 0.5, device),
            0.0,
            Stream::new(0),
        ))
    }
}

#[cfg(test)]
mod tests;
