//! What a script written against a release relies on. `released/program.json` records it.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use crate::sandbox::{Sandbox, fixture};

pub static RELEASED: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("released/program.json")).unwrap());

fn entries(value: &Value) -> &Map<String, Value> {
    value.as_object().unwrap()
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().unwrap().iter().map(|text| text.as_str().unwrap())
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::copy(fixture("v1/rows.csv"), sandbox.path("rows.csv")).unwrap();
    for (name, content) in entries(&RELEASED["inputs"]) {
        sandbox.write(name, content.as_str().unwrap());
    }
    sandbox
}

/// Checks that each recorded key is still there, with its type.
pub fn assert_keys(recorded: &Value, found: &Value, what: &str) {
    for (expected, keys) in entries(recorded) {
        for key in texts(keys) {
            let kind = match found.pointer(key) {
                Some(Value::Number(_)) => "number",
                Some(Value::String(_)) => "text",
                Some(Value::Bool(_)) => "bool",
                Some(Value::Array(_)) => "list",
                _ => "absent",
            };
            assert_eq!(kind, expected, "{what}: {key}");
        }
    }
}

#[test]
fn every_flag_and_choice_is_still_offered() {
    let sandbox = Sandbox::new();
    for (command, parts) in entries(&RELEASED["help"]) {
        let help = sandbox.run(&format!("{command} --help")).0;
        let help = Vec::from_iter(help.split_whitespace()).join(" ") + " ";
        for part in texts(parts) {
            let ends = if part.ends_with(['<', '=']) { &[""][..] } else { &[" ", ",", "]"] };
            assert!(
                ends.iter().any(|end| help.contains(&format!(" {part}{end}"))),
                "{command}: {part}"
            );
        }
    }
}

#[test]
fn the_defaults_of_training_are_unchanged() {
    let sandbox = sandbox();
    for (line, recorded) in entries(&RELEASED["defaults"]) {
        sandbox.run(&format!("train {line} --device flex --out m --force"));
        let found = &sandbox.json("inspect m")["settings"];
        entries(recorded)
            .iter()
            .for_each(|(key, value)| assert_eq!(&found[key], value, "{line}: {key}"));
    }
}

/// The names of the files include the digests under which sweeps and experiments find finished
/// work.
#[test]
fn json_keys_file_names_and_table_headers_are_unchanged() {
    let sandbox = sandbox();
    for call in RELEASED["calls"].as_array().unwrap() {
        let line = call["line"].as_str().unwrap();
        assert_keys(&call["keys"], &sandbox.json(&format!("{line} --device flex")), line);
    }
    for (name, header) in entries(&RELEASED["headers"]) {
        assert_eq!(sandbox.text(name).lines().next(), header.as_str(), "{name}");
    }
    texts(&RELEASED["files"]).for_each(|name| assert!(sandbox.path(name).is_file(), "{name}"));
}

/// A new setting fails this until `training/resume.rs` says what its absence means.
#[test]
fn files_of_every_version_resume_with_the_settings_that_they_had() {
    let sandbox = sandbox();
    for name in crate::files::every_fixture() {
        std::fs::copy(fixture(&format!("{name}.safetensors")), sandbox.path("m")).unwrap();
        let (before, tensors) = (sandbox.json("inspect m"), crate::resume::tensors(&sandbox, "m"));
        let kind = before["layers"][0]["kind"].as_str().unwrap();
        sandbox.run(&format!("train {kind} rows.csv --epochs 6 --resume --out m"));

        let after = sandbox.json("inspect m");
        let epochs = |model: &Value| model["layers"][0]["epochs"].as_array().unwrap().clone();
        assert!(
            epochs(&after).len() == 6 && epochs(&after).starts_with(&epochs(&before)),
            "{name}"
        );
        assert!(crate::resume::tensors(&sandbox, "m") != tensors, "{name}");
        for (key, value) in entries(&before["settings"]) {
            let is_kept = key == "epochs" || value.is_null() || after["settings"][key] == *value;
            assert!(is_kept, "{name}: {key}");
        }
    }
}

#[test]
fn a_run_that_began_under_another_default_keeps_it() {
    let sandbox = sandbox();
    let mut bytes = std::fs::read(fixture("v1/grbm.safetensors")).unwrap();
    let default = br#"sigma\":0.5"#;
    let place = bytes.windows(default.len()).position(|window| window == default).unwrap();
    bytes[place + default.len() - 1] = b'7';
    sandbox.write("m", bytes);
    sandbox.run("train grbm rows.csv --epochs 4 --resume --out m");
    assert_eq!(sandbox.number("inspect m", "settings/sigma"), 0.7);
}
