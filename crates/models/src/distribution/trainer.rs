//! The trainer: the core in the first epoch, and weighted chains in every later one.

use std::{any::Any, sync::Arc};

use burn::prelude::*;
use harmonium_kernels::{on_worker, to_vec, vector};

use super::{
    balance::DIRECTIONS,
    core,
    ladder::Ladder,
    metric::Metric,
    population::Population,
    rows::{at_most, observe, some},
    update::Update,
};
use crate::{
    Annealing, Effort, Encoder, Examples, Generative, HiddenUnits, Layer, ModelError, Pace, Rbm,
    States, Takes, Tensors, Trainer, Units,
    error::{require, require_some, require_strength},
    likelihood::mean_and_deviation,
    train::has_diverged,
};

/// An epoch repeats its pass over the rows until it has made so many updates.
const UPDATES: usize = 250;
/// The Gibbs steps in which fresh chains climb the ladder.
const CLIMB: usize = 1000;
/// The most operations in an exact sum that takes the place of a climb.
const EXACT_WORK: f64 = 2e9;
/// The share of the chains that must count. Past that their weights are evened out, so that a model
/// whose every step scatters them is trained much as by plain persistent chains.
const EVENNESS: f64 = 0.6;
/// The kept model is balanced by this many chains for each that training had.
const BALANCING_CHAINS: usize = 8;

/// The settings of [`Equilibrium`].
#[derive(Clone, Copy, Debug, derive_setters::Setters)]
#[non_exhaustive]
pub struct EquilibriumConfig {
    /// The number of chains: 256 by default.
    pub chains: usize,
    /// The Gibbs steps for each update: 5 by default.
    pub gibbs_steps: usize,
    /// The standard deviation of the first weights outside the core: 0.05 by default.
    pub weight_scale: f32,
    /// As in [`ContrastiveConfig`](crate::ContrastiveConfig). The default is 0.
    pub motif_penalty: f32,
}

impl Default for EquilibriumConfig {
    fn default() -> Self {
        Self { chains: 256, gibbs_steps: 5, weight_scale: 0.05, motif_penalty: 0.0 }
    }
}

/// Trains an [`Rbm`] as a distribution, with chains that stay at equilibrium.
///
/// The [`Pace`]'s rate is how far an update moves the distribution: the standard deviation, in
/// nats, of the change in its samples' log-probabilities. The length of a step adapts to that.
pub struct Equilibrium<V, H> {
    rbm: Rbm<V, H>,
    pace: Pace,
    config: EquilibriumConfig,
    /// The length of a step, for a rate of 1.
    gain: f32,
    /// The epochs that have been run.
    epochs: usize,
    /// Once there is a core: the ladder, and chains fresh from it, which need not be saved.
    climbed: Option<(Ladder<V, H>, Population)>,
    log_partition: Option<f64>,
}

impl<V: Units, H: HiddenUnits> Equilibrium<V, H> {
    /// A trainer for these two layers, of which the hidden one is untrained.
    pub fn new(
        visible: V,
        hidden: H,
        pace: Pace,
        config: EquilibriumConfig,
    ) -> Result<Self, ModelError> {
        pace.check()?;
        require_some(config.gibbs_steps, "gibbs-steps")?;
        require(config.chains >= 10, "chains", "at least 10 for this goal", config.chains as f64)?;
        require_strength(config.motif_penalty, "motif-penalty")?;
        let rbm = Rbm::new(visible, hidden, 0.0, pace.stream);
        Ok(Self { rbm, pace, config, gain: 0.01, epochs: 0, climbed: None, log_partition: None })
    }

    /// The model as it stands.
    pub fn model(&self) -> &Rbm<V, H> {
        &self.rbm
    }

    /// λ in the penalty of λ‖W‖²/2 on the whole data's likelihood: for the core, and afterwards.
    ///
    /// A core as sharp as the data allows would freeze the chains, so it is held back, though never
    /// so far that a few rows teach it nothing. Many weights for each row are held back too, or
    /// they would overfit within an epoch. Real units need large weights wherever σ is small.
    fn penalties(&self, examples: &Examples) -> [f32; 2] {
        let (rows, weights) =
            (examples.counted_rows() as f32, (self.rbm.inputs() * self.rbm.units()) as f32);
        let (core, later) = ((rows / 25.0).min(16.0), (weights / rows / 50.0).max(1.0));
        match self.rbm.visible.states() {
            states if !states.has_density() => [core, later.min(core)],
            _ if H::LEVELS.is_none() => [0.0, 0.0],
            States::Mixed { .. } => [1.0, 1.0],
            _ => [0.1, 0.1],
        }
    }

