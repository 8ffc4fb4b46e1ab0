//! What was measured after each epoch.

use serde::{Deserialize, Serialize};

/// The measures after one epoch. They are taken on up to 10,000 of the rows, always the same ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// Its number, from 1.
    pub epoch: usize,
    /// The time that its updates took, without these measurements.
    pub train_seconds: f64,
    /// The sum of each unit's mutual information with the data.
    pub ami_nats: f64,
    /// The units that say something about the data.
    pub live_units: usize,
    /// For an RBM, the mean squared difference between a scaled value and its reconstruction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reconstruction_error: Option<f64>,
    /// For an RBM, the held-out rows' mean free energy less the training rows'. It grows with
    /// overfitting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub free_energy_gap_nats: Option<f64>,
    /// On the held-out rows: a DRBM's share of wrong classes, or an RBM's reconstruction error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation_error: Option<f64>,
    /// On the held-out rows, a DRBM's mean −ln p(class | row).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation_loss_nats: Option<f64>,
    /// The held-out rows' mean ln p(row), in the units of the user's data. Unless the model is
    /// small, it rests on a quick estimate of Z, and choosing by it flatters the kept epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation_log_likelihood_nats: Option<f64>,
    /// Under parallel tempering, the swap rate of each pair of temperatures, from the coldest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub swap_rates: Vec<f32>,
}

/// A layer's training.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct History {
    /// The epoch whose parameters the layer has. It is 0 for an imported layer.
    pub kept_epoch: usize,
    /// Every epoch that was run.
    pub epochs: Vec<Epoch>,
}

impl History {
    /// The measures of the kept epoch.
    pub fn kept(&self) -> Option<&Epoch> {
        self.epochs.get(self.kept_epoch.checked_sub(1)?)
    }

    /// The AMI of each epoch.
    pub fn ami_curve(&self) -> Vec<f64> {
        self.epochs.iter().map(|epoch| epoch.ami_nats).collect()
    }
}
