//! Fine-tuning a stack, and the SSBE's penalty on dependence.

use std::ops::ControlFlow;

use harmonium::{Dataset, Event, Model, ModelKind, ReadOptions, Settings, Training};

use crate::{
    backends::compiled,
    resume::tensors,
    sandbox::{Sandbox, fixture, measurements},
};

#[test]
fn a_network_starts_as_its_stack_and_learns_the_classes_on_every_backend() {
    let text = measurements(90, 4, ["a", "b", "c"]);
    let data = Dataset::from_reader(text.as_bytes(), &ReadOptions::default()).unwrap();
    for backend in compiled() {
        let settings = Settings::default().hidden(vec![10, 6]).epochs(20).rate(0.05);
        let stack = Training::new(ModelKind::Grbm, settings).backend(backend).run(&data).unwrap();
        let tune = |settings| Training::fine_tune(stack.clone(), settings).run(&data).unwrap();
        let gap = |network: &Model, layer: usize| {
            let [a, b] =
                [network, &stack].map(|of| of.at_layer(layer).unwrap().encode(&data).unwrap());
            (a - b).fold(0f32, |most, gap| most.max(gap.abs()))
        };
        let still = Settings::default().epochs(1).rate(1e-9);
        assert!([1, 2].iter().all(|&layer| gap(&tune(still.clone()), layer) < 1e-5));
        assert!(gap(&tune(still.random_start(true)), 1) > 0.1);

        let network = tune(Settings::default().epochs(30).rate(0.05).keep(harmonium::Keep::Last));
        let found =
            Model::from_bytes(&network.to_bytes().unwrap()).unwrap().predict(&data).unwrap();
        assert!(found.evaluate(&data).unwrap().accuracy > 0.95 && gap(&network, 1) > 0.01);
        assert!(found.scores.rows().into_iter().all(|row| (row.sum() - 1.0).abs() < 1e-5));

        let job = || Training::fine_tune(stack.clone(), Settings::default().epochs(6));
        let half = job().observe(|event| match event {
            Event::Epoch { measures, .. } if measures.epoch == 3 => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        });
        let resumed = job().resume(half.run(&data).unwrap()).run(&data).unwrap();
        assert_eq!(
            resumed.encode(&data).unwrap(),
            job().run(&data).unwrap().encode(&data).unwrap()
        );
    }
}

#[test]
fn only_labelled_rows_are_used_and_the_result_works_as_any_model_does() {
    let sandbox = Sandbox::new();
    let whole = sandbox.text("t.csv");
    let lines = || whole.lines().enumerate().map(|(row, line)| (row % 3 == 0, line));
    let blanked = |(has_label, line): (bool, &str)| {
        format!("{}\n", if has_label { line } else { line.trim_end_matches(char::is_alphabetic) })
    };
    sandbox.write("some.csv", String::from_iter(lines().map(blanked)));
    sandbox.write("few.csv", String::from_iter(lines().filter(|line| line.0).map(blanked)));
    sandbox.run("train grbm some.csv --hidden 8,5 --epochs 10 --out m");

    let flags = "--epochs 8 --schedule constant --device flex";
    let (_, notices) = sandbox.run(&format!("fine-tune m some.csv {flags} --out a"));
    assert!(notices.contains("30 of the 90 rows have a label"), "{notices}");
    sandbox.run("fine-tune m few.csv --epochs 3 --schedule constant --device flex --out b");
    sandbox.run(&format!("fine-tune m few.csv {flags} --resume --out b"));
    assert!(tensors(&sandbox, "a") == tensors(&sandbox, "b"));

    sandbox.write("again.toml", sandbox.run("inspect a").0);
    sandbox.run("fine-tune m few.csv --config again.toml --device flex --out c");
    assert!(tensors(&sandbox, "a") == tensors(&sandbox, "c"));

    assert_eq!(sandbox.number("encode a t.csv --layer 1 --out f.npy", "width"), 8.0);
    assert_eq!(sandbox.number("profile a t.csv", "units"), 5.0);
    assert!(sandbox.json("classify a t.csv")["own_accuracy"].is_f64());
    assert!(sandbox.run("report a t.csv --out r.html").0.contains("The classifier is right on"));
    assert_eq!(
        sandbox.number("fine-tune m t.csv --layer 1 --epochs 1 --out d", "layers/0/units"),
        8.0
    );

    sandbox.fails("sample a --out s.csv", 1, &["cannot draw samples"]);
    sandbox.fails("score a t.csv", 1, &["not an RBM"]);
    sandbox.fails("fine-tune m t.csv --dropout 1 --out e", 2, &["dropout"]);
    sandbox.fails("fine-tune m t.csv --force --out m", 1, &["m"]);
    sandbox.fails("fine-tune a few.csv --resume --out b", 1, &["the model to be tuned"]);
    sandbox.fails("fine-tune a few.csv --resume --out m", 1, &["was not fine-tuned"]);
    sandbox.fails("train grbm few.csv --resume --out b", 1, &["cannot resume"]);
    sandbox.write("wide.toml", "hidden = 9");
    sandbox.fails("fine-tune m t.csv --config wide.toml --out e", 2, &["hidden has no effect"]);
    sandbox.run("train grbm t.csv --hidden-units relu --epochs 1 --out real");
    sandbox.fails("fine-tune real t.csv --out e", 1, &["--hidden-units"]);
}

