//! A trained model: scaling, perhaps whitened patches, layers, and perhaps a classifier.

use std::{any::Any, borrow::Cow, path::Path, sync::Arc};

use burn::prelude::*;
use harmonium_data::{Dataset, ImageShape, ReadOptions, Scale, Scaling, write_rows};
use harmonium_kernels::{Backend, matrix, on_worker, to_array, to_vec};
use harmonium_models::{Examples, Layer, Tensors};
use linfa::traits::Transformer;
use ndarray::{Array2, ArrayBase, Data, Ix2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    Error, History, Result, Settings,
    classification::Classifier,
    error::{check_table, require},
    patches::Patches,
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

/// What the model expects of a row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Input {
    pub width: usize,
    pub columns: Option<Vec<String>>,
    pub image: Option<ImageShape>,
    pub label_column: Option<String>,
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

    /// `options`, extended so that a table's columns are matched to the model's by name.
    pub fn read_options(&self, mut options: ReadOptions) -> ReadOptions {
        options.expected_columns.clone_from(&self.input.columns);
        options.expected_label.clone_from(&self.input.label_column);
        options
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

    /// A warning if the data's values lie far outside those that the model was trained on, as when
    /// pixels go up to 255 where they went up to 1.
    pub fn range_warning(&self, data: &Dataset) -> Option<String> {
        let data = self.conform(data).ok()?;
        let some =
            data.select(&Vec::from_iter((0..data.rows()).step_by(data.rows().div_ceil(1000))));
        let is_bernoulli = self.layer::<harmonium_models::Rbm>(1).is_some();
        let expected = match self.scaling.rule {
            Scale::Standard => -1000.0..=1000.0,
            rule if is_bernoulli || rule == Scale::Unit => -10.0..=10.0,
            _ => return None,
        };
        let far = self
            .scaling_for(&data)
            .range(&some)
            .into_iter()
            .find(|end| end.is_finite() && !expected.contains(end))?;
        Some(format!(
            "once scaled, {} has values such as {far:.0}, far outside what the model was trained \
             on; check its units",
            data.name()
        ))
    }

    /// The data with its columns in the model's order, if it has the model's shape.
    pub(crate) fn conform<'a>(&self, data: &'a Dataset) -> Result<Cow<'a, Dataset>> {
        let channels = |image: Option<ImageShape>| image.map_or(0, |image| image.channels);
        let data = match (&self.input.columns, data.columns()) {
            (Some(expected), Some(found)) if expected != found => {
                Cow::Owned(data.select_columns(expected)?)
            }
            // A colour set's picture is read as grey if it happens to have no colour.
            _ if channels(self.input.image) == 3 && channels(data.image_shape()) == 1 => {
                Cow::Owned(data.in_colour())
            }
            _ => Cow::Borrowed(data),
        };
        let (expected, found) = match (self.input.image, data.image_shape()) {
            (Some(expected), Some(found)) if expected != found => {
                (format!("{expected} pixels"), format!("{found} pixels"))
            }
            _ if self.input.width != data.width() => {
                (format!("{}", self.input.width), format!("{} values", data.width()))
            }
            _ => return Ok(data),
        };
        Err(Error::Shape { data: data.name().into(), expected, found })
    }

    /// The rows, scaled.
    pub(crate) fn inputs(&self, data: &Dataset) -> Result<Examples> {
        let data = self.conform(data)?.into_owned();
        data.check_complete()?;
        let (scaling, device, width) = (self.scaling_for(&data), self.device.clone(), data.width());
        Ok(Examples::from_fn([data.rows(), width], move |rows| {
            // A share of fewer values takes less time than handing it to another thread.
            let share = (1 << 14) / width + 1;
            let mut scaled = vec![0.0; rows.len() * width];
            let shares = rows.par_chunks(share).zip(scaled.par_chunks_mut(share * width));
            shares.for_each(|(rows, scaled)| scaling.apply_into(&data, rows, scaled));
            matrix(scaled, [rows.len(), width], &device)
        }))
    }

    /// An imported model records no scaling. It takes 8-bit pixels over 255, and others as they are.
    pub(crate) fn scaling_for(&self, data: &Dataset) -> Arc<Scaling> {
        if self.scaling.rule != Scale::Auto {
            return Arc::clone(&self.scaling);
        }
        let (rule, factor) =
            if data.is_8_bit() { (Scale::Unit, 1.0 / 255.0) } else { (Scale::None, 1.0) };
        let (offsets, factors) = (self.scaling.offsets.clone(), vec![factor; self.input.width]);
        Arc::new(Scaling { rule, offsets, factors })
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

    /// The name of each input column.
    pub(crate) fn column_names(&self) -> Vec<String> {
        let numbered = || (1..=self.input.width).map(|column| format!("column_{column}")).collect();
        self.input.columns.clone().unwrap_or_else(numbered)
    }

    /// The shape in which the first layer's input can be drawn, if any.
    pub(crate) fn picture_shape(&self) -> Option<ImageShape> {
        match &self.patches {
            Some(patches) => Some(patches.config.shape()),
            None => self.input.image.or_else(|| {
                ImageShape::square(self.input.width).filter(|_| self.input.columns.is_none())
            }),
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
