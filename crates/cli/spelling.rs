//! The library's names for settings, spelt as flags.
//!
//! A library message writes a setting between backticks, as `rate` or `missing = drop`.

use clap::{Command, CommandFactory};

use crate::cli::args::Cli;

/// The message with `--rate` and `--missing drop` in their place.
pub fn with_flags(message: &str) -> String {
    let (mut spelt, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once('`') {
        spelt += before;
        match after.split_once('`').filter(|(quoted, _)| is_setting(quoted)) {
            Some((setting, tail)) => {
                spelt += &format!("--{}", setting.replace(" = ", " "));
                rest = tail;
            }
            None => {
                spelt.push('`');
                rest = after;
            }
        }
    }
    spelt + rest
}

fn is_setting(quoted: &str) -> bool {
    let name = quoted.split_once(" = ").map_or(quoted, |(name, _)| name);
    let takes =
        |command: &Command| command.get_arguments().any(|flag| flag.get_long() == Some(name));
    Cli::command().get_subcommands().any(takes)
}
