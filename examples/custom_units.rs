//! Adds a type of unit: spins, which are −1 or +1 and have energy −b·s.
//!
//! Implementing `Units` is all that it takes to get every trainer, AMI, the profile,
//! classification, AIS, and saving and loading.
//!
//! `cargo run --release --example custom_units [EPOCHS]`

use harmonium::{
    ClassifySettings, Dataset, Loader, ModelKind, ProfileSettings, ReadOptions, Sampler, Scale,
    ScoreSettings, Settings, Training,
    burn::{self, module::Param, prelude::*},
    models::{BinaryUnits, Moments, Rbm, States, Stream, Units, sigmoid, softplus_sum},
};

#[derive(Module, Debug)]
struct Spins {
    bias: Param<Tensor<1>>,
}

impl Units for Spins {
    const NAME: &'static str = "spins";

    fn from_moments(moments: &Moments) -> Self {
        Self { bias: Param::from_tensor(moments.mean.clone().clamp(-0.999, 0.999).atanh()) }
    }

    fn states(&self) -> States {
        States::Binary { units: self.bias.dims()[0], off: Self::OFF, on: Self::ON }
    }

    fn energy(&self, state: Tensor<2>) -> Tensor<1> {
        -(state * self.bias.val().unsqueeze()).sum_dim(1).squeeze_dim(1)
    }

    /// ln 2cosh x = softplus 2x − x, which cannot overflow.
    fn log_normalizer(&self, input: Tensor<2>) -> Tensor<1> {
        let field = input.clone().sum_dim(1).squeeze_dim(1) + self.bias.val().sum();
        softplus_sum(input * 2.0, self.bias.val() * 2.0) - field
    }

    /// tanh x, by way of the library's fast logistic function.
    fn mean(&self, input: Tensor<2>) -> Tensor<2> {
        Self::mean_state(sigmoid(input * 2.0, self.bias.val() * 2.0))
    }

    fn sample(&self, input: Tensor<2>, stream: Stream) -> Tensor<2> {
        Self::sample_mean(self.mean(input), stream)
    }

    fn gradients(&self, state: Tensor<2>, _input: &dyn Fn() -> Tensor<2>) -> Vec<Tensor<2>> {
        vec![state]
    }

    fn shifted(self, input: Tensor<1>) -> Self {
        Self { bias: self.bias.map(|bias| bias + input) }
    }

    fn input_for_mean(&self, mean: Tensor<1>) -> Tensor<1> {
        mean.clamp(-0.999, 0.999).atanh() - self.bias.val()
    }
}

impl BinaryUnits for Spins {
    const OFF: f32 = -1.0;
    const ON: f32 = 1.0;
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let epochs: usize = std::env::args().nth(1).map_or(Ok(50), |text| text.parse())?;
    let digits = Dataset::open("digits", &ReadOptions::default())?;
    let spins = digits.to_array().mapv(|pixel| if pixel > 127.0 { 1.0 } else { -1.0 });
    let data = Dataset::from_array(spins.view())?.with_labels(digits.labels()?.names())?;

    let settings = Settings::default().hidden(vec![100]).epochs(epochs).scale(Scale::None);
    let settings = settings.sampler(Sampler::Pcd).centred(true).rate(0.005).holdout(0.2);
    let path = std::env::temp_dir().join("spins.safetensors");
    Training::new(ModelKind::Rbm, settings)
        .trainer(|start| start.rbm::<Spins, Spins>(Spins::from_moments(&start.moments)))
        .run(&data)?
        .save(&path)?;

    let model = Loader::default().kind::<Rbm<Spins, Spins>>().load(&path)?;
    let layer = &model.describe().layers[0];
    println!("{}: AMI by epoch {:.0?}", layer.kind, layer.history.ami_curve());
    println!("{}", model.classify(&data, None, &ClassifySettings::default())?.evaluation);
    println!(
        "{}",
        model.profile(&data, &ProfileSettings::default().max_size(40).draws(200))?.summary()
    );

    let score = model.score(&data, &ScoreSettings::default().steps(40 * epochs))?;
    let (nats, baseline) = (score.log_likelihood_nats, score.independent_log_likelihood_nats);
    println!("log-likelihood by AIS {:.1} nats, against {baseline:.1}", nats.ok_or("no estimate")?);
    Ok(())
}
