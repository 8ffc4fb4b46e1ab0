//! How the help is laid out: `--help` groups the flags by purpose, and `-h` fits on a screen.

use clap::{Arg, Command, CommandFactory};

use super::Cli;

/// The headings of `train`'s settings.
const GROUPS: [(&str, &[&str]); 8] = [
    ("The model", &["goal", "hidden", "hidden_units"]),
    (
        "Learning",
        &["epochs", "batch", "rate", "schedule", "momentum", "weight_scale", "centred", "seed"],
    ),
    ("Penalties", &["weight_decay", "motif_penalty", "sparsity", "sparsity_strength"]),
    (
        "Sampling during training",
        &["sampler", "gibbs_steps", "chains", "temperatures", "mean_field", "sample_inputs"],
    ),
    ("Gaussian units", &["sigma", "learn_sigma"]),
    ("DRBM and SSBE", &["objective", "alpha", "representation", "subset_size", "independence"]),
    ("When to stop", &["holdout", "contiguous", "keep", "theta", "patience"]),
    ("Preparing the data", &["scale", "patch_size", "patch_count"]),
];

/// The flags that `-h` shows, beside the arguments that a command requires.
const EVERYDAY: [&str; 22] = [
    "out",
    "resume",
    "goal",
    "hidden",
    "epochs",
    "label_column",
    "id",
    "split",
    "test",
    "scores",
    "count",
    "given",
    "completions",
    "estimator",
    "max_size",
    "svm",
    "balanced",
    "dropout",
    "quick",
    "variants",
    "shard",
    "mirror",
];

/// The program's arguments, with their help laid out.
pub fn command() -> Command {
    Cli::command().mut_subcommand("train", |train| train.mut_args(grouped)).mut_subcommands(brief)
}

fn grouped(flag: Arg) -> Arg {
    match GROUPS.iter().find(|(_, flags)| flags.contains(&flag.get_id().as_str())) {
        Some((heading, _)) => flag.help_heading(heading),
        None => flag,
    }
}

/// Leaves `-h` with the first sentence about each everyday flag.
fn brief(command: Command) -> Command {
    command.mut_subcommands(brief).mut_args(|flag| {
        let whole = flag.get_help().map(ToString::to_string).unwrap_or_default();
        let first = whole.split_once(". ").map_or(&*whole, |(first, _)| first).to_owned();
        let is_shown = flag.is_positional() || EVERYDAY.contains(&flag.get_id().as_str());
        flag.help(first).long_help(whole).hide_short_help(!is_shown)
    })
}
