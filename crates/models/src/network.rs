//! A feed-forward network of logistic layers under a softmax head, which a stack becomes when it is
//! fine-tuned. Training lowers the mean of −ln p(class | row), through autodiff.

use burn::{
    module::Param,
    prelude::*,
    tensor::activation::{log_softmax, sigmoid as portable_sigmoid},
};
use harmonium_kernels::{Stream, bernoulli, product, sigmoid};
use serde::{Deserialize, Serialize};

use crate::{
    Batch, Descent, Encoder, Kind, ModelError, Pace, Tensors, error::require, rbm::random_weight,
};

/// Fewer inputs than this are never dropped, since the others could not make up for one.
const LEAST_DROPPED_INPUTS: usize = 50;

/// The size of a [`Dense`] layer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DenseConfig {
    visible: usize,
    hidden: usize,
    classes: Option<usize>,
}

/// One layer of a [`Network`]: s(a + xW). The top one also has the head.
#[derive(Module, Debug)]
pub struct Dense {
    weight: Param<Tensor<2>>,
    hidden_bias: Param<Tensor<1>>,
    head: Option<Head>,
}

/// p(class | features) is the softmax of `bias` + features · `weight`.
#[derive(Module, Debug)]
struct Head {
    weight: Param<Tensor<2>>,
    bias: Param<Tensor<1>>,
}

impl Head {
    fn new(shape: [usize; 2], weight_scale: f32, stream: Stream, device: &Device) -> Self {
        Self {
            weight: random_weight(shape, weight_scale, stream, device),
            bias: Param::from_tensor(Tensor::zeros([shape[1]], device)),
        }
    }

    fn log_probabilities(&self, features: Tensor<2>) -> Tensor<2> {
        log_softmax(product(features, self.weight.val()) + self.bias.val().unsqueeze(), 1)
    }
}

impl Dense {
    /// A layer that encodes as `layer` does, if that is a logistic function.
    pub fn like(layer: &dyn Encoder) -> Option<Self> {
        let (weight, bias) = layer.affine()?;
        Some(Self::new(weight, bias))
    }

    fn new(weight: Tensor<2>, bias: Tensor<1>) -> Self {
        let (weight, hidden_bias) = (Param::from_tensor(weight), Param::from_tensor(bias));
        Self { weight, hidden_bias, head: None }
    }
}

/// Logistic layers under a softmax head.
#[derive(Module, Debug)]
pub struct Network {
    layers: Vec<Dense>,
}

impl Network {
    /// The network of these layers, if the last has a head and no other has.
    pub fn of(layers: Vec<Dense>) -> Option<Self> {
        let first_head = layers.iter().position(|layer| layer.head.is_some())?;
        (first_head + 1 == layers.len()).then_some(Self { layers })
    }

    /// One or more layers under a new head, whose weights have this standard deviation.
    pub fn new(mut layers: Vec<Dense>, classes: usize, weight_scale: f32, stream: Stream) -> Self {
        let top = layers.last_mut().expect(NOT_EMPTY);
        let (shape, device) = ([top.units(), classes], top.weight.device());
        top.head = Some(Head::new(shape, weight_scale, stream, &device));
        Self { layers }
    }

    /// The same network with random layers. Their weights have the size that Glorot and Bengio
    /// (2010) give for logistic units, and their biases leave each unit half on at the `mean` row.
    pub fn with_random_layers(mut self, mut mean: Tensor<1>, stream: Stream) -> Self {
        for (number, layer) in self.layers.iter_mut().enumerate() {
            let (shape, device) = (layer.weight.dims(), mean.device());
            let deviation = 4.0 * (2.0 / (shape[0] + shape[1]) as f32).sqrt();
            layer.weight = random_weight(shape, deviation, stream.at(number), &device);
            let input = product(mean.unsqueeze(), layer.weight.val());
            layer.hidden_bias = Param::from_tensor(-input.squeeze_dim(0));
            mean = Tensor::full([shape[1]], 0.5, &device);
        }
        self
    }

    /// The layers, from the bottom.
    pub fn layers(&self) -> &[Dense] {
        &self.layers
    }

    /// A trainer that leaves a share of the units out of each row's pass, at random.
    pub fn trainer(self, pace: Pace, dropout: f32) -> Result<Descent<Self>, ModelError> {
        require((0.0..1.0).contains(&dropout), "dropout", "at least 0 and below 1", dropout)?;
        let loss = move |network: &Self, batch, stream| network.loss(batch, dropout, stream);
        // Weights and biases alternate.
        Ok(Descent::new(self, pace, loss)?.decaying(|position| position % 2 == 0))
    }

