//! Energies, conditionals and samples.

use burn::prelude::*;
use harmonium_kernels::Stream;
use harmonium_models::*;

use crate::{for_every_model, reference::*};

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
