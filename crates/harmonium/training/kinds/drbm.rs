//! The discriminative RBM.

use harmonium_data::{Scale, Scheme};
use harmonium_models::{Drbm, DrbmConfig, ModelError, Objective, Representation};

use super::recipe::{Method, Place, Recipe};
use crate::{
    error::Result,
    model::file::LayerTypes,
    settings::{Goal, Keep},
    training::planner::{Planner, UsualPace},
};

pub static RECIPE: Recipe = Recipe {
    name: "drbm",
    layer_types: LayerTypes::add::<Drbm>,
    needs_labels: true,
    place: Place::Top,
    scheme: Some(Scheme::Plain),
    goal: Goal::Features,
    takes_patches: false,
    scale: Scale::Auto,
    plan,
    advise: |_, _, _| None,
    adapt: |_| None,
    revive: "raise `epochs` or `rate`",
};

fn plan(layer: &mut Planner) -> Result<Method> {
    let pace = layer.pace(UsualPace { least_epochs: 30, ..layer.usual_pace(0.003) });
    let choices = &mut layer.choices;
    let representation = choices.take(|s| &mut s.representation, Representation::default());
    let objective = choices.take(|s| &mut s.objective, Objective::default());
    let alpha =
        if objective == Objective::Hybrid { choices.take(|s| &mut s.alpha, 0.01) } else { 0.0 };

    let method = Method::new(pace, move |start| {
        let classes = start.examples.classes().ok_or(ModelError::NoLabels)?;
        let drbm = DrbmConfig::new(start.examples.width(), start.units, classes)
            .objective(objective)
            .representation(representation)
            .init(&start.moments, start.weight_scale, start.weight_stream());
        Ok(Box::new(drbm.trainer(start.pace, alpha as f32)?))
    });
    Ok(Method {
        keep: if layer.holds_out { Keep::Validation } else { Keep::Last },
        takes_probabilities: objective != Objective::Discriminative,
        uses_adam: true,
        ..method
    })
}
