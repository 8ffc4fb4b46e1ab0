//! The commands and their arguments. Settings that the library also takes are defined there.

mod help;
mod studies;
mod training;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, builder::PossibleValuesParser};
use harmonium::{
    Backend, ClassifySettings, Download, ImputeSettings, ProfileSettings, SampleSettings,
    ScoreSettings, choice,
};

pub use self::{
    help::command,
    studies::{Experiment, Study, Sweep},
    training::{FineTune, RunFiles, Train},
};
use crate::cli::data::Reading;

/// Trains restricted Boltzmann machines, and shows what they learned.
///
/// DATA is a file, a folder, `-` for standard input, or one of the names digits, mnist and
/// cifar-10.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = "Start with:\n  harmonium demo")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Where to compute. auto takes a GPU if one is compiled in and present.
    #[arg(
        long,
        global = true,
        help_heading = "Everywhere",
        hide_short_help = true,
        default_value = "auto"
    )]
    #[arg(value_parser = choice::<Backend>())]
    pub device: Backend,
    /// The number of CPU threads. Default: one for each core.
    #[arg(
        long,
        global = true,
        help_heading = "Everywhere",
        hide_short_help = true,
        value_name = "N"
    )]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Prints the results as one JSON object.
    #[arg(long, global = true, help_heading = "Everywhere", hide_short_help = true)]
    pub json: bool,
    /// Shows no progress and no notices, only warnings and errors.
    #[arg(long, global = true, help_heading = "Everywhere", hide_short_help = true)]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Trains on built-in digits, classifies them and draws the filters.
    #[command(after_help = "Example:\n  harmonium demo --out harmonium-demo")]
    Demo(Demo),
    /// Trains a model, with a checkpoint after each epoch.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  harmonium train rbm digits --hidden 200 --epochs 30 --out \
                      digits.safetensors"
    )]
    Train(Box<Train>),
    /// Turns a trained model into a network that classifies, and trains all of it on labelled rows.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  harmonium fine-tune digits.safetensors digits --limit 500 --out \
                      tuned.safetensors"
    )]
    FineTune(Box<FineTune>),
    /// Writes each row's features.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  harmonium encode digits.safetensors digits --out features.npy"
    )]
    Encode(Encode),
    /// Fits a linear SVM on the features, and tests it.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  harmonium classify digits.safetensors digits --out \
                      classifier.safetensors"
    )]
    Classify(Classify),
    /// Writes each row's class.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  harmonium predict classifier.safetensors digits --split test \
                      --out classes.csv"
    )]
    Predict(Predict),
    /// Measures how the label's information is spread over the units.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  harmonium profile digits.safetensors digits --group-labels \
                      parity --max-size 40"
    )]
    Profile(Profile),
    /// Estimates the likelihood of the data.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  harmonium score digits.safetensors digits --split test \
                      --steps 5000"
    )]
    Score(Score),
    /// Draws new rows.
    #[command(
        after_help = "Example:\n  harmonium sample digits.safetensors --count 40 --out samples.png"
    )]
    Sample(Box<Sample>),
    /// Says whether generated rows are like the data.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example, where samples.npy is from `sample`:\n  harmonium compare digits \
                      samples.npy --out comparison.html"
    )]
    Compare(Compare),
    /// Fills blank cells, and leaves the others exactly as they are.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example, where gaps.npy has NaN in place of some pixels:\n  harmonium \
                      impute digits.safetensors gaps.npy --out filled.npy"
    )]
    Impute(Impute),
    /// Ranks the pairs of columns by how strongly a model ties them together.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  harmonium couplings family.safetensors family.fasta --out pairs.csv"
    )]
    Couplings(Ranked),
    /// Scores every single mutant of the first sequence.
    #[command(
        after_help = "Example:\n  harmonium mutations family.safetensors wild.fasta --out mutants.csv"
    )]
    Mutations(Ranked),
    /// Prints a model's settings as TOML, with its shapes and history.
    #[command(after_help = "Example:\n  harmonium inspect digits.safetensors")]
    Inspect {
        /// A model file.
        model: PathBuf,
    },
    /// Writes one HTML page that shows what a model learned.
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  harmonium report digits.safetensors digits --out report.html"
    )]
    Report(Report),
    /// Runs an experiment from a paper.
    #[command(subcommand, after_help = "Example:\n  harmonium reproduce toy --out toy")]
    Reproduce(Box<Experiment>),
    /// Searches a grid of settings by cross-validation.
    #[command(after_help = "Example, with a grid from the source's examples folder:\n  harmonium \
                            sweep examples/sweeps/digits.toml --out sweep")]
    Sweep(Sweep),
    /// Downloads a data set into the cache.
    #[command(after_help = "Example:\n  harmonium fetch mnist")]
    Fetch(Fetch),
    /// Lists the backends, and says which can be used.
    #[command(after_help = "Example:\n  harmonium devices")]
    Devices,
    /// Prints a shell's completion script.
    #[command(after_help = "Example:\n  harmonium completions bash")]
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Demo {
    /// The folder for the model, the picture and the report.
    #[arg(long, value_name = "DIR", default_value = "harmonium-demo")]
    pub out: PathBuf,
    /// Passes over the data.
    #[arg(long, value_name = "N", default_value_t = 30)]
    pub epochs: usize,
    /// Hidden units.
    #[arg(long, value_name = "N", default_value_t = 500)]
    pub hidden: usize,
    /// The seed of every random choice.
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

/// A model file, and the layer whose features are wanted.
#[derive(Args)]
pub struct Source {
    /// A model file, or `raw` for the data's own columns, scaled as a classifier needs them.
    pub model: PathBuf,
    /// The layer of a stack to use, from 1. Default: the one that its classifier was fitted on, or
    /// the top.
    #[arg(long, value_name = "N")]
    pub layer: Option<usize>,
}

#[derive(Args)]
pub struct Encode {
    #[command(flatten)]
    pub source: Source,
    /// The rows to encode.
    pub data: PathBuf,
    /// A .npy or .csv file.
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Classify {
    #[command(flatten)]
    pub source: Source,
    /// The labelled rows to fit on.
    pub train: PathBuf,
    /// The rows to test on. Default: the data's own test split, or a share that is held out.
    #[arg(long, value_name = "DATA")]
    pub test: Option<PathBuf>,
    /// The labels of the test rows, if they are in a file of their own.
    #[arg(long, value_name = "FILE", requires = "test")]
    pub test_label_file: Option<PathBuf>,
    /// Saves the model with its classifier, for `predict`. It may replace the model itself, or an
    /// earlier classifier of it.
    #[arg(long, value_name = "MODEL")]
    pub out: Option<PathBuf>,
    /// Lets --out replace any other file.
    #[arg(long, requires = "out")]
    pub force: bool,
    /// A TOML file whose keys are the flags under "Settings". Flags override it.
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Settings")]
    pub settings: ClassifySettings,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Predict {
    /// A model with a classifier, a DRBM, or a fine-tuned network.
    pub model: PathBuf,
    /// The rows to classify.
    pub data: PathBuf,
    /// A CSV file. Default: standard output.
    #[arg(long, value_name = "FILE.csv")]
    pub out: Option<PathBuf>,
    /// Adds each class's score: a DRBM's or a network's probability, or an SVM's votes or distance.
    #[arg(long)]
    pub scores: bool,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    pub source: Source,
    /// Labelled rows.
    pub data: PathBuf,
    /// Draws the plots: all of them as .html, or the information curve as .svg.
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Settings")]
    pub settings: ProfileSettings,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Score {
    /// An RBM of any kind.
    pub model: PathBuf,
    /// The rows to score.
    pub data: PathBuf,
    /// Writes each row's score, in input order, to a .csv or .npy file.
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Settings")]
    pub settings: ScoreSettings,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Sample {
    /// A model file.
    pub model: PathBuf,
    /// The layer of a stack to draw from, from 1. Default: the one that gives its features.
    #[arg(long, value_name = "N")]
    pub layer: Option<usize>,
    /// A .png, .npy, .csv or .fasta file.
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// Starts plain Gibbs chains at these rows: one at each, unless --count is given.
    #[arg(long = "from", value_name = "DATA")]
    pub start: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Settings")]
    pub settings: SampleSettings,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Compare {
    /// The real rows.
    pub data: PathBuf,
    /// Generated rows, from any program. They are read as the data is.
    pub samples: PathBuf,
    /// Also writes a page with plots.
    #[arg(long, value_name = "FILE.html")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Impute {
    /// An RBM of any kind.
    pub model: PathBuf,
    /// Rows whose blank, NA or NaN cells are to be filled.
    pub data: PathBuf,
    /// A .npy, .csv or .fasta file, or a .png of the first hundred rows.
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// Also fills the cells where this array or table is not zero. One row serves for all. A mask
    /// without a header has the model's order of columns.
    #[arg(long, value_name = "FILE")]
    pub mask: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Settings")]
    pub settings: ImputeSettings,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Ranked {
    /// An RBM of any kind for couplings, and a model of an alignment for mutations.
    pub model: PathBuf,
    /// Rows like those that it was trained on.
    pub data: PathBuf,
    /// The table to write.
    #[arg(long, value_name = "FILE.csv")]
    pub out: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Report {
    /// A model file.
    pub model: PathBuf,
    /// Rows to measure the model on.
    pub data: Option<PathBuf>,
    /// The page to write.
    #[arg(long, value_name = "FILE.html")]
    pub out: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Fetch {
    /// The data set.
    #[arg(value_parser = PossibleValuesParser::new(Download::NAMES))]
    pub name: String,
    /// The URL of a folder that holds its files, in place of the usual sources.
    #[arg(long, value_name = "URL")]
    pub mirror: Option<String>,
}
