//! The Gaussian RBM, on whole rows or on whitened patches.

use harmonium_data::Scale;
use harmonium_models::{Bernoulli, Gaussian, Grbm, Sampler, Units};

use super::recipe::{Method, Place, Recipe};
use crate::{
    error::{Result, require},
    model::file::LayerTypes,
    settings::Keep,
    training::planner::{Planner, UsualPace},
};

/// Long enough, in updates times the rate, for the weights to have grown from their start.
const SIGMA_WARM_UP: f32 = 50.0;

pub static RECIPE: Recipe = Recipe {
    name: "grbm",
    layer_types: LayerTypes::add::<Grbm>,
    needs_labels: false,
    place: Place::Bottom,
    takes_patches: true,
    scale: Scale::Standard,
    plan,
    advise: |_, _, _| None,
    adapt: |_| None,
    revive: "lower `sigma`, or raise `epochs` or `rate`",
};

fn plan(layer: &mut Planner) -> Result<Method> {
    let (sampler, usual) = if layer.on_patches {
        (Sampler::Pcd, UsualPace { least_epochs: 80, ..layer.usual_pace(0.003) })
    } else {
        // The steepest direction steepens with the number of hidden units.
        (Sampler::Cd, layer.usual_pace(0.01f64.min(1.0 / layer.units as f64)))
    };
    let contrastive = layer.contrastive(sampler).warm_up(SIGMA_WARM_UP);
    let sigma = layer.choices.take(|s| &mut s.sigma, 0.5);
    require((1e-4..=1e4).contains(&sigma), "sigma", "from 0.0001 to 10000", sigma)?;
    let learns_sigma = layer.choices.take(|s| &mut s.learn_sigma, false);
    let keep = if (50..=150).contains(&layer.inputs) { Keep::Infomax } else { Keep::Last };

    let method = Method::new(layer.pace(usual), move |start| {
        let visible = Gaussian::from_moments(&start.moments).with_sigma_times(sigma as f32);
        start.rbm::<_, Bernoulli>(Gaussian { learns_sigma, ..visible })
    });
    Ok(Method { contrastive, keep, ..method })
}
