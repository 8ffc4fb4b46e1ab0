//! What a layer's trainer is built from.

use burn::tensor::Device;
use harmonium_kernels::Stream;
use harmonium_models::{
    Contrastive, ContrastiveConfig, Dense, Examples, HiddenUnits, ModelError, Moments, Pace, Rbm,
    Sites, Trainer, Units, idle,
};

use super::plan::LayerPlan;
use crate::{model::Input, settings::Settings};

/// What a layer's trainer is built from: its data, and the settings with their defaults filled in.
#[non_exhaustive]
pub struct LayerStart<'a> {
    /// The layer, from 1.
    pub number: usize,
    /// The settings in force, defaults included.
    pub settings: &'a Settings,
    /// The training rows, as this layer sees them.
    pub examples: &'a Examples,
    /// Their means and variances.
    pub moments: Moments,
    /// For the bottom layer of `mixed` and `potts`, how their columns make up units.
    pub sites: Option<Sites>,
    /// The number of hidden units.
    pub units: usize,
    /// The standard deviation of the first weights.
    pub weight_scale: f32,
    /// The batches and the rate.
    pub pace: Pace,
    /// The settings of likelihood training.
    pub contrastive: ContrastiveConfig,
    /// Where the tensors live.
    pub device: &'a Device,
    /// The layers that fine-tuning starts from.
    pub(super) trained: &'a [Dense],
}

impl<'a> LayerStart<'a> {
    pub(super) fn new(
        number: usize,
        plan: &'a LayerPlan,
        examples: &'a Examples,
        input: &'a Input,
    ) -> Self {
        Self {
            number,
            settings: &plan.settings,
            examples,
            moments: examples.moments(),
            units: plan.units,
            weight_scale: plan.weight_scale,
            pace: plan.method.pace,
            contrastive: plan.method.contrastive,
            sites: input.sites().filter(|_| number == 1),
            device: input.device(),
            trained: &[],
        }
    }

    /// The source of the first weights.
    pub fn weight_stream(&self) -> Stream {
        self.pace.stream.named("weights")
    }

    /// The trainer of an RBM with these visible units, and hidden units of type `H`.
    pub fn rbm<V: Units, H: HiddenUnits>(
        &self,
        visible: V,
    ) -> Result<Box<dyn Trainer>, ModelError> {
        let sparsity = self.contrastive.sparsity.filter(|sparsity| sparsity.strength > 0.0);
        let activity = sparsity.map_or(0.5, |sparsity| sparsity.target);
        self.rbm_of(visible, idle::<H>(self.units, activity, self.device))
    }

    /// The trainer of an RBM with these two layers.
    pub fn rbm_of<V: Units, H: HiddenUnits>(
        &self,
        visible: V,
        hidden: H,
    ) -> Result<Box<dyn Trainer>, ModelError> {
        let rbm = Rbm::new(visible, hidden, self.weight_scale, self.weight_stream());
        Ok(Box::new(Contrastive::new(rbm, &self.moments, self.pace, self.contrastive)?))
    }
}
