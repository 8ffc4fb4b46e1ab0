//! The excess y = z − x of a standard normal number z, given that it is above x.
//!
//! Its density is exp(−xy − y²/2)/Φ(x), where Φ is Mills's ratio. Everything follows from
//! r = E[y²]/E[y], since for any x, E[y] = 1/(x + r) and 1/Φ = x + E[y]. Neither loses digits for a
//! large x, and a negative x is reflected.

use std::f32::consts::LN_2;

use super::number::Number;

/// r/t as a polynomial in t = 3/(3 + x), fitted for x ≥ 0 to a relative error of 7·10⁻⁶.
const RATIO: [f32; 10] = [
    0.666_670_7,
    0.665_886,
    0.468_957_55,
    -0.289_948_76,
    1.163_941_6,
    -5.663_383_5,
    7.222_458_4,
    -3.132_360_2,
    -0.194_100_55,
    0.345_196_66,
];
/// z − s as a polynomial in ln s, where P(Z > z) = exp(−s²/2). It is fitted for z from 0 to 14.
const QUANTILE: [f32; 8] = [
    -1.270_299_4,
    0.577_058_7,
    -0.048_344_34,
    -0.014_675_413,
    -0.001_980_494_6,
    0.002_990_120_8,
    -0.000_709_358_5,
    5.748_582_7e-5,
];
const ROOT_TAU: f32 = 2.506_628_3;
/// Past this x, the excess is drawn from its hazard, which is then a straight line.
const FAR: f32 = 8.0;

#[derive(Clone)]
pub struct Tail<N> {
    x: N,
    /// ln Φ(x).
    pub log_ratio: N,
    /// ln P(z > x).
    log_chance: N,
    /// E[y].
    pub mean: N,
    pub variance: N,
}

impl<N: Number> Tail<N> {
    #[inline(always)]
    pub fn new(x: N) -> Self {
        let (size, half_square) = (x.clone().abs(), x.clone() * x.clone() * 0.5);
        let t = (size.clone() + 3.0).recip() * 3.0;
        let r = t.clone() * t.polynomial(RATIO);
        let mean = (size.clone() + r.clone()).recip();
        let ratio = (size + mean.clone()).recip();

        // Φ(x) + Φ(−x) = √(2π) exp(x²/2).
        let height = (-half_square.clone()).bounded_exp();
        let rest = -(height.clone() * ratio.clone()) + ROOT_TAU;
        let (hazard, log) = (height / rest.clone(), x.clone().if_positive(ratio, rest).ln());
        let reflected = hazard.clone() - x.clone();
        let side = |then: N, otherwise: N| x.clone().if_positive(then, otherwise);
        Self {
            log_ratio: side(log.clone(), log.clone() + half_square.clone()),
            log_chance: side(log.clone() - half_square, log) + -ROOT_TAU.ln(),
            variance: side(mean.clone() * (r - mean.clone()), -(hazard * reflected.clone()) + 1.0),
            mean: side(mean, reflected),
            x,
        }
    }

    /// The first tail where `choice` is above zero, and elsewhere the second.
    #[inline(always)]
    pub fn either(choice: &N, [first, second]: [Self; 2]) -> Self {
        let pick = |then: N, otherwise: N| choice.clone().if_positive(then, otherwise);
        Self {
            x: pick(first.x, second.x),
            log_ratio: pick(first.log_ratio, second.log_ratio),
            log_chance: pick(first.log_chance, second.log_chance),
            mean: pick(first.mean, second.mean),
            variance: pick(first.variance, second.variance),
        }
    }

    /// The excess that is passed with the probability `uniform`.
    #[inline(always)]
    pub fn draw(self, uniform: N) -> N {
        let log_uniform = uniform.ln();
        let log_above = self.log_chance + log_uniform.clone();
        let log_below = (-log_above.clone().bounded_exp() + 1.0).at_least(3e-8).ln();
        let is_low = log_above.clone() + LN_2;
        let s = (is_low.clone().if_positive(log_below, log_above) * -2.0).sqrt();
        let size = s.clone() + s.ln().polynomial(QUANTILE);
        let near = (is_low.if_positive(-size.clone(), size) - self.x.clone()).at_least(0.0);

        let hazard = (self.x.clone() + self.mean).at_least(1.0);
        let root = (hazard.clone() * hazard.clone() + log_uniform.clone() * -2.0).sqrt();
        (self.x + -FAR).if_positive(log_uniform * -2.0 / (hazard + root), near)
    }
}
