//! Runs that are stopped, killed and taken up again.

use std::{ops::ControlFlow, process::Stdio, thread::sleep, time::Duration};

use harmonium::{
    Backend, Dataset, Event, Loader, Model, ReadOptions, Settings, Training, models::Stream,
};

use crate::sandbox::{KINDS, Sandbox, measurements};

/// The part of a model file that holds its tensors. The rest holds timings.
pub fn tensors(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    let bytes = std::fs::read(sandbox.path(name)).unwrap();
    bytes[8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize..].to_vec()
}

#[test]
fn a_run_stopped_half_way_and_resumed_equals_one_left_alone() {
    let sandbox = Sandbox::new();
    for kind in KINDS {
        let line = format!("train {kind} --epochs 10 --device flex");
        sandbox.run(&format!("{line} --out whole --force"));
        let whole = Model::load(sandbox.path("whole")).unwrap().describe();
        let settings: Settings = whole.settings;
        let data = match kind.contains("digits") {
            true => Dataset::open("digits", &ReadOptions::default().limit(30)),
            false => Dataset::open(sandbox.path("t.csv"), &ReadOptions::default()),
        };
        for stop in (0..whole.layers.len()).map(|layer| 10 * layer + 5) {
            let mut epochs = 0;
            let training =
                Training::new(kind.split(' ').next().unwrap().parse().unwrap(), settings.clone())
                    .backend(Backend::Flex);
            let training = training.checkpoint(sandbox.path("half")).observe(|event| {
                epochs += usize::from(matches!(event, Event::Epoch { .. }));
                if epochs == stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            assert!(!training.run(data.as_ref().unwrap()).unwrap().is_finished());
            sandbox.run(&format!("{line} --out half --resume"));
            assert!(
                tensors(&sandbox, "half") == tensors(&sandbox, "whole"),
                "{kind}, stopped at {stop}"
            );
        }
    }
}

#[test]
fn more_epochs_extend_the_bottom_layer_and_redo_what_was_on_top() {
    let sandbox = Sandbox::new();
    sandbox.run("train rbm t.csv --hidden 6,5 --epochs 8 --out whole");
    sandbox.run("train rbm t.csv --hidden 6,5 --epochs 4 --out half");
    sandbox.run("classify half t.csv --out half");
    sandbox.run("train rbm t.csv --resume --out half");
    sandbox.run("predict half t.csv");
    assert!(
        sandbox
            .run("train rbm t.csv --epochs 8 --resume --out half")
            .1
            .contains("on top of layer 1")
    );
    assert!(tensors(&sandbox, "half") == tensors(&sandbox, "whole"));
}

#[test]
fn other_data_or_settings_are_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write("other.csv", measurements(87, 4, ["a", "b", "c"]));
    sandbox.run("train rbm t.csv --hidden 6 --epochs 4 --out m");
    let before = tensors(&sandbox, "m");
    for (change, message) in [
        ("rbm t.csv --rate 0.2", "rate was 0.1, and is now 0.2"),
        ("rbm t.csv --hidden 6,3", "hidden was [6], and is now [6,3]"),
        ("rbm t.csv --epochs 3", "epochs was 4 already"),
        ("grbm t.csv", "kind was rbm, and is now grbm"),
        ("rbm other.csv", "now other.csv (87 rows"),
    ] {
        sandbox.fails(&format!("train {change} --resume --out m"), 1, &["cannot resume", message]);
    }
    assert!(tensors(&sandbox, "m") == before);
}

#[test]
fn a_resumed_run_remembers_its_columns() {
    let sandbox = Sandbox::new();
    sandbox.write("named.csv", sandbox.text("t.csv").replace("label", "colour"));
    sandbox.run("train drbm named.csv --label-column colour --ignore x1 --epochs 2 --out m");
    let resumed = sandbox.json("train drbm named.csv --epochs 3 --resume --out m");
    assert!(resumed["layers"][0]["inputs"] == 3 && resumed["layers"][0]["epochs"][2].is_object());
}

const LONG_RUN: &str =
    "train rbm t.csv --hidden 3000 --sampler pcd --momentum 0.5 --device flex --quiet --resume";

fn epochs_saved(sandbox: &Sandbox) -> usize {
    Loader::default().backend(Backend::Flex).load(sandbox.path("m")).unwrap().describe().layers[0]
        .history
        .epochs
        .len()
}

#[test]
fn after_fifty_kills_the_run_ends_as_an_unbroken_one() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{LONG_RUN} --epochs 1 --out m"));
    let mut saved = 1;
    for kill in 0..50 {
        let mut child =
            sandbox.command(&format!("{LONG_RUN} --epochs 100000 --out m")).spawn().unwrap();
        sleep(Duration::from_micros(Stream::new(0).below(kill, 80_000) as u64));
        child.kill().unwrap();
        assert_ne!(child.wait().unwrap().code(), Some(2));
        assert!(epochs_saved(&sandbox) >= std::mem::replace(&mut saved, epochs_saved(&sandbox)));
    }
    for out in ["m", "whole"] {
        sandbox.run(&format!("{LONG_RUN} --epochs {} --out {out}", saved + 2));
    }
    assert!(tensors(&sandbox, "m") == tensors(&sandbox, "whole"));
}

#[test]
#[cfg(unix)]
fn a_signal_saves_and_exits() {
    for signal in ["INT", "TERM"] {
        let sandbox = Sandbox::new();
        let mut child = sandbox
            .command(&format!("{LONG_RUN} --epochs 100000 --out m"))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        while !sandbox.path("m").exists() && child.try_wait().unwrap().is_none() {
            sleep(Duration::from_millis(5));
        }
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", child.id())])
            .status()
            .unwrap();
        let (status, _, error) = crate::sandbox::parts(child.wait_with_output().unwrap());
        assert!(status == Some(1) && error.contains("--resume goes on"), "{error}");
        for more in [0, 1] {
            sandbox.run(&format!("{LONG_RUN} --epochs {} --out m", epochs_saved(&sandbox) + more));
        }
    }
}
