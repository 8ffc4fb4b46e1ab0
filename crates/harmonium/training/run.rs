//! One layer's training, an epoch at a time.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use harmonium_kernels::to_vec;
use harmonium_models::{Examples, Layer, Tensors, Trainer};

use super::{monitor::Monitor, plan::LayerPlan};
use crate::{
    error::{Error, Result, require},
    model::{Epoch, History, Stage},
    settings::Keep,
    statistics::{completed, fixed_sample},
};

pub struct Run<'a> {
    plan: &'a LayerPlan,
    trainer: Box<dyn Trainer>,
    examples: &'a Examples,
    monitor: Monitor,
    pub history: History,
    /// The model after each epoch that may yet be kept.
    snapshots: BTreeMap<usize, Arc<dyn Layer>>,
}

impl<'a> Run<'a> {
    pub fn new(
        plan: &'a LayerPlan,
        trainer: Box<dyn Trainer>,
        examples: &'a Examples,
        monitor: Monitor,
    ) -> Self {
        Self {
            plan,
            trainer,
            examples,
            monitor,
            history: History::default(),
            snapshots: BTreeMap::new(),
        }
    }

    /// Goes back to where a saved stage left off.
    pub fn restore(&mut self, stage: &Stage) -> Result<()> {
        if !stage.can_resume() {
            return Err(Error::Cannot { task: "resume", reason: "its file holds no checkpoint" });
        }
        self.trainer.restore(&stage.checkpoint)?;
        self.history = stage.history.clone();
        self.snapshots.insert(stage.history.kept_epoch, Arc::clone(&stage.layer));
        for epoch in 1..=self.history.epochs.len() {
            let snapshot = stage.checkpoint.within(&snapshot_prefix(epoch));
            if !snapshot.0.is_empty() {
                self.snapshots.insert(epoch, stage.layer.with_tensors(&snapshot)?);
            }
        }
        Ok(())
    }

    pub fn is_done(&self) -> bool {
        self.plan.stopping.is_done(&self.history)
    }

    /// Trains for one epoch, and returns its measures and its model.
    pub fn epoch(&mut self) -> Result<(Epoch, Arc<dyn Layer>)> {
        let (number, start) = (self.history.epochs.len() + 1, Instant::now());
        let examples = match self.trainer.takes().weights {
            true => self.examples.clone(),
            false => self.examples.drawn(self.plan.method.pace.stream.named("rows").at(number)),
        };
        self.trainer.epoch(number, &examples)?;
        let (train_seconds, layer) = (start.elapsed().as_secs_f64(), self.trainer.layer());
        let (keep, log_partition) = (self.plan.stopping.keep, self.trainer.log_partition());
        let has_likelihood = keep == Keep::Likelihood || log_partition.is_some();
        let epoch = Epoch {
            validation_log_likelihood_nats: has_likelihood
                .then(|| self.monitor.log_likelihood(&*layer, log_partition))
                .flatten(),
            epoch: number,
            train_seconds,
            swap_rates: self.trainer.swap_rates(),
            ..self.monitor.measure(&*layer)
        };
        let can_keep = keep != Keep::Likelihood || epoch.validation_log_likelihood_nats.is_some();
        require(can_keep, "keep", "other than likelihood for a layer that is no RBM", keep)?;
        let can_keep = keep != Keep::Validation || epoch.validation_error.is_some();
        require(
            can_keep,
            "keep",
            "last or infomax for a layer that is no RBM or classifier",
            keep,
        )?;
        self.history.epochs.push(epoch.clone());

        self.snapshots.insert(number, Arc::clone(&layer));
        let (kept, needed) = self
            .plan
            .stopping
            .review(&self.history, &Vec::from_iter(self.snapshots.keys().copied()));
        self.history.kept_epoch = kept;
        self.snapshots.retain(|epoch, _| needed.contains(epoch));
        if self.is_done() {
            let finished = self.trainer.finish(&*self.snapshots[&kept], kept, self.examples)?;
            self.snapshots.extend(finished.map(|layer| (kept, layer)));
        }
        Ok((epoch, layer))
    }

    /// The kept model so far, with all that is needed to go on. At least one epoch has been run.
    pub fn stage(&self) -> Stage {
        let mut checkpoint: Tensors = self.trainer.state();
        for (&epoch, layer) in
            self.snapshots.iter().filter(|&(&epoch, _)| epoch != self.history.kept_epoch)
        {
            checkpoint.nest(&snapshot_prefix(epoch), layer.tensors());
        }
        Stage {
            layer: Arc::clone(&self.snapshots[&self.history.kept_epoch]),
            settings: self.plan.settings.clone(),
            history: self.history.clone(),
            checkpoint: Arc::new(checkpoint),
            fault: Arc::default(),
        }
    }

    /// Whether steps that were too long have driven the kept layer's units to certainty. Units that
    /// have not yet learned stay near a half, or near their sparsity target.
    fn is_saturated(&self) -> bool {
        let layer = &self.snapshots[&self.history.kept_epoch];
        let rows = completed(&**layer, &fixed_sample(self.examples, 1000));
        let shares = to_vec(layer.activities(rows.all().inputs).mean_dim(0));
        let is_certain = |share: &&f32| share.min(1.0 - **share) < 1e-3;
        self.plan.method.contrastive.sparsity.is_none()
            && 2 * shares.iter().filter(is_certain).count() >= shares.len()
    }

    /// Whether the kept layer's features vary more than probabilities can. Real units may stay
    /// above zero, and so count as dead, while their means say much.
    fn has_real_features(&self) -> bool {
        let layer = &self.snapshots[&self.history.kept_epoch];
        let rows = completed(&**layer, &fixed_sample(self.examples, 1000));
        to_vec(layer.encode(rows.all().inputs).var_bias(0))
            .into_iter()
            .any(|variance| variance > 0.25)
    }

    /// What the user should know about the finished layer.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.history.kept().is_some_and(|kept| kept.live_units == 0) && !self.has_real_features()
        {
            let advice = if self.is_saturated() {
                "they are stuck on or off, so lower `rate`"
            } else {
                self.plan.recipe.revive
            };
            warnings.push(format!(
                "no unit came alive, so the features hardly vary from row to row; {advice}"
            ));
        }
        let swap_rates = self.history.epochs.last().into_iter().flat_map(|last| &last.swap_rates);
        if let Some(rate) = swap_rates.copied().reduce(f32::min).filter(|&rate| rate < 0.1) {
            warnings.push(format!(
                "the least swap rate is {:.1}%, so chains hardly cross between temperatures; \
                 raise `temperatures`",
                rate * 100.0
            ));
        }
        warnings
    }
}

fn snapshot_prefix(epoch: usize) -> String {
    format!("epoch{epoch}.")
}
