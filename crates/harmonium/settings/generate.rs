//! How rows are drawn, and how missing values are filled.

use harmonium_data::Dataset;

/// How samples are drawn.
#[derive(Clone, Debug, Default, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct SampleSettings {
    /// The number of samples. Default: 100.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub count: Option<usize>,
    /// Gibbs steps. Default: 2,000, or none if the model is small enough to sample exactly.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub steps: Option<usize>,
    /// Runs chains from noise: 1 is Gibbs sampling, and more is parallel tempering. Default: where
    /// the model allows nothing better, 8 for up to 10,000 weights, else 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub temperatures: Option<usize>,
    /// For a generative or hybrid DRBM, the class to draw. Default: each in turn.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    #[setters(into)]
    pub class: Option<String>,
    /// Columns to hold at these values or levels, by name or by position from 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "COL=VALUE[,…]", value_delimiter = ','))]
    #[cfg_attr(feature = "cli", arg(value_parser = column_and_value))]
    pub given: Vec<(String, String)>,
    /// Rows at which plain Gibbs chains start, each in turn. The default count is then theirs.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub from: Option<Dataset>,
    /// The seed of the chains. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}

#[cfg(feature = "cli")]
fn column_and_value(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').map(|(column, value)| (column.into(), value.into()));
    pair.ok_or("write a column and a value, as in age=30")
}

/// How missing values are filled.
#[derive(Clone, Debug, Default, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ImputeSettings {
    /// Draws this many plausible completions of every row, in place of one best guess. They follow
    /// one another, and in a table a first column numbers them.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub completions: Option<usize>,
    /// Writes every column of the table, with filled cells rounded like the others in their column.
    /// A mixed or potts model always does.
    #[cfg_attr(feature = "cli", arg(long))]
    pub whole_table: bool,
    /// Gibbs steps, over which each value is averaged. Default: 200.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub steps: Option<usize>,
    /// The seed of the chains. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}