    fn fit_core(&mut self, examples: &Examples) -> Ladder<V, H> {
        let stream = self.pace.stream.named("core");
        let rows = |core: &Rbm<V, H>, round: usize| {
            some(core, examples, 10_000, stream.named("rows").at(round))
        };
        let problem = core::Problem {
            rows: &rows,
            has_blanks: examples.inference(Effort::QUICK, stream).is_some(),
            penalty: self.penalties(examples)[0] / at_most(examples, 10_000) as f32,
        };
        let core = match H::LEVELS {
            Some(_) => problem.fit(self.rbm.visible.clone(), self.rbm.units(), stream),
            None => problem.fit_linear(&self.rbm),
        };
        let ladder = Ladder { core, rungs: Vec::new() };
        self.rbm = ladder.foot(self.rbm.units());
        ladder
    }

    /// New chains for the model as it stands.
    fn fresh(&self, ladder: &Ladder<V, H>) -> Result<Population, ModelError> {
        let (count, stream) = (self.config.chains, self.pace.stream.named("fresh").at(self.epochs));
        if self.rbm.exact_work() <= EXACT_WORK {
            let (visible, log_partition) = self.rbm.sample_exactly(count, stream)?;
            return Ok(Population::exact(visible, log_partition));
        }
        Ok(ladder.way(&self.rbm, CLIMB, Rbm::clone).climb(count, false, stream)?.0)
    }

    /// ln Z by the chains, or what the data's side shows it to be at least. A climb can miss modes,
    /// and an epoch must not be kept for that.
    fn checked_log_partition(
        &self,
        ladder: &Ladder<V, H>,
        chains: &Population,
        examples: &Examples,
    ) -> Result<f64, ModelError> {
        if self.rbm.exact_work() <= EXACT_WORK {
            return Ok(chains.log_partition());
        }
        let (annealing, stream) =
            (Annealing::default().runs(64), self.pace.stream.named("reverse"));
        let rows = some(&self.rbm, examples, annealing.runs, stream);
        let way = ladder.way(&self.rbm, CLIMB, Rbm::clone);
        let reverse = way.anneal(Some(rows), annealing, stream.at(self.epochs))?;
        Ok(chains.log_partition().max(reverse.log_partition - 2.0 * reverse.log_partition_se))
    }

    /// One epoch of updates. The model becomes the mean of the last quarter, which has less noise.
    fn descend(
        &mut self,
        ladder: &mut Ladder<V, H>,
        mut chains: Population,
        examples: &Examples,
    ) -> Result<(), ModelError> {
        let (stream, is_first) =
            (self.pace.stream.named("epoch").at(self.epochs), self.epochs == 1);
        if is_first {
            let (scale, stream) = (self.config.weight_scale, stream.named("weights"));
            let sizes =
                (0..self.rbm.units()).map(|unit| scale * f32::from(unit >= ladder.core.units()));
            let sizes = vector(sizes.collect(), &self.rbm.device()).unsqueeze();
            self.rbm = match H::LEVELS {
                Some(_) => self.rbm.perturbed(sizes, chains.visible, stream),
                None => self.rbm.perturbed_linear(scale, chains.visible, stream),
            };
            chains = self.fresh(ladder)?;
        }
        let rows = some(&self.rbm, examples, 2000, stream.named("balance"));
        let counted = chains.evenness() * self.config.chains as f64;
        (self.rbm, chains) = self.rbm.balanced(rows.clone(), &chains, counted as usize / 3);
        // A rung that is out of balance would make the weights of every later climb uneven.
        ladder.extend(self.epochs, &self.rbm);
        // By chance a cluster has too few chains, which must then weigh more. Were that softened
        // away, each update would make up for it again, by enlarging the cluster itself.
        let unweighted = Population::exact(chains.visible.clone(), 0.0);
        let anchor = self.rbm.balanced(rows, &unweighted, DIRECTIONS).1.log_weights;

        let pace = self.pace.epochs((self.pace.epochs - 1).max(1));
        let steps = Vec::from_iter(pace.passes(self.epochs, examples, UPDATES));
        let unaveraged = steps.len() * 3 / 4;
        let decay =
            self.penalties(examples)[1] / examples.counted_rows() as f32 + pace.weight_decay;

        let measure = |own: &Self, done: usize| {
            Metric::new(&own.rbm, some(&own.rbm, examples, 2000, stream.at(done)))
        };
        let (mut metric, mut mean) = (measure(self, 0), self.rbm.clone());
        for (done, (step, drawn)) in (1..).zip(steps) {
            // New units change fastest.
            if is_first && done % 50 == 0 {
                metric = measure(self, done);
            }
            chains.soften(&anchor, EVENNESS);
            let inputs = step.stream.named("inputs");
            let batch = observe(&self.rbm, &drawn, &step.rows, Effort::TRAINING, inputs);
            let (length, gibbs_steps) = (step.rate * self.gain, self.config.gibbs_steps);
            let motif_penalty = self.config.motif_penalty;
            let update = Update { metric: &metric, length, decay, motif_penalty, gibbs_steps };
            let mut shortfall = 1e-3;
            if let Some((next, rises)) = update.apply(&self.rbm, batch, &mut chains, step.stream) {
                self.rbm = next;
                shortfall = (step.rate / mean_and_deviation(&rises).1 as f32).clamp(1e-3, 3.0);
            }
            self.gain = (self.gain * shortfall.powf(0.1)).min(pace.rate.recip());
            let averaged = done.saturating_sub(unaveraged);
            if averaged > 0 {
                mean = mean.towards(&self.rbm, 1.0 / averaged as f32);
            }
        }
        self.rbm = mean.normalisable();
        Ok(())
    }
}

