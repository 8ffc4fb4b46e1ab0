//! Archives, compression, and the formats that are refused by name.

use harmonium_data::{Dataset, Split};
use ndarray::array;

use crate::{builders::*, names, plain, read, refused};

fn integers(shape: &str, values: &[i64]) -> Vec<u8> {
    npy("<i8", "False", shape, &Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())))
}

#[test]
fn a_zip_of_one_file_and_a_padded_gzip_are_read() {
    let table = b"a,b\n1,2\n".to_vec();
    for bytes in [
        npz(&[("t.csv", table.clone()), ("__MACOSX/._t.csv", vec![0])]),
        [gzip(&table), vec![0; 5000]].concat(),
        [gzip(&table[..5]), gzip(&table[5..])].concat(),
    ] {
        assert_eq!(read(bytes, plain()).unwrap().to_array(), array![[1.0, 2.0]]);
    }
    refused(
        read(npz(&[("a.csv", table.clone()), ("b.csv", table)]), plain()),
        &["\"b.csv\"", "unpack"],
    );
}

#[test]
fn a_compressed_archive_is_held_to_its_checksum() {
    let mut bytes = gzip(&[cifar_archive(), vec![0; 20_000]].concat());
    assert_eq!(read(&bytes, plain()).unwrap().rows(), 2);
    let checksum = bytes.len() - 8;
    bytes[checksum] ^= 1;
    refused(read(bytes, plain()), &["damaged", "checksum"]);
}

#[test]
fn other_formats_are_named_with_the_way_out() {
    for (bytes, name, way_out) in [
        (&b"MATLAB 5.0 MAT-file\0\x01IM"[..], "MATLAB", "loadmat"),
        (b"PAR1\x15\x04\x15\0", "Parquet", "read_parquet"),
        (b"\x80\x04\x95\x05\0\0", "pickle", "numpy.save"),
        (&gzip(b"X\n\0\0\0\x03"), "R data", "write.csv"),
        (b"\xfd7zXZ\0\0", "xz", "unpack"),
        (&npz(&[("xl/workbook.bin", vec![1]), ("_rels/.rels", vec![1])]), "workbook", "CSV UTF-8"),
        (b"##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t2\n", "VCF", "plink"),
        (b"% iris\n@RELATION r\n@attribute a real\n@data\n1,2\n", "ARFF", "Weka"),
        (b"[{\"a\": 1}]", "JSON", "read_json"),
    ] {
        refused(read(bytes, plain()), &[name, way_out]);
    }
    for table in ["PAR1,BMI\n1,2\n", "BMI,b\n1,2\n", ">5,b\n1,2\n"] {
        assert_eq!(read(table, plain()).unwrap().rows(), 1);
    }
}

#[test]
fn a_sparse_matrix_gives_its_rows_in_each_layout() {
    let list = |values: &[i64]| integers(&format!("({},)", values.len()), values);
    let matrix = |format: &str, parts: [(&str, &[i64]); 3]| {
        let mut arrays = vec![
            ("format.npy", npy("|S3", "False", "()", format.as_bytes())),
            ("shape.npy", list(&[3, 2])),
        ];
        arrays.extend(parts.map(|(name, values)| (name, list(values))));
        read(npz(&arrays), plain().array("data"))
    };
    for found in [
        matrix(
            "csr",
            [("data.npy", &[5, 7]), ("indices.npy", &[1, 0]), ("indptr.npy", &[0, 1, 1, 2])],
        ),
        matrix(
            "csc",
            [("data.npy", &[7, 5]), ("indices.npy", &[2, 0]), ("indptr.npy", &[0, 1, 2])],
        ),
        matrix("coo", [("data.npy", &[3, 5, 4]), ("row.npy", &[2, 0, 2]), ("col.npy", &[0, 1, 0])]),
    ] {
        assert_eq!(found.unwrap().to_array(), array![[0.0, 5.0], [0.0, 0.0], [7.0, 0.0]]);
    }
    refused(
        matrix("coo", [("data.npy", &[1]), ("row.npy", &[3]), ("col.npy", &[0])]),
        &["do not fit"],
    );
}

