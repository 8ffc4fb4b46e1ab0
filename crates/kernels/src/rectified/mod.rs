//! Real units whose energy is a different parabola on each side of zero (Tubiana, Cocco and
//! Monasson 2019).
//!
//! With h₊ = max(h, 0) and h₋ = max(−h, 0), the energy is h₊²/2s₊² + θ₊h₊ + h₋²/2s₋² + θ₋h₋. Given
//! an input I, each side is s times the excess of a normal number over s₊(θ₊ − I), or over s₋(θ₋ +
//! I).

mod number;
mod tail;

use burn::tensor::Tensor;

use self::{number::Number, tail::Tail};
use crate::{Stream, fast_path, uniform};

/// A layer of such units. Each pair is for the positive side and the negative one.
#[derive(Clone, Debug)]
pub struct Rectified {
    /// θ.
    pub thresholds: [Tensor<1>; 2],
    /// s, which is 1/√γ.
    pub scales: [Tensor<1>; 2],
}

/// What is asked about each unit, given its input.
#[derive(Clone, Copy, Debug)]
pub enum Query {
    /// ln ∫ exp(Ih − energy) dh.
    LogNormalizer,
    /// The mean of h.
    Mean,
    /// Its variance.
    Variance,
    /// P(h > 0).
    Positive,
    /// The mean of |h|.
    Size,
    /// The mean of h₊²/2s₊⁴ − h₋²/2s₋⁴, which is how fast the energy falls as s₊² grows and s₋²
    /// shrinks.
    Tilt,
    /// A draw of h.
    Sample(Stream),
}

impl Rectified {
    /// The answer for each element of `input`.
    pub fn answer(&self, query: Query, input: Tensor<2>) -> Tensor<2> {
        let parameters =
            [self.thresholds.clone(), self.scales.clone(), self.scales.clone().map(Tensor::log)]
                .concat();
        let (shape, device) = (input.dims(), input.device());
        assert!(
            parameters.iter().all(|all| all.dims() == [shape[1]]),
            "parameters for each column"
        );
        fast_path!((&input, &parameters[..]), rectified(query, input, parameters));
        let uniforms =
            |stream: Stream| [0, 1].map(|which| uniform(shape, stream.at(which), &device));
        let parameters =
            std::array::from_fn(|which| parameters[which].clone().unsqueeze::<2>().expand(shape));
        Unit::new(input, parameters).answer(query, uniforms)
    }
}

/// One unit, or a tensor of them, given its input.
pub(crate) struct Unit<N> {
    tails: [Tail<N>; 2],
    scales: [N; 2],
    /// ln of each side's share of the normaliser.
    logs: [N; 2],
}

impl<N: Number> Unit<N> {
    #[inline(always)]
    pub fn new(input: N, [above, below, up, down, log_up, log_down]: [N; 6]) -> Self {
        let tails = [
            Tail::new((above - input.clone()) * up.clone()),
            Tail::new((below + input) * down.clone()),
        ];
        let logs = [tails[0].log_ratio.clone() + log_up, tails[1].log_ratio.clone() + log_down];
        Self { tails, scales: [up, down], logs }
    }

    #[inline(always)]
    pub fn answer(self, query: Query, uniforms: impl FnOnce(Stream) -> [N; 2]) -> N {
        let Self { tails: [above, below], scales: [up, down], logs: [first, second] } = self;
        let lead = first.clone() - second.clone();
        let lesser = (-lead.clone().abs()).bounded_exp();
        let greater = (lesser.clone() + 1.0).recip();
        let lesser = lesser * greater.clone();
        let p = lead.clone().if_positive(greater.clone(), lesser.clone());
        let q = lead.clone().if_positive(lesser, greater.clone());
        let (high, low) = (above.mean.clone() * up.clone(), below.mean.clone() * down.clone());
        let square = |x: N| x.clone() * x;
        match query {
            Query::LogNormalizer => lead.if_positive(first, second) - greater.ln(),
            Query::Mean => p * high - q * low,
            Query::Variance => {
                let within = p.clone() * above.variance * square(up)
                    + q.clone() * below.variance * square(down);
                within + p * q * square(high + low)
            }
            Query::Positive => p,
            Query::Size => p * high + q * low,
            Query::Tilt => {
                let term =
                    |tail: Tail<N>, scale: N| (tail.variance + square(tail.mean)) / square(scale);
                (p * term(above, up) - q * term(below, down)) * 0.5
            }
            Query::Sample(stream) => {
                let [side, place] = uniforms(stream);
                let is_above = p - side;
                Tail::either(&is_above, [above, below]).draw(place)
                    * is_above.if_positive(up, -down)
            }
        }
    }
}
