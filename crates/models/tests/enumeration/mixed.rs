//! Mixed units, with and without blanks, against sums over their levels and a grid of real values.

use std::f64::consts::TAU;

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, every_device, vector};
use harmonium_models::*;

use crate::{
    model,
    reference::{GRID_STEP, HIDDEN, doubles, upload},
};

const NAMES: [&str; 4] = ["weight", "visible_bias", "hidden_bias", "visible_log_sigma"];
const NAN: f64 = f64::NAN;

/// Three levels; a spike and its gate; the real value behind that gate; and a plain real value.
const ROWS: [[f64; 7]; 5] = [
    [0.0, 1.0, 0.0, 0.0, 1.0, 0.75, -0.5],
    [1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.25],
    [NAN, NAN, NAN, 0.0, 1.0, -1.0, 0.25],
    [0.0, 0.0, 1.0, NAN, NAN, NAN, 2.0],
    [NAN, NAN, NAN, 1.0, 0.0, 0.0, NAN],
];

fn mixed(device: &Device) -> Rbm<Mixed> {
    let sites = Sites::new([Site::Levels(3), Site::Real { spikes: 1 }, Site::Real { spikes: 0 }]);
    let mut units =
        Mixed::new(sites, vector(vec![0.2, 0.5, 0.3, 0.4, 0.6, 0.3, -0.2], device), 1.0);
    units.log_sigma = Param::from_tensor(vector(vec![0.0, 0.0, 0.0, 0.0, 0.0, -0.4, 0.1], device));
    model(units, 0.7, device)
}

/// The parameters in double precision, in the order of [`NAMES`].
#[derive(Clone)]
struct Reference([Vec<f64>; 4]);

/// Every state that agrees with a row's known values, and the size of the grid's cell there.
fn completions(row: &[f64]) -> Vec<([f64; 7], f64)> {
    let grid = || (-32..=32).map(|step| f64::from(step) * GRID_STEP);
    let size = |column: usize| if row[column].is_nan() { GRID_STEP } else { 1.0 };
    let mut all = Vec::new();
    for level in 0..3 {
        for spiked in grid().map(Some).chain([None]) {
            for plain in grid() {
                let [a, b, c] = [0, 1, 2].map(|own| f64::from(own == level));
                let gate = f64::from(spiked.is_some());
                let state = [a, b, c, 1.0 - gate, gate, spiked.unwrap_or(0.0), plain];
                if row.iter().zip(state).all(|(&known, own)| known.is_nan() || known == own) {
                    all.push((state, spiked.map_or(1.0, |_| size(5)) * size(6)));
                }
            }
        }
    }
    all
}

impl Reference {
    fn of(rbm: &Rbm<Mixed>) -> Self {
        Self(NAMES.map(|name| Tensors::of(rbm).0[name].iter().collect()))
    }

    /// Each hidden unit's log-odds.
    fn odds(&self, v: &[f64]) -> [f64; HIDDEN] {
        let [w, _, a, log_sigma] = &self.0;
        let term = |i: usize, j: usize| v[i] / log_sigma[i].exp() * w[i * HIDDEN + j];
        std::array::from_fn(|j| a[j] + (0..7).map(|i| term(i, j)).sum::<f64>())
    }

    fn marginal(&self, v: &[f64]) -> f64 {
        let [_, b, _, log_sigma] = &self.0;
        let density = |i: usize| {
            let sigma = log_sigma[i].exp();
            (-((v[i] - b[i]) / sigma).powi(2) / 2.0).exp() / (sigma * TAU.sqrt())
        };
        let levels = (0..5).map(|i| v[i] * b[i]).sum::<f64>().exp();
        let hidden: f64 = self.odds(v).iter().map(|odds| 1.0 + odds.exp()).product();
        levels * density(5).powf(v[4]) * density(6) * hidden
    }

    /// The sum of `value` times the unnormalised probability, over a row's blanks.
    fn sum(&self, row: &[f64], value: impl Fn(&[f64]) -> f64) -> f64 {
        completions(row).iter().map(|(v, size)| self.marginal(v) * size * value(v)).sum()
    }

    fn log_sum(&self, row: &[f64]) -> f64 {
        self.sum(row, |_| 1.0).ln()
    }

    fn expect(&self, row: &[f64], value: impl Fn(&[f64]) -> f64) -> f64 {
        self.sum(row, value) / self.sum(row, |_| 1.0)
    }
}

fn rows(chosen: &[[f64; 7]], device: &Device) -> Tensor<2> {
    upload(&Vec::from_iter(chosen.iter().map(|row| row.to_vec())), device)
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} for {expected}");
}

#[test]
fn likelihoods_and_samples_match() {
    for device in every_device().unwrap() {
        let (rbm, whole, stream) = (mixed(&device), rows(&ROWS[..2], &device), Stream::new(0));
        let reference = Reference::of(&rbm);
        let log_partition = reference.log_sum(&[NAN; 7]);
        assert_near(rbm.exact_log_partition().unwrap(), log_partition, 1e-4);
        let annealed = rbm.anneal(whole.clone(), Annealing::default().runs(500).steps(60), stream);
        assert_near(annealed.log_partition, log_partition, 4.0 * annealed.log_partition_se);

        let (energies, pseudo) =
            (doubles(rbm.free_energy(whole.clone())), rbm.pseudo_log_likelihood(whole, stream));
        for (number, row) in ROWS[..2].iter().enumerate() {
            assert_near(-energies[number], reference.log_sum(row), 1e-4);
            let conditional = |site: std::ops::Range<usize>| {
                let mut others = *row;
                others[site].fill(NAN);
                reference.log_sum(row) - reference.log_sum(&others)
            };
            assert_near(pseudo[number], [0..3, 3..6, 6..7].map(conditional).iter().sum(), 1e-3);
        }

        let samples =
            doubles(rbm.gibbs(rbm.sample_exactly(20_000, stream).unwrap().0, 3, stream.at(1)));
        for (i, j) in (0..7).flat_map(|i| (i..=7).map(move |j| (i, j))) {
            let value = |v: &[f64]| v[i] * v.get(j).unwrap_or(&1.0);
            let mean = reference.expect(&[NAN; 7], value);
            let variance = reference.expect(&[NAN; 7], |v| (value(v) - mean).powi(2));
            let found = samples.chunks(7).map(value).sum::<f64>() / 20_000.0;
            assert_near(found, mean, 4.5 * (variance / 20_000.0).sqrt() + 1e-9);
        }
    }
}

