//! The JSON document of a model file, and the names of its tensors.

use std::fmt::Display;

use harmonium_classify::{Evaluation, Svm};
use harmonium_data::{Coding, Scale};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::Error,
    model::{history::History, layout::Layout, patches::PatchConfig, provenance::Provenance},
};

/// The latest version of the model file. This release reads it and every earlier one, and writes
/// the earliest that can hold the model.
pub const FORMAT_VERSION: u64 = 2;
pub const METADATA_KEY: &str = "harmonium";

/// Whatever shows that a file is damaged.
pub type Fault = Box<dyn std::error::Error>;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format_version: u64,
    pub input: Layout,
    /// The number of rows that the tensor `training.columns` describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summarised_rows: Option<usize>,
    pub scale: Scale,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coding: Option<Coding>,
    pub patches: Option<PatchConfig>,
    pub layers: Vec<LayerHeader>,
    pub depth: usize,
    pub classifier: Option<ClassifierHeader>,
    pub training: Option<Provenance>,
}

#[derive(Serialize, Deserialize)]
pub struct LayerHeader {
    pub kind: String,
    pub config: Value,
    pub settings: Value,
    pub history: History,
}

#[derive(Serialize, Deserialize)]
pub struct ClassifierHeader {
    pub svm: Svm,
    pub classes: Vec<String>,
    pub evaluation: Evaluation,
}

/// The bottom layer's tensors go by their own names, as other tools expect.
pub fn layer_prefix(index: usize) -> String {
    if index == 0 { String::new() } else { format!("layer{}.", index + 1) }
}

pub fn checkpoint_prefix(index: usize) -> String {
    format!("resume.layer{}.", index + 1)
}

pub fn damaged(name: &str, cause: impl Display) -> Error {
    Error::Damaged { name: name.into(), cause: cause.to_string() }
}
