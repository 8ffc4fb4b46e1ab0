//! From rows to predictions, and the reports along the way.

use harmonium::{Dataset, ReadOptions, Settings, Split};

use crate::sandbox::{Sandbox, measurements, table};

#[test]
fn the_demo_learns_and_its_model_predicts_the_same_in_a_new_process() {
    let sandbox = Sandbox::new();
    let demo = sandbox.json("demo --hidden 100 --epochs 5 --out d");
    assert!(
        demo["accuracy"].as_f64().unwrap() > 0.88
            && demo["raw_accuracy"].as_f64().unwrap() > 0.88
            && demo["svm"] == "hinge"
    );
    assert!(std::fs::read(sandbox.path("d/filters.png")).unwrap().starts_with(b"\x89PNG"));

    let test = Dataset::open("digits", &ReadOptions::default().split(Split::Test)).unwrap();
    let (out, _) = sandbox.run("predict d/model.safetensors digits --split test");
    let right = out
        .strip_prefix("prediction\n")
        .unwrap()
        .lines()
        .zip(test.labels().unwrap().names())
        .filter(|(a, b)| a == b)
        .count();
    assert_eq!(demo["accuracy"], right as f64 / 1000.0);

    let page = sandbox.text("d/report.html");
    for part in [
        "kept model is from epoch 5",
        "Filters",
        "Information profile",
        "Classification",
        "their reconstructions",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("src=\"http") && !page.contains("<script") && page.len() < 5 << 20);
}

