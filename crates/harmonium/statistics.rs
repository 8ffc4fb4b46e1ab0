//! Means, their spread, and the rows that they are measured on.

use burn::Tensor;
use harmonium_kernels::{Stream, column_sums, matrix, on_worker, to_vec};
use harmonium_models::{Examples, Layer, States};

/// The most rows on which a layer is measured, in training and in reports.
pub const MEASURED_ROWS: usize = 10_000;

/// At most `count` of the rows, the same ones every time.
pub fn fixed_sample(examples: &Examples, count: usize) -> Examples {
    examples.select(Stream::new(0).named("monitor").subset(count, examples.rows()))
}

/// Each unit's mean probability of being on.
pub fn activity(layer: &dyn Layer, rows: &Examples) -> Vec<f32> {
    on_worker(|| {
        let sums = rows.chunks().map(|chunk| column_sums(layer.encode(chunk.inputs)));
        sums.reduce(|sum, part| sum + part)
            .map(|sum| to_vec(sum / rows.rows() as f32))
            .unwrap_or_default()
    })
}

/// Rows as states that the units can take, and whether that changed any.
pub fn observed(rows: Tensor<2>, states: &States, stream: Stream) -> (Tensor<2>, bool) {
    let (shape, device, mut values) = (rows.dims(), rows.device(), to_vec(rows));
    let rows = values.chunks_exact_mut(shape[1]);
    let has_changed = rows.fold(false, |any, row| states.observe(row, stream.named("bits")) | any);
    (matrix(values, shape, &device), has_changed)
}

/// The mean and its standard error.
pub fn mean_and_error(values: &[f64]) -> (f64, f64) {
    let (mean, deviation) = mean_and_deviation(values);
    (mean, deviation / (values.len() as f64).sqrt())
}

/// The mean and the sample standard deviation, which is 0 for one value.
pub fn mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let values = ndarray::ArrayView1::from(values);
    (values.mean().unwrap_or(f64::NAN), if values.len() > 1 { values.std(1.0) } else { 0.0 })
}
