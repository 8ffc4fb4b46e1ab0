//! The negative phase: the ways to estimate the model's half of the gradient.

use burn::prelude::*;
use harmonium_kernels::{Route, Stream};

use super::{
    config::{ContrastiveConfig, Sampler},
    pace::Step,
    phase::Phase,
};
use crate::{
    Encoder, HiddenUnits, ModelError, Rbm, Sampling, Units, path::Path, tempering::Tempering,
};

/// The most hidden states in an exact gradient.
const MAX_EXACT_STATES: usize = 1 << 16;
/// The updates from one renewal of chains to the next.
const RENEWAL_UPDATES: usize = 100;
/// A renewal replaces one chain in so many.
const RENEWED_PART: usize = 10;
/// The Gibbs steps that bring a new chain from noise to the model.
const RENEWAL_STEPS: usize = 200;

/// The source of the model's phase.
pub struct Chains {
    config: ContrastiveConfig,
    /// The chains' hidden states, or for the exact gradient all of them.
    pub hidden: Tensor<2>,
    pub tempering: Tempering,
}

impl Chains {
    pub fn new<V: Units, H: HiddenUnits>(
        rbm: &Rbm<V, H>,
        config: ContrastiveConfig,
        batch: usize,
        stream: Stream,
    ) -> Result<Self, ModelError> {
        let rungs = if config.sampler == Sampler::Pt { config.temperatures } else { 1 };
        let tempering = Tempering::new(rungs, config.chains.unwrap_or(batch), &rbm.device());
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
                .sample(Tensor::zeros([tempering.rows(), rbm.units()], &rbm.device()), stream),
        };
        Ok(Self { config, hidden, tempering })
    }

    /// If this update is due to, replaces the oldest chains by new ones, drawn as samples are.
    pub fn renew<V: Units, H: HiddenUnits>(&mut self, rbm: &Rbm<V, H>, step: &Step) {
        let is_due = self.config.renews_chains && step.number.is_multiple_of(RENEWAL_UPDATES);
        if !is_due || self.config.sampler != Sampler::Pcd {
            return;
        }
        let (count, stream) = (self.hidden.dims()[0], step.stream.named("renewal"));
        let sampling = Sampling::default().steps(RENEWAL_STEPS);
        let new = rbm.sample_chains(count.div_ceil(RENEWED_PART), sampling, stream).0;
        self.hidden = Tensor::cat(vec![new, self.hidden.clone()], 0).narrow(0, 0, count);
    }

    /// Moves the chains on. Tempering leads towards independent units with the given mean states.
    pub fn advance<V: Units, H: HiddenUnits>(
        &mut self,
        rbm: &Rbm<V, H>,
        data: &Phase,
        means: &[Tensor<1>; 2],
        stream: Stream,
    ) -> Phase {
        let steps = self.config.gibbs_steps;
        let run = |hidden: Tensor<2>| match (self.config.sampler, self.config.mean_field) {
            (Sampler::Cd, true) => {
                let hidden = match steps - 1 {
                    0 => hidden,
                    rest => rbm.sample_hidden(
                        rbm.gibbs_from_hidden(hidden, rest, stream),
                        stream.at(rest),
                    ),
                };
                Phase::of(rbm, rbm.visible.mean(rbm.visible_input(hidden)))
            }
            _ => Phase::of(rbm, rbm.gibbs_from_hidden(hidden, steps, stream)),
        };
        match self.config.sampler {
            Sampler::Cd => {
                let batch = data.hidden.dims()[0];
                let starts = (0..batch).cycle().take(self.config.chains.unwrap_or(batch));
                run(data.sample_hidden(
                    &rbm.hidden,
                    Some(&Vec::from_iter(starts)),
                    stream.named("h"),
                ))
            }
            Sampler::Pcd => {
                let phase = run(self.hidden.clone());
                self.hidden = phase.sample_hidden(&rbm.hidden, None, stream.named("h"));
                phase
            }
            Sampler::Pt => {
                let path = Path::new(rbm, means[0].clone(), means[1].clone());
                let visible;
                (visible, self.hidden) =
                    self.tempering.follow(&path, self.hidden.clone(), Route::level(steps, stream));
                Phase::of(rbm, visible)
            }
            Sampler::Exact => Phase::exact(rbm, self.hidden.clone()).0,
        }
    }
}
