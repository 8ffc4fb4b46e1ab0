//! The Bernoulli RBM.

use harmonium_data::{Dataset, Scale, Scaling, Summary};
use harmonium_models::{Bernoulli, Moments, Rbm, Sampler, Units};

use super::{
    goal,
    recipe::{Method, Place, Recipe},
};
use crate::{
    error::Result,
    model::file::LayerTypes,
    settings::Goal,
    training::{planner::Planner, start::LayerStart},
};

pub static RECIPE: Recipe = Recipe {
    name: "rbm",
    layer_types: LayerTypes::add::<Rbm>,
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
    if goal::is_distribution(layer) {
        let method =
            goal::distribution(layer, 1.0, 40, |start| Bernoulli::from_moments(&start.moments));
        return Ok(Method { takes_probabilities: true, ..method });
    }
    let mut contrastive = layer.contrastive(Sampler::Cd);
    let is_cd = contrastive.sampler == Sampler::Cd;
    contrastive.sample_inputs = layer.choices.take(|s| &mut s.sample_inputs, false);
    contrastive.mean_field =
        is_cd && layer.choices.take_if_set(|s| &mut s.mean_field) == Some(true);
    let pace = layer.pace(layer.usual_pace(if is_cd { 0.1 } else { 0.05 }));
    let method = Method::new(pace, |start| {
        start.rbm::<_, Bernoulli>(Bernoulli::from_moments(&start.moments))
    });
    Ok(Method { contrastive, takes_probabilities: true, ..method })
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
