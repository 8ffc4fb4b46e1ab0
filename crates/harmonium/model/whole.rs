//! The model as a whole: an input, a stack, and perhaps a classifier.

use std::{any::Any, sync::Arc};

use burn::prelude::*;
use harmonium_classify::{Evaluation, LinearClassifier};
use harmonium_data::{Dataset, ReadOptions, Scale, Scaling, Seen, Summary};
use harmonium_kernels::Backend;
use harmonium_models::{Examples, Kind, Layer};

use super::{
    input::Input,
    provenance::Provenance,
    stack::{Stack, Stage, is_of_ladder},
};
use crate::{
    error::{Error, Result},
    settings::Settings,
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
    input: Input,
    stack: Stack,
    classifier: Option<Classifier>,
    provenance: Option<Provenance>,
}

/// A linear classifier of a model's features.
#[derive(Clone, Debug)]
pub struct Classifier {
    pub linear: LinearClassifier,
    pub classes: Vec<String>,
    /// How it did when it was fitted.
    pub evaluation: Evaluation,
    /// The rows that it was fitted on.
    pub seen: Arc<Seen>,
}

impl Model {
    /// No layers, only a scaling fitted on `data`: the baseline that learned features should beat.
    /// Each level of a category becomes a column of its own.
    pub fn raw(data: &Dataset, backend: Backend) -> Result<Self> {
        let rule = if data.image_shape().is_some() { Scale::Auto } else { Scale::Standard };
        let input = Input::plain(data, rule, backend.device()?)?
            .with_summary(Summary::of(&data.without_zero_weights()));
        Ok(Self::new(input, Stack::default(), None))
    }

    /// A model of one layer that you built or trained yourself, on the rows of `data` as they are.
    /// The data names the columns and, for a layer that classifies, the classes.
    ///
    /// ```
    /// # use harmonium::{Backend, Dataset, Model, ndarray::array};
    /// # use harmonium::models::{Bernoulli, Moments, Rbm, Stream, Units};
    /// let device = Backend::Auto.device()?;
    /// let units = |count| Bernoulli::from_moments(&Moments::constant(count, 0.5, &device));
    /// let rbm = Rbm::new(units(3), units(2), 0.0, Stream::new(0));
    ///
    /// let data = Dataset::from_array(array![[0u8, 1, 1]].view())?;
    /// let score = Model::from_layer(rbm, &data)?.score(&data, &Default::default())?;
    /// assert!((score.row_scores[0].exp() - 1.0 / 8.0).abs() < 1e-6);
    /// # Ok::<(), harmonium::Error>(())
    /// ```
    pub fn from_layer(layer: impl Kind, data: &Dataset) -> Result<Self> {
        let mismatch = |expected: String, found: String| {
            Err(Error::Shape { data: data.name().into(), expected, found })
        };
        if layer.inputs() != data.width() {
            return mismatch(layer.inputs().to_string(), format!("{} values", data.width()));
        }
        let device = layer.devices().pop().map_or_else(|| Backend::Auto.device(), Ok)?;
        let classes = class_count(&layer, &device);
        let labels = classes.map(|_| data.labels()).transpose()?;
        if let Some((labels, classes)) = labels.zip(classes)
            && labels.classes().len() != classes
        {
            return mismatch(
                classes.to_string(),
                format!("one of {} classes", labels.classes().len()),
            );
        }
        let input = Input::new(data, Scaling::fit(data, Scale::None)?, None, device)
            .with_summary(Summary::of(data));
        let mut provenance = Provenance::new(Settings::default(), data, labels, Vec::new());
        provenance.observe(&layer, &input.rows(data)?);
        Ok(Self::new(
            input,
            Stack::default().with(Stage::imported(Arc::new(layer))),
            Some(provenance),
        ))
    }

    /// The same model, with its features taken from this layer, counted from 1. A classifier that
    /// was fitted on another layer is dropped.
    pub fn at_layer(&self, layer: usize) -> Result<Self> {
        let stack = self.stack.at_depth(layer).ok_or_else(|| Error::Setting {
            name: "layer",
            rule: "from 1 to the number of layers",
            value: layer.to_string(),
        })?;
        let classifier = self.classifier.clone().filter(|_| layer == self.stack.depth());
        Ok(Self { stack, classifier, ..self.clone() })
    }

    /// The model without what only resuming needs, which is about two thirds of its file. A ladder
    /// stays, since samples and likelihoods use it.
    pub fn without_checkpoint(self) -> Self {
        let strip = |stage: &mut Stage| {
            Arc::make_mut(&mut stage.checkpoint).0.retain(|name, _| is_of_ladder(name));
        };
        Self { stack: self.stack.edited(strip), ..self }
    }

    /// The Burn module of a layer, counted from 1, if it has that type.
    pub fn layer<L: Layer>(&self, layer: usize) -> Option<&L> {
        let layer: &dyn Any = &*self.stack.stages().get(layer.checked_sub(1)?)?.layer;
        layer.downcast_ref()
    }

