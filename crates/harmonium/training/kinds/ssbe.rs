//! The stochastic supervised binary encoder.

use harmonium_data::{Scale, Scheme};
use harmonium_models::{Ssbe, SsbeConfig, SubsetLoss};

use super::recipe::{Method, Place, Recipe};
use crate::{
    error::{Result, require},
    model::file::LayerTypes,
    settings::{Goal, Keep},
    training::planner::{Planner, UsualPace},
};

pub static RECIPE: Recipe = Recipe {
    name: "ssbe",
    layer_types: LayerTypes::add::<Ssbe>,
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
    let validates = layer.choices.offered().keep == Some(Keep::Validation);
    require(!validates, "keep", "last or infomax for an SSBE", Keep::Validation)?;
    let batch = layer.rows.min(500);
    let pace =
        layer.pace(UsualPace { batch, updates: 600, least_epochs: 5, ..layer.usual_pace(0.003) });

    let (loss, batch) = (SubsetLoss::default().sparsity(layer.sparsity(0.001)), pace.batch);
    let usual_size = (batch.max(2).ilog2() as usize).min(loss.subset_size).min(layer.units);
    let size = layer.choices.take(|s| &mut s.subset_size, usual_size);
    let independence = layer.choices.take(|s| &mut s.independence, 0.0) as f32;
    let warning = (size as f64 > (batch as f64).log2()).then(|| {
        format!(
            "{size} units can tell the {batch} rows of a batch apart by memorising them; lower \
             `subset-size` or raise `batch`"
        )
    });

    let method = Method::new(pace, move |start| {
        let config = SsbeConfig::new(start.examples.width(), start.units);
        let ssbe = config.init(start.weight_scale, start.weight_stream(), start.device);
        Ok(Box::new(ssbe.trainer(start.pace, loss.subset_size(size).independence(independence))?))
    });
    Ok(Method {
        contrastive: method.contrastive.sparsity(loss.sparsity),
        uses_adam: true,
        warning,
        ..method
    })
}
