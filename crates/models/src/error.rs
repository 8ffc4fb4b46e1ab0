//! What can go wrong with a model.

/// A setting that was refused, a run that failed, or saved tensors that do not fit.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum ModelError {
    #[error("{name} must be {rule}, not {value}")]
    Setting { name: &'static str, rule: &'static str, value: f64 },
    #[error(
        "training diverged in epoch {epoch}: the parameters grew without bound; lower `rate` from \
         {rate}"
    )]
    Diverged { epoch: usize, rate: f32 },
    #[error(
        "an exact sum would run over {states:.3e} states, and the limit is {limit}: use fewer \
         hidden units or another method"
    )]
    TooManyStates { states: f64, limit: usize },
    #[error("this model learns from labels, and the examples have none")]
    NoLabels,
    #[error("the saved types of a layer's units do not fit together")]
    Layout,
    #[error("the tensor `{0}` is absent")]
    AbsentTensor(String),
    #[error("the tensor `{name}` has shape {found:?}, where {expected:?} is needed")]
    TensorShape { name: String, expected: Vec<usize>, found: Vec<usize> },
}

/// Refuses a setting unless `holds`.
pub(crate) fn require(
    holds: bool,
    name: &'static str,
    rule: &'static str,
    value: impl Into<f64>,
) -> Result<(), ModelError> {
    // Going through text keeps an f32 such as 0.1 from being shown as 0.10000000149.
    let shown = |value: f64| (value as f32).to_string().parse().unwrap_or(value);
    if holds { Ok(()) } else { Err(ModelError::Setting { name, rule, value: shown(value.into()) }) }
}

/// Refuses a count of zero.
pub(crate) fn require_some(count: usize, name: &'static str) -> Result<(), ModelError> {
    require(count > 0, name, "at least 1", 0)
}

/// Refuses a negative or non-finite strength.
pub(crate) fn require_strength(value: f32, name: &'static str) -> Result<(), ModelError> {
    require(value.is_finite() && value >= 0.0, name, "zero or more", value)
}
