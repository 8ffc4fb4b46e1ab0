//! What every kind of model does, on every backend.

use harmonium::{
    Backend, ClassifySettings, Dataset, Goal, Loader, Model, ModelKind, ProfileSettings,
    ReadOptions, Settings, Training,
    linfa::traits::Transformer,
    ndarray::{Array2, Axis, array, s},
};

use crate::{backends::compiled, sandbox::measurements};

fn for_every_model(
    check: impl Fn(&dyn Fn(&Dataset) -> harmonium::Result<Model>, &Dataset, Backend),
) {
    let data = Dataset::from_reader(
        measurements(60, 5, ["a", "b", "c"]).as_bytes(),
        &ReadOptions::default(),
    )
    .unwrap();
    // Levels that recur are what a Potts model needs.
    let rows = data.to_array();
    let (centres, spreads) = (rows.mean_axis(Axis(0)).unwrap(), rows.std_axis(Axis(0), 0.0));
    let levels = Dataset::from_array(((rows - centres) / spreads).round().view()).unwrap();
    let levels = levels.with_labels(data.labels().unwrap().names()).unwrap();
    let cases = ModelKind::ALL.iter().flat_map(|&kind| [(kind, vec![9]), (kind, vec![12, 9])]);
    for (backend, (kind, hidden)) in
        compiled().flat_map(|backend| cases.clone().map(move |case| (backend, case)))
    {
        println!("{kind} {hidden:?} on {backend}");
        let mut settings = Settings::default()
            .hidden(hidden)
            .epochs(25)
            .batch(10)
            .rate(0.1)
            .weight_scale(0.5)
            .holdout(0.0);
        settings.goal =
            matches!(kind, ModelKind::Mixed | ModelKind::Potts).then_some(Goal::Features);
        check(
            &|data| Training::new(kind, settings.clone()).backend(backend).run(data),
            if kind == ModelKind::Potts { &levels } else { &data },
            backend,
        );
    }
}

fn gap(a: &Array2<f32>, b: &Array2<f32>) -> f32 {
    (a - b).fold(0.0, |gap, difference| gap.max(difference.abs()))
}

#[test]
fn a_model_repeats_learns_and_survives_its_file() {
    for_every_model(|train, data, backend| {
        let model = train(data).unwrap();
        let features = model.encode(data).unwrap();
        assert_eq!(features, train(data).unwrap().encode(data).unwrap());
        assert!(features.dim() == (60, 9) && features.iter().all(|p| (0.0..=1.0).contains(p)));

        let result = model.classify(data, None, &ClassifySettings::default()).unwrap();
        assert!(result.evaluation.accuracy > 0.8, "{}", result.evaluation);
        assert_eq!(
            model
                .profile(data, &ProfileSettings::default().draws(20).min_gain(0.0))
                .unwrap()
                .rows
                .len(),
            9
        );

        let loaded = Loader::default()
            .backend(backend)
            .load_bytes(&result.model.to_bytes().unwrap())
            .unwrap();
        assert_eq!(loaded.encode(data).unwrap(), features);
        assert_eq!(
            loaded.predict(data).unwrap().scores,
            result.model.predict(data).unwrap().scores
        );
        assert_eq!(loaded.to_bytes().unwrap(), result.model.to_bytes().unwrap());
    });
}

#[test]
fn a_row_encodes_the_same_alone_in_a_batch_and_on_any_thread() {
    for_every_model(|train, data, _| {
        let model = train(data).unwrap();
        let (rows, features) = (data.to_array(), model.encode(data).unwrap());
        std::thread::scope(|scope| {
            for row in 0..8 {
                let (model, rows, features) = (&model, &rows, &features);
                scope.spawn(move || {
                    let alone = model.transform(&rows.slice(s![row..=row, ..])).unwrap();
                    assert!(gap(&alone, &features.slice(s![row..=row, ..]).to_owned()) < 1e-5);
                });
            }
        });
    });
}

#[test]
fn one_column_and_few_rows_train_and_bad_rows_are_refused() {
    for_every_model(|train, data, _| {
        let tiny = Dataset::from_array(array![[1.0], [2.0], [7.0]].view())
            .unwrap()
            .with_labels(["a", "a", "b"])
            .unwrap();
        let model = train(&tiny).unwrap();
        assert!(model.encode(&tiny).unwrap().iter().all(|p| p.is_finite()));
        assert!(
            model
                .encode(data)
                .unwrap_err()
                .to_string()
                .contains("5 values in a row, but the model takes 1")
        );

        let gappy = Dataset::from_array(array![[1.0], [f64::NAN]].view())
            .unwrap()
            .with_labels([0, 1])
            .unwrap();
        if model.describe().column_types.is_some() {
            return assert!(model.encode(&gappy).unwrap().iter().all(|p| p.is_finite()));
        }
        for error in [model.encode(&gappy).unwrap_err(), train(&gappy).unwrap_err()] {
            assert!(error.to_string().contains("row 2, column 1"), "{error}");
        }
    });
}
