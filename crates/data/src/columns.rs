//! Finding a column, and remembering which columns of a file were not features.

use serde::{Deserialize, Serialize};

use crate::{ColumnKind, Grouping, Problem, Reweight, error::list};

/// How a file was divided into features and the rest. A model keeps this for later files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Picks {
    /// The names of the columns that were ignored.
    pub ignored: Vec<String>,
    /// For a file without names, the place of each column that was not a feature, from 0.
    pub left_out: Vec<usize>,
    /// Which of those places held the label.
    pub label: Option<usize>,
    /// How the classes were merged.
    pub grouping: Option<Grouping>,
    /// The name of the column that held the weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight_column: Option<String>,
    /// For a file without names, its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<usize>,
    /// How an alignment's sequences were weighted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reweight: Option<Reweight>,
    /// Whether a libsvm file numbered its columns from 0.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_zero: bool,
}

impl Picks {
    /// What a user picked from `columns` nameless ones, or else what a model remembers, if only
    /// that leaves its number of features.
    pub(crate) fn by_place(
        [label, weight]: [Option<usize>; 2],
        left_out: &[usize],
        columns: usize,
        expected: Option<&Expected>,
    ) -> Self {
        let left_out = Vec::from_iter((0..columns).filter(|column| left_out.contains(column)));
        let remembered = expected.filter(|Expected { width, picks, .. }| {
            columns == width + picks.left_out.len()
                && columns - left_out.len() != *width
                && left_out.iter().all(|column| picks.left_out.contains(column))
        });
        let Some(Expected { picks, .. }) = remembered else {
            return Self { left_out, label, weight, ..Self::default() };
        };
        let is_free = |column: &usize| *column < columns && !left_out.contains(column);
        Self {
            left_out: picks.left_out.clone(),
            label: label.or(picks.label.filter(is_free)),
            weight: weight.or(picks.weight.filter(is_free)),
            ..Self::default()
        }
    }
}

/// What a model knows of its training data, beyond the names and the shape, that bears on reading.
#[derive(Clone, Debug)]
pub struct Expected {
    /// The number of features.
    pub width: usize,
    /// How the training file was divided.
    pub picks: Picks,
    /// The kind of each feature, or none if all are plain numbers.
    pub kinds: Vec<ColumnKind>,
    /// Each feature's mean, unless the model's file does not record it.
    pub means: Option<Vec<f64>>,
}

/// A name without what other programs put before it: the `#` of NumPy's headers, and the apostrophe
/// that keeps a spreadsheet from running it. It is in lower case.
pub fn bare(name: &str) -> String {
    name.trim_start_matches(['#', '\'']).trim().to_lowercase()
}

/// Finds a column by its exact name, then by its [`bare`] name, then by its position from 1 among
/// `positions` columns. −1 is the last.
pub fn find_column(names: &[String], wanted: &str, positions: usize) -> Result<usize, Problem> {
    let by_position = || match wanted.parse::<isize>().ok()? {
        from_start @ 1.. => Some(from_start.unsigned_abs() - 1),
        from_end => positions.checked_sub(from_end.unsigned_abs()),
    };
    let plain = bare(wanted);
    (names.iter().position(|name| name == wanted))
        .or_else(|| names.iter().position(|name| !plain.is_empty() && bare(name) == plain))
        .or_else(|| by_position().filter(|&position| position < positions))
        .ok_or_else(|| Problem::NoSuchColumn {
            wanted: wanted.to_owned(),
            present: if names.is_empty() {
                format!("{positions} columns and no header")
            } else {
                list(names)
            },
        })
}

/// The place of each wanted name, or one error that lists all that are absent.
pub fn find_columns(names: &[String], wanted: &[String]) -> Result<Vec<usize>, Problem> {
    let exact: std::collections::HashMap<&String, usize> = names.iter().zip(0..).collect();
    let (mut found, mut absent) = (Vec::new(), Vec::new());
    for name in wanted {
        match exact.get(name).map_or_else(|| find_column(names, name, 0), |&place| Ok(place)) {
            Ok(place) => found.push(place),
            Err(problem) => absent.push((name, problem)),
        }
    }
    if absent.len() > 1 {
        let wanted = list(&Vec::from_iter(absent.iter().map(|(name, _)| name)));
        return Err(Problem::NoSuchColumns { wanted, present: list(names) });
    }
    absent.pop().map_or(Ok(found), |(_, problem)| Err(problem))
}

/// Whether a column of this name probably holds ids.
pub fn names_an_id(name: &str) -> bool {
    name.to_lowercase().rsplit(['_', ' ', '.', '-']).next() == Some("id") || name.ends_with("Id")
}

/// How a message refers to a column.
pub fn column_title(names: Option<&[String]>, column: usize) -> String {
    match names.and_then(|names| names.get(column)).filter(|name| !name.is_empty()) {
        Some(name) => format!("{name:?}"),
        None => (column + 1).to_string(),
    }
}
