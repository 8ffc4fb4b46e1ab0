//! Reading a model file, which is checked before anything in it is believed.

use std::{collections::HashMap, path::Path, sync::Arc};

use burn::{prelude::*, tensor::DType};
use harmonium_classify::{LinearClassifier, Whitening};
use harmonium_data::Scaling;
use harmonium_kernels::Backend;
use harmonium_models::{Drbm, Grbm, Kind, Layer, Rbm, Ssbe, Tensors};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use super::{
    ClassifierHeader, FORMAT_VERSION, Fault, Header, LayerHeader, METADATA_KEY, checkpoint_prefix,
    damaged, layer_prefix,
};
use crate::{
    Error, History, Model, Result, Settings, classification::Classifier, model::Stage,
    patches::Patches,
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

type LoadLayer = fn(Value, &Tensors, &Device) -> Result<Arc<dyn Layer>, Fault>;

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
    kinds: HashMap<String, LoadLayer>,
}

impl Default for Loader {
    fn default() -> Self {
        Self { backend: Backend::Auto, kinds: HashMap::new() }
            .kind::<Rbm>()
            .kind::<Grbm>()
            .kind::<Drbm>()
            .kind::<Ssbe>()
    }
}

impl Loader {
    /// Puts models on this backend.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Also accepts layers of this type.
    pub fn kind<K: Kind>(mut self) -> Self {
        self.kinds.insert(K::name(), |config, saved, device| {
            Ok(Arc::new(K::load(serde_json::from_value(config)?, saved, device)?))
        });
        self
    }

    /// Reads a model file. One with just `weight`, `visible_bias` and `hidden_bias`, as other tools
    /// can write, is a Bernoulli RBM.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model> {
        let path = path.as_ref();
        self.read(&std::fs::read(path).map_err(Error::io(path))?, &path.display().to_string())
    }

    /// Reads the content of a model file.
    pub fn load_bytes(&self, bytes: &[u8]) -> Result<Model> {
        self.read(bytes, "the input")
    }

    fn read(&self, bytes: &[u8], name: &str) -> Result<Model> {
        let (document, tensors) = parse(bytes).map_err(|cause| damaged(name, cause))?;
        if let Some(found) =
            document["format_version"].as_u64().filter(|&version| version > FORMAT_VERSION)
        {
            return Err(Error::Version { name: name.into(), found });
        }
        let header: Header =
            serde_json::from_value(document).map_err(|cause| damaged(name, cause))?;
        if let Some(unknown) =
            header.layers.iter().find(|layer| !self.kinds.contains_key(&layer.kind))
        {
            return Err(Error::UnknownKind { name: name.into(), kind: unknown.kind.clone() });
        }
        self.assemble(header, &tensors, self.backend.device()?)
            .map_err(|cause| damaged(name, cause))
    }

    fn assemble(&self, header: Header, tensors: &Tensors, device: Device) -> Result<Model, Fault> {
        let input = header.input;
        let doubles = |name: &str| {
            Ok::<Vec<f64>, Fault>(tensors.require(name, &[input.width])?.iter().collect())
        };
        let scaling = Scaling {
            rule: header.scale,
            offsets: doubles("scaling.offset")?,
            factors: doubles("scaling.factor")?,
        };
        let images = input.image.iter().chain(header.patches.iter().map(|patches| &patches.image));
        let mut widths =
            images.map(|image| image.values()).chain(input.columns.iter().map(Vec::len));
        ensure(
            widths.all(|width| width == input.width),
            "its input's names or shape are not of its width",
        )?;

        let mut width = input.width;
        let mut patches = None;
        if let Some(config) = header.patches {
            width = config.source()?.width();
            tensors.require("whitening.matrix", &[width, width])?;
            patches = Some(Patches {
                config,
                whitening: tensors.within("whitening.").fill(Whitening::blank(width, &device))?,
            });
        }

        let mut stages = Vec::new();
        for (index, LayerHeader { kind, config, settings, history }) in
            header.layers.into_iter().enumerate()
        {
            let layer = self.kinds[&kind](config, &tensors.within(&layer_prefix(index)), &device)?;
            ensure(
                std::mem::replace(&mut width, layer.units()) == layer.inputs(),
                "a layer does not fit the one below",
            )?;
            ensure(history.kept_epoch <= history.epochs.len(), "its kept epoch was never run")?;
            let checkpoint = Arc::new(tensors.within(&checkpoint_prefix(index)));
            stages.push(Stage {
                layer,
                settings: serde_json::from_value::<Settings>(settings)?,
                history,
                checkpoint,
            });
        }
        ensure(
            header.depth <= stages.len()
                && (header.depth > 0 || stages.is_empty() && patches.is_none()),
            "its depth is not one of its layers",
        )?;

        let mut model = Model {
            device,
            input,
            scaling: Arc::new(scaling),
            patches,
            stages,
            depth: header.depth,
            classifier: None,
            provenance: header.training,
        };
        let named_classes = model
            .provenance
            .as_ref()
            .and_then(|provenance| provenance.classes.as_ref())
            .map(Vec::len);
        let own_classes = model.layer::<Drbm>(model.stages.len()).map(|drbm| drbm.config().classes);
        ensure(
            own_classes.is_none() || own_classes == named_classes,
            "its classes do not all have names",
        )?;

        if let Some(ClassifierHeader { svm, classes, evaluation }) = header.classifier {
            let features = match &model.patches {
                Some(patches) => patches.encoder(&*model.stages[0].layer)?.width(),
                None => model.stages[..model.depth]
                    .last()
                    .map_or(model.input.width, |stage| stage.layer.units()),
            };
            tensors.require("classifier.weight", &[features, svm.planes(classes.len())])?;
            let linear = tensors.within("classifier.").fill(LinearClassifier::blank(
                svm,
                features,
                classes.len(),
                &model.device,
            ))?;
            model.classifier = Some(Classifier { linear, classes, evaluation });
        }
        Ok(model)
    }
}

