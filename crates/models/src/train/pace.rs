//! What every trainer shares: shuffled batches and a learning rate.

use harmonium_kernels::Stream;
use serde::{Deserialize, Serialize};

use crate::{
    Examples, ModelError,
    error::{require, require_some, require_strength},
};

/// How the learning rate changes over a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Schedule {
    /// It stays as it is, so a run can be extended as if it had been longer from the start.
    #[default]
    Constant,
    /// It falls in a straight line to zero.
    Linear,
    /// It falls to zero along half a cosine wave.
    Cosine,
}

/// The size and number of a trainer's steps.
#[derive(Clone, Copy, Debug, derive_setters::Setters)]
#[non_exhaustive]
pub struct Pace {
    /// The length of the run, over which the schedule unfolds. The default is 10.
    pub epochs: usize,
    /// The rows in each update. The default is 100.
    pub batch: usize,
    /// The learning rate at the start. The default is 0.01.
    pub rate: f32,
    /// How the rate changes.
    pub schedule: Schedule,
    /// Each update shrinks the weights by this times the rate. The default is 0.
    pub weight_decay: f32,
    /// The source of the shuffles and of all sampling.
    pub stream: Stream,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            epochs: 10,
            batch: 100,
            rate: 0.01,
            schedule: Schedule::Constant,
            weight_decay: 0.0,
            stream: Stream::new(0),
        }
    }
}

/// One update.
pub struct Step {
    /// Its number in the whole run, from 1.
    pub number: usize,
    pub rows: Vec<usize>,
    /// The scheduled rate. A short batch gets its share, so that every row weighs the same.
    pub rate: f32,
    pub stream: Stream,
    /// Whether to look for divergence afterwards. Looking reads from the device, so it is rare.
    pub is_checked: bool,
}

impl Pace {
    pub(crate) fn check(&self) -> Result<(), ModelError> {
        require_some(self.epochs, "epochs")?;
        require_some(self.batch, "batch")?;
        require(self.rate.is_finite() && self.rate > 0.0, "rate", "above zero", self.rate)?;
        require_strength(self.weight_decay, "weight-decay")
    }

    /// The updates of an epoch over so many rows.
    pub(crate) fn steps(self, epoch: usize, rows: usize) -> impl Iterator<Item = Step> {
        let order = self.stream.named("shuffle").at(epoch).permutation(rows);
        let batch = self.batch.min(rows).max(1);
        let batches = rows.div_ceil(batch);
        (0..batches).map(move |within| {
            let done = epoch.saturating_sub(1) * batches + within;
            let progress = (done as f64 / (self.epochs as f64 * batches as f64)).min(1.0) as f32;
            let decay = match self.schedule {
                Schedule::Constant => 1.0,
                Schedule::Linear => 1.0 - progress,
                Schedule::Cosine => (1.0 + (progress * std::f32::consts::PI).cos()) / 2.0,
            };
            let rows = order[within * batch..rows.min((within + 1) * batch)].to_vec();
            Step {
                number: done + 1,
                rate: self.rate * decay * (rows.len() as f32 / batch as f32),
                rows,
                stream: self.stream.named("step").at(done),
                is_checked: (batches - 1 - within).is_multiple_of(500),
            }
        })
    }

    /// The updates of an epoch that passes over the examples until it has made at least so many.
    /// Each comes with its pass's rows, which have equal weights.
    pub(crate) fn passes(
        self,
        epoch: usize,
        examples: &Examples,
        least: usize,
    ) -> impl Iterator<Item = (Step, Examples)> {
        let passes = least.div_ceil(examples.counted_rows().div_ceil(self.batch).max(1)).max(1);
        let (pace, before) =
            (self.epochs(self.epochs.saturating_mul(passes)), epoch.saturating_sub(1) * passes);
        (before + 1..=before + passes).flat_map(move |pass| {
            let drawn = examples.drawn(self.stream.named("rows").at(pass));
            pace.steps(pass, drawn.rows()).map(move |step| (step, drawn.clone()))
        })
    }

    pub(crate) fn diverged(&self, epoch: usize) -> ModelError {
        ModelError::Diverged { epoch, rate: self.rate }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_epoch_visits_each_row_once_and_weighs_them_alike() {
        let pace = Pace::default().batch(10).rate(1.0);
        let steps: Vec<Step> = pace.steps(1, 13).collect();
        assert_eq!(steps.iter().map(|step| step.rate).collect::<Vec<_>>(), [1.0, 0.3]);
        let mut rows: Vec<usize> = steps.iter().flat_map(|step| step.rows.clone()).collect();
        assert_ne!(rows[..10], pace.steps(2, 13).next().unwrap().rows);
        rows.sort();
        assert_eq!(rows, Vec::from_iter(0..13));
    }

    #[test]
    fn a_falling_schedule_is_at_half_way_in_the_middle() {
        for schedule in [Schedule::Linear, Schedule::Cosine] {
            let pace = Pace::default().epochs(4).rate(1.0).schedule(schedule);
            let rate = |epoch| pace.steps(epoch, 200).next().unwrap().rate;
            assert_eq!(rate(1), 1.0);
            assert!((rate(3) - 0.5).abs() < 1e-6 && rate(4) <= 0.25);
        }
    }
}
