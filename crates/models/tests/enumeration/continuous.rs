//! Real hidden units, against sums over every visible state and a grid of hidden values.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, every_device, normal, product, vector};
use harmonium_models::*;

use crate::{
    random,
    reference::{doubles, upload},
};

const POTENTIALS: [Potential; 3] = [Potential::Gaussian, Potential::Relu, Potential::Drelu];
const NAMES: [&str; 5] = ["weight", "visible_bias", "hidden_bias", "hidden_gap", "hidden_tilt"];
const STEP: f64 = 0.01;

/// A unit of three levels and one of two, under two real units.
fn potts(potential: Potential, device: &Device) -> Rbm<Mixed, Continuous> {
    let sites = Sites::new([Site::Levels(3), Site::Levels(2)]);
    let mut hidden = Continuous::new(potential, 2, device).shifted(random(2, 1, device));
    if potential == Potential::Drelu {
        hidden.gap = Param::from_tensor(vector(vec![0.7, -0.9], device));
        hidden.tilt = Param::from_tensor(vector(vec![-0.5, 0.3], device));
    }
    Rbm::new(Mixed::new(sites, random(5, 2, device) + 1.5, 1.0), hidden, 0.6, Stream::new(3))
}

fn states() -> Vec<Vec<f64>> {
    (0..6)
        .map(|number| {
            (0..5).map(|at| f64::from(at == number % 3 || at == 3 + number / 3)).collect()
        })
        .collect()
}

/// The parameters in double precision, in the order of [`NAMES`].
#[derive(Clone)]
struct Reference(Potential, [Vec<f64>; 5]);

impl Reference {
    fn of(rbm: &Rbm<Mixed, Continuous>) -> Self {
        Self(rbm.hidden.potential(), NAMES.map(|name| Tensors::of(rbm).0[name].iter().collect()))
    }

    /// ∫ value(h) exp(Ih − energy) dh for one unit.
    fn integral(&self, v: &[f64], unit: usize, value: impl Fn(f64) -> f64) -> f64 {
        let [w, _, b, gap, tilt] = &self.1;
        let input = b[unit] + (0..5).map(|i| v[i] * w[2 * i + unit]).sum::<f64>();
        let grid = (if self.0 == Potential::Relu { 0 } else { -1500 }..1500)
            .map(|at| (f64::from(at) + 0.5) * STEP);
        let energy =
            |h: f64| h * h / (2.0 + 1.9 * tilt[unit].tanh() * h.signum()) + gap[unit] * h.abs();
        grid.map(|h| value(h) * (input * h - energy(h)).exp() * STEP).sum()
    }

    fn marginal(&self, v: &[f64]) -> f64 {
        let own = (0..5).map(|i| v[i] * self.1[1][i]).sum::<f64>().exp();
        own * self.integral(v, 0, |_| 1.0) * self.integral(v, 1, |_| 1.0)
    }

    fn partition(&self) -> f64 {
        states().iter().map(|v| self.marginal(v)).sum()
    }

    /// The mean log-likelihood of some rows, less the motif penalty.
    fn objective(&self, rows: &[Vec<f64>], strength: f64) -> f64 {
        let average = |value: &dyn Fn(&[f64]) -> f64| {
            rows.iter().map(|v| value(v)).sum::<f64>() / rows.len() as f64
        };
        let penalty = |unit: usize| {
            let moment = |power: i32| {
                average(&|v| {
                    self.integral(v, unit, |h| h.powi(power)) / self.integral(v, unit, |_| 1.0)
                })
            };
            let size: f64 = (0..5).map(|i| self.1[0][2 * i + unit].abs()).sum();
            size * size * (moment(2) - moment(1).powi(2)) / 2.0 / 5.0
        };
        average(&|v| self.marginal(v).ln())
            - self.partition().ln()
            - strength * (penalty(0) + penalty(1))
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} for {expected}");
}

