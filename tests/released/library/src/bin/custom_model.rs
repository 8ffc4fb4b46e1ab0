//! Adds a whole model: a denoising autoencoder with tied weights, trained through autodiff.
//!
//! `Encoder` gets it AMI, the profile and classification, and `Kind` gets it into model files.
//!
//! `cargo run --release --example custom_model [EPOCHS]`

use harmonium::{
    ClassifySettings, Dataset, Loader, ModelKind, ProfileSettings, ReadOptions, Settings, Training,
    burn::{self, module::Param, prelude::*, tensor::activation::softplus},
    models::{
        Batch, Descent, Encoder, Kind, ModelError, Stream, Tensors, bernoulli, product, sigmoid,
        uniform,
    },
};

/// The share of the inputs that are blanked in training.
const NOISE: f32 = 0.3;

#[derive(Module, Debug)]
struct Autoencoder {
    /// Shape `[inputs, units]`.
    weight: Param<Tensor<2>>,
    code_bias: Param<Tensor<1>>,
    output_bias: Param<Tensor<1>>,
}

impl Autoencoder {
    fn new([inputs, units]: [usize; 2], stream: Stream, device: &Device) -> Self {
        Self {
            weight: Param::from_tensor((uniform([inputs, units], stream, device) - 0.5) * 0.1),
            code_bias: Param::from_tensor(Tensor::zeros([units], device)),
            output_bias: Param::from_tensor(Tensor::zeros([inputs], device)),
        }
    }

    /// The cross-entropy of the clean rows, rebuilt from noisy ones.
    fn loss(&self, batch: Batch, stream: Stream) -> Result<Tensor<1>, ModelError> {
        let clean = batch.inputs;
        let noisy = clean.clone() * bernoulli(clean.full_like(1.0 - NOISE), stream);
        let logits =
            product(self.encode(noisy), self.weight.val().t()) + self.output_bias.val().unsqueeze();
        Ok((softplus(logits.clone(), 1.0) - logits * clean).sum_dim(1).mean())
    }
}

impl Encoder for Autoencoder {
    fn inputs(&self) -> usize {
        self.weight.dims()[0]
    }

    fn units(&self) -> usize {
        self.weight.dims()[1]
    }

    fn encode(&self, rows: Tensor<2>) -> Tensor<2> {
        sigmoid(product(rows, self.weight.val()), self.code_bias.val())
    }

    fn affine(&self) -> Option<(Tensor<2>, Tensor<1>)> {
        Some((self.weight.val(), self.code_bias.val()))
    }
}

impl Kind for Autoencoder {
    type Config = [usize; 2];

    fn name() -> String {
        "example/autoencoder".into()
    }

    fn config(&self) -> [usize; 2] {
        self.weight.dims()
    }

    fn load(shape: [usize; 2], saved: &Tensors, device: &Device) -> Result<Self, ModelError> {
        saved.require("weight", &shape)?;
        saved.fill(Self::new(shape, Stream::new(0), device))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let epochs: usize = std::env::args().nth(1).map_or(Ok(30), |text| text.parse())?;
    let digits = Dataset::open("digits", &ReadOptions::default())?;

    let settings = Settings::default().hidden(vec![200]).epochs(epochs).rate(0.003).holdout(0.2);
    let path = std::env::temp_dir().join("autoencoder.safetensors");
    Training::new(ModelKind::Rbm, settings)
        .trainer(|start| {
            let model = Autoencoder::new(
                [start.examples.width(), start.units],
                start.pace.stream,
                start.device,
            );
            Ok(Box::new(Descent::new(model, start.pace, Autoencoder::loss)?))
        })
        .run(&digits)?
        .save(&path)?;

    let model = Loader::default().kind::<Autoencoder>().load(&path)?;
    let layer = &model.describe().layers[0];
    println!("{}: AMI by epoch {:.0?}", layer.kind, layer.history.ami_curve());
    println!("{}", model.classify(&digits, None, &ClassifySettings::default())?.evaluation);
    println!(
        "{}",
        model.profile(&digits, &ProfileSettings::default().max_size(40).draws(200))?.summary()
    );
    Ok(())
}
