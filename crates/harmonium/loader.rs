//! Opening model files, with the types of layer that the built-in kinds and the user supply.

use std::path::Path;

use harmonium_kernels::Backend;
use harmonium_models::Kind;

use crate::{
    error::{Error, Result},
    model::{Model, file::LayerTypes},
    training::layer_types,
};

impl Model {
    /// Reads a model of built-in kinds onto the best device. [`Loader`] offers more.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Loader::default().load(path)
    }

    /// The same, from the content of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Loader::default().load_bytes(bytes)
    }
}

/// Opens model files: on a chosen backend, and with other crates' kinds of model.
///
/// ```
/// # use harmonium::{Backend, Dataset, Loader, Model, ModelKind, ReadOptions, Settings, Training};
/// # let digits = Dataset::open("digits", &ReadOptions::default().limit(100))?;
/// # let settings = Settings::default().hidden(vec![10]).epochs(1);
/// let bytes = Training::new(ModelKind::Rbm, settings).run(&digits)?.to_bytes()?;
///
/// let here = Model::from_bytes(&bytes)?.encode(&digits)?;
/// let there = Loader::default().backend(Backend::NdArray).load_bytes(&bytes)?.encode(&digits)?;
/// assert!((here - there).iter().all(|gap| gap.abs() < 1e-5));
/// # Ok::<(), harmonium::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Loader {
    backend: Backend,
    types: LayerTypes,
}

impl Default for Loader {
    fn default() -> Self {
        Self { backend: Backend::Auto, types: layer_types() }
    }
}

impl Loader {
    /// Puts models on this backend.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Also accepts layers of this type.
    pub fn kind<K: Kind>(mut self) -> Self {
        self.types.add::<K>();
        self
    }

    /// Reads a model file. One with just `weight`, `visible_bias` and `hidden_bias`, as other tools
    /// can write, is a Bernoulli RBM.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        self.types.read(&bytes, &path.display().to_string(), self.backend)
    }

    /// Reads the content of a model file.
    pub fn load_bytes(&self, bytes: &[u8]) -> Result<Model> {
        self.types.read(bytes, "the input", self.backend)
    }
}
