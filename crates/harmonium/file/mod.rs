//! The model file: safetensors, with one JSON document in its metadata. `docs/file-format.md`
//! specifies it.

mod load;
mod save;

use std::fmt::Display;

use harmonium_classify::{Evaluation, Svm};
use harmonium_data::Scale;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::load::Loader;
use crate::{Error, History, input::Input, model::Provenance, patches::PatchConfig};

/// The version of the model files that this release writes. It reads this and every earlier one.
pub const FORMAT_VERSION: u64 = 1;
const METADATA_KEY: &str = "harmonium";

/// Whatever shows that a file is damaged.
type Fault = Box<dyn std::error::Error>;

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u64,
    input: Input,
    scale: Scale,
    patches: Option<PatchConfig>,
    layers: Vec<LayerHeader>,
    depth: usize,
    classifier: Option<ClassifierHeader>,
    training: Option<Provenance>,
}

#[derive(Serialize, Deserialize)]
struct LayerHeader {
    kind: String,
    config: Value,
    settings: Value,
    history: History,
}

#[derive(Serialize, Deserialize)]
struct ClassifierHeader {
    svm: Svm,
    classes: Vec<String>,
    evaluation: Evaluation,
}

/// The bottom layer's tensors go by their own names, as other tools expect.
fn layer_prefix(index: usize) -> String {
    if index == 0 { String::new() } else { format!("layer{}.", index + 1) }
}

fn checkpoint_prefix(index: usize) -> String {
    format!("resume.layer{}.", index + 1)
}

fn damaged(name: &str, cause: impl Display) -> Error {
    Error::Damaged { name: name.into(), cause: cause.to_string() }
}
