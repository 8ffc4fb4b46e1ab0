//! `harmonium._native`: the library's types, as Python objects. The estimators are written in
//! Python, on top of these. Settings come in as JSON, and summaries go out as JSON.

#![cfg(feature = "extension")]

mod errors;
mod model;
mod rows;
mod training;
mod worker;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        model::{Model, Samples},
        rows::{Rows, class_names, compare},
        training::{Pieces, train},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the program, and gives its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| harmonium::cli::main(arguments))
    }
}
