//! Data sets, from arrays, sparse matrices, files and sequences.

use std::path::PathBuf;

use harmonium::{Comparison, Dataset, Missing, ModelKind, ReadOptions};
use harmonium_data::ColumnKind;
use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::{
    errors::{choice, exception, settings},
    model::Model,
    worker::run,
};

/// A NumPy array's own memory, and a reference that keeps it alive.
struct Borrowed<T> {
    _array: Py<PyArray2<T>>,
    address: usize,
    length: usize,
}

impl<T> AsRef<[T]> for Borrowed<T> {
    #[allow(unsafe_code)]
    fn as_ref(&self) -> &[T] {
        // SAFETY: this was an aligned slice of the array, which NumPy neither frees nor resizes
        // while another reference to it lives. As for any routine that releases the GIL, the caller
        // is not to write to the array during the call, and nothing keeps a `Rows` after it.
        unsafe { std::slice::from_raw_parts(self.address as *const T, self.length) }
    }
}

/// The array as rows, if it has this type.
fn borrow<T>(array: &Bound<'_, PyAny>) -> Option<PyResult<Dataset>>
where
    T: numpy::Element + harmonium::Element + 'static,
{
    let array = array.cast::<PyArray2<T>>().ok().filter(|array| array.is_c_contiguous())?;
    let (view, width) = (array.try_readonly().ok()?, array.shape()[1]);
    let values = view.as_slice().ok()?;
    let (address, length) = (values.as_ptr().expose_provenance(), values.len());
    let values = Borrowed { _array: array.clone().unbind(), address, length };
    Some(run(array.py(), move || Ok(Dataset::from_shared(values, width)?)))
}

/// Rows of data. A blank among them is for the model to infer, or to refuse.
#[pyclass(frozen, module = "harmonium._native")]
pub struct Rows(pub Dataset);

#[pymethods]
impl Rows {
    #[staticmethod]
    fn dense(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let rows =
            borrow::<f32>(array).or_else(|| borrow::<u8>(array)).or_else(|| borrow::<f64>(array));
        let wrong = || {
            PyValueError::new_err("the array is not an aligned, C-ordered matrix of a known type")
        };
        Ok(Self(rows.ok_or_else(wrong)??.keeping_blanks()))
    }

    #[staticmethod]
    fn sparse(
        py: Python<'_>,
        shape: [usize; 2],
        rows: PyReadonlyArray1<'_, usize>,
        columns: PyReadonlyArray1<'_, usize>,
        values: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Self> {
        let places =
            rows.as_slice()?.iter().zip(columns.as_slice()?).map(|(&row, &column)| [row, column]);
        let entries = Vec::from_iter(places.zip(values.as_slice()?.iter().copied()));
        run(py, move || Ok(Self(Dataset::from_entries(shape, entries)?.keeping_blanks())))
    }

    /// Reads a file, or `content` in its place, as a model's training data was read or as a kind
    /// needs.
    #[staticmethod]
    #[pyo3(signature = (path, content, options, kind, model))]
    fn read(
        py: Python<'_>,
        path: PathBuf,
        content: Option<String>,
        options: &str,
        kind: &str,
        model: Option<&Model>,
    ) -> PyResult<Self> {
        let options = settings::<ReadOptions>(py, options)?.missing(Missing::Keep);
        let options = match model {
            Some(model) => model.0.read_options(options),
            None => choice::<ModelKind>("kind", kind)?.read_options(options),
        };
        run(py, move || {
            Ok(Self(match content {
                Some(content) => Dataset::from_reader(content.as_bytes(), &options)?,
                None => Dataset::open(path, &options)?,
            }))
        })
    }

    /// The same rows, with whatever else is known of them. `kinds` pairs columns with their JSON.
    #[pyo3(signature = (*, columns=None, kinds=Vec::new(), labels=None, weights=None, image_shape=None))]
    fn described(
        &self,
        py: Python<'_>,
        columns: Option<Vec<String>>,
        kinds: Vec<(usize, String)>,
        labels: Option<Vec<String>>,
        weights: Option<Vec<f64>>,
        image_shape: Option<&str>,
    ) -> PyResult<Self> {
        let kind = |(column, kind): (usize, String)| {
            Ok((column, serde_json::from_str::<ColumnKind>(&kind)?))
        };
        let kinds = kinds.into_iter().map(kind).collect::<serde_json::Result<Vec<_>>>();
        let kinds = kinds.map_err(|cause| PyValueError::new_err(cause.to_string()))?;
        let shape = image_shape.map(str::parse).transpose().map_err(PyValueError::new_err)?;
        let rows = self.0.clone();
        run(py, move || {
            let rows = columns.into_iter().try_fold(rows, Dataset::with_columns)?;
            let rows = kinds
                .into_iter()
                .try_fold(rows, |rows, (column, kind)| rows.with_kind(column, kind))?;
            let rows = labels.into_iter().try_fold(rows, Dataset::with_labels)?;
            let rows = weights.into_iter().try_fold(rows, Dataset::with_weights)?;
            Ok(Self(shape.into_iter().try_fold(rows, Dataset::with_image_shape)?))
        })
    }

    /// The warnings from reading them.
    fn warnings(&self) -> Vec<String> {
        self.0.warnings().into()
    }

    fn __len__(&self) -> usize {
        self.0.rows()
    }
}

/// What a model calls each of these classes.
#[pyfunction]
pub fn class_names(py: Python<'_>, classes: Vec<String>) -> PyResult<Vec<String>> {
    let named = || -> harmonium::Result<_> {
        let rows = Dataset::from_shared(vec![0u8; classes.len()], 1)?.with_labels(&classes)?;
        Ok(rows.labels()?.names().map(String::from).collect())
    };
    named().map_err(|error| exception(py, error))
}

/// The verdict on samples as JSON, and its page.
#[pyfunction]
pub fn compare(
    py: Python<'_>,
    data: &Rows,
    samples: &Rows,
    device: &str,
) -> PyResult<(String, String)> {
    let (data, samples, backend) = (data.0.clone(), samples.0.clone(), choice("device", device)?);
    run(py, move || {
        let found = Comparison::new(&data, &samples, backend)?;
        Ok((serde_json::json!(found).to_string(), found.report().html()))
    })
}
