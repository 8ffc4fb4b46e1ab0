//! The profile's estimates, against exact values.

use harmonium_info::{Profile, ProfileConfig, profile};
use harmonium_kernels::{Stream, every_device, matrix};

fn measure(rows: &[Vec<f32>], labels: &[usize], config: ProfileConfig) -> Vec<Profile> {
    let on = |device| {
        profile([matrix(rows.concat(), [rows.len(), rows[0].len()], &device)], labels, config)
            .unwrap()
    };
    every_device().unwrap().into_iter().map(on).collect()
}

#[track_caller]
fn assert_near(
    found: impl Into<Option<f64>>,
    error: impl Into<Option<f64>>,
    exact: f64,
    allowed: f64,
) {
    let (found, error) = (found.into().unwrap(), error.into().unwrap());
    assert!((found - exact).abs() <= 3.0 * error + allowed, "{found} ± {error} for {exact}");
}

#[test]
fn the_papers_independent_units_have_their_exact_profile() {
    // F(1), F(10), F(50), F(100) and f(10), from the binomial distribution.
    let table = [
        (0.57, [0.014185, 0.130479, 0.483041, 0.718312], 0.011801),
        (0.58, [0.018546, 0.166535, 0.573420, 0.804254], 0.014633),
        (0.60, [0.029049, 0.246722, 0.728826, 0.917015], 0.020267),
    ];
    for (alpha, information, gain) in table {
        for found in measure(
            &[vec![1.0 - alpha; 140], vec![alpha; 140]],
            &[0, 1],
            ProfileConfig::default().max_size(100).probes(2),
        ) {
            for (n, exact) in [1, 10, 50, 100].into_iter().zip(information) {
                let row = &found.rows[n - 1];
                assert!(row.information_bits_se <= 0.01);
                assert_near(row.information_bits, row.information_bits_se, exact, 2e-6);
                assert_near(row.dependence_bits, 0.0, 0.0, 1e-5);
            }
            assert_near(found.rows[9].gain_bits, found.rows[9].gain_bits_se, gain, 2e-6);
        }
    }
}

#[test]
fn exclusive_or_is_all_synergy() {
    let rows = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]].map(Vec::from);
    for found in measure(&rows, &[0, 1, 1, 0], ProfileConfig::default()) {
        // Clamping the probabilities costs a few thousandths of a bit.
        assert_near(found.rows[0].information_bits, 0.0, 0.0, 1e-4);
        assert_near(found.rows[0].gain_bits, 0.0, 1.0, 0.004);
        assert_near(found.rows[1].dependence_bits, 0.0, 0.5, 0.004);
        assert_eq!(found.rows[1].gain_bits, None);
    }
}

#[test]
fn a_duplicate_adds_nothing() {
    for found in measure(&[vec![0.2], vec![0.8]], &[0, 1], ProfileConfig::default().copies(2)) {
        assert_eq!(found.rows[0].gain_bits, Some(0.0));
        assert_near(found.rows[1].information_bits, 0.0, 0.278072, 1e-5);
        assert_near(found.rows[1].dependence_bits, 0.0, 0.360964, 1e-5);
    }
}

#[test]
fn every_measure_matches_enumeration_with_three_classes() {
    const UNITS: usize = 5;
    let labels = [0, 1, 2, 0, 1, 2, 0, 0, 1];
    let rows: Vec<Vec<f32>> = (0..9)
        .map(|row| (0..UNITS as u32).map(|unit| Stream::new(row).uniform(unit)).collect())
        .collect();
    // The mean entropy of n units, alone or together with the label.
    let entropy = |n: usize, with_label: bool| {
        let subsets: Vec<usize> =
            (0..1usize << UNITS).filter(|subset| subset.count_ones() as usize == n).collect();
        let mut total = 0.0;
        for (subset, state) in subsets.iter().flat_map(|&subset| {
            (0..=subset).filter(move |state| state & !subset == 0).map(move |state| (subset, state))
        }) {
            let mut joint = [0.0; 3];
            for (row, label) in rows.iter().zip(labels) {
                let factor = |unit: usize| {
                    f64::from(if state >> unit & 1 == 1 { row[unit] } else { 1.0 - row[unit] })
                };
                joint[label * usize::from(with_label)] +=
                    (0..UNITS).filter(|unit| subset >> unit & 1 == 1).map(factor).product::<f64>()
                        / 9.0;
            }
            total -= joint.iter().filter(|&&p| p > 0.0).map(|p| p * p.log2()).sum::<f64>();
        }
        total / subsets.len() as f64
    };
    let information = |n| entropy(n, false) + entropy(0, true) - entropy(n, true);
    let gain = |n| information(n + 1) - information(n);
    let given_label = |n| entropy(n, true) - entropy(0, true);

    for found in measure(&rows, &labels, ProfileConfig::default().draws(Some(3000))) {
        assert_eq!(found.rows.len(), UNITS);
        for (n, row) in (1..).zip(&found.rows) {
            assert_near(row.information_bits, row.information_bits_se, information(n), 1e-5);
            assert_near(
                row.dependence_bits,
                row.dependence_bits_se,
                given_label(1) - given_label(n) / n as f64,
                1e-5,
            );
            if n < UNITS {
                assert_near(row.gain_bits, row.gain_bits_se, gain(n), 1e-5);
                assert_near(
                    row.interaction_bits,
                    row.interaction_bits_se,
                    (1..=n).map(|j| gain(j) - gain(0)).sum(),
                    1e-5,
                );
            }
        }
    }
}

#[test]
fn the_controls_tell_memorising_from_knowing() {
    let labels = Vec::from_iter((0..200).map(|row| row % 2));
    let config = ProfileConfig::default().min_gain(0.0).draws(Some(300));
    let noise: Vec<Vec<f32>> = (0..200)
        .map(|row| (0..30).map(|unit| Stream::new(row).uniform(unit).round()).collect())
        .collect();
    for found in measure(&noise, &labels, config) {
        let last = &found.rows[29];
        assert!(
            last.information_bits > 0.99 && last.shuffled_bits > 0.99 && last.held_out_bits < 0.0
        );
        assert!(
            found.memorises_from().unwrap().n < 8 && found.summary().contains("nothing measurable")
        );
    }
    let signal: Vec<Vec<f32>> = labels.iter().map(|&label| vec![[0.1, 0.9][label]; 30]).collect();
    for found in measure(&signal, &labels, config) {
        assert!(found.rows[29].held_out_bits > 0.98 && found.memorises_from().is_none());
    }
    for found in measure(&signal, &labels, ProfileConfig::default()) {
        assert!(
            (7..16).contains(&found.rows.len()),
            "the gain dies near 11 units, not {}",
            found.rows.len()
        );
    }
}
