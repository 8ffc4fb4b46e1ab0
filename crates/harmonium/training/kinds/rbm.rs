//! The Bernoulli RBM.

use harmonium_data::{Dataset, Scale, Scaling, Summary};
use harmonium_models::{Bernoulli, Moments, Sampler, Units};

use super::{
    layers::{Hidden, add_types},
    recipe::{Method, Place, Recipe},
};
use crate::{
    error::Result,
    settings::Goal,
    training::{planner::Planner, start::LayerStart},
};

pub static RECIPE: Recipe = Recipe {
    name: "rbm",
    layer_types: add_types::<Bernoulli>,
    needs_labels: false,
    place: Place::Every,
    scheme: None,
    goal: Goal::Features,
    takes_patches: false,
    scale: Scale::Auto,
    plan,
    advise,
    adapt,
    revive: "raise `epochs` or `rate`",
};

fn plan(layer: &mut Planner) -> Result<Method> {
    let hidden = Hidden::choose(layer)?;
    let visible = |start: &LayerStart<'_>| Bernoulli::from_moments(&start.moments);
    if hidden.is_distribution {
        return Ok(Method {
            takes_probabilities: true,
            ..hidden.distribution(layer, 1.0, 40, visible)
        });
    }
    let usual = |layer: &Planner, sampler| {
        layer.usual_pace(if sampler == Sampler::Cd { 0.1 } else { 0.05 })
    };
    let mut method = hidden.features(layer, Sampler::Cd, usual, visible)?;
    let (contrastive, choices) = (&mut method.contrastive, &mut layer.choices);
    contrastive.sample_inputs = choices.take(|s| &mut s.sample_inputs, false);
    contrastive.mean_field = contrastive.sampler == Sampler::Cd
        && choices.take_if_set(|s| &mut s.mean_field) == Some(true);
    Ok(Method { takes_probabilities: true, ..method })
}

fn advise(rows: &Dataset, scaling: &Scaling, summary: &Summary) -> Option<&'static str> {
    let is_pixels = rows.image_shape().is_some() || rows.is_8_bit();
    let is_graded = summary.columns.iter().any(|column| column.has_middle);
    (scaling.rule == Scale::Unit && is_graded && !is_pixels).then_some(
        "these columns look like measurements, which `grbm` usually models better than `rbm`",
    )
}

/// Sampling noise would drown values that vary much less than bits with the same means.
fn adapt(start: &mut LayerStart<'_>) -> Option<&'static str> {
    let Moments { mean, variance, .. } = start.moments.clone();
    let is_faint =
        || (variance - mean.clone() * (1f32 - mean) * 0.4).sum().into_scalar::<f32>() < 0.0;
    let is_open = start.contrastive.sampler == Sampler::Cd && start.settings.mean_field.is_none();
    (is_open && start.number == 1 && is_faint()).then(|| {
        start.contrastive.mean_field = true;
        "the values vary much less than bits would, so `mean-field` is on"
    })
}
