//! Everything before the first epoch: the hold-out, each layer's plan, the scaling and the patches.

use std::cell::RefCell;

use burn::tensor::Device;
use harmonium_classify::Whitening;
use harmonium_data::{Dataset, Labels, Scale, Scaling, Seen, Summary};
use harmonium_kernels::Stream;
use harmonium_models::Examples;

use super::{
    event::Event,
    kinds::{Recipe, stack_of},
    plan::{DataPlan, LayerPlan, check_memory},
    resume::Saved,
};
use crate::{
    error::{Error, Result},
    holdout,
    model::{Input, Model, PatchConfig, Patches, Provenance, Stack},
    settings::{Settings, keys::entries},
    statistics::MEASURED_ROWS,
};

/// What is asked for.
pub struct Request<'a> {
    pub recipe: &'static Recipe,
    /// Whether the user's trainer takes the place of the recipe's, with layers of unknown type.
    pub has_own_trainer: bool,
    pub given: Settings,
    /// Whether checkpoints are written.
    pub saves: bool,
    pub saved: Option<Saved<'a>>,
    pub validation: Option<Dataset>,
    pub device: Device,
}

/// All of a model but its layers, and what they are to be trained on.
pub struct Prepared {
    input: Input,
    provenance: RefCell<Provenance>,
    pub plans: Vec<LayerPlan>,
    /// The bottom layer's training rows.
    pub training: Examples,
    pub held_out: Option<Examples>,
}

impl Prepared {
    pub fn device(&self) -> &Device {
        self.input.device()
    }

    pub fn model(&self, stack: Stack, is_finished: bool) -> Model {
        let mut provenance = self.provenance.borrow_mut();
        if let Some(bottom) = stack.bottom().filter(|_| self.input.patches().is_none()) {
            provenance.observe(bottom, &self.training);
        }
        Model::new(
            self.input.clone(),
            stack,
            Some(Provenance { is_finished, ..provenance.clone() }),
        )
    }

    /// What a density of the scaled rows gains, in nats, as one of the user's own.
    pub fn log_jacobian(&self) -> f64 {
        if self.input.patches().is_some() { 0.0 } else { self.input.scaling().log_jacobian() }
    }
}

