//! Delimited text.

use harmonium_data::{Dataset, Decimal, Missing};
use ndarray::array;

use crate::{
    builders::{gzip, npy},
    names, plain, read, refused,
};

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = "a,b,label\n1.5,-2,ねこ\n3,0.25,big dog\n5,6,ねこ\n";
    let twins = [
        ("clean", clean.to_owned()),
        ("Excel", format!("\u{feff}{}", clean.replace('\n', "\r\n"))),
        ("old Mac", clean.replace('\n', "\r")),
        ("German Excel", clean.replace(',', ";").replace('.', ",")),
        ("Excel's hint", format!("sep=;\n{}", clean.replace(',', ";"))),
        ("tabs", clean.replace(',', "\t")),
        ("bars", clean.replace(',', " | ")),
        ("spaces after commas", clean.replace(',', ", ")),
        ("blank rows and columns", clean.replace('\n', ",,\n,,,,\n\n")),
        ("a title", format!("My survey, 2024\nSecond wave\n\n{clean}")),
        ("a padded title", format!("My survey,,\n,,\n{clean}")),
        ("pandas", ",a,b,label\n0,1.5,-2.0,ねこ\n1,3.0,2.5e-1,big dog\n2,5.0,6.0,ねこ\n".into()),
        (
            "R's write.csv",
            "\"\",\"a\",\"b\",\"label\"\n\"1\",1.5,-2,\"ねこ\"\n\"2\",3,0.25,\"big \
             dog\"\n\"3\",5,6,\"ねこ\"\n"
                .into(),
        ),
        (
            "R's write.table",
            "\"a\" \"b\" \"label\"\n\"1\" 1.5 -2 \"ねこ\"\n\"2\" 3 0.25 \"big dog\"\n\"3\" 5 6 \
             \"ねこ\"\n"
                .into(),
        ),
        (
            "aligned",
            "  a     b  label\n1.5    −2  ねこ\n  3  0.25  \"big dog\"\n  5    +6  ねこ".into(),
        ),
        (
            "quoted decimal commas",
            "a,b,label\n\"1,5\",-2,ねこ\n3,\"0,25\",big dog\n5,6,ねこ\n".into(),
        ),
    ];
    for (how, text) in twins {
        for bytes in [text.as_bytes().to_vec(), gzip(text.as_bytes())] {
            let data = read(bytes, plain().label_column("LABEL"))
                .unwrap_or_else(|error| panic!("{how}: {error}"));
            assert_eq!(data.to_array(), array![[1.5, -2.0], [3.0, 0.25], [5.0, 6.0]], "{how}");
            assert_eq!(
                (data.columns().unwrap().join(" "), names(&data)),
                ("a b".into(), vec!["ねこ", "big dog", "ねこ"]),
                "{how}"
            );
        }
    }
}

#[test]
fn a_header_is_told_from_data() {
    for position in ["3", "-1"] {
        let data = read("1,2,cat\n3,4,dog\n", plain().label_column(position)).unwrap();
        assert_eq!(
            (data.to_array(), data.columns(), names(&data)),
            (array![[1.0, 2.0], [3.0, 4.0]], None, vec!["cat", "dog"])
        );
    }
    let numbered = read("0,1,2\n0.5,7,8\n", plain()).unwrap();
    assert!(numbered.rows() == 1 && numbered.notices()[0].contains("`header = false`"));
    assert_eq!(read("0,1,2\n0.5,7,8\n", plain().header(false)).unwrap().rows(), 2);
    assert_eq!(read("x\n1\nTRUE\n", plain()).unwrap().to_array(), array![[1.0], [1.0]]);
}

#[test]
fn a_column_called_label_is_never_a_feature_and_an_id_is_noticed() {
    let data = read("Id,x,Target\n7,0.5,1.0\n9,0.1,10\n8,0.2,2\n", plain()).unwrap();
    assert_eq!((data.width(), data.labels().unwrap().classes().join(" ")), (2, "1 2 10".into()));
    assert!(
        data.notices()[0].contains("\"Target\" as the label")
            && data.warnings()[0].contains("looks like an id")
    );

    let table = "name,note,x\nann,tall,1\nbob,short,2\n";
    refused(read(table, plain().id("name")), &["line 2, column \"note\"", "\"tall\"", "`ignore`"]);
    let data = read(table, plain().id("name").ignore(vec!["note".into()])).unwrap();
    assert_eq!((data.width(), data.ids().unwrap().names.join(" ")), (1, "ann bob".into()));
    refused(read("x,label,class\n1,2,3\n", plain()), &["could each be the label"]);
    let digits = Dataset::open("digits", &plain().id("name")).unwrap();
    assert!(digits.notices()[0].contains("no columns to pick") && data.notices().is_empty());
}

