//! Whether a model's samples are like its training rows, by what it records of those.

use harmonium_kernels::{Stream, to_array};
use ndarray::{Array1, Axis};

use super::compare::mean_limit;
use crate::{
    model::Model,
    settings::{Goal, SampleSettings},
};

impl Model {
    /// A warning if the samples of the layers in use would fail a comparison with the training
    /// rows. It is found once for each model.
    pub(crate) fn fidelity_warning(&self) -> Option<String> {
        let top = self.stack().in_use().last()?;
        let fault = top.fault.get_or_init(|| self.fault_of_samples()).as_ref()?;
        Some(format!(
            "this model's samples do not resemble its training rows: {fault}; {}",
            self.advice()
        ))
    }

    /// What to do about poor samples.
    pub(crate) fn advice(&self) -> &'static str {
        match self.stack().in_use().last().and_then(|top| top.settings.goal) {
            Some(Goal::Distribution) => "train with more `hidden` units, `epochs` or `gibbs-steps`",
            _ => "to model the data itself, train with `goal = distribution`",
        }
    }

    fn fault_of_samples(&self) -> Option<String> {
        let summary = self.input().summary().filter(|_| self.input().patches().is_none())?;
        let states = self.stack().bottom()?.generative()?.visible_states();
        self.stack().in_use().last()?.layer.generative()?;
        let [count, steps] = self.quick_look();
        let settings = SampleSettings::default().count(count);
        let drawn = self.draw(&settings, steps, Stream::new(0).named("fidelity")).ok()?;
        let samples = to_array(drawn.states);
        let (means, own) = self.input().moments_by(summary, self.input().scaling());
        let (mut gaps, mut variances) = (0.0, 0.0);
        for ((mean, own), drawn) in means.into_iter().zip(own).zip(samples.columns()) {
            gaps += (f64::from(drawn.sum()) / count as f64 - mean).powi(2);
            variances += own.max(drawn.var(0.0).into());
        }
        let error = (gaps / variances.max(1e-12)).sqrt();
        if error > mean_limit([summary.rows, count]) {
            return Some(format!("their mean is {error:.2} standard deviations away"));
        }
        let mixture = self.provenance()?.mixture.as_ref()?;
        let shares = |counts: Array1<f32>| &counts / counts.sum();
        let found = mixture.explain(samples.view(), &states).0.sum_axis(Axis(0));
        let misplaced = (shares(found) - shares(mixture.counts.clone())).abs().sum() / 2.0;
        (misplaced > 0.12 + 2.0 / (count.min(summary.rows) as f32).sqrt())
            .then(|| format!("{:.0}% of them are in the wrong cluster", 100.0 * misplaced))
    }
}
