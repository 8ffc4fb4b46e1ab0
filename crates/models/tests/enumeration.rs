//! Tiny models of every unit type, against sums over all their states that are written out here.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, every_device, matrix, to_vec, uniform, vector};
use harmonium_models::*;

/// Units that are −1 or +1, which show that another crate can add a type.
#[derive(Module, Debug)]
struct Spin {
    bias: Param<Tensor<1>>,
}

impl Units for Spin {
    const NAME: &'static str = "spin";

    fn from_moments(moments: &Moments) -> Self {
        Self { bias: Param::from_tensor(moments.mean.clone().clamp(-0.999, 0.999).atanh()) }
    }
    fn states(&self) -> States {
        States::Binary { units: self.bias.dims()[0], off: Self::OFF, on: Self::ON }
    }
    fn energy(&self, state: Tensor<2>) -> Tensor<1> {
        -(state * self.bias.val().unsqueeze()).sum_dim(1).squeeze_dim(1)
    }
    fn log_normalizer(&self, input: Tensor<2>) -> Tensor<1> {
        ((input + self.bias.val().unsqueeze()).cosh() * 2.0).log().sum_dim(1).squeeze_dim(1)
    }
    fn mean(&self, input: Tensor<2>) -> Tensor<2> {
        (input + self.bias.val().unsqueeze()).tanh()
    }
    fn sample(&self, input: Tensor<2>, stream: Stream) -> Tensor<2> {
        Self::sample_mean(self.mean(input), stream)
    }
    fn gradients(&self, state: Tensor<2>, _: &dyn Fn() -> Tensor<2>) -> Vec<Tensor<2>> {
        vec![state]
    }
    fn shifted(self, input: Tensor<1>) -> Self {
        Self { bias: self.bias.map(|bias| bias + input) }
    }
    fn input_for_mean(&self, mean: Tensor<1>) -> Tensor<1> {
        mean.clamp(-0.999, 0.999).atanh() - self.bias.val()
    }
}

impl BinaryUnits for Spin {
    const OFF: f32 = -1.0;
    const ON: f32 = 1.0;
}

const HIDDEN: usize = 3;
const GRID_STEP: f64 = 0.25;

/// A model written out in double precision. Real units are summed over a fine grid.
#[derive(Clone)]
struct Reference {
    /// The weights, the visible biases, the hidden biases and, for real units, ln σ.
    parameters: Vec<Vec<f64>>,
    visible: Vec<Vec<f64>>,
    hidden: Vec<Vec<f64>>,
}

fn tuples(levels: &[f64], length: usize) -> Vec<Vec<f64>> {
    let digit = |number: usize, place: usize| {
        levels[number / levels.len().pow(place as u32) % levels.len()]
    };
    (0..levels.len().pow(length as u32))
        .map(|number| (0..length).map(|place| digit(number, place)).collect())
        .collect()
}

fn doubles<const D: usize>(tensor: Tensor<D>) -> Vec<f64> {
    to_vec(tensor).into_iter().map(f64::from).collect()
}

fn upload(rows: &[Vec<f64>], device: &Device) -> Tensor<2> {
    matrix(rows.iter().flatten().map(|&x| x as f32).collect(), [rows.len(), rows[0].len()], device)
}

impl Reference {
    fn of<V: Units, H: BinaryUnits>(rbm: &Rbm<V, H>) -> Self {
        let tensors = Tensors::of(rbm).0;
        let names = ["weight", "visible_bias", "hidden_bias", "visible_log_sigma"];
        let visible = match rbm.visible.states() {
            States::Binary { units, off, on } => tuples(&[off.into(), on.into()], units),
            States::OneHot { classes } => tuples(&[0.0, 1.0], classes)
                .into_iter()
                .filter(|v| v.iter().sum::<f64>() == 1.0)
                .collect(),
            _ => tuples(&Vec::from_iter((-36..=36).map(|step| f64::from(step) * GRID_STEP)), 2),
        };
        Self {
            parameters: names
                .iter()
                .filter_map(|name| tensors.get(*name))
                .map(|data| data.iter().collect())
                .collect(),
            visible,
            hidden: tuples(&[H::OFF.into(), H::ON.into()], HIDDEN),
        }
    }

