//! Samples by the best method that a model allows, and whether they can be trusted.

use burn::prelude::*;
use harmonium_kernels::{Stream, select_rows, to_vec};

use crate::{
    Components, Encoder, HiddenUnits, ModelError, Rbm, Sampling, Tensors, Units,
    distribution::Ladder, units::to_features,
};

/// The most operations that an exact sum is given, unless it is asked for.
pub const QUICK_WORK: f64 = 1e11;
/// Chains that climb a ladder, for each sample. The spare ones keep samples from sharing an
/// ancestor.
const SPARE: usize = 2;
/// Fewer chains than this cannot tell whether they have mixed.
const FEWEST_CHAINS: usize = 50;

/// What a trainer saved, which may hold a ladder, and the epoch that the model is from.
pub type Saved<'a> = (&'a Tensors, usize);

/// What samples are wanted.
#[derive(Clone, Debug)]
pub struct Drawing {
    /// The number of samples.
    pub count: usize,
    /// The effort, where chains are run.
    pub sampling: Sampling,
    /// Whether they may be drawn from an exact sum.
    pub allows_exact: bool,
    /// Whether they may be drawn by a ladder.
    pub allows_ladder: bool,
    /// The rows at which plain chains start, in turn.
    pub from: Option<Tensor<2>>,
    /// The columns that are held fixed, and their values. At least one is left free.
    pub given: Vec<(usize, f32)>,
}

/// How samples were drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// From a sum over every state of one layer.
    Exact,
    /// By chains that climbed from the exact core.
    Ladder,
    /// By chains from noise, or from given rows.
    Chains,
}

/// Samples, as the states of the hidden layer.
#[derive(Clone, Debug)]
pub struct Drawn {
    /// 0 or 1 for each unit, unless they are real.
    pub hidden: Tensor<2>,
    /// How they were drawn.
    pub method: Method,
    /// Under parallel tempering, the swap rate of each pair of temperatures.
    pub swap_rates: Vec<f32>,
    /// Whether nothing suggests that the chains are short of equilibrium.
    pub has_mixed: bool,
}

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    pub(crate) fn draw(
        &self,
        drawing: &Drawing,
        (saved, epoch): Saved<'_>,
        stream: Stream,
    ) -> Result<Drawn, ModelError> {
        let &Drawing { count, sampling, allows_exact, allows_ladder, .. } = drawing;
        let (mut row, mut free) = (vec![0.0; self.inputs()], Vec::from_iter(0..self.inputs()));
        for &(column, value) in &drawing.given {
            row[column] = value;
            free.retain(|&other| other != column);
        }
        let view = |rbm: &Self| {
            if drawing.given.is_empty() { rbm.clone() } else { rbm.given(&row, &free) }
        };
        let rbm = view(self);
        let drawn = |visible: Tensor<2>, method: Method, has_mixed: bool| {
            let hidden = to_features::<H, 2>(rbm.sample_hidden(visible, stream.named("last")));
            Ok(Drawn { hidden, method, swap_rates: Vec::new(), has_mixed })
        };

        if let Some(from) = &drawing.from {
            let rows = Vec::from_iter((0..from.dims()[0]).cycle().take(count));
            let start = select_rows(select_rows(from.clone(), &rows).t(), &free).t();
            return drawn(rbm.gibbs(start, sampling.steps - 1, stream), Method::Chains, true);
        }
        if allows_exact && rbm.exact_work() <= QUICK_WORK {
            return drawn(rbm.sample_exactly(count, stream)?.0, Method::Exact, true);
        }
        if allows_ladder
            && let Some(ladder) = Ladder::load(saved, self, epoch)?
            && (drawing.given.is_empty() || ladder.core.can_be_conditioned())
        {
            let way = ladder.way(self, sampling.steps * 4 / 5, view);
            let (chains, evenness) = way.climb((SPARE * count).max(FEWEST_CHAINS), true, stream)?;
            let start = chains.resampled(count, stream.named("choice")).visible;
            let end = rbm.gibbs(start, sampling.steps / 5, stream.named("apart"));
            return drawn(end, Method::Ladder, evenness >= 0.1);
        }
        let ([earlier, hidden], swap_rates) =
            rbm.run_chains(count.max(FEWEST_CHAINS), sampling, stream);
        let has_mixed = memory(earlier, hidden.clone()) < 0.5;
        let hidden = to_features::<H, 2>(hidden.narrow(0, 0, count));
        Ok(Drawn { hidden, method: Method::Chains, swap_rates, has_mixed })
    }
}

/// The correlation between where chains were and where they are, along the direction in which they
/// used to differ most.
fn memory(earlier: Tensor<2>, later: Tensor<2>) -> f32 {
    let first = Components::of(earlier.clone(), 1);
    let [earlier, later] = [earlier, later].map(|states| {
        let places = first.project(states);
        places.clone() - places.mean().unsqueeze()
    });
    let dot = |a: &Tensor<2>, b: &Tensor<2>| to_vec((a.clone() * b.clone()).sum())[0];
    dot(&earlier, &later) / (dot(&earlier, &earlier) * dot(&later, &later)).sqrt().max(1e-6)
}
