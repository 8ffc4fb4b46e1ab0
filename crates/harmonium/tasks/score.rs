//! How likely the data is under a model.

use std::path::Path;

use harmonium_data::{Dataset, Ids, write_rows};
use harmonium_kernels::{Stream, on_worker, to_array, to_vec};
use harmonium_models::{Annealing, Effort, Estimate, Examples, Generative};
use ndarray::Array2;
use serde::Serialize;

use super::{
    baseline::Baseline,
    partition::{bracket, typical},
};
use crate::{
    error::{Error, Result, require},
    limits::check_matrix,
    model::{Model, Stage},
    settings::{Estimator, ScoreSettings},
    statistics::{completed, mean_and_error, observed},
};

/// Fewer rows than this can fall short of the baseline by chance.
const ENOUGH_ROWS: usize = 30;

const NO_SUMS: Error = Error::Cannot {
    task: "score rows with blanks",
    reason: "its visible units have no `log_terms`",
};

/// A model's likelihood. Each `_se` is the standard error of the estimate before it, and each
/// likelihood is a mean over the rows, in the units of the user's data.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The estimator that was used.
    pub estimator: Estimator,
    /// ln Z.
    pub log_partition: Option<f64>,
    /// See `log_partition`. It is 0 for the exact sum.
    pub log_partition_se: Option<f64>,
    /// A 95% interval for ln Z.
    pub log_partition_interval: Option<[f64; 2]>,
    /// The number of equally weighted annealing runs that would be as informative.
    pub effective_sample_size: Option<f64>,
    /// The mean of ln p(row).
    pub log_likelihood_nats: Option<f64>,
    /// From both the spread of the rows and the error of ln Z.
    pub log_likelihood_nats_se: Option<f64>,
    /// ln Z by annealing in reverse, which tends to be too high.
    pub reverse_log_partition: Option<f64>,
    /// See `reverse_log_partition`.
    pub reverse_log_partition_se: Option<f64>,
    /// The likelihood with that ln Z, which tends to be too low.
    pub reverse_log_likelihood_nats: Option<f64>,
    /// The mean pseudo-log-likelihood.
    pub pseudo_log_likelihood_nats: Option<f64>,
    /// See `pseudo_log_likelihood_nats`.
    pub pseudo_log_likelihood_nats_se: Option<f64>,
    /// The baseline: independent units, fitted to the training rows. A model that does not record
    /// those has them fitted to the rows being scored, and a notice says so.
    pub independent_log_likelihood_nats: f64,
    /// A stronger baseline: a mixture of up to ten sets of independent units, if the model records
    /// one.
    pub mixture_log_likelihood_nats: Option<f64>,
    /// Each row's own score, in input order. The lowest are the outliers.
    #[serde(skip)]
    pub row_scores: Vec<f64>,
    /// What was done to the data.
    pub notices: Vec<String>,
    /// Reasons to doubt the estimate.
    pub warnings: Vec<String>,
    #[serde(skip)]
    ids: Option<Ids>,
}

impl Score {
    /// Writes each row's score to a `.csv` or `.npy` file.
    pub fn save_rows(&self, path: impl AsRef<Path>) -> Result<()> {
        let name = if self.estimator == Estimator::Pseudo {
            "pseudo_log_likelihood_nats"
        } else {
            "log_likelihood_nats"
        };
        let column =
            Array2::from_shape_fn([self.row_scores.len(), 1], |(row, _)| self.row_scores[row]);
        Ok(write_rows(
            path.as_ref(),
            &[name.into()],
            self.ids.as_ref(),
            self.row_scores.len(),
            [column].into_iter(),
        )?)
    }

    fn note_forward(&mut self, forward: &Estimate, runs: usize) {
        let effective = forward.effective_sample_size;
        self.effective_sample_size = Some(effective);
        if effective < (runs as f64 / 5.0).max(10.0) {
            self.warnings.push(format!(
                "only {effective:.1} of {runs} annealing runs count, so do not trust this \
                 estimate or its interval; raise `steps`"
            ));
        }
    }

