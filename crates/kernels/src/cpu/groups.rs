//! The softmax within groups of columns, fused with whatever is made of it, a row at a time.

use std::ops::Range;

use burn::tensor::{Device, Tensor};
use rayon::prelude::*;

use super::{Buffer, vectorised};
use crate::{Groups, Stream, scalar, vector};

/// Fewer elements than this take less time than handing them to another thread.
const GRAIN: usize = 1 << 13;

/// Turns each row into exp(logit − its group's largest), and gives `finish` its number, those terms
/// and the sum of the largest. It returns the rows as `finish` leaves them, and what that gave.
#[inline(always)]
fn with_exponentials(
    groups: &[Range<usize>],
    (input, bias): (Tensor<2>, Tensor<1>),
    finish: impl Fn(usize, &mut [f32], f32) -> f32 + Sync,
) -> (Tensor<2>, Vec<f32>) {
    let ([rows, width], mut input, bias) = (input.dims(), Buffer::new(input), Buffer::new(bias));
    let (bias, height, mut results) = (bias.values(), GRAIN.div_ceil(width), vec![0.0; rows]);
    let blocks =
        input.values_mut().par_chunks_mut(height * width).zip(results.par_chunks_mut(height));
    blocks.enumerate().for_each(|(block, (values, results))| {
        vectorised(
            #[inline(always)]
            || {
                for (within, row) in values.chunks_exact_mut(width).enumerate() {
                    row.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
                    let mut shift = 0.0;
                    for group in groups {
                        let logits = &mut row[group.clone()];
                        let largest = scalar::largest(logits);
                        logits.iter_mut().for_each(|logit| *logit -= largest);
                        shift += largest;
                    }
                    // One loop over the whole row fills the vectors, however small the groups are.
                    for value in &mut *row {
                        *value = scalar::bounded_exp(*value);
                    }
                    results[within] = finish(block * height + within, row, shift);
                }
            },
        );
    });
    (input.into_tensor(), results)
}

pub fn softmax(groups: &Groups, input: Tensor<2>, bias: Tensor<1>) -> Tensor<2> {
    let groups = groups.ranges();
    let shares = with_exponentials(
        groups,
        (input, bias),
        #[inline(always)]
        |_, row, _| {
            for group in groups {
                let terms = &mut row[group.clone()];
                let share = terms.iter().sum::<f32>().recip();
                terms.iter_mut().for_each(|term| *term *= share);
            }
            0.0
        },
    );
    shares.0
}

pub fn sample_softmax(
    groups: &Groups,
    input: Tensor<2>,
    bias: Tensor<1>,
    stream: Stream,
) -> Tensor<2> {
    let groups = groups.ranges();
    let states = with_exponentials(
        groups,
        (input, bias),
        #[inline(always)]
        |number, row, _| {
            for (place, group) in groups.iter().enumerate() {
                let (terms, mut sum) = (&mut row[group.clone()], 0.0);
                for term in &mut *terms {
                    sum += *term;
                    *term = sum;
                }
                let mark = stream.uniform((number * groups.len() + place) as u32) * sum;
                let mut chosen = 0;
                for term in &mut *terms {
                    chosen += u32::from(std::mem::take(term) < mark);
                }
                terms[chosen as usize] = 1.0;
            }
            0.0
        },
    );
    states.0
}

pub fn log_sum_exp(groups: &Groups, input: Tensor<2>, bias: Tensor<1>) -> Tensor<1> {
    let groups = groups.ranges();
    let sums = with_exponentials(
        groups,
        (input, bias),
        #[inline(always)]
        |_, row, shift| {
            let mut total = shift;
            for group in groups {
                total += scalar::ln(row[group.clone()].iter().sum());
            }
            total
        },
    );
    vector(sums.1, &Device::flex())
}
