//! What is remembered of each column of the training rows.

use crate::{Dataset, scaling::moments};

/// One column, in the user's own units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColumnSummary {
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub deviation: f64,
    /// Its least value.
    pub least: f64,
    /// Its greatest value.
    pub greatest: f64,
    /// Whether any value lies between those two, as none does in a column of bits.
    pub has_middle: bool,
}

/// The training rows, column by column.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// The number of rows.
    pub rows: usize,
    /// Each column.
    pub columns: Vec<ColumnSummary>,
}

impl Summary {
    /// The summary of data that has rows, and no missing value.
    pub fn of(data: &Dataset) -> Self {
        let (ranges, mut has_middle) = (data.ranges(), vec![false; data.width()]);
        data.for_rows(0..data.rows(), |values| {
            for ((found, &[least, greatest]), &value) in
                has_middle.iter_mut().zip(&ranges).zip(values)
            {
                *found |= (least < value) & (value < greatest);
            }
        });
        let finite = |value: f64| if value.is_finite() { value } else { f64::MAX };
        let columns =
            moments(data, false).into_iter().enumerate().map(|(column, (mean, deviation))| {
                let [least, greatest] = ranges[column].map(finite);
                // With the very means that filled its gaps, the same file reads the same again.
                let mean = finite(data.fill.as_ref().map_or(mean, |fill| fill[column]));
                ColumnSummary {
                    mean,
                    deviation: finite(deviation),
                    least,
                    greatest,
                    has_middle: has_middle[column],
                }
            });
        Self { rows: data.rows(), columns: columns.collect() }
    }
}