#[test]
fn a_typed_table_is_tuned_with_its_blanks() {
    let sandbox = Sandbox::new();
    let row = |row: usize| {
        let size = if row.is_multiple_of(7) { String::new() } else { (row * 37 % 101).to_string() };
        format!("{size},{},{}\n", ["oak", "elm", "ash"][row % 3], row.is_multiple_of(3))
    };
    sandbox.write("trees.csv", format!("size,tree,label\n{}", String::from_iter((0..90).map(row))));
    sandbox.run("train mixed trees.csv --hidden 6 --goal features --epochs 5 --out m");
    let (_, notices) = sandbox.run("fine-tune m trees.csv --epochs 30 --rate 0.05 --out a");
    assert!(notices.contains("its column's mean"), "{notices}");
    assert_eq!(sandbox.number("predict a trees.csv", "accuracy"), 1.0);
    sandbox.run("report a trees.csv --out r.html");
}

#[test]
fn labels_that_the_start_has_learned_make_the_validation_doubtful() {
    let sandbox = Sandbox::new();
    sandbox.run("train drbm t.csv --holdout 0 --epochs 2 --out m");
    assert!(sandbox.warnings("fine-tune m t.csv --epochs 2 --out a").contains("already learned"));
}

#[test]
fn a_saved_network_gives_its_recorded_features_and_resumes() {
    let sandbox = Sandbox::new();
    for name in
        ["v1/rows.csv", "v2/stack.safetensors", "v2/tuned.safetensors", "v2/tuned-features.npy"]
    {
        std::fs::copy(fixture(name), sandbox.path(&name[3..])).unwrap();
    }
    sandbox.run("encode tuned.safetensors rows.csv --limit 4 --out found.npy");
    let gaps = sandbox.array("found.npy") - sandbox.array("tuned-features.npy");
    assert!(gaps.iter().all(|gap| gap.abs() < 1e-4));
    let line = "fine-tune stack.safetensors rows.csv --layer 2 --epochs 3 --resume --out tuned.safetensors";
    assert_eq!(sandbox.number(line, "layers/1/epochs/2/epoch"), 3.0);
}

#[test]
fn the_penalty_lowers_the_dependence_of_an_ssbes_units_on_new_rows() {
    let sandbox = Sandbox::new();
    let dependence = |strength: f64| {
        let flags = "--limit 1000 --group-labels parity --hidden 32 --batch 200 --subset-size 4";
        sandbox.run(&format!(
            "train ssbe digits {flags} --epochs 30 --rate 0.01 --independence {strength} --device flex --force --out m"
        ));
        sandbox.number(
            "profile m digits --split test --max-size 8 --min-gain 0",
            "profile/7/dependence_bits",
        )
    };
    let [plain, independent] = [0.0, 3.0].map(dependence);
    assert!(independent < plain / 2.0, "{independent} against {plain}");
    sandbox.fails("train ssbe t.csv --independence -1 --out n", 2, &["independence"]);
    sandbox.fails("train rbm t.csv --independence 1 --out n", 2, &["no effect"]);
}