#[test]
fn columns_are_matched_to_a_models_by_name() {
    let mut options = plain();
    options.expected_columns = Some(vec!["a".into(), "b".into()]);
    let data = read("note,B,a\nhello,2,1\n", options.clone()).unwrap();
    assert!(data.to_array() == array![[1.0, 2.0]] && data.notices()[0].contains("\"note\""));
    refused(read("a,c\n1,2\n", options), &["no column \"b\"", "\"a\", \"c\""]);
}

#[test]
fn a_missing_cell_is_named_dropped_filled_or_kept() {
    for cell in ["", "NA", "NaN", "inf", "#N/A"] {
        let table = format!("a,b\r\n1,2\r\n\r\n3,{cell}\r\n5,6\r\n");
        refused(read(&table, plain()), &["line 4, column \"b\"", "`missing = "]);
        assert_eq!(
            read(&table, plain().missing(Missing::Drop)).unwrap().to_array(),
            array![[1.0, 2.0], [5.0, 6.0]]
        );
        assert_eq!(read(&table, plain().missing(Missing::Mean)).unwrap().to_array()[[1, 1]], 4.0);
        assert!(read(&table, plain().missing(Missing::Keep)).unwrap().to_array()[[1, 1]].is_nan());
    }
    refused(
        read(
            npy("<f4", "False", "(1, 2)", &[1f32, f32::NAN].map(f32::to_le_bytes).concat()),
            plain(),
        ),
        &["row 1, column 2"],
    );
    let partly_labelled = read("a,label\n1,x\n2,\n", plain()).unwrap();
    assert!(partly_labelled.labels().unwrap_err().to_string().contains("row 2 has no label"));
}

#[test]
fn an_ambiguous_comma_needs_a_decision() {
    let table = "a\tb\n1,234\t5\n12,500\t6\n";
    refused(read(table, plain()), &["line 2", "\"1,234\"", "`decimal = "]);
    assert_eq!(read(table, plain().decimal(Decimal::Point)).unwrap().to_array()[[0, 0]], 1234.0);
    assert_eq!(read(table, plain().decimal(Decimal::Comma)).unwrap().to_array()[[0, 0]], 1.234);
    refused(read("a;b\n1.234,5;2.000\n", plain()), &["`decimal = "]);
    assert!(read("a;b\n1.234;950\n", plain()).unwrap().warnings()[0].contains("thousands"));
    assert!(read("a;b\n1.234;0.950\n", plain()).unwrap().warnings().is_empty());
    for both_marks in ["a;b\n1.234,5;0,25\n", "a\tb\n1,234.5\t0.25\n"] {
        assert_eq!(read(both_marks, plain()).unwrap().to_array(), array![[1234.5, 0.25]]);
    }
    assert_eq!(
        read("a;b\n1.234,5;2\n", plain().decimal(Decimal::Comma)).unwrap().to_array()[[0, 0]],
        1234.5
    );
}

#[test]
fn a_bad_table_names_its_cause() {
    let utf_16: Vec<u8> = "\u{feff}a,b\n1,2\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (&b""[..], "no rows"),
        (b"a,b\n", "no rows"),
        (b"a,a\n1,2\n", "two columns called \"a\""),
        (b"a,b\n1,2\n3\n4,5\n", "line 3 has 1 cells"),
        (b"a,label\n1,x\n2,\"y\n3,z\n", "line 3 opens a quote"),
        (b"a,label\n1,\"x\n2,y\n3,\"z\n4,y\n", "line 2 opens a quote"),
        (b"gr\xf6\xdfe,b\n1,2\n", "not UTF-8"),
        (&utf_16, "not UTF-8"),
        (b"\n<!DOCTYPE html><html>404</html>", "HTML page"),
    ] {
        refused(read(bytes, plain()), &[cause]);
    }
}

