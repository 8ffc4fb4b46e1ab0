//! Awkward data, through the real program. The formats are tested in the data crate.

use std::{
    io::{Read, Write},
    net::TcpListener,
    process::Stdio,
};

use harmonium::{Dataset, ModelKind, Settings, Training, models::Stream, ndarray::Array2};

use crate::sandbox::{Sandbox, measurements, parts, table};

#[test]
fn a_small_table_learns_with_the_defaults() {
    let sandbox = Sandbox::new();
    sandbox.write("wine.csv", measurements(178, 13, ["1", "2", "3"]));
    for (kind, notice) in [("rbm", "`grbm`"), ("grbm", "mean 0 and standard deviation 1")] {
        let (out, notices) = sandbox.run(&format!("train {kind} wine.csv --out {kind}"));
        assert!(notices.contains(notice) && !out.contains(" 0 live"), "{out}");
        assert!(
            sandbox.number(&format!("classify {kind} wine.csv"), "accuracy")
                > sandbox.number("classify raw wine.csv", "accuracy") - 0.05
        );
    }
}

#[test]
fn standard_input_is_read_and_columns_are_matched_by_name() {
    let sandbox = Sandbox::new();
    sandbox.run("classify raw t.csv --out m");
    let mut child = sandbox
        .command("predict m - --id who")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(b"X3;who;note;x2;x1;x0\n3;ann;hi;2;1,4;0\n43;bob;ho;2;1;0,04\n")
        .unwrap();
    let (_, out, notices) = parts(child.wait_with_output().unwrap());
    assert_eq!(out, "who,prediction\nann,green\nbob,red\n");
    assert!(notices.contains("does not use: \"note\""));
}

#[test]
fn activations_must_be_binarized_before_a_profile() {
    let sandbox = Sandbox::new();
    sandbox.fails("profile raw t.csv", 1, &["not a probability", "--binarize"]);
    let found = sandbox.json("profile raw t.csv --binarize median --out p.html");
    for key in [
        "n",
        "gain_bits",
        "information_bits",
        "information_bits_se",
        "views",
        "interaction_bits",
        "dependence_bits",
        "held_out_bits",
        "shuffled_bits",
    ] {
        assert!(found["profile"][0][key].is_number(), "{key}");
    }
    assert!(
        found["profile"][3]["information_bits"].as_f64().unwrap() > 0.8
            && sandbox.text("p.html").contains("<svg")
    );
}

#[test]
fn rare_positives_get_a_baseline_and_can_be_balanced() {
    let sandbox = Sandbox::new();
    let value = |row: usize, column: usize| {
        f32::from(row.is_multiple_of(20))
            + if column == 0 { 0.8 * Stream::new(1).normal(row as u32) } else { 0.0 }
    };
    sandbox.write("rare.csv", table(1000, 2, value));
    let (out, notices) = sandbox.run("classify raw rare.csv --label-column -1");
    assert!(
        out.contains("95% interval")
            && out.contains("majority baseline 95.00%")
            && out.contains("recall")
            && notices.contains("stratified")
    );
    let recall = |flag: &str| {
        sandbox.number(
            &format!("classify raw rare.csv --label-column -1 {flag}"),
            "per_class/1/recall",
        )
    };
    let recalls = [recall(""), recall("--balanced")];
    assert!(recalls[0] < 0.2 && recalls[1] > 0.4, "{recalls:?}");
    assert!(
        sandbox
            .run("classify raw rare.csv --label-column -1 --contiguous")
            .1
            .contains("the last 200")
    );
}

#[test]
fn test_rows_are_never_silently_rows_whose_labels_were_seen() {
    let sandbox = Sandbox::new();
    sandbox.run("train ssbe t.csv --hidden 8 --epochs 5 --out m");
    let (_, notices) = sandbox.run("classify m t.csv");
    assert!(
        notices.contains("the 18 rows that the model's training held out")
            && !notices.contains("optimistic")
    );
    for flags in ["--holdout 0.5", "--test t.csv", "--limit 80"] {
        assert!(
            sandbox.run(&format!("classify m t.csv --quiet {flags}")).1.contains("optimistic"),
            "{flags}"
        );
    }
}

#[test]
fn degenerate_data_gives_finite_features() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "short.csv",
        table(13, 3, |row, column| [7.0, row as f32, 2.0 * row as f32][column]),
    );
    sandbox.write("one.csv", "5\n");
    sandbox.write("flat.csv", table(5, 16, |row, _| row as f32 * 50.0));
    for (data, flags) in [
        ("short.csv", "--batch 10"),
        ("one.csv", ""),
        ("flat.csv --image-shape 4x4", "--patch-size 3 --patch-count 50 --weight-scale 0"),
    ] {
        sandbox.run(&format!("train grbm {data} {flags} --hidden 4 --epochs 5 --out m --force"));
        sandbox.run(&format!("encode m {data} --out f.npy"));
        assert!(sandbox.array("f.npy").iter().all(|value| value.is_finite()));
        sandbox.run(&format!("report m {data} --out r.html"));
    }
}

#[test]
fn very_sparse_rows_get_features_that_vary() {
    let rows = Array2::from_shape_fn([1000, 20_000], |(row, column)| {
        u8::from(Stream::new(0).at(row).uniform(column as u32) < 0.005)
    });
    let data = Dataset::from_array(rows.view()).unwrap();
    let model = Training::new(ModelKind::Rbm, Settings::default().hidden(vec![16]).epochs(10))
        .backend(harmonium::Backend::Flex)
        .run(&data)
        .unwrap();
    assert!(
        model
            .encode(&data)
            .unwrap()
            .std_axis(harmonium::ndarray::Axis(0), 0.0)
            .iter()
            .all(|&spread| spread > 1e-3)
    );
}

