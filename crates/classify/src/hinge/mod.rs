//! The hinge-loss SVM, by linfa-svm on a working set.
//!
//! linfa-svm builds the whole n × n kernel matrix, even for a linear kernel. But the optimum
//! depends only on the rows within the margin. So a rough solution picks those, linfa-svm fits
//! them, and any rows that it then gets wrong are added, until there are none.

mod forecast;

use harmonium_kernels::to_array;
use linfa::prelude::{Dataset, Fit};
use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use rayon::prelude::*;

use self::forecast::{Forecast, forecast};
use crate::{ClassifyError, classifier::pairs, features::Features};

/// The most rows in one fit. Their kernel matrix takes 128 MB.
const MAX_WORKING_SET: usize = 4000;
/// A row with a smaller margin than this is in the working set.
const NEAR: f64 = 1.06;
/// linfa-svm's stopping tolerance, in units of the margin.
const TOLERANCE: f64 = 1e-3;
/// The most fits of one pair of classes, if the work is bounded.
const MAX_ROUNDS: usize = 5;

/// The work that linfa-svm may be given, in multiplications or what takes as long: half a second's
/// worth, and a share for each row, which follows what the squared hinge would spend on it.
fn budget(features: &Features) -> f64 {
    let (rows, width) = (features.rows() as f64, features.width() as f64);
    1.5e9 + rows * width * (4.0 * width).min(2000.0)
}

/// The visits that any forecast may make. Rows that can be separated take many passes, however few.
fn fewest_visits(rows: usize) -> usize {
    (20 * rows).max(300 * rows.min(1000))
}

/// The work of one fit: the kernel matrix, and a look at each row in each step.
fn work(rows: usize, width: usize, steps: usize) -> f64 {
    rows as f64 * (rows as f64 * (width as f64 + 80.0) + 10.0 * steps as f64)
}

/// Fits each pair of classes, and returns `[pairs, width + 1]` with the biases last. A row is taken
/// as so many `copies`, which share its weight. A copy's is the same throughout a class, unless it
/// is zero.
///
/// If the work `is_bounded`, it declines a problem that is forecast to exceed the [`budget`].
pub fn fit(
    features: &Features,
    labels: &[usize],
    classes: usize,
    [weights, copies]: [&[f64]; 2],
    c: f64,
    is_bounded: bool,
) -> Result<Array2<f64>, ClassifyError> {
    let chunks: Vec<Array2<f32>> = features.chunks.iter().cloned().map(to_array).collect();
    let rows: Vec<ArrayView1<'_, f32>> = chunks.iter().flat_map(|chunk| chunk.rows()).collect();
    let mut members = vec![Vec::new(); classes];
    (0..rows.len())
        .filter(|&row| weights[row] > 0.0)
        .for_each(|row| members[labels[row]].extend([row].repeat(copies[row] as usize)));
    let weights =
        Vec::from_iter(weights.iter().zip(copies).map(|(weight, copies)| weight / copies));
    let pair = |classes: [usize; 2]| {
        let own = || classes.iter().flat_map(|&class| &members[class]);
        let total: f64 = own().map(|&row| weights[row]).sum();
        Pair {
            examples: own().map(|&row| (rows[row], labels[row] == classes[0])).collect(),
            bounds: classes
                .map(|class| members[class].first().map_or(0.0, |&row| c * weights[row] / total)),
        }
    };
    let (all, width) = (Vec::from_iter(pairs(classes)), features.width());

    let most_visits = (budget(features) / all.len() as f64 / (4.0 * width as f64 + 200.0)) as usize;
    let start = |&classes: &[usize; 2]| {
        let pair = pair(classes);
        if pair.is_one_sided() {
            return Ok((Vec::new(), 0.0));
        }
        let Forecast { margins, moves } =
            forecast(&pair, most_visits.max(fewest_visits(pair.examples.len())));
        let working = pair.near(&margins);
        match moves {
            _ if working.len() > MAX_WORKING_SET => Err(ClassifyError::WorkingSet(MAX_WORKING_SET)),
            None if is_bounded => Err(ClassifyError::TooMuchWork),
            _ => {
                // linfa-svm takes at most about half as many steps as the forecast makes moves.
                let work = work(working.len(), width, moves.unwrap_or(0) / 2);
                Ok((working, work))
            }
        }
    };
    let starts = all.par_iter().with_max_len(1).map(start).collect::<Vec<_>>();
    let starts = starts.into_iter().collect::<Result<Vec<_>, _>>()?;
    if is_bounded && starts.iter().map(|(_, work)| work).sum::<f64>() > budget(features) {
        return Err(ClassifyError::TooMuchWork);
    }

    let rounds = if is_bounded { MAX_ROUNDS } else { usize::MAX };
    let finish = |(classes, (working, _))| pair(classes).fit(working, width, rounds);
    let planes = all.into_par_iter().zip(starts).with_max_len(1).map(finish).collect::<Vec<_>>();
    let planes = planes.into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(Array2::from_shape_fn([planes.len(), width + 1], |(plane, column)| planes[plane][column]))
}

