//! Tables as they come: text, skewed numbers and blanks, through every command.

use harmonium::{Dataset, Missing, ModelKind, ReadOptions, Settings, Training, models::Stream};

use crate::{backends::compiled, sandbox::Sandbox};

const QUICK: &str = "--hidden 4 --epochs 2 --chains 32 --batch 32 --gibbs-steps 1";

/// Passengers whose deck decides nearly all else. A share of the cells is blank.
fn passengers(rows: usize, blank: f32) -> String {
    let line = |row: usize| {
        let (stream, deck) = (Stream::new(0).at(row), row % 3);
        let fare = [80.0, 20.0, 5.0][deck] * (0.3 * stream.normal(50)).exp();
        let gain = if deck == 0 && stream.uniform(0) < 0.6 { 500 + row } else { 0 };
        let cells = [
            ["upper", "=middle", "lower"][deck].to_owned(),
            format!("{fare:.1}"),
            (deck + stream.below(1, 2)).to_string(),
            gain.to_string(),
            ["yes", "no"][usize::from(deck == 2)].to_owned(),
        ];
        let shown =
            cells.into_iter().zip(10..).map(|(cell, at)| match stream.uniform(at) < blank {
                true => String::new(),
                false => cell,
            });
        format!("\"Doe, {row}\",{},{}\n", Vec::from_iter(shown).join(","), ["a", "b", "c"][deck])
    };
    (0..rows)
        .map(line)
        .fold("name,deck,fare,children,gain,meals,label\n".into(), |all, row| all + &row)
}

fn cells(sandbox: &Sandbox, name: &str) -> Vec<Vec<String>> {
    let mut reader = csv::Reader::from_path(sandbox.path(name)).unwrap();
    reader.records().map(|row| row.unwrap().iter().map(String::from).collect()).collect()
}

#[test]
fn a_table_with_text_and_blanks_goes_through_every_command() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", passengers(450, 0.15));
    sandbox.write("whole.csv", passengers(450, 0.0));
    let said = sandbox.run(&format!("train mixed p.csv {QUICK} --out m")).1;
    assert!(
        said.contains("left out column \"name\"") && said.contains("numeric \"fare\", \"gain\"")
    );
    assert!(sandbox.number("classify m p.csv --out m", "accuracy") > 0.9);
    assert!(sandbox.number("predict m p.csv", "accuracy") > 0.9);
    let score = sandbox.json("score m p.csv");
    let [own, independent] =
        ["", "independent_"].map(|key| score[format!("{key}log_likelihood_nats")].as_f64());
    assert!(own.unwrap() > independent.unwrap() + 1.0, "{score}");

    sandbox.run("sample m --count 2000 --out s.csv");
    let samples = cells(&sandbox, "s.csv");
    for row in &samples {
        assert!(
            ["upper", "'=middle", "lower"].contains(&&*row[0]) && ["yes", "no"].contains(&&*row[4])
        );
        assert!(row[1].parse::<f64>().unwrap() > 0.0 && row[2].parse::<u8>().unwrap() <= 3);
        assert!(matches!(row[3].parse().unwrap(), 0 | 500..950), "{row:?}");
    }
    let zeros = samples.iter().filter(|row| row[3] == "0").count();
    assert!((1500..1700).contains(&zeros), "{zeros}");
    assert_eq!(sandbox.json("compare p.csv s.csv")["passes"], true);
    sandbox.run("sample m --given deck=lower,gain=0 --out s.csv");
    assert!(
        cells(&sandbox, "s.csv").iter().filter(|row| row[0] == "lower" && row[4] == "no").count()
            > 85
    );
    sandbox.fails(
        "sample m --given deck=hold --out s.csv",
        2,
        &["one of its column's levels", "\"lower\""],
    );

    sandbox.run("impute m p.csv --out filled.csv");
    let [gappy, whole, filled] =
        ["p.csv", "whole.csv", "filled.csv"].map(|name| cells(&sandbox, name));
    let (mut right, mut decks) = (0, 0);
    for (row, column) in (0..450).flat_map(|row| (0..7).map(move |column| (row, column))) {
        let (given, found) = (&gappy[row][column], filled[row][column].trim_start_matches('\''));
        assert!(found == given || given.is_empty() && !found.is_empty());
        decks += usize::from(column == 1 && given.is_empty());
        right += usize::from(column == 1 && given.is_empty() && found == whole[row][1]);
    }
    assert!(right * 10 > decks * 9, "{right} of {decks}");
    sandbox.run("impute m p.csv --completions 3 --steps 20 --out several.csv");
    let several = cells(&sandbox, "several.csv");
    assert_eq!((several.len(), &several[900][..2]), (1350, &["3".to_owned(), "Doe, 0".into()][..]));
    assert!((0..450).any(|row| several[row][3] != several[450 + row][3]));

    sandbox.run("report m p.csv --out r.html");
    assert!(
        ["deck (categorical)", "exactly 0", "deck: upper"]
            .iter()
            .all(|part| sandbox.text("r.html").contains(part))
    );
}

