//! Results that are kept in a folder under a digest of their settings, so that a rerun can skip
//! them.

use std::{fs, path::Path};

use harmonium_data::{Dataset, write_atomically};
use harmonium_kernels::Backend;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::{
    digest::short_digest, error::Result, loader::Loader, model::Model, training::Training,
};

/// A digest of all that a result can depend on in the data.
pub fn identity(data: &Dataset) -> String {
    let labels = data.labels().ok().map(|labels| Vec::from_iter(labels.names()));
    let mut parts = vec![json!(data.fingerprint()), json!(data.image_shape()), json!(labels)];
    if !data.kinds().is_empty() || data.weights().is_some() {
        parts.extend([json!(data.kinds()), json!(data.weights())]);
    }
    short_digest(&json!(parts).to_string())
}

/// A file's content, unless it is absent or is not a `T`.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(write_atomically(path, |file| Ok(serde_json::to_writer_pretty(file, value)?))?)
}

/// The model at `path`, trained or resumed as far as need be.
pub fn model(
    path: &Path,
    training: Training<'_>,
    data: &Dataset,
    backend: Backend,
) -> Result<Model> {
    let training = training.backend(backend).checkpoint(path);
    if !path.exists() {
        return training.run(data);
    }
    // A file that does not open may be a later release's, so it is reported and left alone.
    let model = Loader::default().backend(backend).load(path)?;
    if model.is_finished() { Ok(model) } else { training.resume(model).run(data) }
}
