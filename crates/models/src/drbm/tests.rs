use harmonium_kernels::{every_device, to_vec, uniform};

use super::*;
use crate::{
    Examples,
    tensors::{parameters, update_parameters},
    train::differentiate,
};

const SHAPE: [usize; 3] = [4, 3, 3];

fn model(objective: Objective, device: &Device) -> Drbm {
    let config = DrbmConfig::new(SHAPE[0], SHAPE[1], SHAPE[2]).objective(objective);
    let drbm = config.init(&Moments::constant(SHAPE[0], 0.5, device), 0.0, Stream::new(0));
    update_parameters(drbm, |position, values| {
        uniform([1, values.dims()[0]], Stream::new(position as u64), device).squeeze_dim::<1>(0)
            * 3.0
            - 1.5
    })
}

fn bits(number: usize, count: usize) -> Vec<f64> {
    (0..count).map(|bit| (number >> bit & 1) as f64).collect()
}

/// exp(−E(x, y, h)), from the definition.
fn weight(drbm: &Drbm) -> impl Fn(&[f64], usize, &[f64]) -> f64 + use<> {
    let p: Vec<Vec<f64>> = parameters(drbm)
        .into_iter()
        .map(|p| to_vec(p).into_iter().map(f64::from).collect())
        .collect();
    move |x, y, h| {
        let input = |j: usize| {
            p[4][j] + p[1][y * 3 + j] + (0..4).map(|i| x[i] * p[0][i * 3 + j]).sum::<f64>()
        };
        (p[3][y]
            + (0..4).map(|i| x[i] * p[2][i]).sum::<f64>()
            + (0..3).map(|j| h[j] * input(j)).sum::<f64>())
        .exp()
    }
}

#[test]
fn the_posterior_and_the_marginal_representation_match_enumeration() {
    for device in every_device().unwrap() {
        let mut drbm = model(Objective::Discriminative, &device);
        drbm.config.representation = Representation::Marginal;
        let (weight, rows) = (weight(&drbm), drbm.visible.states().list(0..16, &device));
        let posterior = to_vec(drbm.log_class_probabilities(rows.clone()).unwrap().exp());
        let encoded = to_vec(drbm.encode(rows));
        for x in 0..16 {
            let total = |keep: &dyn Fn(usize, usize) -> bool| -> f64 {
                (0..24)
                    .filter(|n| keep(n / 8, n % 8))
                    .map(|n| weight(&bits(x, 4), n / 8, &bits(n % 8, 3)))
                    .sum()
            };
            for k in 0..3 {
                assert!(
                    (f64::from(posterior[x * 3 + k]) - total(&|y, _| y == k) / total(&|_, _| true))
                        .abs()
                        < 1e-5
                );
                assert!(
                    (f64::from(encoded[x * 3 + k])
                        - total(&|_, h| h >> k & 1 == 1) / total(&|_, _| true))
                    .abs()
                        < 1e-5
                );
            }
        }
    }
}

#[test]
fn the_discriminative_gradient_is_the_one_that_autodiff_finds() {
    for device in every_device().unwrap() {
        let drbm = model(Objective::Discriminative, &device);
        let batch = Examples::new(uniform([5, 4], Stream::new(7), &device))
            .with_labels(&[0, 2, 1, 1, 0], 3)
            .batch(&[0, 1, 2, 3, 4]);
        let expected = differentiate(&drbm, batch.clone(), |drbm, batch| {
            Ok(-(drbm.log_class_probabilities(batch.inputs).unwrap() * batch.labels.unwrap()).sum()
                / 5.0)
        });
        for (found, expected) in
            drbm.gradient(batch, 0.0, Stream::new(0)).unwrap().into_iter().zip(expected.unwrap())
        {
            assert!((found - expected).abs().max().into_scalar::<f32>() < 1e-5);
        }
    }
}

#[test]
fn the_generative_gradient_vanishes_on_the_models_own_samples_and_only_there() {
    for device in every_device().unwrap() {
        let drbm = model(Objective::Generative, &device);
        let weight = weight(&drbm);
        let joint: Vec<f64> = (0..48)
            .map(|n| (0..8).map(|h| weight(&bits(n % 16, 4), n / 16, &bits(h, 3))).sum())
            .collect();
        let copies = |n: usize| (joint[n] / joint.iter().sum::<f64>() * 40_000.0).round() as usize;
        let largest = |draws: Vec<usize>| {
            let labels: Vec<usize> = draws.iter().map(|n| n / 16).collect();
            let rows = Examples::new(drbm.visible.states().list(0..16, &device))
                .select(draws.iter().map(|n| n % 16).collect());
            let batch = rows.with_labels(&labels, 3).batch(&Vec::from_iter(0..draws.len()));
            Tensor::cat(drbm.gradient(batch, 0.0, Stream::new(1)).unwrap(), 0)
                .abs()
                .max()
                .into_scalar::<f32>()
        };
        // A term lies within ±1, so the mean of 40,000 has a standard error under 0.005.
        assert!(largest((0..48).flat_map(|n| vec![n; copies(n)]).collect()) < 0.015);
        assert!(largest((0..48).cycle().take(40_000).collect()) > 0.1);
    }
}