    /// `mean` is the rows' mean score, but for ln Z.
    fn note_reverse(&mut self, reverse: &Estimate, forward: &Estimate, mean: f64) {
        self.reverse_log_partition = Some(reverse.log_partition);
        self.reverse_log_partition_se = Some(reverse.log_partition_se);
        self.reverse_log_likelihood_nats = Some(mean - reverse.log_partition);
        let error = reverse.log_partition_se.hypot(forward.log_partition_se);
        if reverse.log_partition - forward.log_partition > 1.0 + 3.0 * error {
            self.warnings.push(
                "the two directions disagree, so the truth is only known to lie between them; \
                 raise `steps`"
                    .into(),
            );
        }
    }
}

impl Model {
    /// The likelihood of the data under the bottom layer, which must be an RBM. A row with blanks
    /// gets that of its known values, and the means follow any weights.
    pub fn score(&self, data: &Dataset, settings: &ScoreSettings) -> Result<Score> {
        let rbm = self.bottom_rbm("be scored")?;
        let defaults = Annealing::default();
        let annealing = defaults
            .runs(settings.runs.unwrap_or(defaults.runs))
            .steps(settings.steps.unwrap_or(defaults.steps));
        require(annealing.runs >= 2, "runs", "at least 2", annealing.runs)?;
        require(annealing.steps >= 1, "steps", "at least 1", 0)?;
        let stage @ Stage { layer, .. } = &self.stack().stages()[0];
        check_matrix(
            "the annealing runs",
            &[annealing.runs, layer.inputs().max(layer.units())],
            self.device(),
        )?;

        let anneals = settings.reverse || settings.runs.or(settings.steps).is_some();
        let estimator = match settings.estimator.unwrap_or_default() {
            Estimator::Auto if rbm.is_enumerable() && !anneals => Estimator::Exact,
            Estimator::Auto => Estimator::Ais,
            chosen => chosen,
        };
        require(
            !anneals || estimator == Estimator::Ais,
            "estimator",
            "ais when reverse, runs or steps is given",
            estimator,
        )?;
        let mut score = Score { estimator, ids: data.ids().cloned(), ..Score::default() };
        if self.stack().stages().len() > 1 {
            score.notices.push("only the bottom layer of the stack is scored".into());
        }
        let (rows, stream) = (self.rows(data)?, Stream::new(settings.seed.unwrap_or(0)));
        let baseline = self.baseline(rbm, &*self.input().conform(data)?, &mut score);
        on_worker(|| {
            self.score_rows(rbm, (data, &rows), &baseline, stream, &mut score)?;
            let (mean, error) = mean_and_error(&score.row_scores, data);
            if estimator == Estimator::Pseudo {
                (score.pseudo_log_likelihood_nats, score.pseudo_log_likelihood_nats_se) =
                    (Some(mean), Some(error));
                return Ok(score);
            }

            let (log_partition, its_error) = if estimator == Estimator::Exact {
                (rbm.exact_log_partition()?, 0.0)
            } else {
                let some = completed(&**layer, &typical(&rows, &score.row_scores));
                let base =
                    self.annealing_base((&**layer, rbm), &baseline, &some, stream.named("base"));
                let start = rbm.sample_inputs(some.all().inputs, stream.named("start"));
                let [forward, reverse] =
                    bracket(rbm, stage.saved(), base, start, annealing, stream)?;
                score.note_forward(&forward, annealing.runs);
                score.note_reverse(&reverse, &forward, mean);
                (forward.log_partition, forward.log_partition_se)
            };
            score.row_scores.iter_mut().for_each(|row| *row -= log_partition);
            (score.log_partition, score.log_partition_se) = (Some(log_partition), Some(its_error));
            score.log_partition_interval =
                Some([-1.96, 1.96].map(|reach| log_partition + reach * its_error));
            (score.log_likelihood_nats, score.log_likelihood_nats_se) =
                (Some(mean - log_partition), Some(error.hypot(its_error)));
            let is_fair = self.input().summary().is_some() && rows.rows() >= ENOUGH_ROWS;
            let shortfall = score.independent_log_likelihood_nats - (mean - log_partition);
            if is_fair && shortfall.is_finite() && shortfall > 0.05 + 2.0 * its_error {
                score.warnings.push(format!(
                    "on these rows the model is worse than independent units, by {shortfall:.2} nats; {}",
                    self.at_layer(1)?.advice()
                ));
            }
            Ok(score)
        })
    }

