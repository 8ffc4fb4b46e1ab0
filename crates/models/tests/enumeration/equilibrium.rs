//! Exact samples, and the ladder of a model that was trained as a distribution.

use std::any::Any;

use burn::prelude::*;
use harmonium_kernels::{Stream, every_device, matrix};
use harmonium_models::*;

use crate::{for_every_model, reference::*};

fn drawing(count: usize) -> Drawing {
    Drawing {
        count,
        sampling: Sampling::default().steps(300).temperatures(1),
        allows_exact: true,
        allows_ladder: true,
        from: None,
        given: Vec::new(),
    }
}

#[test]
fn exact_samples_have_the_exact_moments() {
    fn check<V: Units, H: BinaryUnits>(rbm: Rbm<V, H>, _: &Device) {
        let exact = Reference::of(&rbm);
        let (samples, log_partition) = rbm.sample_exactly(20_000, Stream::new(0)).unwrap();
        exact.assert_samples(samples);
        assert!((log_partition - exact.log_partition()).abs() < 1e-4);
    }
    for_every_model!(check);
}

#[test]
fn samples_given_a_column_follow_the_conditional_distribution() {
    fn check<V: Units, H: BinaryUnits>(rbm: Rbm<V, H>, _: &Device) {
        if matches!(rbm.visible.states(), States::OneHot { .. }) {
            return;
        }
        let expected = Reference::of(&rbm).expect(|v| v[0] == 1.0, |v| v[1]);
        for allows_exact in [true, false] {
            let wanted = Drawing { given: vec![(0, 1.0)], allows_exact, ..drawing(4000) };
            let drawn = Generative::draw(&rbm, &wanted, (&Tensors::default(), 0), Stream::new(0));
            let means = rbm.decode(drawn.unwrap().hidden).narrow(1, 1, 1);
            let found = means.mean().into_scalar::<f64>();
            assert!((found - expected).abs() < 0.04, "{found} for {expected}");
        }
    }
    for_every_model!(check);
}

const WIDTH: usize = 60;
const SHARES: [f64; 3] = [0.6, 0.3, 0.1];

/// Noisy copies of three patterns, which lie too far apart for a Gibbs chain to cross.
fn clusters(count: usize, device: &Device) -> Tensor<2> {
    let bit = |place: usize| {
        let cluster = [0, 0, 0, 0, 0, 0, 1, 1, 1, 2][place / WIDTH % 10];
        f32::from((place % 3 == cluster) != (Stream::new(5).uniform(place as u32) < 0.05))
    };
    matrix((0..count * WIDTH).map(bit).collect(), [count, WIDTH], device)
}

fn shares(rows: Tensor<2>) -> [f64; 3] {
    let (count, mut shares) = (rows.dims()[0], [0.0; 3]);
    for row in doubles(rows).chunks(WIDTH) {
        let ink = |&cluster: &usize| row.iter().skip(cluster).step_by(3).sum::<f64>() as usize;
        shares[(0..3).max_by_key(ink).unwrap()] += 1.0 / count as f64;
    }
    shares
}

#[test]
fn the_ladder_gives_the_exact_partition_function_and_keeps_far_clusters_in_proportion() {
    const EPOCHS: usize = 3;
    let device = every_device().unwrap().remove(0);
    let examples = Examples::new(clusters(500, &device));
    let pace = Pace::default().epochs(EPOCHS).rate(0.1).schedule(Schedule::Linear);
    let (visible, config) = (Bernoulli::from_moments(&examples.moments()), Default::default());
    let mut trainer =
        Equilibrium::new(visible, idle::<Bernoulli>(16, 0.5, &device), pace, config).unwrap();
    (1..=EPOCHS).for_each(|epoch| trainer.epoch(epoch, &examples).unwrap());
    let finished = trainer.finish(trainer.model(), EPOCHS, &examples).unwrap().unwrap();
    let (finished, state): (&dyn Any, _) = (&*finished, trainer.state());
    let rbm: &Rbm = finished.downcast_ref().unwrap();

    let (samples, log_partition) = rbm.sample_exactly(2000, Stream::new(0)).unwrap();
    let [forward, reverse] = [None, Some(samples.clone())].map(|rows| {
        let annealing = Annealing::default().runs(1000).steps(300);
        let along = rbm.anneal_along((&state, EPOCHS), rows, annealing, Stream::new(1));
        along.unwrap().unwrap().log_partition - log_partition
    });
    // The reverse estimate is a bound.
    assert!(forward.abs() < 0.15 && (-0.05..0.6).contains(&reverse), "{forward} {reverse}");

    let wanted = Drawing { allows_exact: false, ..drawing(2000) };
    let drawn = Generative::draw(rbm, &wanted, (&state, EPOCHS), Stream::new(2)).unwrap();
    assert!(drawn.method == Method::Ladder && drawn.has_mixed);
    for found in [samples, rbm.decode_sample(drawn.hidden, Stream::new(3))].map(shares) {
        assert!(found.iter().zip(SHARES).all(|(a, b)| (a - b).abs() < 0.05), "{found:?}");
    }

    // Without the ladder, chains stay in whichever cluster they first fall into.
    let stuck = Generative::draw(rbm, &wanted, (&Tensors::default(), 0), Stream::new(2)).unwrap();
    assert!(stuck.method == Method::Chains && !stuck.has_mixed);
}
