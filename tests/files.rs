//! The model file: old ones, other tools' ones, and damaged ones.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    path::PathBuf,
};

use harmonium::{
    Backend, Dataset, FORMAT_VERSION, Loader, Model, ModelKind, ReadOptions, Settings, Training,
    models::Grbm,
};
use proptest::{prelude::*, test_runner::RngSeed};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};

use crate::sandbox::Sandbox;

pub const FIXTURES: [&str; 6] = ["rbm", "grbm", "stack", "drbm", "ssbe", "patches"];

/// The path of each model of each format version, without its extension.
pub fn every_fixture() -> impl Iterator<Item = String> {
    let of_version = |version| FIXTURES.map(|name| format!("v{version}/{name}"));
    (1..=FORMAT_VERSION).flat_map(of_version).chain(["v2/ladder".into()])
}

fn fixture(name: &str) -> PathBuf {
    crate::sandbox::fixture("v1").join(name)
}

fn model_bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("{name}.safetensors"))).unwrap()
}

#[test]
fn files_of_every_version_give_their_recorded_outputs() {
    let rows = Dataset::open(fixture("rows.csv"), &ReadOptions::default()).unwrap();
    for name in every_fixture() {
        let fixture = crate::sandbox::fixture;
        let model = Model::load(fixture(&format!("{name}.safetensors"))).unwrap();
        let recorded = |what: &str| {
            Dataset::open(
                fixture(&format!("{name}-{what}.csv")),
                &ReadOptions::default().label_column("1").limit(4),
            )
        };
        let predictions = recorded("scores").unwrap();
        let features =
            Dataset::open(fixture(&format!("{name}-features.csv")), &ReadOptions::default())
                .unwrap();
        let (some, found) =
            (rows.select(&[0, 1, 2, 3]), |model: &Model, some| model.predict(some).unwrap());
        assert!(found(&model, &some).names().eq(predictions.labels().unwrap().names()), "{name}");
        for (found, recorded) in
            [(model.encode(&some).unwrap(), features), (found(&model, &some).scores, predictions)]
        {
            assert_eq!(found.dim(), recorded.to_array().dim());
            // Patches may be multiplied as 16-bit numbers.
            let tolerance = if name.ends_with("patches") { 5e-4 } else { 1e-4 };
            assert!(
                found
                    .iter()
                    .zip(recorded.to_array())
                    .all(|(&a, b)| (f64::from(a) - b).abs() < tolerance),
                "{name}"
            );
        }
    }
}

#[test]
fn files_with_typed_columns_give_their_recorded_outputs_and_resume() {
    let (sandbox, fixture) =
        (Sandbox::new(), |name: &str| crate::sandbox::fixture("v2").join(name));
    for (name, kind, data) in [
        ("mixed", "mixed", "table.csv"),
        ("potts", "potts", "table.csv"),
        ("linear", "mixed", "table.csv"),
        ("family", "potts", "family.fasta"),
    ] {
        std::fs::copy(fixture(&format!("{name}.safetensors")), sandbox.path("m")).unwrap();
        std::fs::copy(fixture(data), sandbox.path(data)).unwrap();
        sandbox.run(&format!("encode m {data} --limit 4 --out features.npy"));
        let recorded =
            Dataset::open(fixture(&format!("{name}-features.npy")), &ReadOptions::default());
        let gaps = sandbox.array("features.npy") - recorded.unwrap().to_array();
        assert!(gaps.iter().all(|gap| gap.abs() < 1e-4), "{name}");
        let resumed = sandbox.json(&format!("train {kind} {data} --epochs 3 --resume --out m"));
        assert_eq!(resumed["layers"][0]["epochs"][2]["epoch"], 3, "{name}");
    }
}

#[test]
fn the_earliest_version_that_holds_a_model_is_written_and_long_lists_stay_out_of_the_header() {
    let header = |model: &Model| {
        let bytes = model.to_bytes().unwrap();
        let metadata = SafeTensors::read_metadata(&bytes).unwrap().1;
        serde_json::from_str::<serde_json::Value>(
            &metadata.metadata().as_ref().unwrap()["harmonium"],
        )
        .unwrap()
    };
    let old = header(&Model::from_bytes(&model_bytes("drbm")).unwrap());
    assert!(old["format_version"] == 1 && old["training"]["held_out"][1] == 6);

    let rows = Dataset::open(fixture("rows.csv"), &ReadOptions::default()).unwrap();
    let new = Training::new(ModelKind::Drbm, Settings::default().epochs(1)).run(&rows).unwrap();
    assert!(
        header(&new)["format_version"] == 2 && header(&new)["training"]["held_out"][0].is_null()
    );
    let loaded = Model::from_bytes(&new.to_bytes().unwrap()).unwrap();
    assert_eq!(loaded.describe().held_out, [0, 6, 8, 10, 13, 26]);
}

/// This holds the digest of a row to what the files were written with.
#[test]
fn files_of_version_2_remember_their_training_rows() {
    let rows = Dataset::open(fixture("rows.csv"), &ReadOptions::default()).unwrap();
    let model = Model::load(crate::sandbox::fixture("v2/drbm.safetensors")).unwrap();
    assert!(model.leakage_warning(&rows).unwrap().starts_with("24 of the 30"));
    let shares = Dataset::from_array((rows.to_array() / 255.0).view()).unwrap();
    assert_eq!(model.range_warning(&rows), None);
    assert!(model.range_warning(&shares).unwrap().contains("unlike the model's training data"));
}

#[test]
fn a_loaded_layer_still_learns_its_sigma() {
    for (name, learns) in [("grbm", true), ("stack", false)] {
        let model = Model::from_bytes(&model_bytes(name)).unwrap();
        assert_eq!(model.layer::<Grbm>(1).unwrap().visible.learns_sigma, learns);
    }
}

