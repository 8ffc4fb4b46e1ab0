//! The training rows, as states of the visible layer.

use burn::prelude::*;
use harmonium_kernels::{Stream, matrix, normal, to_vec};

use crate::{Effort, Examples, Generative, HiddenUnits, Rbm, States, Units};

/// The deviation of the noise on real values.
const NOISE: f32 = 0.02;
/// Rows with blanks are repeated until there are about this many.
const REDRAWN_ROWS: usize = 3000;

/// Rows of the `examples` as states, with any blanks drawn by `rbm`. Real values get a little
/// noise, which keeps σ from shrinking to nothing on a column of few values.
pub fn observe<V: Units, H: HiddenUnits>(
    rbm: &Rbm<V, H>,
    examples: &Examples,
    rows: &[usize],
    effort: Effort,
    stream: Stream,
) -> Tensor<2> {
    let mut rows = examples.batch(rows).inputs;
    if let Some(inference) = examples.inference(effort, stream.named("blanks")) {
        rows = rbm.complete(rows, &inference);
    }
    match rbm.visible.states() {
        States::Real { deviations } => normal(rows, deviations.full_like(NOISE), stream),
        States::Mixed { sites, .. } if !sites.gates.is_empty() => {
            let (shape, mut values) = (rows.dims(), to_vec(rows));
            for (row, start) in values.chunks_exact_mut(shape[1]).zip((0..).step_by(shape[1])) {
                for (real, gate) in sites.reals() {
                    let size = NOISE * gate.map_or(1.0, |gate| row[gate]);
                    row[real] += size * stream.normal((start + real) as u32);
                }
            }
            matrix(values, shape, &rbm.device())
        }
        States::Binary { .. } | States::OneHot { .. } | States::Mixed { .. } => {
            rbm.sample_inputs(rows, stream)
        }
    }
}

/// At most so many of the rows, and fewer if they are very wide.
pub fn at_most(examples: &Examples, most: usize) -> usize {
    most.min(((1 << 24) / examples.width()).max(100)).min(examples.counted_rows())
}

/// That many of the rows, as states.
pub fn some<V: Units, H: HiddenUnits>(
    rbm: &Rbm<V, H>,
    examples: &Examples,
    most: usize,
    stream: Stream,
) -> Tensor<2> {
    let examples = examples.drawn(stream);
    let mut chosen = stream.subset(at_most(&examples, most), examples.rows());
    // The blanks of a few rows are drawn several times over, so that one draw is not learned.
    if examples.inference(Effort::QUICK, stream).is_some() {
        let room = most.min(REDRAWN_ROWS).min((1 << 22) / examples.width());
        chosen = chosen.repeat((room / chosen.len()).max(1));
    }
    observe(rbm, &examples, &chosen, Effort::QUICK, stream.named("states"))
}
