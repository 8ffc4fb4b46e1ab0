//! Workbooks, HDF5 and libsvm.

use harmonium_data::{Dataset, Expected, Missing, Picks, Split};
use ndarray::{Array2, array};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::{names, plain, read, refused};

const HDF5: &[u8] = include_bytes!("../files/arrays.h5");
const MATLAB: &[u8] = include_bytes!("../files/matlab.mat");
const WORKBOOK: &[u8] = include_bytes!("../files/fish.xlsx");
const LIBSVM: &[u8] = b"# a comment\n-1\n+1 qid:3 1:0.5 4:2 # another\r\n\n-1 2:1\n";

fn counting() -> Array2<f64> {
    Array2::from_shape_fn([4, 3], |(row, column)| (3 * row + column) as f64)
}

#[test]
fn hdf5_gives_its_splits_and_matlab_its_rows() {
    let train = read(HDF5, plain()).unwrap();
    assert_eq!((train.to_array(), names(&train)), (counting(), vec!["a", "b", "a", "b"]));
    let test = read(HDF5, plain().split(Split::Test)).unwrap();
    assert_eq!(test.to_array(), array![[0.0, 0.0, 1.0], [1.0, 1.0, 1.0]]);
    assert!(Dataset::has_test_split(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/arrays.h5")));

    refused(read(MATLAB, plain()), &["\"x\", \"y\"", "`array`"]);
    let matlab = read(MATLAB, plain().label_column("y")).unwrap();
    assert_eq!((matlab.to_array(), names(&matlab)), (counting(), vec!["1", "2", "1", "2"]));
    assert!(matlab.notices()[0].contains("4 rows of 3"));
    assert_eq!(
        read(MATLAB, plain().array("x").transpose(false)).unwrap().to_array(),
        counting().t()
    );
}

#[test]
fn a_sheet_is_read_as_its_table() {
    let options = || plain().text(true).missing(Missing::Keep);
    let table = "length,\"kind, \"\"local\"\"\",ripe,day\n20.5,pike,true,2020-01-02\n\
                 31,perch,false,2020-01-02\n,pike,true,2021-03-04\n";
    let [sheet, twin] = [WORKBOOK, table.as_bytes()].map(|bytes| read(bytes, options()).unwrap());
    assert_eq!(sheet.fingerprint(), twin.fingerprint());
    assert_eq!((sheet.columns(), sheet.kinds()), (twin.columns(), twin.kinds()));
    assert!(sheet.notices()[0].contains("\"Fish\""));
    refused(read(WORKBOOK, plain().text(true)), &["line 6, column \"length\""]);
    assert_eq!(
        read(WORKBOOK, plain().array("other")).unwrap().to_array(),
        array![[1., 2.], [3., 4.]]
    );
    refused(read(WORKBOOK, plain().array("absent")), &["\"Fish\", \"Other\""]);
}

#[test]
fn libsvm_gives_its_rows_at_the_width_that_a_model_expects() {
    let data = read(LIBSVM, plain()).unwrap();
    assert_eq!(data.to_array(), array![[0., 0., 0., 0.], [0.5, 0., 0., 2.], [0., 1., 0., 0.]]);
    assert_eq!(names(&data), ["-1", "1", "-1"]);
    let fewer = read(LIBSVM, plain().ignore(vec!["1".into()])).unwrap();
    assert_eq!(fewer.to_array(), array![[0., 0., 0.], [0., 0., 2.], [1., 0., 0.]]);

    let expecting = |width, from_zero| {
        let (mut options, picks) = (plain(), Picks { from_zero, ..Picks::default() });
        options.expected = Some(Expected { width, picks, kinds: Vec::new(), means: None });
        read(LIBSVM, options).unwrap()
    };
    assert_eq!(expecting(6, true).to_array().row(1), array![0., 0.5, 0., 0., 2., 0.]);
    assert!(expecting(2, false).notices()[0].contains("past the model's 2"));
    refused(read("1 1:1\n1 2:x\n", plain()), &["libsvm", "line 2", "2:x"]);
    refused(read("1 99999999999:1\n", plain()), &["limit"]);
}

#[test]
fn sparse_rows_stay_sparse() {
    // Held densely, these would take 2 TB.
    let data = read("1 1:1\n".repeat(39_999) + "0 50000000:3\n", plain()).unwrap();
    assert_eq!((data.rows(), data.width()), (40_000, 50_000_000));
    assert_eq!([data.value(39_999, 49_999_999), data.value(39_999, 0)], [3.0, 0.0]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_damage_causes_a_panic(
        kind in 0..6usize,
        edits in prop::collection::vec((0..20_000usize, any::<u8>()), 0..6),
        kept in prop_oneof![Just(1.0), 0.0..1.0],
    ) {
        let mut bytes = [HDF5, MATLAB, WORKBOOK, LIBSVM, b">a/3-7\nMKwV-\n>b\nM-VL\n", b"# STOCKHOLM 1.0\na MKw\nb M-.\n#=GC RF xx.\n//\n"][kind].to_vec();
        let length = bytes.len();
        edits.into_iter().for_each(|(place, byte)| bytes[place % length] = byte);
        bytes.truncate((length as f64 * kept) as usize);
        if let Ok(data) = read(&bytes, plain().label_column("y").text(true)) {
            prop_assert!(data.rows() > 0);
        }
    }
}
