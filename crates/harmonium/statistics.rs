//! Means and their spread.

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
