//! Likelihoods, samples and imputation, in the units of the user's data.

use harmonium::models::Stream;

use crate::sandbox::{Sandbox, table};

#[test]
fn a_grbm_samples_four_separated_modes_in_their_true_shares() {
    let sandbox = Sandbox::new();
    let mode = |row: usize| [0, 0, 0, 0, 1, 1, 1, 2, 2, 3][row % 10];
    sandbox.write(
        "four.csv",
        table(1000, 2, |row, axis| {
            10.0 * (mode(row) >> axis & 1) as f32 + Stream::new(0).at(row).normal(axis as u32)
        }),
    );
    sandbox.run(
        "train grbm four.csv --hidden 8 --sampler exact --learn-sigma --rate 0.03 --schedule \
         linear --device flex --out m",
    );
    sandbox.run("sample m --count 1000 --steps 400 --out s.npy");
    let samples = sandbox.array("s.npy");
    for (mode, share) in [0.4, 0.3, 0.2, 0.1].into_iter().enumerate() {
        let is_near = |row: &[f64]| {
            (0..2).all(|axis| (row[axis] - 10.0 * (mode >> axis & 1) as f64).abs() < 4.0)
        };
        let found = samples.as_slice().unwrap().chunks(2).filter(|row| is_near(row)).count() as f64
            / 1000.0;
        assert!((found - share).abs() < 0.06, "mode {mode}: {found}");
    }
}

#[test]
fn two_tight_blobs_are_both_learned_with_the_defaults() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "two.csv",
        table(200, 2, |row, axis| {
            100.0 * (row % 2) as f32 + Stream::new(0).at(row).normal(axis as u32)
        }),
    );
    sandbox.run("train grbm two.csv --out m");
    sandbox.run("sample m --count 400 --steps 300 --out s.npy");
    let centres = sandbox.array("s.npy").mean_axis(harmonium::ndarray::Axis(1)).unwrap();
    let near = |centre: f64| centres.iter().filter(|x| (*x - centre).abs() < 25.0).count();
    assert!(
        near(0.0) > 80 && near(100.0) > 80 && near(50.0) < 80,
        "{} {} {}",
        near(0.0),
        near(50.0),
        near(100.0)
    );
}

#[test]
fn a_grbms_density_integrates_to_one_in_the_units_of_the_data() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "x.csv",
        table(200, 1, |row, _| {
            5000.0 + 900.0 * (row % 2) as f32 + 100.0 * Stream::new(0).normal(row as u32)
        }),
    );
    sandbox.write("grid.csv", table(400, 1, |row, _| 1500.0 + 20.0 * row as f32));
    sandbox.run("train grbm x.csv --hidden 4 --epochs 100 --out m");
    assert_eq!(sandbox.json("score m grid.csv --out rows.csv")["estimator"], "exact");
    assert!((sandbox.array("rows.csv").mapv(f64::exp).sum() * 20.0 - 1.0).abs() < 1e-3);

    let (exact, annealed) =
        (sandbox.json("score m x.csv"), sandbox.json("score m x.csv --reverse --steps 500"));
    for key in ["log_partition", "log_likelihood_nats"] {
        assert!(
            (exact[key].as_f64().unwrap() - annealed[key].as_f64().unwrap()).abs() < 0.05,
            "{annealed}"
        );
    }
    // With one column, the conditional is the density itself.
    let pseudo = sandbox.number("score m x.csv --estimator pseudo", "pseudo_log_likelihood_nats");
    assert!((pseudo - exact["log_likelihood_nats"].as_f64().unwrap()).abs() < 1e-3);
    assert!(pseudo > exact["independent_log_likelihood_nats"].as_f64().unwrap());
}

#[test]
fn a_poor_estimate_and_sampled_pixels_are_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.run("train rbm digits --limit 500 --hidden 50 --epochs 20 --out m");
    sandbox.fails("score m digits --estimator pseudo --runs 10", 2, &["ais", "runs"]);
    let (_, notices) = sandbox.run("score m digits --limit 100 --steps 3");
    assert!(notices.contains("sampled to bits") && notices.contains("do not trust"), "{notices}");
    sandbox.fails("score m digits --estimator exact", 1, &["limit is"]);
}

#[test]
fn imputing_keeps_what_was_observed_and_uses_it() {
    let sandbox = Sandbox::new();
    sandbox.run("train grbm t.csv --sampler pcd --out m");
    sandbox.write("gaps.csv", "x0,x1,x2,x3\n0.04,1.0000000123,2,\n0,1.4,NA,3\n0.04,1,2,43\n");
    sandbox.write("mask.csv", "0,0,0,1\n");
    sandbox.run("impute m gaps.csv --out filled.csv");
    let filled = sandbox.array("filled.csv");
    assert_eq!(
        (filled[[0, 1]], filled.row(2).to_vec()),
        (1.0000000123, vec![0.04, 1.0, 2.0, 43.0])
    );
    // In the first class x3 is near 43, against 16 over all rows.
    assert!(filled[[0, 3]] > 30.0 && filled[[1, 2]] < 3.2, "{filled}");
    sandbox.run("impute m gaps.csv --mask mask.csv --out masked.npy");
    assert!(sandbox.array("masked.npy")[[1, 3]] != 3.0);
}

#[test]
fn samples_come_through_a_stack_and_by_class() {
    let sandbox = Sandbox::new();
    sandbox.run("train rbm digits --limit 200 --hidden 20,10 --epochs 3 --out stack");
    assert_eq!(sandbox.number("sample stack --count 3 --steps 10 --out s.png", "width"), 784.0);

    sandbox.write("bits.csv", table(200, 7, |row, column| f32::from((row + column / 3) % 2 == 1)));
    sandbox.run(
        "train drbm bits.csv --label-column 7 --objective generative --hidden 8 --rate 0.03 \
         --epochs 60 --keep last --out m",
    );
    for class in [0, 1] {
        sandbox.run(&format!("sample m --class {class} --count 50 --steps 100 --out s.npy"));
        assert!((sandbox.array("s.npy").column(0).mean().unwrap() - f64::from(class)).abs() < 0.2);
    }
    sandbox.fails("sample m --class 7 --out s.npy", 1, &["\"7\" is not among"]);
    sandbox.fails("sample m --steps 2 --out s.png", 1, &["not images"]);
}
