//! The help tells the real defaults.

use std::collections::BTreeMap;

use harmonium::ModelKind;

use crate::sandbox::Sandbox;

/// For each setting, the words after "Default:".
fn stated_defaults(sandbox: &Sandbox, command: &str) -> BTreeMap<String, Vec<String>> {
    let help = sandbox.run(&format!("{command} --help")).0;
    let first = if command == "train" { "\nThe model:" } else { "\nSettings:" };
    let settings = help.split_once(first).unwrap().1;
    let settings = settings.split("\nReading data:").next().unwrap();
    let settings = settings.split("\nEverywhere:").next().unwrap();
    let stated = |entry: &str| {
        let flag = entry.split([' ', '[', '\n']).next()?;
        let words = entry.split_once("Default:")?.1.split("[possible").next()?.split_whitespace();
        let words = words.map(|word| word.trim_end_matches(['.', ',', ';']).replace(',', ""));
        Some((flag.into(), words.collect()))
    };
    settings.split("\n      --").filter_map(stated).collect()
}

#[test]
fn each_default_of_training_is_in_its_flags_help() {
    // These are formulas, which `compatibility` holds to their values.
    const FORMULAS: [&str; 4] = ["hidden", "epochs", "batch", "patience"];
    let sandbox = Sandbox::new();
    let stated = stated_defaults(&sandbox, "train");
    let others = [
        "rbm t.csv --sampler pt --sparsity 0.1 --keep infomax",
        "drbm t.csv --objective hybrid",
        "grbm digits --limit 20 --patch-size 4 --hidden 2",
    ];
    let kinds = ModelKind::ALL.iter().map(|kind| match kind {
        // The help leaves the defaults of a distribution to `inspect`.
        ModelKind::Mixed | ModelKind::Potts => format!("{kind} t.csv --limit 60 --goal features"),
        _ => format!("{kind} digits --limit 400 --hidden 9"),
    });
    for line in kinds.chain(others.map(String::from)) {
        sandbox.run(&format!("train {line} --epochs 1 --device flex --out m --force"));
        for (key, value) in sandbox.json("inspect m")["settings"].as_object().unwrap() {
            if value.is_null() || FORMULAS.contains(&&**key) || line.contains(&format!("--{key} "))
            {
                continue;
            }
            let word = value.as_f64().map_or(value.to_string().replace('"', ""), |x| x.to_string());
            assert!(
                stated.get(key).is_some_and(|words| words.contains(&word)),
                "{line}: {key} = {word}"
            );
        }
    }
}

#[test]
fn giving_a_stated_default_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("train grbm t.csv --hidden 3 --epochs 20 --out m");
    sandbox.write("gap.csv", "x0,x1,x2,x3\n,1,2,3\n");
    for line in [
        "classify m t.csv",
        "fine-tune m t.csv --epochs 3 --force --out tuned",
        "profile m t.csv",
        "score m t.csv --estimator ais --out out.csv",
        "sample m --out out.csv",
        "impute m gap.csv --out out.csv",
    ] {
        let result = |flags: &str| {
            let mut json = sandbox.json(&format!("{line} {flags} --device flex"));
            json["fit_seconds"].take();
            if json["layers"].take().is_array() {
                json["layers"] = sandbox.json("predict tuned t.csv --scores");
            }
            (json, std::fs::read(sandbox.path("out.csv")).ok())
        };
        let stated = stated_defaults(&sandbox, line.split(' ').next().unwrap());
        // The last three are refused for a model that is not on patches.
        let is_plain = |(flag, words): &(&String, &Vec<String>)| {
            words.len() == 1 && !["encoding", "threshold", "regions"].contains(&flag.as_str())
        };
        let flags =
            stated.iter().filter(is_plain).map(|(flag, words)| format!("--{flag}={} ", words[0]));
        let flags: String = flags.collect();
        assert!(flags.contains("--seed=0") && result(&flags) == result(""), "{line} {flags}");
    }
}

#[test]
fn the_short_help_fits_on_a_screen_and_the_long_help_is_grouped() {
    let sandbox = Sandbox::new();
    for command in ["train", "fine-tune", "classify", "sample", "impute", "score", "profile"] {
        let help = sandbox.run(&format!("{command} -h")).0;
        assert!(help.lines().count() <= 35 && help.contains("--out"), "{help}");
    }
    // A setting that is in no group would bring this heading back.
    assert!(!sandbox.run("train --help").0.contains("\nSettings:"));
}
