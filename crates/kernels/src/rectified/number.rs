//! Arithmetic that works alike on one number and on a tensor, so that a formula is written once.

use std::ops::{Add, Div, Mul, Neg, Sub};

use burn::tensor::Tensor;

use crate::scalar;

pub trait Number:
    Clone
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f32, Output = Self>
    + Mul<f32, Output = Self>
{
    /// eˣ, with x held within ±30.
    fn bounded_exp(self) -> Self;
    fn ln(self) -> Self;
    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    fn recip(self) -> Self;
    fn at_least(self, least: f32) -> Self;
    /// `then` where this is above zero, and elsewhere `otherwise`.
    fn if_positive(self, then: Self, otherwise: Self) -> Self;

    /// A polynomial whose coefficients are given from the constant term up.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let highest = self.clone() * coefficients[N - 1] + coefficients[N - 2];
        coefficients[..N - 2].iter().rfold(highest, |sum, &next| sum * self.clone() + next)
    }
}

impl Number for f32 {
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        scalar::polynomial(self, coefficients)
    }

    #[inline(always)]
    fn bounded_exp(self) -> Self {
        scalar::bounded_exp(self)
    }

    #[inline(always)]
    fn ln(self) -> Self {
        scalar::ln(self)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn recip(self) -> Self {
        self.recip()
    }

    #[inline(always)]
    fn at_least(self, least: f32) -> Self {
        if self < least { least } else { self }
    }

    #[inline(always)]
    fn if_positive(self, then: Self, otherwise: Self) -> Self {
        if self > 0.0 { then } else { otherwise }
    }
}

impl Number for Tensor<2> {
    fn bounded_exp(self) -> Self {
        self.clamp(-30.0, 30.0).exp()
    }

    fn ln(self) -> Self {
        self.log()
    }

    fn sqrt(self) -> Self {
        self.sqrt()
    }

    fn abs(self) -> Self {
        self.abs()
    }

    fn recip(self) -> Self {
        self.recip()
    }

    fn at_least(self, least: f32) -> Self {
        self.clamp_min(least)
    }

    fn if_positive(self, then: Self, otherwise: Self) -> Self {
        otherwise.mask_where(self.greater_elem(0.0), then)
    }
}