impl Request<'_> {
    pub fn prepare(&self, data: &Dataset, tell: &mut dyn FnMut(Event<'_>)) -> Result<Prepared> {
        data.check_rows()?;
        let plan = DataPlan::new(self.recipe, self.offer(0)?, data, self.validation.is_some())?;
        data.check_complete()?;
        let labels =
            self.recipe.needs_labels.then(|| holdout::checked_labels(data, plan.holdout > 0.0));
        let labels = labels.transpose()?;
        let held_out = holdout::choose(data, plan.holdout, plan.contiguous, plan.seed)?;
        let mut parts = holdout::split(data, &held_out);
        let mut provenance = Provenance::new(self.given.clone(), data, labels, held_out);
        if let Some(validation) = &self.validation {
            validation.check_rows()?;
            (parts[1], provenance.validation_fingerprint) =
                (validation.clone(), Some(validation.fingerprint()));
            if let Some(warning) = self.doubt_about(validation, data) {
                tell(Event::Warning(&warning));
            }
        }

        self.saved.map(|saved| saved.check_data(&provenance)).transpose()?;
        let plans = self.plan_layers(&plan, &parts[0])?;
        if let Some(saved) = self.saved {
            saved.check_settings(&plans)?;
            saved.check_labels(&provenance)?;
        }

        let scaling = Scaling::fit(&parts[0], plan.scale)?;
        self.check_range(&parts[0], &scaling, &plans[0])?;
        let summary = Summary::of(&parts[0]);
        self.announce(&parts, &scaling, &summary, &plans, tell);
        let input = Input::new(data, scaling, self.device.clone()).with_summary(summary);
        let (input, training, held_out) = match plan.patches {
            Some(patches) => patch_examples(
                input,
                patches,
                self.saved.and_then(Saved::whitening),
                &parts,
                Stream::new(plan.seed).named("patches"),
            )?,
            None => row_examples(input, &parts, labels)?,
        };
        Ok(Prepared { input, provenance: provenance.into(), plans, training, held_out })
    }

    /// A warning if the validation rows are unlike the training rows, or are among them.
    fn doubt_about(&self, validation: &Dataset, data: &Dataset) -> Option<String> {
        let input = Input::new(data, Scaling::identity(data.width()), self.device.clone());
        let validation = input.conform(validation).ok()?;
        let leak = Seen::leaked(&[&Seen::of(data)], &validation).map(|leaked| {
            format!("{leaked} of the {} validation rows are also trained on", validation.rows())
        });
        leak.or_else(|| Summary::of(data).drift(&validation))
    }

    /// The settings from which the layer at `index` chooses.
    fn offer(&self, index: usize) -> Result<Settings> {
        self.saved.map_or_else(|| Ok(self.given.clone()), |saved| saved.offer(&self.given, index))
    }

    /// Plans each layer, and refuses a setting that none uses.
    fn plan_layers(&self, plan: &DataPlan, training: &Dataset) -> Result<Vec<LayerPlan>> {
        let shape = match plan.patches {
            Some((config, count)) => [count, config.source()?.width()],
            None => [training.rows(), training.width()],
        };
        let recipes = Vec::from_iter(stack_of(self.recipe, plan.hidden.len()));
        if let Some(saved) = self.saved.filter(|_| !self.has_own_trainer) {
            saved.check_kinds(&recipes)?;
        }
        let mut plans = Vec::new();
        for (index, recipe) in recipes.into_iter().enumerate() {
            plans.push(plan.layer(index, recipe, self.offer(index)?, shape, &self.device)?);
        }
        check_memory(&plans, self.saves)?;
        let is_used =
            |key: &String| plans.iter().any(|plan| entries(&plan.settings).contains_key(key));
        match entries(&self.given).keys().find(|key| !is_used(key)) {
            Some(name) => {
                Err(Error::UnusedSetting { name: name.clone(), kind: self.recipe.name.into() })
            }
            None => Ok(plans),
        }
    }

    /// Refuses values that Bernoulli units cannot model. The other rules of scaling give none.
    fn check_range(&self, training: &Dataset, scaling: &Scaling, bottom: &LayerPlan) -> Result<()> {
        let may_stray = matches!(self.given.scale, Some(Scale::None | Scale::Standard));
        if may_stray && bottom.method.takes_probabilities && !self.has_own_trainer {
            let [least, greatest] = scaling.range(training);
            if least < 0.0 || greatest > 1.0 {
                return Err(Error::Range { data: training.name().into(), least, greatest });
            }
        }
        Ok(())
    }

    /// Says what was decided about the data, and what is doubtful in the plans.
    fn announce(
        &self,
        [training, held_out]: &[Dataset; 2],
        scaling: &Scaling,
        summary: &Summary,
        plans: &[LayerPlan],
        tell: &mut dyn FnMut(Event<'_>),
    ) {
        tell(Event::Notice(&scaling.to_string()));
        if let Some(advice) =
            (plans[0].recipe.advise)(training, scaling, summary).filter(|_| !self.has_own_trainer)
        {
            tell(Event::Notice(advice));
        }
        if held_out.rows() > 0 && self.validation.is_none() {
            let (held, all) = (held_out.rows(), training.rows() + held_out.rows());
            tell(Event::Notice(&format!("{held} of {all} rows are held out")));
        }
        for warning in plans.iter().filter_map(|plan| plan.method.warning.as_ref()) {
            tell(Event::Warning(warning));
        }
    }
}

/// The input with its whitening, and whitened patches of the training and the held-out images.
fn patch_examples(
    input: Input,
    (config, count): (PatchConfig, usize),
    saved: Option<Whitening>,
    [training, held_out]: &[Dataset; 2],
    stream: Stream,
) -> Result<(Input, Examples, Option<Examples>)> {
    let patches = config.sample(training, input.scaling(), count, stream.at(0), input.device())?;
    let whitening = saved.map_or_else(|| Whitening::fit(patches.clone()), Ok)?;
    let training = Examples::new(whitening.apply(patches));
    let input = input.with_patches(Patches { config, whitening });
    let held_out = match held_out.rows() {
        0 => None,
        _ => input.whitened_patches(held_out, MEASURED_ROWS, stream.at(1))?.map(Examples::new),
    };
    Ok((input, training, held_out))
}

/// The scaled training and held-out rows, with their classes if the whole has `labels`.
fn row_examples(
    input: Input,
    [training, held_out]: &[Dataset; 2],
    labels: Option<&Labels>,
) -> Result<(Input, Examples, Option<Examples>)> {
    let examples = |part: &Dataset| -> Result<Examples> {
        let rows = input.rows(part)?;
        let Some(classes) = labels.map(Labels::classes) else { return Ok(rows) };
        Ok(rows.with_labels(&holdout::classes_among(part.labels()?, classes)?, classes.len()))
    };
    let training = examples(training)?;
    let held_out = (held_out.rows() > 0).then(|| examples(held_out)).transpose()?;
    Ok((input, training, held_out))
}
