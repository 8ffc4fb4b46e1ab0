//! The arguments of `train` and `fine-tune`.

use std::path::PathBuf;

use clap::Args;
use harmonium::{Keep, ModelKind, Patience, Schedule, Settings, choice};

use crate::cli::data::Reading;

#[derive(Args)]
pub struct Train {
    /// The kind of model.
    #[arg(value_parser = choice::<ModelKind>())]
    pub kind: ModelKind,
    /// The training data.
    pub data: PathBuf,
    #[command(flatten)]
    pub files: RunFiles,
    #[command(flatten, next_help_heading = "Settings")]
    pub settings: Settings,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct FineTune {
    /// A trained model, usually a stack of RBMs.
    pub model: PathBuf,
    /// Rows, of which those that have a label are used.
    pub data: PathBuf,
    /// The highest layer to keep, from 1. Default: the one that gives the model's features.
    #[arg(long, value_name = "N")]
    pub layer: Option<usize>,
    #[command(flatten)]
    pub files: RunFiles,
    #[command(flatten, next_help_heading = "Settings")]
    pub settings: Tuning,
    #[command(flatten)]
    pub reading: Reading,
}

/// What a run reads and writes, beside its data.
#[derive(Args)]
pub struct RunFiles {
    /// The model file to write.
    #[arg(long, value_name = "MODEL")]
    pub out: PathBuf,
    /// Rows on which each epoch is measured, in place of a share held out from the data.
    #[arg(long, value_name = "DATA")]
    pub validation: Option<PathBuf>,
    /// The labels of those rows, if they are in a file of their own.
    #[arg(long, value_name = "FILE", requires = "validation")]
    pub validation_label_file: Option<PathBuf>,
    /// Goes on from the model file, if there is one. Settings that are not given are taken from it.
    #[arg(long, conflicts_with = "force")]
    pub resume: bool,
    /// Replaces the model file.
    #[arg(long)]
    pub force: bool,
    /// A TOML file whose keys are the flags from here down to "Reading data". Flags override it.
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,
}

/// The settings that fine-tuning takes, with its own defaults.
#[derive(Args)]
pub struct Tuning {
    /// Passes over the data. Default: enough for 6,000 updates, but from 40 to 1,000.
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Rows in each update. Default: a tenth of the rows, from 10 to 100.
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Adam's learning rate. Default: 0.003.
    #[arg(long, value_name = "R")]
    rate: Option<f64>,
    /// How the rate changes. Default: linear.
    #[arg(long, value_parser = choice::<Schedule>())]
    schedule: Option<Schedule>,
    /// The share of hidden units that each row leaves out at random, and of inputs if there are 50
    /// or more. Raise it if the network overfits. Default: 0.2.
    #[arg(long, value_name = "SHARE")]
    dropout: Option<f64>,
    /// Each update shrinks the weights by this times the rate. Default: 0.
    #[arg(long, value_name = "D")]
    weight_decay: Option<f64>,
    /// Takes only the model's shape and scaling, and starts from random weights. This shows what
    /// pre-training is worth. Default: false.
    #[arg(long, value_name = "BOOL", require_equals = true)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    random_start: Option<bool>,
    /// The share of rows held out to choose the epoch. Default: 0.2, and 0.1 from 10,000 rows up.
    #[arg(long, value_name = "SHARE")]
    holdout: Option<f64>,
    /// Holds out the last rows, as suits a time series, and not a stratified sample. Default:
    /// false.
    #[arg(long, value_name = "BOOL", require_equals = true)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    contiguous: Option<bool>,
    /// Which epoch to keep. Default: validation, or last if no rows are held out.
    #[arg(long, value_parser = choice::<Keep>())]
    keep: Option<Keep>,
    /// Stops after this many epochs without a new best. Default: a quarter of the epochs, and at
    /// least 15.
    #[arg(long, value_name = "N|none")]
    patience: Option<Patience>,
    /// The seed of every random choice, below 2⁶³. Default: 0.
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl From<Tuning> for Settings {
    fn from(given: Tuning) -> Self {
        Self {
            epochs: given.epochs,
            batch: given.batch,
            rate: given.rate,
            schedule: given.schedule,
            dropout: given.dropout,
            weight_decay: given.weight_decay,
            random_start: given.random_start,
            holdout: given.holdout,
            contiguous: given.contiguous,
            keep: given.keep,
            patience: given.patience,
            seed: given.seed,
            ..Self::default()
        }
    }
}
