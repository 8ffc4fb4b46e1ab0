//! The hinge-loss SVM, by linfa-svm on a working set.
//!
//! linfa-svm builds the whole n × n kernel matrix, even for a linear kernel. But the optimum depends
//! only on the rows within the margin, so it is enough to fit a subset, keep its support vectors,
//! add the rows that it gets most wrong, and repeat until there are none.

use harmonium_kernels::{Stream, to_array};
use linfa::prelude::{Dataset, Fit};
use ndarray::{Array1, Array2, ArrayView1, Axis};
use rayon::prelude::*;

use crate::{ClassifyError, classifier::pairs, features::Features};

/// The most rows in one fit. Their kernel matrix takes 128 MB.
const MAX_WORKING_SET: usize = 4000;
/// The rows of each class in the first fit, and the fewest that a round may add.
const STEP: usize = 150;
/// linfa-svm's stopping tolerance, in units of the margin.
const TOLERANCE: f64 = 1e-3;

/// Fits each pair of classes, and returns `[pairs, width + 1]` with the biases last. A row counts as
/// much as its weight, which is the same throughout a class unless it is zero.
pub fn fit(
    features: &Features,
    labels: &[usize],
    classes: usize,
    weights: &[f64],
    c: f64,
) -> Result<Array2<f64>, ClassifyError> {
    let chunks: Vec<Array2<f32>> = features.chunks.iter().cloned().map(to_array).collect();
    let rows: Vec<ArrayView1<'_, f32>> = chunks.iter().flat_map(|chunk| chunk.rows()).collect();
    let mut members = vec![Vec::new(); classes];
    for row in Stream::new(0).permutation(rows.len()).into_iter().filter(|&row| weights[row] > 0.0)
    {
        members[labels[row]].push(row);
    }
    let fit_pair = |pair: [usize; 2]| {
        let total: f64 =
            pair.iter().flat_map(|&class| &members[class]).map(|&row| weights[row]).sum();
        let bounds =
            pair.map(|class| members[class].first().map_or(0.0, |&row| c * weights[row] / total));
        let sides = pair.map(|class| members[class].iter().map(|&row| rows[row]).collect());
        fit_working_set(&sides, bounds, features.width())
    };
    let planes = pairs(classes)
        .collect::<Vec<_>>()
        .into_par_iter()
        .with_max_len(1)
        .map(fit_pair)
        .collect::<Result<Vec<_>, _>>()?;
    Ok(Array2::from_shape_fn([planes.len(), features.width() + 1], |(plane, column)| {
        planes[plane][column]
    }))
}

/// A row, and whether it belongs on the positive side.
type Example<'a> = (ArrayView1<'a, f32>, bool);

fn fit_working_set(
    sides: &[Vec<ArrayView1<'_, f32>>; 2],
    bounds: [f64; 2],
    width: usize,
) -> Result<Array1<f64>, ClassifyError> {
    if sides.iter().any(Vec::is_empty) {
        // A fold has taken a small class whole, so the other one always wins.
        return Ok(Array1::from_shape_fn(width + 1, |column| {
            if column < width {
                0.0
            } else if sides[0].is_empty() {
                -1.0
            } else {
                1.0
            }
        }));
    }
    let examples: Vec<Example<'_>> = sides[0]
        .iter()
        .map(|&row| (row, true))
        .chain(sides[1].iter().map(|&row| (row, false)))
        .collect();
    let mut is_working: Vec<bool> =
        (0..sides[0].len()).chain(0..sides[1].len()).map(|place| place < STEP).collect();
    for round in 0.. {
        let working: Vec<Example<'_>> = examples
            .iter()
            .zip(&is_working)
            .filter(|(_, is_working)| **is_working)
            .map(|(&example, _)| example)
            .collect();
        let plane = fit_whole(&working, bounds)?;
        let weights = plane.slice(ndarray::s![..width]).mapv(|weight| weight as f32);
        let margin = |(row, positive): &Example<'_>| {
            (f64::from(row.dot(&weights)) + plane[width]) * if *positive { 1.0 } else { -1.0 }
        };
        let margins: Vec<f64> = examples.iter().map(margin).collect();

        let mut violators: Vec<usize> = (0..examples.len())
            .filter(|&row| !is_working[row] && margins[row] < 1.0 - TOLERANCE)
            .collect();
        if violators.is_empty() {
            return Ok(plane);
        }
        violators.sort_by(|&a, &b| margins[a].total_cmp(&margins[b]));
        violators.truncate(STEP.max(working.len()));
        // Rows near the margin stay too, since they tend to come back. Late rounds drop none, which
        // rules out a cycle.
        if round < 20 {
            is_working
                .iter_mut()
                .zip(&margins)
                .for_each(|(is_working, &margin)| *is_working &= margin < 1.1);
        }
        let room = MAX_WORKING_SET
            .saturating_sub(is_working.iter().filter(|&&is_working| is_working).count());
        if room < violators.len().min(STEP) {
            break;
        }
        violators.iter().take(room).for_each(|&row| is_working[row] = true);
    }
    Err(ClassifyError::WorkingSet(MAX_WORKING_SET))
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
    use super::*;

    #[test]
    fn the_working_set_reaches_the_optimum_of_one_whole_fit() {
        let rows = Array2::from_shape_fn([1200, 6], |(row, column)| {
            Stream::new(0).at(row).normal(column as u32) + f32::from(row < 500) * 1.2
        });
        let all: Vec<_> = rows.rows().into_iter().collect();
        let examples: Vec<Example<'_>> =
            all.iter().enumerate().map(|(row, &values)| (values, row < 500)).collect();
        let whole = fit_whole(&examples, [0.3, 0.1]).unwrap();
        let found =
            fit_working_set(&[all[..500].to_vec(), all[500..].to_vec()], [0.3, 0.1], 6).unwrap();
        assert!(whole[0] > 0.3);
        assert!(found.iter().zip(&whole).all(|(a, b)| (a - b).abs() < 5e-3), "{found} for {whole}");
    }
}
