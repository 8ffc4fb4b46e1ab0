//! From the user's settings to each layer's plan: this is where the defaults live.

use burn::tensor::Device;
use harmonium_data::Scale;
use harmonium_info::Infomax;
use harmonium_kernels::Stream;
use harmonium_models::{
    ContrastiveConfig, Objective, Pace, Representation, Sampler, Schedule, Sparsity,
};

use super::stopping::Stopping;
use crate::{
    Error, Keep,
    ModelKind::{self, Drbm, Grbm, Rbm, Ssbe},
    Patience, Result, Settings,
    config::entries,
    error::require,
    limits::check_matrix,
};

/// Unless told otherwise, training makes at least this many updates, however few the rows.
const UPDATES: usize = 6000;

/// Long enough, in updates times the rate, for the weights to have grown from their start.
const SIGMA_WARM_UP: f32 = 50.0;

/// Evaluates to a setting or its default, and records it as used.
macro_rules! take {
    ($given:ident => $used:ident . $name:ident, $default:expr) => {
        $used.$name.insert($given.$name.clone().unwrap_or_else(|| $default)).clone()
    };
}

/// The choices that concern the data, and so the whole model.
pub struct DataPlan {
    pub hidden: Vec<usize>,
    pub holdout: f64,
    pub contiguous: bool,
    pub scale: Scale,
    /// The side and the number of the patches.
    pub patches: Option<(usize, usize)>,
    pub seed: u64,
    used: Settings,
}

impl DataPlan {
    pub fn new(kind: ModelKind, given: &Settings, [rows, width]: [usize; 2]) -> Result<Self> {
        let mut used = Settings::default();
        let patches = given.patch_size.filter(|_| kind == Grbm);
        let patches = patches.map(|size| {
            (take!(given => used.patch_size, size), take!(given => used.patch_count, 100_000))
        });
        let usual_units = if patches.is_some() { 1600 } else { (4 * width).clamp(32, 500) };
        let hidden = take!(given => used.hidden, vec![usual_units]);
        require(
            !hidden.is_empty() && !hidden.contains(&0),
            "hidden",
            "at least 1 in every layer",
            format!("{hidden:?}"),
        )?;
        require(
            patches.is_none() || hidden.len() == 1,
            "hidden",
            "a single number when training on patches",
            format!("{hidden:?}"),
        )?;
        require(given.patch_count != Some(0), "patch-count", "at least 1", 0)?;

        let validates = kind.is_supervised() || given.keep == Some(Keep::Validation);
        let usual_share = if rows < 10_000 { 0.2 } else { 0.1 };
        let holdout = take!(given => used.holdout, if validates { usual_share } else { 0.0 });
        let contiguous = holdout > 0.0 && take!(given => used.contiguous, false);
        let scale = match take!(given => used.scale, Scale::Auto) {
            Scale::Auto if kind == Grbm && patches.is_none() => Scale::Standard,
            rule => rule,
        };
        let seed = take!(given => used.seed, 0);
        require(i64::try_from(seed).is_ok(), "seed", "below 2⁶³", seed)?;
        Ok(Self { hidden, holdout, contiguous, scale, patches, seed, used })
    }

    /// Plans each layer, for training data of this shape, and refuses a setting that none uses.
    pub fn layers(
        &self,
        kind: ModelKind,
        given: &Settings,
        [rows, width]: [usize; 2],
        device: &Device,
    ) -> Result<Vec<LayerPlan>> {
        let mut plans: Vec<LayerPlan> = Vec::new();
        for (index, &units) in self.hidden.iter().enumerate() {
            let is_own =
                if kind.is_supervised() { index + 1 == self.hidden.len() } else { index == 0 };
            let shape = [rows, plans.last().map_or(width, |below| below.units), units];
            let kind = if is_own { kind } else { Rbm };
            plans.push(Planner::new(kind, given, self, shape).plan(index, device)?);
        }
        let is_used =
            |key: &String| plans.iter().any(|plan| entries(&plan.settings).contains_key(key));
        match entries(given).keys().find(|key| !is_used(key)) {
            Some(name) => Err(Error::UnusedSetting { name: name.clone(), kind: kind.to_string() }),
            None => Ok(plans),
        }
    }
}

pub struct LayerPlan {
    pub kind: ModelKind,
    pub units: usize,
    pub pace: Pace,
    pub stopping: Stopping,
    /// The settings in force, defaults included.
    pub settings: Settings,
    pub weight_scale: f32,
    pub contrastive: ContrastiveConfig,
}

/// Makes one layer's choices, and notes each setting that they use.
struct Planner<'a> {
    kind: ModelKind,
    data: &'a DataPlan,
    on_patches: bool,
    rows: usize,
    width: usize,
    units: usize,
    given: &'a Settings,
    used: Settings,
}

impl<'a> Planner<'a> {
    fn new(
        kind: ModelKind,
        given: &'a Settings,
        data: &'a DataPlan,
        [rows, width, units]: [usize; 3],
    ) -> Self {
        let (on_patches, used) = (data.patches.is_some(), data.used.clone());
        Self { kind, data, on_patches, rows, width, units, given, used }
    }

    fn plan(mut self, index: usize, device: &Device) -> Result<LayerPlan> {
        let contrastive = self.contrastive();
        let stream = Stream::new(self.data.seed).named("layer").at(index);
        let pace = self.pace(contrastive.sampler).stream(stream);
        let weight_scale = self.parameters(pace.batch)?;
        let stopping = self.stopping(pace.epochs)?;

        let Self { kind, width, units, used: settings, .. } = self;
        check_matrix("the weights", &[width, units], device)?;
        let rungs = if contrastive.sampler == Sampler::Pt { contrastive.temperatures } else { 1 };
        let chains = contrastive.chains.unwrap_or(0).max(pace.batch);
        check_matrix("a batch and its chains", &[chains, rungs, width.max(units)], device)?;
        Ok(LayerPlan { kind, units, pace, stopping, settings, weight_scale, contrastive })
    }

