//! Which column is the label, and what its classes are called, from one file to the next.

use crate::sandbox::{Sandbox, measurements, table};

/// Two measurements, then two targets that each follow one of them.
fn two_targets() -> String {
    let value = |row: usize, column: usize| {
        let bit = (row >> (column % 2) & 1) as f32;
        if column < 2 { 9.0 * bit + (row % 7) as f32 / 7.0 } else { bit }
    };
    format!("p,q,a,b\n{}", table(60, 4, value))
}

#[test]
fn a_models_input_cannot_also_be_its_label() {
    let sandbox = Sandbox::new();
    sandbox.write("d.csv", two_targets());
    sandbox.run("train grbm d.csv --epochs 2 --out m");
    for flags in ["--label-column a", "--ignore a"] {
        sandbox.fails(&format!("classify m d.csv {flags}"), 1, &["\"a\"", "model's inputs"]);
    }
}

#[test]
fn a_classifier_remembers_its_own_label_column() {
    let sandbox = Sandbox::new();
    sandbox.write("d.csv", two_targets());
    sandbox.run("train grbm d.csv --label-column a --ignore b --epochs 20 --out m");
    sandbox.run("classify m d.csv --label-column b --out c");
    assert_eq!(sandbox.number("predict c d.csv", "accuracy"), 1.0);
}

#[test]
fn a_partly_labelled_table_is_predicted_whole() {
    let sandbox = Sandbox::new();
    sandbox.run("classify raw t.csv --out m");
    sandbox.write("some.csv", measurements(90, 4, ["red", "", "blue"]));
    assert_eq!(sandbox.json("predict m some.csv")["rows"], 90);
    sandbox.fails("classify raw some.csv", 1, &["row 31 has no label"]);
    assert_eq!(sandbox.json("predict m some.csv --missing drop")["rows"], 90);
    assert_eq!(sandbox.json("classify raw some.csv --missing drop")["training_rows"], 48);
}

#[test]
fn a_label_file_takes_a_limit_and_its_header_never_fills_a_gap() {
    let sandbox = Sandbox::new();
    sandbox.write("x.csv", table(40, 2, |row, column| (row % 2 + column) as f32));
    sandbox.write("y.txt", format!("kind\n{}", "up\ndown\n".repeat(20)));
    let line = "classify raw x.csv --label-file y.txt";
    assert_eq!(sandbox.json(&format!("{line} --limit 20"))["training_rows"], 16);
    sandbox.fails(&format!("{line} --test x.csv"), 2, &["--test-label-file"]);
    let train = "x.csv --label-file y.txt --validation x.csv --hidden 2 --epochs 1 --out m";
    sandbox.fails(&format!("train drbm {train}"), 2, &["--validation-label-file"]);
    sandbox.write("gap.txt", format!("up\nNA\n{}", "up\ndown\n".repeat(19)));
    let gap = ["row 2 has no label"];
    sandbox.fails(&format!("{line} --test x.csv --test-label-file gap.txt"), 1, &gap);
    sandbox.fails(&format!("train drbm {train} --validation-label-file gap.txt"), 1, &gap);
    sandbox.run(&format!("train rbm {train}"));
    sandbox.write("y.txt", format!("kind\nup\n\n{}", "up\ndown\n".repeat(19)));
    sandbox.fails(line, 1, &["40 rows", "39 labels"]);
}

#[test]
fn a_class_is_the_same_whatever_others_are_in_the_file() {
    let sandbox = Sandbox::new();
    for [first, second] in [["007", "01"], ["1.0", "2.0"]] {
        sandbox.write("all.csv", measurements(90, 4, [first, second, "other"]));
        sandbox.run("classify raw all.csv --out m");
        let found = sandbox.json("predict m all.csv --limit 60");
        assert!(found["accuracy"].as_f64().unwrap() > 0.9 && found["predictions"][0] == first);
    }
}

#[test]
fn a_hold_out_beside_test_data_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.fails("classify raw t.csv --test t.csv --holdout 0.3", 2, &["no effect"]);
    let found = sandbox.json("classify raw t.csv --test t.csv --contiguous=false");
    assert!(found["warnings"][0].as_str().unwrap().contains("optimistic"));
}

#[test]
fn section_numbers_are_not_merged_as_fractions() {
    let sandbox = Sandbox::new();
    sandbox.write("sections.csv", measurements(90, 4, ["1.1", "1.10", "1.2"]));
    assert_eq!(sandbox.json("classify raw sections.csv")["per_class"][1]["name"], "1.10");
}

#[test]
fn a_model_remembers_which_columns_were_left_out_and_how_classes_were_merged() {
    let sandbox = Sandbox::new();
    let value = |row: usize, column: usize| {
        [(row % 2) as f32 + (row % 7) as f32 / 70.0, 5.0, (row % 4) as f32][column]
    };
    sandbox.write("bare.csv", table(40, 3, value));
    sandbox.write("inputs.csv", "1\n0\n");
    sandbox.write("named.csv", format!("x,class,label\n{}", table(40, 3, value)));
    for (data, flags) in
        [("bare.csv", "--label-column -1 --ignore 2"), ("named.csv", "--ignore class")]
    {
        sandbox.run(&format!(
            "train grbm {data} {flags} --group-labels parity --epochs 50 --out m --force"
        ));
        assert_eq!(
            sandbox.json(&format!("classify m {data} --out m"))["per_class"][1]["name"],
            "odd"
        );
        assert_eq!(sandbox.number(&format!("predict m {data}"), "accuracy"), 1.0);
        assert_eq!(sandbox.run("predict m inputs.csv").0, "prediction\nodd\neven\n");
    }
}

#[test]
fn what_impute_writes_is_read_back() {
    let sandbox = Sandbox::new();
    sandbox.write("signed.csv", "-log p,+ctrl\n1,2\n3,5\n4,1\n");
    sandbox.run("train grbm signed.csv --epochs 2 --out m");
    sandbox.run("impute m signed.csv --out filled.csv");
    assert!(sandbox.text("filled.csv").starts_with("'-log p,'+ctrl"));
    assert_eq!(sandbox.json("encode m filled.csv --out f.csv")["rows"], 3);
}