/// A file's JSON document and tensors. A plain file gets those of an RBM that takes rows as they are.
fn parse(bytes: &[u8]) -> Result<(Value, Tensors), Fault> {
    let file = SafeTensors::deserialize(bytes)
        .map_err(|cause| format!("it is truncated, or is not safetensors ({cause})"))?;
    let mut tensors = Tensors::default();
    for (name, view) in file.iter() {
        let dtype = match view.dtype() {
            Dtype::F64 => DType::F64,
            Dtype::F32 => DType::F32,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::BF16,
            other => return Err(format!("the tensor `{name}` holds {other}, not floats").into()),
        };
        ensure(!view.data().is_empty(), "a tensor is empty")?;
        let data = TensorData::try_from_bytes_vec(view.data().to_vec(), view.shape(), dtype)?;
        ensure(data.iter::<f64>().all(f64::is_finite), "a tensor holds NaN or infinity")?;
        tensors.0.insert(name.into(), data);
    }

    let (_, metadata) = SafeTensors::read_metadata(bytes)?;
    if let Some(document) =
        metadata.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY))
    {
        return Ok((serde_json::from_str(document)?, tensors));
    }
    let Some(&[visible, hidden]) = tensors.0.get("weight").map(|weight| &weight.shape()[..]) else {
        return Err("it has neither harmonium's metadata nor a matrix called `weight`".into());
    };
    ensure(
        tensors.0.len() == 3,
        "a plain RBM has exactly the tensors weight, visible_bias and hidden_bias",
    )?;
    for (name, value) in [("scaling.offset", 0.0), ("scaling.factor", 1.0f64)] {
        tensors.0.insert(name.into(), TensorData::full([visible], value));
    }
    let layer = json!({
        "kind": "rbm",
        "config": {"visible": visible, "hidden": hidden},
        "settings": {},
        "history": History::default(),
    });
    Ok((
        json!({
            "format_version": 1,
            "input": {"width": visible},
            "scale": "auto",
            "layers": [layer],
            "depth": 1,
        }),
        tensors,
    ))
}

fn ensure(holds: bool, otherwise: &'static str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
