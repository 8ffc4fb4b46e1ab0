//! Which columns of a table hold text, and which are of no use to a model.

use std::collections::{BTreeSet, HashSet};

use csv::StringRecord;

use super::cells::{self, Cell};
use crate::{ColumnKind, Decimal, ReadOptions, columns::names_an_id};

/// Text with more levels than this is free text, however long the table.
const MOST_LEVELS: usize = 10_000;

/// What a column turns out to be.
#[derive(Clone, PartialEq)]
pub enum Finding {
    Kind(ColumnKind),
    /// It is left out, for this reason.
    Useless(&'static str),
}

/// The cells of one column that are not blank.
#[derive(Default)]
struct Tally {
    filled: usize,
    /// Those that are neither numbers nor yes or no.
    texts: usize,
    spellings: BTreeSet<String>,
}

/// Looks at the `features`, which have these declared kinds.
pub fn survey<R: Iterator<Item = StringRecord>>(
    rows: impl Fn() -> R,
    names: Option<&[String]>,
    (features, declared): (&[usize], &[ColumnKind]),
    options: &ReadOptions,
) -> Vec<Finding> {
    let name = |feature: usize| names.map_or("", |names| &names[features[feature]]);
    let mut tallies = Vec::from_iter(features.iter().map(|_| Tally::default()));
    // The last value of each column, for as long as it has been counting the rows.
    let mut counters = vec![Some(f64::NAN); features.len()];
    for row in rows() {
        for ((tally, counter), &column) in tallies.iter_mut().zip(&mut counters).zip(features) {
            let text = row.get(column).unwrap_or_default();
            let cell = Cell::parse(text, options.decimal);
            tally.filled += usize::from(cell != Cell::Missing);
            tally.texts += usize::from(cell == Cell::Text && is_word(text));
            *counter = match (cell, *counter) {
                (Cell::Number(now), Some(last)) if last.is_nan() || now == last + 1.0 => Some(now),
                _ => None,
            };
        }
    }

    let is_of_interest = |&feature: &usize| {
        tallies[feature].texts > 0
            || declared[feature] == ColumnKind::Categorical
            || options.skips_ids && names_an_id(name(feature))
    };
    let of_interest = Vec::from_iter((0..features.len()).filter(is_of_interest));
    for row in rows().take_while(|_| !of_interest.is_empty()) {
        for &feature in &of_interest {
            let (text, tally) =
                (row.get(features[feature]).unwrap_or_default(), &mut tallies[feature]);
            if Cell::parse(text, options.decimal) != Cell::Missing
                && !tally.spellings.contains(text)
            {
                tally.spellings.insert(text.to_owned());
            }
        }
    }

    let find = |(feature, tally): (usize, Tally)| {
        let is_unique = tally.spellings.len() == tally.filled;
        let is_id = tally.filled >= 10 && (counters[feature].is_some() || is_unique);
        // A code such as 007 would lose its zeros as a number.
        let has_codes = || {
            tally.spellings.iter().any(|text| matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]))
        };
        match &declared[feature] {
            ColumnKind::Categorical if tally.texts > 0 || has_codes() => tally.into_text(),
            ColumnKind::Number if tally.texts > 0 => tally.judge_text(options.decimal),
            ColumnKind::Number if options.skips_ids && tally.filled == 0 => {
                Finding::Useless("is blank")
            }
            ColumnKind::Number if options.skips_ids && is_id => {
                Finding::Useless("looks like an id")
            }
            declared => Finding::Kind(declared.clone()),
        }
    };
    tallies.into_iter().enumerate().map(find).collect()
}

fn is_word(text: &str) -> bool {
    cells::is_text(text) && cells::yes_or_no(text).is_none()
}

impl Tally {
    fn into_text(self) -> Finding {
        Finding::Kind(ColumnKind::Text(self.spellings.into_iter().collect()))
    }

    /// Tells a category from free text, and from numbers with a few slips among them.
    fn judge_text(self, decimal: Option<Decimal>) -> Finding {
        let numbers = self.spellings.iter().filter_map(|text| cells::number(text, decimal));
        let numbers = HashSet::<u64>::from_iter(numbers.map(f64::to_bits));
        let (levels, words) =
            (self.spellings.len(), self.spellings.iter().filter(|s| is_word(s)).count());
        let are_measurements = numbers.len() > 10.min(self.filled / 2)
            || numbers.iter().any(|&bits| f64::from_bits(bits).fract() != 0.0);
        let are_slips = match are_measurements {
            true => 10 * self.texts < self.filled || words <= 3 && numbers.len() > words,
            false => 100 * self.texts <= self.filled,
        };
        let is_free = levels > MOST_LEVELS.min((self.filled / 2).max(20))
            || levels == self.filled && levels >= 8;
        match () {
            () if are_slips && !numbers.is_empty() => Finding::Kind(ColumnKind::Number),
            () if is_free => Finding::Useless("holds ids or free text"),
            () => self.into_text(),
        }
    }
}
