//! Independent units: the likelihood that a model must beat.

use harmonium_data::{Scaling, Summary};
use harmonium_models::States;

pub struct Baseline {
    /// Each scaled column's mean.
    pub means: Vec<f64>,
    /// For each column, ln p(x) as a polynomial in x − mean.
    polynomials: Vec<[f64; 3]>,
}

impl Baseline {
    /// Units with these states, fitted to the rows that `summary` describes.
    pub fn new(states: &States, summary: &Summary, scaling: &Scaling) -> Self {
        let fit = |(place, column): (usize, &harmonium_data::ColumnSummary)| {
            let mean = f64::from(scaling.apply_to_value(place, column.mean));
            let variance = (column.deviation * scaling.factors[place]).powi(2);
            (mean, states.independent(mean, variance, summary.rows))
        };
        let (means, polynomials) = summary.columns.iter().enumerate().map(fit).unzip();
        Self { means, polynomials }
    }

    /// The log-likelihood of one scaled row.
    pub fn score(&self, row: ndarray::ArrayView1<'_, f32>) -> f64 {
        let term = |((&value, mean), [constant, slope, curvature]): ((&f32, &f64), &[f64; 3])| {
            let gap = f64::from(value) - mean;
            constant + gap * (slope + gap * curvature)
        };
        row.iter().zip(&self.means).zip(&self.polynomials).map(term).sum()
    }
}
