//! Pinchaud's stochastic supervised binary encoder: p(B | x) = s(a + xW), trained so that any few
//! of its units tell as much as they can about the label.
//!
//! The loss is the mean of H(Y | I) over subsets I of n units. Sampling a subset's state u has no
//! derivative, so autodiff is given a surrogate whose gradient has the same mean:
//!
//! P(u) / detach(P(u)) · (H(Y | u) − baseline),
//!
//! where P(u) and P(y | u) are those of the batch, taken as a mixture of its rows.

use burn::{module::Param, prelude::*, tensor::activation::sigmoid as portable_sigmoid};
use harmonium_kernels::{Stream, bernoulli, product, select_rows, sigmoid};
use serde::{Deserialize, Serialize};

use crate::{
    Batch, Descent, Encoder, Kind, ModelError, Pace, Sparsity, Tensors,
    error::{require, require_strength},
    rbm::random_weight,
};

/// The states drawn for each subset. The others' mean entropy is the baseline for each.
const STATES: usize = 4;

/// The size of an [`Ssbe`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SsbeConfig {
    /// The number of values in a row.
    pub visible: usize,
    /// The number of units.
    pub hidden: usize,
}

impl SsbeConfig {
    /// A model of this size.
    pub fn new(visible: usize, hidden: usize) -> Self {
        Self { visible, hidden }
    }

    /// The model before training, with weights of this standard deviation.
    pub fn init(self, weight_scale: f32, stream: Stream, device: &Device) -> Ssbe {
        Ssbe {
            weight: random_weight([self.visible, self.hidden], weight_scale, stream, device),
            hidden_bias: Param::from_tensor(Tensor::zeros([self.hidden], device)),
        }
    }
}

/// The loss that an [`Ssbe`] minimises.
#[derive(Clone, Copy, Debug, derive_setters::Setters)]
#[non_exhaustive]
pub struct SubsetLoss {
    /// The units in a subset: 8 by default. Keep it below log₂ of the batch, or a subset's state
    /// will name its row, and so its label, without learning anything.
    pub subset_size: usize,
    /// Adds λ Σᵢ KL(Bernoulli(ρ) ‖ P(Bᵢ)).
    pub sparsity: Option<Sparsity>,
    /// Adds this times the dependence given the label that a subset's pairs of units have, in nats.
    /// The default is 0.
    pub independence: f32,
}

impl Default for SubsetLoss {
    fn default() -> Self {
        Self { subset_size: 8, sparsity: None, independence: 0.0 }
    }
}

/// A stochastic supervised binary encoder.
///
/// ```
/// # use burn::prelude::*;
/// # use harmonium_kernels::{Backend, Stream};
/// # use harmonium_models::{Encoder, Examples, Pace, SsbeConfig, SubsetLoss, Trainer};
/// let device = Backend::Auto.device()?;
/// let rows = Tensor::<2>::from_floats([[1.0, 0.0], [0.0, 1.0]], &device);
/// let examples = Examples::new(rows.clone().repeat_dim(0, 20)).with_labels(&[0, 1].repeat(20), 2);
/// let ssbe = SsbeConfig::new(2, 8).init(0.1, Stream::new(0), &device);
///
/// let mut trainer = ssbe.trainer(Pace::default().rate(0.1), SubsetLoss::default().subset_size(1))?;
/// (1..=100).try_for_each(|epoch| trainer.epoch(epoch, &examples))?;
///
/// // With subsets of one, each unit must tell the classes apart by itself.
/// let codes = trainer.model().encode(rows).split(1, 0);
/// assert!((codes[0].clone() - codes[1].clone()).abs().min().into_scalar::<f32>() > 0.8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Module, Debug)]
pub struct Ssbe {
    /// Shape `[visible, hidden]`.
    pub weight: Param<Tensor<2>>,
    /// Shape `[hidden]`.
    pub hidden_bias: Param<Tensor<1>>,
}

impl Ssbe {
    /// A trainer that descends `loss` through autodiff.
    pub fn trainer(self, pace: Pace, loss: SubsetLoss) -> Result<Descent<Self>, ModelError> {
        let fits = (1..=self.units()).contains(&loss.subset_size);
        require(
            fits,
            "subset-size",
            "from 1 to the number of hidden units",
            loss.subset_size as f64,
        )?;
        loss.sparsity.as_ref().map(Sparsity::check).transpose()?;
        require_strength(loss.independence, "independence")?;
        Descent::new(self, pace, move |ssbe, batch, stream| ssbe.surrogate(batch, loss, stream))
    }

