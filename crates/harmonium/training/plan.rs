//! From the user's settings to plans, in which every choice has been made.

use burn::tensor::Device;
use harmonium_data::{Dataset, Scale};
use harmonium_kernels::Stream;
use harmonium_models::Sampler;

use super::{
    choices::Choices,
    kinds::{Method, Recipe, tuned},
    planner::Planner,
    stopping::Stopping,
};
use crate::{
    error::{Error, Result, require},
    limits::{check_job, check_matrix, numbers},
    model::PatchConfig,
    settings::{Goal, HiddenType, Keep, Settings},
};

/// The choices that concern the data, and so the whole model.
pub struct DataPlan {
    pub hidden: Vec<usize>,
    goal: Goal,
    is_alignment: bool,
    /// Whether a column is coded as a real number.
    pub has_reals: bool,
    pub holdout: f64,
    /// Whether there are validation rows, from the data or from elsewhere.
    holds_out: bool,
    pub contiguous: bool,
    pub scale: Scale,
    /// How patches are cut, and how many, if the model learns from patches.
    pub patches: Option<(PatchConfig, usize)>,
    pub seed: u64,
    in_force: Settings,
}

pub struct LayerPlan {
    pub recipe: &'static Recipe,
    pub inputs: usize,
    pub units: usize,
    /// The numbers in the largest matrix of states: a batch, its chains, or rows being measured.
    states: f64,
    pub method: Method,
    pub weight_scale: f32,
    pub stopping: Stopping,
    /// The record of the settings in force, defaults included, for the model file.
    pub settings: Settings,
}

impl DataPlan {
    pub fn new(
        recipe: &Recipe,
        offered: Settings,
        data: &Dataset,
        has_validation: bool,
    ) -> Result<Self> {
        let mut choices = Choices::new(offered, Settings::default());
        let size = recipe.takes_patches.then(|| choices.take_if_set(|s| &mut s.patch_size));
        let patches =
            size.flatten().map(|size| plan_patches(size, &mut choices, data)).transpose()?;

        let Settings { goal, keep, sampler, hidden_units, .. } = *choices.offered();
        // A sampler is chosen only for features.
        let goal = goal.unwrap_or(if sampler.is_some() { Goal::Features } else { recipe.goal });
        let each = match goal {
            _ if hidden_units.is_some_and(|units| units != HiddenType::Bernoulli) => 1,
            Goal::Distribution if !recipe.is_typed() => 2,
            Goal::Distribution | Goal::Features => 4,
        };
        let is_alignment = recipe.is_typed() && data.alphabet().is_some();
        let usual = match patches {
            Some(_) => 1600,
            None if is_alignment => 100,
            None => (each * data.width()).clamp(32, 500),
        };
        let hidden = choices.take(|s| &mut s.hidden, vec![usual]);
        let (has_units, shown) =
            (!hidden.is_empty() && !hidden.contains(&0), format!("{hidden:?}"));
        require(has_units, "hidden", "at least 1 in every layer", &shown)?;
        let is_flat = patches.is_none() || hidden.len() == 1;
        require(is_flat, "hidden", "a single number when training on patches", &shown)?;

        let usual =
            match () {
                () if has_validation => 0.0,
                () if recipe.needs_labels || keep == Some(Keep::Validation) => {
                    if data.rows() < 10_000 { 0.2 } else { 0.1 }
                }
                () if goal == Goal::Distribution || keep == Some(Keep::Likelihood) => {
                    (2000.0 / data.rows() as f64).min(0.1)
                }
                () => 0.0,
            };
        let holdout = choices.take(|s| &mut s.holdout, usual);
        require(holdout == 0.0 || !has_validation, "holdout", "0 beside validation rows", holdout)?;
        let holds_out = holdout > 0.0 || has_validation;
        let contiguous = holdout > 0.0 && choices.take(|s| &mut s.contiguous, false);
        let scale = match (!recipe.is_typed()).then(|| choices.take(|s| &mut s.scale, Scale::Auto))
        {
            Some(rule) if rule != Scale::Auto || patches.is_some() => rule,
            _ => recipe.scale,
        };
        let seed = choices.take(|s| &mut s.seed, 0);
        require(i64::try_from(seed).is_ok(), "seed", "below 2⁶³", seed)?;
        Ok(Self {
            hidden,
            goal,
            is_alignment,
            has_reals: false,
            holdout,
            holds_out,
            contiguous,
            scale,
            patches,
            seed,
            in_force: choices.in_force(),
        })
    }

