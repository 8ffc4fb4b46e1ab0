//! One random draw: a row, an order of the units, and their states. It serves every subset size.

use std::f64::consts::LN_2;

use harmonium_kernels::{Observation, Stream, to_vec};

use super::{ProfileConfig, population::Population};
use crate::ami::{coin_entropy, entropy_of};

/// The share of the prior in a held-out prediction, which keeps its logarithm finite.
const SMOOTHING: f64 = 0.02;

/// Estimates in bits, for subsets of none, one, two and so on of the units.
#[derive(Default)]
pub struct Draw {
    pub information: Vec<f64>,
    pub held_out: Vec<f64>,
    pub shuffled: Vec<f64>,
    /// It ends where no unit is left outside the subset.
    pub next_unit: Vec<NextUnit>,
}

/// Means over units outside the subset, in bits.
#[derive(Default)]
pub struct NextUnit {
    /// I(Bᵢ; Y | the subset's state).
    pub gain: f64,
    /// I(Bᵢ; Y).
    pub gain_alone: f64,
    /// H(Bᵢ | Y) − H(Bᵢ | the subset's state, Y).
    pub explained: f64,
}

impl Population {
    pub fn draw(&self, size: usize, config: &ProfileConfig, stream: Stream) -> Draw {
        let source = stream.named("row").below(0, self.mixture.probabilities.dims()[1]);
        let own = to_vec(self.mixture.probabilities.clone().narrow(1, source, 1));
        let [class, shuffled_class] =
            self.group_classes[self.mixture.groups.partition_point(|group| group.end <= source)];

        let order: Vec<usize> = stream.named("order").permutation(self.units() * config.copies);
        let order: Vec<usize> = order.into_iter().map(|copy| copy % self.units()).collect();
        let first_probe = order.len().saturating_sub(config.probes);
        // A copy of a unit that has been seen is no news, so `steps` says which step serves each n.
        let (mut seen, mut steps, mut seen_at) =
            (Vec::new(), vec![0], vec![usize::MAX; self.units()]);
        for &unit in &order[..size] {
            if seen_at[unit] == usize::MAX {
                seen.push(Observation {
                    unit,
                    on: stream.named("states").uniform(unit as u32) < own[unit],
                });
                seen_at[unit] = seen.len();
            }
            steps.push(seen.len());
        }
        let posterior = self.mixture.posterior(&seen, source, &order[first_probe..]);
        let alone: Vec<[f64; 2]> = order[first_probe..]
            .iter()
            .map(|&unit| entropies(&self.priors, |class| self.class_means[[unit, class]]))
            .collect();

        let mut draw = Draw::default();
        for (n, &step) in steps.iter().enumerate() {
            let likelihood = |seen: &Observation| {
                f64::from(if seen.on { own[seen.unit] } else { 1.0 - own[seen.unit] })
            };
            let own_log_weight: f64 = seen[..step].iter().map(|seen| likelihood(seen).ln()).sum();
            let own_weight = (own_log_weight - posterior.log_scales[step]).min(200.0).exp();

            let mut masses = [vec![0.0; self.priors.len()], vec![0.0; self.priors.len()]];
            for (classes, &mass) in self.group_classes.iter().zip(posterior.masses.row(step)) {
                masses[0][classes[0]] += f64::from(mass);
                masses[1][classes[1]] += f64::from(mass);
            }
            let predicted = masses[0][class] / masses[0].iter().sum::<f64>().max(f64::MIN_POSITIVE);
            let smoothed = (1.0 - SMOOTHING) * predicted + SMOOTHING * self.priors[class];
            draw.held_out.push((smoothed / self.priors[class]).log2());

            masses[0][class] += own_weight;
            masses[1][shuffled_class] += own_weight;
            let total: f64 = masses[0].iter().sum();
            let shares = masses
                .each_ref()
                .map(|masses| Vec::from_iter(masses.iter().map(|mass| mass / total)));
            draw.information.push(self.label_bits() - entropy_of(shares[0].iter().copied()) / LN_2);
            draw.shuffled.push(self.label_bits() - entropy_of(shares[1].iter().copied()) / LN_2);

            let outside = first_probe.max(n)..order.len();
            let mut next = NextUnit::default();
            for place in outside.clone() {
                let (unit, probe) = (order[place], place - first_probe);
                let mean = |of: usize| {
                    let own = if of == class { own_weight * f64::from(own[unit]) } else { 0.0 };
                    ((f64::from(posterior.probe_masses[[of, step, probe]]) + own) / masses[0][of])
                        .min(1.0)
                };
                let [overall, within] =
                    if seen_at[unit] <= step { [0.0; 2] } else { entropies(&shares[0], mean) };
                let share = 1.0 / (LN_2 * outside.len() as f64);
                next.gain += (overall - within) * share;
                next.gain_alone += (alone[probe][0] - alone[probe][1]) * share;
                next.explained += (alone[probe][1] - within) * share;
            }
            draw.next_unit.extend((!outside.is_empty()).then_some(next));
        }
        draw
    }
}

/// H(B) and H(B | Y) in nats, from each class's share and the unit's mean in it.
fn entropies(shares: &[f64], mean: impl Fn(usize) -> f64) -> [f64; 2] {
    let (mut overall, mut within) = (0.0, 0.0);
    for (class, &share) in shares.iter().enumerate().filter(|(_, share)| **share > 1e-12) {
        overall += share * mean(class);
        within += share * coin_entropy(mean(class));
    }
    [coin_entropy(overall), within]
}
