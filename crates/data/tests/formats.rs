//! Every format as people really save it, and as it arrives when something went wrong.

use std::{fs, io::Write, path::Path};

use harmonium_data::*;
use ndarray::{Array2, array};
use proptest::{prelude::*, test_runner::RngSeed};

fn read(bytes: impl AsRef<[u8]>, options: ReadOptions) -> Result<Dataset, DataError> {
    Dataset::from_reader(bytes.as_ref(), &options)
}

fn plain() -> ReadOptions {
    ReadOptions::default()
}

#[track_caller]
fn refused(outcome: Result<Dataset, DataError>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

fn names(data: &Dataset) -> Vec<&str> {
    data.labels().unwrap().names().collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn npy(dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn idx(shape: &[u32], data: &[u8]) -> Vec<u8> {
    [0, 0, 8, shape.len() as u8]
        .into_iter()
        .chain(shape.iter().flat_map(|length| length.to_be_bytes()))
        .chain(data.iter().copied())
        .collect()
}

/// One CIFAR-10 record, whose red, green and blue planes hold 10, 20 and 30.
fn record(label: u8) -> Vec<u8> {
    [vec![label], vec![10; 1024], vec![20; 1024], vec![30; 1024]].concat()
}

fn cifar_archive() -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, label) in [("data_batch_2", 9), ("test_batch", 3), ("data_batch_1", 0)] {
        let mut header = tar::Header::new_ustar();
        header.set_size(3073);
        archive
            .append_data(
                &mut header,
                format!("cifar-10-batches-bin/{name}.bin"),
                &record(label)[..],
            )
            .unwrap();
    }
    archive.into_inner().unwrap()
}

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
    assert!(numbered.rows() == 1 && numbered.notices()[0].contains("--header false"));
    assert_eq!(read("0,1,2\n0.5,7,8\n", plain().header(false)).unwrap().rows(), 2);
    assert_eq!(read("x\n1\nTRUE\n", plain()).unwrap().to_array(), array![[1.0], [1.0]]);
}

#[test]
fn a_column_called_label_is_never_a_feature_and_an_id_is_noticed() {
    let data = read("Id,x,Target\n7,0.5,1.0\n9,0.1,10\n8,0.2,2\n", plain()).unwrap();
    assert_eq!((data.width(), data.labels().unwrap().classes().join(" ")), (2, "1 2 10".into()));
    assert!(
        data.notices()[0].contains("\"Target\" as the label")
            && data.notices()[1].contains("looks like an id")
    );

    let table = "name,note,x\nann,tall,1\nbob,short,2\n";
    refused(read(table, plain().id("name")), &["line 2, column \"note\"", "\"tall\"", "--ignore"]);
    let data = read(table, plain().id("name").ignore(vec!["note".into()])).unwrap();
    assert_eq!((data.width(), data.ids().unwrap().names.join(" ")), (1, "ann bob".into()));
    refused(read("x,label,class\n1,2,3\n", plain()), &["could each be the label"]);
    let digits = Dataset::open("digits", &plain().id("name")).unwrap();
    assert!(digits.notices()[0].contains("no columns to pick") && data.notices().is_empty());
}

#[test]
fn columns_are_matched_to_a_models_by_name() {
    let options = plain().expected_columns(vec!["a".into(), "b".into()]);
    let data = read("note,B,a\nhello,2,1\n", options.clone()).unwrap();
    assert!(data.to_array() == array![[1.0, 2.0]] && data.notices()[0].contains("\"note\""));
    refused(read("a,c\n1,2\n", options), &["no column \"b\"", "\"a\", \"c\""]);
}

