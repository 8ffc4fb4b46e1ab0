//! What a model says about itself.

use harmonium_classify::Svm;
use harmonium_data::ImageShape;
use serde::Serialize;

use super::{history::History, stack::Stage, whole::Model};
use crate::settings::{Settings, keys::entries};

/// A model's shapes, settings and history.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The number of values in a row.
    pub inputs: usize,
    /// Their names, if the training data had a header.
    pub columns: Option<Vec<String>>,
    /// Their shape, if rows are images.
    pub image_shape: Option<ImageShape>,
    /// The type of each, if the model has types: `two-valued`, `categorical` or `numeric`.
    pub column_types: Option<Vec<String>>,
    /// How they are scaled, or what their types are, in words.
    pub scaling: String,
    /// Settings that would train this model again, as far as all its layers share them.
    pub settings: Settings,
    /// The layers, from the bottom.
    pub layers: Vec<LayerDescription>,
    /// The layer that gives the features, from 1, or 0 if there is none.
    pub feature_layer: usize,
    /// The classes that it predicts.
    pub classes: Option<Vec<String>>,
    /// The loss of its linear classifier.
    pub svm: Option<Svm>,
    /// The rows of the training data that were held out, from 0.
    pub held_out: Vec<usize>,
}

/// One layer of a [`Description`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LayerDescription {
    /// The name of its type.
    pub kind: String,
    /// The width of its input.
    pub inputs: usize,
    /// The number of its units.
    pub units: usize,
    /// Its training.
    #[serde(flatten)]
    pub history: History,
}

impl Model {
    /// The model's shapes, settings and history.
    pub fn describe(&self) -> Description {
        let (stages, layout) = (self.stack().stages(), self.input().layout());
        let mut shared = stages.first().map(|stage| entries(&stage.settings)).unwrap_or_default();
        for stage in stages {
            let own = entries(&stage.settings);
            shared.retain(|key, value| own.get(key) == Some(value));
        }
        shared
            .extend(self.provenance().iter().flat_map(|provenance| entries(&provenance.settings)));
        let describe = |(index, Stage { layer, history, .. }): (usize, &Stage)| LayerDescription {
            kind: self.kind_of(index),
            inputs: layer.inputs(),
            units: layer.units(),
            history: history.clone(),
        };
        Description {
            inputs: layout.width,
            columns: layout.columns.clone(),
            image_shape: layout.image,
            column_types: (self.input().coding())
                .map(|coding| coding.codes().iter().map(|code| code.name().into()).collect()),
            scaling: self.input().describe(),
            settings: serde_json::from_value(shared.into()).unwrap_or_default(),
            layers: stages.iter().enumerate().map(describe).collect(),
            feature_layer: self.stack().depth(),
            classes: self.classes().map(<[String]>::to_vec),
            svm: self.classifier().map(|classifier| classifier.linear.svm),
            held_out: self
                .provenance()
                .map(|provenance| provenance.held_out.clone())
                .unwrap_or_default(),
        }
    }
}
