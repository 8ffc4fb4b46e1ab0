//! Telling each column's type from the training rows.

use super::{
    Code, Coding, Scheme,
    category::{Category, MOST_STATES},
    quantity::Quantity,
};
use crate::{
    ColumnKind, DataError, Dataset, Problem, columns::column_title, error::list, kind_at,
    summary::tally,
};

/// The most whole numbers that are taken for categories: in any table, and in one of 1,000 rows.
const FEW: [usize; 2] = [10, 20];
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
        let fit = |column: usize| {
            let kind = kind_at(whole.kinds(), column);
            if scheme == Scheme::Plain && !kind.is_category() {
                return Ok(Code::Scaled);
            }
            let counted =
                (0..training.rows()).map(|row| (training.value(row, column), counts[row]));
            let others = (0..whole.rows()).map(|row| (whole.value(row, column), 0.0));
            let title = || column_title(whole.columns(), column);
            code(scheme, kind, &tally(counted.chain(others)), title)
        };
        let codes = (0..whole.width()).map(fit).collect::<Result<Vec<Code>, Problem>>();
        Ok(Some(Self::new(scheme, codes.map_err(|problem| problem.of(whole.name()))?)))
    }

    /// The types of the columns, in a line.
    pub fn describe(&self, names: Option<&[String]>) -> String {
        let is_pooled = |code: &Code| matches!(code, Code::Category(category) if category.values.len() > MOST_STATES);
        let those = |is: &dyn Fn(&Code) -> bool| {
            let columns = (0..self.codes().len()).filter(|&column| is(&self.codes()[column]));
            let name = |at: usize| names.map_or((at + 1).to_string(), |names| names[at].clone());
            let all = Vec::from_iter(columns.map(name));
            let shown = if names.is_some() { list(&all) } else { list(&all).replace('"', "") };
            (!all.is_empty()).then_some(shown)
        };
        let kinds = ["two-valued", "categorical", "numeric"]
            .map(|name| Some(format!("{name} {}", those(&|code| code.name() == name)?)));
        let pooled = those(&is_pooled).map(|columns| {
            format!("all but the {} commonest levels of {columns} are pooled", MOST_STATES - 1)
        });
        format!(
            "columns: {}",
            Vec::from_iter(kinds.into_iter().chain([pooled]).flatten()).join("; ")
        )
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
    let is_few = values <= FEW[usize::from(rows >= 1000.0)] && 2.0 * values as f64 <= rows;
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
