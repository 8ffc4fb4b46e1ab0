//! When a layer's training ends, and which epoch is kept. Both follow from the history alone, so a
//! resumed run decides as an unbroken one does.

use harmonium_info::Infomax;

use crate::{model::History, settings::Keep};

#[derive(Clone, Copy)]
pub struct Stopping {
    pub keep: Keep,
    pub infomax: Infomax,
    pub patience: Option<usize>,
    pub epochs: usize,
}

impl Stopping {
    pub fn is_done(&self, history: &History) -> bool {
        let run = history.epochs.len();
        let is_out_of_patience = |patience: usize| match self.keep {
            Keep::Validation | Keep::Likelihood => run - history.kept_epoch >= patience,
            // AMI can lie flat for a long time before the first unit comes alive.
            _ => {
                history.epochs.iter().any(|epoch| epoch.live_units > 0)
                    && self.infomax.is_done(&history.ami_curve(), patience)
            }
        };
        run >= self.epochs || self.patience.is_some_and(is_out_of_patience)
    }

    /// Of the epochs whose snapshots are `held`, the one to keep now and all that may yet be kept.
    pub fn review(&self, history: &History, held: &[usize]) -> (usize, Vec<usize>) {
        let latest = history.epochs.len();
        let kept = match self.keep {
            Keep::Last => latest,
            Keep::Infomax => {
                let (curve, held) = (history.ami_curve(), held.to_vec());
                return (
                    self.infomax.choose(&curve, held.clone()).unwrap_or(latest),
                    self.infomax.worth_keeping(&curve, &held),
                );
            }
            Keep::Likelihood => {
                let nats = |epoch: usize| history.epochs[epoch - 1].validation_log_likelihood_nats;
                let better = |best, epoch| if nats(epoch) > nats(best) { epoch } else { best };
                held.iter().copied().reduce(better).unwrap_or(latest)
            }
            Keep::Validation => {
                let errors = |epoch: usize| {
                    (
                        history.epochs[epoch - 1].validation_error,
                        history.epochs[epoch - 1].validation_loss_nats,
                    )
                };
                held.iter()
                    .copied()
                    .reduce(|best, epoch| if errors(epoch) < errors(best) { epoch } else { best })
                    .unwrap_or(latest)
            }
        };
        (kept, vec![kept])
    }
}