    /// Whether training ran to its end, and was not interrupted.
    pub fn is_finished(&self) -> bool {
        self.provenance.as_ref().is_none_or(|provenance| provenance.is_finished)
    }

    /// The classes that [`predict`](Self::predict) chooses between, if it can.
    pub fn classes(&self) -> Option<&[String]> {
        match &self.classifier {
            Some(classifier) => Some(&classifier.classes),
            None => self.own_class_count().and(self.learned_classes()),
        }
    }

    /// What the values of each column stand for, or nothing if all are plain numbers.
    #[doc(hidden)]
    pub fn kinds(&self) -> &[harmonium_data::ColumnKind] {
        &self.input.layout().kinds
    }

    /// `options`, extended so that a file is read as the training data was. A table's columns are
    /// matched by name, flat rows are taken as images of the model's shape, classes are merged as
    /// they were, and [`Missing::Mean`](crate::Missing::Mean) takes the training rows' means. For a
    /// `mixed` or `potts` model, blanks are kept and not refused.
    pub fn read_options(&self, options: ReadOptions) -> ReadOptions {
        self.input.read_options(options)
    }

    pub(crate) fn new(input: Input, stack: Stack, provenance: Option<Provenance>) -> Self {
        Self { input, stack, classifier: None, provenance }
    }

    /// The same layers behind another input. The classifier would not fit, and is dropped.
    pub(crate) fn with_input(&self, input: Input) -> Self {
        Self::new(input, self.stack.clone(), self.provenance.clone())
    }

    /// The same input before other layers, and so without the classifier.
    pub(crate) fn with_stack(&self, stack: Stack) -> Self {
        Self::new(self.input.clone(), stack, self.provenance.clone())
    }

    pub(crate) fn with_classifier(self, classifier: Classifier) -> Self {
        Self { classifier: Some(classifier), ..self }
    }

    pub(crate) fn input(&self) -> &Input {
        &self.input
    }

    pub(crate) fn stack(&self) -> &Stack {
        &self.stack
    }

    pub(crate) fn classifier(&self) -> Option<&Classifier> {
        self.classifier.as_ref()
    }

    pub(crate) fn provenance(&self) -> Option<&Provenance> {
        self.provenance.as_ref()
    }

    pub(crate) fn device(&self) -> &Device {
        self.input.device()
    }

    /// The classes, if the layers learned from labels.
    pub(crate) fn learned_classes(&self) -> Option<&[String]> {
        self.provenance.as_ref()?.classes.as_deref()
    }

    /// The number of classes, if the top layer classifies by itself.
    pub(crate) fn own_class_count(&self) -> Option<usize> {
        class_count(self.stack.top()?, self.device())
    }

    /// The rows as the bottom layer takes them, with any blanks that it is to infer.
    pub(crate) fn rows(&self, data: &Dataset) -> Result<Examples> {
        let is_rbm = self.stack.bottom().is_some_and(|layer| layer.generative().is_some());
        let is_asked = self.input.typed().is_some() || data.keeps_blanks();
        match is_rbm && is_asked && self.input.patches().is_none() {
            true => self.input.rows_with_blanks(data),
            false => self.input.filled_rows(data),
        }
    }

    /// The kind that a layer, counted from 0, was trained as. Its type in a file also names any
    /// real hidden units, and is the same for `mixed` and `potts`.
    pub(crate) fn kind_of(&self, index: usize) -> String {
        let kind = self.stack.stages()[index].layer.kind();
        match (&*kind, self.input.typed().filter(|_| index == 0)) {
            ("mixed" | "rbm/mixed/continuous", Some(coding)) => coding.scheme().to_string(),
            ("rbm/bernoulli/continuous", _) => "rbm".into(),
            ("rbm/gaussian/continuous", _) => "grbm".into(),
            _ => kind,
        }
    }

    /// Each row's features, computed as they are asked for.
    pub(crate) fn features(&self, data: &Dataset) -> Result<Examples> {
        let rows = self.rows(data)?;
        match self.input.patches().zip(self.stack.bottom()) {
            Some((patches, layer)) => {
                let encoder = patches.encoder(layer)?;
                Ok(rows.map(encoder.width(), move |images| encoder.encode(images)))
            }
            None => Ok(self.stack.through(self.stack.depth(), rows)),
        }
    }

    /// The number of features of a row.
    #[doc(hidden)]
    pub fn feature_count(&self) -> Result<usize> {
        Ok(match (self.input.patches(), self.stack.in_use()) {
            (Some(patches), [bottom, ..]) => patches.encoder(&*bottom.layer)?.width(),
            (_, [.., top]) => top.layer.units(),
            (_, []) => self.input.bottom_width(),
        })
    }
}

fn class_count(layer: &dyn Layer, device: &Device) -> Option<usize> {
    Some(layer.log_class_probabilities(Tensor::zeros([1, layer.inputs()], device))?.dims()[1])
}
