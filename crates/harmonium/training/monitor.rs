//! The measurements after each epoch.

use burn::prelude::*;
use harmonium_info::UnitInformation;
use harmonium_kernels::{Stream, on_worker};
use harmonium_models::{Annealing, Effort, Examples, Generative, Layer};

use crate::{
    model::Epoch,
    statistics::{MEASURED_ROWS, completed, fixed_sample, observed},
};

/// The most rows that are reconstructed, which costs several times as much.
const RECONSTRUCTED_ROWS: usize = 1000;

/// Fixed samples of the rows, so that a change between epochs is a change in the model.
pub struct Monitor {
    training: Examples,
    held_out: Option<Examples>,
    /// What the held-out rows' mean log-likelihood gains in the units of the user's data.
    log_jacobian: f64,
}

impl Monitor {
    pub fn new(training: &Examples, held_out: Option<&Examples>, log_jacobian: f64) -> Self {
        Self {
            training: fixed_sample(training, MEASURED_ROWS),
            held_out: held_out.map(|rows| fixed_sample(rows, MEASURED_ROWS)),
            log_jacobian,
        }
    }

    /// The held-out rows' mean log-likelihood under an RBM. Unless ln Z is given, it is found here,
    /// by the same random numbers each time.
    pub fn log_likelihood(&self, layer: &dyn Layer, log_partition: Option<f64>) -> Option<f64> {
        let (rbm, held_out, stream) =
            (layer.generative()?, self.held_out.as_ref()?, Stream::new(0));
        on_worker(|| {
            let is_tiny = rbm.exact_terms() * (layer.inputs() * layer.units()) as f64 <= 2e9;
            let exact = || is_tiny.then(|| rbm.exact_log_partition().ok()).flatten();
            let log_partition = log_partition.or_else(exact).unwrap_or_else(|| {
                let rows = completed(layer, &fixed_sample(&self.training, RECONSTRUCTED_ROWS));
                let rows = rows.all().inputs;
                rbm.anneal(rows, Annealing::default().steps(2000), stream).log_partition
            });
            let states = rbm.visible_states();
            let inference = held_out.inference(Effort::QUICK, stream);
            let free_energy = mean(held_out, |rows, _| {
                let rows = observed(rows, &states, stream).0;
                match &inference {
                    Some(inference) => rbm.free_energy_of_known(rows, inference),
                    None => Some(rbm.free_energy(rows)),
                }
            })?;
            Some(self.log_jacobian - free_energy - log_partition)
        })
    }

    pub fn measure(&self, layer: &dyn Layer) -> Epoch {
        on_worker(|| {
            let training = completed(layer, &self.training);
            let held_out = self.held_out.as_ref().map(|rows| completed(layer, rows));
            let information =
                UnitInformation::of(training.chunks().map(|chunk| layer.activities(chunk.inputs)));
            let mut epoch = Epoch {
                ami_nats: information.ami_nats(),
                live_units: information.live_units(),
                ..Epoch::default()
            };
            if let Some(rbm) = layer.generative() {
                epoch.reconstruction_error = reconstruction_error(layer, rbm, &training);
            }
            match (&held_out, layer.generative()) {
                (Some(held_out), Some(rbm)) => {
                    let free_energy =
                        |rows: &Examples| mean(rows, |rows, _| Some(rbm.free_energy(rows)));
                    epoch.free_energy_gap_nats = free_energy(held_out)
                        .zip(free_energy(&training))
                        .map(|(held, seen)| held - seen);
                    epoch.validation_error = reconstruction_error(layer, rbm, held_out);
                }
                (Some(held_out), None) => {
                    epoch.validation_error = mean(held_out, |rows, labels| {
                        Some(
                            layer
                                .log_class_probabilities(rows)?
                                .argmax(1)
                                .not_equal(labels?.argmax(1))
                                .float()
                                .squeeze_dim(1),
                        )
                    });
                    epoch.validation_loss_nats = mean(held_out, |rows, labels| {
                        Some(
                            -(layer.log_class_probabilities(rows)? * labels?)
                                .sum_dim(1)
                                .squeeze_dim(1),
                        )
                    });
                }
                (None, _) => {}
            }
            epoch
        })
    }
}

fn reconstruction_error(layer: &dyn Layer, rbm: &dyn Generative, rows: &Examples) -> Option<f64> {
    mean(&fixed_sample(rows, RECONSTRUCTED_ROWS), |rows, _| {
        let difference = rbm.decode(layer.encode(rows.clone())) - rows;
        Some((difference.clone() * difference).mean_dim(1).squeeze_dim(1))
    })
}

/// The mean of a value that is computed for each row from it and its label.
fn mean(
    examples: &Examples,
    value: impl Fn(Tensor<2>, Option<Tensor<2>>) -> Option<Tensor<1>>,
) -> Option<f64> {
    let sums = examples
        .chunks()
        .map(|chunk| Some(value(chunk.inputs, chunk.labels)?.sum().into_scalar::<f64>()));
    Some(sums.sum::<Option<f64>>()? / examples.rows() as f64)
}
