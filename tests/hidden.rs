//! Real hidden units, built in and from outside, with every type of visible unit.

use harmonium::{
    Dataset, ModelKind, ReadOptions, Sampler, Settings, Training,
    burn::{self, module::Param, prelude::*},
    models::{Bernoulli, HiddenUnits, Moments, States, Stream, Units, uniform},
};

use crate::{
    backends::compiled,
    resume::tensors,
    sandbox::{Sandbox, coin, table},
};

#[test]
fn each_type_trains_resumes_and_serves_every_command() {
    let sandbox = Sandbox::new();
    let class = |row: usize| (row % 2) as f32;
    let flipped = |row: usize, column: usize| {
        (class(row) - coin(row, column) * coin(row, column + 9) * coin(row, column + 19)).abs()
    };
    sandbox.write(
        "b.csv",
        format!(
            "a,b,c,d,e,label\n{}",
            table(80, 6, |row, at| if at == 5 { class(row) } else { flipped(row, at) })
        ),
    );
    sandbox.write("t-gaps.csv", "x0,x1,x2,x3\n,1,2,3\n");
    sandbox.write("b-gaps.csv", "a,b,c,d,e\n,1,1,1,1\n");
    let cases = [
        ("rbm", "b", "relu"),
        ("potts", "b", "gaussian"),
        ("grbm", "t", "drelu"),
        ("mixed", "t", "relu"),
    ];
    for (backend, (kind, data, units)) in
        compiled().flat_map(|backend| cases.map(|case| (backend, case)))
    {
        let on = format!("--device {backend}");
        let train = format!(
            "train {kind} {data}.csv --hidden-units {units} --hidden 3 --sampler cd --rate 0.02 --batch 30 --schedule constant {on}"
        );
        sandbox.run(&format!("{train} --epochs 40 --force --out whole"));
        sandbox.run(&format!("{train} --epochs 25 --force --out m"));
        let layer = &sandbox.json(&format!("{train} --epochs 40 --resume --out m"))["layers"][0];
        assert!(layer["kind"] == kind && layer["epochs"][39]["live_units"] != 0, "{kind}");
        assert!(
            backend == harmonium::Backend::Wgpu
                || tensors(&sandbox, "m") == tensors(&sandbox, "whole")
        );

        assert!(sandbox.number(&format!("classify m {data}.csv {on}"), "accuracy") > 0.8, "{kind}");
        let score = sandbox.json(&format!("score m {data}.csv --steps 300 --runs 20 {on}"));
        assert!(
            score["log_likelihood_nats"].as_f64()
                > score["independent_log_likelihood_nats"].as_f64(),
            "{kind} {score}"
        );
        sandbox.run(&format!("profile m {data}.csv --draws 20 {on}"));
        sandbox.run(&format!("encode m {data}-gaps.csv --missing keep --out f.npy {on}"));
        if backend == harmonium::Backend::Flex {
            sandbox.run(&format!("sample m --count 60 --steps 20 --out s.npy {on}"));
            sandbox.run(&format!("impute m {data}-gaps.csv --steps 20 --out i.npy {on}"));
            assert!(data == "t" || sandbox.array("i.npy")[[0, 0]] > 0.5);
        }
    }
    sandbox.fails("train drbm t.csv --hidden-units relu --out n", 2, &["no effect"]);
    sandbox.fails(
        "train rbm b.csv --hidden-units relu --sampler exact --out n",
        2,
        &["real hidden units"],
    );
    sandbox.fails(
        "train grbm digits --limit 9 --patch-size 4 --hidden-units relu --out n",
        2,
        &["on patches"],
    );
    sandbox.run("train rbm b.csv --hidden 4,2 --hidden-units drelu --epochs 2 --out stack");
    sandbox.run("sample stack --steps 10 --out s.npy");
}

