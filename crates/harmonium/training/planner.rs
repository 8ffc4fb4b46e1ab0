//! The choices that several kinds of model share, from which a recipe plans its layer.

use harmonium_info::Infomax;
use harmonium_kernels::Stream;
use harmonium_models::{ContrastiveConfig, Pace, Sampler, Schedule, Sparsity};

use super::{choices::Choices, stopping::Stopping};
use crate::{
    error::{Result, require},
    settings::{Goal, Keep, Patience},
};

/// What is known of a layer before it is planned, and the settings to choose from.
pub struct Planner {
    pub choices: Choices,
    pub rows: usize,
    pub inputs: usize,
    pub units: usize,
    pub on_patches: bool,
    /// Whether its rows are aligned sequences.
    pub on_sequences: bool,
    /// Whether any of its visible units is real.
    pub has_reals: bool,
    /// Whether no layer is above it.
    pub is_top: bool,
    /// The goal, unless the user says.
    pub goal: Goal,
    /// Whether any rows are held out.
    pub holds_out: bool,
    pub stream: Stream,
}

/// A kind's defaults for the size and the number of its steps.
pub struct UsualPace {
    pub batch: usize,
    /// There are enough epochs for so many updates, however few the rows, but at most 1,000.
    pub updates: usize,
    pub least_epochs: usize,
    pub rate: f64,
    pub schedule: Schedule,
}

impl Planner {
    /// The pace of most kinds, at this rate.
    pub fn usual_pace(&self, rate: f64) -> UsualPace {
        UsualPace {
            batch: (self.rows / 10).clamp(10, 100),
            updates: 6000,
            least_epochs: 10,
            rate,
            schedule: Schedule::Constant,
        }
    }

    pub fn pace(&mut self, usual: UsualPace) -> Pace {
        let (choices, plain) = (&mut self.choices, Pace::default());
        let batch = choices.take(|s| &mut s.batch, usual.batch).min(self.rows);
        let epochs = usual.updates.div_ceil(self.rows.div_ceil(batch.max(1)));
        plain
            .epochs(choices.take(|s| &mut s.epochs, epochs.clamp(usual.least_epochs, 1000)))
            .batch(batch)
            .rate(choices.take(|s| &mut s.rate, usual.rate) as f32)
            .schedule(choices.take(|s| &mut s.schedule, usual.schedule))
            .weight_decay(choices.take(|s| &mut s.weight_decay, plain.weight_decay.into()) as f32)
            .stream(self.stream)
    }

    /// The settings of likelihood training that do not depend on the type of visible unit. Real
    /// hidden units take steps by Adam, and are centred.
    pub fn contrastive(&mut self, usual: Sampler, is_real: bool) -> ContrastiveConfig {
        let (choices, mut config) = (&mut self.choices, ContrastiveConfig::default());
        config.sampler = choices.take(|s| &mut s.sampler, usual);
        if !is_real {
            config.momentum = choices.take(|s| &mut s.momentum, config.momentum.into()) as f32;
        }
        (config.centred, config.adam) = (choices.take(|s| &mut s.centred, is_real), is_real);
        if config.sampler != Sampler::Exact {
            config.gibbs_steps = choices.take(|s| &mut s.gibbs_steps, config.gibbs_steps);
            config.chains = choices.take_if_set(|s| &mut s.chains);
        }
        if config.sampler == Sampler::Pt {
            config.temperatures = choices.take(|s| &mut s.temperatures, config.temperatures);
        }
        config.sparsity(self.sparsity(0.3))
    }

    /// The pull towards rare activity, if it is asked for or the input is patches.
    pub fn sparsity(&mut self, usual_strength: f64) -> Option<Sparsity> {
        let choices = &mut self.choices;
        (self.on_patches || choices.offered().sparsity.is_some()).then(|| Sparsity {
            target: choices.take(|s| &mut s.sparsity, 0.02) as f32,
            strength: choices.take(|s| &mut s.sparsity_strength, usual_strength) as f32,
        })
    }

    /// The standard deviation of the first weights.
    pub fn weight_scale(&mut self, usual: Option<f64>) -> Result<f32> {
        let usual = usual.unwrap_or(if self.on_patches { 0.003 } else { 0.01 });
        let scale = self.choices.take(|s| &mut s.weight_scale, usual);
        require((0.0..=100.0).contains(&scale), "weight-scale", "from 0 to 100", scale)?;
        Ok(scale as f32)
    }

    /// When to stop a run of at most so many epochs, and which to keep.
    pub fn stopping(&mut self, usual: Keep, epochs: usize, runs_to_end: bool) -> Result<Stopping> {
        let choices = &mut self.choices;
        let usual = if choices.offered().theta.is_some() { Keep::Infomax } else { usual };
        let keep = choices.take(|s| &mut s.keep, usual);
        let has_rows = !matches!(keep, Keep::Validation | Keep::Likelihood) || self.holds_out;
        require(has_rows, "keep", "last or infomax with no rows held out", keep)?;
        let theta = if keep == Keep::Infomax { choices.take(|s| &mut s.theta, 0.0) } else { 0.0 };
        require(theta.is_finite(), "theta", "a number", theta)?;
        let usual = Patience((keep != Keep::Last && !runs_to_end).then_some((epochs / 4).max(15)));
        let Patience(patience) = choices.take(|s| &mut s.patience, usual);
        require(patience != Some(0), "patience", "at least 1, or none", 0)?;
        Ok(Stopping { keep, infomax: Infomax { theta }, patience, epochs })
    }
}
