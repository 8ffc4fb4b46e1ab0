//! Telling each column's type from the training rows.

use super::{
    Code, Coding, Scheme,
    category::{Category, MOST_STATES},
    quantity::Quantity,
};
use crate::{
    ColumnKind, DataError, Dataset, Problem, columns::column_title, kind_at, summary::tally,
};

/// More whole numbers than this are probably counts, and not codes.
const MOST_CODES: usize = 5;

impl Coding {
    /// The coding of the `training` rows, or none if their values can go to the model as they are.
    /// A category also knows the levels of the `whole` data, of which those rows are a part.
    pub fn fit(
        scheme: Scheme,
        training: &Dataset,
        whole: &Dataset,
    ) -> Result<Option<Self>, DataError> {
        if scheme == Scheme::Plain && !whole.kinds().iter().any(ColumnKind::is_category) {
            return Ok(None);
        }
        let counts = training.multiplicities();
        let letters = whole.alphabet().map_or(0, |alphabet| alphabet.letters().len());
        let fit = |column: usize| {
            let kind = kind_at(whole.kinds(), column);
            if scheme == Scheme::Plain && !kind.is_category() {
                return Ok(Code::Scaled);
            }
            let counted =
                (0..training.rows()).map(|row| (training.value(row, column), counts[row]));
            let others = (0..whole.rows()).map(|row| (whole.value(row, column), 0.0));
            // Any letter can stand anywhere in a sequence, whether or not one has yet.
            let others = others.chain((0..letters).map(|letter| (letter as f64, 0.0)));
            let title = || column_title(whole.columns(), column);
            code(scheme, kind, &tally(counted.chain(others)), title)
        };
        let codes = (0..whole.width()).map(fit).collect::<Result<Vec<Code>, Problem>>();
        Ok(Some(Self::new(scheme, codes.map_err(|problem| problem.of(whole.name()))?)))
    }
}

fn code(
    scheme: Scheme,
    kind: &ColumnKind,
    tally: &[(f64, f64)],
    title: impl Fn() -> String,
) -> Result<Code, Problem> {
    let (values, rows) = (tally.len(), tally.iter().map(|(_, count)| count).sum::<f64>());
    let is_whole = tally.iter().all(|(value, _)| value.fract() == 0.0);
    // Whole numbers are taken for categories if they are few, and repeat.
    let most_levels = if rows >= 1000.0 { 20 } else { 10 };
    let is_few = values <= most_levels && 2.0 * values as f64 <= rows;
    let is_quantity = match kind {
        _ if values == 0 => return Err(Problem::EmptyColumn(title())),
        ColumnKind::Number if scheme == Scheme::Potts && !is_whole && values > MOST_STATES => {
            return Err(Problem::NotCategorical { column: title(), values });
        }
        ColumnKind::Numeric if scheme == Scheme::Potts => {
            return Err(Problem::NotCategorical { column: title(), values });
        }
        ColumnKind::Number => scheme == Scheme::Mixed && values > 2 && !(is_whole && is_few),
        ColumnKind::Numeric => true,
        ColumnKind::Categorical | ColumnKind::Flag(_) | ColumnKind::Text(_) => false,
    };
    Ok(match is_quantity.then(|| Quantity::fit(tally)).flatten() {
        Some(quantity) => Code::Quantity(quantity),
        None => Code::Category(Category::fit(tally, !kind.is_category() && values > MOST_CODES)),
    })
}
