//! The papers' experiments, at the smallest size that exercises them.

use crate::{
    compatibility::{RELEASED, assert_keys},
    sandbox::Sandbox,
};

/// Writes 8 × 8 images of the digits 0 to 3 as bars, in an IDX folder called `bars`.
fn bars(sandbox: &Sandbox) {
    std::fs::create_dir(sandbox.path("bars")).unwrap();
    for (split, rows) in [("train", 80u8), ("t10k", 20)] {
        let noise =
            |cell: u32| (harmonium::models::Stream::new(rows.into()).uniform(cell) * 55.0) as u8;
        let pixels = (0..u32::from(rows) * 64).map(|cell| {
            noise(cell)
                + if [cell % 8, cell / 8 % 8][(cell / 64 % 2) as usize] / 4 == cell / 128 % 2 {
                    200
                } else {
                    0
                }
        });
        sandbox.write(
            &format!("bars/{split}-images-idx3-ubyte"),
            Vec::from_iter(
                [0, 0, 8, 3, 0, 0, 0, rows, 0, 0, 0, 8, 0, 0, 0, 8].into_iter().chain(pixels),
            ),
        );
        sandbox.write(
            &format!("bars/{split}-labels-idx1-ubyte"),
            Vec::from_iter(
                [0, 0, 8, 1, 0, 0, 0, rows].into_iter().chain((0..rows).map(|row| row % 4)),
            ),
        );
    }
}

#[test]
fn the_toy_model_gives_up_two_filters_without_overfitting() {
    let end = &Sandbox::new().json("reproduce toy --device flex --out out")["stages"][2];
    let mut lengths = Vec::from_iter(
        end["filter_lengths"].as_array().unwrap().iter().map(|length| length.as_f64().unwrap()),
    );
    lengths.sort_by(f64::total_cmp);
    assert!(lengths[1] < 0.2 && lengths[2] > 2.0, "{lengths:?}");
    let [seen, unseen, error] = [
        "training_log_likelihood_nats",
        "held_out_log_likelihood_nats",
        "held_out_log_likelihood_nats_se",
    ]
    .map(|key| end[key].as_f64().unwrap());
    assert!((seen - unseen).abs() < 3.0 * error * 2f64.sqrt());
}

#[test]
fn the_infomax_experiment_reuses_its_parts() {
    let sandbox = Sandbox::new();
    bars(&sandbox);
    sandbox.write("small.toml", "hidden = 12\nepochs = 6\npatch-count = 600");
    let line = "reproduce infomax bars --quick --variants c,g --config small.toml --out out";
    let first = sandbox.json(line);
    assert_keys(&RELEASED["experiments"]["infomax"], &first, line);
    assert_eq!(first["controls"]["omp1"][0], 1.0);
    assert!(
        sandbox.text("out/report.html").contains("quoted")
            && sandbox.text("out/figure-5.svg").contains("θ (nats)")
    );
    assert_eq!(sandbox.run(line).1, "");
    let again = sandbox.json(line);
    assert!(["variants", "controls"].iter().all(|&key| again[key] == first[key]));
    sandbox.fails("reproduce infomax bars --variants z --out out", 2, &["one of a, b"]);
}

#[test]
fn the_views_and_drbm_experiments_run() {
    let sandbox = Sandbox::new();
    bars(&sandbox);
    let views = sandbox.json("reproduce views bars --quick --runs 2 --device flex --out views");
    assert!(
        views["representations"][0]["test"]["profile"][47]["information_bits"].as_f64().unwrap()
            > 0.99
    );
    // Upright and level bars have the same mean image, so no plane through the pixels parts them.
    let others = views["other_seeds"].as_array().unwrap();
    let accuracies =
        Vec::from_iter(others.iter().filter_map(|of| of["trials"][2]["test_accuracy"].as_f64()));
    assert!(accuracies[0] < 0.8 && accuracies.contains(&1.0), "{accuracies:?}");
    assert_keys(&RELEASED["experiments"]["views"], &views, "views");
    assert!(sandbox.path("views/figure-2c-test.svg").exists());
    assert!(
        sandbox.number("reproduce drbm bars --quick --out drbm", "models/1/runs/0/test_error")
            < 0.3
    );
}
