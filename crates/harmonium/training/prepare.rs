//! Everything before the first epoch: the hold-out, each layer's plan, the scaling and the patches.

use std::cell::RefCell;

use burn::tensor::Device;
use harmonium_data::{Coding, Dataset, Missing, Scale, Scaling, Seen, Summary};
use harmonium_kernels::Stream;
use harmonium_models::{Dense, Examples, Sites};

use super::{
    event::Event,
    kinds::{Recipe, stack_of, tuned},
    patches::patch_examples,
    plan::{DataPlan, LayerPlan, check_memory},
    resume::Saved,
};
use crate::{
    error::{Error, Result, require},
    holdout,
    model::{Input, Model, Provenance, Stack},
    settings::{Settings, keys::entries},
    statistics::mean_and_error,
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
    /// The classes, if the data may lack some of them.
    pub classes: Option<Vec<String>>,
    pub device: Device,
}

/// All of a model but its layers, and what they are to be trained on.
pub struct Prepared {
    pub input: Input,
    pub provenance: RefCell<Provenance>,
    pub plans: Vec<LayerPlan>,
    /// The bottom layer's training rows.
    pub training: Examples,
    pub held_out: Option<Examples>,
    /// The training and the held-out rows, as the user gave them.
    pub parts: [Dataset; 2],
    /// The layers that fine-tuning starts from.
    pub trained: Vec<Dense>,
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
            tuned::split(stack),
            Some(Provenance { is_finished, ..provenance.clone() }),
        )
    }

    pub fn sites(&self) -> Option<Sites> {
        self.input.sites()
    }

    /// What the held-out rows' mean log-likelihood gains in the user's own units.
    pub fn log_jacobian(&self, has_density: bool) -> f64 {
        let gains = self.input.log_jacobians(&self.parts[1], has_density);
        gains.map_or(0.0, |gains| mean_and_error(&gains, &self.parts[1]).0)
    }

    /// Fails, naming the cell, if a row has a blank.
    pub fn check_complete(&self, data: &Dataset) -> Result<()> {
        Ok(data.check_complete().and(self.parts[1].check_complete())?)
    }
}

