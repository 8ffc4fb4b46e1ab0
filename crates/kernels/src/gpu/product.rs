//! Matrix products through shared memory, in full single precision.
//!
//! Operands are read through their strides, so a transposed one is not copied, and the sum with an
//! old value makes a weight update one launch for each term.

#![allow(unsafe_code, reason = "CubeCL's launchers are generated with it")]

use burn::tensor::Tensor;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{MOST_GROUPS, add_scaled, buffer, empty, primitive, tensor};
use crate::Term;

/// A workgroup is this many threads on a side, and takes in this much depth at a time.
const SIDE: usize = 16;
/// A product with no side shorter than this goes to Burn, whose kernels are tuned for large shapes.
const LARGE: usize = 256;

/// The strides of a matrix.
#[derive(CubeLaunch, CubeType)]
struct Strides {
    outer: u32,
    inner: u32,
}

/// Copies `SIDE` inner indices from `start`, by `span` outer ones from `first`, to shared memory.
/// Neighbouring threads read neighbouring addresses, whichever way the matrix lies.
#[cube]
fn stage(
    source: &[f32],
    strides: &Strides,
    tile: &mut [f32],
    first: u32,
    outers: u32,
    start: u32,
    depth: u32,
    #[comptime] each: usize,
) {
    let span = comptime!((SIDE * each) as u32);
    let across = select(strides.inner == 1, UNIT_POS_Y, UNIT_POS_X);
    let inner = select(strides.inner == 1, UNIT_POS_X, UNIT_POS_Y);
    #[unroll]
    for part in 0..each {
        let outer = across + (part * SIDE) as u32;
        let mut value = 0f32;
        if first + outer < outers && start + inner < depth {
            value = source
                [((first + outer) * strides.outer + (start + inner) * strides.inner) as usize];
        }
        // The padding keeps threads on different banks.
        tile[(inner * (span + 1) + outer) as usize] = value;
    }
}

/// `output = keep · old + scale · left · right`. Each thread sums `each` × `each` elements.
#[cube(launch)]
fn kernel(
    left: &[f32],
    right: &[f32],
    old: &[f32],
    output: &mut [f32],
    left_strides: Strides,
    right_strides: Strides,
    rows: u32,
    columns: u32,
    depth: u32,
    keep: f32,
    scale: f32,
    #[comptime] each: usize,
) {
    let span = comptime!(SIDE * each);
    let mut left_tile = Shared::<[f32]>::new_slice(comptime!(SIDE * (span + 1)));
    let mut right_tile = Shared::<[f32]>::new_slice(comptime!(SIDE * (span + 1)));
    let mut sums = Array::<f32>::new(comptime!(each * each));
    #[unroll]
    for cell in 0..comptime!(each * each) {
        sums[cell] = 0.0;
    }
    // Tiles are numbered in row order, since either side may have more than one axis of a grid
    // takes.
    let number = CUBE_POS_Y * CUBE_COUNT_X + CUBE_POS_X;
    let across = (columns - 1) / span as u32 + 1;
    let top = number / across * span as u32;
    let side = number % across * span as u32;

    let mut start = 0u32;
    while start < depth {
        stage(left, &left_strides, &mut left_tile, top, rows, start, depth, each);
        stage(right, &right_strides, &mut right_tile, side, columns, start, depth, each);
        sync_cube();
        #[unroll]
        for inner in 0..SIDE {
            #[unroll]
            for i in 0..each {
                let factor = left_tile[inner * (span + 1) + i * SIDE + UNIT_POS_Y as usize];
                #[unroll]
                for j in 0..each {
                    sums[i * each + j] +=
                        factor * right_tile[inner * (span + 1) + j * SIDE + UNIT_POS_X as usize];
                }
            }
        }
        sync_cube();
        start += SIDE as u32;
    }

    #[unroll]
    for i in 0..each {
        #[unroll]
        for j in 0..each {
            let row = top + (i * SIDE) as u32 + UNIT_POS_Y;
            let column = side + (j * SIDE) as u32 + UNIT_POS_X;
            if row < rows && column < columns {
                let place = (row * columns + column) as usize;
                let mut value = scale * sums[i * each + j];
                if keep != 0.0 {
                    value += keep * old[place];
                }
                output[place] = value;
            }
        }
    }
}

fn launch(old: Option<Tensor<2>>, keep: f32, Term { scale, left, right }: Term) -> Tensor<2> {
    let ([rows, depth], [_, columns]) = (left.dims(), right.dims());
    let (left, right) = (primitive(left), primitive(right.t()));
    let output = empty(&left, [rows, columns]);
    // Larger tiles reuse more of what they read, but only pay once there are enough to fill a GPU.
    let room = output.client.properties().hardware.max_shared_memory_size;
    let each = [8, 4, 2]
        .into_iter()
        .filter(|each| 2 * SIDE * (SIDE * each + 1) * size_of::<f32>() <= room)
        .find(|each| rows.div_ceil(SIDE * each) * columns.div_ceil(SIDE * each) >= 200)
        .unwrap_or(1);
    let tiles = rows.div_ceil(SIDE * each) * columns.div_ceil(SIDE * each);
    let strides = |matrix: &CubeTensor| {
        StridesLaunch::new(matrix.meta.strides()[0] as u32, matrix.meta.strides()[1] as u32)
    };
    kernel::launch(
        &output.client,
        CubeCount::Static(tiles.min(MOST_GROUPS) as u32, tiles.div_ceil(MOST_GROUPS) as u32, 1),
        CubeDim::new_2d(SIDE as u32, SIDE as u32),
        left.clone().into_buffer_arg(),
        right.clone().into_buffer_arg(),
        old.map_or_else(|| left.clone().into_buffer_arg(), buffer),
        output.clone().into_buffer_arg(),
        strides(&left),
        strides(&right),
        rows as u32,
        columns as u32,
        depth as u32,
        keep,
        scale,
        each,
    );
    tensor(output)
}

fn is_large(left: &Tensor<2>, right: &Tensor<2>) -> bool {
    [left.dims(), right.dims()].as_flattened().iter().all(|&side| side >= LARGE)
}

pub fn own_product(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    launch(None, 0.0, Term { scale: 1.0, left, right })
}

pub fn product(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    if is_large(&left, &right) { left.matmul(right) } else { own_product(left, right) }
}

pub fn add_products(target: Tensor<2>, keep: f32, terms: Vec<Term>) -> Tensor<2> {
    if terms.is_empty() {
        return target * keep;
    }
    let keeps = std::iter::once(keep).chain(std::iter::repeat(1.0));
    terms.into_iter().zip(keeps).fold(target, |sum, (term, keep)| {
        if is_large(&term.left, &term.right) {
            return add_scaled(sum, keep, term.left.matmul(term.right), term.scale);
        }
        launch(Some(sum), keep, term)
    })
}
