//! Reading a model file, which is checked before anything in it is believed.

use std::{collections::HashMap, sync::Arc};

use burn::{prelude::*, tensor::DType};
use harmonium_classify::{LinearClassifier, Whitening};
use harmonium_data::Scaling;
use harmonium_kernels::Backend;
use harmonium_models::{Kind, Layer, States, Tensors};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use super::header::{
    ClassifierHeader, FORMAT_VERSION, Fault, Header, LayerHeader, METADATA_KEY, checkpoint_prefix,
    damaged, layer_prefix,
};
use super::record;
use crate::{
    error::{Error, Result},
    model::{
        history::History,
        input::Input,
        patches::Patches,
        stack::{Stack, Stage},
        whole::{Classifier, Model},
    },
};

type LoadLayer = fn(Value, &Tensors, &Device) -> Result<Arc<dyn Layer>, Fault>;

/// The types of layer that a file may hold, by their names.
#[derive(Clone, Debug, Default)]
pub struct LayerTypes(HashMap<String, LoadLayer>);

impl LayerTypes {
    pub fn add<K: Kind>(&mut self) {
        self.0.insert(K::name(), |config, saved, device| {
            Ok(Arc::new(K::load(serde_json::from_value(config)?, saved, device)?))
        });
    }

    /// Reads the content of the file of this name.
    pub fn read(&self, bytes: &[u8], name: &str, backend: Backend) -> Result<Model> {
        let (document, tensors) = parse(bytes).map_err(|cause| damaged(name, cause))?;
        if let Some(found) =
            document["format_version"].as_u64().filter(|&version| version > FORMAT_VERSION)
        {
            return Err(Error::Version { name: name.into(), found });
        }
        let header: Header =
            serde_json::from_value(document).map_err(|cause| damaged(name, cause))?;
        if let Some(unknown) = header.layers.iter().find(|layer| !self.0.contains_key(&layer.kind))
        {
            return Err(Error::UnknownKind { name: name.into(), kind: unknown.kind.clone() });
        }
        self.assemble(header, &tensors, backend.device()?).map_err(|cause| damaged(name, cause))
    }

    fn assemble(&self, header: Header, tensors: &Tensors, device: Device) -> Result<Model, Fault> {
        let input = input(&header, tensors, device)?;
        let stack = self.stack(header.layers, tensors, &input)?;
        let stack = match header.depth {
            0 if stack.stages().is_empty() && input.patches().is_none() => stack,
            depth => stack.at_depth(depth).ok_or("its depth is not one of its layers")?,
        };
        let states =
            stack.bottom().and_then(|layer| layer.generative()).map(|rbm| rbm.visible_states());
        if let Some((States::Mixed { sites, .. }, coded)) = states.zip(input.sites()) {
            ensure(sites == coded, "its bottom layer's units do not fit its columns' types")?;
        }
        let shape = stack.bottom().map_or([0; 2], |layer| [layer.inputs(), layer.units()]);
        let provenance =
            header.training.map(|training| record::provenance(training, tensors, shape));
        let model = Model::new(input, stack, provenance.transpose()?);
        if let Some((names, count)) = model.learned_classes().zip(model.own_class_count()) {
            ensure(names.len() == count, "its classes do not all have names")?;
        }

        let Some(ClassifierHeader { svm, classes, evaluation }) = header.classifier else {
            return Ok(model);
        };
        let features = model.feature_count()?;
        tensors.require("classifier.weight", &[features, svm.planes(classes.len())])?;
        let blank = LinearClassifier::blank(svm, features, classes.len(), model.device());
        let linear = tensors.within("classifier.").fill(blank)?;
        let seen = record::seen(tensors, record::CLASSIFIER_SEEN).into();
        Ok(model.with_classifier(Classifier { linear, classes, evaluation, seen }))
    }

    fn stack(
        &self,
        layers: Vec<LayerHeader>,
        tensors: &Tensors,
        input: &Input,
    ) -> Result<Stack, Fault> {
        let mut stack = Stack::default();
        for (index, LayerHeader { kind, mut config, settings, history }) in
            layers.into_iter().enumerate()
        {
            // Version 1 kept this among the settings alone.
            if let Some(config) =
                config.as_object_mut().filter(|_| kind == "grbm" && settings["learn-sigma"] == true)
            {
                config.insert("learns_sigma".into(), true.into());
            }
            let layer =
                self.0[&kind](config, &tensors.within(&layer_prefix(index)), input.device())?;
            let below = stack.top().map_or(input.bottom_width(), |below| below.units());
            ensure(layer.inputs() == below, "a layer does not fit the one below")?;
            ensure(history.kept_epoch <= history.epochs.len(), "its kept epoch was never run")?;
            let settings = serde_json::from_value(settings)?;
            let checkpoint = Arc::new(tensors.within(&checkpoint_prefix(index)));
            stack = stack.with(Stage { settings, history, checkpoint, ..Stage::imported(layer) });
        }
        Ok(stack)
    }
}

fn input(header: &Header, tensors: &Tensors, device: Device) -> Result<Input, Fault> {
    let layout = header.input.clone();
    let doubles = |name: &str| {
        Ok::<Vec<f64>, Fault>(tensors.require(name, &[layout.width])?.iter().collect())
    };
    let scaling = Scaling {
        rule: header.scale,
        offsets: doubles("scaling.offset")?,
        factors: doubles("scaling.factor")?,
    };
    let images = layout.image.iter().chain(header.patches.iter().map(|patches| &patches.image));
    let mut widths = images.map(|image| image.values()).chain(layout.columns.iter().map(Vec::len));
    ensure(
        widths.all(|width| width == layout.width),
        "its input's names or shape are not of its width",
    )?;

    let coded = header.coding.as_ref().map(|coding| coding.codes().len());
    ensure(
        coded.is_none_or(|count| count == layout.width && header.patches.is_none())
            && [0, coded.unwrap_or(0)].contains(&layout.kinds.len()),
        "its columns' types do not fit its input",
    )?;
    let summary = header.summarised_rows.map(|rows| record::summary(tensors, rows, layout.width));
    let mut input = Input::from_layout(layout, scaling, header.coding.clone(), device);
    if let Some(summary) = summary {
        input = input.with_summary(summary?);
    }
    let Some(config) = header.patches else { return Ok(input) };
    let width = config.source()?.width();
    tensors.require("whitening.matrix", &[width, width])?;
    let whitening = tensors.within("whitening.").fill(Whitening::blank(width, input.device()))?;
    Ok(input.with_patches(Patches { config, whitening }))
}

/// A file's JSON document and tensors. A plain file gets those of an RBM that takes rows as they
/// are.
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
