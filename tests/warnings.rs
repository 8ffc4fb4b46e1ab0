//! Data that is unlike the training data, and accuracies that flatter.

use harmonium::{Backend, Dataset, Model, ReadOptions, Split, models::Stream, ndarray::Array2};

use crate::sandbox::{Sandbox, coin, fish, table};

#[test]
fn a_table_in_other_units_is_named_by_every_command() {
    let sandbox = Sandbox::new();
    sandbox.write("fish.csv", fish(0, [1.0; 2]));
    sandbox.write("new.csv", fish(1, [1.0; 2]));
    sandbox.write("metres.csv", fish(1, [0.01, 1.0]));
    sandbox.run("train grbm fish.csv --hidden 4 --epochs 50 --out m");
    sandbox.run("classify m fish.csv --out m");
    for line in [
        "predict m DATA",
        "predict m DATA --limit 1",
        "encode m DATA --out f.csv",
        "score m DATA",
        "impute m DATA --out f.csv",
        "report m DATA --out r.html",
        "classify m fish.csv --test DATA",
        "classify raw fish.csv --test DATA",
    ] {
        let found = sandbox.warnings(&line.replace("DATA", "metres.csv"));
        assert!(
            found.contains("column \"length\"") && !found.contains("weight"),
            "{line}: {found}"
        );
        assert_eq!(sandbox.warnings(&line.replace("DATA", "new.csv")), "", "{line}");
    }
}

#[test]
fn another_coding_of_the_same_columns_is_noticed() {
    let sandbox = Sandbox::new();
    sandbox.write("bits", table(100, 6, coin));
    sandbox.write("spins", table(100, 6, |row, column| 2.0 * coin(row, column) - 1.0));
    sandbox
        .write("genotypes", table(100, 6, |row, column| coin(row, column) + coin(row, column + 9)));
    for name in ["bits", "spins", "genotypes"] {
        let notices =
            sandbox.run(&format!("train rbm {name} --hidden 4 --epochs 2 --out {name}.m")).1;
        assert_eq!(notices.contains("`grbm`"), name == "genotypes");
        let notices = sandbox.run(&format!("sample {name}.m --steps 2 --out s.csv")).1;
        assert_eq!(notices.contains("only the two ends"), name == "genotypes");
    }
    for line in ["score spins.m bits", "score bits.m genotypes"] {
        assert!(sandbox.warnings(line).contains("values that training did not"), "{line}");
    }
}

#[test]
fn inverted_digits_are_noticed_and_no_ordinary_one_is() {
    let [train, test] = [Split::Train, Split::Test]
        .map(|split| Dataset::open("digits", &ReadOptions::default().split(split)).unwrap());
    let model = Model::raw(&train, Backend::Auto).unwrap();
    assert_eq!(model.range_warning(&test), None);
    (0..test.rows()).for_each(|row| assert_eq!(model.range_warning(&test.select(&[row])), None));
    let inverted = Dataset::from_array((255.0 - test.to_array()).view()).unwrap();
    for data in [&inverted, &inverted.select(&[0])] {
        assert!(model.range_warning(data).unwrap().contains("inverted"));
    }
}

#[test]
fn new_rows_from_the_same_source_get_no_warning() {
    let column = |stream: Stream, column: usize| {
        let (normal, uniform) = (stream.normal(column as u32), stream.uniform(99 + column as u32));
        [
            normal,
            normal.exp(),
            uniform,
            f32::from(uniform < 0.02),
            if uniform < 0.1 { 1e4 * normal.abs() } else { 0.0 },
            (3.0 * uniform).floor(),
            7.0,
        ][column]
    };
    let rows = |count: usize, seed: u64| {
        let values = Array2::from_shape_fn([count, 7], |(row, place)| {
            column(Stream::new(seed).at(row), place)
        });
        Dataset::from_array(values.view()).unwrap()
    };
    for seed in 0..200 {
        let model =
            Model::raw(&rows([10, 100, 1000][seed as usize % 3], seed), Backend::Auto).unwrap();
        for count in [1, 2, 10, 300] {
            assert_eq!(
                model.range_warning(&rows(count, 1000 * count as u64 + seed)),
                None,
                "{seed}"
            );
        }
    }
}

#[test]
fn test_rows_that_were_trained_on_are_counted() {
    let sandbox = Sandbox::new();
    let write = |name: &str, rows: usize, width: usize, source: fn(usize) -> usize| {
        sandbox.write(name, table(rows, width + 1, |row, column| coin(source(row), column)));
    };
    write("random", 100, 60, |row| row);
    write("part", 30, 60, |row| 109 - row);
    write("others", 100, 60, |row| 200 + row);
    write("repeated", 400, 60, |row| row % 100);
    write("coarse", 400, 4, |row| row);
    sandbox.run("train drbm random --label-column -1 --holdout 0 --hidden 4 --epochs 2 --out m");
    sandbox.run("classify raw random --label-column -1 --test others --out raw.m");
    for line in ["predict m part", "predict raw.m part", "classify m others --test part"] {
        assert!(
            sandbox.warnings(line).contains("20 of the 30 test rows were also trained on"),
            "{line}"
        );
    }
    assert!(
        sandbox.warnings("classify raw repeated --label-column -1").contains("also trained on")
    );
    for line in ["predict m others", "classify raw coarse --label-column -1"] {
        assert_eq!(sandbox.warnings(line), "", "{line}");
    }
    sandbox.write("grid.toml", "kind = 'rbm'\ndata = 'repeated'\nread.label-column = '-1'\ntrain = { epochs = 1, hidden = 2 }");
    assert!(sandbox.warnings("sweep grid.toml --out out").contains("also trained on"));
}

#[test]
fn a_counter_is_warned_of_in_training_and_after() {
    let sandbox = Sandbox::new();
    let value = |row: usize, column: usize| [row as f32, coin(row, 0), f32::from(row < 20)][column];
    sandbox.write("d.csv", format!("order,x,label\n{}", table(40, 3, value)));
    for line in ["train grbm d.csv --epochs 1 --out m", "classify m d.csv"] {
        assert!(sandbox.warnings(line).contains("\"order\" looks like an id"), "{line}");
    }
}

#[test]
fn dead_units_get_the_advice_that_fits() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "bits",
        table(200, 8, |row, column| {
            f32::from(
                (row % 2 == 0)
                    != (coin(row, column) + coin(row, column + 9) + coin(row, column + 18) == 0.0),
            )
        }),
    );
    let advice = |rate: &str| {
        sandbox.warnings(&format!(
            "train rbm bits --hidden 2 --epochs 20 --rate {rate} --device flex --out m --force"
        ))
    };
    assert!(advice("1e-9").contains("raise --epochs or --rate"));
    assert!(advice("200").contains("lower --rate"), "{}", advice("200"));
}