impl<V: Units, H: HiddenUnits> Trainer for Equilibrium<V, H> {
    fn epoch(&mut self, number: usize, examples: &Examples) -> Result<(), ModelError> {
        on_worker(|| {
            let mut ladder = match self.climbed.take() {
                Some((mut ladder, chains)) => {
                    self.descend(&mut ladder, chains, examples).map(|()| ladder)?
                }
                None => self.fit_core(examples),
            };
            if has_diverged(&self.rbm) {
                return Err(self.pace.diverged(number));
            }
            self.epochs += 1;
            ladder.extend(self.epochs, &self.rbm);
            let chains = self.fresh(&ladder)?;
            self.log_partition = Some(self.checked_log_partition(&ladder, &chains, examples)?);
            self.climbed = Some((ladder, chains));
            Ok(())
        })
    }

    fn layer(&self) -> Arc<dyn Layer> {
        Arc::new(self.rbm.clone())
    }

    fn state(&self) -> Tensors {
        let mut state = Tensors::of(&self.rbm);
        self.climbed.iter().for_each(|(ladder, _)| ladder.save(&mut state));
        state.insert("progress", vector(vec![self.epochs as f32, self.gain], &self.rbm.device()));
        state
    }

    fn restore(&mut self, state: &Tensors) -> Result<(), ModelError> {
        self.rbm = state.fill(self.rbm.clone())?;
        let progress = to_vec(state.get("progress", &Tensor::<1>::zeros([2], &self.rbm.device()))?);
        (self.epochs, self.gain, self.log_partition) = (progress[0] as usize, progress[1], None);
        let ladder = Ladder::load(state, &self.rbm, self.epochs)?.filter(|_| self.epochs > 0);
        let climb = |ladder| on_worker(|| self.fresh(&ladder)).map(|chains| (ladder, chains));
        self.climbed = ladder.map(climb).transpose()?;
        Ok(())
    }

    fn finish(
        &self,
        kept: &dyn Layer,
        epoch: usize,
        examples: &Examples,
    ) -> Result<Option<Arc<dyn Layer>>, ModelError> {
        let (kept, stream): (&dyn Any, _) = (kept, self.pace.stream.named("balance"));
        let (Some(rbm), Some((ladder, _))) = (kept.downcast_ref::<Rbm<V, H>>(), &self.climbed)
        else {
            return Ok(None);
        };
        on_worker(|| {
            let count = BALANCING_CHAINS * self.config.chains;
            let (chains, evenness) = if rbm.is_enumerable() {
                let (visible, log_partition) = rbm.sample_exactly(2 * count, stream)?;
                (Population::exact(visible, log_partition), 1.0)
            } else {
                ladder.up_to(epoch).way(rbm, CLIMB, Rbm::clone).climb(count, true, stream)?
            };
            // Few chains that count can still set the first directions, which part the clusters.
            let directions = (evenness * count as f64) as usize / 12;
            let balanced = rbm.balanced(some(rbm, examples, 10_000, stream), &chains, directions).0;
            Ok(Some(Arc::new(balanced) as Arc<dyn Layer>))
        })
    }

    fn takes(&self) -> Takes {
        Takes { weights: true, blanks: true }
    }

    fn log_partition(&self) -> Option<f64> {
        self.log_partition
    }
}
