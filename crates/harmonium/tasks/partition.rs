//! Where annealing starts. ln Z belongs to the model, so the rows being scored must not move it.

use burn::prelude::*;
use harmonium_kernels::{Stream, to_vec, vector};
use harmonium_models::{Annealing, Estimate, Examples, Generative, Layer, Sampling, Saved};

use super::baseline::Baseline;
use crate::{
    error::Result,
    model::Model,
    statistics::{MEASURED_ROWS, activity, fixed_sample},
};

/// The fewest rows whose means can stand in for those of the training rows.
const ENOUGH_ROWS: usize = 100;

/// Some of the rows, leaving out any whose score is far below the others'.
pub fn typical(rows: &Examples, scores: &[f64]) -> Examples {
    let median = |mut values: Vec<f64>| {
        let middle = values.len() / 2;
        *values.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    let centre = median(scores.to_vec());
    let reach = 10.0 * median(scores.iter().map(|score| (score - centre).abs()).collect()) + 10.0;
    let is_outlier = |row: &usize| scores[*row] < centre - reach;
    let kept = rows.select((0..rows.rows()).filter(|row| !is_outlier(row)).collect());
    fixed_sample(&kept, MEASURED_ROWS.min((1 << 24) / rows.width()).max(1))
}

impl Model {
    /// The mean row and the mean hidden activity of the training rows. A model that does not record
    /// them takes those of the `typical` rows or, if these are few, of its own samples.
    pub(super) fn annealing_base(
        &self,
        (layer, rbm): (&dyn Layer, &dyn Generative),
        baseline: &Baseline,
        typical: &Examples,
        stream: Stream,
    ) -> [Tensor<1>; 2] {
        let recorded =
            self.input().summary().and(self.provenance()).and_then(|run| run.activity.clone());
        let of = |rows: &Examples| [to_vec(rows.moments().mean), activity(layer, rows)];
        let means = match recorded {
            Some(activity) => [baseline.means.iter().map(|&mean| mean as f32).collect(), activity],
            None if typical.rows() >= ENOUGH_ROWS => of(typical),
            None => {
                let (hidden, _) =
                    rbm.sample_chains(2 * ENOUGH_ROWS, Sampling::default().steps(200), stream);
                of(&Examples::new(rbm.decode_sample(hidden, stream)))
            }
        };
        means.map(|values| vector(values, self.device()))
    }
}

/// ln Z by annealing forwards, and in reverse from the `start` rows.
///
/// A ladder is tried first. If its two estimates are far apart, independent units with the `base`
/// means are tried too, and are believed if they come closer and have missed nothing that the
/// ladder found.
pub fn bracket(
    rbm: &dyn Generative,
    saved: Saved<'_>,
    base: [Tensor<1>; 2],
    start: Tensor<2>,
    annealing: Annealing,
    stream: Stream,
) -> Result<[Estimate; 2]> {
    let directions = [(None, stream.named("forward")), (Some(start), stream.named("reverse"))];
    let plain = || {
        let anneal = |(rows, stream)| rbm.anneal_between(base.clone(), rows, annealing, stream);
        directions.clone().map(anneal)
    };
    let [forward, reverse] =
        directions.clone().map(|(rows, stream)| rbm.anneal_along(saved, rows, annealing, stream));
    let Some(ladder) = forward?.zip(reverse?).map(<[Estimate; 2]>::from) else {
        return Ok(plain());
    };
    let gap = |[forward, reverse]: [Estimate; 2]| reverse.log_partition - forward.log_partition;
    if gap(ladder) < 0.5 {
        return Ok(ladder);
    }
    let (plain, least) = (plain(), ladder[0].log_partition - 2.0 * ladder[0].log_partition_se);
    let is_better = gap(plain).abs() < gap(ladder) && plain[0].log_partition > least;
    Ok(if is_better { plain } else { ladder })
}
