//! The ladder: snapshots of training, which lead from the core to the model.
//!
//! Every rung fits the data, so every one gives the clusters about their right weights. Chains that
//! start as exact samples of the core need therefore never cross from one cluster to another.
//! Between two rungs they pass through the models on the straight line, as in annealed importance
//! sampling.

use burn::prelude::*;
use harmonium_kernels::Stream;

use super::population::Population;
use crate::{
    Annealing, Encoder, Estimate, HiddenUnits, Kind, ModelError, Rbm, RbmConfig, Tensors, Units,
    likelihood::to_doubles, units::idle,
};

/// The Gibbs steps in each model on the way. Fewer would take less time than preparing the model.
const STEPS_PER_LEVEL: usize = 5;
/// The most chains that climb together. More would not stay in the cache.
const TOGETHER: usize = 2048;
/// How often a unit without weights is on.
const IDLE_ACTIVITY: f32 = 0.3;

pub struct Ladder<V, H> {
    pub core: Rbm<V, H>,
    /// The model after each of some epochs. The core is the first epoch's.
    pub rungs: Vec<(usize, Rbm<V, H>)>,
}

/// The epochs that leave a rung: 2, 3, 5, 9, 17 and so on, since learning slows down likewise.
fn rung_epochs() -> impl Iterator<Item = usize> {
    (0..usize::BITS - 1).map(|power| (1 << power) + 1)
}

impl<V: Units, H: HiddenUnits> Ladder<V, H> {
    /// The ladder that leads to `top`, the model after `epoch`, if `saved` has one.
    pub fn load(
        saved: &Tensors,
        top: &Rbm<V, H>,
        epoch: usize,
    ) -> Result<Option<Self>, ModelError> {
        let core = saved.within("ladder.core.");
        let Some(weight) = core.0.get("weight") else { return Ok(None) };
        let hidden = weight.shape().last().map_or(0, |&units| units.min(top.units()));
        let core = Rbm::load(RbmConfig { hidden, ..top.config() }, &core, &top.device())?;
        let rung = |epoch: usize| {
            let rung = saved.within(&format!("ladder.epoch{epoch}."));
            (!rung.0.is_empty()).then(|| Ok((epoch, rung.fill(top.clone())?)))
        };
        let rungs = rung_epochs().take_while(|&own| own <= epoch).filter_map(rung);
        Ok(Some(Self { core, rungs: rungs.collect::<Result<_, ModelError>>()? }))
    }

    pub fn save(&self, saved: &mut Tensors) {
        saved.nest("ladder.core.", Tensors::of(&self.core));
        for (epoch, rung) in &self.rungs {
            saved.nest(&format!("ladder.epoch{epoch}."), Tensors::of(rung));
        }
    }

    /// Takes note of the model after an epoch, in place of any that it had for that one.
    pub fn extend(&mut self, epoch: usize, model: &Rbm<V, H>) {
        if rung_epochs().any(|own| own == epoch) {
            self.rungs.retain(|&(own, _)| own != epoch);
            self.rungs.push((epoch, model.clone()));
        }
    }

    /// The ladder as it was after an epoch.
    pub fn up_to(&self, epoch: usize) -> Self {
        let rungs = self.rungs.iter().filter(|&&(own, _)| own <= epoch);
        Self { core: self.core.clone(), rungs: rungs.cloned().collect() }
    }

    /// The core, with idle units added up to this number.
    pub fn foot(&self, units: usize) -> Rbm<V, H> {
        match units - self.core.units() {
            0 => self.core.clone(),
            more => self.core.widened(&idle(more, IDLE_ACTIVITY, &self.core.device())),
        }
    }

    /// The way up to `top` in about so many Gibbs steps. `view` is applied to every model.
    pub fn way(
        &self,
        top: &Rbm<V, H>,
        steps: usize,
        view: impl Fn(&Rbm<V, H>) -> Rbm<V, H>,
    ) -> Way<V, H> {
        let foot = self.foot(top.units());
        let rungs = self.rungs.iter().map(|(_, rung)| rung).chain([top]);
        let stops = Vec::from_iter([&foot].into_iter().chain(rungs).map(&view));
        let lengths = Vec::from_iter(stops.windows(2).map(|pair| {
            (pair[1].weight.val() - pair[0].weight.val()).square().sum().into_scalar::<f64>().sqrt()
        }));
        let density = (steps / STEPS_PER_LEVEL) as f64 / lengths.iter().sum::<f64>().max(1e-9);
        let levels = lengths.iter().map(|length| ((length * density).ceil() as usize).max(1));
        Way { core: view(&self.core), stops, levels: levels.collect() }
    }
}

