//! The two halves of the likelihood gradient, and the ways to estimate the model's half.
//!
//! ∂ ln p(data)/∂W = ⟨statistic(v) hᵀ⟩ over the data − ⟨statistic(v) hᵀ⟩ over the model.

use burn::{prelude::*, tensor::activation::softmax};
use harmonium_kernels::{Stream, Term, column_sums, mean_difference, product, select_rows};
use serde::{Deserialize, Serialize};

use crate::{
    BinaryUnits, ContrastiveConfig, Encoder, ModelError, Rbm, Units,
    path::{Ladder, Path},
};

/// The most hidden states in an exact gradient.
const MAX_EXACT_STATES: usize = 1 << 16;

/// How the model's half of the gradient is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Sampler {
    /// Contrastive divergence: chains start at the batch. Good features, but a poor distribution.
    Cd,
    /// Persistent contrastive divergence: chains go on from where they were.
    #[default]
    Pcd,
    /// Persistent chains at several temperatures, for data with separated modes.
    Pt,
    /// No chains, but a sum over every state of up to 16 hidden units.
    Exact,
}

/// Rows whose averages make one half of the gradient.
pub struct Phase {
    pub statistic: Tensor<2>,
    pub hidden: Tensor<2>,
    pub visible_gradients: Vec<Tensor<2>>,
    /// Each row's probability, as a column, unless all are equal.
    probabilities: Option<Tensor<2>>,
}

impl Phase {
    /// Visible states, with the hidden units summed out.
    pub fn of<V: Units, H: BinaryUnits>(rbm: &Rbm<V, H>, visible: Tensor<2>) -> Self {
        let statistic = rbm.visible.statistic(visible.clone());
        let hidden = rbm.hidden.mean(product(statistic.clone(), rbm.weight.val()));
        let visible_gradients =
            rbm.visible.gradients(visible, &|| rbm.visible_input(hidden.clone()));
        Self { statistic, hidden, visible_gradients, probabilities: None }
    }

    /// Every hidden state, with the visible units summed out.
    fn exact<V: Units, H: BinaryUnits>(rbm: &Rbm<V, H>, hidden: Tensor<2>) -> Self {
        let input = rbm.visible_input(hidden.clone());
        let log_weights =
            rbm.visible.log_normalizer(input.clone()) - rbm.hidden.energy(hidden.clone());
        Self {
            statistic: rbm.visible.statistic(rbm.visible.mean(input.clone())),
            hidden,
            visible_gradients: rbm.visible.mean_gradients(input),
            probabilities: Some(softmax(log_weights, 0).unsqueeze_dim(1)),
        }
    }

    /// The average over this phase's rows.
    pub fn mean(&self, rows: &Tensor<2>) -> Tensor<1> {
        match &self.probabilities {
            Some(probabilities) => column_sums(rows.clone() * probabilities.clone()),
            None => column_sums(rows.clone()) / rows.dims()[0] as f32,
        }
    }

    /// The average of `rows` over this phase, less that of `others` over `other`.
    pub fn contrast(&self, rows: &Tensor<2>, other: &Self, others: &Tensor<2>) -> Tensor<1> {
        match self.probabilities.as_ref().or(other.probabilities.as_ref()) {
            Some(_) => self.mean(rows) - other.mean(others),
            None => mean_difference(rows.clone(), others.clone()),
        }
    }

    /// `scale` times the average of statistic(v) hᵀ.
    pub fn correlation(&self, scale: f32) -> Term {
        let (left, hidden) = (self.statistic.clone().t(), self.hidden.clone());
        match &self.probabilities {
            Some(probabilities) => Term { scale, left, right: hidden * probabilities.clone() },
            None => Term { scale: scale / hidden.dims()[0] as f32, left, right: hidden },
        }
    }
}

/// The source of the model's phase.
pub struct Chains {
    config: ContrastiveConfig,
    /// The chains' hidden states, or for the exact gradient all of them.
    pub hidden: Tensor<2>,
    pub ladder: Ladder,
}

impl Chains {
    pub fn new<V: Units, H: BinaryUnits>(
        rbm: &Rbm<V, H>,
        config: ContrastiveConfig,
        batch: usize,
        stream: Stream,
    ) -> Result<Self, ModelError> {
        let rungs = if config.sampler == Sampler::Pt { config.temperatures } else { 1 };
        let ladder = Ladder::new(rungs, config.chains.unwrap_or(batch), &rbm.device());
        let hidden = match (config.sampler, rbm.hidden.states()) {
            (Sampler::Exact, states) if states.count() > MAX_EXACT_STATES as f64 => {
                return Err(ModelError::TooManyStates {
                    states: states.count(),
                    limit: MAX_EXACT_STATES,
                });
            }
            (Sampler::Exact, states) => states.list(0..states.count() as usize, &rbm.device()),
            _ => rbm
                .hidden
                .sample(Tensor::zeros([ladder.rows(), rbm.units()], &rbm.device()), stream),
        };
        Ok(Self { config, hidden, ladder })
    }

    /// Moves the chains on. Tempering leads towards independent units with the given mean states.
    pub fn advance<V: Units, H: BinaryUnits>(
        &mut self,
        rbm: &Rbm<V, H>,
        data: &Phase,
        means: &[Tensor<1>; 2],
        stream: Stream,
    ) -> Phase {
        let steps = self.config.gibbs_steps;
        let run = |hidden: Tensor<2>| {
            let hidden = (1..steps).map(|step| stream.at(step)).fold(hidden, |hidden, stream| {
                rbm.sample_hidden(rbm.sample_visible(hidden, stream), stream)
            });
            match self.config.sampler {
                Sampler::Cd if self.config.mean_field => {
                    Phase::of(rbm, rbm.visible.mean(rbm.visible_input(hidden)))
                }
                _ => Phase::of(rbm, rbm.sample_visible(hidden, stream)),
            }
        };
        match self.config.sampler {
            Sampler::Cd => {
                let batch = data.hidden.dims()[0];
                let starts = (0..batch).cycle().take(self.config.chains.unwrap_or(batch));
                run(H::sample_mean(
                    select_rows(data.hidden.clone(), &Vec::from_iter(starts)),
                    stream.named("h"),
                ))
            }
            Sampler::Pcd => {
                let phase = run(self.hidden.clone());
                self.hidden = H::sample_mean(phase.hidden.clone(), stream.named("h"));
                phase
            }
            Sampler::Pt => {
                let (path, beta) =
                    (Path::new(rbm, means[0].clone(), means[1].clone()), self.ladder.beta.clone());
                let mut sweep = |step: usize| {
                    let (visible, hidden) =
                        self.ladder.sweep(&path, self.hidden.clone(), &beta, stream.at(step));
                    self.hidden = hidden;
                    visible
                };
                (1..steps).for_each(|step| drop(sweep(step)));
                Phase::of(rbm, sweep(steps))
            }
            Sampler::Exact => Phase::exact(rbm, self.hidden.clone()),
        }
    }
}