#[test]
fn a_new_level_is_unknown_and_a_table_is_written_back_as_it_was_spelt() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", passengers(120, 0.0));
    sandbox.run(&format!("train mixed p.csv {QUICK} --out m"));
    let header = "meals;note;gain;children;fare;deck\n";
    sandbox.write(
        "new.csv",
        format!("{header}no;x;0;3;4,50;hold\nno;x;0;3;4,50;\n;;;;;\nno;007;0;2;NA;Lower\n"),
    );
    let said = sandbox.run("encode m new.csv --out f.npy").1;
    assert!(
        said.contains("count as unknown: \"hold\"")
            && said.contains("took \"Lower\" for \"lower\"")
    );
    assert_eq!(sandbox.array("f.npy").row(0), sandbox.array("f.npy").row(1));

    sandbox.run("impute m new.csv --out filled.csv");
    let filled = sandbox.text("filled.csv");
    assert!(
        filled.starts_with(&format!("{header}no;x;0;3;4,50;hold\nno;x;0;3;4,50;lower\n")),
        "{filled}"
    );
    let last = filled.lines().nth(4).unwrap();
    assert!(
        last.starts_with("no;007;0;2;") && last.ends_with(";Lower") && !filled.contains('.'),
        "{filled}"
    );
}

#[test]
fn each_kind_takes_text_or_says_which_does() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", passengers(150, 0.0));
    sandbox.write("gaps.csv", passengers(150, 0.1));
    assert!(
        sandbox.number("classify raw p.csv --ignore fare,children,gain,meals", "accuracy") > 0.99
    );
    assert!(sandbox.number("classify raw gaps.csv --missing mean", "accuracy") > 0.8);
    for kind in ["drbm", "ssbe"] {
        sandbox.run(&format!(
            "train {kind} p.csv --hidden 8 --epochs 150 --rate 0.03 --out m --force"
        ));
        assert!(sandbox.number("classify m p.csv", "accuracy") > 0.9);
        sandbox.fails(
            &format!("train {kind} gaps.csv --missing keep --out n"),
            1,
            &["row ", "for an RBM"],
        );
    }
    sandbox.fails("train rbm p.csv --out n", 1, &["\"deck\"", "train `mixed`"]);
    sandbox.fails("train grbm t.csv --categorical x0 --out n", 1, &["\"x0\"", "train `mixed`"]);
    sandbox.fails("train potts p.csv --out n", 1, &["\"fare\"", "train `mixed`"]);
    sandbox.fails("train mixed gaps.csv --missing refuse --out n", 1, &["line "]);
    sandbox.fails("train mixed gaps.csv --missing mean --out n", 2, &["keep or drop"]);
    sandbox.fails("train mixed p.csv --scale unit --out n", 2, &["no effect"]);
}

