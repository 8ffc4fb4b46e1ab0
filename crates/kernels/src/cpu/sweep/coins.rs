//! A layer of units that are 0 or 1: from its fields to new states, means and normalisers.

use super::grid::{Strip, WIDTH};
use crate::{Stream, scalar};

/// The running sums of a row, since the compiler may not reorder a single one.
const LANES: usize = 16;

pub struct Coins {
    pub units: usize,
    /// What a field of 1 is worth.
    step: f32,
    bias: Vec<Strip<f32>>,
    /// The input at β = 0.
    base: Vec<Strip<f32>>,
}

impl Coins {
    pub fn new(bias: &[f32], base: &[f32], step: f32) -> Self {
        // The units that fill up the last strip are never on.
        Self { units: bias.len(), step, bias: Strip::cut(bias, -99.0), base: Strip::cut(base, 0.0) }
    }

    /// The log-odds of each unit of a strip, by its lane.
    #[inline(always)]
    fn log_odds(&self, strip: usize, fields: &Strip<i32>, beta: f32) -> impl Fn(usize) -> f32 {
        let (bias, base, gain) = (&self.bias[strip].0, &self.base[strip].0, beta * self.step);
        #[inline(always)]
        move |lane| {
            (fields.0[lane] as f32).mul_add(gain, base[lane].mul_add(1.0 - beta, bias[lane]))
        }
    }

    /// New states for a strip of the chain in `row`, by the random numbers of [`crate::bernoulli`].
    #[inline(always)]
    pub fn toss(
        &self,
        strip: usize,
        fields: &Strip<i32>,
        beta: f32,
        row: usize,
        stream: Stream,
    ) -> u64 {
        let log_odds = self.log_odds(strip, fields, beta);
        let first = (row * self.units + strip * WIDTH) as u32;
        let mut are_on = [0u8; WIDTH];
        for (lane, is_on) in are_on.iter_mut().enumerate() {
            let uniform = stream.uniform(first.wrapping_add(lane as u32));
            *is_on = u8::from(uniform < scalar::sigmoid(log_odds(lane)));
        }
        // The multiplication gathers the low bits of eight bytes in the highest byte.
        let gather =
            |bytes| (u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        let mut word = [0; 8];
        for (byte, bytes) in word.iter_mut().zip(are_on.as_chunks().0) {
            *byte = gather(*bytes);
        }
        u64::from_le_bytes(word)
    }

    /// Adds each unit's probability of being on, at β = 1, to its sum.
    #[inline(always)]
    pub fn add_means(&self, fields: &[Strip<i32>], sums: &mut [f32]) {
        for (strip, (fields, sums)) in fields.iter().zip(sums.chunks_mut(WIDTH)).enumerate() {
            let log_odds = self.log_odds(strip, fields, 1.0);
            for (lane, sum) in (0..WIDTH).zip(sums) {
                *sum += scalar::sigmoid(log_odds(lane));
            }
        }
    }

    /// How much Σ ln(1 + exp(log-odds)) rises from one β to another.
    ///
    /// Each term is max(x, 0) + ln(1 + exp(−|x|)), and the logarithms are taken of products.
    #[inline(always)]
    pub fn normalizer_rise(&self, fields: &[Strip<i32>], [from, to]: [f32; 2]) -> f32 {
        /// The strips in a product, none of whose factors exceeds 2.
        const RUN: usize = 16;
        let mut rises = [0.0; LANES];
        for (run, fields) in fields.chunks(RUN).enumerate() {
            let (mut above, mut below) = ([1.0; LANES], [1.0; LANES]);
            for (strip, fields) in (run * RUN..).zip(fields) {
                let before = self.log_odds(strip, fields, from);
                let after = self.log_odds(strip, fields, to);
                let mut terms = [[0.0; WIDTH]; 3];
                #[expect(clippy::needless_range_loop, reason = "a lane indexes five things")]
                for lane in 0..WIDTH {
                    let (before, after) = (before(lane), after(lane));
                    terms[0][lane] = scalar::positive_part(after) - scalar::positive_part(before);
                    terms[1][lane] = 1.0 + scalar::bounded_exp(-after.abs());
                    terms[2][lane] = 1.0 + scalar::bounded_exp(-before.abs());
                }
                for first in (0..WIDTH).step_by(LANES) {
                    for lane in 0..LANES {
                        rises[lane] += terms[0][first + lane];
                        above[lane] *= terms[1][first + lane];
                        below[lane] *= terms[2][first + lane];
                    }
                }
            }
            for lane in 0..LANES {
                rises[lane] += scalar::ln(above[lane] / below[lane]);
            }
        }
        scalar::sum_of(&rises, |rise| rise)
    }

    /// The base input of one unit.
    #[inline(always)]
    pub fn base(&self, unit: usize) -> f32 {
        self.base[unit / WIDTH].0[unit % WIDTH]
    }
}
