//! What the commands share.

use std::path::Path;

use harmonium::Backend;
use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::{console::Console, failure::Failure};

/// What every command is given beside its own arguments.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub backend: Backend,
    pub console: &'a Console,
}

/// A result's JSON, with the path of what was written.
pub fn with_out(result: &impl Serialize, out: Option<&Path>) -> Value {
    let mut object = json!(result);
    object["out"] = json!(out.map(Path::to_string_lossy));
    object
}

/// Refuses an output of an unknown type before the work, and not after it.
pub fn require_extension(out: &Path, allowed: &[&str]) -> Result<(), Failure> {
    if allowed.iter().any(|allowed| {
        out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(allowed))
    }) {
        return Ok(());
    }
    Err(Failure::Usage(format!(
        "{}: the name must end in .{}",
        out.display(),
        allowed.join(" or .")
    )))
}
