//! Signs that a table holds something that is not data, or a slip.

use std::collections::HashMap;

use crate::{
    ColumnKind, Dataset,
    columns::{column_title, names_an_id},
    kind_at,
    kinds::plain_level,
    values::Values,
};

/// A warning for each.
pub fn about(data: &Dataset) -> Vec<String> {
    if data.image_shape().is_some() || matches!(*data.values, Values::Sparse(_)) {
        return Vec::new();
    }
    let ids = (0..data.width()).filter(|&column| is_an_id(data, column)).take(8).map(|column| {
        format!(
            "column {} looks like an id, but is used as a feature, and the rows' order can give \
             their labels away; see `id` and `ignore`",
            column_title(data.columns(), column)
        )
    });
    let total = ends_in_a_total(data)
        .then(|| "the last row is the sum of the others; if it is a total, remove it".to_owned());
    ids.chain(total).collect()
}

/// A warning for the first two levels of one column that are spelt almost alike. They are not
/// merged, since `Aa` and `aa` are different genotypes.
pub fn about_levels(data: &Dataset) -> Option<String> {
    (0..data.width()).find_map(|column| {
        let (mut seen, mut levels) = (HashMap::new(), data.levels(column)?.iter());
        let (first, second) =
            levels.find_map(|level| Some((seen.insert(plain_level(level), level)?, level)))?;
        Some(format!(
            "column {} has both {first:?} and {second:?}, which count as two levels; if they \
             mean the same, spell them alike",
            column_title(data.columns(), column)
        ))
    })
}

/// Whether a column is called an id, or counts the rows.
fn is_an_id(data: &Dataset, column: usize) -> bool {
    let name = data.columns().map_or("", |names| &names[column]);
    if *kind_at(&data.kinds, column) != ColumnKind::Number {
        return false;
    }
    let is_named = names_an_id(name);
    // Dropped rows leave gaps in a count, as they do in the places where rows are stored.
    let lead = |row: usize| data.value(row, column) - data.stored[row] as f64;
    let is_index = column == 0 && data.rows() >= 5 && [0.0, 1.0].contains(&lead(0));
    is_named || (is_index || data.rows() >= 10) && (1..data.rows()).all(|row| lead(row) == lead(0))
}

/// Whether at least half of the columns that are not all zero end in their own sum.
fn ends_in_a_total(data: &Dataset) -> bool {
    let Some(last) = data.rows().checked_sub(1).filter(|&last| last >= 4) else { return false };
    let (mut sums, mut terms) = (vec![0.0; data.width()], vec![0usize; data.width()]);
    data.for_rows(0..last, |values| {
        for ((sum, terms), &value) in sums.iter_mut().zip(&mut terms).zip(values) {
            if value.is_finite() && value != 0.0 {
                (*sum, *terms) = (*sum + value, *terms + 1);
            }
        }
    });
    // The cells may be rounded for show, where the total was taken before rounding.
    let is_total = |&column: &usize| {
        terms[column] >= 3
            && (data.value(last, column) - sums[column]).abs() < 2e-3 * sums[column].abs()
    };
    let totals = (0..data.width()).filter(is_total).count();
    totals > 0 && 2 * totals >= terms.iter().filter(|&&terms| terms > 0).count()
}
