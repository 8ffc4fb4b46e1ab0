//! Elementary functions without branches or calls, so that the compiler vectorises loops over them.
//!
//! Each is a truncated series on a reduced range, good to a few units in the last place.

#![cfg_attr(not(feature = "flex"), allow(dead_code))]

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

/// Adding 1.5·2²³ rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// The nearest whole number, which must fit.
#[inline(always)]
pub fn round_to_i16(x: f32) -> i16 {
    (x + ROUNDER).to_bits() as i16
}

/// Evaluates a polynomial whose coefficients are given from the constant term up.
#[inline(always)]
pub fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    for power in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[power]);
    }
    sum
}

/// eˣ, with x held within ±30 so that no later product is denormal, which is slow.
#[inline(always)]
pub fn bounded_exp(x: f32) -> f32 {
    // ln 2 in two parts, the first of which multiplies a small whole number exactly.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;

    let x = x.clamp(-30.0, 30.0);
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let whole = shifted - ROUNDER;
    let rest = whole.mul_add(-LN_2_LOW, whole.mul_add(-LN_2_HIGH, x));
    let series = [1.0, 1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0];
    polynomial(rest, series) * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// ln((1 + s) / (1 − s)), for |s| ≤ ⅓.
#[inline(always)]
fn log_ratio(s: f32) -> f32 {
    s * polynomial(s * s, [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0, 2.0 / 13.0])
}

/// The natural logarithm of a positive number. Zero gives a finite value, so 0·ln 0 is 0.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let bits = x.to_bits() as i32;
    let exponent = bits.wrapping_sub(FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits(bits.wrapping_sub(exponent << 23) as u32);
    exponent as f32 * LN_2 + log_ratio((mantissa - 1.0) / (mantissa + 1.0))
}

/// sin πx, for |x| ≤ ½.
#[inline(always)]
pub fn sin_pi(x: f32) -> f32 {
    let x = PI * x;
    let series =
        [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
    x * polynomial(x * x, series)
}

/// 1 / (1 + e⁻ˣ).
#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + bounded_exp(-x))
}

/// ln(1 + eˣ).
#[inline(always)]
pub fn softplus(x: f32) -> f32 {
    let small = bounded_exp(-x.abs());
    positive_part(x) + log_ratio(small / (2.0 + small))
}

/// max(x, 0), as one instruction.
#[inline(always)]
pub fn positive_part(x: f32) -> f32 {
    if x > 0.0 { x } else { 0.0 }
}

/// The entropy of a coin, in nats.
#[inline(always)]
pub fn entropy(p: f32) -> f32 {
    -p * ln(p) - (1.0 - p) * ln(1.0 - p)
}

/// Σ term(value), in sixteen running sums, since the compiler may not reorder a single one.
#[inline(always)]
pub fn sum_of(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let (blocks, rest) = values.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for block in blocks {
        for lane in 0..16 {
            sums[lane] += term(block[lane]);
        }
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    rest.iter().fold(sums[0], |sum, &value| sum + term(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worst_error(range: [f64; 2], ours: fn(f32) -> f32, exact: fn(f64) -> f64) -> f64 {
        (1..20_000)
            .map(|i| (range[0] + (range[1] - range[0]) * f64::from(i) / 20_000.0) as f32)
            .map(|x| (f64::from(ours(x)), exact(x.into())))
            .map(|(ours, exact)| (ours - exact).abs() / exact.abs().max(1e-30))
            .fold(0.0, f64::max)
    }

    #[test]
    fn each_function_agrees_with_the_standard_library() {
        assert!(worst_error([-30.0, 90.0], sigmoid, |x| 1.0 / (1.0 + (-x).exp())) < 5e-7);
        assert!(worst_error([-30.0, 90.0], softplus, |x| x.exp().ln_1p()) < 6e-7);
        assert!(worst_error([0.0, 3.0], ln, f64::ln) < 5e-7);
        assert!(worst_error([-0.5, 0.5], sin_pi, |x| (x * std::f64::consts::PI).sin()) < 5e-7);
    }

    #[test]
    fn a_sure_coin_has_no_entropy_and_nan_is_not_hidden() {
        assert_eq!([entropy(0.0), entropy(1.0)], [0.0, 0.0]);
        assert!((entropy(0.5) - LN_2).abs() < 1e-7);
        assert!(sigmoid(f32::NAN).is_nan() && softplus(f32::NAN).is_nan());
    }
}
