//! The kinds of model. Each has a file that holds its recipe: all that the library knows about it.

mod drbm;
mod grbm;
mod layers;
mod mixed;
pub mod outside;
mod rbm;
mod recipe;
mod ssbe;
pub mod tuned;

use harmonium_data::{Missing, ReadOptions};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray, VariantNames};

use self::recipe::Place;
pub use self::recipe::{Method, Recipe};
use crate::model::file::LayerTypes;

/// A built-in type of model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantArray, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum ModelKind {
    /// A Bernoulli RBM, for bits, probabilities and grey pixels.
    Rbm,
    /// A Gaussian RBM, for measurements and natural images. In a stack, it is the bottom layer.
    Grbm,
    /// A discriminative RBM, which classifies by itself. In a stack, it is the top layer.
    Drbm,
    /// A stochastic supervised binary encoder. In a stack, it is the top layer.
    Ssbe,
    /// An RBM for a table as it comes, with a unit to suit each column. In a stack, it is the
    /// bottom layer.
    Mixed,
    /// An RBM whose every column is a category, as for genotypes, ratings and aligned sequences.
    Potts,
}

impl ModelKind {
    /// Every built-in kind.
    pub const ALL: &[Self] = <Self as VariantArray>::VARIANTS;

    /// Whether it learns from labels.
    pub fn is_supervised(self) -> bool {
        self.recipe().needs_labels
    }

    /// `options`, extended to read what this kind takes. All but `rbm` and `grbm` take text. For
    /// `mixed` and `potts`, blanks are also kept and not refused, and a column of ids is left out.
    pub fn read_options(self, mut options: ReadOptions) -> ReadOptions {
        options.text |= self.recipe().scheme.is_some();
        options.skips_ids = self.recipe().is_typed();
        if self.recipe().is_typed() && options.missing == Missing::Refuse {
            options.missing = Missing::Keep;
        }
        options
    }

    pub(crate) fn recipe(self) -> &'static Recipe {
        match self {
            Self::Rbm => &rbm::RECIPE,
            Self::Grbm => &grbm::RECIPE,
            Self::Drbm => &drbm::RECIPE,
            Self::Ssbe => &ssbe::RECIPE,
            Self::Mixed => &mixed::MIXED,
            Self::Potts => &mixed::POTTS,
        }
    }
}

/// The types of layer that the built-in kinds and fine-tuning give.
pub fn layer_types() -> LayerTypes {
    let mut types = LayerTypes::default();
    let recipes = ModelKind::ALL.iter().map(|kind| kind.recipe()).chain([&tuned::RECIPE]);
    recipes.for_each(|recipe| (recipe.layer_types)(&mut types));
    types
}

/// The recipe for each of so many layers, from the bottom. RBMs fill the places that `own` leaves.
pub fn stack_of(own: &'static Recipe, layers: usize) -> impl Iterator<Item = &'static Recipe> {
    (1..=layers).map(move |number| match own.place {
        Place::Bottom if number > 1 => &rbm::RECIPE,
        Place::Top if number < layers => &rbm::RECIPE,
        Place::Bottom | Place::Top | Place::Every => own,
    })
}