#[test]
fn a_missing_cell_is_named_dropped_filled_or_kept() {
    for cell in ["", "NA", "NaN", "inf", "#N/A"] {
        let table = format!("a,b\r\n1,2\r\n\r\n3,{cell}\r\n5,6\r\n");
        refused(read(&table, plain()), &["line 4, column \"b\"", "--missing"]);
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
    refused(read(table, plain()), &["line 2", "\"1,234\"", "--decimal"]);
    assert_eq!(read(table, plain().decimal(Decimal::Point)).unwrap().to_array()[[0, 0]], 1234.0);
    assert_eq!(read(table, plain().decimal(Decimal::Comma)).unwrap().to_array()[[0, 0]], 1.234);
    refused(read("a;b\n1.234,5;2\n", plain()), &["--decimal"]);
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
        (b"a,label\n1,0.37\n2,1.52\n", "continuous"),
        (b"gr\xf6\xdfe,b\n1,2\n", "not UTF-8"),
        (&utf_16, "not UTF-8"),
        (b"\n<!DOCTYPE html><html>404</html>", "HTML page"),
    ] {
        refused(read(bytes, plain()), &[cause]);
    }
}

#[test]
fn every_numpy_type_and_order_gives_the_same_numbers() {
    let little: [(&str, Vec<Vec<u8>>); 6] = [
        ("i1", [1i8, -2, 3, 4].map(|x| x.to_le_bytes().into()).into()),
        ("i2", [1i16, -2, 3, 4].map(|x| x.to_le_bytes().into()).into()),
        ("i8", [1i64, -2, 3, 4].map(|x| x.to_le_bytes().into()).into()),
        ("f2", [0x3c00u16, 0xc000, 0x4200, 0x4400].map(|x| x.to_le_bytes().into()).into()),
        ("f4", [1f32, -2.0, 3.0, 4.0].map(|x| x.to_le_bytes().into()).into()),
        ("f8", [1f64, -2.0, 3.0, 4.0].map(|x| x.to_le_bytes().into()).into()),
    ];
    for (dtype, numbers) in little {
        let big: Vec<u8> = numbers.iter().flat_map(|bytes| bytes.iter().rev().copied()).collect();
        assert_eq!(
            read(npy(&format!("<{dtype}"), "False", "(2, 2)", &numbers.concat()), plain())
                .unwrap()
                .to_array(),
            array![[1.0, -2.0], [3.0, 4.0]]
        );
        assert_eq!(
            read(npy(&format!(">{dtype}"), "True", "(2, 2)", &big), plain()).unwrap().to_array(),
            array![[1.0, 3.0], [-2.0, 4.0]]
        );
    }
    assert_eq!(
        read(npy("<u4", "False", "(1,)", &[255; 4]), plain()).unwrap().to_array()[[0, 0]],
        4_294_967_295.0
    );
    assert_eq!(
        read(npy("|b1", "False", "(2,)", &[1, 0]), plain()).unwrap().to_array(),
        array![[1.0], [0.0]]
    );

    let images = read(npy("|u1", "True", "(1, 2, 1, 3)", &[0, 1, 2, 3, 4, 5]), plain()).unwrap();
    assert_eq!(
        (images.image_shape(), images.to_array()),
        ("2x1x3".parse().ok(), array![[0.0, 2.0, 4.0, 1.0, 3.0, 5.0]])
    );
}

#[test]
fn an_archive_of_several_arrays_needs_a_choice() {
    let (x, y) =
        (npy("|u1", "False", "(2, 1)", &[7, 8]), npy("<U1", "False", "(2,)", b"b\0\0\0a\0\0\0"));
    assert_eq!(read(npz(&[("x.npy", x.clone())]), plain()).unwrap().rows(), 2);
    let both = npz(&[("x.npy", x), ("y.npy", y)]);
    refused(read(&both, plain()), &["\"x\", \"y\"", "--array"]);
    assert_eq!(names(&read(&both, plain().label_column("y")).unwrap()), ["b", "a"]);
    refused(read(npz(&[("xl/workbook.xml", vec![])]), plain()), &["spreadsheet"]);
}

