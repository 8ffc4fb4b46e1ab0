//! Stochastic gradient ascent on an RBM's likelihood.

use std::sync::Arc;

use burn::prelude::*;
use harmonium_kernels::{Term, add_products, add_scaled, column_sums, on_worker, product};

use super::{
    PRESENT, Pace, Sampler, Trainer,
    chains::{Chains, Phase},
    has_diverged,
    pace::Step,
};
use crate::{
    BinaryUnits, Examples, Generative, Layer, ModelError, Moments, Rbm, Tensors, Units,
    error::{require, require_some, require_strength},
    tensors::{parameters, update_parameters},
    units::dot_rows,
};

/// How much of each batch's means goes into the running ones.
const MEAN_RATE: f32 = 0.01;

/// A pull on the hidden units towards being rarely on.
#[derive(Clone, Copy, Debug)]
pub struct Sparsity {
    /// The share of rows in which each unit should be on: ρ.
    pub target: f32,
    /// The strength of the pull: λ.
    pub strength: f32,
}

impl Sparsity {
    pub(crate) fn check(&self) -> Result<(), ModelError> {
        require(
            self.target > 0.0 && self.target < 1.0,
            "sparsity",
            "between 0 and 1",
            self.target,
        )?;
        require_strength(self.strength, "sparsity-strength")
    }
}

/// The settings of [`Contrastive`]. The default is plain PCD-1.
#[derive(Clone, Copy, Debug, derive_setters::Setters)]
#[non_exhaustive]
pub struct ContrastiveConfig {
    /// How the model's half of the gradient is estimated.
    pub sampler: Sampler,
    /// The Gibbs steps for each update. More give a better distribution, at that many times the cost.
    pub gibbs_steps: usize,
    /// The number of chains. The default is one for each row of a batch.
    pub chains: Option<usize>,
    /// The temperatures of parallel tempering: 10 by default. Add more if a swap rate is under 10%.
    pub temperatures: usize,
    /// The share of each update that is repeated in the next, from 0 to below 1.
    pub momentum: f32,
    /// Follows the gradient of the same model written with each unit's mean subtracted, which
    /// learns as well from inverted data as from the data itself.
    pub centred: bool,
    /// After each update, adds λ(ρ − mean probability) to the hidden biases, whatever the rate.
    pub sparsity: Option<Sparsity>,
    /// Under CD, ends each chain on the visible units' means and not on a sample. Values that vary
    /// less than a coin does are otherwise drowned by the sampling noise.
    pub mean_field: bool,
    /// Samples each batch's values to states, so that the model fits the bits that are scored.
    pub sample_inputs: bool,
    /// A layer's parameters after its first, such as σ, reach the full rate only once the rate times
    /// the number of updates comes to this. Learned at once, σ explains the data before any weight can.
    pub warm_up: f32,
}

impl Default for ContrastiveConfig {
    fn default() -> Self {
        Self {
            sampler: Sampler::Pcd,
            gibbs_steps: 1,
            chains: None,
            temperatures: 10,
            momentum: 0.0,
            centred: false,
            sparsity: None,
            mean_field: false,
            sample_inputs: false,
            warm_up: 0.0,
        }
    }
}

/// Trains an [`Rbm`] of any units.
pub struct Contrastive<V, H> {
    rbm: Option<Rbm<V, H>>,
    pace: Pace,
    config: ContrastiveConfig,
    chains: Chains,
    /// The data's mean visible state, and a running mean of the hidden state that it gives.
    means: [Tensor<1>; 2],
    /// The last update of the weights, if momentum or centring needs it.
    weight_step: Option<Tensor<2>>,
    /// The last update of each parameter of the visible and the hidden layer.
    unit_steps: [Vec<Tensor<1>>; 2],
}

impl<V: Units, H: BinaryUnits> Contrastive<V, H> {
    /// Checks the settings, and starts the chains. `moments` are those of the training data.
    pub fn new(
        rbm: Rbm<V, H>,
        moments: &Moments,
        pace: Pace,
        config: ContrastiveConfig,
    ) -> Result<Self, ModelError> {
        pace.check()?;
        require_some(config.gibbs_steps, "gibbs-steps")?;
        require_some(config.chains.unwrap_or(1), "chains")?;
        require(
            config.temperatures >= 2,
            "temperatures",
            "at least 2",
            config.temperatures as f64,
        )?;
        require(
            (0.0..1.0).contains(&config.momentum),
            "momentum",
            "at least 0 and below 1",
            config.momentum,
        )?;
        config.sparsity.as_ref().map(Sparsity::check).transpose()?;

        let zeros = |all: Vec<Tensor<1>>| all.iter().map(Tensor::zeros_like).collect();
        Ok(Self {
            chains: Chains::new(&rbm, config, pace.batch, pace.stream.named("chains"))?,
            means: [
                moments.mean.clone(),
                column_sums(rbm.hidden_mean(moments.mean.clone().unsqueeze())),
            ],
            weight_step: (config.centred || config.momentum > 0.0).then(|| rbm.weight.zeros_like()),
            unit_steps: [zeros(parameters(&rbm.visible)), zeros(parameters(&rbm.hidden))],
            rbm: Some(rbm),
            pace,
            config,
        })
    }

    /// The model as it stands.
    pub fn model(&self) -> &Rbm<V, H> {
        self.rbm.as_ref().expect(PRESENT)
    }

