//! What a kind of model must say about itself. No field has a default, so none can be overlooked.

use harmonium_data::{Dataset, Scale, Scaling, Scheme, Summary};
use harmonium_models::{ContrastiveConfig, ModelError, Pace, Trainer};

use crate::{
    error::Result,
    model::file::LayerTypes,
    settings::{Goal, Keep},
    training::{planner::Planner, start::LayerStart},
};

/// A sentence for the user, if there is anything to say.
type Remark = Option<&'static str>;

pub struct Recipe {
    /// The kind's name, as `Model::kind_of` gives it for one of its layers.
    pub name: &'static str,
    /// Adds the types of layer that it trains, so that their files open.
    pub layer_types: fn(&mut LayerTypes),
    pub needs_labels: bool,
    pub place: Place,
    /// What it makes of a table's columns. With none, categories are refused.
    pub scheme: Option<Scheme>,
    /// The goal of its RBMs, unless the user says.
    pub goal: Goal,
    /// Whether it can be trained on patches of images.
    pub takes_patches: bool,
    /// The rule for whole rows, where the setting is `auto`.
    pub scale: Scale,
    /// Takes the kind's settings, with their defaults. Any that it leaves are refused.
    pub plan: fn(&mut Planner) -> Result<Method>,
    /// Advice on the training rows, when it is the bottom layer.
    pub advise: fn(&Dataset, &Scaling, &Summary) -> Remark,
    /// Makes the choices that depend on the layer's rows, and says what it chose.
    pub adapt: fn(&mut LayerStart<'_>) -> Remark,
    /// What to change when no unit comes alive.
    pub revive: &'static str,
}

impl Recipe {
    /// Whether each column gets a unit of its own type.
    pub fn is_typed(&self) -> bool {
        self.scheme.is_some_and(|scheme| scheme != Scheme::Plain)
    }
}

/// Which layers of a stack are of the kind itself.
#[derive(Clone, Copy)]
pub enum Place {
    Bottom,
    Top,
    Every,
}

type Build = dyn Fn(&LayerStart<'_>) -> Result<Box<dyn Trainer>, ModelError>;

/// How one layer is trained, with every setting resolved.
pub struct Method {
    pub pace: Pace,
    pub contrastive: ContrastiveConfig,
    /// Which epoch is kept, unless the user says.
    pub keep: Keep,
    /// Whether it is good only once its rate has fallen, so that by default nothing ends it sooner.
    pub runs_to_end: bool,
    /// Whether the layer's input must lie within [0, 1].
    pub takes_probabilities: bool,
    /// Whether it follows Adam, which keeps two more numbers for each weight.
    pub uses_adam: bool,
    /// The snapshots of the model that it keeps as a ladder.
    pub rungs: usize,
    /// The size of the first weights, if its default is not the usual one.
    pub weight_scale: Option<f64>,
    /// What is probably wrong with these settings.
    pub warning: Option<String>,
    pub trainer: Box<Build>,
}

impl Method {
    /// A method that takes any input, runs no chains, and keeps its last epoch.
    pub fn new(
        pace: Pace,
        trainer: impl Fn(&LayerStart<'_>) -> Result<Box<dyn Trainer>, ModelError> + 'static,
    ) -> Self {
        Self {
            pace,
            contrastive: ContrastiveConfig::default(),
            keep: Keep::Last,
            runs_to_end: false,
            takes_probabilities: false,
            uses_adam: false,
            rungs: 0,
            weight_scale: None,
            warning: None,
            trainer: Box::new(trainer),
        }
    }

    /// The number of matrices of the weights' size in its trainer's state.
    pub fn weight_copies(&self) -> usize {
        let has_last_step = self.contrastive.centred || self.contrastive.momentum > 0.0;
        1 + self.rungs + if self.uses_adam { 2 } else { has_last_step.into() }
    }
}
