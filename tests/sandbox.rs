//! A folder in which the real program is run, and data to run it on.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use harmonium::{Dataset, ReadOptions, models::Stream, ndarray::Array2};
use serde_json::Value;

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    /// A folder that holds `t.csv`: see [`measurements`].
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("t.csv", measurements(90, 4, ["red", "green", "blue"]));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn array(&self, name: &str) -> Array2<f64> {
        Dataset::open(self.path(name), &ReadOptions::default()).unwrap().to_array()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_harmonium"));
        command.args(line.split_whitespace()).current_dir(&self.0).stdin(Stdio::null());
        // Tests run side by side, and no test may reach for the network or the user's cache.
        command
            .env("RAYON_NUM_THREADS", "1")
            .env("HARMONIUM_CACHE", self.path("cache"))
            .env("HARMONIUM_MIRROR", "no-mirror");
        command
    }

    /// Runs a command that must succeed, and returns its standard output and standard error.
    #[track_caller]
    pub fn run(&self, line: &str) -> (String, String) {
        let (status, out, error) = parts(self.command(line).output().unwrap());
        assert_eq!(status, Some(0), "{line}: {error}");
        (out, error)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).0).unwrap()
    }

    /// The warnings of a command that succeeds, joined.
    #[track_caller]
    pub fn warnings(&self, line: &str) -> String {
        let warnings: Vec<String> =
            serde_json::from_value(self.json(line)["warnings"].take()).unwrap();
        warnings.join("\n")
    }

    #[track_caller]
    pub fn number(&self, line: &str, key: &str) -> f64 {
        self.json(line).pointer(&format!("/{key}")).and_then(Value::as_f64).unwrap()
    }

    /// Runs a command that must end with this status, and with a message that has all these parts.
    #[track_caller]
    pub fn fails(&self, line: &str, expected: i32, message: &[&str]) {
        let (status, out, error) = parts(self.command(line).output().unwrap());
        assert!(status == Some(expected) && out.is_empty(), "{line}: {status:?} {out} {error}");
        assert!(message.iter().all(|part| error.contains(part)), "{line}: {error}");
    }
}

pub fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn parts(output: Output) -> (Option<i32>, String, String) {
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// A table of measurements on very different scales, sorted by a `label` that they reveal.
pub fn measurements(rows: usize, columns: usize, classes: [&str; 3]) -> String {
    let mut text: String =
        (0..columns).map(|column| format!("x{column},")).chain(["label\n".into()]).collect();
    for row in 0..rows {
        let class = 3 * row / rows;
        for column in 0..columns {
            let value =
                4.0 * f32::from(column % 3 == class) + Stream::new(0).at(row).normal(column as u32);
            text += &format!(
                "{},",
                f64::from(value) * 10f64.powi(column as i32 % 5 - 2) + column as f64
            );
        }
        text += &format!("{}\n", classes[class]);
    }
    text
}

/// 200 fish of two kinds, with their length and weight in these units.
pub fn fish(seed: u64, [per_cm, per_gram]: [f32; 2]) -> String {
    let value = |row: usize, column: usize| {
        let (kind, noise) = ((row % 2) as f32, Stream::new(seed).at(row).uniform(column as u32));
        [
            (20.0 + 15.0 * kind + 10.0 * noise) * per_cm,
            (300.0 + 400.0 * kind + 300.0 * noise) * per_gram,
            kind,
        ][column]
    };
    format!("length,weight,label\n{}", table(200, 3, value))
}

/// A fair coin for each cell.
pub fn coin(row: usize, column: usize) -> f32 {
    f32::from(Stream::new(7).at(row).uniform(column as u32) < 0.5)
}

/// A table without a header.
pub fn table(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f32) -> String {
    (0..rows)
        .map(|row| {
            Vec::from_iter((0..columns).map(|column| value(row, column).to_string())).join(",")
                + "\n"
        })
        .collect()
}

/// The arguments that train a small model of each kind on `t.csv`.
pub const KINDS: [&str; 7] = [
    "rbm t.csv --hidden 8 --sampler pcd --momentum 0.5 --centred --schedule cosine",
    "rbm t.csv --hidden 8 --sampler pt --temperatures 3 --theta -0.05 --patience none",
    "grbm t.csv --hidden 8 --learn-sigma --keep validation --sparsity 0.3",
    "grbm t.csv --hidden 8,6 --sampler exact",
    "drbm t.csv --hidden 8 --objective hybrid",
    "ssbe t.csv --hidden 8 --subset-size 2 --batch 24",
    "grbm digits --limit 30 --patch-size 4 --patch-count 500 --hidden 8",
];
