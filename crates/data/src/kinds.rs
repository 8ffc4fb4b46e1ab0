//! What the values of a column stand for.

use std::{collections::HashMap, sync::Arc};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{DataError, Dataset, Problem, columns::column_title, values::Values};

/// What a file, or its user, says about a column.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnKind {
    /// Numbers, of which nothing more is known.
    #[default]
    Number,
    /// Numbers that the user has declared to be quantities.
    Numeric,
    /// Numbers that the user has declared to be categories.
    Categorical,
    /// 0 and 1, which the file spells as these words, such as no and yes.
    Flag([String; 2]),
    /// Text. Each value is a position among these levels.
    Text(Vec<String>),
}

impl ColumnKind {
    /// Whether the values are only names, so that their mean is meaningless.
    pub fn is_category(&self) -> bool {
        matches!(self, Self::Categorical | Self::Text(_))
    }

    /// The text that a value stands for, unless it is just a number.
    pub fn word(&self, value: f64) -> Option<&str> {
        let words = match self {
            Self::Flag(words) => &words[..],
            Self::Text(levels) => levels,
            Self::Number | Self::Numeric | Self::Categorical => return None,
        };
        words.get(value as usize).filter(|_| value as usize as f64 == value).map(String::as_str)
    }

    /// A value as the file would spell it. A blank is empty.
    pub fn spell(&self, value: f64) -> String {
        match self.word(value) {
            Some(word) => word.to_owned(),
            None if value.is_finite() => value.to_string(),
            None => String::new(),
        }
    }

    /// The value that a text stands for, if it is a number or a known level.
    pub fn parse(&self, text: &str) -> Option<f64> {
        match self {
            Self::Text(levels) => Levels::new(levels).find(text).map(|level| level as f64),
            Self::Flag(words) if let Some(level) = Levels::new(words).find(text) => {
                Some(level as f64)
            }
            _ => text.trim().parse().ok(),
        }
    }
}

/// The kind of one column among `kinds`, which is empty if all are plain numbers.
pub fn kind_at(kinds: &[ColumnKind], column: usize) -> &ColumnKind {
    kinds.get(column).unwrap_or(&ColumnKind::Number)
}

/// A level without the ways in which two spellings of it differ: letter case, how Unicode encodes
/// a letter, a full stop at the end, and the apostrophe that keeps a spreadsheet from running it.
pub(crate) fn plain_level(text: &str) -> String {
    let text = String::from_iter(text.nfkc());
    text.trim().trim_start_matches('\'').trim_end_matches('.').to_lowercase()
}

/// Gives texts their positions among some known levels, and new ones the positions after those.
pub(crate) struct Levels {
    pub names: Vec<String>,
    exact: HashMap<String, usize>,
    plain: HashMap<String, usize>,
    /// The first text that was taken for a level which is spelt otherwise, and that level.
    pub respelt: Option<[String; 2]>,
}

impl Levels {
    pub fn new(known: &[String]) -> Self {
        let numbered = || known.iter().enumerate().rev();
        Self {
            names: known.to_vec(),
            exact: numbered().map(|(level, name)| (name.clone(), level)).collect(),
            plain: numbered().map(|(level, name)| (plain_level(name), level)).collect(),
            respelt: None,
        }
    }

    fn find(&self, text: &str) -> Option<usize> {
        self.exact.get(text).or_else(|| self.plain.get(&plain_level(text))).copied()
    }

    pub fn value(&mut self, text: &str) -> f64 {
        let level = self.find(text).unwrap_or_else(|| {
            self.exact.insert(text.to_owned(), self.names.len());
            self.names.push(text.to_owned());
            self.names.len() - 1
        });
        if self.names[level] != text.trim_start_matches('\'') && self.names[level] != text {
            self.respelt.get_or_insert_with(|| [text.to_owned(), self.names[level].clone()]);
        }
        level as f64
    }
}