    fn loss(&self, batch: Batch, dropout: f32, stream: Stream) -> Result<Tensor<1>, ModelError> {
        let labels = batch.labels.ok_or(ModelError::NoLabels)?;
        let mut rows = batch.inputs;
        if self.inputs() >= LEAST_DROPPED_INPUTS {
            rows = dropped(rows, dropout, stream.named("inputs"));
        }
        for (number, layer) in self.layers.iter().enumerate() {
            let logits = product(rows, layer.weight.val()) + layer.hidden_bias.val().unsqueeze();
            rows = dropped(portable_sigmoid(logits), dropout, stream.at(number));
        }
        Ok(-(self.head().log_probabilities(rows) * labels).sum_dim(1).mean())
    }

    fn head(&self) -> &Head {
        self.layers.last().and_then(|top| top.head.as_ref()).expect("the top layer has a head")
    }
}

const NOT_EMPTY: &str = "a network has a layer";

/// The values with a share of them zeroed, and the rest raised so that the mean stays the same.
fn dropped(values: Tensor<2>, share: f32, stream: Stream) -> Tensor<2> {
    if share == 0.0 {
        return values;
    }
    let kept = bernoulli(values.clone().inner().full_like(1.0 - share), stream);
    values * (kept / (1.0 - share)).autodiff()
}

impl Encoder for Dense {
    fn inputs(&self) -> usize {
        self.weight.dims()[0]
    }

    fn units(&self) -> usize {
        self.weight.dims()[1]
    }

    fn encode(&self, rows: Tensor<2>) -> Tensor<2> {
        sigmoid(product(rows, self.weight.val()), self.hidden_bias.val())
    }

    fn affine(&self) -> Option<(Tensor<2>, Tensor<1>)> {
        Some((self.weight.val(), self.hidden_bias.val()))
    }

    fn log_class_probabilities(&self, rows: Tensor<2>) -> Option<Tensor<2>> {
        Some(self.head.as_ref()?.log_probabilities(self.encode(rows)))
    }
}

impl Kind for Dense {
    type Config = DenseConfig;

    fn name() -> String {
        "tuned".into()
    }

    fn config(&self) -> DenseConfig {
        let classes = self.head.as_ref().map(|head| head.bias.dims()[0]);
        DenseConfig { visible: self.inputs(), hidden: self.units(), classes }
    }

    fn load(config: DenseConfig, saved: &Tensors, device: &Device) -> Result<Self, ModelError> {
        let DenseConfig { visible, hidden, classes } = config;
        saved.require("weight", &[visible, hidden])?;
        let mut layer =
            Self::new(Tensor::zeros([visible, hidden], device), Tensor::zeros([hidden], device));
        if let Some(classes) = classes {
            saved.require("head_weight", &[hidden, classes])?;
            layer.head = Some(Head::new([hidden, classes], 0.0, Stream::new(0), device));
        }
        saved.fill(layer)
    }
}

impl Encoder for Network {
    fn inputs(&self) -> usize {
        self.layers.first().expect(NOT_EMPTY).inputs()
    }

    fn units(&self) -> usize {
        self.layers.last().expect(NOT_EMPTY).units()
    }

    fn encode(&self, rows: Tensor<2>) -> Tensor<2> {
        self.layers.iter().fold(rows, |rows, layer| layer.encode(rows))
    }

    fn log_class_probabilities(&self, rows: Tensor<2>) -> Option<Tensor<2>> {
        Some(self.head().log_probabilities(self.encode(rows)))
    }
}

impl Kind for Network {
    type Config = Vec<DenseConfig>;

    fn name() -> String {
        "network".into()
    }

    fn config(&self) -> Vec<DenseConfig> {
        self.layers.iter().map(Dense::config).collect()
    }

    fn load(config: Self::Config, saved: &Tensors, device: &Device) -> Result<Self, ModelError> {
        let layer = |(index, config)| {
            Dense::load(config, &saved.within(&format!("layers_{index}_")), device)
        };
        let layers = config.into_iter().enumerate().map(layer).collect::<Result<_, _>>()?;
        Self::of(layers).ok_or_else(|| ModelError::AbsentTensor("head_weight".into()))
    }
}

#[cfg(test)]
mod tests;
