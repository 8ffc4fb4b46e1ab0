//! How rows are drawn, and how missing values are filled.

/// How samples are drawn.
#[derive(Clone, Debug, Default, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct SampleSettings {
    /// The number of samples, each from a chain of its own. Default: 100.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub count: Option<usize>,
    /// Gibbs steps. Default: 2,000.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub steps: Option<usize>,
    /// 1 is Gibbs sampling, and more is parallel tempering. Default: 8 for up to 10,000 weights,
    /// else 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub temperatures: Option<usize>,
    /// For a generative or hybrid DRBM, the class to draw. Default: each in turn.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    #[setters(into)]
    pub class: Option<String>,
    /// The seed of the chains. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}

/// How missing values are filled.
#[derive(Clone, Debug, Default, derive_setters::Setters)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ImputeSettings {
    /// Gibbs steps, over which each value is averaged. Default: 200.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub steps: Option<usize>,
    /// The seed of the chains. Default: 0.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
}
