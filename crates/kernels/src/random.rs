//! A counter-based random number generator.
//!
//! A number is a hash of where it is used: the seed, a purpose, a step and an element. Nothing is
//! advanced, so threads and backends cannot change a draw, and a checkpoint needs only the step.

use crate::scalar;

/// A sequence of 2³² random numbers, any of which can be read at any time.
///
/// ```
/// # use harmonium_kernels::Stream;
/// let shuffle = Stream::new(7).named("shuffle");
/// assert_eq!(shuffle.at(1).permutation(9), shuffle.at(1).permutation(9));
/// assert_ne!(shuffle.at(1).permutation(9), shuffle.at(2).permutation(9));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream(u64);

impl Stream {
    /// The root of all the streams of a run.
    pub fn new(seed: u64) -> Self {
        Self(seed).at(0)
    }

    /// The independent stream that serves one purpose.
    pub fn named(self, purpose: &str) -> Self {
        purpose.bytes().fold(self.at(purpose.len()), |stream, byte| stream.at(byte.into()))
    }

    /// The independent stream of one step, epoch or chunk.
    pub fn at(self, step: usize) -> Self {
        // The output function of SplitMix64.
        let mut z = self.0.wrapping_add((step as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(z ^ (z >> 31))
    }

    /// The independent stream of one row, which is the same wherever the row stands in its data.
    pub fn of_row(self, values: &[f32]) -> Self {
        // Adding zero takes the sign off −0.
        let mix = |digest: u64, value: &f32| {
            (digest.rotate_left(29) ^ u64::from((value + 0.0).to_bits()))
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        Self(values.iter().fold(self.0, mix)).at(0)
    }

    /// A uniform number strictly between 0 and 1.
    #[inline(always)]
    pub fn uniform(self, element: u32) -> f32 {
        let [low, high] = self.key();
        let bits = mix(mix(element ^ low).wrapping_add(high));
        ((bits >> 9) as i32 as f32 + 0.5) / (1 << 23) as f32
    }

    /// A standard normal number, by Box and Muller's method.
    #[inline(always)]
    pub fn normal(self, element: u32) -> f32 {
        let radius = (-2.0 * scalar::ln(self.uniform(element << 1))).sqrt();
        radius * scalar::sin_pi(self.uniform(element << 1 | 1) - 0.5)
    }

    /// A whole number in `0..bound`.
    pub fn below(self, element: usize, bound: usize) -> usize {
        ((u128::from(self.at(element).0) * bound as u128) >> 64) as usize
    }

    /// The numbers `0..length` in random order.
    pub fn permutation(self, length: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..length).collect();
        for last in (1..length).rev() {
            order.swap(last, self.below(last, last + 1));
        }
        order
    }

    /// At most `count` different numbers from `0..length`, in ascending order.
    pub fn subset(self, count: usize, length: usize) -> Vec<usize> {
        let mut chosen = self.permutation(length);
        chosen.truncate(count);
        chosen.sort_unstable();
        chosen
    }

    #[inline(always)]
    pub(crate) fn key(self) -> [u32; 2] {
        [self.0 as u32, (self.0 >> 32) as u32]
    }
}

/// MurmurHash3's finaliser: 32-bit operations only, which vector units and GPUs both have.
#[inline(always)]
fn mix(mut x: u32) -> u32 {
    x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
    x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
    x ^ (x >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DRAWS: u32 = 200_000;

    /// Pearson's statistic for pairs on a 16 × 16 grid: 255 ± 22.6 if they are independent.
    fn chi_square(pair: impl Fn(u32) -> (f32, f32)) -> f64 {
        let mut counts = [0.0; 256];
        for (a, b) in (0..DRAWS).map(pair) {
            counts[(a * 16.0) as usize * 16 + (b * 16.0) as usize] += 1.0;
        }
        let expected = f64::from(DRAWS) / 256.0;
        counts.iter().map(|count: &f64| (count - expected).powi(2) / expected).sum()
    }

    #[test]
    fn neighbouring_elements_steps_seeds_and_purposes_are_independent() {
        let s = Stream::new(0);
        for statistic in [
            chi_square(|i| (s.uniform(2 * i), s.uniform(2 * i + 1))),
            chi_square(|i| (s.at(i as usize).uniform(0), s.at(i as usize).uniform(512))),
            chi_square(|i| (s.at(0).uniform(i), s.at(1).uniform(i))),
            chi_square(|i| (s.uniform(i), Stream::new(1).uniform(i))),
            chi_square(|i| (s.named("ab").uniform(i), s.named("ba").uniform(i))),
        ] {
            assert!((statistic - 255.0).abs() < 4.0 * 22.6, "{statistic}");
        }
    }

    #[test]
    fn normal_numbers_have_the_tabulated_quantiles() {
        let stream = Stream::new(3);
        for (z, share) in [(-3.0, 0.00135), (-1.0, 0.15866), (0.0, 0.5), (1.96, 0.975f64)] {
            let found = (0..DRAWS).filter(|&i| stream.normal(i) < z).count() as f64;
            let error = (share * (1.0 - share) / f64::from(DRAWS)).sqrt();
            assert!((found / f64::from(DRAWS) - share).abs() < 4.0 * error, "at {z}");
        }
    }

    #[test]
    fn every_permutation_is_equally_likely() {
        let mut counts = std::collections::HashMap::new();
        for step in 0..6000 {
            *counts.entry(Stream::new(0).at(step).permutation(3)).or_insert(0i32) += 1;
        }
        assert_eq!(counts.len(), 6);
        assert!(counts.values().all(|count| (count - 1000).abs() < 4 * 29), "{counts:?}");
    }
}
