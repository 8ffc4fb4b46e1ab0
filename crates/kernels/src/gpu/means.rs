//! The difference of two mean rows, which is a bias's gradient, in one launch.

#![allow(unsafe_code, reason = "CubeCL's launchers are generated with it")]

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{MOST_GROUPS, buffer, empty, primitive, tensor};

/// A workgroup sums this many columns, and has this many threads for each.
const SIDE: u32 = 16;

/// One thread's share of a column's mean.
#[cube]
fn part(matrix: &[f32], rows: u32, width: u32, column: u32) -> f32 {
    let mut sum = 0f32;
    let mut row = UNIT_POS_Y;
    while row < rows && column < width {
        sum += matrix[(row * width + column) as usize];
        row += SIDE;
    }
    sum / f32::cast_from(rows)
}

#[cube(launch)]
fn kernel(
    first: &[f32],
    second: &[f32],
    output: &mut [f32],
    first_rows: u32,
    second_rows: u32,
    width: u32,
) {
    let column = (CUBE_POS_Y * CUBE_COUNT_X + CUBE_POS_X) * SIDE + UNIT_POS_X;
    let mut parts = Shared::<[f32]>::new_slice(comptime!((SIDE * SIDE) as usize));
    parts[(UNIT_POS_Y * SIDE + UNIT_POS_X) as usize] =
        part(first, first_rows, width, column) - part(second, second_rows, width, column);
    sync_cube();
    if UNIT_POS_Y == 0 && column < width {
        let mut sum = 0f32;
        for thread in 0..SIDE {
            sum += parts[(thread * SIDE + UNIT_POS_X) as usize];
        }
        output[column as usize] = sum;
    }
}

pub fn mean_difference(first: Tensor<2>, second: Tensor<2>) -> Tensor<1> {
    let ([first_rows, width], [second_rows, _]) = (first.dims(), second.dims());
    let output = empty(&primitive(first.clone()), [width]);
    let groups = (width as u32).div_ceil(SIDE);
    kernel::launch(
        &output.client,
        CubeCount::Static(groups.min(MOST_GROUPS as u32), groups.div_ceil(MOST_GROUPS as u32), 1),
        CubeDim::new_2d(SIDE, SIDE),
        buffer(first),
        buffer(second),
        output.clone().into_buffer_arg(),
        first_rows as u32,
        second_rows as u32,
        width as u32,
    );
    tensor(output)
}