#[test]
fn a_run_with_blanks_resumes_bit_for_bit_and_keeps_its_types() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", passengers(60, 0.1));
    let train = format!(
        "train potts p.csv --ignore fare,gain {QUICK} --schedule constant --keep last --device flex"
    );
    sandbox.run(&format!("{train} --out parts"));
    sandbox.fails("train mixed p.csv --resume --out parts", 1, &["was potts, and is now mixed"]);
    sandbox.fails("train potts p.csv --numeric deck --resume --out parts", 1, &["another type"]);
    sandbox.run("train potts p.csv --epochs 3 --resume --device flex --out parts");
    sandbox.run(&format!("{} --out whole", train.replace("--epochs 2", "--epochs 3")));
    assert!(crate::resume::tensors(&sandbox, "parts") == crate::resume::tensors(&sandbox, "whole"));
}

#[test]
fn a_row_with_blanks_gets_the_same_alone_as_among_others() {
    let options = ReadOptions::default().missing(Missing::Keep);
    let numbers = options.clone().ignore(vec!["name".into(), "deck".into()]);
    for backend in compiled() {
        for (kind, options) in
            [(ModelKind::Mixed, &options), (ModelKind::Grbm, &numbers), (ModelKind::Rbm, &numbers)]
        {
            let data = Dataset::from_reader(
                passengers(40, 0.2).as_bytes(),
                &kind.read_options(options.clone()),
            )
            .unwrap();
            let settings = Settings::default()
                .sampler(harmonium::Sampler::Cd)
                .hidden(vec![4])
                .epochs(3)
                .weight_scale(1.0);
            let model = Training::new(kind, settings).backend(backend).run(&data).unwrap();
            let results = |data: &Dataset| {
                (
                    model.encode(data).unwrap(),
                    model.score(data, &Default::default()).unwrap().row_scores,
                )
            };
            let (features, scores) = results(&data);
            for (row, among_others) in scores.into_iter().enumerate().skip(34) {
                let (alone, score) = results(&data.select(&[row]));
                assert!((&alone.row(0) - &features.row(row)).iter().all(|gap| gap.abs() < 1e-4));
                assert!((score[0] - among_others).abs() < 1e-3, "{kind} on {backend}");
            }
        }
    }
}

#[test]
fn an_older_kind_writes_the_whole_table_on_request() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", passengers(90, 0.1));
    sandbox
        .run("train grbm p.csv --ignore name,deck --missing keep --hidden 4 --epochs 20 --out m");
    sandbox.run("impute m p.csv --out own.csv");
    assert!(sandbox.text("own.csv").starts_with("fare,children,gain,meals\n"));
    sandbox.run("impute m p.csv --whole-table --out whole.csv");
    let whole = cells(&sandbox, "whole.csv");
    assert!(whole.iter().all(|row| row.len() == 7 && row[3].parse::<i8>().is_ok()));
    assert!(whole.iter().all(|row| ["yes", "no"].contains(&&*row[5])));
}

#[test]
fn sparse_rows_give_the_result_of_their_dense_twin() {
    let sandbox = Sandbox::new();
    let bit = |row: usize, column: usize| {
        Stream::new(1).at(row).uniform(column as u32) < 0.05 || column == 299
    };
    let line = |row: usize| {
        let on =
            (0..300).filter(|&column| bit(row, column)).map(|column| format!(" {}:1", column + 1));
        format!("0{}\n", String::from_iter(on))
    };
    sandbox.write("sparse.txt", String::from_iter((0..80).map(line)));
    sandbox
        .write("dense.csv", crate::sandbox::table(80, 300, |row, column| bit(row, column).into()));
    let [sparse, dense] = ["sparse.txt", "dense.csv"].map(|name| {
        sandbox.run(&format!("train rbm {name} --hidden 5 --epochs 3 --out m --force"));
        sandbox.run(&format!("encode m {name} --out f.npy"));
        sandbox.array("f.npy")
    });
    assert_eq!(sparse, dense);
}