#[test]
fn real_units_fill_the_blanks_of_correlated_columns() {
    let sandbox = Sandbox::new();
    let value = |row: usize, column: usize| {
        let stream = Stream::new(0).at(row);
        stream.normal(0) * [1.0, -1.0, 2.0][column] + 0.1 * stream.normal(1 + column as u32)
    };
    let is_blank = |row: usize, column: usize| row % 5 == column;
    sandbox.write(
        "g.csv",
        table(200, 3, |row, at| if is_blank(row, at) { f32::NAN } else { value(row, at) }),
    );
    sandbox.run(
        "train mixed g.csv --hidden-units gaussian --hidden 3 --epochs 1 --device flex --out m",
    );
    sandbox.run("impute m g.csv --out filled.npy");
    let errors = sandbox
        .array("filled.npy")
        .indexed_iter()
        .map(|((row, at), &x)| (x - f64::from(value(row, at))).powi(2))
        .sum::<f64>();
    assert!((errors / 120.0).sqrt() < 0.3, "{errors}");
}

/// Units that are uniform from −1 to 1 until an input tilts them.
#[derive(Module, Debug)]
struct Bounded {
    bias: Param<Tensor<1>>,
}

impl Bounded {
    /// The whole input, kept off the zero that the formulas cannot divide by.
    fn field(&self, input: Tensor<2>) -> Tensor<2> {
        let field = input + self.bias.val().unsqueeze();
        field.clone().mask_fill(field.abs().lower_elem(0.02), 0.02)
    }
}

impl Units for Bounded {
    const NAME: &'static str = "bounded";

    fn from_moments(moments: &Moments) -> Self {
        Self { bias: Param::from_tensor(moments.mean.clone() * 3.0) }
    }

    fn states(&self) -> States {
        States::Real { deviations: self.bias.ones_like() }
    }

    fn energy(&self, state: Tensor<2>) -> Tensor<1> {
        -(state * self.bias.val().unsqueeze()).sum_dim(1).squeeze_dim(1)
    }

    fn log_normalizer(&self, input: Tensor<2>) -> Tensor<1> {
        let field = self.field(input);
        (field.clone().sinh() * 2.0 / field).log().sum_dim(1).squeeze_dim(1)
    }

    fn mean(&self, input: Tensor<2>) -> Tensor<2> {
        let field = self.field(input);
        field.clone().tanh().recip() - field.recip()
    }

    fn sample(&self, input: Tensor<2>, stream: Stream) -> Tensor<2> {
        let (chance, field) = (uniform(input.dims(), stream, &input.device()), self.field(input));
        ((-field.clone()).exp() + chance * field.clone().sinh() * 2.0).log() / field
    }

    fn gradients(&self, state: Tensor<2>, _: &dyn Fn() -> Tensor<2>) -> Vec<Tensor<2>> {
        vec![state]
    }

    fn shifted(self, input: Tensor<1>) -> Self {
        Self { bias: self.bias.map(|bias| bias + input) }
    }

    fn input_for_mean(&self, mean: Tensor<1>) -> Tensor<1> {
        mean * 3.0 - self.bias.val()
    }
}

impl HiddenUnits for Bounded {
    fn activity(&self, input: Tensor<2>) -> Tensor<2> {
        burn::tensor::activation::sigmoid(self.field(input))
    }

    fn variance(&self, input: Tensor<2>) -> Tensor<2> {
        let field = self.field(input);
        field.clone().square().recip() - field.sinh().square().recip()
    }
}

#[test]
fn an_outsiders_real_unit_is_trained_scored_and_sampled() {
    let twins = table(200, 4, |row, column| coin(row, column / 2));
    let data = Dataset::from_reader(twins.as_bytes(), &ReadOptions::default()).unwrap();
    let settings = Settings::default()
        .hidden(vec![4])
        .sampler(Sampler::Pcd)
        .gibbs_steps(3)
        .chains(100)
        .rate(0.3)
        .schedule(harmonium::Schedule::Linear)
        .weight_scale(0.5)
        .epochs(150);
    let training = Training::new(ModelKind::Rbm, settings)
        .trainer(|start| start.rbm::<_, Bounded>(Bernoulli::from_moments(&start.moments)));
    let model = training.run(&data).unwrap();
    // Independent bits give −2.77 nats, and the truth −1.39.
    let nats = model.score(&data, &Default::default()).unwrap().log_likelihood_nats.unwrap();
    assert!(nats > -2.2, "{nats}");
    assert!(model.encode(&data).unwrap().iter().any(|&feature| feature < -0.5));
    let samples = model.sample(&Default::default()).unwrap().rows;
    assert!(samples.rows().into_iter().filter(|row| row[0] == row[1]).count() > 75);
}
