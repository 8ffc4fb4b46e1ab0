//! The kinds of column that a user declares, or that a model expects.

use crate::{
    ColumnKind, Problem, ReadOptions,
    columns::{column_title, find_column},
    kind_at,
};

/// The kind of each of the `features`, which are places among so many columns.
pub fn kinds(
    names: Option<&[String]>,
    width: usize,
    features: &[usize],
    options: &ReadOptions,
) -> Result<Vec<ColumnKind>, Problem> {
    let mut kinds = vec![ColumnKind::Number; features.len()];
    let lists =
        [(&options.categorical, ColumnKind::Categorical), (&options.numeric, ColumnKind::Numeric)];
    for (wanted, kind) in lists.iter().flat_map(|(list, kind)| list.iter().map(move |n| (n, kind)))
    {
        let column = find_column(names.unwrap_or_default(), wanted, width)?;
        let feature = features.iter().position(|&feature| feature == column);
        let feature = feature.filter(|&at| [&ColumnKind::Number, kind].contains(&&kinds[at]));
        kinds[feature.ok_or_else(|| Problem::Undeclarable(column_title(names, column)))?] =
            kind.clone();
    }
    let Some(expected) = &options.expected else { return Ok(kinds) };
    let settle = |(feature, declared): (usize, ColumnKind)| {
        let known = kind_at(&expected.kinds, feature);
        match (declared, known) {
            (ColumnKind::Number, _)
            | (ColumnKind::Categorical, ColumnKind::Categorical | ColumnKind::Text(_))
            | (ColumnKind::Numeric, ColumnKind::Numeric) => Ok(known.clone()),
            (ColumnKind::Numeric, ColumnKind::Number) => Ok(ColumnKind::Numeric),
            _ => Err(Problem::Retyped(column_title(names, features[feature]))),
        }
    };
    kinds.into_iter().enumerate().map(settle).collect()
}

/// The kinds as a data set holds them: none, if all are plain numbers.
pub fn unless_plain(kinds: Vec<ColumnKind>) -> Vec<ColumnKind> {
    if kinds.iter().all(|kind| *kind == ColumnKind::Number) { Vec::new() } else { kinds }
}
