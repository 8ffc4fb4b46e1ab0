//! A row's result depends on that row and the model alone.

use harmonium::{
    Backend, ClassifySettings, Dataset, Estimator, Model, ModelKind, ReadOptions, ScoreSettings,
    Settings, Training,
    models::Stream,
    ndarray::{Array2, Axis, concatenate},
};

use crate::sandbox::{Sandbox, fish, fixture};

/// For each row: its features, its class scores, and its score by each estimator that applies.
fn results(model: &Model, rows: &Array2<f64>) -> Array2<f64> {
    let options = model.read_options(ReadOptions::default());
    let text =
        crate::sandbox::table(rows.nrows(), rows.ncols(), |row, column| rows[[row, column]] as f32);
    let data = Dataset::from_reader(text.as_bytes(), &options.header(false)).unwrap();
    let mut parts = vec![
        model.encode(&data).unwrap().mapv(f64::from),
        model.predict(&data).unwrap().scores.mapv(f64::from),
    ];
    let annealing = ScoreSettings::default().runs(4).steps(10);
    for settings in
        [ScoreSettings::default(), annealing, ScoreSettings::default().estimator(Estimator::Pseudo)]
    {
        let score = model.score(&data, &settings).ok();
        parts.extend(
            score.map(|score| Array2::from_shape_vec([data.rows(), 1], score.row_scores).unwrap()),
        );
    }
    concatenate(Axis(1), &Vec::from_iter(parts.iter().map(Array2::view))).unwrap()
}

#[test]
fn adding_removing_or_reordering_other_rows_changes_no_rows_result() {
    // Grey values are sampled to bits, and past 64 columns the pseudo-likelihood samples columns.
    let random = |rows: usize, seed: u64| {
        Array2::from_shape_fn([rows, 81], |(row, column)| {
            f64::from(Stream::new(seed).at(row).uniform(column as u32))
        })
    };
    let train = Dataset::from_array(random(40, 0).view())
        .unwrap()
        .with_labels((0..40).map(|row| row % 2))
        .unwrap();
    let images = train.clone().with_image_shape("9x9".parse().unwrap()).unwrap();
    let base = Settings::default().epochs(3).weight_scale(0.2);
    let kinds = ModelKind::ALL.iter().flat_map(|&kind| {
        let mut base = base.clone();
        base.goal = matches!(kind, ModelKind::Mixed | ModelKind::Potts)
            .then_some(harmonium::Goal::Features);
        [vec![5], vec![6, 4]].map(|hidden| (kind, base.clone().hidden(hidden), &train))
    });
    let patches =
        (ModelKind::Grbm, base.clone().hidden(vec![4]).patch_size(3).patch_count(100), &images);

    for (kind, settings, data) in kinds.chain([patches]) {
        let model = Training::new(kind, settings).backend(Backend::Flex).run(data).unwrap();
        let model =
            model.classify(data, None, &ClassifySettings::default().c(vec![1.0])).unwrap().model;
        let mut pool = random(12, 1);
        pool.row_mut(11).fill(1e6);
        let whole = results(&model, &pool);
        for case in 0..4 {
            let stream = Stream::new(case);
            let count = if case == 0 { 1 } else { 1 + stream.below(99, 20) };
            let chosen = Vec::from_iter((0..count).map(|place| stream.below(place, 12)));
            let (found, expected) =
                (results(&model, &pool.select(Axis(0), &chosen)), whole.select(Axis(0), &chosen));
            let is_close =
                found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-4 * (1.0 + b.abs()));
            assert!(is_close, "{kind}, rows {chosen:?}: {found} for {expected}");
        }
    }
}

fn fish_model() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("fish.csv", fish(0, [1.0; 2]));
    sandbox.run("train grbm fish.csv --epochs 100 --device flex --out m");
    sandbox.run("classify m fish.csv --out m");
    sandbox
}

