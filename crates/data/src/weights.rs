//! How much each row counts.

use crate::{DataError, Dataset, Problem};

/// Whole weights are counts of rows if they add up to at most this many, or to ten for each row.
const MOST_REPEATS: f64 = 1e6;

#[derive(Clone, Debug)]
pub struct Weights {
    values: Vec<f64>,
    /// Whether a row stands for so many rows. Otherwise only the weights' proportions matter.
    are_counts: bool,
}

impl Weights {
    pub fn new(values: Vec<f64>) -> Result<Self, Problem> {
        if let Some(row) = values.iter().position(|weight| !(0.0..1e300).contains(weight)) {
            return Err(Problem::Weight(row + 1));
        }
        let total: f64 = values.iter().sum();
        let is_few = total <= MOST_REPEATS.max(10.0 * values.len() as f64);
        let are_counts = is_few && values.iter().all(|weight| weight.fract() == 0.0);
        Ok(Self { values, are_counts })
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self { values: rows.iter().map(|&row| self.values[row]).collect(), ..*self }
    }
}

impl Dataset {
    /// The same rows, each counting as much as its weight.
    ///
    /// Whole numbers act as so many copies of each row, up to a million rows in all or ten times as
    /// many as there are. Other weights matter only in proportion to one another.
    pub fn with_weights(
        mut self,
        weights: impl IntoIterator<Item: Into<f64>>,
    ) -> Result<Self, DataError> {
        let weights = Vec::from_iter(weights.into_iter().map(Into::into));
        if weights.len() != self.rows() {
            let problem = Problem::WeightCount { rows: self.rows(), weights: weights.len() };
            return Err(problem.of(&self.name));
        }
        self.weights = Some(Weights::new(weights).map_err(|problem| problem.of(&self.name))?);
        self.check_rows().map(|()| self)
    }

    /// Each row's weight, if the rows have any.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_ref().map(|weights| &weights.values[..])
    }

    /// The weights, if they are counts of rows.
    #[doc(hidden)]
    pub fn counts(&self) -> Option<&[f64]> {
        self.weights().filter(|_| self.weights.as_ref().is_some_and(|weights| weights.are_counts))
    }

    /// The number of rows that each one stands for: its count, or its weight over the mean weight.
    #[doc(hidden)]
    pub fn multiplicities(&self) -> Vec<f64> {
        match (self.counts(), self.weights()) {
            (Some(counts), _) => counts.to_vec(),
            (None, Some(weights)) => {
                let mean = weights.iter().sum::<f64>() / weights.len() as f64;
                weights.iter().map(|weight| weight / mean).collect()
            }
            (None, None) => vec![1.0; self.rows()],
        }
    }

    /// The number of rows that they all stand for.
    #[doc(hidden)]
    pub fn counted_rows(&self) -> usize {
        self.counts().map_or(self.rows(), |counts| counts.iter().sum::<f64>() as usize)
    }

    /// The number of unweighted rows whose mean would be as precise as that of these.
    #[doc(hidden)]
    pub fn effective_rows(&self) -> f64 {
        let squares = || self.multiplicities().iter().map(|weight| weight * weight).sum::<f64>();
        match self.counts() {
            Some(counts) => counts.iter().sum(),
            None => (self.rows() as f64).powi(2) / squares(),
        }
    }

    /// The rows whose weight is not zero.
    #[doc(hidden)]
    pub fn without_zero_weights(&self) -> Self {
        let counts = |row: &usize| self.weights().is_none_or(|weights| weights[*row] > 0.0);
        self.select(&Vec::from_iter((0..self.rows()).filter(counts)))
    }
}