/// A row, and whether it belongs on the positive side.
type Example<'a> = (ArrayView1<'a, f32>, bool);

/// The problem of telling two classes apart.
struct Pair<'a> {
    examples: Vec<Example<'a>>,
    /// The most that a row can pull: on the positive side, and on the other.
    bounds: [f64; 2],
}

impl Pair<'_> {
    fn width(&self) -> usize {
        self.examples[0].0.len()
    }

    /// Whether a fold has taken a small class whole.
    fn is_one_sided(&self) -> bool {
        self.bounds.contains(&0.0)
    }

    fn margins(&self, weights: &Array1<f32>, bias: f64) -> Vec<f64> {
        let margin = |(row, positive): &Example<'_>| {
            (f64::from(row.dot(weights)) + bias) * if *positive { 1.0 } else { -1.0 }
        };
        self.examples.iter().map(margin).collect()
    }

    /// The rows within the margin or near it, and always the nearest of each side.
    fn near(&self, margins: &[f64]) -> Vec<usize> {
        let reach = [false, true].map(|side| {
            let own = self.examples.iter().zip(margins).filter(|(example, _)| example.1 == side);
            own.fold(f64::INFINITY, |least, (_, &margin)| least.min(margin)).max(NEAR)
        });
        (0..margins.len())
            .filter(|&row| margins[row] <= reach[usize::from(self.examples[row].1)])
            .collect()
    }

    /// The optimum, from a first working set and in at most so many fits.
    fn fit(
        &self,
        mut working: Vec<usize>,
        width: usize,
        rounds: usize,
    ) -> Result<Array1<f64>, ClassifyError> {
        if self.is_one_sided() {
            let winner = if self.bounds[0] > 0.0 { 1.0 } else { -1.0 };
            return Ok(ndarray::concatenate![Axis(0), Array1::zeros(width), [winner]]);
        }
        for _ in 0..rounds {
            let examples = Vec::from_iter(working.iter().map(|&row| self.examples[row]));
            let plane = fit_whole(&examples, self.bounds)?;
            let margins = self.margins(&plane.slice(s![..width]).mapv(|w| w as f32), plane[width]);
            let mut outside = self.near(&margins);
            outside.retain(|row| working.binary_search(row).is_err());
            if outside.iter().all(|&row| margins[row] >= 1.0 - TOLERANCE) {
                return Ok(plane);
            }
            if working.len() == MAX_WORKING_SET {
                return Err(ClassifyError::WorkingSet(MAX_WORKING_SET));
            }
            outside.sort_by(|&a, &b| margins[a].total_cmp(&margins[b]));
            outside.truncate(working.len().max(100).min(MAX_WORKING_SET - working.len()));
            working.extend(outside);
            working.sort_unstable();
        }
        Err(ClassifyError::TooMuchWork)
    }
}

/// One fit by linfa-svm, as weights followed by the bias.
fn fit_whole(examples: &[Example<'_>], bounds: [f64; 2]) -> Result<Array1<f64>, ClassifyError> {
    let records = Array2::from_shape_fn([examples.len(), examples[0].0.len()], |(row, column)| {
        f64::from(examples[row].0[column])
    });
    let dataset = Dataset::new(
        records,
        examples.iter().map(|&(_, positive)| positive).collect::<Array1<bool>>(),
    );
    let params = linfa_svm::Svm::<f64, bool>::params()
        .pos_neg_weights(bounds[0], bounds[1])
        .eps(TOLERANCE)
        .shrinking(false);
    let svm = params
        .linear_kernel()
        .fit(&dataset)
        .map_err(|cause| ClassifyError::Svm(cause.to_string()))?;
    // linfa-svm returns whatever it has after ten million steps, and says so only in this text.
    if svm.to_string().starts_with("Reached maximal iterations") {
        return Err(ClassifyError::Unconverged);
    }
    let weights = Array1::from(svm.alpha).dot(dataset.records());
    Ok(ndarray::concatenate![Axis(0), weights, [-svm.rho]])
}

#[cfg(test)]
mod tests {
    use harmonium_kernels::Stream;

    use super::*;

    #[test]
    fn any_first_working_set_leads_to_the_optimum_of_one_whole_fit() {
        let rows = Array2::from_shape_fn([1200, 6], |(row, column)| {
            Stream::new(0).at(row).normal(column as u32) + f32::from(row < 500) * 1.2
        });
        let examples = rows.rows().into_iter().zip(0..).map(|(values, row)| (values, row < 500));
        let pair = Pair { examples: examples.collect(), bounds: [0.3, 0.1] };
        let whole = fit_whole(&pair.examples, pair.bounds).unwrap();
        assert!(whole[0] > 0.3);

        let forecast = pair.near(&forecast(&pair, 1_000_000).margins);
        assert!(forecast.len() < 400);
        for (working, rounds) in [(forecast, 1), (vec![0, 1199], 100)] {
            let found = pair.fit(working, 6, rounds).unwrap();
            assert!((&found - &whole).iter().all(|gap| gap.abs() < 5e-3), "{found} for {whole}");
        }
    }
}
