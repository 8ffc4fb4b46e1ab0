//! Picking out the rows that have blanks, and putting them in batches.

use std::collections::HashMap;

use burn::prelude::*;
use harmonium_kernels::{Stream, matrix, select_rows, to_vec};
use rayon::prelude::*;

/// The rows whose chains run together when each row must have random numbers of its own.
const SLOTS: usize = 16;

/// The numbers of the rows that have blanks.
pub fn with_blanks(rows: &Tensor<2>) -> Vec<usize> {
    let sums = to_vec(rows.clone().sum_dim(1));
    (0..sums.len()).filter(|&row| sums[row].is_nan()).collect()
}

/// `results`, with those of the rows that have blanks replaced by what `infer` finds. If it
/// `ignores_other_rows`, a row gets the same result whichever rows stand beside it.
pub fn for_blanks(
    rows: Tensor<2>,
    results: Tensor<2>,
    ignores_other_rows: bool,
    infer: impl Fn(Tensor<2>) -> Tensor<2> + Sync,
) -> Tensor<2> {
    let gappy = with_blanks(&rows);
    if gappy.is_empty() {
        return results;
    }
    let (batches, places) = match ignores_other_rows {
        true => batches_by_value(&rows, &gappy),
        false => (vec![gappy.clone()], (0..gappy.len()).map(|slot| [0, slot]).collect()),
    };
    let run = |batch: &Vec<usize>| to_vec(infer(select_rows(rows.clone(), batch)));
    let found: Vec<Vec<f32>> = batches.par_iter().map(run).collect();
    let (shape @ [_, size], mut results) = (results.dims(), to_vec(results));
    for (row, [batch, slot]) in gappy.into_iter().zip(places) {
        results[row * size..][..size].copy_from_slice(&found[batch][slot * size..][..size]);
    }
    matrix(results, shape, &rows.device())
}

/// Batches that hold the `chosen` rows, and the batch and slot of each.
///
/// A chain's random numbers follow from its slot. So each row takes the slot that its own values
/// give it, and then gets the same result alone as among any others.
fn batches_by_value(rows: &Tensor<2>, chosen: &[usize]) -> (Vec<Vec<usize>>, Vec<[usize; 2]>) {
    let (width, values) = (rows.dims()[1], to_vec(rows.clone()));
    let (mut batches, mut taken, mut known) =
        (Vec::<Vec<usize>>::new(), [0; SLOTS], HashMap::new());
    let place = |&row: &usize| {
        let own = Stream::new(0).of_row(&values[row * width..][..width]);
        // Rows that are alike share one place.
        *known.entry(own.below(1, usize::MAX)).or_insert_with(|| {
            let slot = own.below(0, SLOTS);
            let turn = taken[slot];
            taken[slot] += 1;
            batches.resize(batches.len().max(turn + 1), Vec::new());
            let batch = &mut batches[turn];
            batch.resize(batch.len().max(slot + 1), row);
            batch[slot] = row;
            [turn, slot]
        })
    };
    let places = chosen.iter().map(place).collect();
    (batches, places)
}