#[test]
fn likelihoods_features_and_chains_match() {
    for (device, potential) in
        every_device().unwrap().iter().flat_map(|on| POTENTIALS.map(|own| (on, own)))
    {
        let (rbm, all, stream) =
            (potts(potential, device), upload(&states(), device), Stream::new(0));
        let (reference, annealing) =
            (Reference::of(&rbm), Annealing::default().runs(400).steps(40));
        let partition = reference.partition();
        assert_near(rbm.exact_log_partition().unwrap(), partition.ln(), 1e-4);
        let annealed = rbm.anneal(all.clone(), annealing, stream);
        assert_near(annealed.log_partition, partition.ln(), 4.0 * annealed.log_partition_se);

        let [features, activities] =
            [rbm.encode(all.clone()), rbm.activities(all.clone())].map(doubles);
        let ends = doubles(rbm.gibbs(all.repeat_dim(0, 2000), 15, stream));
        for (number, v) in states().iter().enumerate() {
            let expect = |value: fn(f64) -> f64| {
                reference.integral(v, 1, value) / reference.integral(v, 1, |_| 1.0)
            };
            assert_near(features[2 * number + 1], expect(|h| h), 1e-4);
            if potential != Potential::Relu {
                assert_near(activities[2 * number + 1], expect(|h| f64::from(h > 0.0)), 1e-4);
            }
            let (share, found) =
                (reference.marginal(v) / partition, ends.chunks(5).filter(|end| end == v).count());
            assert_near(found as f64 / 12_000.0, share, 4.5 * (share / 12_000.0).sqrt());
        }
    }
}

#[test]
fn an_update_follows_the_gradient_of_the_penalised_likelihood() {
    let data = [0, 2, 4].map(|number| states()[number].clone());
    for (device, potential) in
        every_device().unwrap().iter().flat_map(|on| POTENTIALS.map(|own| (on, own)))
    {
        let (rbm, examples) = (potts(potential, device), Examples::new(upload(&data, device)));
        let before = Reference::of(&rbm);
        let config =
            ContrastiveConfig::default().chains(Some(20_000)).gibbs_steps(12).motif_penalty(0.5);
        let mut trainer =
            Contrastive::new(rbm, &examples.moments(), Pace::default().rate(0.1), config).unwrap();
        trainer.epoch(1, &examples).unwrap();
        let after = Reference::of(trainer.model());
        for (tensor, at) in
            (0..5).flat_map(|tensor| (0..before.1[tensor].len()).map(move |at| (tensor, at)))
        {
            let moved = |by: f64| {
                let mut model = before.clone();
                model.1[tensor][at] += by;
                model.objective(&data, 0.5)
            };
            let is_learned = tensor < 3 || potential == Potential::Drelu;
            let slope = if is_learned { (moved(1e-5) - moved(-1e-5)) / 2e-5 } else { 0.0 };
            assert_near(
                (after.1[tensor][at] - before.1[tensor][at]) / 0.1,
                slope,
                0.03 + 0.01 * slope.abs(),
            );
        }
    }
}

#[test]
fn a_linear_core_is_the_normal_distribution_of_its_rows_and_stays_finite() {
    for (device, potential) in
        every_device().unwrap().iter().flat_map(|on| POTENTIALS.map(|own| (on, own)))
    {
        let mixing = upload(&[vec![1.0, 0.8], vec![0.0, 0.6]], device);
        let noise =
            normal(Tensor::zeros([4000, 2], device), Tensor::ones([2], device), Stream::new(0));
        let examples = Examples::new(product(noise, mixing) + 3.0);
        let visible = Gaussian {
            learns_sigma: true,
            ..Gaussian::from_moments(&examples.moments()).with_sigma_times(0.3)
        };
        let (hidden, config) = (
            Continuous::new(potential, 3, device),
            EquilibriumConfig::default().chains(64).gibbs_steps(1),
        );
        let mut trainer =
            Equilibrium::new(visible, hidden, Pace::default().epochs(2).rate(0.05), config)
                .unwrap();
        for epoch in 1..=2 {
            trainer.epoch(epoch, &examples).unwrap();
            let grid = (0..120 * 120)
                .map(|at| [at / 120, at % 120].map(|step| f64::from(step) / 10.0 - 3.0).to_vec());
            let energies =
                doubles(trainer.model().free_energy(upload(&Vec::from_iter(grid), device)));
            let least = energies.iter().copied().fold(f64::MAX, f64::min);
            let log_partition =
                (energies.iter().map(|own| (least - own).exp()).sum::<f64>() / 100.0).ln() - least;
            assert_near(
                trainer.log_partition().unwrap(),
                log_partition,
                if epoch == 1 { 0.01 } else { 0.1 },
            );

            // The entropy of a normal distribution whose covariance has the determinant 0.36.
            let energy = doubles(trainer.model().free_energy(examples.all().inputs).mean())[0];
            assert_near(energy + log_partition, 1.0 + (std::f64::consts::TAU * 0.6).ln(), 0.05);
        }
    }
}