pub struct Way<V, H> {
    core: Rbm<V, H>,
    /// The foot, the rungs and the top.
    stops: Vec<Rbm<V, H>>,
    /// The number of models from each stop to the next.
    levels: Vec<usize>,
}

impl<V: Units, H: HiddenUnits> Way<V, H> {
    /// Chains at the top, and the least evenness that their weights had at any stop. If it
    /// `resamples`, weights that have grown uneven by a stop are evened out there.
    pub fn climb(
        &self,
        count: usize,
        resamples: bool,
        stream: Stream,
    ) -> Result<(Population, f64), ModelError> {
        let (visible, log_partition) = self.core.sample_core(count, stream.named("core"))?;
        let (mut chains, mut least) = (Population::exact(visible, log_partition), 1f64);
        let mut from = &self.core;
        for (leg, (pair, &levels)) in self.stops.windows(2).zip(&self.levels).enumerate() {
            if resamples && chains.evenness() < 0.5 {
                chains = chains.resampled(count, stream.named("resample").at(leg));
            }
            walk(&mut chains, from, [&pair[0], &pair[1]], levels, stream.at(leg));
            (from, least) = (&pair[1], least.min(chains.evenness()));
        }
        Ok((chains, least))
    }

    /// Estimates the top's ln Z: by climbing or, given `rows`, by descending from them to the core.
    pub fn anneal(
        &self,
        rows: Option<Tensor<2>>,
        Annealing { runs, .. }: Annealing,
        stream: Stream,
    ) -> Result<Estimate, ModelError> {
        let Some(rows) = rows else {
            return Ok(Estimate::forward(&self.climb(runs, false, stream)?.0.log_weights));
        };
        let mut chains = Population::exact(rows, 0.0).resampled(runs, stream.named("start"));
        for (leg, (pair, &levels)) in self.stops.windows(2).zip(&self.levels).enumerate().rev() {
            walk(&mut chains, &pair[1], [&pair[1], &pair[0]], levels, stream.at(leg));
        }
        let [foot, core] =
            [&self.stops[0], &self.core].map(|rbm| rbm.free_energy(chains.visible.clone()));
        chains.reweigh(&to_doubles(foot - core));
        Ok(Estimate::reverse(self.core.sample_core(1, stream)?.1, &chains.log_weights))
    }
}

/// Takes chains that stand for the model `from` along the line between two `ends`.
fn walk<V: Units, H: HiddenUnits>(
    chains: &mut Population,
    from: &Rbm<V, H>,
    ends: [&Rbm<V, H>; 2],
    levels: usize,
    stream: Stream,
) {
    if chains.log_weights.len() > TOGETHER {
        let blocks = chains.visible.clone().split(TOGETHER, 0).into_iter().enumerate();
        let blocks = blocks.map(|(number, visible)| {
            let mut block = Population::exact(visible, 0.0);
            walk(&mut block, from, ends, levels, stream.named("block").at(number));
            (block.visible, block.log_weights)
        });
        let (visible, rises): (_, Vec<Vec<f64>>) = blocks.unzip();
        chains.visible = Tensor::cat(visible, 0);
        return chains.reweigh(&rises.concat());
    }
    let mut before = from.free_energy(chains.visible.clone());
    let mut rises = before.zeros_like();
    for level in 1..=levels {
        let (rbm, stream) =
            (ends[0].towards(ends[1], level as f32 / levels as f32), stream.at(level));
        let input = rbm.hidden_input(chains.visible.clone());
        rises = rises + (before - rbm.free_energy_from(chains.visible.clone(), input.clone()));
        let hidden = rbm.hidden.sample(input, stream.named("h"));
        chains.visible = rbm.gibbs_from_hidden(hidden, STEPS_PER_LEVEL, stream);
        before = rbm.free_energy(chains.visible.clone());
    }
    chains.reweigh(&to_doubles(rises));
}
