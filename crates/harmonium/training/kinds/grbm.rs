//! The Gaussian RBM, on whole rows or on whitened patches.

use harmonium_data::Scale;
use harmonium_models::{Gaussian, Sampler, Units};

use super::{
    layers::{Hidden, add_types},
    recipe::{Method, Place, Recipe},
};
use crate::{
    error::{Result, require},
    settings::{Goal, Keep},
    training::{
        planner::{Planner, UsualPace},
        start::LayerStart,
    },
};

/// Long enough, in updates times the rate, for the weights to have grown from their start.
const SIGMA_WARM_UP: f32 = 50.0;

pub static RECIPE: Recipe = Recipe {
    name: "grbm",
    layer_types: add_types::<Gaussian>,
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
pub fn sigma(layer: &mut Planner, hidden: Hidden) -> Result<(f32, bool)> {
    // A linear core explains all that is larger than its noise, and needs no room to start
    // learning.
    let usual = if hidden.is_distribution && hidden.potential.is_some() { 0.2 } else { 0.5 };
    let sigma = layer.choices.take(|s| &mut s.sigma, usual);
    require((1e-4..=1e4).contains(&sigma), "sigma", "from 0.0001 to 10000", sigma)?;
    Ok((sigma as f32, layer.choices.take(|s| &mut s.learn_sigma, hidden.is_distribution)))
}

/// The method for features, of visible units among which are Gaussian ones.
pub fn features<V: Units>(
    layer: &mut Planner,
    hidden: Hidden,
    visible: impl Fn(&LayerStart<'_>) -> V + 'static,
) -> Result<Method> {
    let usual = |layer: &Planner, _| match layer.on_patches {
        true => UsualPace { least_epochs: 80, ..layer.usual_pace(0.003) },
        // The steepest direction steepens with the number of hidden units.
        false => layer.usual_pace(0.01f64.min(1.0 / layer.units as f64)),
    };
    let sampler = if layer.on_patches { Sampler::Pcd } else { Sampler::Cd };
    let method = hidden.features(layer, sampler, usual, visible)?;
    Ok(Method { contrastive: method.contrastive.warm_up(SIGMA_WARM_UP), ..method })
}

fn plan(layer: &mut Planner) -> Result<Method> {
    layer.has_reals = true;
    let hidden = Hidden::choose(layer)?;
    let (sigma, learns_sigma) = sigma(layer, hidden)?;
    let visible = move |start: &LayerStart<'_>| Gaussian {
        learns_sigma,
        ..Gaussian::from_moments(&start.moments).with_sigma_times(sigma)
    };
    if hidden.is_distribution {
        return Ok(hidden.distribution(layer, 4.0, 40, visible));
    }
    let is_supported = (50..=150).contains(&layer.inputs) && hidden.potential.is_none();
    Ok(Method {
        keep: if is_supported { Keep::Infomax } else { Keep::Last },
        ..features(layer, hidden, visible)?
    })
}