#[test]
fn a_damaged_array_is_refused_before_it_is_allocated() {
    let whole = gzip(&idx(&[100, 3], &[7; 300]));
    for (bytes, cause) in [
        (npy("|O", "False", "(2,)", b"pickle"), "pickled"),
        (npy("<c8", "False", "(1,)", &[0; 8]), "not bool, integer or float"),
        (npy("<f4", "False", "(1000000000000, 784)", &[0; 8]), "limit of 16 GiB"),
        (npy("<f4", "False", "(0, 784)", &[]), "no rows"),
        (idx(&[u32::MAX; 3], &[]), "limit of 16 GiB"),
        (idx(&[60_000, 28, 28], &[0; 99]), "promises 47040000 bytes of data, and it has 99"),
        (whole[..whole.len() - 6].to_vec(), "truncated"),
        (cifar_archive()[..9000].to_vec(), "truncated"),
    ] {
        refused(read(bytes, plain()), &[cause]);
    }
}

#[test]
fn a_folder_of_idx_files_carries_labels_and_splits() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("train-images.idx3-ubyte"), idx(&[2, 1, 2], &[1, 2, 3, 4])).unwrap();
    fs::write(path("train-labels-idx1-ubyte.gz"), gzip(&idx(&[2], &[7, 3]))).unwrap();
    assert!(!Dataset::has_test_split(&folder));
    fs::write(path("t10k-images-idx3-ubyte"), idx(&[1, 1, 2], &[5, 6])).unwrap();
    fs::write(path("t10k-labels-idx1-ubyte"), idx(&[2], &[3, 3])).unwrap();
    assert!(Dataset::has_test_split(&folder));

    assert_eq!(names(&Dataset::open(&folder, &plain()).unwrap()), ["7", "3"]);
    refused(Dataset::open(&folder, &plain().split(Split::Test)), &["1 rows", "2 labels"]);
    refused(
        Dataset::open(path("train-images.idx3-ubyte"), &plain().split(Split::Test)),
        &["no test split"],
    );
    for labels in ["odd\neven\n", "kind\r\nodd\r\neven", ",0\n0,odd\n1,even\n"] {
        fs::write(path("labels.txt"), labels).unwrap();
        assert_eq!(
            names(
                &Dataset::open(
                    path("train-images.idx3-ubyte"),
                    &plain().label_file(path("labels.txt"))
                )
                .unwrap()
            ),
            ["odd", "even"]
        );
    }
    assert_eq!(
        names(
            &Dataset::open(
                &folder,
                &plain().group_labels("a=3/b=7,8".parse::<Grouping>().unwrap())
            )
            .unwrap()
        ),
        ["b", "a"]
    );
}

#[test]
fn cifar_reads_the_same_packed_or_not() {
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("cifar.tar.gz");
    fs::write(&archive, gzip(&cifar_archive())).unwrap();
    tar::Archive::new(&cifar_archive()[..]).unpack(&folder).unwrap();
    for source in [&archive, folder.path(), &folder.path().join("cifar-10-batches-bin")] {
        assert!(Dataset::has_test_split(source));
        let train = Dataset::open(source, &plain()).unwrap();
        assert_eq!(
            (names(&train), train.image_shape()),
            (vec!["airplane", "truck"], "32x32x3".parse().ok())
        );
        assert_eq!(train.to_array().row(1).to_vec()[..4], [10.0, 20.0, 30.0, 10.0]);
        assert_eq!(names(&Dataset::open(source, &plain().split(Split::Test)).unwrap()), ["cat"]);
    }
}

