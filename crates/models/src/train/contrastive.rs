//! Stochastic gradient ascent on an RBM's likelihood.

use std::sync::Arc;

use burn::prelude::*;
use harmonium_kernels::{Term, add_products, add_scaled, column_sums, on_worker, product};

use super::{
    chains::Chains,
    config::{ContrastiveConfig, Sampler, Sparsity},
    gradient::Gradient,
    pace::{Pace, Step},
    phase::Phase,
    trainer::{PRESENT, Takes, Trainer, has_diverged},
};
use crate::{
    BinaryUnits, Effort, Examples, Generative, Layer, ModelError, Moments, Rbm, Tensors, Units,
    tensors::{parameters, update_parameters},
    units::dot_rows,
};

/// How much of each batch's means goes into the running ones.
const MEAN_RATE: f32 = 0.01;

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
        config.check()?;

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
        let data = self.positive_phase(&rbm, batch, step);
        let model = self.chains.advance(&rbm, &data, &self.means, step.stream);
        let gradient = self.gradient(&rbm, &data, &model);
        let rbm = self.apply(rbm, &gradient, step);
        self.sparsify(rbm, &data)
    }

    fn positive_phase(&self, rbm: &Rbm<V, H>, batch: Tensor<2>, step: &Step) -> Phase {
        if self.config.sample_inputs {
            return Phase::of(rbm, rbm.sample_inputs(batch, step.stream.named("inputs")));
        }
        Phase::of(rbm, batch)
    }

    /// The gradient. It also moves the running mean, which centring and tempering follow.
    fn gradient<'a>(&mut self, rbm: &Rbm<V, H>, data: &'a Phase, model: &'a Phase) -> Gradient<'a> {
        if self.config.centred || self.config.sampler == Sampler::Pt {
            let (old, new) = (self.means[1].clone(), data.mean(&data.hidden));
            self.means[1] = add_scaled(old, 1.0 - MEAN_RATE, new, MEAN_RATE);
        }
        let gradient = Gradient::new(rbm, data, model);
        if self.config.centred {
            gradient.centred(&rbm.visible, self.means.clone())
        } else {
            gradient
        }
    }

    /// One step up the gradient, with momentum and weight decay.
    fn apply(&mut self, rbm: Rbm<V, H>, gradient: &Gradient<'_>, step: &Step) -> Rbm<V, H> {
        let terms = gradient.weight_terms(step.rate);
        let weight = rbm.weight.map(|weight| self.update_weight(weight, terms, step.rate));
        let mut visible = self.update_units(rbm.visible, 0, &gradient.units[0], step);
        let mut hidden = self.update_units(rbm.hidden, 1, &gradient.units[1], step);
        if let Some(([visible_offset, hidden_offset], change)) =
            gradient.offsets.clone().zip(self.weight_step.clone())
        {
            // The biases take back what the new weights add to the mean input.
            visible = visible.shifted(-dot_rows(change.clone(), hidden_offset));
            hidden =
                hidden.shifted(-product(visible_offset.unsqueeze(), change).squeeze_dim::<1>(0));
        }
        Rbm { weight, visible, hidden }
    }

    /// Moves the hidden biases towards the sparsity target, if there is one.
    fn sparsify(&self, rbm: Rbm<V, H>, data: &Phase) -> Rbm<V, H> {
        let Some(Sparsity { target, strength }) = self.config.sparsity else { return rbm };
        let shift = (target - H::probability(data.mean(&data.hidden))) * strength;
        Rbm { hidden: rbm.hidden.shifted(shift), ..rbm }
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
        self.chains.tempering.reset();
        on_worker(|| {
            for step in self.pace.steps(number, examples.rows()) {
                let rbm = self.rbm.take().expect(PRESENT);
                let mut batch = examples.batch(&step.rows).inputs;
                if let Some(how) = examples.inference(Effort::TRAINING, step.stream.named("blanks"))
                {
                    batch = rbm.complete(batch, &how);
                }
                self.rbm = Some(self.update(rbm, batch, &step));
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

    fn takes(&self) -> Takes {
        Takes { weights: false, blanks: true }
    }

    fn swap_rates(&self) -> Vec<f32> {
        self.chains.tempering.swap_rates()
    }
}