    fn is_real(&self) -> bool {
        self.parameters.len() == 4
    }

    /// exp(−E(v, h)).
    fn weight(&self, v: &[f64], h: &[f64]) -> f64 {
        let p = &self.parameters;
        let visible = (0..v.len()).map(|i| {
            let input: f64 = (0..HIDDEN).map(|j| p[0][i * HIDDEN + j] * h[j]).sum();
            match p.get(3).map(|log_sigma| log_sigma[i].exp()) {
                Some(sigma) => {
                    v[i] / sigma * input - (v[i] - p[1][i]).powi(2) / (2.0 * sigma * sigma)
                }
                None => v[i] * (input + p[1][i]),
            }
        });
        (visible.sum::<f64>() + (0..HIDDEN).map(|j| p[2][j] * h[j]).sum::<f64>()).exp()
    }

    fn marginal(&self, v: &[f64]) -> f64 {
        self.hidden.iter().map(|h| self.weight(v, h)).sum()
    }

    fn log_partition(&self) -> f64 {
        let cell = if self.is_real() { GRID_STEP * GRID_STEP } else { 1.0 };
        (self.visible.iter().map(|v| self.marginal(v)).sum::<f64>() * cell).ln()
    }

    /// The mean of `value` over the visible states that pass `keep`.
    fn expect(&self, keep: impl Fn(&[f64]) -> bool, value: impl Fn(&[f64]) -> f64) -> f64 {
        let kept = || self.visible.iter().filter(|v| keep(v));
        kept().map(|v| self.marginal(v) * value(v)).sum::<f64>()
            / kept().map(|v| self.marginal(v)).sum::<f64>()
    }

    /// Visible states in their exact proportions.
    fn draw(&self, count: usize) -> Vec<Vec<f64>> {
        let weights: Vec<f64> = self.visible.iter().map(|v| self.marginal(v)).collect();
        let (total, mut seen, mut rows) = (weights.iter().sum::<f64>(), 0.0, Vec::new());
        for (v, weight) in self.visible.iter().zip(weights) {
            seen += weight / total * count as f64;
            rows.resize(seen.round() as usize, v.clone());
        }
        rows
    }

    /// Checks the means and products of sampled rows, allowing 4.5 standard errors.
    #[track_caller]
    fn assert_samples(&self, rows: Tensor<2>) {
        let ([count, width], values) = (rows.dims(), doubles(rows));
        for (i, j) in (0..width).flat_map(|i| (i..=width).map(move |j| (i, j))) {
            let value = |v: &[f64]| v[i] * v.get(j).unwrap_or(&1.0);
            let mean = self.expect(|_| true, value);
            let error =
                (self.expect(|_| true, |v| (value(v) - mean).powi(2)) / count as f64).sqrt();
            let found = values.chunks(width).map(value).sum::<f64>() / count as f64;
            assert!(
                (found - mean).abs() <= 4.5 * error + 1e-9,
                "moment {i},{j}: {found} for {mean}"
            );
        }
    }
}

fn random(length: usize, seed: u64, device: &Device) -> Tensor<1> {
    uniform([1, length], Stream::new(seed), device).squeeze_dim::<1>(0) * 2.0 - 1.0
}

fn model<V: Units, H: BinaryUnits>(visible: V, deviation: f32, device: &Device) -> Rbm<V, H> {
    let hidden =
        H::from_moments(&Moments::constant(HIDDEN, 0.4, device)).shifted(random(HIDDEN, 1, device));
    let shift = random(visible.states().columns(), 2, device);
    Rbm::new(visible.shifted(shift), hidden, deviation, Stream::new(3))
}

fn units<V: Units>(count: usize, device: &Device) -> V {
    V::from_moments(&Moments::constant(count, 0.3, device))
}

fn gaussian(device: &Device) -> Gaussian {
    Gaussian {
        log_sigma: Param::from_tensor(vector(vec![-0.4, 0.1], device)),
        learns_sigma: true,
        ..units(2, device)
    }
}