#[test]
fn arrays_named_for_their_splits_are_the_splits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("splits.npz");
    let arrays = [
        ("x_train.npy", integers("(2, 1)", &[1, 2])),
        ("y_train.npy", integers("(2, 2)", &[0, 1, 1, 0])),
        ("x_test.npy", integers("(1, 1)", &[3])),
        ("y_test.npy", npy("|S3", "False", "(1,)", b"cat")),
    ];
    std::fs::write(&path, npz(&arrays)).unwrap();
    assert!(Dataset::has_test_split(&path));
    for options in [plain(), plain().array("x_train").label_column("y_train")] {
        assert_eq!(names(&Dataset::open(&path, &options).unwrap()), ["1", "0"]);
        let test = Dataset::open(&path, &options.split(Split::Test)).unwrap();
        assert_eq!((test.to_array(), names(&test)), (array![[3.0]], vec!["cat"]));
    }
}

#[test]
fn long_ids_are_exact() {
    let (first, second) = (1_234_567_890_123_456_789, -1_234_567_890_123_456_790);
    let by_columns = [first, second, 0, 1].map(i64::to_le_bytes).concat();
    for bytes in
        [integers("(2, 2)", &[first, 0, second, 1]), npy("<i8", "True", "(2, 2)", &by_columns)]
    {
        assert_eq!(
            read(bytes, plain().id("1")).unwrap().ids().unwrap().names,
            [first, second].map(|id| id.to_string())
        );
    }
}

#[test]
fn channels_that_come_first_are_moved_last_unless_a_model_learned_them_so() {
    let bytes = npy("|u1", "False", "(1, 3, 2, 5)", &Vec::from_iter(0..30));
    let data = read(&bytes, plain()).unwrap();
    assert!(data.notices()[0].contains("2x5x3"));
    assert_eq!(data.to_array().row(0).to_vec()[..6], [0.0, 10.0, 20.0, 1.0, 11.0, 21.0]);
    let mut options = plain();
    options.expected_image = "3x2x5".parse().ok();
    assert_eq!(read(&bytes, options).unwrap().to_array()[[0, 1]], 1.0);
}

#[test]
fn a_deep_picture_keeps_its_levels_and_a_cut_one_is_refused() {
    let encode = |picture: image::DynamicImage, format| {
        let mut bytes = std::io::Cursor::new(Vec::new());
        picture.write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    };
    let deep = image::ImageBuffer::from_fn(64, 64, |x, y| image::Luma([(64 * y + x) as u16]));
    let levels = read(encode(deep.into(), image::ImageFormat::Png), plain()).unwrap().to_array();
    assert!(
        levels
            .iter()
            .zip(0..)
            .all(|(value, level)| (value * 257.0 - f64::from(level)).abs() < 0.01)
    );

    let noise =
        image::RgbImage::from_fn(64, 64, |x, y| image::Rgb([(x * y * 37) as u8, x as u8, 0]));
    let whole = encode(noise.into(), image::ImageFormat::Jpeg);
    assert_eq!(read([&whole[..], b"trailer"].concat(), plain()).unwrap().width(), 64 * 64 * 3);
    refused(read(&whole[..whole.len() / 2], plain()), &["cut short"]);
}

#[test]
fn a_folder_of_several_sets_asks_which() {
    let folder = tempfile::tempdir().unwrap();
    let write =
        |name: &str| std::fs::write(folder.path().join(name), idx(&[1, 2, 2], &[0; 4])).unwrap();
    write("emnist-digits-train-images-idx3-ubyte");
    write("emnist-digits-train-images-idx3-ubyte.gz");
    assert_eq!(Dataset::open(folder.path(), &plain()).unwrap().rows(), 1);
    write("emnist-letters-train-images-idx3-ubyte");
    refused(
        Dataset::open(folder.path(), &plain()),
        &["emnist-digits", "emnist-letters", "give one"],
    );
}