    fn update(&mut self, rbm: Rbm<V, H>, batch: Tensor<2>, step: &Step) -> Rbm<V, H> {
        let batch = if self.config.sample_inputs {
            rbm.sample_inputs(batch, step.stream.named("inputs"))
        } else {
            batch
        };
        let data = Phase::of(&rbm, batch);
        let model = self.chains.advance(&rbm, &data, &self.means, step.stream);
        let hidden_gradients = |phase: &Phase| {
            rbm.hidden.gradients(phase.hidden.clone(), &|| {
                product(phase.statistic.clone(), rbm.weight.val())
            })
        };
        let contrast = |of_data: &[Tensor<2>], of_model: &[Tensor<2>]| -> Vec<Tensor<1>> {
            of_data.iter().zip(of_model).map(|(up, down)| data.contrast(up, &model, down)).collect()
        };
        let gradients = [
            contrast(&data.visible_gradients, &model.visible_gradients),
            contrast(&hidden_gradients(&data), &hidden_gradients(&model)),
        ];

        if self.config.centred || self.config.sampler == Sampler::Pt {
            let (old, new) = (self.means[1].clone(), data.mean(&data.hidden));
            self.means[1] = add_scaled(old, 1.0 - MEAN_RATE, new, MEAN_RATE);
        }
        let mut terms = vec![data.correlation(step.rate), model.correlation(-step.rate)];
        let offsets = self.config.centred.then(|| {
            [
                rbm.visible.statistic(self.means[0].clone().unsqueeze()).squeeze_dim(0),
                self.means[1].clone(),
            ]
        });
        if let Some([visible_offset, hidden_offset]) = offsets.clone() {
            // ⟨(s − μ)(h − λ)ᵀ⟩ differs between the phases as ⟨s hᵀ⟩ does, less μ Δhᵀ and Δs λᵀ.
            let visible_change = data.contrast(&data.statistic, &model, &model.statistic);
            let hidden_change = data.contrast(&data.hidden, &model, &model.hidden);
            let left = Tensor::stack::<2>(vec![visible_offset, visible_change], 0).t();
            terms.push(Term {
                scale: -step.rate,
                left,
                right: Tensor::stack(vec![hidden_change, hidden_offset], 0),
            });
        }

        let weight = rbm.weight.map(|weight| self.update_weight(weight, terms, step.rate));
        let mut visible = self.update_units(rbm.visible, 0, &gradients[0], step);
        let mut hidden = self.update_units(rbm.hidden, 1, &gradients[1], step);
        if let Some(([visible_offset, hidden_offset], change)) =
            offsets.zip(self.weight_step.clone())
        {
            // The biases take back what the new weights add to the mean input.
            visible = visible.shifted(-dot_rows(change.clone(), hidden_offset));
            hidden =
                hidden.shifted(-product(visible_offset.unsqueeze(), change).squeeze_dim::<1>(0));
        }
        if let Some(Sparsity { target, strength }) = self.config.sparsity {
            hidden = hidden.shifted((target - H::probability(data.mean(&data.hidden))) * strength);
        }
        Rbm { weight, visible, hidden }
    }

    fn update_weight(&mut self, weight: Tensor<2>, terms: Vec<Term>, rate: f32) -> Tensor<2> {
        let keep = 1.0 - rate * self.pace.weight_decay;
        let Some(last) = self.weight_step.take() else { return add_products(weight, keep, terms) };
        let change = self.weight_step.insert(add_products(last, self.config.momentum, terms));
        add_scaled(weight, keep, change.clone(), 1.0)
    }

    fn update_units<U: Units>(
        &mut self,
        units: U,
        side: usize,
        gradients: &[Tensor<1>],
        step: &Step,
    ) -> U {
        let warmth = (step.number as f32 * self.pace.rate / self.config.warm_up).min(1.0).powi(2);
        update_parameters(units, |position, values| {
            let Some(gradient) = gradients.get(position) else { return values };
            let rate = if position == 0 { step.rate } else { step.rate * warmth };
            if self.config.momentum == 0.0 {
                return add_scaled(values, 1.0, gradient.clone(), rate);
            }
            let change = &mut self.unit_steps[side][position];
            *change = add_scaled(gradient.clone(), rate, change.clone(), self.config.momentum);
            values + change.clone()
        })
    }
}

impl<V: Units, H: BinaryUnits> Trainer for Contrastive<V, H> {
    fn epoch(&mut self, number: usize, examples: &Examples) -> Result<(), ModelError> {
        self.chains.ladder.reset();
        on_worker(|| {
            for step in self.pace.steps(number, examples.rows()) {
                let rbm = self.rbm.take().expect(PRESENT);
                self.rbm = Some(self.update(rbm, examples.batch(&step.rows).inputs, &step));
                if step.is_checked && has_diverged(self.model()) {
                    return Err(self.pace.diverged(number));
                }
            }
            Ok(())
        })
    }

    fn layer(&self) -> Arc<dyn Layer> {
        Arc::new(self.model().clone())
    }

    fn state(&self) -> Tensors {
        let mut state = Tensors::of(self.model());
        state.insert("chains", self.chains.hidden.clone());
        state.insert("hidden_mean", self.means[1].clone());
        if let Some(change) = &self.weight_step {
            state.insert("weight_step", change.clone());
        }
        for (position, change) in self.unit_steps.iter().flatten().enumerate() {
            state.insert(format!("unit_step_{position}"), change.clone());
        }
        state
    }

    fn restore(&mut self, state: &Tensors) -> Result<(), ModelError> {
        self.rbm = Some(state.fill(self.model().clone())?);
        self.chains.hidden = state.get("chains", &self.chains.hidden)?;
        self.means[1] = state.get("hidden_mean", &self.means[1])?;
        if let Some(change) = &mut self.weight_step {
            *change = state.get("weight_step", change)?;
        }
        for (position, change) in self.unit_steps.iter_mut().flatten().enumerate() {
            *change = state.get(&format!("unit_step_{position}"), change)?;
        }
        Ok(())
    }

    fn swap_rates(&self) -> Vec<f32> {
        self.chains.ladder.swap_rates()
    }
}
