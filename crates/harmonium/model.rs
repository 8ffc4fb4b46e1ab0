//! A trained model: scaling, perhaps whitened patches, layers, and perhaps a classifier.

use std::{any::Any, path::Path, sync::Arc};

use burn::prelude::*;
use harmonium_data::{Dataset, Scale, Scaling, write_rows};
use harmonium_kernels::{Backend, on_worker, to_array, to_vec};
use harmonium_models::{Examples, Layer, Tensors};
use linfa::traits::Transformer;
use ndarray::{Array2, ArrayBase, Data, Ix2};
use serde::{Deserialize, Serialize};

use crate::{
    History, Result, Settings, classification::Classifier, config::only_set, error::require,
    input::Input, limits::check_table, patches::Patches,
};

/// Everything needed to go from a user's rows to features and classes.
///
/// A model is `Send + Sync`, works through `&self`, and is cheap to clone.
///
/// ```
/// # use harmonium::{Dataset, Model, ModelKind, ReadOptions, Settings, Training};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("digits.safetensors");
/// let digits = Dataset::open("digits", &ReadOptions::default().limit(200))?;
/// let settings = Settings::default().hidden(vec![30]).epochs(5);
/// Training::new(ModelKind::Rbm, settings).run(&digits)?.save(&path)?;
///
/// let features = Model::load(&path)?.encode(&digits)?;
/// assert_eq!(features.dim(), (200, 30));
/// # Ok::<(), harmonium::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) device: Device,
    pub(crate) input: Input,
    pub(crate) scaling: Arc<Scaling>,
    pub(crate) patches: Option<Patches>,
    pub(crate) stages: Vec<Stage>,
    /// The number of layers that the features pass through.
    pub(crate) depth: usize,
    pub(crate) classifier: Option<Classifier>,
    pub(crate) provenance: Option<Provenance>,
}

#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub layer: Arc<dyn Layer>,
    /// The settings in force, defaults included.
    pub settings: Settings,
    pub history: History,
    /// What training needs in order to go on.
    pub checkpoint: Arc<Tensors>,
}

/// How the model was trained, and on what.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Provenance {
    /// The settings that the user gave.
    #[serde(serialize_with = "only_set")]
    pub settings: Settings,
    pub data: String,
    pub rows: usize,
    pub fingerprint: String,
    pub held_out: Vec<usize>,
    /// The classes, if the layers learned from labels.
    pub classes: Option<Vec<String>>,
    /// A digest of those labels.
    pub label_fingerprint: Option<String>,
    pub is_finished: bool,
}

impl Model {
    /// No layers, only a scaling fitted on `data`: the baseline that learned features should beat.
    pub fn raw(data: &Dataset, backend: Backend) -> Result<Self> {
        let rule = if data.image_shape().is_some() { Scale::Auto } else { Scale::Standard };
        Ok(Self::new(data, Scaling::fit(data, rule)?, backend.device()?))
    }

    pub(crate) fn new(data: &Dataset, scaling: Scaling, device: Device) -> Self {
        let input = Input {
            width: data.width(),
            columns: data.columns().map(<[String]>::to_vec),
            image: data.image_shape(),
            label_column: data.label_column().map(String::from),
        };
        Self {
            device,
            input,
            scaling: Arc::new(scaling),
            patches: None,
            stages: Vec::new(),
            depth: 0,
            classifier: None,
            provenance: None,
        }
    }

    /// The same model, with its features taken from this layer, counted from 1. A classifier that
    /// was fitted on another layer is dropped.
    pub fn at_layer(&self, layer: usize) -> Result<Self> {
        require(
            (1..=self.stages.len()).contains(&layer),
            "layer",
            "from 1 to the number of layers",
            layer,
        )?;
        Ok(Self {
            depth: layer,
            classifier: self.classifier.clone().filter(|_| layer == self.depth),
            ..self.clone()
        })
    }

    /// The Burn module of a layer, counted from 1, if it has that type.
    pub fn layer<L: Layer>(&self, layer: usize) -> Option<&L> {
        let layer: &dyn Any = &*self.stages.get(layer.checked_sub(1)?)?.layer;
        layer.downcast_ref()
    }

    /// Whether training ran to its end, and was not interrupted.
    pub fn is_finished(&self) -> bool {
        self.provenance.as_ref().is_none_or(|provenance| provenance.is_finished)
    }

    /// The features of every row: the units' probabilities or, from a patch model, pooled responses.
    pub fn encode(&self, data: &Dataset) -> Result<Array2<f32>> {
        let features = self.features(data)?;
        let shape = [features.rows(), features.width()];
        check_table("the features", &shape)?;
        let mut values = Vec::with_capacity(shape[0] * shape[1]);
        on_worker(|| features.chunks().for_each(|chunk| values.extend(to_vec(chunk.inputs))));
        Ok(Array2::from_shape_vec(shape, values).expect("the chunks add up to the whole"))
    }

    /// Writes the features to a `.npy` or `.csv` file a chunk at a time, and returns their shape.
    pub fn encode_to(&self, data: &Dataset, path: impl AsRef<Path>) -> Result<[usize; 2]> {
        let (features, path) = (self.features(data)?, path.as_ref());
        let names: Vec<String> =
            (1..=features.width()).map(|feature| format!("feature_{feature}")).collect();
        on_worker(|| {
            write_rows(
                path,
                &names,
                data.ids(),
                data.rows(),
                features.chunks().map(|chunk| to_array(chunk.inputs)),
            )
        })?;
        Ok([features.rows(), features.width()])
    }

    /// Rows after so many layers.
    pub(crate) fn through(&self, layers: usize, rows: Examples) -> Examples {
        self.stages[..layers]
            .iter()
            .map(|stage| Arc::clone(&stage.layer))
            .fold(rows, |rows, layer| rows.map(layer.units(), move |rows| layer.encode(rows)))
    }

    pub(crate) fn features(&self, data: &Dataset) -> Result<Examples> {
        let inputs = self.inputs(data)?;
        match self.patches.as_ref().zip(self.stages.first()) {
            Some((patches, stage)) => {
                let encoder = patches.encoder(&*stage.layer)?;
                Ok(inputs.map(encoder.width(), move |images| encoder.encode(images)))
            }
            None => Ok(self.through(self.depth, inputs)),
        }
    }
}

/// The features of rows in memory. It fails if they are not of the model's width, or not finite.
impl<D: Data<Elem: Copy + Into<f64>>> Transformer<&ArrayBase<D, Ix2>, Result<Array2<f32>>>
    for Model
{
    fn transform(&self, rows: &ArrayBase<D, Ix2>) -> Result<Array2<f32>> {
        let data = Dataset::from_array(rows.view())?;
        match self.input.image.filter(|image| image.values() == data.width()) {
            Some(image) => self.encode(&data.with_image_shape(image)?),
            None => self.encode(&data),
        }
    }
}
