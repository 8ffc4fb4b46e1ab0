//! A trained model: its input, its stack of layers, perhaps a classifier, and its file.

mod description;
pub mod file;
mod history;
mod input;
mod layout;
mod mixture;
mod patches;
mod provenance;
mod stack;
mod whole;

pub use self::{
    description::{Description, LayerDescription},
    history::{Epoch, History},
    input::Input,
    layout::Layout,
    patches::{PatchConfig, Patches},
    provenance::Provenance,
    stack::{Stack, Stage},
    whole::{Classifier, Model},
};
