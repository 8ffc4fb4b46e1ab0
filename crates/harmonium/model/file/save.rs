//! Writing a model file.

use std::path::Path;

use burn::{prelude::*, tensor::DType};
use harmonium_data::write_atomically;
use harmonium_models::Tensors;
use safetensors::{Dtype, tensor::TensorView};

use super::header::{
    ClassifierHeader, FORMAT_VERSION, Fault, Header, LayerHeader, METADATA_KEY, checkpoint_prefix,
    damaged, layer_prefix,
};
use super::record;
use crate::{
    error::Result,
    model::{
        stack::Stage,
        whole::{Classifier, Model},
    },
    settings::keys::entries,
};

impl Model {
    /// Writes the model. The file is replaced whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = self.to_bytes()?;
        Ok(write_atomically(path.as_ref(), |file| file.write_all(&bytes))?)
    }

    /// The content of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.serialize().map_err(|cause| damaged("the model to be saved", cause))
    }

    fn serialize(&self) -> Result<Vec<u8>, Fault> {
        let (input, scaling) = (self.input(), self.input().scaling());
        let record = record::tensors(self);
        let mut training = self.provenance().cloned();
        if record.is_some() {
            // A long list would pass the limit that safetensors puts on its header.
            training.iter_mut().for_each(|training| training.held_out.clear());
        }
        let format_version = if record.is_some() { FORMAT_VERSION } else { 1 };
        let mut tensors = record.unwrap_or_default();
        for (name, values) in
            [("scaling.offset", &scaling.offsets), ("scaling.factor", &scaling.factors)]
        {
            tensors.0.insert(name.into(), TensorData::new(values.clone(), [values.len()]));
        }
        if let Some(patches) = input.patches() {
            tensors.nest("whitening.", Tensors::of(&patches.whitening));
        }
        if let Some(classifier) = self.classifier() {
            tensors.nest("classifier.", Tensors::of(&classifier.linear));
        }
        let mut layers = Vec::new();
        for (index, Stage { layer, settings, history, checkpoint, .. }) in
            self.stack().stages().iter().enumerate()
        {
            tensors.nest(&layer_prefix(index), layer.tensors());
            tensors.nest(&checkpoint_prefix(index), Tensors::clone(checkpoint));
            let settings = entries(settings).into();
            layers.push(LayerHeader {
                kind: layer.kind(),
                config: layer.config_json()?,
                settings,
                history: history.clone(),
            });
        }
        let header = Header {
            format_version,
            input: input.layout().clone(),
            summarised_rows: input.summary().map(|summary| summary.rows),
            scale: scaling.rule,
            coding: input.coding().cloned(),
            patches: input.patches().map(|patches| patches.config),
            layers,
            depth: self.stack().depth(),
            classifier: self.classifier().cloned().map(
                |Classifier { linear, classes, evaluation, .. }| ClassifierHeader {
                    svm: linear.svm,
                    classes,
                    evaluation,
                },
            ),
            training,
        };

        let mut views = Vec::new();
        for (name, data) in &tensors.0 {
            let dtype = if data.dtype() == DType::F64 { Dtype::F64 } else { Dtype::F32 };
            views.push((name, TensorView::new(dtype, data.shape().to_vec(), data.as_bytes())?));
        }
        Ok(safetensors::serialize(
            views,
            Some([(METADATA_KEY.into(), serde_json::to_string(&header)?)].into()),
        )?)
    }
}
