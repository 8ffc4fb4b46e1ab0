//! Results go to standard output. Progress and notices go to standard error.

use std::{
    fmt::Display,
    io::{self, Write},
    time::{Duration, Instant},
};

use harmonium::Event;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::{Failure, text};

pub struct Console {
    pub json: bool,
    quiet: bool,
}

impl Console {
    pub fn new(json: bool, quiet: bool) -> Self {
        Self { json, quiet }
    }

    /// Prints a command's result, as JSON or as text.
    pub fn result(&self, json: &impl Serialize, text: impl Display) -> Result<(), Failure> {
        let output = if self.json {
            serde_json::to_string(json).map_err(io::Error::from)?
        } else {
            text.to_string()
        };
        Ok(writeln!(io::stdout().lock(), "{}", output.trim_end())?)
    }

    pub fn notice(&self, text: &str) {
        if !self.quiet {
            // Nothing can be done about a closed standard error.
            let _ = writeln!(io::stderr(), "{text}");
        }
    }

    pub fn warning(&self, text: &str) {
        let _ = writeln!(io::stderr(), "warning: {text}");
    }

    pub fn error(&self, failure: &Failure) {
        let _ = writeln!(io::stderr(), "error: {failure}");
    }

    /// A progress bar that is drawn only on a terminal, and clears itself when dropped.
    pub fn bar(&self, template: &str) -> ProgressBar {
        let target =
            if self.quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        ProgressBar::with_draw_target(None, target)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear)
    }

    /// Shows that something is going on while `work` runs.
    pub fn during<T>(&self, what: &'static str, work: impl FnOnce() -> T) -> T {
        let spinner = self.bar("{spinner} {msg} {elapsed}").with_message(what);
        spinner.enable_steady_tick(Duration::from_millis(120));
        let outcome = work();
        spinner.finish_and_clear();
        outcome
    }

    /// Shows training: a bar on a terminal, and otherwise a line each second or so.
    pub fn observer(&self) -> impl FnMut(Event<'_>) {
        let (mut bar, mut last_line) = (ProgressBar::hidden(), None::<Instant>);
        move |event| match event {
            Event::Notice(text) => {
                bar.finish_and_clear();
                self.notice(text);
            }
            Event::Warning(text) => bar.suspend(|| self.warning(text)),
            Event::Layer { layer, epochs, done, .. } => {
                bar = self
                    .bar("{prefix} {wide_bar} {pos}/{len} {msg}")
                    .with_prefix(format!("layer {layer}"))
                    .with_position(done as u64);
                bar.set_length(epochs as u64);
            }
            Event::Epoch { measures, .. } => {
                bar.set_position(measures.epoch as u64);
                bar.set_message(format!(
                    "AMI {:.1} nats, {} live units",
                    measures.ami_nats, measures.live_units
                ));
                if bar.is_hidden() && last_line.is_none_or(|time| time.elapsed().as_secs() >= 1) {
                    self.notice(&format!(
                        "{}, epoch {}: {}",
                        bar.prefix(),
                        measures.epoch,
                        text::measures(measures)
                    ));
                    last_line = Some(Instant::now());
                }
            }
            _ => {}
        }
    }
}
