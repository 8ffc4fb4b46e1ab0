//! Element-by-element kernels.

#![allow(unsafe_code)]

use burn::tensor::{Device, Tensor, TensorData};
use ndarray::ArrayViewMut2;
use rayon::prelude::*;

use super::{
    Buffer,
    threads::{pieces, written},
    vectorised,
};
use crate::{AdamStep, Stream, matrix, scalar, vector};

/// Fewer elements than this take less time than handing them to another thread.
const GRAIN: usize = 1 << 13;

/// Calls `visit` with pieces of rows that cover a matrix, and with the row and column of each.
#[inline(always)]
fn for_pieces<T: Send>(values: ArrayViewMut2<'_, T>, visit: impl Fn([usize; 2], &mut [T]) + Sync) {
    let (rows, columns) = values.dim();
    let threads = (rows * columns / GRAIN).clamp(1, rayon::current_num_threads());
    let strips = threads.min(columns / 128).max(1);
    let shape = [rows.div_ceil(threads / strips), columns.div_ceil(strips).next_multiple_of(64)];
    pieces(values, shape.map(|length| length.max(1)), threads).into_par_iter().for_each(
        |([top, left], mut piece)| {
            vectorised(
                #[inline(always)]
                || {
                    for row in 0..piece.nrows() {
                        visit(
                            [top + row, left],
                            piece.row_mut(row).into_slice().expect("a row is contiguous"),
                        );
                    }
                },
            );
        },
    );
}

/// Lets `edit` change each piece of each row: in place, or on a copy if the tensor is shared.
#[inline(always)]
pub fn edit<const D: usize>(
    tensor: Tensor<D>,
    edit: impl Fn([usize; 2], &mut [f32]) + Sync,
) -> Tensor<D> {
    let dims = tensor.dims();
    let shape = [dims[..D - 1].iter().product(), dims[D - 1]];
    let mut buffer = Buffer::new(tensor);
    if buffer.tensor.is_unique() {
        for_pieces(
            ArrayViewMut2::from_shape(shape, buffer.values_mut())
                .expect("a tensor's values fill its shape"),
            edit,
        );
        return buffer.into_tensor();
    }
    let source = buffer.values();
    // SAFETY: the pieces cover the matrix, and each is written whole.
    let values = unsafe {
        written(shape, |target| {
            for_pieces(
                target,
                #[inline(always)]
                |[row, column], piece| {
                    edit(
                        [row, column],
                        piece
                            .write_copy_of_slice(&source[row * shape[1] + column..][..piece.len()]),
                    );
                },
            );
        })
    };
    Tensor::from_data(TensorData::new(values, dims), &Device::flex())
}

/// Replaces each value by `map(position, value, its column's parameter)`.
#[inline(always)]
fn map_columns(
    tensor: Tensor<2>,
    parameters: Tensor<1>,
    map: impl Fn(u32, f32, f32) -> f32 + Sync + Copy,
) -> Tensor<2> {
    let parameters = Buffer::new(parameters);
    let parameters = parameters.values();
    edit(
        tensor,
        #[inline(always)]
        move |[row, column], values| {
            let (first, map) = ((row * parameters.len() + column) as u32, map);
            for (offset, (value, &parameter)) in
                values.iter_mut().zip(&parameters[column..]).enumerate()
            {
                *value = map(first.wrapping_add(offset as u32), *value, parameter);
            }
        },
    )
}

/// Replaces each value by `map(position, value)`.
#[inline(always)]
fn map(tensor: Tensor<2>, map: impl Fn(u32, f32) -> f32 + Sync + Copy) -> Tensor<2> {
    let width = tensor.dims()[1];
    edit(
        tensor,
        #[inline(always)]
        move |[row, column], values| {
            let (first, map) = ((row * width + column) as u32, map);
            for (offset, value) in values.iter_mut().enumerate() {
                *value = map(first.wrapping_add(offset as u32), *value);
            }
        },
    )
}

pub fn sigmoid(input: Tensor<2>, bias: Tensor<1>) -> Tensor<2> {
    map_columns(
        input,
        bias,
        #[inline(always)]
        |_, x, bias| scalar::sigmoid(x + bias),
    )
}

pub fn softplus_sum(input: Tensor<2>, bias: Tensor<1>) -> Tensor<1> {
    let width = input.dims()[1];
    let terms = map_columns(
        input,
        bias,
        #[inline(always)]
        |_, x, bias| scalar::softplus(x + bias),
    );
    let terms = Buffer::new(terms);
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
}

pub fn add_scaled<const D: usize>(
    target: Tensor<D>,
    keep: f32,
    other: Tensor<D>,
    scale: f32,
) -> Tensor<D> {
    let (width, other) = (target.dims()[D - 1], Buffer::new(other));
    let other = other.values();
    edit(
        target,
        #[inline(always)]
        move |[row, column], values| {
            for (value, other) in values.iter_mut().zip(&other[row * width + column..]) {
                *value = keep * *value + scale * other;
            }
        },
    )
}

pub fn blend(input: Tensor<2>, shares: Tensor<2>, base: Tensor<1>) -> Tensor<2> {
    let (shares, base) = (Buffer::new(shares), Buffer::new(base));
    let (shares, base) = (shares.values(), base.values());
    edit(
        input,
        #[inline(always)]
        move |[row, column], values| {
            let share = shares[row];
            for (value, base) in values.iter_mut().zip(&base[column..]) {
                *value = (*value - base) * share + base;
            }
        },
    )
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