/// Runs a generic check on each type of unit and each backend.
macro_rules! for_every_model {
    ($check:ident) => {
        for device in every_device().unwrap() {
            $check(model::<Bernoulli, Bernoulli>(units(4, &device), 1.5, &device), &device);
            $check(model::<Gaussian, Bernoulli>(gaussian(&device), 0.9, &device), &device);
            $check(model::<Categorical, Bernoulli>(units(4, &device), 1.0, &device), &device);
            $check(model::<Spin, Spin>(units(4, &device), 0.5, &device), &device);
        }
    };
}

#[test]
fn free_energies_conditionals_and_the_partition_function_are_exact() {
    fn check<V: Units, H: BinaryUnits>(rbm: Rbm<V, H>, device: &Device) {
        let exact = Reference::of(&rbm);
        assert!((rbm.exact_log_partition().unwrap() - exact.log_partition()).abs() < 1e-4);

        let rows = upload(&exact.visible, device);
        let (free_energies, means) =
            (doubles(rbm.free_energy(rows.clone())), doubles(rbm.hidden_mean(rows.clone())));
        for (row, v) in exact.visible.iter().enumerate() {
            assert!((free_energies[row] + exact.marginal(v).ln()).abs() < 1e-3);
            for j in 0..HIDDEN {
                let mean = exact.hidden.iter().map(|h| h[j] * exact.weight(v, h)).sum::<f64>()
                    / exact.marginal(v);
                assert!((means[row * HIDDEN + j] - mean).abs() < 1e-5);
            }
        }
        let means = doubles(rbm.visible.mean(rbm.visible_input(upload(&exact.hidden, device))));
        for (h, means) in exact.hidden.iter().zip(means.chunks(rbm.inputs())) {
            let total = |value: &dyn Fn(&[f64]) -> f64| {
                exact.visible.iter().map(|v| value(v) * exact.weight(v, h)).sum::<f64>()
            };
            (0..means.len()).for_each(|i| {
                assert!((means[i] - total(&|v| v[i]) / total(&|_| 1.0)).abs() < 1e-4)
            });
        }
        let (weight, bias) = rbm.affine().unwrap();
        let logistic = harmonium_kernels::sigmoid(rows.clone().matmul(weight), bias);
        assert!((logistic - rbm.encode(rows)).abs().max().into_scalar::<f32>() < 1e-5);
    }
    for_every_model!(check);
}

#[test]
fn gibbs_sampling_leaves_the_exact_distribution_unchanged() {
    fn check<V: Units, H: BinaryUnits>(rbm: Rbm<V, H>, device: &Device) {
        let exact = Reference::of(&rbm);
        exact.assert_samples(rbm.gibbs(upload(&exact.draw(20_000), device), 5, Stream::new(0)));
    }
    for_every_model!(check);
}

#[test]
fn chains_from_noise_reach_the_exact_distribution() {
    fn check<V: Units, H: BinaryUnits>(rbm: Rbm<V, H>, _: &Device) {
        for temperatures in [1, 4] {
            let sampling = Sampling::default().steps(40).temperatures(temperatures);
            let (hidden, swap_rates) = rbm.sample_chains(3000, sampling, Stream::new(0));
            Reference::of(&rbm).assert_samples(rbm.sample_visible(hidden, Stream::new(1)));
            assert_eq!(swap_rates.len(), temperatures - 1);
            assert!(swap_rates.iter().all(|&rate| rate > 0.2 && rate < 1.0), "{swap_rates:?}");
        }
    }
    for_every_model!(check);
}