impl Request<'_> {
    pub fn prepare(&self, data: &Dataset, tell: &mut dyn FnMut(Event<'_>)) -> Result<Prepared> {
        data.check_rows()?;
        let mut plan = DataPlan::new(self.recipe, self.offer(0)?, data, self.validation.is_some())?;
        let is_weighted = data.weights().is_some() && plan.patches.is_some();
        require(!is_weighted, "patch-size", "left out if rows have weights", "given")?;
        let infers = self.recipe.is_typed() || data.keeps_blanks() && plan.patches.is_none();
        if !infers {
            data.check_complete()?;
        }
        let is_filled = self.recipe.is_typed() && data.was_filled();
        require(!is_filled, "missing", "keep or drop where a mean may be no level", Missing::Mean)?;
        let (parts, provenance) = self.divide(data, &plan)?;

        self.saved.map(|saved| saved.check_data(&provenance)).transpose()?;
        if let Some(saved) = self.saved.filter(|_| !self.has_own_trainer) {
            saved.check_kinds(&Vec::from_iter(stack_of(self.recipe, plan.hidden.len())))?;
        }
        let coding = self.coding(data, &parts[0])?;
        plan.has_reals = coding.as_ref().is_some_and(Coding::has_reals);
        let width = coding.as_ref().map_or(data.width(), Coding::width);
        let plans = self.plan_layers(&plan, [parts[0].counted_rows(), width])?;
        self.check_plans(&plans, &provenance)?;

        let scaling = match self.recipe.is_typed() {
            true => Scaling::identity(data.width()),
            false => Scaling::fit(&parts[0], plan.scale)?,
        };
        self.check_range(&parts[0], &scaling, &plans[0])?;
        let input = Input::new(data, scaling, coding, self.device.clone());
        let input = input.with_summary(Summary::of(&parts[0]));
        self.announce(&parts, &input, &plans, tell);
        self.check_validation(data, &input, tell);

        let (input, training, held_out) = match plan.patches {
            Some(patches) => patch_examples(
                input,
                patches,
                self.saved.and_then(Saved::whitening),
                &parts,
                Stream::new(plan.seed).named("patches"),
            )?,
            None => {
                let rows = if infers { Input::rows_with_blanks } else { Input::rows };
                let (training, held_out) =
                    examples(&parts, &provenance, |part| rows(&input, part))?;
                (input, training, held_out)
            }
        };
        let (provenance, trained) = (provenance.into(), Vec::new());
        Ok(Prepared { input, provenance, plans, training, held_out, parts, trained })
    }

    /// The training and the held-out rows, and the record of them.
    pub fn divide(&self, data: &Dataset, plan: &DataPlan) -> Result<([Dataset; 2], Provenance)> {
        let labels = self.recipe.needs_labels.then(|| match self.classes {
            Some(_) => Ok(data.labels()?),
            None => holdout::checked_labels(data, plan.holdout > 0.0),
        });
        let labels = labels.transpose()?;
        let held_out = holdout::choose(data, plan.holdout, plan.contiguous, plan.seed)?;
        let mut parts = holdout::split(data, &held_out).map(|part| part.without_zero_weights());
        parts[0].check_rows()?;
        let mut provenance = Provenance::new(self.given.clone(), data, labels, held_out);
        provenance.classes = self.classes.clone().or(provenance.classes);
        if let Some(validation) = &self.validation {
            validation.check_rows()?;
            (parts[1], provenance.validation_fingerprint) =
                (validation.clone(), Some(validation.fingerprint()));
        }
        Ok((parts, provenance))
    }

    /// How the columns of `data` are coded, by what its `training` rows show.
    fn coding(&self, data: &Dataset, training: &Dataset) -> Result<Option<Coding>> {
        if let Some(saved) = self.saved {
            return saved.coding(data);
        }
        let Some(scheme) = self.recipe.scheme else {
            return Ok(data.check_numeric().map(|()| None)?);
        };
        Ok(Coding::fit(scheme, training, data)?)
    }

    /// The settings from which the layer at `index` chooses.
    pub fn offer(&self, index: usize) -> Result<Settings> {
        self.saved.map_or_else(|| Ok(self.given.clone()), |saved| saved.offer(&self.given, index))
    }

    fn plan_layers(&self, plan: &DataPlan, whole_rows: [usize; 2]) -> Result<Vec<LayerPlan>> {
        let shape = match plan.patches {
            Some((config, count)) => [count, config.source()?.width()],
            None => whole_rows,
        };
        let mut plans = Vec::new();
        for (index, recipe) in stack_of(self.recipe, plan.hidden.len()).enumerate() {
            plans.push(plan.layer(index, recipe, self.offer(index)?, shape, &self.device)?);
        }
        Ok(plans)
    }

    /// Refuses plans that are too large, that leave a setting unused, or that differ from a resumed
    /// run's.
    pub fn check_plans(&self, plans: &[LayerPlan], provenance: &Provenance) -> Result<()> {
        check_memory(plans, self.saves)?;
        let is_used =
            |key: &String| plans.iter().any(|plan| entries(&plan.settings).contains_key(key));
        if let Some(name) = entries(&self.given).keys().find(|key| !is_used(key)) {
            return Err(Error::UnusedSetting { name: name.clone(), kind: self.recipe.name.into() });
        }
        let Some(saved) = self.saved else { return Ok(()) };
        saved.check_settings(plans).and_then(|()| saved.check_labels(provenance))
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
    pub fn announce(
        &self,
        [training, held_out]: &[Dataset; 2],
        input: &Input,
        plans: &[LayerPlan],
        tell: &mut dyn FnMut(Event<'_>),
    ) {
        tell(Event::Notice(&input.describe()));
        let advise = |summary| (plans[0].recipe.advise)(training, input.scaling(), summary);
        if let Some(advice) = input
            .summary()
            .and_then(advise)
            .filter(|_| !self.has_own_trainer && input.coding().is_none())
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

    /// Warns if the validation rows are unlike the training rows, or are among them.
    pub fn check_validation(&self, data: &Dataset, input: &Input, tell: &mut dyn FnMut(Event<'_>)) {
        let Some(Ok(rows)) = self.validation.as_ref().map(|rows| input.conform(rows)) else {
            return;
        };
        let leak = Seen::leaked(&[&Seen::of(data)], &rows).map(|leaked| {
            format!("{leaked} of the {} validation rows are also trained on", rows.rows())
        });
        if let Some(warning) = leak.or_else(|| input.summary()?.drift(&rows)) {
            tell(Event::Warning(&warning));
        }
    }
}

/// The `rows` of the training and the held-out part, with their classes if the layers learn from
/// them.
pub fn examples(
    [training, held_out]: &[Dataset; 2],
    provenance: &Provenance,
    rows: impl Fn(&Dataset) -> Result<Examples>,
) -> Result<(Examples, Option<Examples>)> {
    let labelled = |part: &Dataset| -> Result<Examples> {
        let rows = rows(part)?;
        let Some(classes) = &provenance.classes else { return Ok(rows) };
        Ok(rows.with_labels(&holdout::classes_among(part.labels()?, classes)?, classes.len()))
    };
    Ok((labelled(training)?, (held_out.rows() > 0).then(|| labelled(held_out)).transpose()?))
}