#[test]
fn quotes_that_are_closed_may_hold_anything() {
    let data =
        read("a,label\n1,\"two\nlines\"\n2,5\" nail\n3,\"say \"\"hi\"\"\"\n", plain()).unwrap();
    assert_eq!(names(&data), ["two\nlines", "5\" nail", "say \"hi\""]);
}

#[test]
fn numpys_commented_header_names_the_columns() {
    for table in [
        "# label,a,b\n0,1,2\n1,3,4\n",
        "# label a b\n0.0e+00 1 2\n1.0e+00 3 4\n",
        "# label,a,b\n0 1 2\n1 3 4\n",
        "# label a b\n0,1,2\n1,3,4\n",
        "# two fish\n# label\ta\tb\n0\t1\t2\n1\t3\t4\n",
        "# made by me\nlabel a b\n0 1 2\n1 3 4\n",
    ] {
        let data = read(table, plain()).unwrap_or_else(|error| panic!("{table}: {error}"));
        assert_eq!(
            (data.to_array(), names(&data)),
            (array![[1.0, 2.0], [3.0, 4.0]], vec!["0", "1"]),
            "{table}"
        );
    }
}

#[test]
fn a_blank_line_in_a_single_column_is_a_missing_cell() {
    for table in ["a\n1\n2\n\n4\n\n", "a\r\n1\r\n2\r\n\"\"\r\n4\r\n"] {
        refused(read(table, plain()), &["line 4", "blank"]);
        let kept = read(table, plain().missing(Missing::Keep)).unwrap().to_array();
        assert!(kept.nrows() == 4 && kept[[2, 0]].is_nan());
    }
    assert_eq!(read("a\n\n1\n\n2\n\n3\n", plain()).unwrap().rows(), 3);
}

#[test]
fn a_total_and_a_counter_get_a_warning() {
    let body = "1.5,40\n2,10\n7,30\n4,20\n";
    assert!(
        read(format!("a,b\n{body}14.5,100\n"), plain()).unwrap().warnings()[0].contains("total")
    );
    assert!(read(format!("a,b\n{body}3,90\n"), plain()).unwrap().warnings().is_empty());
    let indexed: String = (0..6).map(|row| format!("{row},{}\n", row * row % 5)).collect();
    assert!(read(indexed, plain()).unwrap().warnings()[0].contains("column 1 looks like an id"));
}

#[test]
fn yes_and_no_are_bits_with_or_without_a_header() {
    for table in ["class,y,n\na,y,N\nb,no,Yes\n", "a,y,n\nb,n,y\n"] {
        let options = plain().label_column("1");
        let options = if table.starts_with("class") { options.header(true) } else { options };
        assert_eq!(read(table, options).unwrap().to_array(), array![[1.0, 0.0], [0.0, 1.0]]);
    }
    assert_eq!(read("class,p,q\na,y,n\nb,n,y\n", plain()).unwrap().rows(), 2);
}

#[test]
fn a_continuous_label_is_left_out_and_recurring_fractions_are_classes() {
    let data = read("a,target\n1,0.37\n2,1.52\n", plain()).unwrap();
    assert!(data.width() == 1 && data.notices()[1].contains("left out"));
    assert!(data.labels().unwrap_err().to_string().contains("continuous"));
    let rows: String =
        (0..200).map(|row| format!("{},{}\n", row % 7, f64::from(10 + row / 8) / 10.0)).collect();
    assert_eq!(
        read(format!("a,label\n{rows}"), plain()).unwrap().labels().unwrap().classes().len(),
        25
    );
}

#[test]
fn every_bad_column_is_in_one_message() {
    let table = "a,b,c,d\n1,x,2,3\n4,5,,6\n7,z,8,tall\n";
    refused(
        read(table, plain()),
        &["3 columns", "line 2, column \"b\"", "line 3, column \"c\"", "\"tall\""],
    );
    let mut options = plain();
    options.expected_columns = Some(["p", "a", "q"].map(String::from).into());
    refused(read(table, options), &["none of the columns \"p\", \"q\""]);
}
