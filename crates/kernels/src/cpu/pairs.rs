//! Dot products of 16-bit whole numbers, which x86 multiplies and adds in pairs: twice the work of
//! f32 in each lane.
//!
//! A pair travels in the bits of one f32, and so does a 32-bit sum, so the same tiles serve both.

#![cfg_attr(not(target_arch = "x86_64"), allow(unused))]

use std::any::Any;

use bytemuck::cast;
use pulp::Simd;
#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};

/// The length to which vectors are scaled. Then no element overflows 16 bits, and by the
/// Cauchy–Schwarz inequality no dot product overflows 32.
pub const LENGTH: f32 = 32_000.0;

/// Whether these instructions can multiply pairs.
#[inline(always)]
pub fn are_fast<S: Simd>() -> bool {
    cfg!(target_arch = "x86_64") && S::F32_LANES >= 8
}

/// Rounds `scale · values` into pairs, with a zero after an odd last value.
#[inline(always)]
pub fn round(values: &[f32], scale: f32, pairs: &mut [f32]) {
    let wholes: &mut [i16] = bytemuck::cast_slice_mut(pairs);
    for (whole, value) in wholes.iter_mut().zip(values) {
        *whole = crate::scalar::round_to_i16(value * scale);
    }
    wholes[values.len()..].fill(0);
}

/// `sums` plus the dot product of the two pairs in each lane.
#[inline(always)]
pub fn multiply_add<S: Simd>(simd: S, a: S::f32s, b: S::f32s, sums: S::f32s) -> S::f32s {
    let any: &dyn Any = &simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(wide) = any.downcast_ref::<V4>() {
        let products = wide.multiply_wrapping_add_adjacent_i16x32(cast(a), cast(b));
        return cast(wide.wrapping_add_i32x16(cast(sums), products));
    } else if let Some(narrow) = any.downcast_ref::<V3>() {
        let products = narrow.multiply_wrapping_add_adjacent_i16x16(cast(a), cast(b));
        return cast(narrow.wrapping_add_i32x8(cast(sums), products));
    }
    unreachable!("pairs are used only where they are fast")
}

/// The value of a sum.
#[inline(always)]
pub fn value(sum: f32) -> f32 {
    sum.to_bits() as i32 as f32
}
