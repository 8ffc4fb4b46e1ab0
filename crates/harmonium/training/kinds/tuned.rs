//! Fine-tuning. All layers are trained as one network, and a model holds them one by one.

use std::{any::Any, sync::Arc};

use harmonium_data::{Scale, Scheme};
use harmonium_models::{Dense, Layer, ModelError, Network, Schedule};

use super::recipe::{Method, Place, Recipe};
use crate::{
    error::{Error, Result},
    model::{Model, Stack, Stage, file::LayerTypes},
    settings::{Goal, Keep},
    training::planner::{Planner, UsualPace},
};

pub static RECIPE: Recipe = Recipe {
    name: "a fine-tuned network",
    layer_types: LayerTypes::add::<Dense>,
    needs_labels: true,
    place: Place::Every,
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
    let usual = layer.usual_pace(0.003);
    let pace = layer.pace(UsualPace { least_epochs: 40, schedule: Schedule::Linear, ..usual });
    let dropout = layer.choices.take(|s| &mut s.dropout, 0.2) as f32;
    let starts_at_random = layer.choices.take(|s| &mut s.random_start, false);
    let method = Method::new(pace, move |start| {
        let classes = start.examples.classes().ok_or(ModelError::NoLabels)?;
        let (layers, stream) = (start.trained.to_vec(), start.weight_stream());
        let mut network = Network::new(layers, classes, start.weight_scale, stream.named("head"));
        if starts_at_random {
            network = network.with_random_layers(start.moments.mean.clone(), stream);
        }
        Ok(Box::new(network.trainer(start.pace, dropout)?))
    });
    let keep = if layer.holds_out { Keep::Validation } else { Keep::Last };
    Ok(Method { keep, uses_adam: true, ..method })
}

/// The layers that give a model's features, as those of a network.
pub fn layers_of(model: &Model) -> Result<Vec<Dense>> {
    let cannot = |reason| Error::Cannot { task: "be fine-tuned", reason };
    if model.input().patches().is_some() {
        return Err(cannot("it models patches, not whole images"));
    }
    if model.stack().depth() == 0 {
        return Err(cannot("it has no layers"));
    }
    let layers = model.stack().in_use().iter().map(|stage| Dense::like(&*stage.layer));
    layers.collect::<Option<_>>().ok_or(cannot(
        "that takes logistic features, as from `hidden-units = bernoulli` or, for a DRBM, \
         `representation = input`",
    ))
}

/// A stack with any network taken apart. The top layer keeps the history and the checkpoint.
pub fn split(stack: Stack) -> Stack {
    let [whole] = stack.stages() else { return stack };
    let Some(network) = (&*whole.layer as &dyn Any).downcast_ref::<Network>() else { return stack };
    let mut layers = Vec::from_iter(network.layers().iter().map(|layer| Arc::new(layer.clone())));
    let top: Arc<dyn Layer> = layers.pop().expect("a network has a layer");
    let below = layers.into_iter().fold(Stack::default(), |stack, layer| {
        stack.with(Stage { settings: whole.settings.clone(), ..Stage::imported(layer) })
    });
    below.with(Stage { layer: top, ..whole.clone() })
}

/// A fine-tuned model with its layers put together again.
pub fn joined(model: &Model) -> Result<Model> {
    let stages = model.stack().stages();
    let layers: Option<_> =
        (1..=stages.len()).map(|at| model.layer::<Dense>(at).cloned()).collect();
    let (network, top) = (layers.and_then(Network::of).zip(stages.last()))
        .ok_or(Error::Cannot { task: "resume fine-tuning", reason: "it was not fine-tuned" })?;
    Ok(model.with_stack(Stack::default().with(Stage { layer: Arc::new(network), ..top.clone() })))
}
