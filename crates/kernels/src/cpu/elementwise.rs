//! Element-by-element kernels, in place.

use burn::tensor::{Device, Tensor};
use rayon::prelude::*;

use super::{Buffer, vectorised};
use crate::{AdamStep, Stream, matrix, scalar, vector};

/// Fewer elements than this take less time than handing them to another thread.
const GRAIN: usize = 1 << 13;

/// Calls `visit` with each row of `width` values and the position of its first.
#[inline(always)]
fn for_rows(values: &mut [f32], width: usize, visit: impl Fn(usize, &mut [f32]) + Sync) {
    let block = GRAIN.next_multiple_of(width.max(1));
    values.par_chunks_mut(block).enumerate().for_each(|(number, values)| {
        vectorised(
            #[inline(always)]
            || {
                for (row, values) in values.chunks_mut(width).enumerate() {
                    visit(number * block + row * width, values);
                }
            },
        );
    });
}

/// Replaces each value by `map(position, value, its column's parameter)`.
#[inline(always)]
fn map_columns(
    tensor: Tensor<2>,
    parameters: Tensor<1>,
    map: impl Fn(u32, f32, f32) -> f32 + Sync,
) -> Buffer {
    assert_eq!(tensor.dims()[1], parameters.dims()[0], "one parameter for each column");
    let (mut buffer, parameters) = (Buffer::new(tensor), Buffer::new(parameters));
    let parameters = parameters.values();
    for_rows(
        buffer.values_mut(),
        parameters.len(),
        #[inline(always)]
        |first, row| {
            for (column, (value, &parameter)) in row.iter_mut().zip(parameters).enumerate() {
                *value = map((first as u32).wrapping_add(column as u32), *value, parameter);
            }
        },
    );
    buffer
}

/// Replaces each value by `map(position, value)`.
#[inline(always)]
fn map(tensor: Tensor<2>, map: impl Fn(u32, f32) -> f32 + Sync) -> Tensor<2> {
    let mut buffer = Buffer::new(tensor);
    for_rows(
        buffer.values_mut(),
        GRAIN,
        #[inline(always)]
        |first, values| {
            for (offset, value) in values.iter_mut().enumerate() {
                *value = map((first as u32).wrapping_add(offset as u32), *value);
            }
        },
    );
    buffer.into_tensor()
}

pub fn sigmoid(input: Tensor<2>, bias: Tensor<1>) -> Tensor<2> {
    map_columns(
        input,
        bias,
        #[inline(always)]
        |_, x, bias| scalar::sigmoid(x + bias),
    )
    .into_tensor()
}

pub fn softplus_sum(input: Tensor<2>, bias: Tensor<1>) -> Tensor<1> {
    let width = input.dims()[1];
    let terms = map_columns(
        input,
        bias,
        #[inline(always)]
        |_, x, bias| scalar::softplus(x + bias),
    );
    let rows = terms.values().par_chunks(width).with_min_len(4 * GRAIN / width);
    let sums = rows.map(|row| {
        vectorised(
            #[inline(always)]
            || scalar::sum_of(row, |x| x),
        )
    });
    vector(sums.collect(), &Device::flex())
}

pub fn entropy(probabilities: Tensor<2>) -> Tensor<2> {
    map(
        probabilities,
        #[inline(always)]
        |_, p| scalar::entropy(p),
    )
}

pub fn bernoulli(probabilities: Tensor<2>, stream: Stream) -> Tensor<2> {
    map(
        probabilities,
        #[inline(always)]
        move |element, p| f32::from(stream.uniform(element) < p),
    )
}

pub fn normal(means: Tensor<2>, deviations: Tensor<1>, stream: Stream) -> Tensor<2> {
    map_columns(
        means,
        deviations,
        #[inline(always)]
        move |element, mean, deviation| mean + deviation * stream.normal(element),
    )
    .into_tensor()
}

