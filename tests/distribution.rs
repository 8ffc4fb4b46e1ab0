//! Training as a distribution, and the verdict on samples.

use std::ops::ControlFlow;

use harmonium::{
    Backend, Dataset, Event, Goal, ModelKind, ReadOptions, Settings, Training, models::Stream,
    ndarray::Array2,
};

use crate::{
    backends::compiled,
    resume::tensors,
    sandbox::{Sandbox, table},
};

const SHARES: [f64; 3] = [0.6, 0.3, 0.1];

/// Noisy copies of three patterns of 45 bits, too far apart for a Gibbs chain to cross.
fn clusters(rows: usize, seed: u64) -> String {
    table(rows, 45, |row, column| {
        let cluster = [0, 0, 0, 0, 0, 0, 1, 1, 1, 2][row % 10];
        let is_flipped = Stream::new(seed).at(row).uniform(column as u32) < 0.05;
        f32::from((column % 3 == cluster) != is_flipped)
    })
}

fn shares(rows: &Array2<f64>) -> [f64; 3] {
    let mut shares = [0.0; 3];
    for row in rows.rows() {
        let ink = |&cluster: &usize| row.iter().skip(cluster).step_by(3).sum::<f64>() as usize;
        shares[(0..3).max_by_key(ink).unwrap()] += 1.0 / rows.nrows() as f64;
    }
    shares
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", clusters(600, 0));
    sandbox.write("new.csv", clusters(300, 1));
    sandbox
}

#[test]
fn a_distribution_has_the_true_likelihood_and_shares_and_passes_the_comparison() {
    let sandbox = sandbox();
    let trained = sandbox.json(
        "train rbm train.csv --goal distribution --hidden 32 --epochs 4 --validation new.csv \
         --device flex --out m",
    );
    assert_eq!(trained["training_rows"], 600);
    let layer = &trained["layers"][0];
    let curve = layer["epochs"].as_array().unwrap().iter();
    let curve =
        Vec::from_iter(curve.map(|e| e["validation_log_likelihood_nats"].as_f64().unwrap()));
    let kept = curve[layer["kept_epoch"].as_u64().unwrap() as usize - 1];
    assert!(curve.iter().all(|&nats| nats <= kept), "{curve:?}");

    let surprise = |p: f64| -p * p.ln();
    let entropy =
        SHARES.map(surprise).iter().sum::<f64>() + 45.0 * (surprise(0.05) + surprise(0.95));
    let score = sandbox.json("score m new.csv --steps 1000");
    for key in ["log_likelihood_nats", "reverse_log_likelihood_nats", "mixture_log_likelihood_nats"]
    {
        assert!((score[key].as_f64().unwrap() + entropy).abs() < 0.8, "{key}: {score}");
    }

    let drawn = sandbox.json("sample m --count 1000 --steps 300 --out s.npy");
    assert!(drawn["method"] == "ladder" && drawn["warnings"] == serde_json::json!([]), "{drawn}");
    let found = shares(&sandbox.array("s.npy"));
    assert!(found.iter().zip(SHARES).all(|(a, b)| (a - b).abs() < 0.06), "{found:?}");
    assert_eq!(sandbox.json("compare train.csv s.npy")["passes"], true);
    let findings = sandbox.json("report m train.csv --out r.html")["findings"].take();
    assert!(findings[0].as_str().unwrap().contains("samples resemble the data"), "{findings}");

    sandbox.run("sample m --given 3=1,6=1,1=0 --count 200 --steps 300 --out given.npy");
    let given = sandbox.array("given.npy");
    assert!(given.column(5).iter().all(|&bit| bit == 1.0) && shares(&given)[2] > 0.9);
    sandbox.fails("sample m --given 3=7 --out given.npy", 2, &["given", "range"]);
    sandbox.fails("sample m --given age=1 --out given.npy", 2, &["given", "model's columns"]);

    // A chain stays in the cluster of its own row.
    sandbox.run("sample m --from new.csv --steps 3 --out from.npy");
    let moved = (sandbox.array("from.npy") - sandbox.array("new.csv")).abs().mean().unwrap();
    assert!((0.03..0.15).contains(&moved), "{moved}");
}