    /// The same for fine-tuning, whose shape and scaling are not settings. The network is planned
    /// as one layer, as large as its `widest`.
    pub fn of_network(
        widest: usize,
        mut offered: Settings,
        data: &Dataset,
        has_validation: bool,
    ) -> Result<Self> {
        offered.hidden = Some(vec![widest]);
        let mut plan = Self::new(&tuned::RECIPE, offered, data, has_validation)?;
        (plan.in_force.hidden, plan.in_force.scale) = (None, None);
        Ok(plan)
    }

    /// Plans the layer at `index`, from 0, of a model whose bottom layer gets rows of this shape.
    pub fn layer(
        &self,
        index: usize,
        recipe: &'static Recipe,
        offered: Settings,
        [rows, width]: [usize; 2],
        device: &Device,
    ) -> Result<LayerPlan> {
        let inputs = index.checked_sub(1).map_or(width, |below| self.hidden[below]);
        let units = self.hidden[index];
        let mut planner = Planner {
            choices: Choices::new(offered, self.in_force.clone()),
            rows,
            inputs,
            units,
            goal: self.goal,
            on_sequences: self.is_alignment && index == 0,
            has_reals: self.has_reals && index == 0,
            is_top: index + 1 == self.hidden.len(),
            on_patches: self.patches.is_some(),
            holds_out: self.holds_out,
            stream: Stream::new(self.seed).named("layer").at(index),
        };
        let method = (recipe.plan)(&mut planner)?;
        let Method { pace, contrastive, keep, .. } = method;
        let (weight_scale, stopping) = (
            planner.weight_scale(method.weight_scale)?,
            planner.stopping(keep, pace.epochs, method.runs_to_end)?,
        );

        check_matrix("the weights", &[inputs, units], device)?;
        let rungs = if contrastive.sampler == Sampler::Pt { contrastive.temperatures } else { 1 };
        let chains = contrastive.chains.unwrap_or(0).max(pace.batch);
        let batch = [chains, rungs, inputs.max(units)];
        check_matrix("a batch and its chains", &batch, device)?;
        let states = numbers(&batch).max(numbers(&[rows.min(1024), units]));
        let settings = planner.choices.in_force();
        Ok(LayerPlan { recipe, inputs, units, states, method, weight_scale, stopping, settings })
    }
}

/// Refuses a job by the most that it holds at once. The counts of copies are a little under those
/// that were measured, so that no job is refused which would have fitted.
pub fn check_memory(plans: &[LayerPlan], saves: bool) -> Result<()> {
    // A trainer's state is held by the trainer and by its checkpoint, and twice more while saved.
    let copies = |plan: &LayerPlan| 1 + plan.method.weight_copies() * if saves { 4 } else { 2 };
    let weights = plans.iter().map(|plan| numbers(&[plan.inputs, plan.units, copies(plan)]));
    let states = plans.iter().map(|plan| 3.0 * plan.states).fold(0.0, f64::max);
    check_job("training", weights.sum::<f64>().max(states))
}

fn plan_patches(
    size: usize,
    choices: &mut Choices,
    data: &Dataset,
) -> Result<(PatchConfig, usize)> {
    let count = choices.take(|s| &mut s.patch_count, 100_000);
    require(count > 0, "patch-count", "at least 1", count)?;
    let image = data.image_shape().ok_or_else(|| Error::NotImages(data.name().into()))?;
    Ok((PatchConfig::new(image, size), count))
}
