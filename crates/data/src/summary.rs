//! What is remembered of each column of the training rows.

use crate::{Dataset, kind_at, scaling::moments};

/// One column, in the user's own units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColumnSummary {
    /// Its mean, or a category's commonest level.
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
    /// The summary of the known values of data that has rows.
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
                let mean = finite(match &data.fill {
                    Some(fill) => fill[column],
                    None if kind_at(data.kinds(), column).is_category() => {
                        let values = (0..data.rows()).map(|row| data.value(row, column));
                        commonest(values.zip(data.multiplicities()))
                    }
                    None => mean,
                });
                ColumnSummary {
                    mean,
                    deviation: finite(deviation),
                    least,
                    greatest,
                    has_middle: has_middle[column],
                }
            });
        Self { rows: data.counted_rows(), columns: columns.collect() }
    }
}

/// Each different value, in ascending order, with the sum of its weights. Blanks are left out.
pub(crate) fn tally(weighted: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
    // Adding zero takes the sign off −0.
    let known =
        weighted.filter(|(value, _)| value.is_finite()).map(|(x, weight)| (x + 0.0, weight));
    let mut known = Vec::from_iter(known);
    known.sort_by(|a, b| a.0.total_cmp(&b.0));
    let sum = |equal: &[(f64, f64)]| (equal[0].0, equal.iter().map(|(_, weight)| weight).sum());
    known.chunk_by(|a, b| a.0 == b.0).map(sum).collect()
}

/// The value with the most weight.
pub(crate) fn commonest(weighted: impl Iterator<Item = (f64, f64)>) -> f64 {
    let most = tally(weighted).into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1));
    most.map_or(f64::NAN, |(value, _)| value)
}
