//! What every reader gives.

use crate::{
    ColumnKind, Ids, ImageShape, Picks, Problem, alignment::Numbering, source::Source,
    values::Values,
};

/// What a reader found, before it has been checked.
#[derive(Debug, Default)]
pub struct Contents {
    pub values: Values,
    pub width: usize,
    pub columns: Option<Vec<String>>,
    /// Empty if every column is plain numbers.
    pub kinds: Vec<ColumnKind>,
    pub image: Option<ImageShape>,
    /// Each row's weight, as text.
    pub weights: Option<Vec<String>>,
    pub source: Option<Source>,
    /// Only an alignment has this.
    pub numbering: Option<Numbering>,
    /// Each row's label, which is empty where it is missing.
    pub labels: Option<Vec<String>>,
    pub label_column: Option<String>,
    pub ids: Option<Ids>,
    /// Whether the source had splits, of which this is the one asked for.
    pub is_split: bool,
    /// Whether the reader was given options that pick columns, and applied them.
    pub picked_columns: bool,
    /// Which of the file's columns are not features.
    pub picks: Picks,
    /// What each 64-bit integer lost in becoming a double. It ends after the last that lost any.
    pub remainders: Vec<i16>,
    pub notices: Vec<String>,
    pub warnings: Vec<String>,
}

impl Contents {
    pub fn new(values: Values, width: usize) -> Self {
        Self { values, width, ..Self::default() }
    }

    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    /// A cell as a label or an id, which is empty if the number is missing.
    pub fn text(&self, cell: usize) -> String {
        let (value, remainder) = (self.values.get(cell), self.remainders.get(cell).copied());
        match value.abs() {
            size if !size.is_finite() => String::new(),
            9e15..2e19 => (value as i128 + i128::from(remainder.unwrap_or(0))).to_string(),
            _ => value.to_string(),
        }
    }

    /// The cells in another order: `source` gives the old place of each.
    pub fn rearranged(self, source: impl Fn(usize) -> usize) -> Self {
        let places = || (0..self.values.len()).map(&source);
        let remainder = |place: usize| self.remainders.get(place).copied().unwrap_or(0);
        let remainders =
            places().take_while(|_| !self.remainders.is_empty()).map(remainder).collect();
        Self { values: places().map(|place| self.values.get(place)).collect(), remainders, ..self }
    }

    /// Labels, from one column or from one-hot rows, whose classes are numbered from 0.
    pub fn into_labels(self) -> Result<Vec<String>, Problem> {
        let hot = |row: usize| {
            let value = |column: usize| self.values.get(row * self.width + column);
            let mut others = (0..self.width).filter(|&column| value(column) != 0.0);
            others.next().filter(|&column| value(column) == 1.0 && others.next().is_none())
        };
        match self.width {
            0 => self.labels.ok_or(Problem::LabelWidth(0)),
            1 => Ok((0..self.rows()).map(|row| self.text(row)).collect()),
            width => (0..self.rows())
                .map(|row| {
                    hot(row).map(|class| class.to_string()).ok_or(Problem::LabelWidth(width))
                })
                .collect(),
        }
    }
}