#[test]
fn one_update_with_long_chains_follows_the_exact_gradient() {
    fn check<V: Units, H: BinaryUnits>(rbm: Rbm<V, H>, device: &Device) {
        let before = Reference::of(&rbm);
        let data = before.draw(7)[..3].to_vec();
        let examples = Examples::new(upload(&data, device));
        let log_likelihood = |model: &Reference| {
            data.iter().map(|v| model.marginal(v).ln()).sum::<f64>() / 3.0 - model.log_partition()
        };
        let derivative = |tensor: usize, index: usize| {
            let moved = |by: f64| {
                let mut model = before.clone();
                model.parameters[tensor][index] += by;
                log_likelihood(&model)
            };
            (moved(1e-5) - moved(-1e-5)) / 2e-5
        };
        let gradient: Vec<f64> = (before.parameters.iter().enumerate())
            .flat_map(|(tensor, values)| {
                (0..values.len()).map(move |index| derivative(tensor, index))
            })
            .collect();

        // A binary term's deviation is at most 1, and a real one's here at most 4.
        let noise = if before.is_real() { 4.0 } else { 1.0 } * 4.0 / 10_000f64.sqrt();
        for (sampler, tolerance) in [
            (Sampler::Exact, 1e-3),
            (Sampler::Cd, noise),
            (Sampler::Pcd, noise),
            (Sampler::Pt, noise),
        ] {
            let config = ContrastiveConfig::default()
                .sampler(sampler)
                .chains(Some(10_000))
                .gibbs_steps(25)
                .temperatures(2);
            let mut trainer = Contrastive::new(
                rbm.clone(),
                &examples.moments(),
                Pace::default().rate(0.1),
                config,
            )
            .unwrap();
            trainer.epoch(1, &examples).unwrap();
            let after = Reference::of(trainer.model()).parameters.concat();
            for ((after, before), exact) in
                after.iter().zip(before.parameters.concat()).zip(&gradient)
            {
                let found = (after - before) / 0.1;
                assert!(
                    (found - exact).abs() < tolerance,
                    "{sampler} on {}: {found} for {exact}",
                    V::NAME
                );
            }
        }
    }
    for_every_model!(check);
}

#[test]
fn centred_training_treats_inverted_data_as_it_treats_the_data() {
    for device in every_device().unwrap() {
        let rows = uniform([40, 4], Stream::new(0), &device).lower_elem(0.2).float();
        let gap = |centred: bool| {
            let rbm: Rbm = model(units(4, &device), 0.5, &device);
            // The same distribution over 1 − v.
            let inverted = Rbm {
                weight: rbm.weight.clone().map(|weight| -weight),
                visible: Bernoulli { bias: rbm.visible.bias.clone().map(|bias| -bias) },
                hidden: rbm.hidden.clone().shifted(rbm.weight.val().sum_dim(0).squeeze_dim(0)),
            };
            let [plain, flipped] =
                [(rbm, rows.clone()), (inverted, 1.0 - rows.clone())].map(|(rbm, rows)| {
                    let examples = Examples::new(rows.clone());
                    let config = ContrastiveConfig::default()
                        .sampler(Sampler::Exact)
                        .centred(centred)
                        .momentum(0.5);
                    let mut trainer = Contrastive::new(
                        rbm,
                        &examples.moments(),
                        Pace::default().batch(10).rate(0.2),
                        config,
                    )
                    .unwrap();
                    (1..=3).for_each(|epoch| trainer.epoch(epoch, &examples).unwrap());
                    trainer.model().encode(rows)
                });
            (plain - flipped).abs().max().into_scalar::<f32>()
        };
        assert!(gap(true) < 1e-4 && gap(false) > 1e-2, "{} and {}", gap(true), gap(false));
    }
}

#[test]
fn momentum_decay_and_sparsity_follow_their_formulas() {
    for device in every_device().unwrap() {
        let rbm: Rbm = model(units(4, &device), 0.5, &device);
        let rows = uniform([8, 4], Stream::new(0), &device);
        let examples = Examples::new(rows.clone());
        let exact = ContrastiveConfig::default().sampler(Sampler::Exact);
        let train = |rbm: &Rbm, epochs: usize, decay: f32, config: ContrastiveConfig| {
            let pace = Pace::default().rate(0.1).weight_decay(decay);
            let mut trainer =
                Contrastive::new(rbm.clone(), &examples.moments(), pace, config).unwrap();
            (1..=epochs).for_each(|epoch| trainer.epoch(epoch, &examples).unwrap());
            trainer.model().clone()
        };
        let is_zero = |difference: Tensor<2>| difference.abs().max().into_scalar::<f32>() < 1e-5;
        let (once, twice) = (train(&rbm, 1, 0.0, exact), train(&rbm, 2, 0.0, exact));

        let repeated = train(&rbm, 2, 0.0, exact.momentum(0.5)).weight.val() - twice.weight.val();
        assert!(is_zero(repeated - (once.weight.val() - rbm.weight.val()) * 0.5));
        assert!(is_zero(
            train(&rbm, 1, 2.0, exact).weight.val() - once.weight.val() + rbm.weight.val() * 0.2
        ));
        let sparse =
            train(&rbm, 1, 0.0, exact.sparsity(Some(Sparsity { target: 0.1, strength: 0.3 })));
        let pull = (0.1 - rbm.encode(rows).mean_dim(0)) * 0.3;
        assert!(is_zero((sparse.hidden.bias.val() - once.hidden.bias.val()).unsqueeze() - pull));
    }
}

