//! The settings of likelihood training.

use serde::{Deserialize, Serialize};

use crate::error::{ModelError, require, require_some, require_strength};

/// How the model's half of the gradient is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Sampler {
    /// Contrastive divergence: chains start at the batch. Good features, but a poor distribution.
    Cd,
    /// Persistent contrastive divergence: chains go on from where they were.
    #[default]
    Pcd,
    /// Persistent chains at several temperatures, for data with separated modes.
    Pt,
    /// No chains, but a sum over every state of up to 16 hidden units.
    Exact,
}

/// A pull on the hidden units towards being rarely on.
#[derive(Clone, Copy, Debug)]
pub struct Sparsity {
    /// The share of rows in which each unit should be on: ρ.
    pub target: f32,
    /// The strength of the pull: λ.
    pub strength: f32,
}

impl Sparsity {
    pub(crate) fn check(&self) -> Result<(), ModelError> {
        require(
            self.target > 0.0 && self.target < 1.0,
            "sparsity",
            "between 0 and 1",
            self.target,
        )?;
        require_strength(self.strength, "sparsity-strength")
    }
}

/// The settings of [`Contrastive`](crate::Contrastive). The default is plain PCD-1.
#[derive(Clone, Copy, Debug, derive_setters::Setters)]
#[non_exhaustive]
pub struct ContrastiveConfig {
    /// How the model's half of the gradient is estimated.
    pub sampler: Sampler,
    /// The Gibbs steps for each update. More give a better distribution, at that many times the
    /// cost.
    pub gibbs_steps: usize,
    /// The number of chains. The default is one for each row of a batch.
    pub chains: Option<usize>,
    /// The temperatures of parallel tempering: 10 by default. Add more if a swap rate is under 10%.
    pub temperatures: usize,
    /// The share of each update that is repeated in the next, from 0 to below 1.
    pub momentum: f32,
    /// Follows the gradient of the same model written with each unit's mean subtracted, which
    /// learns as well from inverted data as from the data itself.
    pub centred: bool,
    /// After each update, adds λ(ρ − mean probability) to the hidden biases, whatever the rate.
    pub sparsity: Option<Sparsity>,
    /// Under CD, ends each chain on the visible units' means and not on a sample. Values that vary
    /// less than bits do are otherwise drowned by the sampling noise.
    pub mean_field: bool,
    /// Samples each batch's values to states, so that the model fits the bits that are scored.
    pub sample_inputs: bool,
    /// A layer's parameters after its first, such as σ, reach the full rate only once the rate
    /// times the number of updates comes to this. Learned at once, σ explains the data before any
    /// weight can.
    pub warm_up: f32,
    /// λ in a penalty of λ/2 · Σᵤ (Σᵢ |wᵢᵤ|)² over the number of inputs, which leaves each hidden
    /// unit with few large weights.
    pub motif_penalty: f32,
    /// Takes steps by Adam, which real hidden units need. It has its own momentum.
    pub adam: bool,
    /// An epoch repeats its pass over the rows until it has made so many updates. The default is 1.
    pub least_updates: usize,
    /// Under PCD, replaces a tenth of the chains every 100 updates by chains that started from
    /// noise. Otherwise the model can gain a large mode, far from the data, that no chain visits.
    pub renews_chains: bool,
}

impl Default for ContrastiveConfig {
    fn default() -> Self {
        Self {
            sampler: Sampler::Pcd,
            gibbs_steps: 1,
            chains: None,
            temperatures: 10,
            momentum: 0.0,
            centred: false,
            sparsity: None,
            mean_field: false,
            sample_inputs: false,
            warm_up: 0.0,
            motif_penalty: 0.0,
            adam: false,
            least_updates: 1,
            renews_chains: false,
        }
    }
}

impl ContrastiveConfig {
    pub(crate) fn check(&self) -> Result<(), ModelError> {
        require_some(self.gibbs_steps, "gibbs-steps")?;
        require_some(self.chains.unwrap_or(1), "chains")?;
        require(self.temperatures >= 2, "temperatures", "at least 2", self.temperatures as f64)?;
        require(
            (0.0..1.0).contains(&self.momentum),
            "momentum",
            "at least 0 and below 1",
            self.momentum,
        )?;
        require_strength(self.motif_penalty, "motif-penalty")?;
        self.sparsity.as_ref().map_or(Ok(()), Sparsity::check)
    }
}
