//! Estimates of the partition function.

use burn::prelude::*;
use harmonium_kernels::{Stream, every_device};
use harmonium_models::*;

use crate::{for_every_model, reference::*, units};

#[test]
fn annealing_agrees_with_the_exact_sum_in_both_directions() {
    fn check<V: Units, H: BinaryUnits>(rbm: Rbm<V, H>, device: &Device) {
        let exact = Reference::of(&rbm);
        let (rows, annealing) = (upload(&exact.draw(200), device), Annealing::default().steps(200));
        for estimate in [
            rbm.anneal(rows.clone(), annealing, Stream::new(0)),
            rbm.anneal_in_reverse(rows, annealing, Stream::new(0)),
        ] {
            assert!(
                estimate.log_partition_se < 0.03 && estimate.effective_sample_size > 80.0,
                "{estimate:?}"
            );
            assert!(
                (estimate.log_partition - exact.log_partition()).abs()
                    < 4.0 * estimate.log_partition_se + 0.01,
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
        let estimates = (0..400).map(|seed| {
            rbm.anneal(rows.clone(), Annealing::default().steps(60), Stream::new(seed))
        });
        estimates
            .filter(|estimate| {
                (estimate.log_partition - truth).abs() < 1.96 * estimate.log_partition_se
            })
            .count()
    }
    let device = every_device().unwrap().remove(0);
    for covered in [
        coverage::<Bernoulli>(units(20, &device), 2.0, &device),
        coverage::<Gaussian>(units(8, &device), 0.8, &device),
    ] {
        assert!((352..396).contains(&covered), "{covered} of 400");
    }
}
