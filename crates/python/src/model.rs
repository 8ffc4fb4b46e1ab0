//! A trained model, and what it does.

use std::path::PathBuf;

use harmonium::{
    Dataset, ImputeSettings, Loader, ProfileSettings, SampleSettings, ScoreSettings,
    ndarray::Array2,
};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::{exceptions::PyValueError, prelude::*};
use safetensors::{Dtype, SafeTensors};
use serde_json::json;

use crate::{errors::choice, rows::Rows, worker::run};

/// Whether a tensor holds doubles, its shape, and its bytes.
type RawTensor = (bool, Vec<usize>, Vec<u8>);

/// Hands a matrix to NumPy without a copy.
fn to_numpy<T: numpy::Element + Clone>(
    py: Python<'_>,
    matrix: Array2<T>,
) -> PyResult<Bound<'_, PyArray2<T>>> {
    let shape = matrix.dim();
    let matrix =
        if matrix.is_standard_layout() { matrix } else { matrix.as_standard_layout().into_owned() };
    PyArray1::from_vec(py, matrix.into_raw_vec_and_offset().0).reshape(shape)
}

/// Rows that a model has drawn or completed.
#[pyclass(frozen, module = "harmonium._native")]
pub struct Samples(harmonium::Samples);

#[pymethods]
impl Samples {
    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        to_numpy(py, self.0.rows.clone())
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings.clone()
    }
}

/// It is boxed because Burn's device needs more alignment than Python's objects have.
#[pyclass(frozen, module = "harmonium._native")]
pub struct Model(pub Box<harmonium::Model>);

const _: () = assert!(align_of::<Samples>() <= 16 && align_of::<Rows>() <= 16);

impl From<harmonium::Model> for Model {
    fn from(model: harmonium::Model) -> Self {
        Self(Box::new(model))
    }
}

impl Model {
    /// The result of a job on some rows.
    fn on<T: Send + 'static>(
        &self,
        py: Python<'_>,
        rows: &Rows,
        job: impl FnOnce(&harmonium::Model, &Dataset) -> harmonium::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (model, rows) = (self.0.clone(), rows.0.clone());
        run(py, move || job(&model, &rows))
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, content: &[u8], device: &str) -> PyResult<Self> {
        let (loader, content) =
            (Loader::default().backend(choice("device", device)?), content.to_vec());
        run(py, move || loader.load_bytes(&content).map(Self::from))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, device: &str) -> PyResult<Self> {
        let loader = Loader::default().backend(choice("device", device)?);
        run(py, move || loader.load(path).map(Self::from))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let model = self.0.clone();
        run(py, move || model.save(path))
    }

    fn content(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let model = self.0.clone();
        run(py, move || model.to_bytes())
    }

    /// The tensor of this name in the model's file, if there is one.
    fn tensor(&self, py: Python<'_>, name: &str) -> PyResult<Option<RawTensor>> {
        let content = self.content(py)?;
        let file = SafeTensors::deserialize(&content)
            .map_err(|cause| PyValueError::new_err(cause.to_string()))?;
        let found = file.tensor(name).ok();
        Ok(found.map(|view| (view.dtype() == Dtype::F64, view.shape().into(), view.data().into())))
    }

    /// What `inspect` says as JSON, and the kinds of the columns.
    fn describe(&self) -> String {
        let mut description = json!(self.0.describe());
        description["features"] = json!(self.0.feature_count().ok());
        description["kinds"] = json!(self.0.kinds());
        description["letters"] =
            json!(harmonium::Alphabet::of(self.0.kinds()).map(|own| own.letters()));
        description.to_string()
    }

    /// Warnings about rows that are unlike the training rows.
    fn doubts(&self, py: Python<'_>, rows: &Rows) -> PyResult<Vec<String>> {
        self.on(py, rows, |model, rows| {
            Ok(model.unknown_levels(rows).into_iter().chain(model.range_warning(rows)).collect())
        })
    }

    fn encode<'py>(&self, py: Python<'py>, rows: &Rows) -> PyResult<Bound<'py, PyArray2<f32>>> {
        to_numpy(py, self.on(py, rows, harmonium::Model::encode)?)
    }

    fn class_scores<'py>(
        &self,
        py: Python<'py>,
        rows: &Rows,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        to_numpy(py, self.on(py, rows, harmonium::Model::predict)?.scores)
    }

    /// The summary as JSON, and each row's score.
    fn score<'py>(
        &self,
        py: Python<'py>,
        rows: &Rows,
        estimator: &str,
        runs: Option<usize>,
        steps: Option<usize>,
        seed: u64,
    ) -> PyResult<(String, Bound<'py, PyArray1<f64>>)> {
        let mut settings =
            ScoreSettings::default().estimator(choice("estimator", estimator)?).seed(seed);
        (settings.runs, settings.steps) = (runs, steps);
        let score = self.on(py, rows, move |model, rows| model.score(rows, &settings))?;
        Ok((json!(score).to_string(), PyArray1::from_vec(py, score.row_scores)))
    }

    #[pyo3(signature = (*, seed, count=None, steps=None, given=Vec::new(), start=None, label=None))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn sample(
        &self,
        py: Python<'_>,
        seed: u64,
        count: Option<usize>,
        steps: Option<usize>,
        given: Vec<(String, String)>,
        start: Option<&Rows>,
        label: Option<String>,
    ) -> PyResult<Samples> {
        let (model, mut settings) =
            (self.0.clone(), SampleSettings::default().given(given).seed(seed));
        (settings.count, settings.steps, settings.class) = (count, steps, label);
        settings.from = start.map(|rows| rows.0.clone());
        run(py, move || model.sample(&settings).map(Samples))
    }

    fn impute(
        &self,
        py: Python<'_>,
        rows: &Rows,
        draws: bool,
        steps: Option<usize>,
        seed: u64,
    ) -> PyResult<Samples> {
        let mut settings = ImputeSettings::default().seed(seed);
        (settings.completions, settings.steps) = (draws.then_some(1), steps);
        self.on(py, rows, move |model, rows| model.impute(rows, &settings).map(Samples))
    }

    /// The profile as JSON, with its summary and any warning.
    fn profile(
        &self,
        py: Python<'_>,
        rows: &Rows,
        max_size: Option<usize>,
        draws: Option<usize>,
        seed: u64,
    ) -> PyResult<(String, String, Option<String>)> {
        let mut settings = ProfileSettings::default().seed(seed);
        (settings.max_size, settings.draws) = (max_size, draws);
        let found = self.on(py, rows, move |model, rows| model.profile(rows, &settings))?;
        Ok((json!(found).to_string(), found.summary(), found.warning()))
    }

    fn couplings(&self, py: Python<'_>, rows: &Rows) -> PyResult<Vec<(usize, usize, f64)>> {
        let found = self.on(py, rows, harmonium::Model::couplings)?;
        Ok(found.pairs.iter().map(|pair| (pair.i, pair.j, pair.score)).collect())
    }

    fn mutations(&self, py: Python<'_>, rows: &Rows) -> PyResult<Vec<(String, f64)>> {
        let found = self.on(py, rows, harmonium::Model::mutations)?;
        Ok(found.mutants.iter().map(|mutant| (mutant.to_string(), mutant.score)).collect())
    }

    /// The findings, and the page.
    fn report(&self, py: Python<'_>, rows: Option<&Rows>) -> PyResult<(Vec<String>, String)> {
        let (model, rows) = (self.0.clone(), rows.map(|rows| rows.0.clone()));
        let report = run(py, move || model.report(rows.as_ref()))?;
        Ok((report.findings().into(), report.html()))
    }
}
