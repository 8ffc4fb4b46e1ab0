//! Kiwaki's approximated mutual information (AMI), in nats.
//!
//! Each unit's information about the data is I(Hᵢ; D) = H(mean pᵢ) − mean H(pᵢ), over the rows, and
//! AMI is their sum. It takes one pass and no sampling.

use burn::prelude::*;
use harmonium_kernels::{column_sums, entropy, to_vec};

/// What each unit of a representation says about the data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnitInformation {
    /// Each unit's mutual information with the row.
    pub nats: Vec<f64>,
    /// Each unit's mean probability of being on.
    pub activity: Vec<f64>,
}

impl UnitInformation {
    /// Measures units from their probabilities, which come in chunks of shape `[rows, units]`.
    pub fn of(chunks: impl IntoIterator<Item = Tensor<2>>) -> Self {
        let mut rows = 0;
        let sums = chunks.into_iter().map(|chunk| {
            rows += chunk.dims()[0];
            Tensor::stack::<2>(vec![column_sums(chunk.clone()), column_sums(entropy(chunk))], 0)
        });
        let sums = sums.reduce(|total, sums| total + sums).map(to_vec).unwrap_or_default();
        let means: Vec<f64> = sums.iter().map(|&sum| f64::from(sum) / rows as f64).collect();
        let (activity, noise) = means.split_at(means.len() / 2);
        Self {
            nats: activity
                .iter()
                .zip(noise)
                .map(|(&p, noise)| (coin_entropy(p) - noise).max(0.0))
                .collect(),
            activity: activity.to_vec(),
        }
    }

    /// The sum of the units' information.
    pub fn ami_nats(&self) -> f64 {
        self.nats.iter().sum()
    }

    /// Whether a unit says something: more than 0.02 nat or, so that rare events count, more than
    /// half of its own entropy and more than 0.001 nat.
    pub fn is_live(&self, unit: usize) -> bool {
        let nats = self.nats[unit];
        nats > 0.02 || nats > 0.001 && nats > coin_entropy(self.activity[unit]) / 2.0
    }

    /// The number of live units.
    pub fn live_units(&self) -> usize {
        (0..self.nats.len()).filter(|&unit| self.is_live(unit)).count()
    }

    /// The units, from the most informative to the least.
    pub fn ranking(&self) -> Vec<usize> {
        let mut units: Vec<usize> = (0..self.nats.len()).collect();
        units.sort_by(|&a, &b| self.nats[b].total_cmp(&self.nats[a]));
        units
    }
}

/// −Σ p ln p.
pub(crate) fn entropy_of(probabilities: impl IntoIterator<Item = f64>) -> f64 {
    probabilities.into_iter().filter(|&p| p > 0.0).map(|p| -p * p.ln()).sum()
}

pub(crate) fn coin_entropy(p: f64) -> f64 {
    entropy_of([p, 1.0 - p])
}

#[cfg(test)]
mod tests {
    use harmonium_kernels::{Stream, every_device, matrix, uniform};

    use super::*;

    #[test]
    fn each_unit_has_the_mutual_information_of_its_joint_table() {
        for device in every_device().unwrap() {
            let p = uniform([50, 3], Stream::new(0), &device).square();
            let found = UnitInformation::of(p.clone().split(20, 0));
            let p = to_vec(p);
            for unit in 0..3 {
                let on: Vec<f64> = p.iter().skip(unit).step_by(3).map(|&p| p.into()).collect();
                let mean = on.iter().sum::<f64>() / 50.0;
                let direct: f64 = on
                    .iter()
                    .map(|p| p * (p / mean).ln() + (1.0 - p) * ((1.0 - p) / (1.0 - mean)).ln())
                    .sum();
                assert!((found.nats[unit] - direct / 50.0).abs() < 1e-5);
            }
        }
    }

    #[test]
    fn a_fair_bit_and_a_rare_event_are_live_and_noise_is_not() {
        for device in every_device().unwrap() {
            let rows =
                (0..1000).flat_map(|row| [f32::from(row % 2 == 0), 0.5, f32::from(row == 7), 0.0]);
            let found = UnitInformation::of([matrix(rows.collect(), [1000, 4], &device)]);
            assert_eq!([0, 1, 2, 3].map(|unit| found.is_live(unit)), [true, false, true, false]);
            assert!((found.ami_nats() - 2f64.ln() - coin_entropy(0.001)).abs() < 1e-4);
            assert_eq!(found.ranking()[..2], [0, 2]);
        }
    }
}
