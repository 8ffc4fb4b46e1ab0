//! A table's feature cells as numbers, with the first fault of every column.

use std::collections::{BTreeMap, BTreeSet};

use super::cells::{self, Cell};
use crate::{Missing, Problem, ReadOptions, values::Values};

/// The most columns whose faults are spelt out.
const SHOWN: usize = 20;

pub struct Numbers<'a> {
    options: &'a ReadOptions,
    separator: u8,
    values: Values,
    faults: BTreeMap<usize, Option<Problem>>,
    /// The place and the text of the first number with a decimal comma.
    first_comma: Option<(String, String)>,
    any_clear_comma: bool,
    any_point: bool,
    any_clear_point: bool,
    /// The columns that hold yes and no.
    pub votes: BTreeSet<usize>,
}

impl<'a> Numbers<'a> {
    pub fn new(options: &'a ReadOptions, separator: u8) -> Self {
        Self {
            options,
            separator,
            values: Values::default(),
            faults: BTreeMap::new(),
            first_comma: None,
            any_clear_comma: false,
            any_point: false,
            any_clear_point: false,
            votes: BTreeSet::new(),
        }
    }

    /// Adds the next cell. `place` is slow, and is only called for a message.
    pub fn push(&mut self, cell: &str, column: usize, place: impl Fn() -> String) {
        let text = || cell.chars().take(40).collect();
        let value = match Cell::parse(cell, self.options.decimal) {
            Cell::Number(value) => {
                if !self.any_clear_point && cell.contains('.') {
                    (self.any_point, self.any_clear_point) =
                        (true, !cells::is_ambiguous(cell, '.'));
                }
                value
            }
            Cell::CommaNumber(value) => {
                self.first_comma.get_or_insert_with(|| (place(), text()));
                self.any_clear_comma |= self.separator == b';' || !cells::is_ambiguous(cell, ',');
                value
            }
            Cell::Missing if self.options.missing != Missing::Refuse => f64::NAN,
            Cell::Missing => return self.note(column, || Problem::Missing { place: place() }),
            Cell::Text if let Some(vote) = cells::yes_or_no(cell) => {
                self.votes.insert(column);
                vote
            }
            Cell::Text if self.options.decimal.is_none() && cells::is_number(cell) => {
                return self
                    .note(column, || Problem::AmbiguousComma { place: place(), text: text() });
            }
            Cell::Text => {
                return self.note(column, || Problem::Text { place: place(), text: text() });
            }
        };
        self.values.push(value);
    }

    fn note(&mut self, column: usize, fault: impl FnOnce() -> Problem) {
        let has_room = self.faults.len() < SHOWN;
        self.faults.entry(column).or_insert_with(|| has_room.then(fault));
    }

    /// A warning, if this may be a table from where 1.500 is fifteen hundred.
    pub fn doubt(&self) -> Option<String> {
        let is_unsettled = self.separator == b';' && self.options.decimal.is_none();
        (is_unsettled && self.any_point && !self.any_clear_point).then(|| {
            "each point was taken to mark decimals, but may mark thousands; say which with \
             `decimal = point` or `decimal = comma`"
                .into()
        })
    }

    pub fn finish(self) -> Result<Values, Problem> {
        let (columns, mut faults) =
            (self.faults.len(), Vec::from_iter(self.faults.into_values().flatten()));
        if columns > 1 {
            return Err(Problem::Columns { columns, faults });
        }
        let unclear = self.first_comma.filter(|_| self.any_point || !self.any_clear_comma);
        let unclear = unclear.map(|(place, text)| Problem::AmbiguousComma { place, text });
        faults.pop().or(unclear).map_or(Ok(self.values), Err)
    }
}
