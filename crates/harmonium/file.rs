//! The model file: safetensors, with one JSON document in its metadata. `docs/file-format.md`
//! specifies it.

use std::{collections::HashMap, fmt::Display, path::Path, sync::Arc};

use burn::{prelude::*, tensor::DType};
use harmonium_classify::{Evaluation, LinearClassifier, Svm, Whitening};
use harmonium_data::{Scale, Scaling, write_atomically};
use harmonium_kernels::Backend;
use harmonium_models::{Drbm, Grbm, Kind, Layer, Rbm, Ssbe, Tensors};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Error, History, Model, Result, Settings,
    classification::Classifier,
    model::{Input, Provenance, Stage},
    patches::{PatchConfig, Patches},
};

/// The version of the model files that this release writes. It reads this and every earlier one.
pub const FORMAT_VERSION: u64 = 1;
const METADATA_KEY: &str = "harmonium";

/// Whatever shows that a file is damaged.
type Fault = Box<dyn std::error::Error>;

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u64,
    input: Input,
    scale: Scale,
    patches: Option<PatchConfig>,
    layers: Vec<LayerHeader>,
    depth: usize,
    classifier: Option<ClassifierHeader>,
    training: Option<Provenance>,
}

#[derive(Serialize, Deserialize)]
struct LayerHeader {
    kind: String,
    config: Value,
    settings: Value,
    history: History,
}

#[derive(Serialize, Deserialize)]
struct ClassifierHeader {
    svm: Svm,
    classes: Vec<String>,
    evaluation: Evaluation,
}

/// The bottom layer's tensors go by their own names, as other tools expect.
fn layer_prefix(index: usize) -> String {
    if index == 0 { String::new() } else { format!("layer{}.", index + 1) }
}

fn checkpoint_prefix(index: usize) -> String {
    format!("resume.layer{}.", index + 1)
}

impl Model {
    /// Reads a model of built-in kinds onto the best device. [`Loader`] offers more.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Loader::default().load(path)
    }

    /// Writes the model. The file is replaced whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = self.to_bytes()?;
        Ok(write_atomically(path.as_ref(), |file| file.write_all(&bytes))?)
    }

    /// The content of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.serialize().map_err(|cause| damaged("the model to be saved", cause))
    }

    /// The model without what only resuming needs, which is about two thirds of its file.
    pub fn without_checkpoint(mut self) -> Self {
        self.stages.iter_mut().for_each(|stage| stage.checkpoint = Arc::default());
        self
    }

    fn serialize(&self) -> Result<Vec<u8>, Fault> {
        let mut tensors = Tensors::default();
        for (name, values) in
            [("scaling.offset", &self.scaling.offsets), ("scaling.factor", &self.scaling.factors)]
        {
            tensors.0.insert(name.into(), TensorData::new(values.clone(), [values.len()]));
        }
        if let Some(patches) = &self.patches {
            tensors.nest("whitening.", Tensors::of(&patches.whitening));
        }
        if let Some(classifier) = &self.classifier {
            tensors.nest("classifier.", Tensors::of(&classifier.linear));
        }
        let mut layers = Vec::new();
        for (index, Stage { layer, settings, history, checkpoint }) in
            self.stages.iter().enumerate()
        {
            tensors.nest(&layer_prefix(index), layer.tensors());
            tensors.nest(&checkpoint_prefix(index), Tensors::clone(checkpoint));
            let settings = crate::settings::entries(settings).into();
            layers.push(LayerHeader {
                kind: layer.kind(),
                config: layer.config_json()?,
                settings,
                history: history.clone(),
            });
        }
        let header = Header {
            format_version: FORMAT_VERSION,
            input: self.input.clone(),
            scale: self.scaling.rule,
            patches: self.patches.as_ref().map(|patches| patches.config),
            layers,
            depth: self.depth,
            classifier: self.classifier.clone().map(
                |Classifier { linear, classes, evaluation }| ClassifierHeader {
                    svm: linear.svm,
                    classes,
                    evaluation,
                },
            ),
            training: self.provenance.clone(),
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

type LoadLayer = fn(Value, &Tensors, &Device) -> Result<Arc<dyn Layer>, Fault>;

/// Opens model files: on a chosen backend, and with other crates' kinds of model.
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
    pub fn from_bytes(&self, bytes: &[u8]) -> Result<Model> {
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
            Ok::<Vec<f64>, Fault>(tensors.expect(name, &[input.width])?.iter().collect())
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
            tensors.expect("whitening.matrix", &[width, width])?;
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
            tensors.expect("classifier.weight", &[features, svm.planes(classes.len())])?;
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

fn damaged(name: &str, cause: impl Display) -> Error {
    Error::Damaged { name: name.into(), cause: cause.to_string() }
}