    fn surrogate(
        &self,
        batch: Batch,
        loss: SubsetLoss,
        stream: Stream,
    ) -> Result<Tensor<1>, ModelError> {
        let labels = batch.labels.ok_or(ModelError::NoLabels)?;
        let (rows, size) = (batch.inputs.dims()[0], loss.subset_size);
        let logits = product(self.weight.val().t(), batch.inputs.t())
            + self.hidden_bias.val().unsqueeze_dim(1);

        // A shuffle cut into pieces gives many subsets, and a gradient to nearly every unit.
        let subsets = self.units() / size;
        let members = &stream.named("subsets").permutation(self.units())[..subsets * size];
        let grouped = select_rows(logits.clone(), members).reshape([subsets, size, rows]);
        let states = draw_states(grouped.clone().inner(), stream).autodiff();

        // ln P(u | x) = Σᵢ uᵢzᵢ − softplus(zᵢ), for each subset, state and row.
        let log_likelihoods = states.matmul(grouped.clone()) - softplus(grouped).sum_dim(1);
        let log_likelihoods = log_likelihoods.reshape([subsets * STATES, rows]);
        let largest = log_likelihoods.clone().inner().max_dim(1).autodiff();
        let joint = (log_likelihoods - largest).clamp_min(-60.0).exp().matmul(labels.clone());
        let evidence = joint.clone().sum_dim(1);
        let posterior = joint / evidence.clone();
        let entropy =
            -(posterior.clone() * (posterior + 1e-12).log()).sum_dim(1).reshape([subsets, STATES]);

        let baseline =
            (entropy.clone().sum_dim(1) - entropy.clone()).detach() / (STATES - 1) as f32;
        let ratio = (evidence.clone() / evidence.detach()).reshape([subsets, STATES]);
        let mut surrogate = (ratio * (entropy - baseline)).mean();

        if loss.independence > 0.0 && size > 1 {
            let pairs = (size * (size - 1) / 2) as f32;
            let each = pair_dependence(portable_sigmoid(logits.clone()), labels);
            surrogate = surrogate + each * (loss.independence * pairs);
        }
        let Some(Sparsity { target, strength }) = loss.sparsity else { return Ok(surrogate) };
        let activity = portable_sigmoid(logits).mean_dim(1).clamp(1e-6, 1.0 - 1e-6);
        let cross_entropy =
            -(activity.clone().log() * target + (1f32 - activity).log() * (1.0 - target));
        Ok(surrogate + cross_entropy.sum() * strength)
    }
}

/// The mutual information of two units given the label, to second order: half their squared
/// correlation within a class, averaged over pairs and rows. `probabilities` is `[units, rows]`.
fn pair_dependence(probabilities: Tensor<2>, labels: Tensor<2>) -> Tensor<1> {
    /// Keeps a unit that is constant in a class from dividing by zero.
    const LEAST_VARIANCE: f32 = 1e-3;
    let [units, rows] = probabilities.dims();
    let counts = labels.clone().sum_dim(0);
    let averaging = labels.clone() / counts.clone().clamp_min(1.0);
    let means = probabilities.clone().matmul(averaging.clone());
    let gains = (means.clone() * (1f32 - means.clone()) + LEAST_VARIANCE).sqrt().recip();
    let for_rows = |by_class: Tensor<2>| by_class.matmul(labels.clone().t());
    let scores = (probabilities - for_rows(means)) * for_rows(gains);

    // The squared products of pairs of units sum to the same as those of pairs of rows, and one
    // matrix of rows serves every class.
    let of_rows = scores.clone().t().matmul(scores.clone());
    let all = (of_rows.square() * for_rows(averaging.clone())).sum();
    let with_itself = (scores.square().matmul(averaging).square() * counts).sum();
    (all - with_itself) / (2.0 * rows as f32 * units as f32 * (units - 1) as f32)
}

/// ln(1 + eˣ). Burn's own also multiplies and divides by a sharpness, in both directions of
/// autodiff.
fn softplus(logits: Tensor<3>) -> Tensor<3> {
    const LINEAR_ABOVE: f32 = 20.0;
    let is_linear = logits.clone().greater_elem(LINEAR_ABOVE);
    let curved = logits.clone().mask_fill(is_linear.clone(), LINEAR_ABOVE).exp().log1p();
    curved.mask_where(is_linear, logits)
}

/// States of each subset, each from a random row: `[subsets, size, rows]` to `[subsets, STATES,
/// size]`.
fn draw_states(logits: Tensor<3>, stream: Stream) -> Tensor<3> {
    let [subsets, size, rows] = logits.dims();
    let sources = (0..subsets * STATES).map(|draw| stream.named("rows").below(draw, rows) as i32);
    let sources = Tensor::<3, Int>::from_data(
        TensorData::new(sources.collect(), [subsets, 1, STATES]),
        &logits.device(),
    );
    let probabilities = portable_sigmoid(logits.gather(2, sources.repeat_dim(1, size)));
    bernoulli(probabilities.reshape([subsets * size, STATES]), stream.named("states"))
        .reshape([subsets, size, STATES])
        .swap_dims(1, 2)
}

impl Encoder for Ssbe {
    fn inputs(&self) -> usize {
        self.weight.dims()[0]
    }

    fn units(&self) -> usize {
        self.weight.dims()[1]
    }

    fn encode(&self, rows: Tensor<2>) -> Tensor<2> {
        sigmoid(product(rows, self.weight.val()), self.hidden_bias.val())
    }

    fn affine(&self) -> Option<(Tensor<2>, Tensor<1>)> {
        Some((self.weight.val(), self.hidden_bias.val()))
    }
}

impl Kind for Ssbe {
    type Config = SsbeConfig;

    fn name() -> String {
        "ssbe".into()
    }

    fn config(&self) -> SsbeConfig {
        SsbeConfig::new(self.inputs(), self.units())
    }

    fn load(config: SsbeConfig, saved: &Tensors, device: &Device) -> Result<Self, ModelError> {
        saved.require("weight", &[config.visible, config.hidden])?;
        saved.fill(config.init(0.0, Stream::new(0), device))
    }
}

#[cfg(test)]
mod tests;
