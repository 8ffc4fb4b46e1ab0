//! The library's errors as Python's exceptions, and settings from JSON.

use harmonium::{Error, Problem};
use pyo3::{
    exceptions::{PyMemoryError, PyRuntimeError, PyValueError},
    prelude::*,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// The exception for an error, with its settings spelt as parameters.
pub fn exception(py: Python<'_>, error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let spell = |message: String| py.import("harmonium._words")?.call_method1("spelt", (message,));
    let message = match spell(error.to_string()) {
        Ok(message) => message.to_string(),
        Err(failure) => return failure,
    };
    match error {
        Error::Data(error) => match error.problem {
            Problem::Io(cause) | Problem::Unwritable(cause) => {
                std::io::Error::new(cause.kind(), message).into()
            }
            Problem::NotFound => std::io::Error::new(std::io::ErrorKind::NotFound, message).into(),
            _ => PyValueError::new_err(message),
        },
        Error::TooLarge { .. } => PyMemoryError::new_err(message),
        Error::Device(_) => PyRuntimeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// Settings from a JSON object. A fault names its key.
pub fn settings<T: DeserializeOwned>(py: Python<'_>, text: &str) -> PyResult<T> {
    let invalid = |cause: serde_json::Error| PyValueError::new_err(cause.to_string());
    let all: Map<String, Value> = serde_json::from_str(text).map_err(invalid)?;
    for (key, value) in &all {
        if let Err(cause) = serde_json::from_value::<T>(json!({key: value})) {
            let name = py.import("harmonium._words")?.call_method1("parameter", (key,))?;
            return Err(refusal(&name.to_string(), &cause));
        }
    }
    serde_json::from_value(all.into()).map_err(invalid)
}

/// One of an enum's variants, by its name.
pub fn choice<T: DeserializeOwned>(parameter: &str, name: &str) -> PyResult<T> {
    serde_json::from_value(name.into()).map_err(|cause| refusal(parameter, &cause))
}

/// Why a parameter's value is refused, without the names of Rust's types.
fn refusal(parameter: &str, cause: &serde_json::Error) -> PyErr {
    const WHOLE: &str = "a whole number from 0";
    let words = [("`", "'"), ("usize", WHOLE), ("u64", WHOLE), ("f64", "a number")];
    let cause = words.iter().fold(cause.to_string(), |text, (from, to)| text.replace(from, to));
    PyValueError::new_err(format!("{parameter}: {cause}"))
}