#[test]
fn pixels_in_other_units_get_a_warning_in_the_json_too() {
    let sandbox = Sandbox::new();
    for (name, top) in [("bytes", 255.0), ("shares", 1.0)] {
        sandbox.write(name, table(20, 64, |row, column| top * ((row + column) % 2) as f32));
        sandbox.run(&format!("train rbm {name} --epochs 1 --out {name}.model"));
    }
    let warnings = |line: &str| {
        sandbox.json(&format!("encode {line} --out f.npy --quiet"))["warnings"].to_string()
    };
    assert!(warnings("bytes.model shares").contains("check its units"));
    assert!(warnings("shares.model bytes").contains("check its units"));
    assert_eq!(warnings("bytes.model bytes"), "[]");
}

#[test]
fn flat_rows_take_the_shape_of_the_models_images() {
    let sandbox = Sandbox::new();
    sandbox.write("flat", table(20, 64, |row, column| 255.0 * ((row + column) % 2) as f32));
    sandbox.run("train rbm flat --image-shape 4x16 --epochs 1 --out m");
    assert_eq!(sandbox.json("encode m flat --out f.npy")["rows"], 20);
}

#[test]
fn a_first_row_that_may_be_wavelengths_is_announced() {
    let sandbox = Sandbox::new();
    let body = table(10, 4, |row, column| ((row + 1) * (4 - column)) as f32);
    sandbox.write("spectra.csv", format!("400,410,420,430\n{body}"));
    let found = sandbox.json("encode raw spectra.csv --out f.npy");
    assert!(found["rows"] == 11 && found["notices"].to_string().contains("--header true"));
    let found = sandbox.json("encode raw spectra.csv --header true --out f.npy");
    assert!(found["rows"] == 10 && !found["notices"].to_string().contains("as data"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    sandbox.run("classify raw t.csv --out m");
    for line in ["predict m t.csv --quiet", "inspect m", "completions zsh"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            parts(sandbox.command(line).stdout(writer).output().unwrap()),
            (Some(0), String::new(), String::new()),
            "{line}"
        );
    }
}

#[test]
fn a_named_data_set_comes_from_the_cache_or_says_what_to_put_there() {
    let sandbox = Sandbox::new();
    sandbox.fails("train rbm mnist --out m", 1, &["Put train-images-idx3-ubyte.gz", "cache"]);
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/crates/data/digits"))
        .unwrap()
        .flatten()
    {
        std::fs::create_dir_all(sandbox.path("cache/mnist")).unwrap();
        std::fs::copy(entry.path(), sandbox.path("cache/mnist").join(entry.file_name())).unwrap();
    }
    assert_eq!(
        sandbox
            .number("train rbm mnist --split test --hidden 4 --epochs 1 --out m", "training_rows"),
        1000.0
    );
}

#[test]
fn a_blank_header_cell_is_found_again_and_blank_rows_are_announced() {
    let sandbox = Sandbox::new();
    sandbox.write("gaps.csv", "a,,c\n1,5,2\n,,\n2,3,9\n\n7,1,4\n");
    assert!(sandbox.run("train grbm gaps.csv --epochs 2 --out m").1.contains("skipped 1 rows"));
    assert_eq!(sandbox.json("encode m gaps.csv --out f.csv")["rows"], 3);
}

#[test]
fn a_colour_model_takes_a_picture_that_has_no_colour() {
    let images = |channels: usize, value: &dyn Fn(usize, usize) -> usize| {
        let rows = Array2::from_shape_fn([20, 4 * channels], |(row, at)| value(row, at) as f32);
        let shape = harmonium::ImageShape { height: 2, width: 2, channels };
        Dataset::from_array(rows.view()).unwrap().with_image_shape(shape).unwrap()
    };
    let training = Training::new(ModelKind::Rbm, Settings::default().epochs(2));
    let model = training.run(&images(3, &|row, at| row * at)).unwrap();
    let [grey, colour] = [images(1, &|row, at| row + at), images(3, &|row, at| row + at / 3)];
    assert_eq!(model.encode(&grey).unwrap(), model.encode(&colour).unwrap());
}

#[test]
fn a_download_goes_by_the_users_proxy_and_certificates() {
    let sandbox = Sandbox::new();
    let [proxy, mirror] = [0; 2].map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
    let line = format!("fetch mnist --mirror http://{}", mirror.local_addr().unwrap());
    let fetch = |name: &str, value: String| {
        let mut command = sandbox.command(&line);
        command.env_clear().env("HARMONIUM_CACHE", sandbox.path("cache")).env(name, value);
        parts(command.output().unwrap()).2
    };
    assert!(fetch("SSL_CERT_FILE", "t.csv".into()).contains("name no certificate"));

    let address = format!("socks5://{}", proxy.local_addr().unwrap());
    let (sender, greeting) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let (mut stream, mut version) = (proxy.accept().unwrap().0, [0]);
        stream.read_exact(&mut version).unwrap();
        sender.send(version).unwrap();
    });
    assert!(fetch("all_proxy", address).contains("could not be downloaded"));
    assert_eq!(greeting.try_recv(), Ok([5]));
}
