//! The fast Gibbs sweep, at every width of vector. The width belongs to the whole process, so these
//! checks have a program of their own, and take turns.

#[expect(dead_code, reason = "the enumeration tests use the rest")]
#[path = "enumeration/reference.rs"]
mod reference;

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, Vectors, every_device, matrix, to_vec, vector};
use harmonium_models::*;
use reference::*;

#[test]
fn the_sweep_is_right_at_every_width() {
    let devices = every_device().unwrap();
    for vectors in [Vectors::Scalar, Vectors::Avx2, Vectors::Widest] {
        vectors.limit();
        for device in &devices {
            keeps_the_distribution(device);
            takes_the_steps_of_the_portable_path(device);
        }
        is_corrected_to_the_true_weights(&devices[0]);
        does_not_depend_on_the_threads(&devices[0]);
    }
}

fn rbm(weights: Vec<f32>, [visible, hidden]: [Vec<f32>; 2], device: &Device) -> Rbm {
    let weight = Param::from_tensor(matrix(weights, [visible.len(), hidden.len()], device));
    let layer = |bias| Bernoulli { bias: Param::from_tensor(vector(bias, device)) };
    Rbm { weight, visible: layer(visible), hidden: layer(hidden) }
}

fn noise(count: usize, name: &str) -> Vec<f32> {
    (0..count as u32).map(|place| Stream::new(0).named(name).normal(place)).collect()
}

/// Weights that are on the grid already, between layers of several strips.
fn on_the_grid(device: &Device) -> Rbm {
    let weights = noise(330 * 70, "weights").into_iter().map(|w| (w * 40.0).round() / 128.0);
    rbm(weights.collect(), [noise(330, "visible"), noise(70, "hidden")], device)
}

/// The first hidden unit is tied to five of six visible ones. At 30 its field passes 16 bits, and
/// at 70 a weight does.
fn keeps_the_distribution(device: &Device) {
    for tie in [0.0, 3.0, 30.0, 70.0] {
        let mut weights = noise(6 * HIDDEN, "weights");
        let [mut visible, mut hidden] = [noise(6, "visible"), noise(HIDDEN, "hidden")];
        for unit in 0..5 {
            weights[unit * HIDDEN] += tie;
            visible[unit] -= tie / 2.0;
            hidden[0] -= tie / 2.0;
        }
        let rbm = rbm(weights, [visible, hidden], device);
        let exact = Reference::of(&rbm);
        assert!((0.02..0.98).contains(&exact.expect(|_| true, |v| v[0])));
        exact.assert_samples(rbm.gibbs(upload(&exact.draw(10_000), device), 8, Stream::new(0)));
    }
}

fn takes_the_steps_of_the_portable_path(device: &Device) {
    let (rbm, stream) = (on_the_grid(device), Stream::new(5));
    let start = rbm.sample_visible(Tensor::zeros([40, 70], device), Stream::new(1));
    let portable = (0..6).fold(start.clone(), |visible, step| {
        rbm.sample_visible(rbm.sample_hidden(visible, stream.at(step)), stream.at(step))
    });
    let gaps = to_vec((rbm.gibbs(start, 6, stream) - portable).abs().sum_dim(1));
    // A random number can fall between two roundings of one probability, which parts that chain.
    assert!(gaps.iter().filter(|&&gap| gap > 0.0).count() <= 1, "{gaps:?}");
}

/// A large weight makes the grid coarse, and then 600 small ones are all rounded down to zero.
fn is_corrected_to_the_true_weights(device: &Device) {
    let mut weights = vec![0.0009; 601];
    weights[0] = -20.0;
    let rbm = rbm(weights, [vec![6.0; 601], vec![6.0]], device);
    let uncorrected = Rbm {
        weight: rbm.weight.clone().map(|weight| (weight * 512.0).round() / 512.0),
        ..rbm.clone()
    };
    let truth = rbm.exact_log_partition().unwrap();
    assert!(truth - uncorrected.exact_log_partition().unwrap() > 0.2);

    let hidden = harmonium_kernels::bernoulli(Tensor::full([400, 1], 0.63, device), Stream::new(0));
    let (rows, annealing) =
        (rbm.sample_visible(hidden, Stream::new(1)), Annealing::default().runs(400).steps(300));
    for estimate in [
        rbm.anneal(rows.clone(), annealing, Stream::new(2)),
        rbm.anneal_in_reverse(rows, annealing, Stream::new(3)),
    ] {
        assert!((estimate.log_partition - truth).abs() < 0.1, "{estimate:?} for {truth}");
    }
}

fn does_not_depend_on_the_threads(device: &Device) {
    let (rbm, stream) = (on_the_grid(device), Stream::new(0));
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let sampling = Sampling::default().steps(6).temperatures(3);
            let rows = rbm.sample_visible(rbm.sample_chains(70, sampling, stream).0, stream);
            let estimate = rbm.anneal(rows.clone(), Annealing::default().steps(5), stream);
            (to_vec(rows), estimate.log_partition)
        })
    });
    assert_eq!(one, three);
}
