//! How a model was trained, and on what.

use std::{path::Path, sync::Arc};

use harmonium_data::{Dataset, Labels, Seen};
use harmonium_models::{Examples, Layer};
use serde::{Deserialize, Serialize};

use crate::{
    digest::short_digest,
    holdout,
    settings::{Settings, keys::only_set},
    statistics::{activity, fixed_sample},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provenance {
    /// The settings that the user gave.
    #[serde(serialize_with = "only_set")]
    pub settings: Settings,
    pub data: String,
    pub rows: usize,
    pub fingerprint: String,
    #[serde(default)]
    pub held_out: Vec<usize>,
    /// The classes, if the layers learned from labels.
    pub classes: Option<Vec<String>>,
    /// A digest of those labels.
    pub label_fingerprint: Option<String>,
    pub is_finished: bool,
    /// The rows whose labels the layers learned from.
    #[serde(skip)]
    pub seen: Arc<Seen>,
    /// For a bottom layer that is an RBM, how often each unit is on in the training rows.
    #[serde(skip)]
    pub activity: Option<Vec<f32>>,
}

impl Provenance {
    /// A finished training on `data`. `labels` are those that the layers learned from.
    pub fn new(
        settings: Settings,
        data: &Dataset,
        labels: Option<&Labels>,
        held_out: Vec<usize>,
    ) -> Self {
        let seen = labels.map(|_| Seen::of(&holdout::split(data, &held_out)[0]));
        let digest = |labels: &Labels| short_digest(&Vec::from_iter(labels.names()).join("\n"));
        Self {
            settings,
            data: Path::new(data.name()).file_name().unwrap_or_default().to_string_lossy().into(),
            rows: data.rows(),
            fingerprint: data.fingerprint(),
            held_out,
            classes: labels.map(|labels| labels.classes().to_vec()),
            label_fingerprint: labels.map(digest),
            is_finished: true,
            seen: Arc::new(seen.unwrap_or_default()),
            activity: None,
        }
    }

    /// The record with the `activity` of this bottom layer, which was trained on `rows`.
    pub fn with_activity(self, bottom: &dyn Layer, rows: &Examples) -> Self {
        Self {
            activity: bottom.generative().map(|_| activity(bottom, &fixed_sample(rows, 1000))),
            ..self
        }
    }

    /// Whether `data` has the very rows that training was given, in their order.
    pub fn is_of(&self, data: &Dataset) -> bool {
        self.rows == data.rows() && self.fingerprint == data.fingerprint()
    }
}
