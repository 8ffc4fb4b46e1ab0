//! An RBM of any units, as a trait object.

use burn::prelude::*;
use harmonium_kernels::{Stream, bernoulli};

use crate::{
    Annealing, ChainStep, Drawing, Drawn, Estimate, HiddenUnits, Inference, ModelError, Rbm,
    Sampling, Saved, States, Units,
    distribution::Ladder,
    drawing::QUICK_WORK,
    units::{from_features, to_features},
};

mod sealed {
    pub trait Sealed {}
    impl<V: crate::Units, H: crate::HiddenUnits> Sealed for crate::Rbm<V, H> {}
}

/// A distribution over rows, whose hidden units are given as features: see
/// [`Encoder::encode`](crate::Encoder::encode).
///
/// Only [`Rbm`] implements it, for every type of unit, and documents each method.
pub trait Generative: Send + Sync + sealed::Sealed {
    /// The states of the visible units.
    fn visible_states(&self) -> States;

    /// The number of terms in the exact sum for Z.
    fn exact_terms(&self) -> f64;

    /// See [`Rbm::free_energy`].
    fn free_energy(&self, rows: Tensor<2>) -> Tensor<1>;

    /// The mean row, given hidden units.
    fn decode(&self, hidden: Tensor<2>) -> Tensor<2>;

    /// A random row, given hidden units.
    fn decode_sample(&self, hidden: Tensor<2>, stream: Stream) -> Tensor<2>;

    /// See [`Rbm::exact_log_partition`].
    fn exact_log_partition(&self) -> Result<f64, ModelError>;

    /// See [`Rbm::anneal`].
    fn anneal(&self, rows: Tensor<2>, annealing: Annealing, stream: Stream) -> Estimate;

    /// See [`Rbm::anneal_in_reverse`].
    fn anneal_in_reverse(&self, rows: Tensor<2>, annealing: Annealing, stream: Stream) -> Estimate;

    /// Estimates ln Z from independent units that have these `means`: the mean row, and each hidden
    /// unit's probability of being on. Given `rows`, it anneals in reverse, from them to those
    /// units.
    fn anneal_between(
        &self,
        means: [Tensor<1>; 2],
        rows: Option<Tensor<2>>,
        annealing: Annealing,
        stream: Stream,
    ) -> Estimate;

    /// Estimates ln Z along the ladder from the core, if one was saved. Given `rows`, it anneals in
    /// reverse.
    #[doc(hidden)]
    fn anneal_along(
        &self,
        saved: Saved<'_>,
        rows: Option<Tensor<2>>,
        annealing: Annealing,
        stream: Stream,
    ) -> Result<Option<Estimate>, ModelError>;

    /// Whether the exact sum takes no more than seconds.
    #[doc(hidden)]
    fn is_enumerable(&self) -> bool;

    /// Samples, by the best method that the model allows.
    #[doc(hidden)]
    fn draw(
        &self,
        drawing: &Drawing,
        saved: Saved<'_>,
        stream: Stream,
    ) -> Result<Drawn, ModelError>;

    /// See [`Rbm::pseudo_log_likelihood`].
    fn pseudo_log_likelihood(&self, rows: Tensor<2>, stream: Stream) -> Vec<f64>;

    /// See [`Rbm::sample_chains`]. The states are given as 0 and 1.
    fn sample_chains(
        &self,
        count: usize,
        sampling: Sampling,
        stream: Stream,
    ) -> (Tensor<2>, Vec<f32>);

    /// See [`Rbm::conditional_means`].
    fn conditional_means(
        &self,
        rows: Tensor<2>,
        unknown: Tensor<2>,
        steps: usize,
        stream: Stream,
    ) -> Tensor<2>;

    /// The rows with each blank, which is NaN, drawn given the rest of its row.
    #[doc(hidden)]
    fn complete(&self, rows: Tensor<2>, inference: &Inference) -> Tensor<2>;

