//! Whole weights equal repeated rows, and others count in proportion.

use harmonium::{
    ClassifySettings, Dataset, Goal, Model, ModelKind, ReadOptions, Settings, Svm, Training,
};

use crate::sandbox::{Sandbox, measurements};

/// Rows with weights from 0 to 3, and the same rows repeated.
fn twins() -> [Dataset; 2] {
    let text = measurements(45, 3, ["a", "b", "c"]);
    let data = Dataset::from_reader(text.as_bytes(), &ReadOptions::default()).unwrap();
    let weights = Vec::from_iter((0..45u8).map(|row| row % 4));
    let repeats = Vec::from_iter((0..45).flat_map(|row| [row].repeat(weights[row].into())));
    [data.clone().with_weights(weights).unwrap(), data.select(&repeats)]
}

fn gap(models: &[Model; 2], data: &Dataset) -> f32 {
    let [first, second] = models.each_ref().map(|model| model.encode(data).unwrap());
    (first - second).fold(0.0, |gap, difference| gap.max(difference.abs()))
}

#[test]
fn training_and_scoring_take_whole_weights_as_repeats() {
    let (twins, usual) =
        (twins(), Settings::default().hidden(vec![3]).holdout(0.0).weight_scale(0.5));
    for kind in
        [ModelKind::Rbm, ModelKind::Grbm, ModelKind::Drbm, ModelKind::Ssbe, ModelKind::Mixed]
    {
        let mut settings = usual.clone().epochs(5);
        settings.goal = (kind == ModelKind::Mixed).then_some(Goal::Features);
        let models =
            twins.each_ref().map(|data| Training::new(kind, settings.clone()).run(data).unwrap());
        assert!(gap(&models, &twins[1]) < 1e-4, "{kind}");
        if !kind.is_supervised() {
            let scores =
                twins.each_ref().map(|data| models[0].score(data, &Default::default()).unwrap());
            let [first, second] = scores.map(|score| {
                [
                    score.log_likelihood_nats.unwrap(),
                    score.log_likelihood_nats_se.unwrap(),
                    score.independent_log_likelihood_nats,
                ]
            });
            assert!(first.iter().zip(second).all(|(a, b)| (a - b).abs() < 1e-6), "{kind}");
        }
    }
}

#[test]
fn classifying_takes_whole_weights_as_repeats() {
    let twins = twins();
    let raw = Model::raw(&twins[0], Default::default()).unwrap();
    for svm in [Svm::Hinge, Svm::SquaredHinge] {
        let settings = ClassifySettings::default().svm(svm).c(vec![0.3]);
        let results =
            twins.each_ref().map(|data| raw.classify(data, Some(data), &settings).unwrap());
        assert_eq!(results[0].evaluation, results[1].evaluation);
        let [first, second] = results.map(|result| result.model.predict(&twins[1]).unwrap().scores);
        assert!((first - second).iter().all(|gap| gap.abs() < 0.02), "{svm}");
    }
}

#[test]
fn fractional_weights_decide_the_distribution_and_the_classes() {
    let sandbox = Sandbox::new();
    let line = |row: usize| {
        [["x,u,0.9,p\n", "x,u,0.3,q\n"], ["y,v,0.1,p\n", "y,v,0.2,q\n"]][row % 2][row / 2 % 2]
    };
    sandbox
        .write("w.csv", (0..400).map(line).fold("a,b,w,label\n".to_owned(), |all, row| all + row));
    sandbox.run("train potts w.csv --weight-column w --hidden 2 --epochs 2 --holdout 0 --out m");
    sandbox.run("sample m --count 4000 --out s.csv");
    let share = sandbox.text("s.csv").matches("x,").count() as f64 / 4000.0;
    assert!((share - 0.8).abs() < 0.04, "{share}");

    // The model remembers the column. The best rule gives x to p and y to q.
    let result = sandbox.json("classify m w.csv --test w.csv");
    assert!((result["accuracy"].as_f64().unwrap() - 1.1 / 1.5).abs() < 1e-9, "{result}");
    assert_eq!(result["svm"], "squared-hinge");
    sandbox.fails("classify m w.csv --svm hinge", 1, &["counts of rows"]);
    sandbox.write("weights.txt", "1\n".repeat(400));
    sandbox.fails(
        "train potts w.csv --weight-file weights.txt --resume --out m",
        1,
        &["weights' fingerprint"],
    );
}
