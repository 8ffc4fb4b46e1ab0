//! A table's feature cells as numbers, with the first fault of every column.

use std::collections::BTreeMap;

use super::cells::{self, Cell};
use crate::{
    ColumnKind, Decimal, Missing, Problem, ReadOptions, columns::column_title, kinds::Levels,
    values::Values,
};

/// The most columns whose faults are spelt out.
const SHOWN: usize = 20;

pub struct Numbers<'a> {
    options: &'a ReadOptions,
    separator: u8,
    /// Each feature's column, its kind, and its levels if it is text.
    columns: &'a [usize],
    kinds: Vec<ColumnKind>,
    levels: Vec<Option<Box<Levels>>>,
    values: Values,
    faults: BTreeMap<usize, Option<Problem>>,
    /// The place and the text of the first number with a decimal comma.
    first_comma: Option<(String, String)>,
    any_clear_comma: bool,
    any_point: bool,
    any_clear_point: bool,
    /// For each feature that spells 0 and 1 as words, the first spelling of each.
    flags: BTreeMap<usize, [Option<String>; 2]>,
}

impl<'a> Numbers<'a> {
    pub fn new(
        options: &'a ReadOptions,
        separator: u8,
        columns: &'a [usize],
        kinds: Vec<ColumnKind>,
    ) -> Self {
        let levels = |kind: &ColumnKind| match kind {
            ColumnKind::Text(levels) => Some(Box::new(Levels::new(levels))),
            _ => None,
        };
        Self {
            options,
            separator,
            columns,
            levels: kinds.iter().map(levels).collect(),
            kinds,
            values: Values::default(),
            faults: BTreeMap::new(),
            first_comma: None,
            any_clear_comma: false,
            any_point: false,
            any_clear_point: false,
            flags: BTreeMap::new(),
        }
    }

    /// Adds the next cell. `place` is slow, and is only called for a message.
    pub fn push(&mut self, cell: &str, feature: usize, place: impl Fn() -> String) {
        let (column, text) = (self.columns[feature], || cell.chars().take(40).collect());
        let value = match Cell::parse(cell, self.options.decimal) {
            Cell::Missing if self.options.missing != Missing::Refuse => f64::NAN,
            Cell::Missing => return self.note(column, || Problem::Missing { place: place() }),
            _ if let Some(levels) = &mut self.levels[feature] => levels.value(cell),
            Cell::Number(value) if cell.starts_with(char::is_alphabetic) => {
                self.flag(feature, cell, value)
            }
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
            Cell::Text if let Some(vote) = cells::yes_or_no(cell) => self.flag(feature, cell, vote),
            Cell::Text if self.options.decimal.is_none() && cells::is_number(cell) => {
                return self
                    .note(column, || Problem::AmbiguousComma { place: place(), text: text() });
            }
            Cell::Text if self.options.text => {
                return self.note(column, || Problem::StrayText { place: place(), text: text() });
            }
            Cell::Text => {
                return self.note(column, || Problem::Text { place: place(), text: text() });
            }
        };
        self.values.push(value);
    }

    fn flag(&mut self, feature: usize, cell: &str, value: f64) -> f64 {
        self.flags.entry(feature).or_default()[usize::from(value != 0.0)]
            .get_or_insert_with(|| cell.to_owned());
        value
    }

    /// What was reinterpreted, in a table with this header.
    pub fn notices(&self, header: Option<&[String]>) -> Vec<String> {
        let title = |feature: usize| column_title(header, self.columns[feature]);
        let is_vote = |word: &String| cells::yes_or_no(word).is_some();
        let votes = self.flags.iter().filter(|(_, words)| words.iter().flatten().any(is_vote));
        let (count, first) =
            (votes.clone().count(), votes.map(|(&feature, _)| title(feature)).next());
        let votes = first.map(|first| {
            let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            format!("took yes for 1 and no for 0 in column {first}{others}")
        });
        let respelt = self.levels.iter().enumerate().filter_map(|(feature, levels)| {
            let [found, known] = levels.as_ref()?.respelt.as_ref()?;
            Some(format!("took {found:?} for {known:?} in column {}", title(feature)))
        });
        votes.into_iter().chain(respelt.take(SHOWN)).collect()
    }

    pub fn has_decimal_commas(&self) -> bool {
        self.first_comma.is_some() || self.options.decimal == Some(Decimal::Comma)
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

    /// The values, and the kind of each feature.
    pub fn finish(mut self) -> Result<(Values, Vec<ColumnKind>), Problem> {
        for (kind, levels) in self.kinds.iter_mut().zip(self.levels) {
            levels.into_iter().for_each(|levels| *kind = ColumnKind::Text(levels.names));
        }
        for (feature, [no, yes]) in self.flags {
            if self.kinds[feature] == ColumnKind::Number {
                let words = [no.unwrap_or("0".into()), yes.unwrap_or("1".into())];
                self.kinds[feature] = ColumnKind::Flag(words);
            }
        }
        let (columns, mut faults) =
            (self.faults.len(), Vec::from_iter(self.faults.into_values().flatten()));
        if columns > 1 {
            return Err(Problem::Columns { columns, faults });
        }
        let unclear = self.first_comma.filter(|_| self.any_point || !self.any_clear_comma);
        let unclear = unclear.map(|(place, text)| Problem::AmbiguousComma { place, text });
        faults.pop().or(unclear).map_or(Ok((self.values, self.kinds)), Err)
    }
}