#[test]
fn a_potts_layer_is_summed_from_either_side() {
    for device in every_device().unwrap() {
        let units = Mixed::new(
            Sites::new([Site::Levels(3), Site::Levels(2)]),
            Tensor::ones([5], &device),
            1.0,
        );
        let rbm: Rbm<Mixed> = model(units, 1.0, &device);
        let hidden = Vec::from_iter(
            (0..8).map(|state| [0, 1, 2].map(|unit| f64::from(state >> unit & 1)).to_vec()),
        );
        let by_hidden =
            doubles((-rbm.hidden_free_energy(upload(&hidden, &device))).exp().sum().log());
        assert_eq!(rbm.exact_terms(), 6.0);
        assert_near(rbm.exact_log_partition().unwrap(), by_hidden[0], 1e-5);
    }
}

#[test]
fn blanks_are_summed_out_and_drawn_as_the_model_has_them() {
    for device in every_device().unwrap() {
        let (rbm, all) = (mixed(&device), rows(&ROWS, &device));
        let (reference, effort) =
            (Reference::of(&rbm), Effort::CAREFUL.rising(6).level(2).chains(2000));
        let mean = vector(vec![0.3, 0.3, 0.4, 0.5, 0.5, 0.0, 0.0], &device);
        let inference = Inference { mean, effort, stream: Stream::new(0) };
        let energies = doubles(rbm.free_energy_of_known(all.clone(), &inference).unwrap());
        let features = doubles(rbm.encode_known(all, &inference));
        for (number, row) in ROWS.iter().enumerate() {
            assert_near(-energies[number], reference.log_sum(row), 0.05);
            for unit in 0..HIDDEN {
                let chance =
                    reference.expect(row, |v| 1.0 / (1.0 + (-reference.odds(v)[unit]).exp()));
                assert_near(features[number * HIDDEN + unit], chance, 0.02);
            }
            let inference = Inference { effort: Effort::QUICK, ..inference.clone() };
            let drawn = doubles(rbm.complete(rows(&[*row; 4000], &device), &inference));
            for column in 0..7 {
                let mean = reference.expect(row, |v| v[column]);
                let variance = reference.expect(row, |v| (v[column] - mean).powi(2));
                let found = drawn.chunks(7).map(|v| v[column]).sum::<f64>() / 4000.0;
                assert_near(found, mean, 4.5 * (variance / 4000.0).sqrt() + 1e-9);
            }
        }
    }
}

#[test]
fn an_update_follows_the_gradient_of_the_known_values() {
    for device in every_device().unwrap() {
        for (data, tolerance) in [(&ROWS[..2], 2e-3), (&ROWS[..], 0.03)] {
            let (rbm, copies) = (mixed(&device), rows(data, &device).repeat_dim(0, 4000));
            let before = Reference::of(&rbm);
            let mean = vector(vec![0.3, 0.3, 0.4, 0.5, 0.5, 0.0, 0.0], &device);
            let examples = Examples::new(copies).with_blanks(mean);
            let pace = Pace::default().batch(examples.rows()).rate(1.0);
            let config = ContrastiveConfig::default().sampler(Sampler::Exact);
            let mut trainer = Contrastive::new(rbm, &examples.moments(), pace, config).unwrap();
            trainer.epoch(1, &examples).unwrap();
            let after = Reference::of(trainer.model());

            let places =
                (0..4).flat_map(|tensor| (0..before.0[tensor].len()).map(move |at| (tensor, at)));
            for (tensor, at) in places {
                let moved = |by: f64| {
                    let mut model = before.clone();
                    model.0[tensor][at] += by;
                    let known = data.iter().map(|row| model.log_sum(row)).sum::<f64>();
                    known / data.len() as f64 - model.log_sum(&[NAN; 7])
                };
                let is_learned = tensor < 3 || at >= 5;
                let slope = if is_learned { (moved(1e-5) - moved(-1e-5)) / 2e-5 } else { 0.0 };
                assert_near(after.0[tensor][at] - before.0[tensor][at], slope, tolerance);
            }
        }
    }
}

#[test]
fn shifting_adds_to_the_input_and_a_mean_leads_back_to_its_own() {
    for device in every_device().unwrap() {
        let (units, input) = (mixed(&device).visible, crate::random(7, 9, &device));
        let mean = units.mean(input.clone().unsqueeze());
        let again = units.mean(units.input_for_mean(mean.clone().squeeze_dim(0)).unsqueeze());
        let shifted = units.shifted(input).mean(mean.zeros_like());
        for other in [again, shifted] {
            assert!(doubles((other - mean.clone()).abs().max())[0] < 1e-5);
        }
    }
}