#[test]
fn an_image_folder_may_mix_colours_and_hold_strays() {
    use image::{DynamicImage, GrayImage, ImageFormat, RgbImage, RgbaImage};
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, image: DynamicImage| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        image.save_with_format(&path, ImageFormat::from_path(&path).unwrap()).unwrap();
    };
    save("train/cat/a.JPEG", GrayImage::from_pixel(3, 2, [100].into()).into());
    save("train/cat/b.png", RgbImage::from_pixel(3, 2, [1, 2, 3].into()).into());
    save("train/dog/c.png", RgbaImage::from_pixel(3, 2, [9, 9, 9, 0].into()).into());
    save("test/dog/d.png", RgbImage::from_pixel(3, 2, [4, 5, 6].into()).into());
    for stray in ["train/.DS_Store", "train/cat/._a.png", "train/dog/Thumbs.db"] {
        fs::write(folder.path().join(stray), "x").unwrap();
    }
    let train = Dataset::open(&folder, &plain()).unwrap();
    assert_eq!(
        (names(&train), train.image_shape()),
        (vec!["cat", "cat", "dog"], "2x3x3".parse().ok())
    );
    assert_eq!(
        train.to_array().slice(ndarray::s![.., ..3]),
        array![[100.0; 3], [1.0, 2.0, 3.0], [255.0; 3]]
    );
    assert_eq!(Dataset::open(&folder, &plain().split(Split::Test)).unwrap().rows(), 1);

    save("train/dog/e.png", RgbImage::new(5, 5).into());
    refused(Dataset::open(&folder, &plain()), &["e.png", "5x5", "2x3"]);
}

#[test]
fn scaling_keeps_the_digits_of_timestamps_and_treats_pixels_alike() {
    let table =
        Dataset::from_array(array![[1.7e12, 5.0, 0.001], [1.7e12 + 2.0, 5.0, 0.003]].view())
            .unwrap();
    let scaled = |data: &Dataset, rule| Scaling::fit(data, rule).unwrap().apply(data, &[0, 1]);
    assert_eq!(scaled(&table, Scale::Auto), [0.0, 0.0, 0.0, 1.0, 0.0, 1.0]);
    assert_eq!(scaled(&table, Scale::Standard), [-1.0, 0.0, -1.0, 1.0, 0.0, 1.0]);
    assert_eq!(
        scaled(&Dataset::from_array(array![[0.25], [0.5]].view()).unwrap(), Scale::Auto),
        [0.25, 0.5]
    );

    let pixels = Array2::from_shape_fn(
        [2, 64],
        |(row, column)| if column == 0 { 255 } else { 51 * row as u8 },
    );
    assert_eq!(
        scaled(&Dataset::from_array(pixels.view()).unwrap(), Scale::Auto)[63..66],
        [0.0, 1.0, 0.2]
    );
}

#[test]
fn a_failed_write_leaves_the_previous_file_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    fs::write(&path, "old").unwrap();
    let full_disk = |file: &mut dyn Write| {
        file.write_all(&[0; 100_000]).and(Err(std::io::ErrorKind::StorageFull.into()))
    };
    assert!(
        write_atomically(&path, full_disk).unwrap_err().to_string().contains("cannot be written")
    );
    assert_eq!(
        (fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()),
        (b"old".into(), 1)
    );
    assert!(
        check_writable(Path::new("."), &[]).is_err()
            && check_writable(&path, &[&folder.path().join("./model")]).is_err()
    );
}

/// Any byte, but most often one that means something to a reader.
fn telling_byte() -> impl Strategy<Value = u8> {
    prop_oneof![any::<u8>(), b'0'..=b'9', prop::sample::select(&b",;\"\n\t ("[..])]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_damage_causes_a_panic_or_more_values_than_bytes(
        kind in 0..6usize,
        edits in prop::collection::vec((0..140usize, telling_byte()), 0..4),
        kept in prop_oneof![Just(1.0), 0.0..1.0],
    ) {
        let array = npy("<f4", "True", "(3, 2, 2)", &[1; 48]);
        let table = "Title\n,a,b,label\n0,1.5,2,é\n1,3,4,y\n".into();
        let mut bytes = [
            idx(&[3, 2, 2], &[1; 12]),
            npz(&[("x.npy", array.clone())]),
            gzip(&array),
            array,
            cifar_archive(),
            table,
        ][kind]
            .clone();
        let length = bytes.len();
        edits.into_iter().for_each(|(place, byte)| bytes[place % length] = byte);
        bytes.truncate((length as f64 * kept) as usize);
        if let Ok(data) = read(&bytes, plain()) {
            prop_assert!(data.to_array().len() <= length);
        }
    }
}
