//! Training on rows that arrive in pieces.

use harmonium::{
    Dataset, Estimator, Goal, Model, ModelKind, Pieces, ReadOptions, ScoreSettings, Settings,
    Training,
    ndarray::{Array2, array},
};

use crate::sandbox::coin;

/// Rows that copy one of two coins into each of six columns, and are labelled by the first.
fn bits(rows: usize) -> Dataset {
    let values = Array2::from_shape_fn([rows, 6], |(row, column)| coin(row, column % 2));
    Dataset::from_array(values.view()).unwrap().with_labels(values.column(0)).unwrap()
}

fn fed(mut pieces: Pieces, data: &Dataset, size: usize) -> Pieces {
    for rows in Vec::from_iter(0..data.rows()).chunks(size) {
        pieces.partial_fit(&data.select(rows)).unwrap();
    }
    pieces
}

#[test]
fn every_kind_learns_the_same_however_the_pieces_are_cut() {
    let data = bits(4300);
    for &kind in ModelKind::ALL {
        let features = |size: usize| {
            let pieces = Pieces::new(kind, Settings::default().hidden(vec![5])).unwrap();
            fed(pieces, &data, size).model().unwrap().encode(&data).unwrap()
        };
        assert!([100, 4300].iter().all(|&size| features(size) == features(7)), "{kind}");
    }
}

#[test]
fn pieces_reach_the_likelihood_of_a_whole_run_and_go_on_from_a_file() {
    let (data, settings) = (bits(4000), Settings::default().hidden(vec![6]).batch(20).rate(0.1));
    let nats = |model: &Model| {
        let exact = ScoreSettings::default().estimator(Estimator::Exact);
        model.score(&data, &exact).unwrap().log_likelihood_nats.unwrap()
    };
    let whole = Training::new(ModelKind::Rbm, settings.clone().epochs(8)).run(&data).unwrap();
    let passes = |pieces: Pieces| (0..4).fold(pieces, |pieces, _| fed(pieces, &data, 500));
    let half = passes(Pieces::new(ModelKind::Rbm, settings).unwrap());
    let saved = Model::from_bytes(&half.model().unwrap().to_bytes().unwrap()).unwrap();
    let [unbroken, resumed] =
        [half, Pieces::resume(saved).unwrap()].map(|all| passes(all).model().unwrap());
    assert_eq!(unbroken.encode(&data).unwrap(), resumed.encode(&data).unwrap());
    // Independent bits would score −4.16, and the truth is −1.39.
    assert!(nats(&whole) > -3.0 && (nats(&resumed) - nats(&whole)).abs() < 0.5);

    let further = fed(Pieces::resume(whole.clone()).unwrap(), &data, 4000).model().unwrap();
    let change = further.encode(&data).unwrap() - whole.encode(&data).unwrap();
    assert!(
        change.iter().all(|change| change.abs() < 0.2)
            && change.iter().any(|&change| change != 0.0)
    );
}

#[test]
fn levels_and_classes_may_come_in_later_pieces() {
    let mut pieces = Pieces::new(ModelKind::Drbm, Settings::default().rate(0.3).batch(4))
        .unwrap()
        .classes(["a", "b"]);
    let read = |rows: &str| {
        let text = format!("tree,label\n{}", rows.repeat(10));
        Dataset::from_reader(text.as_bytes(), &ModelKind::Drbm.read_options(ReadOptions::default()))
            .unwrap()
    };
    pieces.partial_fit(&read("oak,a\n")).unwrap();
    assert_eq!(pieces.model().unwrap().classes().unwrap(), ["a", "b"]);
    (0..5).for_each(|_| pieces.partial_fit(&read("elm,b\noak,a\n")).unwrap());
    let found = pieces.model().unwrap().predict(&read("oak,a\nelm,b\n")).unwrap();
    assert!(found.names().take(2).eq(["a", "b"]));
    assert!(pieces.partial_fit(&read("oak,c\n")).unwrap_err().to_string().contains("not among"));
}

#[test]
fn what_cannot_be_done_in_pieces_is_refused_and_changes_nothing() {
    let plain = Settings::default;
    for (settings, word) in [
        (plain().epochs(3), "epochs"),
        (plain().goal(Goal::Distribution), "goal"),
        (plain().hidden(vec![3, 3]), "one layer"),
    ] {
        assert!(Pieces::new(ModelKind::Rbm, settings).unwrap_err().to_string().contains(word));
    }
    let mut pieces = fed(Pieces::new(ModelKind::Rbm, plain()).unwrap(), &bits(50), 50);
    let before = pieces.model().unwrap().encode(&bits(5)).unwrap();
    for (piece, words) in [
        (Dataset::from_array(array![[0u8, 1]].view()).unwrap(), "2 columns"),
        (Dataset::from_array(Array2::from_elem([1, 6], f32::NAN).view()).unwrap(), "blank"),
        (bits(1).with_weights([2.0]).unwrap(), "weights"),
    ] {
        let error = pieces.partial_fit(&piece).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(pieces.model().unwrap().encode(&bits(5)).unwrap(), before);
}

#[test]
fn shared_and_sparse_rows_are_the_rows_of_their_array() {
    let array = Dataset::from_array(array![[0u8, 2], [3, 0]].view()).unwrap();
    for other in [
        Dataset::from_shared([0f32, 2.0, 3.0, 0.0], 2),
        Dataset::from_shared([0u8, 2, 3, 0], 2),
        Dataset::from_entries([2, 2], [([1, 0], 1.0), ([0, 1], 2.0), ([1, 0], 2.0)]),
    ] {
        assert_eq!(other.unwrap().fingerprint(), array.fingerprint());
    }
    assert!(Dataset::from_shared([0u8; 3], 2).is_err() && array.with_columns(["a"]).is_err());
    assert!(Dataset::from_entries([2, 2], [([0, 2], 1.0)]).is_err());
}
