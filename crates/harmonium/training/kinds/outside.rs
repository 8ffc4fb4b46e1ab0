//! A model of the user's own. It takes only the settings that every kind has.

use harmonium_data::{Scale, Scheme};

use super::recipe::{Method, Place, Recipe};
use crate::{error::Result, settings::Goal, training::planner::Planner};

pub static UNSUPERVISED: Recipe = recipe(false);
pub static SUPERVISED: Recipe = recipe(true);

const fn recipe(needs_labels: bool) -> Recipe {
    Recipe {
        name: "a custom model",
        layer_types: |_| {},
        needs_labels,
        place: Place::Every,
        scheme: Some(Scheme::Plain),
        goal: Goal::Features,
        takes_patches: false,
        scale: Scale::Auto,
        plan,
        advise: |_, _, _| None,
        adapt: |_| None,
        revive: "raise `epochs` or `rate`",
    }
}

fn plan(layer: &mut Planner) -> Result<Method> {
    let pace = layer.pace(layer.usual_pace(0.003));
    Ok(Method::new(pace, |_| {
        unreachable!("these recipes are only used with the job's own trainer")
    }))
}