    fn contrastive(&mut self) -> ContrastiveConfig {
        let Self { kind, on_patches, given, ref mut used, .. } = *self;
        let mut config = ContrastiveConfig::default();
        if !kind.is_supervised() {
            config.sampler =
                take!(given => used.sampler, if on_patches { Sampler::Pcd } else { Sampler::Cd });
            config.momentum = take!(given => used.momentum, 0.0) as f32;
            config.centred = take!(given => used.centred, false);
            if config.sampler != Sampler::Exact {
                config.gibbs_steps = take!(given => used.gibbs_steps, 1);
                config.chains = given.chains.map(|chains| take!(given => used.chains, chains));
            }
            if config.sampler == Sampler::Pt {
                config.temperatures = take!(given => used.temperatures, 10);
            }
        }
        if kind == Rbm {
            config.sample_inputs = take!(given => used.sample_inputs, false);
            used.mean_field = given.mean_field.filter(|_| config.sampler == Sampler::Cd);
        }
        if kind == Grbm {
            config.warm_up = SIGMA_WARM_UP;
        }
        if kind != Drbm && (on_patches || given.sparsity.is_some()) {
            let usual_strength = if kind == Ssbe { 0.001 } else { 0.3 };
            let strength = take!(given => used.sparsity_strength, usual_strength) as f32;
            config.sparsity =
                Some(Sparsity { target: take!(given => used.sparsity, 0.02) as f32, strength });
        }
        config
    }

    fn pace(&mut self, sampler: Sampler) -> Pace {
        let Self { kind, on_patches, rows, units, given, ref mut used, .. } = *self;
        let usual_batch = if kind == Ssbe { rows.min(500) } else { (rows / 10).clamp(10, 100) };
        let batch = take!(given => used.batch, usual_batch).min(rows);
        let (updates, least) = match kind {
            Ssbe => (UPDATES / 10, 5),
            Drbm => (UPDATES, 30),
            Rbm | Grbm => (UPDATES, if on_patches { 80 } else { 10 }),
        };
        let usual_epochs = updates.div_ceil(rows.div_ceil(batch.max(1))).clamp(least, 1000);
        let usual_rate = match kind {
            Rbm if sampler == Sampler::Cd => 0.1,
            Rbm => 0.05,
            // The steepest direction steepens with the number of hidden units.
            Grbm if !on_patches => 0.01f64.min(1.0 / units as f64),
            Grbm | Drbm | Ssbe => 0.003,
        };
        Pace::default()
            .epochs(take!(given => used.epochs, usual_epochs))
            .batch(batch)
            .rate(take!(given => used.rate, usual_rate) as f32)
            .schedule(take!(given => used.schedule, Schedule::Constant))
            .weight_decay(take!(given => used.weight_decay, 0.0) as f32)
    }

    /// Settles what is particular to the kind of model, and returns the scale of its first weights.
    fn parameters(&mut self, batch: usize) -> Result<f32> {
        let Self { kind, on_patches, units, given, ref mut used, .. } = *self;
        match kind {
            Rbm => {}
            Grbm => {
                let sigma = take!(given => used.sigma, 0.5);
                require((1e-4..=1e4).contains(&sigma), "sigma", "from 0.0001 to 10000", sigma)?;
                used.learn_sigma = given.learn_sigma.or(Some(false));
            }
            Drbm => {
                used.representation = given.representation.or(Some(Representation::Input));
                if take!(given => used.objective, Objective::Discriminative) == Objective::Hybrid {
                    used.alpha = given.alpha.or(Some(0.01));
                }
            }
            Ssbe => {
                let usual_size = (batch.max(2).ilog2() as usize).min(8).min(units);
                used.subset_size = given.subset_size.or(Some(usual_size));
            }
        }
        let scale = take!(given => used.weight_scale, if on_patches { 0.003 } else { 0.01 });
        require((0.0..=100.0).contains(&scale), "weight-scale", "from 0 to 100", scale)?;
        Ok(scale as f32)
    }

    fn stopping(&mut self, epochs: usize) -> Result<Stopping> {
        let Self { kind, data, width, given, ref mut used, .. } = *self;
        let keep = take!(given => used.keep, match kind {
            _ if given.theta.is_some() => Keep::Infomax,
            Grbm if (50..=150).contains(&width) => Keep::Infomax,
            Drbm if data.holdout > 0.0 => Keep::Validation,
            _ => Keep::Last,
        });
        let can_validate = data.holdout > 0.0 && kind != Ssbe;
        require(
            keep != Keep::Validation || can_validate,
            "keep",
            "last or infomax for an SSBE, or with no rows held out",
            keep,
        )?;
        let theta = if keep == Keep::Infomax { take!(given => used.theta, 0.0) } else { 0.0 };
        require(theta.is_finite(), "theta", "a number", theta)?;
        let usual_patience = Patience((keep != Keep::Last).then_some((epochs / 4).max(15)));
        let Patience(patience) = take!(given => used.patience, usual_patience);
        require(patience != Some(0), "patience", "at least 1, or none", 0)?;
        Ok(Stopping { keep, infomax: Infomax { theta }, patience, epochs })
    }
}
