//! From a layer's plan and its data to its trainer.

use burn::tensor::Device;
use harmonium_models::{
    Bernoulli, BinaryUnits, Contrastive, ContrastiveConfig, DrbmConfig, Examples, Gaussian,
    ModelError, Moments, Pace, Rbm, Sampler, SsbeConfig, SubsetLoss, Trainer, Units,
};

use super::plan::LayerPlan;
use crate::{ModelKind, Settings};

impl LayerPlan {
    pub fn start<'a>(
        &'a self,
        number: usize,
        examples: &'a Examples,
        device: &'a Device,
    ) -> LayerStart<'a> {
        let Self { units, pace, weight_scale, mut contrastive, .. } = *self;
        let moments = examples.moments();
        let as_bits = moments.mean.clone() * (1f32 - moments.mean.clone());
        let is_faint =
            || (moments.variance.clone() - as_bits * 0.4).sum().into_scalar::<f32>() < 0.0;
        let may_choose =
            self.kind == ModelKind::Rbm && number == 1 && contrastive.sampler == Sampler::Cd;
        contrastive.mean_field =
            self.settings.mean_field.unwrap_or_else(|| may_choose && is_faint());
        let settings = &self.settings;
        LayerStart {
            number,
            settings,
            examples,
            moments,
            units,
            weight_scale,
            pace,
            contrastive,
            device,
        }
    }

    /// The trainer of a built-in kind.
    pub fn trainer(&self, start: &LayerStart<'_>) -> Result<Box<dyn Trainer>, ModelError> {
        let (settings, width, stream) =
            (&self.settings, start.examples.width(), start.pace.stream.named("weights"));
        match self.kind {
            ModelKind::Rbm => start.rbm::<_, Bernoulli>(Bernoulli::from_moments(&start.moments)),
            ModelKind::Grbm => {
                let visible = Gaussian::from_moments(&start.moments)
                    .with_sigma_times(settings.sigma.unwrap_or(1.0) as f32);
                start.rbm::<_, Bernoulli>(Gaussian {
                    learns_sigma: settings.learn_sigma == Some(true),
                    ..visible
                })
            }
            ModelKind::Drbm => {
                let config = DrbmConfig::new(
                    width,
                    self.units,
                    start.examples.classes().ok_or(ModelError::NoLabels)?,
                )
                .objective(settings.objective.unwrap_or_default())
                .representation(settings.representation.unwrap_or_default());
                let drbm = config.init(&start.moments, self.weight_scale, stream);
                Ok(Box::new(drbm.trainer(self.pace, settings.alpha.unwrap_or(0.0) as f32)?))
            }
            ModelKind::Ssbe => {
                let loss = SubsetLoss::default()
                    .subset_size(settings.subset_size.unwrap_or(1))
                    .sparsity(self.contrastive.sparsity);
                let ssbe = SsbeConfig::new(width, self.units).init(
                    self.weight_scale,
                    stream,
                    start.device,
                );
                Ok(Box::new(ssbe.trainer(self.pace, loss)?))
            }
        }
    }
}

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
}

impl LayerStart<'_> {
    /// The trainer of an RBM with these visible units, and hidden units of type `H`.
    pub fn rbm<V: Units, H: BinaryUnits>(
        &self,
        visible: V,
    ) -> Result<Box<dyn Trainer>, ModelError> {
        let activity = self
            .contrastive
            .sparsity
            .filter(|sparsity| sparsity.strength > 0.0)
            .map_or(0.5, |sparsity| sparsity.target);
        let hidden = H::from_moments(&Moments::constant(
            self.units,
            H::OFF + activity * (H::ON - H::OFF),
            self.device,
        ));
        let rbm = Rbm::new(visible, hidden, self.weight_scale, self.pace.stream.named("weights"));
        Ok(Box::new(Contrastive::new(rbm, &self.moments, self.pace, self.contrastive)?))
    }
}
