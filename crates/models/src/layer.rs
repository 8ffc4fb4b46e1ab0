//! What the rest of the library needs from a model: to encode with it, and to save and load it.

use std::{any::Any, fmt::Debug, sync::Arc};

use burn::prelude::*;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Generative, ModelError, Tensors};

/// Anything that turns rows into features, which are usually the probabilities of binary units.
///
/// A Burn `Module` cannot be a trait object, so diagnostics and classifiers take this.
pub trait Encoder: Send + Sync {
    /// The number of values in a row.
    fn inputs(&self) -> usize;

    /// The number of units.
    fn units(&self) -> usize;

    /// Each unit's probability of being on, or a real unit's mean: `[rows, inputs]` to `[rows,
    /// units]`.
    fn encode(&self, rows: Tensor<2>) -> Tensor<2>;

    /// Each unit's probability of being on, for AMI and the profile. Override this if the features
    /// are not that.
    fn activities(&self, rows: Tensor<2>) -> Tensor<2> {
        self.encode(rows)
    }

    /// The weights `[inputs, units]` and biases `[units]` of the logistic function that the
    /// encoding is, if it is one. Convolutional features need them.
    fn affine(&self) -> Option<(Tensor<2>, Tensor<1>)> {
        None
    }

    /// The weights `[inputs, units]` that pictures show as each unit's filter.
    fn filters(&self) -> Option<Tensor<2>> {
        self.affine().map(|(weight, _)| weight)
    }

    /// ln P(class | row), `[rows, classes]`, for a model that classifies by itself.
    fn log_class_probabilities(&self, _rows: Tensor<2>) -> Option<Tensor<2>> {
        None
    }

    /// The model as a distribution over rows, if it is one.
    fn generative(&self) -> Option<&dyn Generative> {
        None
    }

    /// The distribution over the rows of one class, for a model of rows and classes together.
    fn generative_given(&self, _class: usize) -> Option<Box<dyn Generative>> {
        None
    }
}

/// A type of model that a model file can hold.
pub trait Kind: Encoder + Module + 'static {
    /// Whatever is needed, beside its parameters, to build the model again.
    type Config: Serialize + DeserializeOwned;

    /// The name under which files record this type. It must never change.
    fn name() -> String;

    /// This model's configuration.
    fn config(&self) -> Self::Config;

    /// Builds the model from its configuration and its saved parameters.
    fn load(config: Self::Config, saved: &Tensors, device: &Device) -> Result<Self, ModelError>;
}

mod sealed {
    pub trait Sealed {}
    impl<K: super::Kind> Sealed for K {}
}

/// A model of any [`Kind`], as a trait object. Implement `Kind` to have it.
pub trait Layer: Encoder + Any + Debug + sealed::Sealed {
    /// [`Kind::name`].
    fn kind(&self) -> String;

    /// [`Kind::config`], as JSON.
    fn config_json(&self) -> serde_json::Result<serde_json::Value>;

    /// The parameters.
    fn tensors(&self) -> Tensors;

    /// The same model with other parameters.
    fn with_tensors(&self, tensors: &Tensors) -> Result<Arc<dyn Layer>, ModelError>;
}

impl<K: Kind> Layer for K {
    fn kind(&self) -> String {
        K::name()
    }

    fn config_json(&self) -> serde_json::Result<serde_json::Value> {
        serde_json::to_value(self.config())
    }

    fn tensors(&self) -> Tensors {
        Tensors::of(self)
    }

    fn with_tensors(&self, tensors: &Tensors) -> Result<Arc<dyn Layer>, ModelError> {
        Ok(Arc::new(tensors.fill(self.clone())?))
    }
}
