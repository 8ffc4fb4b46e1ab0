//! Choosing a backend, and moving a model between them.

use harmonium::{Backend, DeviceError};

use crate::sandbox::Sandbox;

pub fn compiled() -> impl Iterator<Item = Backend> {
    Backend::ALL
        .iter()
        .copied()
        .filter(|backend| !matches!(backend.device(), Err(DeviceError::NotCompiled(_))))
}

#[test]
fn a_model_from_one_backend_encodes_alike_on_the_others() {
    let sandbox = Sandbox::new();
    for (trained_on, kind) in compiled().flat_map(|backend| {
        ["rbm", "grbm --patch-size 5 --patch-count 1000"].map(|kind| (backend, kind))
    }) {
        sandbox.run(&format!(
            "train {kind} digits --limit 100 --hidden 20 --epochs 3 --device {trained_on} --out m \
             --force"
        ));
        let encodings = Vec::from_iter(compiled().map(|backend| {
            sandbox.run(&format!("encode m digits --limit 20 --device {backend} --out f.npy"));
            sandbox.array("f.npy")
        }));
        assert!(encodings.len() >= 2);
        for other in &encodings[1..] {
            assert!(
                other
                    .iter()
                    .zip(&encodings[0])
                    .all(|(a, b)| (a - b).abs() < 1e-3 * a.abs().max(1.0)),
                "{kind} from {trained_on}"
            );
        }
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let sandbox = Sandbox::new();
    for threads in [1, 3] {
        sandbox.run(&format!(
            "train rbm digits --limit 500 --hidden 300 --epochs 2 --device flex --threads \
             {threads} --out {threads}"
        ));
    }
    assert!(crate::resume::tensors(&sandbox, "1") == crate::resume::tensors(&sandbox, "3"));
}

#[test]
fn a_backend_that_is_not_compiled_in_names_its_feature() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json("devices")["devices"][0]["available"], true);
    for absent in
        Backend::ALL.iter().copied().filter(|&backend| compiled().all(|other| other != backend))
    {
        sandbox.fails(
            &format!("train rbm t.csv --device {absent} --out m"),
            1,
            &[&format!("--features {absent}")],
        );
    }
}
