//! The pseudo-likelihood Σᵢ ln p(vᵢ | the other columns), in which Z cancels.

use burn::prelude::*;
use harmonium_kernels::{Stream, matrix, to_vec};

use super::{log_sum_exp, to_doubles};
use crate::{BinaryUnits, Rbm, States, Units};

/// The columns tried in each row. In wider rows they stand for the rest.
const COLUMNS: usize = 64;
/// A real unit's conditional is integrated over this many deviations on each side. It is a mixture
/// of normal densities, for which steps of one deviation are exact to nine digits.
const REACH: i16 = 24;

impl<V: Units, H: BinaryUnits> Rbm<V, H> {
    /// Each row's pseudo-log-likelihood, in nats. It is exact for up to 64 columns, and for more is
    /// an unbiased estimate from 64 of them.
    pub fn pseudo_log_likelihood(&self, rows: Tensor<2>, stream: Stream) -> Vec<f64> {
        let ([count, width], device) = (rows.dims(), self.device());
        let own = to_doubles(self.free_energy(rows.clone()));
        let states = self.visible.states();
        let (changes, steps) = match &states {
            States::Binary { .. } => (1..=1, vec![1.0; width]),
            States::Real { deviations } => (-REACH..=REACH, to_vec(deviations.clone())),
            States::OneHot { classes } => {
                let log_partition =
                    log_sum_exp(&to_doubles(-self.free_energy(states.list(0..*classes, &device))));
                return own.iter().map(|free_energy| -free_energy - log_partition).collect();
            }
        };

        let (values, order, tried) = (to_vec(rows), stream.permutation(width), width.min(COLUMNS));
        let offsets =
            Vec::from_iter(values.chunks(width).map(|row| stream.of_row(row).below(0, width)));
        let mut totals = vec![0.0; count];
        for round in 0..tried {
            let column = |row: usize| order[(offsets[row] + round) % width];
            let mut log_ratios = vec![vec![0.0]; count];
            for change in changes.clone().filter(|&change| change != 0) {
                let mut changed = values.clone();
                for row in 0..count {
                    let value = &mut changed[row * width + column(row)];
                    *value = match states {
                        States::Binary { off, on, .. } => off + on - *value,
                        _ => *value + f32::from(change) * steps[column(row)],
                    };
                }
                let other = to_doubles(self.free_energy(matrix(changed, [count, width], &device)));
                (0..count).for_each(|row| log_ratios[row].push(own[row] - other[row]));
            }
            for (row, total) in totals.iter_mut().enumerate() {
                *total -= (log_sum_exp(&log_ratios[row]) + f64::from(steps[column(row)]).ln())
                    * width as f64
                    / tried as f64;
            }
        }
        totals
    }
}
