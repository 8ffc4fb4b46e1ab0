//! The updates of likelihood training.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, every_device, uniform};
use harmonium_models::*;

use crate::{for_every_model, model, reference::*, units};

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
fn renewed_chains_remove_a_mode_that_persistent_chains_never_visit() {
    const WIDTH: usize = 40;
    let device = every_device().unwrap().remove(0);
    // The one hidden unit chooses between rows of mostly zeros and of mostly ones, which are
    // equally likely. The data and the chains are among the zeros.
    let bias = |units: usize, bias: f32| Bernoulli {
        bias: Param::from_tensor(Tensor::full([units], bias, &device)),
    };
    let rbm: Rbm = Rbm {
        weight: Param::from_tensor(Tensor::full([WIDTH, 1], 4.0, &device)),
        visible: bias(WIDTH, -2.0),
        hidden: bias(1, -2.0 * WIDTH as f32),
    };
    let zeros = rbm.sample_visible(Tensor::zeros([200, 1], &device), Stream::new(0));
    let examples = Examples::new(zeros);
    let share_of_ones = |renews: bool| {
        let config = ContrastiveConfig::default().least_updates(500).renews_chains(renews);
        let pace = Pace::default().batch(20).rate(0.02);
        let mut trainer = Contrastive::new(rbm.clone(), &examples.moments(), pace, config).unwrap();
        trainer.epoch(1, &examples).unwrap();
        let off_and_on = upload(&[vec![0.0], vec![1.0]], &device);
        let energies = doubles(trainer.model().hidden_free_energy(off_and_on));
        1.0 / (1.0 + (energies[1] - energies[0]).exp())
    };
    let [kept, renewed] = [false, true].map(share_of_ones);
    assert!(kept > 0.2 && renewed < 0.01, "{kept} and {renewed}");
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
