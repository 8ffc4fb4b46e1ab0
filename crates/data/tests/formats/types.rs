//! Columns of text, their coding, and weights.

use harmonium_data::{
    Code, Coding, Dataset, Missing, ReadOptions, Scale, Scaling, Scheme, Summary,
};
use ndarray::{Array2, array};

use crate::{plain, read, refused};

fn typed() -> ReadOptions {
    let mut options = plain().text(true).missing(Missing::Keep);
    options.skips_ids = true;
    options
}

fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(header.to_owned(), |text, number| text + &row(number) + "\n")
}

fn coded(data: &Dataset) -> Coding {
    Coding::fit(Scheme::Mixed, data, data).unwrap().unwrap()
}

/// A number from 0 to 1 that looks random.
fn scattered(row: usize) -> f64 {
    (row as f64 * 0.618_033_988_75).fract()
}

#[test]
fn types_are_inferred_and_ids_and_free_text_are_left_out() {
    let text = table("id,name,ticket,empty,vote,spin,class2,port,age\n", 60, |row| {
        let ticket = if row % 4 == 0 { format!("PC {row}") } else { (row * 37).to_string() };
        let [vote, spin, port] =
            [["n", "y"][row % 2], ["-1", "1"][row % 2], ["S", " C", "?"][row % 3]];
        format!("{},P{row},{ticket},,{vote},{spin},{},{port},{}", 7 * row, row % 3, row * 7 % 50)
    });
    let data = read(&text, typed()).unwrap();
    assert_eq!(data.picks().ignored, ["id", "name", "ticket", "empty"]);
    assert_eq!(data.levels(3).unwrap(), ["C", "S"]);
    assert_eq!(
        coded(&data).describe(data.columns()),
        "columns: two-valued \"vote\", \"spin\", \"port\"; categorical \"class2\"; numeric \"age\""
    );

    let declared =
        typed().categorical(vec!["age".into(), "name".into()]).numeric(vec!["class2".into()]);
    let kinds = coded(&read(&text, declared).unwrap());
    let kinds = Vec::from_iter(kinds.codes().iter().map(Code::name));
    assert_eq!([kinds[0], kinds[3], kinds[5]], ["categorical", "numeric", "categorical"]);
    refused(read(&text, typed().numeric(vec!["port".into()])), &["line 2, column \"port\""]);
    refused(read(&text, plain().missing(Missing::Keep)), &["\"port\"", "train `mixed`"]);
}

#[test]
fn a_slip_among_numbers_does_not_make_a_category() {
    for (rows, slip, value) in [(6, "12kg", 1.5), (300, "l", 0.0), (50, "unknown", 7.0)] {
        let text = table("a,b\n", rows, |row| match row {
            3 => format!("{slip},1"),
            _ => format!("{},1", (row % 2) as f64 + value * row as f64),
        });
        refused(read(text, typed()), &["line 5", slip, "`categorical`"]);
    }
    let bounded = table("a,b\n", 30, |row| format!("{},1", ["1", "2", "3+"][row % 3]));
    assert_eq!(read(bounded, typed()).unwrap().levels(0).unwrap(), ["1", "2", "3+"]);
}

#[test]
fn levels_that_are_spelt_almost_alike_stay_apart_with_a_warning() {
    let with = |odd: &str| {
        let level = |row: usize| if row == 3 { odd } else { ["café", "tea"][row % 2] };
        read(table("size,drink\n", 12, |row| format!("{},{}", row % 3, level(row))), typed())
    };
    assert!(with("milk").unwrap().warnings().is_empty());
    for odd in ["CAFÉ", "café.", "cafe\u{301}", "ｃａｆé"] {
        let data = with(odd).unwrap();
        assert_eq!(data.levels(1).unwrap().len(), 3);
        let [warning] = data.warnings() else { panic!("{odd}: {:?}", data.warnings()) };
        assert!(
            warning.contains("\"drink\"") && warning.contains(&format!("{odd:?}")),
            "{warning}"
        );
    }
}

#[test]
fn a_header_alone_has_no_rows() {
    refused(read("size,drink\n", typed()), &["no rows"]);
}

