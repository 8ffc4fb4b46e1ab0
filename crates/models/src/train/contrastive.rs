//! Stochastic gradient ascent on an RBM's likelihood.

use std::sync::Arc;

use burn::prelude::*;
use harmonium_kernels::{AdamStep, Term, adam, add_products, add_scaled, column_sums, on_worker};

use super::{
    chains::Chains,
    config::{ContrastiveConfig, Sampler, Sparsity},
    gradient::Gradient,
    motifs::Pull,
    pace::{Pace, Step},
    phase::Phase,
    trainer::{PRESENT, Takes, Trainer, has_diverged},
};
use crate::{
    Effort, Examples, Generative, HiddenUnits, Layer, ModelError, Moments, Rbm, Tensors, Units,
    tensors::{parameters, update_parameters},
};

/// How much of each batch's means goes into the running ones.
const MEAN_RATE: f32 = 0.01;
/// Under Adam, the share of the rate for the shapes of hidden units. The likelihood hardly depends
/// on them, so at the full rate they wander far, and the couplings then say less.
const SHAPE_RATE: f32 = 0.1;

/// A penalty's pull on the weights: a matrix, and low-rank terms.
type Penalty = Option<(Tensor<2>, Vec<Term>)>;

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
    /// Under Adam, two running moments for each parameter of the model.
    moments: Vec<[Tensor<1>; 2]>,
}

impl<V: Units, H: HiddenUnits> Contrastive<V, H> {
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
            weight_step: ((config.centred || config.momentum > 0.0) && !config.adam)
                .then(|| rbm.weight.zeros_like()),
            unit_steps: [zeros(parameters(&rbm.visible)), zeros(parameters(&rbm.hidden))],
            moments: (parameters(&rbm).iter().filter(|_| config.adam))
                .map(|values| [values.zeros_like(), values.zeros_like()])
                .collect(),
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
        self.chains.renew(&rbm, step);
        let model = self.chains.advance(&rbm, &data, &self.means, step.stream);
        let mut gradient = self.gradient(&rbm, &data, &model);
        let penalty = Pull::new(&rbm, &data, gradient.units[1].len(), self.config.motif_penalty);
        for (own, pull) in
            gradient.units[1].iter_mut().zip(penalty.iter().flat_map(|pull| &pull.hidden))
        {
            *own = own.clone() + pull.clone();
        }
        let penalty = penalty.map(|pull| (pull.weight, pull.terms));
        let rbm = match self.config.adam {
            true => self.apply_adam(rbm, &gradient, penalty, step),
            false => self.apply(rbm, &gradient, penalty, step).normalisable(),
        };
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
    fn apply(
        &mut self,
        rbm: Rbm<V, H>,
        gradient: &Gradient<'_>,
        penalty: Penalty,
        step: &Step,
    ) -> Rbm<V, H> {
        let mut terms = gradient.weight_terms(step.rate);
        let (pull, more) = penalty.unzip();
        terms.extend(
            more.into_iter().flatten().map(|term| Term { scale: term.scale * step.rate, ..term }),
        );
        let weight = rbm.weight.map(|weight| self.update_weight(weight, terms, pull, step.rate));
        let visible = self.update_units(rbm.visible, 0, &gradient.units[0], step);
        let hidden = self.update_units(rbm.hidden, 1, &gradient.units[1], step);
        gradient.recentred(Rbm { weight, visible, hidden }, self.weight_step.clone())
    }

    /// The same by Adam.
    fn apply_adam(
        &mut self,
        rbm: Rbm<V, H>,
        gradient: &Gradient<'_>,
        penalty: Penalty,
        step: &Step,
    ) -> Rbm<V, H> {
        let (pull, more) = penalty.unwrap_or_else(|| (rbm.weight.zeros_like(), Vec::new()));
        let by_weight = add_products(pull, 1.0, [gradient.weight_terms(1.0), more].concat());
        let (before, visibles) = (rbm.weight.val(), self.unit_steps[0].len());
        let warmth = self.warmth(step);
        let rbm = update_parameters(rbm, |position, values| {
            let (uphill, share, decay) = match position.checked_sub(1) {
                None => (Some(by_weight.clone().flatten(0, 1)), 1.0, self.pace.weight_decay),
                Some(own) if own < visibles => {
                    (gradient.units[0].get(own).cloned(), if own == 0 { 1.0 } else { warmth }, 0.0)
                }
                Some(own) => (
                    gradient.units[1].get(own - visibles).cloned(),
                    if own == visibles { 1.0 } else { SHAPE_RATE },
                    0.0,
                ),
            };
            let Some(uphill) = uphill else { return values };
            // Adam goes downhill, so both its rate and its decay change sign.
            let step = AdamStep { rate: -step.rate * share, decay: -decay, number: step.number };
            let empty = [0; 2].map(|_| Tensor::zeros([1], &values.device()));
            let [first, second] = std::mem::replace(&mut self.moments[position], empty);
            let [values, moments @ ..] = adam([values, first, second], uphill, step);
            self.moments[position] = moments;
            values
        });
        let rbm = rbm.normalisable();
        let change = add_scaled(before, -1.0, rbm.weight.val(), 1.0);
        gradient.recentred(rbm, Some(change))
    }

    /// Moves the hidden biases towards the sparsity target, if there is one.
    fn sparsify(&self, rbm: Rbm<V, H>, data: &Phase) -> Rbm<V, H> {
        let Some(Sparsity { target, strength }) = self.config.sparsity else { return rbm };
        let shift = (target - data.activity(&rbm.hidden)) * strength;
        Rbm { hidden: rbm.hidden.shifted(shift), ..rbm }
    }

    fn update_weight(
        &mut self,
        weight: Tensor<2>,
        terms: Vec<Term>,
        pull: Option<Tensor<2>>,
        rate: f32,
    ) -> Tensor<2> {
        let keep = 1.0 - rate * self.pace.weight_decay;
        let stepped = |old: Tensor<2>, keep: f32| {
            let new = add_products(old, keep, terms);
            pull.into_iter().fold(new, |new, pull| add_scaled(new, 1.0, pull, rate))
        };
        let Some(last) = self.weight_step.take() else { return stepped(weight, keep) };
        let change = self.weight_step.insert(stepped(last, self.config.momentum));
        add_scaled(weight, keep, change.clone(), 1.0)
    }

    /// The share of the rate that a layer's later parameters get.
    fn warmth(&self, step: &Step) -> f32 {
        (step.number as f32 * self.pace.rate / self.config.warm_up).min(1.0).powi(2)
    }

    fn update_units<U: Units>(
        &mut self,
        units: U,
        side: usize,
        gradients: &[Tensor<1>],
        step: &Step,
    ) -> U {
        let warmth = self.warmth(step);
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

impl<V: Units, H: HiddenUnits> Trainer for Contrastive<V, H> {
    fn epoch(&mut self, number: usize, examples: &Examples) -> Result<(), ModelError> {
        self.chains.tempering.reset();
        on_worker(|| {
            for (step, examples) in self.pace.passes(number, examples, self.config.least_updates) {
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
        for (position, moment) in self.moments.iter().flatten().enumerate() {
            state.insert(format!("adam_{position}"), moment.clone());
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
        for (position, moment) in self.moments.iter_mut().flatten().enumerate() {
            *moment = state.get(&format!("adam_{position}"), moment)?;
        }
        Ok(())
    }

    fn takes(&self) -> Takes {
        Takes { weights: true, blanks: true }
    }

    fn swap_rates(&self) -> Vec<f32> {
        self.chains.tempering.swap_rates()
    }
}
