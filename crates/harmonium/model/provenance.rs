//! How a model was trained, and on what.

use std::{path::Path, sync::Arc};

use harmonium_data::{Dataset, Labels, Seen};
use harmonium_kernels::on_worker;
use harmonium_models::{Examples, Layer};
use serde::{Deserialize, Serialize};

use super::mixture::Mixture;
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
    /// The fingerprint of the validation rows, if they were given apart from the data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation_fingerprint: Option<String>,
    /// A digest of the rows' weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight_fingerprint: Option<String>,
    /// For a fine-tuned model, a digest of the layers that it started from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_fingerprint: Option<String>,
    /// For a model that was trained in pieces, the updates so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updates: Option<usize>,
    pub is_finished: bool,
    /// The rows whose labels the layers learned from.
    #[serde(skip)]
    pub seen: Arc<Seen>,
    /// For a bottom layer that is an RBM, how often each unit is on in the training rows.
    #[serde(skip)]
    pub activity: Option<Vec<f32>>,
    /// For such a layer, a mixture fitted to the training rows.
    #[serde(skip)]
    pub mixture: Option<Arc<Mixture>>,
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
            weight_fingerprint: data.weights().map(|all| short_digest(&format!("{all:?}"))),
            is_finished: true,
            seen: Arc::new(seen.unwrap_or_default()),
            activity: None,
            mixture: None,
            validation_fingerprint: None,
            start_fingerprint: None,
            updates: None,
        }
    }

    /// Records the `activity` of this bottom layer, which was trained on `rows`. The first call
    /// also fits the `mixture`.
    pub fn observe(&mut self, bottom: &dyn Layer, rows: &Examples) {
        let Some(rbm) = bottom.generative() else { return };
        self.activity = Some(activity(bottom, &fixed_sample(rows, 1000)));
        let fit = || Arc::new(on_worker(|| Mixture::fit(rows, &rbm.visible_states())));
        self.mixture.get_or_insert_with(fit);
    }

    /// Whether `data` has the very rows that training was given, in their order.
    pub fn is_of(&self, data: &Dataset) -> bool {
        self.rows == data.rows() && self.fingerprint == data.fingerprint()
    }
}
