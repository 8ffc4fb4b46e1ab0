//! The pseudo-likelihood Σᵢ ln p(vᵢ | the other columns), in which Z cancels.

use burn::prelude::*;
use harmonium_kernels::{Stream, matrix, to_vec};

use super::{log_sum_exp, to_doubles};
use crate::{HiddenUnits, Rbm, Sites, States, Units};

/// The columns tried in each row. In wider rows they stand for the rest.
const COLUMNS: usize = 64;
/// A real unit's conditional is integrated over this many deviations on each side. It is a mixture
/// of normal densities, for which steps of one deviation are exact to nine digits.
const REACH: i16 = 24;

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    /// Each row's pseudo-log-likelihood, in nats. It is exact for up to 64 columns, and for more is
    /// an unbiased estimate from 64 of them.
    pub fn pseudo_log_likelihood(&self, rows: Tensor<2>, stream: Stream) -> Vec<f64> {
        let ([count, width], device) = (rows.dims(), self.device());
        let own = to_doubles(self.free_energy(rows.clone()));
        let states = self.visible.states();
        let (changes, steps) = match &states {
            States::Binary { .. } => (1..=1, vec![1.0; width]),
            States::Real { deviations } => (-REACH..=REACH, to_vec(deviations.clone())),
            States::Mixed { sites, deviations } => {
                return self.pseudo_by_site(rows, sites, &to_vec(deviations.clone()), stream);
            }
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

    /// The same for mixed units, each of which is summed over its levels and its real values.
    fn pseudo_by_site(
        &self,
        rows: Tensor<2>,
        sites: &Sites,
        steps: &[f32],
        stream: Stream,
    ) -> Vec<f64> {
        let (shape @ [count, width], sites) = (rows.dims(), sites.each());
        let (own, values) = (to_doubles(self.free_energy(rows.clone())), to_vec(rows));
        let (tried, mut totals) = (stream.subset(COLUMNS, sites.len()), vec![0.0; count]);
        for (levels, real) in tried.iter().map(|&site| sites[site].clone()) {
            // Each state is a level, and for the last level of a real site a change in its value.
            let spikes =
                levels.start..levels.end - usize::from(real.is_some() && !levels.is_empty());
            let changes = (-REACH..=REACH).filter(|_| real.is_some());
            let states = spikes.clone().map(|level| (level, None));
            let mut log_terms = vec![Vec::new(); count];
            for (level, change) in states.chain(changes.map(|change| (spikes.end, Some(change)))) {
                let step = real.filter(|_| change.is_some()).map_or(1.0, |real| steps[real]);
                let mut changed = values.clone();
                for row in changed.chunks_exact_mut(width) {
                    levels.clone().for_each(|column| row[column] = f32::from(column == level));
                    if let Some(real) = real {
                        row[real] = change.map_or(0.0, |by| row[real] + f32::from(by) * step);
                    }
                }
                let other = to_doubles(self.free_energy(matrix(changed, shape, &self.device())));
                for (row, terms) in log_terms.iter_mut().enumerate() {
                    terms.push(own[row] - other[row] + f64::from(step).ln());
                }
            }
            for (total, terms) in totals.iter_mut().zip(log_terms) {
                *total -= log_sum_exp(&terms) * sites.len() as f64 / tried.len() as f64;
            }
        }
        totals
    }
}
