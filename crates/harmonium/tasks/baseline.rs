//! Independent units: the likelihood that a model must beat.

use harmonium_models::States;

pub struct Baseline {
    states: States,
    /// The mean of each value that the bottom layer takes.
    pub means: Vec<f64>,
    /// For each, ln p(x) as a polynomial in x − mean.
    polynomials: Vec<[f64; 3]>,
}

impl Baseline {
    /// Units with these states, fitted to so many rows with these means and variances.
    pub fn new(states: States, (means, variances): (Vec<f64>, Vec<f64>), rows: usize) -> Self {
        let fit =
            |column: usize| states.independent(column, means[column], variances[column], rows);
        Self { polynomials: (0..means.len()).map(fit).collect(), means, states }
    }

    /// The log-likelihood of the known values of one row.
    pub fn score(&self, row: ndarray::ArrayView1<'_, f32>) -> f64 {
        let mut row = row.to_vec();
        self.states.blank_unused(&mut row);
        let term = |((&value, mean), [constant, slope, curvature]): ((&f32, &f64), &[f64; 3])| {
            let gap = f64::from(value) - mean;
            if value.is_nan() { 0.0 } else { constant + gap * (slope + gap * curvature) }
        };
        row.iter().zip(&self.means).zip(&self.polynomials).map(term).sum()
    }
}
