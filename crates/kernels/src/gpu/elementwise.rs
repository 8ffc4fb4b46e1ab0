//! Element-by-element kernels. Their uniform numbers are the CPU's, bit for bit.

#![allow(unsafe_code, reason = "CubeCL's launchers are generated with it")]

use burn::tensor::{Device, Tensor};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

use super::{buffer, empty, primitive, tensor};
use crate::Stream;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Operation {
    Sigmoid,
    Uniform,
    Bernoulli,
    Normal,
    AddScaled,
    Blend,
}

#[cube]
fn mix(x: u32) -> u32 {
    let x = (x ^ (x >> 16u32)) * 0x85eb_ca6bu32;
    let x = (x ^ (x >> 13u32)) * 0xc2b2_ae35u32;
    x ^ (x >> 16u32)
}

/// [`Stream::uniform`].
#[cube]
pub fn draw(element: u32, low: u32, high: u32) -> f32 {
    (f32::cast_from(mix(mix(element ^ low) + high) >> 9u32) + 0.5) / 8_388_608.0
}

#[cube]
pub fn logistic(x: f32) -> f32 {
    1f32 / (1f32 + f32::exp(-clamp(x, -30f32, 30f32)))
}

/// `first` and `second` are the operation's other tensors, and `low` and `high` its stream's key or
/// the bits of its two factors.
#[cube(launch)]
fn kernel(
    input: &[f32],
    first: &[f32],
    second: &[f32],
    output: &mut [f32],
    length: u32,
    width: u32,
    low: u32,
    high: u32,
    #[comptime] operation: Operation,
) {
    let element = ABSOLUTE_POS as u32;
    if element < length {
        let x: f32 = input[ABSOLUTE_POS];
        let row = (element / width) as usize;
        let column = (element % width) as usize;
        output[ABSOLUTE_POS] = match operation {
            Operation::Sigmoid => logistic(x + first[column]),
            Operation::Uniform => draw(element, low, high),
            Operation::Bernoulli => f32::cast_from(draw(element, low, high) < x),
            Operation::Normal => {
                let radius = f32::sqrt(f32::abs(2f32 * f32::ln(draw(2 * element, low, high))));
                x + first[column]
                    * radius
                    * f32::sin((draw(2 * element + 1, low, high) - 0.5) * core::f32::consts::PI)
            }
            Operation::AddScaled => {
                f32::reinterpret(low) * x + f32::reinterpret(high) * first[ABSOLUTE_POS]
            }
            Operation::Blend => (x - first[column]) * second[row] + first[column],
        };
    }
}

fn launch<const D: usize>(
    operation: Operation,
    input: Tensor<D>,
    others: [Option<BufferArg>; 2],
    [low, high]: [u32; 2],
) -> Tensor<D> {
    let (shape, length) = (input.dims(), input.shape().num_elements());
    let output = empty(&primitive(input.clone()), shape);
    // An operand that the operation never reads still needs a buffer to be bound to.
    let [first, second] = others.map(|other| other.unwrap_or_else(|| buffer(input.clone())));
    let size = CubeDim::new(&output.client, length);
    let count = calculate_cube_count_elemwise(&output.client, length, size);
    let target = output.clone().into_buffer_arg();
    kernel::launch(
        &output.client,
        count,
        size,
        buffer(input),
        first,
        second,
        target,
        length as u32,
        shape[D - 1] as u32,
        low,
        high,
        operation,
    );
    tensor(output)
}

pub fn sigmoid(input: Tensor<2>, bias: Tensor<1>) -> Tensor<2> {
    launch(Operation::Sigmoid, input, [Some(buffer(bias)), None], [0; 2])
}

pub fn uniform(shape: [usize; 2], stream: Stream, device: &Device) -> Tensor<2> {
    launch(Operation::Uniform, Tensor::empty(shape, device), [None, None], stream.key())
}

pub fn bernoulli(probabilities: Tensor<2>, stream: Stream) -> Tensor<2> {
    launch(Operation::Bernoulli, probabilities, [None, None], stream.key())
}

pub fn normal(means: Tensor<2>, deviations: Tensor<1>, stream: Stream) -> Tensor<2> {
    launch(Operation::Normal, means, [Some(buffer(deviations)), None], stream.key())
}

pub fn add_scaled<const D: usize>(
    target: Tensor<D>,
    keep: f32,
    other: Tensor<D>,
    scale: f32,
) -> Tensor<D> {
    launch(
        Operation::AddScaled,
        target,
        [Some(buffer(other)), None],
        [keep, scale].map(f32::to_bits),
    )
}

pub fn blend(input: Tensor<2>, shares: Tensor<2>, base: Tensor<1>) -> Tensor<2> {
    launch(Operation::Blend, input, [Some(buffer(base)), Some(buffer(shares))], [0; 2])
}
