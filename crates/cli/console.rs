//! Results go to standard output. Progress and notices go to standard error.

use std::{
    fmt::Display,
    io::{self, Write},
    sync::{
        Mutex, MutexGuard, PoisonError,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use harmonium::Event;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};

use crate::cli::{failure::Failure, spelling::with_flags, text};

pub struct Console {
    pub json: bool,
    quiet: bool,
    said: Mutex<Said>,
}

/// What a person has been told, which a program that reads the JSON is told too.
#[derive(Default)]
struct Said {
    notices: Vec<String>,
    warnings: Vec<String>,
}

impl Console {
    pub fn new(json: bool, quiet: bool) -> Self {
        Self { json, quiet, said: Mutex::default() }
    }

    fn said(&self) -> MutexGuard<'_, Said> {
        self.said.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Prints a command's result, as a JSON object or as text.
    pub fn result(&self, mut object: Value, text: impl Display) -> Result<(), Failure> {
        let output = if self.json {
            let said = self.said();
            (object["notices"], object["warnings"]) = (json!(said.notices), json!(said.warnings));
            object.to_string()
        } else {
            text.to_string()
        };
        Ok(writeln!(io::stdout().lock(), "{}", output.trim_end())?)
    }

    /// Whether figures beside the main result reach the user, as progress or in the JSON.
    pub fn shows_asides(&self) -> bool {
        self.json || !self.quiet
    }

    pub fn progress(&self, text: &str) {
        if !self.quiet {
            // Nothing can be done about a closed standard error.
            let _ = writeln!(io::stderr(), "{text}");
        }
    }

    pub fn notice(&self, text: &str) {
        let text = with_flags(text);
        self.progress(&text);
        self.said().notices.push(text);
    }

    pub fn warning(&self, text: &str) {
        let text = with_flags(text);
        let _ = writeln!(io::stderr(), "warning: {text}");
        self.said().warnings.push(text);
    }

    /// Passes on what a result has to say.
    pub fn relay(&self, notices: &[String], warnings: &[String]) {
        notices.iter().for_each(|notice| self.notice(notice));
        warnings.iter().for_each(|warning| self.warning(warning));
    }

    pub fn error(&self, failure: &Failure) {
        let _ = writeln!(io::stderr(), "error: {}", with_flags(&failure.to_string()));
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

    /// Shows that `work` is going on: by a spinner on a terminal, and otherwise by a line now and
    /// then.
    pub fn during<T>(&self, what: &'static str, work: impl FnOnce() -> T) -> T {
        let spinner = self.bar("{spinner} {msg} {elapsed}").with_message(what);
        spinner.enable_steady_tick(Duration::from_millis(120));
        let (is_hidden, (working, ended)) = (spinner.is_hidden(), mpsc::channel::<()>());
        let report = move || {
            let mut seconds = 0;
            // The gaps double from 5 seconds up to a minute.
            let gap = |seconds: u64| seconds.clamp(5, 60);
            while is_hidden
                && ended.recv_timeout(Duration::from_secs(gap(seconds)))
                    == Err(RecvTimeoutError::Timeout)
            {
                seconds += gap(seconds);
                self.progress(&format!("still {what} after {seconds} s"));
            }
        };
        let outcome = thread::scope(|scope| {
            // Without a thread to spare, the work goes on in silence.
            let _ = thread::Builder::new().spawn_scoped(scope, report);
            let _working = working;
            work()
        });
        spinner.finish_and_clear();
        outcome
    }

    /// Shows training: a bar on a terminal, and otherwise a line each second or so.
    pub fn observer(&self) -> impl FnMut(Event<'_>) {
        let (mut bar, mut last_line) = (ProgressBar::hidden(), None::<Instant>);
        move |event| match event {
            Event::Progress(text) => {
                bar.finish_and_clear();
                self.progress(text);
            }
            Event::Notice(text) => {
                bar.finish_and_clear();
                self.notice(text);
            }
            Event::Warning(text) => bar.suspend(|| self.warning(text)),
            Event::Layer { number, epochs, done, .. } => {
                bar = self
                    .bar("{prefix} {wide_bar} {pos}/{len} {msg}")
                    .with_prefix(format!("layer {number}"))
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
                    self.progress(&format!(
                        "{}, epoch {} of {}: {}",
                        bar.prefix(),
                        measures.epoch,
                        bar.length().unwrap_or(0),
                        text::measures(measures)
                    ));
                    last_line = Some(Instant::now());
                }
            }
        }
    }
}