impl Dataset {
    /// The levels of a column of text, from 0. Its values are positions among them.
    pub fn levels(&self, column: usize) -> Option<&[String]> {
        match kind_at(&self.kinds, column) {
            ColumnKind::Text(levels) => Some(levels),
            _ => None,
        }
    }

    /// The same rows, with the values of a column, from 0, taken as positions among these levels.
    pub fn with_levels(
        self,
        column: usize,
        levels: impl IntoIterator<Item: ToString>,
    ) -> Result<Self, DataError> {
        let levels = levels.into_iter().map(|level| level.to_string());
        self.with_kind(column, ColumnKind::Text(levels.collect()))
    }

    /// The same rows, with a column, from 0, taken to be of this kind.
    #[doc(hidden)]
    pub fn with_kind(self, column: usize, kind: ColumnKind) -> Result<Self, DataError> {
        if column >= self.width {
            let (wanted, present) = (column.to_string(), format!("{} columns", self.width));
            return Err(Problem::NoSuchColumn { wanted, present }.of(&self.name));
        }
        let mut values = (0..self.rows()).map(|row| self.value(row, column));
        if matches!(kind, ColumnKind::Text(_))
            && let Some(value) = values.find(|&x| x.is_finite() && kind.word(x).is_none())
        {
            let column = column_title(self.columns(), column);
            return Err(Problem::NoSuchLevel { column, value }.of(&self.name));
        }
        let mut kinds = self.kinds.to_vec();
        kinds.resize(self.width, ColumnKind::Number);
        kinds[column] = kind;
        Ok(Self { kinds: kinds.into(), ..self })
    }

    /// Fails, naming the column, if there is a category.
    #[doc(hidden)]
    pub fn check_numeric(&self) -> Result<(), DataError> {
        let Some(column) = self.kinds.iter().position(ColumnKind::is_category) else {
            return Ok(());
        };
        Err(Problem::TextColumn(column_title(self.columns(), column)).of(&self.name))
    }

    /// The kind of each column, or none if all are plain numbers.
    #[doc(hidden)]
    pub fn kinds(&self) -> &[ColumnKind] {
        &self.kinds
    }

    /// The rows with their text numbered as in `known`, unless it already is. Levels that are new
    /// follow the known ones.
    #[doc(hidden)]
    pub fn renumbered(&self, known: &[ColumnKind]) -> Result<Option<Self>, DataError> {
        let mut changed = HashMap::new();
        for column in 0..self.kinds.len().max(known.len()).min(self.width) {
            match (kind_at(known, column), self.levels(column)) {
                (ColumnKind::Text(known), Some(own)) if own.starts_with(known) => {}
                (ColumnKind::Text(known), _) => drop(changed.insert(column, Levels::new(known))),
                (ColumnKind::Flag(words), Some(own))
                    if own.iter().all(|level| Levels::new(words).find(level).is_some()) =>
                {
                    changed.insert(column, Levels::new(words));
                }
                (_, Some(_)) => {
                    let column = column_title(self.columns(), column);
                    return Err(Problem::TextColumn(column).of(&self.name));
                }
                (_, None) => {}
            }
        }
        if changed.is_empty() {
            return Ok(None);
        }
        let mut values = Values::default();
        self.for_rows(0..self.rows(), |row| {
            for (column, &value) in row.iter().enumerate() {
                values.push(match changed.get_mut(&column).filter(|_| value.is_finite()) {
                    Some(levels) => levels.value(&kind_at(&self.kinds, column).spell(value)),
                    None => value,
                });
            }
        });
        let kinds = (0..self.width).map(|column| match changed.remove(&column) {
            Some(_) if matches!(known[column], ColumnKind::Flag(_)) => known[column].clone(),
            Some(levels) => ColumnKind::Text(levels.names),
            None => kind_at(&self.kinds, column).clone(),
        });
        let (values, stored) = (Arc::new(values), (0..self.rows()).collect());
        Ok(Some(Self { kinds: kinds.collect(), values, stored, ..self.clone() }))
    }
}
