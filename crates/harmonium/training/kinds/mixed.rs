//! The RBMs of typed columns: `mixed`, with a unit to suit each, and `potts`, with only categories.

use harmonium_data::{Scale, Scheme};
use harmonium_models::{Bernoulli, Mixed, Rbm, Sampler};

use super::{
    goal,
    grbm::{SIGMA_WARM_UP, sigma},
    recipe::{Method, Place, Recipe},
};
use crate::{
    error::Result,
    model::file::LayerTypes,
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
        layer_types: LayerTypes::add::<Rbm<Mixed>>,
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
    let is_distribution = goal::is_distribution(layer);
    let (sigma, learns_sigma) =
        if has_numbers { sigma(layer, is_distribution)? } else { (1.0, false) };
    let visible = move |start: &LayerStart<'_>| {
        let sites = start.sites.clone().expect("these kinds code their columns");
        let mut units = Mixed::new(sites, start.moments.mean.clone(), sigma);
        units.learns_sigma &= learns_sigma;
        units
    };
    if is_distribution {
        // The core learns most of what a small table has to teach.
        let (spread, least_epochs) = if has_numbers { (2.0, 20) } else { (1.0, 40) };
        return Ok(goal::distribution(layer, spread, least_epochs, visible));
    }
    let contrastive = layer.contrastive(Sampler::Cd).warm_up(SIGMA_WARM_UP);
    let rate = if has_numbers { 0.01f64.min(1.0 / layer.units as f64) } else { 0.05 };
    let method = Method::new(layer.pace(layer.usual_pace(rate)), move |start| {
        start.rbm::<_, Bernoulli>(visible(start))
    });
    Ok(Method { contrastive, ..method })
}