#[test]
fn annealing_agrees_with_the_exact_sum_in_both_directions() {
    fn check<V: Units, H: BinaryUnits>(rbm: Rbm<V, H>, device: &Device) {
        let exact = Reference::of(&rbm);
        let (rows, annealing) =
            (upload(&exact.draw(200), device), Annealing::default().temperatures(200));
        for estimate in [
            rbm.anneal(rows.clone(), annealing, Stream::new(0)),
            rbm.anneal_in_reverse(rows, annealing, Stream::new(0)),
        ] {
            assert!(
                estimate.standard_error < 0.03 && estimate.effective_sample_size > 80.0,
                "{estimate:?}"
            );
            assert!(
                (estimate.log_partition - exact.log_partition()).abs()
                    < 4.0 * estimate.standard_error + 0.01,
                "{estimate:?}"
            );
        }
    }
    for_every_model!(check);
}

#[test]
fn the_annealing_interval_covers_the_truth_about_as_often_as_it_claims() {
    fn coverage<V: Units>(visible: V, deviation: f32, device: &Device) -> usize {
        let rbm: Rbm<V> = Rbm::new(visible, units(10, device), deviation, Stream::new(1));
        let rows = rbm.sample_visible(
            rbm.sample_chains(200, Sampling::default().steps(200), Stream::new(2)).0,
            Stream::new(3),
        );
        let truth = rbm.exact_log_partition().unwrap();
        let estimates = (0..100).map(|seed| {
            rbm.anneal(rows.clone(), Annealing::default().temperatures(60), Stream::new(seed))
        });
        estimates
            .filter(|estimate| {
                (estimate.log_partition - truth).abs() < 1.96 * estimate.standard_error
            })
            .count()
    }
    let device = every_device().unwrap().remove(0);
    for covered in [
        coverage::<Bernoulli>(units(20, &device), 2.0, &device),
        coverage::<Gaussian>(units(8, &device), 0.8, &device),
    ] {
        assert!((88..100).contains(&covered), "{covered} of 100");
    }
}

#[test]
fn the_pseudo_likelihood_and_imputed_means_match_the_exact_conditionals() {
    fn check<V: Units, H: BinaryUnits>(rbm: Rbm<V, H>, device: &Device) {
        let exact = Reference::of(&rbm);
        let (row, width) = (exact.draw(3).remove(1), rbm.inputs());
        let found = rbm
            .pseudo_log_likelihood(upload(std::slice::from_ref(&row), device), Stream::new(0))[0];
        if V::NAME == Categorical::NAME {
            assert!((found - exact.marginal(&row).ln() + exact.log_partition()).abs() < 1e-4);
            return;
        }
        let cell = if exact.is_real() { GRID_STEP } else { 1.0 };
        let conditional = |i: usize| {
            exact.expect(
                |v| (0..width).all(|j| j == i || v[j] == row[j]),
                |v| f64::from(v[i] == row[i]),
            ) / cell
        };
        assert!((found - (0..width).map(|i| conditional(i).ln()).sum::<f64>()).abs() < 1e-3);

        let (copies, half) = (500, width / 2);
        let unknown =
            upload(&vec![(0..width).map(|i| f64::from(i < half)).collect(); copies], device);
        let filled = rbm.conditional_means(
            upload(&vec![row.clone(); copies], device),
            unknown,
            60,
            Stream::new(0),
        );
        for (i, mean) in doubles(filled.mean_dim(0)).into_iter().enumerate() {
            assert!(
                (mean - exact.expect(|v| v[half..] == row[half..], |v| v[i])).abs() < 0.03,
                "{} column {i}",
                V::NAME
            );
        }
    }
    for_every_model!(check);
}
