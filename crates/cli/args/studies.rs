//! The arguments of `reproduce` and `sweep`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use harmonium::Shard;

#[derive(Subcommand)]
pub enum Experiment {
    /// Kiwaki's figures 1, 3, 4 and 5 and table 1: a-infomax early stopping on natural images.
    #[command(
        after_help = "Example:\n  harmonium reproduce infomax cifar-10 --quick --out infomax"
    )]
    Infomax {
        /// Images with a test split.
        #[arg(default_value = "cifar-10")]
        data: PathBuf,
        /// The paper's variants to run: a to g, and 3200.
        #[arg(long, value_name = "NAME[,NAME…]", value_delimiter = ',', default_value = "c")]
        variants: Vec<String>,
        /// A TOML file of training settings that override the paper's.
        #[arg(long, value_name = "FILE.toml")]
        config: Option<PathBuf>,
        /// A TOML file of classification settings.
        #[arg(long, value_name = "FILE.toml")]
        classify_config: Option<PathBuf>,
        /// Uses only the first training images.
        #[arg(long, value_name = "ROWS")]
        limit: Option<usize>,
        /// The number of seeds. Default: 3, or 1 if quick.
        #[arg(long, value_name = "N")]
        runs: Option<usize>,
        #[command(flatten)]
        study: Study,
    },
    /// Kiwaki's figure 2A: four filters on a mixture that needs two.
    #[command(after_help = "Example:\n  harmonium reproduce toy --out toy")]
    Toy(Study),
    /// Pinchaud's figures 1 and 2: views of a digit's parity.
    #[command(after_help = "Example:\n  harmonium reproduce views digits --quick --out views")]
    Views {
        /// Digits with a test split.
        #[arg(default_value = "mnist")]
        data: PathBuf,
        /// The number of seeds. Default: 1.
        #[arg(long, value_name = "N")]
        runs: Option<usize>,
        #[command(flatten)]
        study: Study,
    },
    /// Larochelle and Bengio's errors for the discriminative and the hybrid RBM.
    #[command(after_help = "Example:\n  harmonium reproduce drbm digits --quick --out drbm")]
    Drbm {
        /// Labelled data with a test split.
        #[arg(default_value = "mnist")]
        data: PathBuf,
        /// The number of seeds. Default: 1.
        #[arg(long, value_name = "N")]
        runs: Option<usize>,
        #[command(flatten)]
        study: Study,
    },
}

#[derive(Args)]
pub struct Study {
    /// The folder for the results. Parts that it already holds are reused.
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Uses small models and few rows.
    #[arg(long)]
    pub quick: bool,
    /// The first seed.
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
pub struct Sweep {
    /// The grid.
    #[arg(value_name = "GRID.toml")]
    pub grid: PathBuf,
    /// The folder for the results, which all shards share.
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Runs share I of N, with I from 1.
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}
