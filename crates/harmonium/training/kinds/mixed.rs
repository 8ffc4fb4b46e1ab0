//! The RBMs of typed columns: `mixed`, with a unit to suit each, and `potts`, with only categories.

use harmonium_data::{Scale, Scheme};
use harmonium_models::{Mixed, Sampler};

use super::{
    grbm,
    layers::{Hidden, add_types},
    recipe::{Method, Place, Recipe},
};
use crate::{
    error::Result,
    settings::Goal,
    training::{planner::Planner, start::LayerStart},
};

pub static MIXED: Recipe = recipe("mixed", Scheme::Mixed, |layer| plan(layer, true));
pub static POTTS: Recipe = recipe("potts", Scheme::Potts, |layer| plan(layer, false));

const fn recipe(
    name: &'static str,
    scheme: Scheme,
    plan: fn(&mut Planner) -> Result<Method>,
) -> Recipe {
    Recipe {
        name,
        layer_types: add_types::<Mixed>,
        needs_labels: false,
        place: Place::Bottom,
        scheme: Some(scheme),
        goal: Goal::Distribution,
        takes_patches: false,
        scale: Scale::None,
        plan,
        advise: |_, _, _| None,
        adapt: |_| None,
        revive: "raise `epochs` or `rate`, unless the columns have nothing to do with one another",
    }
}

fn plan(layer: &mut Planner, has_numbers: bool) -> Result<Method> {
    let hidden = Hidden::choose(layer)?;
    let (sigma, learns_sigma) =
        if has_numbers { grbm::sigma(layer, hidden)? } else { (1.0, false) };
    let visible = move |start: &LayerStart<'_>| {
        let sites = start.sites.clone().expect("these kinds code their columns");
        // Half a row keeps a level that training lacks from being impossible. A score's mean is 0.
        let mean = start.moments.mean.clone().clamp_min(0.5 / start.examples.counted_rows() as f32);
        let mut units = Mixed::new(sites, mean, sigma);
        units.learns_sigma &= learns_sigma;
        units
    };
    match (hidden.is_distribution, has_numbers) {
        // The core learns most of what a small table has to teach.
        (true, true) => Ok(hidden.distribution(layer, 2.0, 20, visible)),
        (true, false) => Ok(hidden.distribution(layer, 1.0, 40, visible)),
        (false, true) => grbm::features(layer, hidden, visible),
        (false, false) => {
            hidden.features(layer, Sampler::Cd, |layer, _| layer.usual_pace(0.05), visible)
        }
    }
}
