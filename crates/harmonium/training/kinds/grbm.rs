//! The Gaussian RBM, on whole rows or on whitened patches.

use harmonium_data::Scale;
use harmonium_models::{Bernoulli, Gaussian, Grbm, Sampler, Units};

use super::{
    goal,
    recipe::{Method, Place, Recipe},
};
use crate::{
    error::{Result, require},
    model::file::LayerTypes,
    settings::{Goal, Keep},
    training::{
        planner::{Planner, UsualPace},
        start::LayerStart,
    },
};

/// Long enough, in updates times the rate, for the weights to have grown from their start.
pub const SIGMA_WARM_UP: f32 = 50.0;

pub static RECIPE: Recipe = Recipe {
    name: "grbm",
    layer_types: LayerTypes::add::<Grbm>,
    needs_labels: false,
    place: Place::Bottom,
    scheme: None,
    goal: Goal::Features,
    takes_patches: true,
    scale: Scale::Standard,
    plan,
    advise: |_, _, _| None,
    adapt: |_| None,
    revive: "lower `sigma`, or raise `epochs` or `rate`",
};

/// The first σ of Gaussian units, and whether it is learned.
pub fn sigma(layer: &mut Planner, is_distribution: bool) -> Result<(f32, bool)> {
    let sigma = layer.choices.take(|s| &mut s.sigma, 0.5);
    require((1e-4..=1e4).contains(&sigma), "sigma", "from 0.0001 to 10000", sigma)?;
    Ok((sigma as f32, layer.choices.take(|s| &mut s.learn_sigma, is_distribution)))
}

fn plan(layer: &mut Planner) -> Result<Method> {
    let is_distribution = goal::is_distribution(layer);
    let (sigma, learns_sigma) = sigma(layer, is_distribution)?;
    let visible = move |start: &LayerStart<'_>| Gaussian {
        learns_sigma,
        ..Gaussian::from_moments(&start.moments).with_sigma_times(sigma)
    };
    if is_distribution {
        return Ok(goal::distribution(layer, 4.0, 40, visible));
    }

    let (sampler, usual) = if layer.on_patches {
        (Sampler::Pcd, UsualPace { least_epochs: 80, ..layer.usual_pace(0.003) })
    } else {
        // The steepest direction steepens with the number of hidden units.
        (Sampler::Cd, layer.usual_pace(0.01f64.min(1.0 / layer.units as f64)))
    };
    let contrastive = layer.contrastive(sampler).warm_up(SIGMA_WARM_UP);
    let keep = if (50..=150).contains(&layer.inputs) { Keep::Infomax } else { Keep::Last };

    let method =
        Method::new(layer.pace(usual), move |start| start.rbm::<_, Bernoulli>(visible(start)));
    Ok(Method { contrastive, keep, ..method })
}
