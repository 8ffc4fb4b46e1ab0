//! Everything before the first epoch of fine-tuning, whose input and layers come from a trained
//! model.

use harmonium_data::{Dataset, Seen};
use harmonium_models::{Dense, Encoder, Layer};

use super::{
    event::Event,
    kinds::tuned,
    plan::DataPlan,
    prepare::{Prepared, Request, examples},
};
use crate::{digest::short_digest, error::Result, model::Model};

impl Request<'_> {
    pub fn prepare_tuning(
        &self,
        start: &Model,
        data: &Dataset,
        tell: &mut dyn FnMut(Event<'_>),
    ) -> Result<Prepared> {
        let trained = tuned::layers_of(start)?;
        let input = start.input().clone().settled_by(data);
        let data = &*input.conform(data)?;
        let widest = trained.iter().map(Dense::units).max().unwrap_or(1);
        let plan = DataPlan::of_network(widest, self.offer(0)?, data, self.validation.is_some())?;
        let (parts, mut provenance) = self.divide(data, &plan)?;
        provenance.start_fingerprint = Some(fingerprint(&trained));
        self.saved.map(|saved| saved.check_data(&provenance)).transpose()?;
        let shape = [parts[0].counted_rows(), input.bottom_width()];
        let plans = vec![plan.layer(0, self.recipe, self.offer(0)?, shape, &self.device)?];
        self.check_plans(&plans, &provenance)?;

        self.announce(&parts, &input, &plans, tell);
        self.check_validation(data, &input, tell);
        if input.typed().is_some() && data.check_complete().is_err() {
            tell(Event::Notice("a network cannot infer a blank, and takes its column's mean"));
        }
        let before = start.provenance().filter(|_| self.given.random_start != Some(true));
        if let Some(before) = before.filter(|before| before.classes.is_some()) {
            if let Some(count) = Seen::leaked(&[&before.seen], &*input.conform(&parts[1])?) {
                tell(Event::Warning(&format!(
                    "the model has already learned the labels of {count} held-out rows, so the \
                     validation error is optimistic"
                )));
            }
            provenance.seen = provenance.seen.with(&before.seen).into();
        }

        let (training, held_out) = examples(&parts, &provenance, |part| input.filled_rows(part))?;
        let provenance = provenance.into();
        Ok(Prepared { input, provenance, plans, training, held_out, parts, trained })
    }
}

/// A digest of the signs of the layers' weights, which no backend's rounding changes.
fn fingerprint(layers: &[Dense]) -> String {
    let weights = layers.iter().filter_map(|layer| layer.tensors().0.remove("weight"));
    let sign = |weight: f32| if weight > 0.0 { '+' } else { '-' };
    short_digest(&String::from_iter(weights.map(|all| String::from_iter(all.iter().map(sign)))))
}
