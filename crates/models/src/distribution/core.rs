//! The core: an RBM with so few hidden units that its likelihood is fitted exactly.

use burn::prelude::*;
use harmonium_kernels::{Stream, Term, matrix, product, to_vec, vector};

use super::{
    lbfgs::minimise,
    metric::{Change, Metric},
};
use crate::{
    Encoder, HiddenUnits, Rbm, Units,
    likelihood::{log_sum_exp, to_doubles},
    tensors::{parameters, update_parameters},
    train::Phase,
    units::idle,
};

/// The steps of L-BFGS while σ is held.
const HELD_STEPS: usize = 100;
/// The steps that follow, with all parameters free.
const FREE_STEPS: usize = 200;

/// The steps between two draws of the blanks.
const STEPS_PER_DRAW: usize = 30;

pub struct Problem<'a, V, H> {
    /// The rows for a round, with any blanks drawn by the model so far.
    pub rows: &'a dyn Fn(&Rbm<V, H>, usize) -> Tensor<2>,
    pub has_blanks: bool,
    /// The mean log-likelihood loses this times ‖W‖²/2.
    pub penalty: f32,
}

impl<V: Units, H: HiddenUnits> Problem<'_, V, H> {
    /// The likeliest core of a model with so many hidden units: at most 12 of them, and fewer for
    /// wide rows, since each doubles the work. Blanks make this stochastic expectation
    /// maximisation.
    pub fn fit(&self, visible: V, units: usize, stream: Stream) -> Rbm<V, H> {
        let (width, device) = (visible.states().columns(), visible.devices().remove(0));
        let most = ((1usize << 22) / width).clamp(1 << 4, 1 << 12).ilog2() as usize;
        let even = idle(units.min(most), 0.5, &device);
        let start = Rbm::new(visible, even, 0.1, stream.named("weights"));
        let mut rounds = 0..;
        let mut run = |rbm: Rbm<V, H>, steps: usize| {
            let each = if self.has_blanks { STEPS_PER_DRAW } else { steps };
            rounds.by_ref().take(steps.div_ceil(each)).fold(rbm, |rbm, round| {
                let rows = (self.rows)(&rbm, if self.has_blanks { round } else { 0 });
                self.solve(rbm, rows, each)
            })
        };

        // Learned at once, σ explains the data before any weight can.
        let mut held = start.clone();
        held.visible.learns_sigma_mut().into_iter().for_each(|learns| *learns = false);
        let begun = parameters(&run(held, HELD_STEPS));
        run(update_parameters(start, |position, _| begun[position].clone()), FREE_STEPS)
    }

    fn solve(&self, rbm: Rbm<V, H>, rows: Tensor<2>, steps: usize) -> Rbm<V, H> {
        let (device, shape) = (rbm.device(), rbm.weight.dims());
        let floats = |values: &[f64]| Vec::from_iter(values.iter().map(|&value| value as f32));
        let at = |mut point: &[f64]| {
            update_parameters(rbm.clone(), |_, old| {
                let own;
                (own, point) = point.split_at(old.dims()[0]);
                vector(floats(own), &device)
            })
        };
        let (weights, count) = (shape[0] * shape[1], rows.dims()[0]);
        let decay = f64::from(self.penalty);
        let function = |point: &[f64]| {
            let rbm = at(point);
            let (log_partition, mut gradient) = model_means(&rbm);
            let input = rbm.hidden_input(rows.clone());
            let free_energies = rbm.free_energy_from(rows.clone(), input.clone());
            let data = means(&rbm, &Phase::from_input(&rbm, rows.clone(), input));
            gradient.iter_mut().zip(data).for_each(|(model, data)| *model -= data);
            let mut value = to_doubles(free_energies).iter().sum::<f64>() / count as f64;
            for (gradient, weight) in gradient.iter_mut().zip(&point[..weights]) {
                *gradient += decay * weight;
                value += decay * weight * weight / 2.0;
            }
            (value + log_partition, gradient)
        };

        let metric = Metric::new(&rbm, rows.clone().narrow(0, 0, count.min(2000)));
        // Where the weights start, and each layer's first parameter.
        let starts = [0, weights, weights + shape[0] * parameters(&rbm.visible).len()];
        let shaped = |values: &[f64]| {
            let part = |start: usize, shape: [usize; 2]| {
                matrix(floats(&values[start..][..shape[0] * shape[1]]), shape, &device)
            };
            let inputs = [0, 1].map(|side| part(starts[side + 1], [1, shape[side]]));
            let Change { weight, inputs: [visible, hidden] } =
                metric.step(Change { weight: part(0, shape), inputs });
            let mut shaped = values.to_vec();
            for (start, part) in starts.into_iter().zip([weight, visible, hidden]) {
                shaped[start..]
                    .iter_mut()
                    .zip(to_vec(part))
                    .for_each(|(old, new)| *old = new.into());
            }
            shaped
        };
        at(&minimise(
            function,
            shaped,
            parameters(&rbm).into_iter().flat_map(to_doubles).collect(),
            steps,
        ))
    }
}

/// A phase's mean derivative of −energy by every parameter, in their order.
fn means<V: Units, H: HiddenUnits>(rbm: &Rbm<V, H>, phase: &Phase) -> Vec<f64> {
    let Term { scale, left, right } = phase.correlation(1.0);
    let mut all = Vec::from_iter(to_vec(product(left, right) * scale).into_iter().map(f64::from));
    let layers = [
        (parameters(&rbm.visible), phase.visible_gradients.clone()),
        (parameters(&rbm.hidden), phase.hidden_gradients(rbm)),
    ];
    for (parameters, gradients) in layers {
        for (position, values) in parameters.iter().enumerate() {
            let mean = gradients.get(position).map(|rows| phase.mean(rows));
            all.extend(to_doubles(mean.unwrap_or_else(|| values.zeros_like())));
        }
    }
    all
}

/// ln Z and its gradient, from every hidden state.
fn model_means<V: Units, H: HiddenUnits>(rbm: &Rbm<V, H>) -> (f64, Vec<f64>) {
    let (mut log_sums, mut parts) = (Vec::new(), Vec::new());
    for hidden in rbm.hidden.states().chunks(rbm.inputs(), &rbm.device()) {
        let (phase, log_weights) = Phase::exact(rbm, hidden);
        log_sums.push(log_sum_exp(&to_doubles(log_weights)));
        parts.push(means(rbm, &phase));
    }
    let (log_partition, mut gradient) = (log_sum_exp(&log_sums), vec![0.0; parts[0].len()]);
    for (log_sum, part) in log_sums.into_iter().zip(parts) {
        let share = (log_sum - log_partition).exp();
        gradient.iter_mut().zip(part).for_each(|(sum, mean)| *sum += share * mean);
    }
    (log_partition, gradient)
}