#[test]
fn a_first_row_of_levels_is_data() {
    let letters = |header| {
        table(header, 9, |row| format!("{},{}", ["a", "c"][row % 2], ["g", "t", "a"][row % 3]))
    };
    assert_eq!(read(letters(""), typed()).unwrap().rows(), 9);
    assert_eq!(
        read(letters("first,second\n"), typed()).unwrap().columns().unwrap(),
        ["first", "second"]
    );
}

#[test]
fn a_coded_row_decodes_to_itself_and_the_density_sums_to_one() {
    let text = table("gain,town\n", 2000, |row| {
        let gain = if row % 10 < 7 { 0.0 } else { (5.0 + 4.0 * scattered(row)).exp().round() };
        format!("{gain},town {}", (scattered(row).powi(3) * 100.0) as usize)
    });
    let (data, scaling) = (read(text, typed()).unwrap(), Scaling::identity(2));
    let coding = coded(&data);
    assert!(coding.describe(data.columns()).contains("63 commonest levels of \"town\" are pooled"));
    assert_eq!(coding.width(), 2 + 64 + 1);

    let code = |row: [f64; 2]| {
        let mut coded = vec![0.0; coding.width()];
        (0..2).for_each(|column| coding.encode(column, row[column], &scaling, &mut coded));
        coded
    };
    for row in data.to_array().rows() {
        let back = [0, 1].map(|at| coding.decode(at, &code([row[0], row[1]]), &scaling, [0.5; 2]));
        assert_eq!(back[0], row[0]);
        assert_eq!(code(back), code([row[0], row[1]]));
    }

    // Under standard normal scores, the whole numbers' probabilities add up to that of the curve.
    let chance = |gain: f64| {
        let score = f64::from(code([gain, f64::NAN])[66]);
        (coding.log_jacobian(&[gain, f64::NAN]) - score * score / 2.0).exp()
            / std::f64::consts::TAU.sqrt()
    };
    let total: f64 = (1..20_000).map(|gain| chance(gain.into())).sum();
    assert!((total - 1.0).abs() < 0.01, "{total}");
    let towns = (0..100).map(|town| coding.log_jacobian(&[0.0, town.into()]).exp());
    assert!((towns.sum::<f64>() - 64.0).abs() < 1e-9);
}

#[test]
fn whole_weights_scale_and_summarise_as_repeated_rows_do() {
    let rows = array![[1.0, 4.0], [2.5, f64::NAN], [7.0, 1.0], [100.0, 3.0]];
    let data = Dataset::from_array(rows.view()).unwrap();
    let (weighted, repeated) = (
        data.clone().with_weights([3, 1, 2, 0]).unwrap().without_zero_weights(),
        data.select(&[0, 0, 0, 1, 2, 2]),
    );
    let [first, second] = [&weighted, &repeated].map(|data| {
        let (summary, scaling) = (Summary::of(data), Scaling::fit(data, Scale::Standard).unwrap());
        let ranges = summary.columns.iter().flat_map(|column| [column.least, column.greatest]);
        [scaling.offsets, scaling.factors, ranges.collect(), vec![summary.rows as f64]].concat()
    });
    assert!(first.iter().zip(&second).all(|(a, b)| (a - b).abs() < 1e-12), "{first:?} {second:?}");
    assert_eq!(first[1], 2.8);
    assert_eq!(coded(&weighted), coded(&repeated));
}

#[test]
fn bad_weights_are_refused() {
    let weighted = |text: &str| read(text, plain().weight_column("w"));
    let data = weighted("a;w\n1;0,5\n2;2\n").unwrap();
    assert_eq!((data.weights().unwrap(), data.to_array()), (&[0.5, 2.0][..], array![[1.0], [2.0]]));
    refused(weighted("a,w\n1,1\n2,-1\n"), &["weight of row 2"]);
    refused(weighted("a,w\n1,\n2,1\n"), &["weight of row 1"]);
    refused(weighted("a,w\n1,0\n2,0\n"), &["every row has a weight of zero"]);
    let two = Dataset::from_array(Array2::<f64>::zeros([2, 1]).view()).unwrap();
    refused(two.with_weights([1.0]), &["2 rows, but there are 1 weights"]);
}