    /// Runs chains over the blanks of each row, and shows `visit` their steps.
    #[doc(hidden)]
    fn explore(&self, rows: Tensor<2>, inference: &Inference, visit: &mut dyn FnMut(ChainStep<'_>));

    /// The features of rows that may have blanks. A row's do not depend on the other rows.
    #[doc(hidden)]
    fn encode_known(&self, rows: Tensor<2>, inference: &Inference) -> Tensor<2>;

    /// The same for the hidden units' probabilities of being on.
    #[doc(hidden)]
    fn activities_of_known(&self, rows: Tensor<2>, inference: &Inference) -> Tensor<2>;

    /// The variance of each hidden unit, given each row.
    #[doc(hidden)]
    fn hidden_variances(&self, rows: Tensor<2>) -> Tensor<2>;

    /// What each visible value gives each hidden unit, less the mean over the levels of its
    /// category. That mean acts as a bias, and says nothing of the levels.
    #[doc(hidden)]
    fn balanced_weights(&self) -> Tensor<2>;

    /// The free energy of each row's known values, if the visible units allow blanks to be summed
    /// out.
    #[doc(hidden)]
    fn free_energy_of_known(&self, rows: Tensor<2>, inference: &Inference) -> Option<Tensor<1>>;

    /// Rows as states that the visible units can take: between off and on, a value is the mean of
    /// a coin, which is tossed.
    fn sample_inputs(&self, rows: Tensor<2>, stream: Stream) -> Tensor<2> {
        match self.visible_states() {
            States::Binary { off: 0.0, on: 1.0, .. } => bernoulli(rows, stream),
            States::Binary { off, on, .. } => {
                bernoulli((rows - off) / (on - off), stream) * (on - off) + off
            }
            _ => rows,
        }
    }
}

impl<V: Units, H: HiddenUnits> Generative for Rbm<V, H> {
    fn visible_states(&self) -> States {
        self.visible.states()
    }

    fn exact_terms(&self) -> f64 {
        self.visible.states().count().min(self.hidden.states().count())
    }

    fn free_energy(&self, rows: Tensor<2>) -> Tensor<1> {
        self.free_energy(rows)
    }

    fn decode(&self, hidden: Tensor<2>) -> Tensor<2> {
        self.visible.mean(self.visible_input(from_features::<H, 2>(hidden)))
    }

    fn decode_sample(&self, hidden: Tensor<2>, stream: Stream) -> Tensor<2> {
        self.sample_visible(from_features::<H, 2>(hidden), stream)
    }

    fn exact_log_partition(&self) -> Result<f64, ModelError> {
        self.exact_log_partition()
    }

    fn anneal(&self, rows: Tensor<2>, annealing: Annealing, stream: Stream) -> Estimate {
        self.anneal(rows, annealing, stream)
    }

    fn anneal_in_reverse(&self, rows: Tensor<2>, annealing: Annealing, stream: Stream) -> Estimate {
        self.anneal_in_reverse(rows, annealing, stream)
    }

    fn anneal_between(
        &self,
        [row, activity]: [Tensor<1>; 2],
        rows: Option<Tensor<2>>,
        annealing: Annealing,
        stream: Stream,
    ) -> Estimate {
        let means = [row, from_features::<H, 1>(activity)];
        match rows {
            Some(rows) => self.melt_to(means, rows, annealing, stream),
            None => self.anneal_from(means, annealing, stream),
        }
    }

    fn anneal_along(
        &self,
        (saved, epoch): Saved<'_>,
        rows: Option<Tensor<2>>,
        annealing: Annealing,
        stream: Stream,
    ) -> Result<Option<Estimate>, ModelError> {
        let way = Ladder::load(saved, self, epoch)?
            .map(|ladder| ladder.way(self, annealing.steps, Self::clone));
        way.map(|way| way.anneal(rows, annealing, stream)).transpose()
    }

    fn is_enumerable(&self) -> bool {
        self.exact_work() <= QUICK_WORK
    }

    fn draw(
        &self,
        drawing: &Drawing,
        saved: Saved<'_>,
        stream: Stream,
    ) -> Result<Drawn, ModelError> {
        self.draw(drawing, saved, stream)
    }

    fn pseudo_log_likelihood(&self, rows: Tensor<2>, stream: Stream) -> Vec<f64> {
        self.pseudo_log_likelihood(rows, stream)
    }

    fn sample_chains(
        &self,
        count: usize,
        sampling: Sampling,
        stream: Stream,
    ) -> (Tensor<2>, Vec<f32>) {
        let (hidden, swap_rates) = self.sample_chains(count, sampling, stream);
        (to_features::<H, 2>(hidden), swap_rates)
    }

    fn conditional_means(
        &self,
        rows: Tensor<2>,
        unknown: Tensor<2>,
        steps: usize,
        stream: Stream,
    ) -> Tensor<2> {
        self.conditional_means(rows, unknown, steps, stream)
    }

    fn complete(&self, rows: Tensor<2>, inference: &Inference) -> Tensor<2> {
        self.complete(rows, inference)
    }

    fn explore(
        &self,
        rows: Tensor<2>,
        inference: &Inference,
        visit: &mut dyn FnMut(ChainStep<'_>),
    ) {
        self.explore(rows, inference, visit);
    }

    fn encode_known(&self, rows: Tensor<2>, inference: &Inference) -> Tensor<2> {
        match H::LEVELS {
            Some(_) => self.activities_of_known(rows, inference),
            None => self.inferred(rows, inference, |input| self.hidden.mean(input)),
        }
    }

    fn activities_of_known(&self, rows: Tensor<2>, inference: &Inference) -> Tensor<2> {
        self.inferred(rows, inference, |input| self.hidden.activity(input)).clamp_max(1.0)
    }

    fn hidden_variances(&self, rows: Tensor<2>) -> Tensor<2> {
        self.hidden.variance(self.hidden_input(rows))
    }

    fn balanced_weights(&self) -> Tensor<2> {
        self.balanced_weights()
    }

    fn free_energy_of_known(&self, rows: Tensor<2>, inference: &Inference) -> Option<Tensor<1>> {
        self.inferred_free_energy(rows, inference)
    }
}
