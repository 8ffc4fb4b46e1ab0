//! Going on from a saved run: the settings that it had, and whether it is the run being asked for.

use harmonium_classify::Whitening;
use harmonium_data::{Coding, Dataset, kind_at};
use serde_json::{Value, json};

use super::{kinds::Recipe, plan::LayerPlan};
use crate::{
    digest::short_digest,
    error::{Error, Result},
    model::{Model, Provenance, Stage},
    settings::{Goal, HiddenType, Settings, keys::entries},
};

/// What a setting means when a saved layer lacks it, because the file is older than the setting.
/// Each new setting with a default needs an entry: the value that trains as before.
fn before_they_existed() -> Settings {
    Settings::default()
        .sample_inputs(false)
        .goal(Goal::Features)
        .hidden_units(HiddenType::Bernoulli)
        .motif_penalty(0.0)
        .independence(0.0)
}

/// A run that is being resumed.
#[derive(Clone, Copy)]
pub struct Saved<'a> {
    model: &'a Model,
    provenance: &'a Provenance,
}

impl<'a> Saved<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        let provenance = model
            .provenance()
            .ok_or(Error::Cannot { task: "resume", reason: "it was not trained by harmonium" })?;
        if provenance.updates.is_some() {
            return Err(Error::Cannot { task: "resume", reason: "it was trained in pieces" });
        }
        Ok(Self { model, provenance })
    }

    /// The settings that the user gives now, and then those that they gave before.
    pub fn given(self, now: &Settings) -> Result<Settings> {
        now.or(&self.provenance.settings)
    }

    /// The `given` settings, and then those that the layer at `index` had in force. So a run keeps
    /// the defaults that it began with, whatever they are today.
    pub fn offer(self, given: &Settings, index: usize) -> Result<Settings> {
        let Some(Stage { settings, .. }) = self.stages().get(index) else {
            return Ok(given.clone());
        };
        let mut had = settings.or(&before_they_existed())?;
        // The default patience follows the epochs.
        if given.epochs.is_some_and(|epochs| Some(epochs) != had.epochs) {
            had.patience = None;
        }
        given.or(&had)
    }

    /// The whitening that a patch model has learned with. A new fit could round otherwise.
    pub fn whitening(self) -> Option<Whitening> {
        self.model.input().patches().map(|patches| patches.whitening.clone())
    }

    /// The coding that the model has learned with, whatever today's rules would give for `data`.
    pub fn coding(self, data: &Dataset) -> Result<Option<Coding>> {
        let (input, now) = (self.model.input(), data.kinds());
        let changed =
            (0..data.width()).find(|&at| kind_at(&input.layout().kinds, at) != kind_at(now, at));
        if let Some(column) = changed.filter(|_| input.coding().is_some()) {
            let kinds = [&input.layout().kinds, now]
                .map(|all| format!("{:.60}", json!(kind_at(all, column)).to_string()));
            differs(&format!("the type of column {}", column + 1), kinds)?;
        }
        Ok(input.coding().cloned())
    }

    fn stages(self) -> &'a [Stage] {
        self.model.stack().stages()
    }

    /// Refuses other rows.
    pub fn check_data(self, now: &Provenance) -> Result<()> {
        let before = self.provenance;
        if before.fingerprint != now.fingerprint {
            return differs(
                "the data",
                [before, now].map(|data| {
                    format!("{} ({} rows, fingerprint {})", data.data, data.rows, data.fingerprint)
                }),
            );
        }
        let runs = [before, now];
        same("the weights' fingerprint", runs.map(|run| &run.weight_fingerprint))?;
        same("the fingerprint of `validation`", runs.map(|run| &run.validation_fingerprint))?;
        same("the fingerprint of the model to be tuned", runs.map(|run| &run.start_fingerprint))
    }

    /// Refuses layers of other kinds.
    pub fn check_kinds(self, recipes: &[&Recipe]) -> Result<()> {
        let layers = (0..self.stages().len()).zip(recipes);
        let kinds = layers.map(|(index, recipe)| [self.model.kind_of(index), recipe.name.into()]);
        kinds.filter(|[before, now]| before != now).try_for_each(|kinds| differs("the kind", kinds))
    }

    /// Refuses other settings, and names the first difference.
    pub fn check_settings(self, plans: &[LayerPlan]) -> Result<()> {
        let absent = entries(&before_they_existed());
        for (Stage { settings, history, .. }, plan) in self.stages().iter().zip(plans) {
            let sides = [entries(settings), entries(&plan.settings)];
            // Neither of these changes what has been run.
            let is_fixed = |key: &&String| !["epochs", "patience"].contains(&key.as_str());
            for key in sides.iter().flat_map(|side| side.keys()).filter(is_fixed) {
                let values = sides.each_ref().map(|side| side.get(key).or(absent.get(key)));
                if values[0] != values[1] {
                    return differs(
                        key,
                        values.map(|value| value.map_or("unset".into(), Value::to_string)),
                    );
                }
            }
            let (done, epochs) = (history.epochs.len(), plan.method.pace.epochs);
            if epochs < done {
                return differs("epochs", [format!("{done} already"), epochs.to_string()]);
            }
        }
        Ok(())
    }

    /// Refuses other labels, whether the layers learned from them or they only chose the hold-out.
    pub fn check_labels(self, now: &Provenance) -> Result<()> {
        let runs = [self.provenance, now];
        same("the labels' fingerprint", runs.map(|run| &run.label_fingerprint))?;
        if runs[0].held_out != runs[1].held_out {
            let digests = runs.map(|run| short_digest(&format!("{:?}", run.held_out)));
            return differs("the fingerprint of the hold-out, which follows the labels,", digests);
        }
        Ok(())
    }
}

fn same(what: &str, digests: [&Option<String>; 2]) -> Result<()> {
    if digests[0] == digests[1] {
        return Ok(());
    }
    differs(what, digests.map(|digest| digest.clone().unwrap_or("unset".into())))
}

fn differs(what: &str, [before, now]: [String; 2]) -> Result<()> {
    Err(Error::Resume { what: what.into(), before, now })
}
