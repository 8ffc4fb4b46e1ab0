//! The mixture's posterior by running products, which need no logarithm or exponential.

use ndarray::{Array2, Array3, Axis};

use super::{
    Buffer,
    product::{Factors, accumulate},
    tile::View,
    vectorised,
};
use crate::{Mixture, Observation, Posterior, scalar};

/// The rows that are followed through every step together, so that their weights stay in cache.
const BLOCK: usize = 1024;
/// The least weight, as a share of its block's. It keeps products clear of denormals, and lets a
/// row that has fallen far behind catch up.
const FLOOR: f32 = 1e-26;

pub fn posterior(
    mixture: &Mixture,
    observations: &[Observation],
    left_out: usize,
    probes: &[usize],
) -> Posterior {
    let (steps, rows) = (observations.len() + 1, mixture.probabilities.dims()[1]);
    let probabilities = Buffer::new(mixture.probabilities.clone());
    let mut whole = Posterior {
        log_scales: vec![f64::NEG_INFINITY; steps],
        masses: Array2::zeros([steps, mixture.groups.len()]),
        probe_masses: Array3::zeros([mixture.classes.len(), steps, probes.len()]),
    };
    // Only probes need the weights of past steps.
    let kept = if probes.is_empty() { 1 } else { steps };
    let mut history = vec![0.0; kept * BLOCK];
    let mut probed = vec![0.0; probes.len() * BLOCK];

    for (class, members) in mixture.classes.iter().enumerate() {
        for start in members.clone().step_by(BLOCK) {
            let block = start..members.end.min(start + BLOCK);
            let unit = |unit: usize| &probabilities.values()[unit * rows..][block.clone()];
            let first = mixture.groups.partition_point(|group| group.end <= block.start);
            let groups: Vec<_> = mixture.groups[first..]
                .iter()
                .take_while(|group| group.start < block.end)
                .map(|group| group.start.max(start) - start..group.end.min(block.end) - start)
                .collect();

            let mut weights = [1.0; BLOCK];
            let weights = &mut weights[..block.len()];
            let (mut masses, mut log_scales) =
                (Vec::with_capacity(steps * groups.len()), vec![0.0; steps]);
            vectorised(
                #[inline(always)]
                || {
                    let mut total = 1.0f32;
                    for step in 0..steps {
                        if let Some(seen) = step.checked_sub(1).map(|before| observations[before]) {
                            let gain = 1.0 / total;
                            let (offset, slope) = if seen.on { (0.0, gain) } else { (gain, -gain) };
                            for (weight, p) in weights.iter_mut().zip(unit(seen.unit)) {
                                let next = *weight * (offset + slope * p);
                                *weight = if next > FLOOR { next } else { FLOOR };
                            }
                            log_scales[step] = log_scales[step - 1] + f64::from(scalar::ln(total));
                        }
                        if block.contains(&left_out) {
                            weights[left_out - start] = 0.0;
                        }
                        total = FLOOR;
                        for group in &groups {
                            masses.push(scalar::sum_of(&weights[group.clone()], |weight| weight));
                            total += masses[masses.len() - 1];
                        }
                        if kept > 1 {
                            history[step * BLOCK..][..weights.len()].copy_from_slice(weights);
                        }
                    }
                },
            );

            let mut probe_masses = Array2::zeros([steps, probes.len()]);
            if kept > 1 {
                for (&probe, values) in probes.iter().zip(probed.chunks_exact_mut(BLOCK)) {
                    values[..block.len()].copy_from_slice(unit(probe));
                }
                let left = View::new(&history, [steps, block.len()], [BLOCK, 1]);
                let right =
                    View::new(&probed, [probes.len(), block.len()], [BLOCK, 1]).transposed();
                accumulate(probe_masses.view_mut(), 0.0, &[Factors { scale: 1.0, left, right }]);
            }

            for (step, masses) in masses.chunks_exact(groups.len()).enumerate() {
                let factor = whole.make_room(step, log_scales[step]);
                for (group, mass) in masses.iter().enumerate() {
                    whole.masses[[step, first + group]] += factor * mass;
                }
                for (probe, mass) in probe_masses.row(step).iter().enumerate() {
                    whole.probe_masses[[class, step, probe]] += factor * mass;
                }
            }
        }
    }
    whole
}

impl Posterior {
    /// Raises a step's scale to at least `log_scale`, and returns the factor that brings weights
    /// on that scale to the step's.
    fn make_room(&mut self, step: usize, log_scale: f64) -> f32 {
        let excess = log_scale - self.log_scales[step];
        let factor = (-excess.abs() as f32).max(-40.0).exp();
        if excess <= 0.0 {
            return factor;
        }
        self.log_scales[step] = log_scale;
        self.masses.row_mut(step).mapv_inplace(|mass| mass * factor);
        self.probe_masses.index_axis_mut(Axis(1), step).mapv_inplace(|mass| mass * factor);
        1.0
    }
}