#[test]
fn three_plain_tensors_are_an_rbm_and_ours_go_by_the_same_names() {
    let sandbox = Sandbox::new();
    let bytes =
        |values: &[f64]| Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    let tensors = [
        ("weight", vec![2, 1], bytes(&[1.0, -2.0])),
        ("visible_bias", vec![2], bytes(&[0.0, 0.0])),
        ("hidden_bias", vec![1], bytes(&[0.5])),
    ];
    let views = tensors.iter().map(|(name, shape, data)| {
        (*name, TensorView::new(Dtype::F64, shape.clone(), data).unwrap())
    });
    sandbox.write("plain", safetensors::serialize(views, None).unwrap());
    sandbox.write("x.csv", "1,1\n");
    sandbox.run("encode plain x.csv --out f.npy");
    assert!((sandbox.array("f.npy")[[0, 0]] - 1.0 / (1.0 + 0.5f64.exp())).abs() < 1e-6);
    let z = 4.0 + [0.5, 1.5, -1.5, -0.5f64].map(f64::exp).iter().sum::<f64>();
    assert!((sandbox.number("score plain x.csv", "log_partition") - z.ln()).abs() < 1e-5);

    sandbox.run("train rbm t.csv --hidden 3 --epochs 1 --out ours");
    let ours = std::fs::read(sandbox.path("ours")).unwrap();
    let ours = SafeTensors::deserialize(&ours).unwrap();
    assert_eq!(
        ["weight", "visible_bias", "hidden_bias"].map(|name| ours
            .tensor(name)
            .unwrap()
            .shape()
            .to_vec()),
        [vec![4, 3], vec![4], vec![3]]
    );
}

#[test]
fn a_later_version_an_unknown_kind_and_a_cut_file_are_refused_by_name() {
    let sandbox = Sandbox::new();
    let edited = |from: &str, to: &str| {
        let mut bytes = model_bytes("rbm");
        let place = bytes.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        bytes[place..place + to.len()].copy_from_slice(to.as_bytes());
        bytes
    };
    for (bytes, message) in [
        (edited(r#"format_version\":1"#, r#"format_version\":9"#), "format version 9"),
        (edited(r#"kind\":\"rbm"#, r#"kind\":\"vae"#), "kind \"vae\""),
        (model_bytes("rbm")[..2000].to_vec(), "truncated"),
        (b"a,b\n1,2\n".to_vec(), "not a valid model file"),
    ] {
        sandbox.write("m", bytes);
        sandbox.fails("inspect m", 1, &[message]);
    }
}

thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

/// Notes the largest allocation on each thread.
struct Watched;

#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's promises are the ones that `System` asks for.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn data_files() -> [(&'static str, Vec<u8>); 3] {
    let header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (1000, 1), }\n";
    [
        ("x.idx", [&[0, 0, 8, 2, 0, 0, 0, 4, 0, 0, 0, 2][..], &[7; 8]].concat()),
        (
            "x.npy",
            [&b"\x93NUMPY\x01\x00"[..], &[header.len() as u8, 0], header, &[1; 4000]].concat(),
        ),
        ("data_batch_1.bin", vec![3; 2 * 3073]),
    ]
}

fn mostly_digits() -> impl Strategy<Value = u8> {
    prop_oneof![4 => b'0'..=b'9', 1 => any::<u8>()]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_damaged_model_is_refused_or_works_without_a_large_allocation(
        name in prop::sample::select(Vec::from_iter(every_fixture())),
        edits in prop::collection::vec((any::<prop::sample::Index>(), mostly_digits()), 1..4),
        kept in prop_oneof![9 => Just(1.0), 1 => 0.0..1.0],
    ) {
        let mut bytes = std::fs::read(crate::sandbox::fixture(&format!("{name}.safetensors"))).unwrap();
        // Changing one digit to another keeps the JSON valid, and so reaches the checks behind it.
        let places = Vec::from_iter((0..bytes.len()).filter(|&place| {
            place < 8 || bytes[place].is_ascii_digit() && b":[,".contains(&bytes[place - 1])
        }));
        edits.into_iter().for_each(|(place, byte)| bytes[*place.get(&places)] = byte);
        bytes.truncate((bytes.len() as f64 * kept) as usize);
        LARGEST.set(0);
        let loaded = Loader::default().backend(Backend::Flex).load_bytes(&bytes);
        prop_assert!(LARGEST.get() < 1 << 20);
        if let Ok(model) = loaded {
            let rows =
                Dataset::open(fixture("rows.csv"), &ReadOptions::default().limit(3)).unwrap();
            let _ = (model.range_warning(&rows), model.leakage_warning(&rows));
            prop_assert!(
                model.predict(&rows).map_or(true, |predictions| predictions.names().count() == 3)
            );
        }
    }

    #[test]
    fn a_damaged_data_file_causes_no_large_allocation(
        kind in 0..3usize,
        edits in prop::collection::vec((0..76usize, any::<u8>()), 1..4),
        kept in 0.5..1.5,
    ) {
        let (name, mut bytes) = data_files()[kind].clone();
        let (folder, length) = (tempfile::tempdir().unwrap(), bytes.len());
        edits.into_iter().for_each(|(place, byte)| bytes[place % length] = byte);
        bytes.truncate((length as f64 * kept) as usize);
        std::fs::write(folder.path().join(name), bytes).unwrap();
        LARGEST.set(0);
        let _ = Dataset::open(folder.path().join(name), &ReadOptions::default());
        prop_assert!(LARGEST.get() < 1 << 20);
    }
}
