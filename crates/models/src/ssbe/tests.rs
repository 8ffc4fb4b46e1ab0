use harmonium_kernels::{every_device, to_vec, uniform};

use super::*;
use crate::{Examples, train::differentiate};

const LABELS: [usize; 6] = [0, 1, 2, 1, 0, 0];
const SPARSITY: Sparsity = Sparsity { target: 0.2, strength: 0.05 };

/// The mean of H(Y | I) over all pairs of four units, by enumeration, plus both penalties.
fn objective(parameters: &[f64], x: &[f32], independence: f64) -> f64 {
    let p = |row: usize, unit: usize| {
        let logit = parameters[8 + unit]
            + (0..2).map(|i| f64::from(x[row * 2 + i]) * parameters[i * 4 + unit]).sum::<f64>();
        1.0 / (1.0 + (-logit).exp())
    };
    let mut total = 0.0;
    for (a, b) in [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)] {
        for state in 0..4 {
            let likelihood = |row, unit, on| if on { p(row, unit) } else { 1.0 - p(row, unit) };
            let mut joint = [0.0; 3];
            for (row, &label) in LABELS.iter().enumerate() {
                joint[label] +=
                    likelihood(row, a, state & 1 == 1) * likelihood(row, b, state & 2 == 2) / 6.0;
            }
            total -=
                joint.iter().map(|q| q * (q / joint.iter().sum::<f64>()).ln()).sum::<f64>() / 6.0;
        }
    }
    for (a, b) in [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)] {
        for class in 0..3 {
            let rows = Vec::from_iter((0..6).filter(|&row| LABELS[row] == class));
            let mean = |of: &dyn Fn(usize) -> f64| {
                rows.iter().map(|&row| of(row)).sum::<f64>() / rows.len() as f64
            };
            let [m, n] = [a, b].map(|unit| mean(&|row| p(row, unit)));
            let covariance = mean(&|row| (p(row, a) - m) * (p(row, b) - n));
            let squared = covariance.powi(2) / (m * (1.0 - m) + 1e-3) / (n * (1.0 - n) + 1e-3);
            total += independence * rows.len() as f64 / 6.0 * squared / 2.0 / 6.0;
        }
    }
    let activity = |unit| (0..6).map(|row| p(row, unit)).sum::<f64>() / 6.0;
    total
        + 0.05
            * (0..4)
                .map(activity)
                .map(|q| 0.2 * (0.2 / q).ln() + 0.8 * (0.8 / (1.0 - q)).ln())
                .sum::<f64>()
}

#[test]
fn the_mean_gradient_matches_finite_differences_of_the_enumerated_objective() {
    const DRAWS: usize = 600;
    let cases = every_device().unwrap().into_iter().flat_map(|on| [(on.clone(), 0.0), (on, 3.0)]);
    for (device, independence) in cases {
        let ssbe = SsbeConfig::new(2, 4).init(1.5, Stream::new(1), &device);
        let x = uniform([6, 2], Stream::new(2), &device) * 4.0 - 2.0;
        let batch = Examples::new(x.clone()).with_labels(&LABELS, 3).batch(&[0, 1, 2, 3, 4, 5]);
        let loss = SubsetLoss::default()
            .subset_size(2)
            .sparsity(Some(SPARSITY))
            .independence(independence);
        let draws = (0..DRAWS).map(|draw| {
            let gradient = differentiate(&ssbe, batch.clone(), |ssbe, batch| {
                ssbe.surrogate(batch, loss, Stream::new(3).at(draw))
            });
            Tensor::cat(gradient.unwrap(), 0)
        });
        let (variance, mean) = Tensor::stack::<2>(draws.collect(), 0).var_mean(0);

        let parameters: Vec<f64> = to_vec(Tensor::cat(crate::tensors::parameters(&ssbe), 0))
            .into_iter()
            .map(f64::from)
            .collect();
        let (x, mut clear) = (to_vec(x), 0);
        for (index, (mean, variance)) in to_vec(mean).into_iter().zip(to_vec(variance)).enumerate()
        {
            let moved = |by: f64| {
                let mut parameters = parameters.clone();
                parameters[index] += by;
                objective(&parameters, &x, independence.into())
            };
            let (exact, error) =
                ((moved(1e-5) - moved(-1e-5)) / 2e-5, (f64::from(variance) / DRAWS as f64).sqrt());
            assert!(
                (f64::from(mean) - exact).abs() < 4.0 * error,
                "parameter {index}: {mean} for {exact}"
            );
            clear += usize::from(exact.abs() > 8.0 * error);
        }
        assert!(clear >= 6, "the test has too little power");
    }
}
