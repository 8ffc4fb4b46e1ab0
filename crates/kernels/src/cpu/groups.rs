//! The softmax within groups of columns, fused with whatever is made of it.
//!
//! A group is often narrower than a vector, so each lane of a vector serves a row of its own.

use std::ops::Range;

use burn::tensor::{Device, Tensor};
use rayon::prelude::*;

use super::{Buffer, vectorised};
use crate::{Groups, Stream, scalar, vector};

const LANES: usize = 16;
/// Fewer elements than this take less time than handing them to another thread.
const GRAIN: usize = 1 << 13;

/// A value for each of [`LANES`] rows.
type Lanes = [f32; LANES];

/// One group in some neighbouring rows.
struct Softmax<'a> {
    /// The number of the first row, and of the group.
    place: [usize; 2],
    columns: Range<usize>,
    /// For each column, exp(logit − the largest).
    terms: &'a [Lanes],
    largest: Lanes,
    sums: Lanes,
}

/// Gives `finish` every group, with its rows, which it may overwrite in those columns, and a number
/// for each row. It returns the rows and the numbers.
#[inline(always)]
fn for_groups(
    groups: &Groups,
    (input, bias): (Tensor<2>, Tensor<1>),
    finish: impl Fn(Softmax<'_>, &mut [f32], &mut [f32]) + Sync,
) -> (Tensor<2>, Vec<f32>) {
    let ([rows, width], mut input, bias) = (input.dims(), Buffer::new(input), Buffer::new(bias));
    let (bias, mut numbers) = (bias.values(), vec![0.0; rows]);
    let blocks =
        input.values_mut().par_chunks_mut(LANES * width).zip(numbers.par_chunks_mut(LANES));
    blocks.with_min_len(GRAIN / (LANES * width)).enumerate().for_each(
        |(block, (rows, numbers))| {
            vectorised(
                #[inline(always)]
                || {
                    let mut logits = vec![[0.0; LANES]; width];
                    for (lane, row) in (0..LANES).zip(rows.chunks_exact_mut(width)) {
                        logits
                            .iter_mut()
                            .zip(&*row)
                            .for_each(|(lanes, &value)| lanes[lane] = value);
                        row.fill(0.0);
                    }
                    for (group, columns) in groups.ranges().iter().cloned().enumerate() {
                        let terms = &mut logits[columns.clone()];
                        let [largest, sums] = exponentiate(terms, &bias[columns.clone()]);
                        finish(
                            Softmax {
                                place: [block * LANES, group],
                                columns,
                                terms,
                                largest,
                                sums,
                            },
                            rows,
                            numbers,
                        );
                    }
                },
            );
        },
    );
    (input.into_tensor(), numbers)
}

/// Turns inputs into the terms of their softmax, and gives the largest logit and the terms' sum.
#[inline(always)]
fn exponentiate(terms: &mut [Lanes], bias: &[f32]) -> [Lanes; 2] {
    let (mut largest, mut sums) = ([f32::MIN; LANES], [0.0; LANES]);
    for (inputs, bias) in terms.iter().zip(bias) {
        for lane in 0..LANES {
            let logit = inputs[lane] + bias;
            largest[lane] = if logit > largest[lane] { logit } else { largest[lane] };
        }
    }
    for (inputs, bias) in terms.iter_mut().zip(bias) {
        for lane in 0..LANES {
            inputs[lane] = scalar::bounded_exp(inputs[lane] + bias - largest[lane]);
            sums[lane] += inputs[lane];
        }
    }
    [largest, sums]
}

pub fn softmax(groups: &Groups, input: Tensor<2>, bias: Tensor<1>) -> Tensor<2> {
    let width = groups.columns();
    let shares = for_groups(
        groups,
        (input, bias),
        #[inline(always)]
        |Softmax { columns, terms, sums, .. }, rows, _| {
            for (lane, row) in (0..LANES).zip(rows.chunks_exact_mut(width)) {
                let (shares, factor) = (row[columns.clone()].iter_mut(), sums[lane].recip());
                shares.zip(terms).for_each(|(share, terms)| *share = terms[lane] * factor);
            }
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
    let (width, count) = (groups.columns(), groups.ranges().len());
    let states = for_groups(
        groups,
        (input, bias),
        #[inline(always)]
        |Softmax { place: [first, group], columns, terms, sums: mut marks, .. }, rows, _| {
            for (lane, mark) in marks.iter_mut().enumerate() {
                *mark *= stream.uniform(((first + lane) * count + group) as u32);
            }
            let (mut sums, mut chosen) = ([0.0; LANES], [0u32; LANES]);
            for terms in terms {
                for lane in 0..LANES {
                    sums[lane] += terms[lane];
                    chosen[lane] += u32::from(sums[lane] < marks[lane]);
                }
            }
            for (row, chosen) in rows.chunks_exact_mut(width).zip(chosen) {
                row[columns.start + chosen as usize] = 1.0;
            }
        },
    );
    states.0
}

pub fn log_sum_exp(groups: &Groups, input: Tensor<2>, bias: Tensor<1>) -> Tensor<1> {
    let totals = for_groups(
        groups,
        (input, bias),
        #[inline(always)]
        |Softmax { largest, sums, .. }, _, totals| {
            for (lane, total) in (0..LANES).zip(totals) {
                *total += largest[lane] + scalar::ln(sums[lane]);
            }
        },
    );
    vector(totals.1, &Device::flex())
}
