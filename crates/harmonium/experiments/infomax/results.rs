//! What the a-infomax experiment measures.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    model::{History, Model},
    settings::Settings,
};

/// The paper's values of θ.
pub const THETAS: [f64; 5] = [-1.5, -0.7, 0.0, 0.7, 1.5];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Accuracy {
    pub training: f64,
    pub test: f64,
}

/// One training run, and what was measured along it.
#[derive(Serialize)]
pub struct Trajectory {
    pub seed: u64,
    pub history: History,
    /// By epoch.
    pub accuracies: BTreeMap<usize, Accuracy>,
    /// The epoch that each θ picks.
    pub chosen: [usize; 5],
    /// The model at each epoch that was measured.
    #[serde(skip)]
    pub models: BTreeMap<usize, Model>,
}

#[derive(Serialize)]
pub struct Variant {
    pub name: String,
    #[serde(skip)]
    pub settings: Settings,
    pub runs: Vec<Trajectory>,
}

/// The test accuracy of each control, for each seed.
#[derive(Default, Serialize)]
pub struct Controls {
    pub random_patches: Vec<f64>,
    pub omp1: Vec<f64>,
}
