//! Means, their spread, and the rows that they are measured on.

use burn::Tensor;
use harmonium_data::Dataset;
use harmonium_kernels::{Stream, column_sums, matrix, on_worker, to_vec};
use harmonium_models::{Effort, Examples, Layer, States};

/// The most rows on which a layer is measured, in training and in reports.
pub const MEASURED_ROWS: usize = 10_000;

/// At most `count` rows of equal weight that stand for all, the same ones every time.
pub fn fixed_sample(examples: &Examples, count: usize) -> Examples {
    let examples = examples.thinned(Stream::new(0));
    examples.select(Stream::new(0).named("monitor").subset(count, examples.rows()))
}

/// The rows with any blanks drawn by `layer`. That is slow, so of such rows it takes at most 2,000.
pub fn completed(layer: &dyn Layer, rows: &Examples) -> Examples {
    let inference = rows.inference(Effort::QUICK.chains(1), Stream::new(0));
    let Some((rbm, inference)) = layer.generative().zip(inference) else { return rows.clone() };
    let most = ((1 << 23) / rows.width()).clamp(100, 2000);
    Examples::new(on_worker(|| rbm.complete(fixed_sample(rows, most).all().inputs, &inference)))
}

/// Each unit's mean feature.
pub fn activity(layer: &dyn Layer, rows: &Examples) -> Vec<f32> {
    let rows = completed(layer, rows);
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

/// The mean of a value for each row of `data`, by their weights, and its standard error.
pub fn mean_and_error(values: &[f64], data: &Dataset) -> (f64, f64) {
    let weights = data.multiplicities();
    let average = |term: &dyn Fn(f64) -> f64| {
        let counted = values.iter().zip(&weights).filter(|&(_, &weight)| weight > 0.0);
        counted.map(|(&value, weight)| weight * term(value)).sum::<f64>()
            / weights.iter().sum::<f64>()
    };
    let mean = average(&|value| value);
    let variance = average(&|value| (value - mean).powi(2));
    (mean, (variance / (data.effective_rows() - 1.0).max(1.0)).sqrt())
}

/// The mean and the sample standard deviation, which is 0 for one value.
pub fn mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let values = ndarray::ArrayView1::from(values);
    (values.mean().unwrap_or(f64::NAN), if values.len() > 1 { values.std(1.0) } else { 0.0 })
}
