//! Training: all at once, or in pieces.

use std::ops::ControlFlow;

use harmonium::{Event, Training};
use pyo3::prelude::*;
use serde_json::json;

use crate::{
    errors::{self, choice, exception},
    model::Model,
    rows::Rows,
    worker::{run, run_aloud},
};

/// Trains a model of a kind or, if `start` is a model, fine-tunes that.
#[pyfunction]
pub fn train(
    start: &Bound<'_, PyAny>,
    settings: &str,
    device: &str,
    rows: &Rows,
    listener: &Bound<'_, PyAny>,
) -> PyResult<Model> {
    let py = start.py();
    let start = match start.cast::<Model>() {
        Ok(model) => Ok(*model.get().0.clone()),
        Err(_) => Err(choice("kind", &start.extract::<String>()?)?),
    };
    let (settings, backend) = (errors::settings(py, settings)?, choice("device", device)?);
    let rows = rows.0.clone();
    run_aloud(py, Some(listener), move |voice| {
        let training = match start {
            Ok(model) => Training::fine_tune(model, settings),
            Err(kind) => Training::new(kind, settings),
        };
        let training = training.backend(backend).observe(|event| {
            match event {
                Event::Notice(text) => voice.say("notice", text),
                Event::Warning(text) => voice.say("warning", text),
                Event::Epoch { measures, .. } => voice.say("epoch", json!(measures).to_string()),
                _ => {}
            }
            ControlFlow::Continue(())
        });
        training.run(&rows).map(Model::from)
    })
}

/// A model that is being trained in pieces. Each piece gives a new one, so an interrupt loses
/// nothing.
#[pyclass(frozen, module = "harmonium._native")]
pub struct Pieces(Box<harmonium::Pieces>);

#[pymethods]
impl Pieces {
    #[new]
    fn new(
        py: Python<'_>,
        kind: &str,
        settings: &str,
        device: &str,
        classes: Option<Vec<String>>,
    ) -> PyResult<Self> {
        let pieces = harmonium::Pieces::new(choice("kind", kind)?, errors::settings(py, settings)?);
        let pieces =
            pieces.map_err(|error| exception(py, error))?.backend(choice("device", device)?);
        Ok(Self(classes.into_iter().fold(pieces, harmonium::Pieces::classes).into()))
    }

    #[staticmethod]
    fn resume(py: Python<'_>, model: &Model) -> PyResult<Self> {
        let pieces =
            harmonium::Pieces::resume(*model.0.clone()).map_err(|error| exception(py, error))?;
        Ok(Self(pieces.into()))
    }

    /// These pieces after one more, and any warning about it.
    fn after(&self, py: Python<'_>, piece: &Rows) -> PyResult<(Self, Option<String>)> {
        let (mut pieces, piece) = (self.0.clone(), piece.0.clone());
        run(py, move || {
            pieces.partial_fit(&piece)?;
            let warning = pieces.warning(&piece);
            Ok((Self(pieces), warning))
        })
    }

    fn model(&self, py: Python<'_>) -> PyResult<Model> {
        let pieces = self.0.clone();
        run(py, move || pieces.model().map(Model::from))
    }
}
