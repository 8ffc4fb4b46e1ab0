//! What the text of one cell means.

use crate::Decimal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Number(f64),
    /// A number that was read with a decimal comma, on no more authority than its having one.
    CommaNumber(f64),
    Missing,
    Text,
}

impl Cell {
    pub fn parse(text: &str, decimal: Option<Decimal>) -> Self {
        if let Ok(byte) = text.parse::<u8>() {
            return Self::Number(byte.into());
        }
        let number =
            |text: &str| text.parse::<f64>().or_else(|_| text.replace('−', "-").parse()).ok();
        let cell = match decimal {
            Some(Decimal::Point) => number(&text.replace(',', ""))
                .filter(|_| groups_thousands(text, ',', '.'))
                .map(Self::Number),
            Some(Decimal::Comma) => number(&text.replace('.', "").replace(',', "."))
                .filter(|_| groups_thousands(text, '.', ','))
                .map(Self::Number),
            // A number with both marks shows which is which.
            None if text.contains(',') && text.contains('.') => {
                let is_comma = text.rfind(',') > text.rfind('.');
                match Self::parse(
                    text,
                    Some(if is_comma { Decimal::Comma } else { Decimal::Point }),
                ) {
                    Self::Number(value) if is_comma => Some(Self::CommaNumber(value)),
                    other => Some(other),
                }
            }
            None => number(text)
                .map(Self::Number)
                .or_else(|| number(&text.replace(',', ".")).map(Self::CommaNumber)),
        };
        match cell {
            Some(Self::Number(value)) if !value.is_finite() => Self::Missing,
            Some(cell) => cell,
            None if text.eq_ignore_ascii_case("true") => Self::Number(1.0),
            None if text.eq_ignore_ascii_case("false") => Self::Number(0.0),
            None if ["", "na", "n/a", "#n/a", "null", "?"]
                .iter()
                .any(|word| text.eq_ignore_ascii_case(word)) =>
            {
                Self::Missing
            }
            None => Self::Text,
        }
    }
}

/// 1 for yes and 0 for no. These words also name columns, so only a feature's cell is read so.
pub fn yes_or_no(text: &str) -> Option<f64> {
    let is_any = |words: [&str; 2]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    (is_any(["y", "yes"]).then_some(1.0)).or(is_any(["n", "no"]).then_some(0.0))
}

/// Whether each `separator` comes before the decimal mark and is followed by three digits.
fn groups_thousands(text: &str, separator: char, mark: char) -> bool {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    !fraction.contains(separator) && whole.split(separator).skip(1).all(|group| group.len() == 3)
}

/// Whether a number's one mark could be separating thousands, as in 1,234.
pub fn is_ambiguous(text: &str, mark: char) -> bool {
    let (whole, fraction) =
        text.trim_start_matches(['-', '+', '−']).split_once(mark).unwrap_or_default();
    fraction.len() == 3 && matches!(whole.parse(), Ok(1..=999u16)) && !whole.starts_with('0')
}

/// Whether the text is a number in any convention.
pub fn is_number(text: &str) -> bool {
    let conventions = [None, Some(Decimal::Point), Some(Decimal::Comma)];
    conventions
        .into_iter()
        .any(|decimal| matches!(Cell::parse(text, decimal), Cell::Number(_) | Cell::CommaNumber(_)))
}

/// The value of a cell that is a number.
pub fn number(text: &str, decimal: Option<Decimal>) -> Option<f64> {
    match Cell::parse(text, decimal) {
        Cell::Number(value) | Cell::CommaNumber(value) => Some(value),
        Cell::Missing | Cell::Text => None,
    }
}

pub fn is_text(text: &str) -> bool {
    Cell::parse(text, None) == Cell::Text && !is_number(text)
}

/// A cell as a label, which is empty if the label is missing.
pub fn label(text: &str) -> String {
    if ["NA", "NaN", "nan", "#N/A"].contains(&text) { String::new() } else { text.to_owned() }
}