    fn baseline(&self, rbm: &dyn Generative, data: &Dataset, score: &mut Score) -> Baseline {
        if self.input().summary().is_none() {
            score.notices.push(
                "the model does not record its training rows' means, so the independent units are \
                 fitted to the rows being scored"
                    .into(),
            );
        }
        let rows = self.input().summary().map_or(data.rows(), |summary| summary.rows);
        Baseline::new(rbm.visible_states(), self.input().moments(data), rows)
    }

    /// Fills in each row's score before ln Z is subtracted, and the baselines' mean scores.
    fn score_rows(
        &self,
        rbm: &dyn Generative,
        (data, rows): (&Dataset, &Examples),
        baseline: &Baseline,
        stream: Stream,
        score: &mut Score,
    ) -> Result<()> {
        let states = rbm.visible_states();
        let mixture = self.provenance().and_then(|provenance| provenance.mixture.as_ref());
        let inference = rows.inference(Effort::CAREFUL.level(0), stream);
        let can_score = inference.is_none() || score.estimator != Estimator::Pseudo;
        require(can_score, "estimator", "exact or ais for rows with blanks", score.estimator)?;
        let (mut independent, mut mixed, mut any_sampled) = (Vec::new(), Vec::new(), false);
        for chunk in rows.chunks() {
            let (observed, is_sampled) = observed(chunk.inputs, &states, stream);
            any_sampled |= is_sampled;
            let values = to_array(observed.clone());
            independent.extend(values.rows().into_iter().map(|row| baseline.score(row)));
            mixed.extend(
                mixture.iter().flat_map(|mixture| mixture.explain(values.view(), &states).1),
            );
            if score.estimator == Estimator::Pseudo {
                score
                    .row_scores
                    .extend(rbm.pseudo_log_likelihood(observed, stream.named("pseudo")));
                continue;
            }
            let energies = match &inference {
                Some(inference) => rbm.free_energy_of_known(observed, inference).ok_or(NO_SUMS)?,
                None => rbm.free_energy(observed),
            };
            score.row_scores.extend(to_vec(-energies).into_iter().map(f64::from));
        }
        let gains = self.input().log_jacobians(data, states.has_density())?;
        for scores in [&mut score.row_scores, &mut independent, &mut mixed] {
            for (row, gain) in scores.iter_mut().zip(&gains) {
                *row = if row.is_finite() { *row + gain } else { f64::NEG_INFINITY };
            }
        }
        score.independent_log_likelihood_nats = mean_and_error(&independent, data).0;
        score.mixture_log_likelihood_nats = mixture.map(|_| mean_and_error(&mixed, data).0);
        if any_sampled {
            score.notices.push(
                "values between 0 and 1 were sampled to bits with the seed, any others were taken \
                 as the nearer of the two, and the score is that of the bits"
                    .into(),
            );
        }
        if let Some(row) = score.row_scores.iter().position(|row| row.is_infinite()) {
            score.warnings.push(format!(
                "row {} lies so far out that its score, and so the mean, is minus infinity",
                row + 1
            ));
        }
        if inference.is_some() {
            score.notices.push(
                "a row with blanks is scored by its other cells alone, so compare it only with rows \
                 that have the same blanks"
                    .into(),
            );
        }
        Ok(())
    }

    /// The bottom layer, if it is a distribution over whole rows.
    pub(super) fn bottom_rbm(&self, task: &'static str) -> Result<&dyn Generative> {
        if self.input().patches().is_some() {
            return Err(Error::Cannot { task, reason: "it models patches, not whole images" });
        }
        let rbm = self.stack().bottom().and_then(|layer| layer.generative());
        rbm.ok_or(Error::Cannot { task, reason: "its bottom layer is not an RBM" })
    }
}
