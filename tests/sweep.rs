//! Grid search, whole and in shards.

use crate::sandbox::Sandbox;

const GRID: &str = "
kind = 'grbm'
data = 't.csv'
seeds = [0, 1]
folds = 3
[train]
epochs = 20
hidden = [1, [8, 6]]
rate = [0.02, 1e6]
[classify]
c = [0.001, 100]
";

#[test]
fn shards_give_the_table_of_one_process_and_a_failure_stops_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("grid.toml", GRID);
    let whole = sandbox.json("sweep grid.toml --out whole");
    let standings = whole["ranking"].as_array().unwrap();
    assert_eq!((standings.len(), &whole["trials"]), (8, &16.into()));
    let accuracies = Vec::from_iter(standings[..4].iter().map(|s| s["accuracy"].as_f64().unwrap()));
    assert!(accuracies.is_sorted_by(|a, b| a >= b) && accuracies[0] > accuracies[3]);
    assert!(
        standings[4..]
            .iter()
            .all(|standing| standing["error"].as_str().unwrap().contains("diverged"))
    );

    assert!(sandbox.number("sweep grid.toml --out parts --shard 2/3", "pending") > 0.0);
    sandbox.run("sweep grid.toml --out parts --shard 3/3");
    assert_eq!(
        sandbox.json("sweep grid.toml --out parts --shard 1/3")["ranking"],
        whole["ranking"]
    );
    assert_eq!(sandbox.text("parts/ranking.csv"), sandbox.text("whole/ranking.csv"));
    // A rerun tries the failed trials again, and no others.
    let (_, notices) = sandbox.run("sweep grid.toml --out parts");
    assert!(!notices.contains('%') && notices.contains("\"label\" as the label"), "{notices}");

    sandbox.run("train grbm t.csv --config whole/best.toml --out m");
    assert_eq!(
        sandbox.json("classify m t.csv --config whole/best-classify.toml")["c"],
        standings[0]["classify"]["c"][0]
    );
    assert_eq!(sandbox.json("inspect m")["settings"]["hidden"], standings[0]["train"]["hidden"]);
}

#[test]
fn a_supervised_model_never_sees_the_fold_that_scores_it() {
    let sandbox = Sandbox::new();
    // Wide noise lets a model memorise any labels that it sees.
    sandbox.write(
        "noise.csv",
        crate::sandbox::table(60, 101, |row, column| {
            harmonium::models::Stream::new(0).at(row).uniform(column as u32).round()
        }),
    );
    sandbox.write(
        "grid.toml",
        "kind = 'drbm'\ndata = 'noise.csv'\nfolds = 3\nread.label-column = '1'\ntrain = { epochs \
         = 60, hidden = 8, holdout = 0, rate = 0.03 }",
    );
    assert!(sandbox.number("sweep grid.toml --out out", "ranking/0/accuracy") < 0.75);
}

#[test]
fn a_misspelt_key_or_shard_is_refused_before_any_trial() {
    let sandbox = Sandbox::new();
    sandbox.write("grid.toml", GRID.replace("rate", "rat"));
    sandbox.fails("sweep grid.toml --out out", 2, &["unknown field `rat`"]);
    sandbox.fails("sweep grid.toml --out out --shard 0/3", 2, &["from 1 to N"]);
    for (setting, cause) in [
        ("c = [[1, 2]]", "flat list"),
        ("balanced = [true, false]", "one value"),
        ("holdout = 0.1", "hold-out"),
    ] {
        sandbox.write("grid.toml", GRID.replace("c = [0.001, 100]", setting));
        sandbox.fails("sweep grid.toml --out out", 2, &[cause]);
    }
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_stored_model_that_does_not_open_is_reported_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("grid.toml", "kind = 'rbm'\ndata = 't.csv'\ntrain = { epochs = 1, hidden = 2 }");
    sandbox.run("sweep grid.toml --out out");
    std::fs::remove_dir_all(sandbox.path("out/trials")).unwrap();
    let stored =
        std::fs::read_dir(sandbox.path("out/models")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(&stored, "from a later release").unwrap();
    let error =
        crate::sandbox::parts(sandbox.command("sweep grid.toml --out out").output().unwrap()).2;
    assert!(error.contains("not a valid model file"), "{error}");
    assert_eq!(std::fs::read(stored).unwrap(), b"from a later release");
}