#[test]
fn a_run_with_a_ladder_resumes_bit_for_bit() {
    let sandbox = sandbox();
    let line = "train rbm train.csv --goal distribution --hidden 32 --epochs 4 --chains 20 --batch \
                50 --device flex";
    sandbox.run(&format!("{line} --out whole"));
    let data = Dataset::open(sandbox.path("train.csv"), &ReadOptions::default()).unwrap();
    let settings = Settings::default().goal(Goal::Distribution).hidden(vec![32]).epochs(4);
    for stop in [1, 3] {
        let training = Training::new(ModelKind::Rbm, settings.clone().chains(20).batch(50));
        let mut epochs = 0;
        let training =
            training.backend(Backend::Flex).checkpoint(sandbox.path("half")).observe(|event| {
                epochs += usize::from(matches!(event, Event::Epoch { .. }));
                if epochs == stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
        assert!(!training.run(&data).unwrap().is_finished());
        sandbox.run(&format!("{line} --out half --resume"));
        assert!(tensors(&sandbox, "half") == tensors(&sandbox, "whole"), "stopped at {stop}");
    }
}

#[test]
fn a_grbm_finds_the_density_of_four_modes_on_every_backend() {
    let sandbox = Sandbox::new();
    let mode = |row: usize| [0, 0, 0, 0, 1, 1, 1, 2, 2, 3][row % 10];
    let value = |row: usize, axis: usize| {
        10.0 * (mode(row) >> axis & 1) as f32 + Stream::new(0).at(row).normal(axis as u32)
    };
    sandbox.write("four.csv", table(1000, 2, value));
    let entropy = [0.4, 0.3, 0.2, 0.1f64].map(|p| -p * p.ln()).iter().sum::<f64>()
        + (std::f64::consts::TAU * std::f64::consts::E).ln();
    for backend in compiled() {
        sandbox.run(&format!(
            "train grbm four.csv --goal distribution --hidden 8 --epochs 2 --chains 50 --device \
             {backend} --out m --force"
        ));
        let nats =
            sandbox.number(&format!("score m four.csv --device {backend}"), "log_likelihood_nats");
        assert!((nats + entropy).abs() < 0.15, "{backend}: {nats} for {entropy}");
    }
}

#[test]
fn the_comparison_names_each_way_in_which_samples_can_fail() {
    let sandbox = sandbox();
    let fresh = sandbox.json("compare train.csv new.csv --out page.html");
    assert!(fresh["passes"] == true && sandbox.text("page.html").contains("<svg"), "{fresh}");
    for side in [&fresh, &fresh["floor"]] {
        let number = |key: &str| side[key].as_f64().unwrap();
        assert!(number("mean_error") < 0.2 && number("covariance_correlation") > 0.98, "{side}");
        assert!((number("nearest_neighbour_accuracy") - 0.5).abs() < 0.1, "{side}");
    }

    let rows = clusters(600, 2);
    let two_clusters = rows.lines().enumerate().filter(|(row, _)| !(6..9).contains(&(row % 10)));
    sandbox.write("two.csv", String::from_iter(two_clusters.map(|(_, line)| format!("{line}\n"))));
    let independent = |row: usize, column: usize| {
        let mean = 0.05 + 0.9 * SHARES[column % 3] as f32;
        f32::from(Stream::new(3).at(row).uniform(column as u32) < mean)
    };
    sandbox.write("independent.csv", table(600, 45, independent));
    sandbox.write("noise.csv", table(300, 45, crate::sandbox::coin));
    for (files, cause) in [
        ("train.csv two.csv", "misplaced along a principal component"),
        ("train.csv independent.csv", "covariances correlate at"),
        ("noise.csv noise.csv", "as copies are"),
    ] {
        let found = sandbox.json(&format!("compare {files}"));
        assert!(
            found["passes"] == false && found["verdict"].to_string().contains(cause),
            "{found}"
        );
    }
    sandbox.fails("compare train.csv t.csv", 1, &["45"]);
}

#[test]
fn a_model_whose_samples_miss_the_data_says_so() {
    let sandbox = sandbox();
    sandbox.run("train rbm train.csv --hidden 8 --rate 3 --epochs 20 --device flex --out m");
    sandbox.write("gaps.csv", clusters(5, 4).replacen('1', "", 1));
    for line in ["sample m --out s.npy", "impute m gaps.csv --out filled.npy"] {
        let warnings = sandbox.run(line).1;
        assert!(
            warnings.contains("do not resemble") && warnings.contains("--goal distribution"),
            "{warnings}"
        );
    }
}

#[test]
fn a_sweep_ranks_by_likelihood_without_labels() {
    let sandbox = sandbox();
    sandbox.write(
        "grid.toml",
        "kind = 'rbm'\ndata = 'train.csv'\nfolds = 2\n[train]\ngoal = 'distribution'\nepochs = 1\n\
         hidden = [1, 4]",
    );
    let ranking = sandbox.json("sweep grid.toml --out out")["ranking"].take();
    let nats = |place: usize| ranking[place]["log_likelihood_nats"].as_f64().unwrap();
    assert!(ranking[0]["train"]["hidden"][0] == 4 && nats(0) > nats(1) + 1.0, "{ranking}");
}

#[test]
fn settings_that_do_not_suit_the_goal_are_refused_by_name() {
    let sandbox = sandbox();
    for (line, parts) in [
        ("drbm t.csv --goal distribution", &["goal"][..]),
        ("rbm train.csv --goal distribution --sampler cd", &["sampler"]),
        ("rbm train.csv --goal distribution --keep likelihood --holdout 0", &["keep"]),
        ("rbm train.csv --validation new.csv --holdout 0.2", &["holdout"]),
    ] {
        sandbox.fails(&format!("train {line} --out m"), 2, parts);
    }
}