#[test]
fn the_reported_ami_is_that_of_the_encoded_rows_at_the_kept_epoch() {
    let sandbox = Sandbox::new();
    let layer = &sandbox
        .json("train grbm t.csv --hidden 6 --epochs 30 --theta -0.3 --patience none --out m")["layers"]
        [0];
    let curve: Vec<f64> = layer["epochs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|epoch| epoch["ami_nats"].as_f64().unwrap())
        .collect();
    let kept = layer["kept_epoch"].as_u64().unwrap() as usize;
    assert!((curve.iter().copied().fold(0.0, f64::max) - curve[kept - 1] - 0.3).abs() < 0.1);
    assert!(
        layer["epochs"][0]["epoch"] == 1
            && layer["epochs"][0]["train_seconds"].as_f64().unwrap() > 0.0
    );

    sandbox.run("encode m t.csv --out f.csv");
    let entropy = |p: f64| -p * p.ln() - (1.0 - p) * (1.0 - p).max(1e-30).ln();
    let direct: f64 = sandbox
        .array("f.csv")
        .columns()
        .into_iter()
        .map(|p| entropy(p.mean().unwrap()) - p.mapv(entropy).mean().unwrap())
        .sum();
    assert!((direct - curve[kept - 1]).abs() < 1e-4, "{direct}");
}

#[test]
fn a_patch_model_classifies_whole_images() {
    let sandbox = Sandbox::new();
    sandbox.run(
        "train grbm digits --limit 400 --patch-size 6 --patch-count 4000 --hidden 24 --epochs 15 \
         --out m",
    );
    let found = sandbox.json(
        "classify m digits --limit 400 --encoding both-polarities --regions 3 --c 30,300 --folds \
         2 --out c",
    );
    assert!(
        found["svm"] == "squared-hinge"
            && found["features"] == 24 * 2 * 9
            && found["accuracy"].as_f64().unwrap() > 0.85,
        "{found}"
    );
    assert_eq!(sandbox.json("predict c digits --split test")["accuracy"], found["accuracy"]);
    sandbox.fails("train grbm t.csv --patch-size 6 --out x", 1, &["not images"]);
    sandbox.fails("train grbm digits --patch-size 29 --out x", 1, &["29 pixels", "28 × 28"]);
}

#[test]
fn a_stack_encodes_at_any_depth_and_a_drbm_gives_probabilities() {
    let sandbox = Sandbox::new();
    sandbox.run("train drbm t.csv --hidden 12,7 --out m");
    assert_eq!(
        ["", "--layer 1"]
            .map(|layer| sandbox.number(&format!("encode m t.csv --out f.npy {layer}"), "width")),
        [7.0, 12.0]
    );
    sandbox.fails("encode m t.csv --out f.npy --layer 3", 2, &["layer must be"]);
    let found = sandbox.json("predict m t.csv --scores");
    assert!(found["accuracy"].as_f64().unwrap() > 0.9);
    assert!(
        (found["scores"][0].as_array().unwrap().iter().map(|p| p.as_f64().unwrap()).sum::<f64>()
            - 1.0)
            .abs()
            < 1e-5
    );
}

#[test]
fn a_working_set_past_its_limit_goes_on_with_the_other_solver() {
    let sandbox = Sandbox::new();
    // With nothing to learn, every row is a support vector.
    sandbox.write(
        "noise.csv",
        table(9000, 2, |row, column| if column == 0 { 0.0 } else { (row % 2) as f32 }),
    );
    let (out, notices) = sandbox.run("classify raw noise.csv --label-column 2 --c 0.001");
    assert!(
        out.contains("squared-hinge") && notices.contains("working set outgrew"),
        "{out} {notices}"
    );
}

#[test]
fn only_the_default_bounds_the_work_of_the_hinge() {
    let sandbox = Sandbox::new();
    // Each of the 190 pairs of classes has 400 support vectors.
    let noise = |row: usize| harmonium::models::Stream::new(0).normal(row as u32);
    sandbox.write(
        "noise.csv",
        table(5000, 2, |row, column| if column == 0 { noise(row) } else { (row % 20) as f32 }),
    );
    let (out, notices) = sandbox.run("classify raw noise.csv --label-column 2 --c 1");
    assert!(out.contains("squared-hinge") && notices.contains("bound on work"), "{out} {notices}");
    let (out, _) = sandbox.run("classify raw noise.csv --label-column 2 --c 1 --svm hinge");
    assert!(out.starts_with("hinge"), "{out}");
}

#[test]
fn inspect_prints_settings_that_train_the_same_model_and_flags_override_them() {
    let sandbox = Sandbox::new();
    sandbox.run("train grbm t.csv --hidden 5,4 --epochs 3 --seed 4 --out a");
    sandbox.write("a.toml", sandbox.run("inspect a").0);
    assert_eq!(Settings::load(sandbox.path("a.toml")).unwrap().seed, Some(4));
    for (flags, is_same) in [("", true), ("--seed 5", false)] {
        sandbox.run(&format!("train grbm t.csv --config a.toml --out b --force {flags}"));
        assert_eq!(
            crate::resume::tensors(&sandbox, "a") == crate::resume::tensors(&sandbox, "b"),
            is_same
        );
    }
    sandbox.write("typo.toml", "epocs = 3");
    sandbox.fails("train rbm t.csv --config typo.toml --out c", 2, &["epocs", "epochs"]);
}

#[test]
fn hostile_names_stay_text_in_the_page_and_in_tables() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "h.csv",
        measurements(60, 3, ["<script>", "=1+1", "-5"])
            .replacen("x0", "<img src=x>", 1)
            .replacen("x1", "@cmd", 1),
    );
    sandbox.run("train grbm h.csv --hidden 6 --epochs 20 --out m");
    sandbox.run("classify m h.csv --out m");
    sandbox.run("report m h.csv --out r.html");
    let page = sandbox.text("r.html");
    assert!(
        !page.contains("<script")
            && !page.contains("<img src=x")
            && page.contains("&lt;script&gt;")
            && page.contains("&lt;img src=x&gt;")
    );

    let (out, _) = sandbox.run("predict m h.csv");
    assert!(out.contains("\n'=1+1\n") && out.contains("\n-5\n") && !out.contains("\n="));
    sandbox.run("sample m --count 2 --steps 5 --out s.csv");
    assert!(sandbox.text("s.csv").contains(",'@cmd,"));
}

#[test]
fn every_command_has_help_with_an_example_that_parses() {
    let sandbox = Sandbox::new();
    let (help, _) = sandbox.run("--help");
    let commands = help
        .lines()
        .skip_while(|&line| line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for command in commands
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|&name| name != "help")
    {
        let (help, _) = sandbox.run(&format!("{command} --help"));
        let example = help.trim_end().rsplit("harmonium ").next().unwrap();
        assert!(example.starts_with(command), "{example}");
        // An unknown flag or value is refused before --help is reached.
        sandbox.run(&format!("{example} --help"));
    }
    assert!(sandbox.run("completions bash").0.contains("--gibbs-steps"));
}

#[test]
fn an_rbm_says_when_it_chooses_mean_field_by_itself() {
    let sandbox = Sandbox::new();
    let faint = |row: usize, column: usize| 0.4 + ((row + column) % 5) as f32 / 20.0;
    sandbox.write("faint.csv", table(60, 4, faint));
    let line = "train rbm faint.csv --epochs 1 --out";
    assert!(sandbox.run(&format!("{line} a")).1.contains("--mean-field"));
    assert!(!sandbox.run(&format!("{line} b --mean-field=false")).1.contains("--mean-field"));
}
