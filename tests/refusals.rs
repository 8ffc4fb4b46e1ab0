//! Jobs that cannot be done: each is refused by its cause, and nothing is lost.

use harmonium::{Dataset, ModelKind, Settings, Training};

use crate::sandbox::{Sandbox, measurements};

#[test]
fn a_wrong_setting_is_named_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    for (flags, message) in [
        ("--epochs 0", "epochs must be at least 1"),
        ("--batch 0", "batch must be at least 1"),
        ("--hidden 4,0", "hidden must be"),
        ("--rate NaN", "rate must be above zero, not NaN"),
        ("--rate -0.1", "not -0.1"),
        ("--holdout 1", "holdout must be"),
        ("--momentum 1", "momentum must be"),
        ("--sparsity 2", "sparsity must be between 0 and 1"),
        ("--chains 0", "chains must be"),
        ("--sigma 0.5", "sigma has no effect on rbm"),
        ("--sampler magic", "possible values"),
    ] {
        sandbox.fails(&format!("train rbm t.csv {flags} --out m"), 2, &[message]);
    }
    sandbox.fails(
        "train rbm t.csv --hidden 2000000000 --out m",
        1,
        &["would need 29.8 GiB", "limit is"],
    );
    sandbox.fails("train rbm t.csv --scale none --out m", 1, &["take 0 to 1"]);
    sandbox.fails(
        "train drbm t.csv --objective hybrid --scale standard --out m",
        1,
        &["take 0 to 1"],
    );
    sandbox.fails("train rbm t.csv --hidden 40 --sampler exact --out m", 1, &["limit is 65536"]);
    sandbox.fails("classify raw t.csv --c 0", 2, &["c must be"]);
    assert!(!sandbox.path("m").exists());
}

#[test]
fn divergence_says_what_to_lower_and_keeps_the_last_good_file() {
    let sandbox = Sandbox::new();
    sandbox.run("train grbm t.csv --epochs 2 --out m");
    let before = crate::resume::tensors(&sandbox, "m");
    for kind in ["rbm", "grbm", "drbm", "ssbe"] {
        sandbox.fails(
            &format!("train {kind} t.csv --rate 1e6 --out m --force"),
            1,
            &["diverged", "lower --rate"],
        );
    }
    assert!(crate::resume::tensors(&sandbox, "m") == before);
    assert!(
        sandbox
            .run("train rbm t.csv --rate 1e-9 --epochs 2 --quiet --out dead")
            .1
            .contains("no unit came alive")
    );
}

#[test]
fn a_mismatch_shows_both_sides() {
    let sandbox = Sandbox::new();
    sandbox.write("same.csv", measurements(30, 4, ["red"; 3]));
    sandbox.write("new.csv", measurements(30, 4, ["red", "green", "pink"]));
    sandbox.write("lone.csv", sandbox.text("t.csv") + "1,2,3,4,grey\n");
    sandbox.write("narrow.csv", "1,2\n4,3\n");
    sandbox.write("labels.txt", "a\nb\na\n");
    sandbox.run("train rbm t.csv --epochs 1 --out m");
    sandbox.fails("classify m same.csv", 1, &["only the class \"red\""]);
    sandbox.fails(
        "classify m t.csv --test new.csv",
        1,
        &["\"pink\"", "\"blue\", \"green\", \"red\""],
    );
    sandbox.fails("classify m lone.csv", 1, &["single row of class \"grey\""]);
    sandbox.fails("classify raw narrow.csv --label-file labels.txt", 1, &["2 rows", "3 labels"]);
    sandbox.fails("encode m narrow.csv --out f.npy", 1, &["2 values", "takes 4"]);
    sandbox.fails("predict m t.csv", 1, &["no classifier"]);
    sandbox.fails("train drbm narrow.csv --out x", 1, &["--label-column"]);
}

#[test]
fn an_output_that_would_fail_or_destroy_is_refused_first() {
    let sandbox = Sandbox::new();
    let table = sandbox.text("t.csv");
    sandbox.run("train rbm t.csv --epochs 1 --out m");
    sandbox.fails("train rbm absent.csv --out m", 1, &["--resume", "--force"]);
    sandbox.fails("train rbm absent.csv --out no/such/m", 1, &["folder does not exist"]);
    sandbox.fails("train rbm t.csv --out ./t.csv --force", 1, &["input of this job"]);
    sandbox.fails("encode m t.csv --out t.csv", 1, &["input of this job"]);
    sandbox.fails("encode m absent.csv --out f.txt", 2, &[".npy or .csv"]);
    assert_eq!(sandbox.text("t.csv"), table);
}

#[test]
fn a_classifier_replaces_only_its_own_model_unless_forced() {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "keep me");
    for (name, seed) in [("m", 0), ("other", 1)] {
        sandbox.run(&format!("train rbm t.csv --epochs 1 --seed {seed} --out {name}"));
    }
    for out in ["notes", "other"] {
        sandbox.fails(&format!("classify m t.csv --out {out}"), 1, &["--force"]);
    }
    assert_eq!(sandbox.text("notes"), "keep me");
    for out in ["c", "c", "m", "notes --force"] {
        sandbox.run(&format!("classify m t.csv --out {out}"));
    }
    sandbox.fails("classify other t.csv --out c", 1, &["--force"]);
}

#[test]
fn an_empty_selection_is_refused() {
    let data = Dataset::open(Sandbox::new().path("t.csv"), &Default::default()).unwrap();
    let (none, settings) = (data.select(&[]), Settings::default().epochs(1));
    let model = Training::new(ModelKind::Rbm, settings.clone()).run(&data).unwrap();
    for error in [
        Training::new(ModelKind::Grbm, settings).run(&none).err(),
        harmonium::Model::raw(&none, harmonium::Backend::Auto).err(),
        model.encode(&none).err(),
        model.classify(&data, Some(&none), &Default::default()).err(),
        model.score(&none, &Default::default()).err(),
        model.impute(&none, &Default::default()).err(),
        model.profile(&none, &Default::default()).err(),
        model.report(Some(&none)).err(),
    ] {
        assert!(error.unwrap().to_string().contains("no rows"));
    }
    assert_eq!(model.range_warning(&none), None);
}
