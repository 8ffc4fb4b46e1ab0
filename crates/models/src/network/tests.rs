use harmonium_kernels::{every_device, to_vec, uniform};

use super::*;
use crate::{Examples, tensors::parameters, train::differentiate};

const LABELS: [usize; 4] = [0, 2, 1, 0];

/// The mean of −ln p(class | row) for a network of 2, 3 and 2 units and 3 classes, in plain loops.
fn objective(mut parameters: &[f64], x: &[f32]) -> f64 {
    let mut rows = Vec::from_iter(x.chunks(2).map(|row| vec![row[0].into(), row[1].into()]));
    for (outputs, is_head) in [(3, false), (2, false), (3, true)] {
        let weights = parameters.split_off(..rows[0].len() * outputs).unwrap();
        let biases = parameters.split_off(..outputs).unwrap();
        for row in &mut rows {
            let output = |unit: usize| {
                let terms = row.iter().zip(weights.chunks(outputs)).map(|(x, w)| x * w[unit]);
                let logit = biases[unit] + terms.sum::<f64>();
                if is_head { logit.exp() } else { 1.0 / (1.0 + (-logit).exp()) }
            };
            *row = (0..outputs).map(output).collect();
        }
    }
    let loss = |(odds, label): (&Vec<f64>, usize)| (odds.iter().sum::<f64>() / odds[label]).ln();
    rows.iter().zip(LABELS).map(loss).sum::<f64>() / 4.0
}

#[test]
fn the_gradient_matches_finite_differences() {
    for device in every_device().unwrap() {
        let blank = |[inputs, units]: [usize; 2]| {
            Dense::new(Tensor::zeros([inputs, units], &device), Tensor::zeros([units], &device))
        };
        let network = Network::new([[2, 3], [3, 2]].map(blank).into(), 3, 1.0, Stream::new(0))
            .with_random_layers(Tensor::full([2], 0.5, &device), Stream::new(1));
        let x = uniform([4, 2], Stream::new(2), &device);
        let batch = Examples::new(x.clone()).with_labels(&LABELS, 3).all();
        let found = differentiate(&network, batch, |network, batch| {
            network.loss(batch, 0.0, Stream::new(0))
        });

        let (start, x) = (to_vec(Tensor::cat(parameters(&network), 0)), to_vec(x));
        for (index, found) in to_vec(Tensor::cat(found.unwrap(), 0)).into_iter().enumerate() {
            let moved = |by: f64| {
                let mut parameters = Vec::from_iter(start.iter().copied().map(f64::from));
                parameters[index] += by;
                objective(&parameters, &x)
            };
            let exact = (moved(1e-5) - moved(-1e-5)) / 2e-5;
            assert!((f64::from(found) - exact).abs() < 1e-5, "{index}: {found} for {exact}");
        }

        let loaded = Network::load(network.config(), &Tensors::of(&network), &device).unwrap();
        assert_eq!(Tensors::of(&loaded), Tensors::of(&network));
    }
}

#[test]
fn dropout_zeroes_its_share_and_keeps_the_mean() {
    for device in every_device().unwrap() {
        let ones = Tensor::<2>::ones([100, 100], &device).autodiff();
        let values = to_vec(dropped(ones, 0.3, Stream::new(0)));
        let zeros = values.iter().filter(|&&value| value == 0.0).count();
        assert!(zeros.abs_diff(3000) < 200, "{zeros}");
        assert!((values.iter().sum::<f32>() / 1e4 - 1.0).abs() < 0.03);
    }
}