pub fn add_scaled<const D: usize>(
    target: Tensor<D>,
    keep: f32,
    other: Tensor<D>,
    scale: f32,
) -> Tensor<D> {
    assert_eq!(target.dims(), other.dims(), "both tensors have one shape");
    let (mut target, other) = (Buffer::new(target), Buffer::new(other));
    let other = other.values();
    for_rows(
        target.values_mut(),
        GRAIN,
        #[inline(always)]
        move |first, values| {
            for (value, other) in values.iter_mut().zip(&other[first..]) {
                *value = keep * *value + scale * other;
            }
        },
    );
    target.into_tensor()
}

pub fn blend(input: Tensor<2>, shares: Tensor<2>, base: Tensor<1>) -> Tensor<2> {
    assert_eq!(
        input.dims(),
        [shares.dims()[0], base.dims()[0]],
        "a share for each row, a base for each column"
    );
    let (mut input, shares, base) = (Buffer::new(input), Buffer::new(shares), Buffer::new(base));
    let (shares, base) = (shares.values(), base.values());
    for_rows(
        input.values_mut(),
        base.len(),
        #[inline(always)]
        |first, row| {
            let share = shares[first / base.len()];
            for (value, base) in row.iter_mut().zip(base) {
                *value = (*value - base) * share + base;
            }
        },
    );
    input.into_tensor()
}

pub fn adam(state: [Tensor<1>; 3], gradient: Tensor<1>, step: AdamStep) -> [Tensor<1>; 3] {
    let (mut state, gradient) = (state.map(Buffer::new), Buffer::new(gradient));
    let [parameters, firsts, seconds] =
        state.each_mut().map(|part| part.values_mut().par_chunks_mut(GRAIN));
    let (memory, corrections) = (AdamStep::MEMORY, step.corrections());
    let (keep, rate) = (1.0 - step.rate * step.decay, step.rate / corrections[0]);
    let blocks = (parameters, firsts, seconds, gradient.values().par_chunks(GRAIN));
    blocks.into_par_iter().for_each(|(parameters, firsts, seconds, gradients)| {
        vectorised(
            #[inline(always)]
            move || {
                let moments = firsts.iter_mut().zip(seconds);
                for ((parameter, g), (first, second)) in
                    parameters.iter_mut().zip(gradients).zip(moments)
                {
                    // The moments of an input that is always zero would decay into denormals.
                    let flush = |x: f32| if x.abs() < 1e-30 { 0.0 } else { x };
                    *first = flush(memory[0] * *first + (1.0 - memory[0]) * g);
                    *second = flush(memory[1] * *second + (1.0 - memory[1]) * g * g);
                    let spread = (*second * (1.0 / corrections[1])).sqrt() + AdamStep::EPSILON;
                    *parameter = keep * *parameter - rate * *first / spread;
                }
            },
        );
    });
    state.map(Buffer::into_tensor)
}

pub fn column_sums(matrix: Tensor<2>) -> Tensor<1> {
    /// The columns that one thread sums, which fill sixteen cache lines of each row.
    const STRIP: usize = 256;
    let [rows, width] = matrix.dims();
    let buffer = Buffer::new(matrix);
    let mut sums = vec![0.0; width];
    let strips = sums.par_chunks_mut(STRIP).with_min_len(4 * GRAIN / (STRIP * rows.max(1)));
    strips.enumerate().for_each(|(strip, sums)| {
        vectorised(
            #[inline(always)]
            || {
                for row in buffer.values().chunks_exact(width) {
                    for (sum, value) in sums.iter_mut().zip(&row[strip * STRIP..]) {
                        *sum += value;
                    }
                }
            },
        );
    });
    vector(sums, &Device::flex())
}

pub fn select_rows(tensor: Tensor<2>, rows: &[usize]) -> Tensor<2> {
    let width = tensor.dims()[1];
    let buffer = Buffer::new(tensor);
    let mut values = Vec::with_capacity(rows.len() * width);
    for row in rows {
        values.extend_from_slice(&buffer.values()[row * width..][..width]);
    }
    matrix(values, [rows.len(), width], &Device::flex())
}