#[test]
fn only_an_outlier_scores_badly_and_a_huge_row_is_refused() {
    let sandbox = fish_model();
    let scores = |extra: &str| {
        sandbox.write("more.csv", sandbox.text("fish.csv") + extra);
        let warnings = sandbox.warnings("score m more.csv --steps 200 --reverse --out s.csv");
        (
            Vec::from_iter(
                sandbox.text("s.csv").lines().skip(1).map(|line| line.parse::<f64>().unwrap()),
            ),
            warnings,
        )
    };
    let plain = scores("").0;
    for length in ["999999", "1e30"] {
        let (found, warnings) = scores(&format!("{length},500,1\n"));
        assert!(
            found[..200] == plain[..] && found[200] < -1e6 && warnings.contains("\"length\""),
            "{warnings}"
        );
    }
    sandbox.write("huge.csv", "length,weight\n30,500\n1e300,-1e300\n");
    for line in ["predict m huge.csv --scores", "encode m huge.csv --out f.csv", "score m huge.csv"]
    {
        sandbox.fails(line, 1, &["row 2 has values too large"]);
    }
}

#[test]
fn the_baseline_and_a_missing_cell_follow_the_training_rows() {
    let sandbox = fish_model();
    let rows = sandbox.array("fish.csv");
    let (means, deviations) = (rows.mean_axis(Axis(0)).unwrap(), rows.std_axis(Axis(0), 0.0));
    sandbox.write("mean.csv", format!("length,weight\n{},{}\n", means[0], means[1]));
    let peak = -(std::f64::consts::TAU * deviations[0] * deviations[1]).ln();
    assert!(
        (sandbox.number("score m mean.csv --steps 5", "independent_log_likelihood_nats") - peak)
            .abs()
            < 1e-5
    );

    sandbox.write("gap.csv", format!("length,weight\n,{}\n", means[1]));
    let scores = |name: &str| {
        sandbox.number(&format!("predict m {name} --missing mean --scores"), "scores/0/0")
    };
    assert!((scores("gap.csv") - scores("mean.csv")).abs() < 1e-5);
}

#[test]
fn a_file_with_gaps_is_the_same_data_to_the_model_that_it_trained() {
    let sandbox = Sandbox::new();
    sandbox.write("gaps.csv", fish(0, [1.0; 2]) + ",500,1\n31,,0\n");
    sandbox.run("train drbm gaps.csv --missing mean --epochs 2 --out m");
    sandbox.run("train drbm gaps.csv --missing mean --epochs 3 --resume --out m");
    assert!(sandbox.run("classify m gaps.csv --missing mean").1.contains("training held out"));
}

#[test]
fn files_of_version_1_work_with_every_command_and_say_what_they_lack() {
    let sandbox = Sandbox::new();
    let rows = std::fs::read_to_string(fixture("v1/rows.csv")).unwrap();
    sandbox.write("rows.csv", &rows);
    sandbox.write("gap.csv", rows.replacen("\n244,", "\n,", 1));
    sandbox.write("far.csv", rows.replacen("\n227,", "\n999999,", 1));
    for name in crate::files::FIXTURES {
        std::fs::copy(fixture(&format!("v1/{name}.safetensors")), sandbox.path("m")).unwrap();
        for line in [
            "inspect m",
            "encode m rows.csv --out f.csv",
            "classify m rows.csv --out c --force",
            "predict c rows.csv",
            "report m rows.csv --out r.html",
        ] {
            sandbox.run(line);
        }
        assert!(sandbox.run("predict m gap.csv --missing mean").1.contains("records none"));
        if name != "patches" {
            sandbox.run("profile m rows.csv --draws 10");
        }
        if name != "ssbe" {
            sandbox.run("sample m --steps 10 --out s.csv");
        }
        if ["rbm", "grbm", "stack"].contains(&name) {
            sandbox.run("impute m gap.csv --out s.csv");
            let exact = sandbox.json("score m rows.csv");
            assert!(exact["notices"].to_string().contains("fitted to the rows being scored"));
            let annealed = sandbox.number("score m far.csv --steps 500", "log_partition");
            assert!((annealed - exact["log_partition"].as_f64().unwrap()).abs() < 0.1, "{name}");
        }
    }
}
