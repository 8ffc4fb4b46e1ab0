//! Kiwaki's a-infomax early stopping.
//!
//! An epoch's signed loss is (peak AMI − its AMI) · sign(its number − the peak's), and the rule
//! keeps the epoch whose signed loss is nearest θ. Epochs count from 1, and a curve holds the AMI
//! of each so far.

/// The a-infomax rule.
#[derive(Clone, Copy, Debug, Default)]
pub struct Infomax {
    /// θ, in nats. Zero keeps the peak; below zero, an earlier epoch; above, a later one.
    pub theta: f64,
}

impl Infomax {
    /// The most snapshots that [`worth_keeping`](Self::worth_keeping) asks for.
    #[doc(hidden)]
    pub const SNAPSHOTS: usize = 16;

    /// The first epoch with the greatest AMI.
    pub fn peak(curve: &[f64]) -> usize {
        (1..=curve.len()).rev().max_by(|&a, &b| curve[a - 1].total_cmp(&curve[b - 1])).unwrap_or(0)
    }

    /// The signed loss of each epoch.
    pub fn signed_losses(curve: &[f64]) -> Vec<f64> {
        let peak = Self::peak(curve);
        let loss = |(epoch, ami): (usize, &f64)| {
            (curve[peak - 1] - ami) * if epoch < peak { -1.0 } else { 1.0 }
        };
        (1..).zip(curve).map(loss).collect()
    }

    /// The epoch to keep, among the `candidates` that the curve has. The first of equals wins.
    pub fn choose(
        self,
        curve: &[f64],
        candidates: impl IntoIterator<Item = usize>,
    ) -> Option<usize> {
        let losses = Self::signed_losses(curve);
        let distance = |epoch: &usize| (losses[epoch - 1] - self.theta).abs();
        candidates
            .into_iter()
            .filter(|epoch| (1..=curve.len()).contains(epoch))
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    /// Whether the peak is `patience` epochs old, and the loss since has reached θ.
    pub fn is_done(self, curve: &[f64], patience: usize) -> bool {
        curve.len() - Self::peak(curve) >= patience
            && Self::signed_losses(curve).iter().any(|&loss| loss >= self.theta)
    }

    /// Of the epochs whose snapshots are `held`, those that may yet be chosen.
    ///
    /// With θ below zero, a later peak raises the AMI aimed for, so any epoch above the present aim
    /// may be needed. Past [`SNAPSHOTS`](Self::SNAPSHOTS), those with the most alike AMI are
    /// thinned.
    #[doc(hidden)]
    pub fn worth_keeping(self, curve: &[f64], held: &[usize]) -> Vec<usize> {
        let Some(chosen) = self.choose(curve, held.iter().copied()) else { return Vec::new() };
        if self.theta >= 0.0 {
            return vec![chosen];
        }
        let ami = |epoch: usize| curve[epoch - 1];
        let aim = ami(Self::peak(curve)) + self.theta;
        let mut kept = held.to_vec();
        kept.sort_by(|&a, &b| ami(a).total_cmp(&ami(b)));
        let nearest_below = kept.iter().copied().rfind(|&epoch| ami(epoch) < aim);
        kept.retain(|&epoch| ami(epoch) >= aim || epoch == chosen || Some(epoch) == nearest_below);
        while kept.len() > Self::SNAPSHOTS {
            let gap = |&place: &usize| ami(kept[place + 1]) - ami(kept[place - 1]);
            let inner = (1..kept.len() - 1).filter(|&place| kept[place] != chosen);
            kept.remove(inner.min_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(0));
        }
        kept.sort_unstable();
        kept
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// The epoch kept by a run that holds only the snapshots that the rule asks for.
    fn online(theta: f64, curve: &[f64]) -> usize {
        let (rule, mut held) = (Infomax { theta }, Vec::new());
        for epoch in 1..=curve.len() {
            held.push(epoch);
            held = rule.worth_keeping(&curve[..epoch], &held);
            assert!(held.len() <= Infomax::SNAPSHOTS);
        }
        rule.choose(curve, held).unwrap()
    }

    #[test]
    fn theta_picks_an_epoch_before_at_or_after_a_peak() {
        let curve = [1.0, 5.0, 8.5, 9.3, 10.0, 9.4, 8.4, 6.0];
        assert_eq!(
            [-1.5, -0.7, 0.0, 0.7, 1.5, 50.0].map(|theta| online(theta, &curve)),
            [3, 4, 5, 6, 7, 8]
        );
    }

    #[test]
    fn a_flat_curve_keeps_its_first_epoch() {
        assert_eq!([-1.0, 0.0, 1.0].map(|theta| online(theta, &[2.0; 9])), [1; 3]);
    }

    #[test]
    fn a_higher_second_peak_puts_the_first_and_its_dip_before_it() {
        let curve = [1.0, 6.0, 4.0, 3.0, 8.0, 10.0, 7.0];
        assert_eq!([-6.0, -4.0, 0.0, 3.0].map(|theta| online(theta, &curve)), [3, 2, 6, 7]);
        let rule = Infomax::default();
        assert!(
            rule.is_done(&curve[..4], 2)
                && !rule.is_done(&curve[..4], 3)
                && !rule.is_done(&curve, 2)
        );
        assert!(!Infomax { theta: 3.5 }.is_done(&curve, 1));
    }

    #[test]
    fn a_long_slow_rise_is_served_by_a_bounded_set() {
        let curve = Vec::from_iter((1..=400).map(|epoch| f64::from(epoch) / 100.0));
        assert!(online(-1.0, &curve).abs_diff(300) <= 8);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(0),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn dropping_snapshots_changes_no_choice(
            curve in prop::collection::vec(0.0..10.0, 1..16),
            theta in -5.0..5.0,
        ) {
            prop_assert_eq!(
                Some(online(theta, &curve)),
                Infomax { theta }.choose(&curve, 1..=curve.len())
            );
        }
    }
}
