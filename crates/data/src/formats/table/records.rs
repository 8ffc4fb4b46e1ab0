//! Cutting text into rows and cells.

use csv::{ReaderBuilder, StringRecord, Trim};

use crate::Problem;

/// The rows that are not blank. A space as the separator stands for any run of spaces.
pub fn rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    all_rows(text, separator).filter(|row| !row.as_slice().is_empty())
}

/// The rows of a table so wide, after the `skipped` ones. A row of blank cells is among them if it
/// `keeps_blank` ones, has the full width, and is not at the end.
pub fn body(
    text: &str,
    separator: u8,
    [skipped, width]: [usize; 2],
    keeps_blank: bool,
) -> impl Iterator<Item = StringRecord> {
    let (mut passed, mut waiting) = (0, Vec::new());
    all_rows(text, separator).flat_map(move |row| {
        let is_blank = row.as_slice().is_empty();
        if passed < skipped {
            passed += usize::from(!is_blank);
        } else if !is_blank || keeps_blank && width > 1 && row.len() >= width {
            waiting.push(row);
        }
        if is_blank { Vec::new() } else { std::mem::take(&mut waiting) }
    })
}

fn all_rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::None);
    // Text in memory, with rows of any length allowed, gives the reader nothing to fail on.
    let rows = builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    rows.map(move |row| {
        let cells = row.iter().map(str::trim).filter(|cell| separator != b' ' || !cell.is_empty());
        let mut trimmed = StringRecord::with_capacity(row.as_slice().len(), row.len());
        trimmed.extend(cells);
        trimmed.set_position(row.position().cloned());
        trimmed
    })
}

/// The byte at which a row starts.
pub fn start(text: &str, row: &StringRecord) -> usize {
    // The reader's position is where the last row ended, which may be before blank lines.
    let start = row.position().map_or(0, |position| position.byte() as usize);
    text.len() - text[start..].trim_start_matches(['\r', '\n']).len()
}

/// The line on which a row starts, from 1.
pub fn line(text: &str, row: &StringRecord) -> usize {
    1 + line_breaks(&text[..start(text, row)])
}

pub fn line_breaks(text: &str) -> usize {
    text.matches('\n').count().max(text.matches('\r').count())
}

/// The number of cells up to the last one that is not blank.
pub fn filled(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.is_empty()).count()
}

/// Refuses a quote that is left open. The reader would take the lines after it for one cell, up to
/// the end or to the next quote.
pub fn check_quotes(text: &str, separator: u8) -> Result<(), Problem> {
    let bytes = text.as_bytes();
    let is_edge =
        |byte: Option<&u8>| byte.is_none_or(|byte| [separator, b'\n', b'\r'].contains(byte));
    let mut quotes = text.match_indices('"').map(|(place, _)| place).peekable();
    while let Some(open) = quotes.find(|&place| is_edge(bytes[..place].last())) {
        let close = loop {
            match quotes.next() {
                Some(first) if quotes.next_if_eq(&(first + 1)).is_some() => {}
                single => break single,
            }
        };
        let ends_cell = |close: usize| {
            is_edge(text[close + 1..].trim_start_matches(' ').as_bytes().first())
                || is_edge(bytes.get(close + 1))
        };
        // A quote at the start of a cell opens the next stray one, and does not close this.
        let is_closed =
            close.is_some_and(|close| ends_cell(close) || line_breaks(&text[open..close]) == 0);
        if !is_closed {
            return Err(Problem::OpenQuote(1 + line_breaks(&text[..open])));
        }
    }
    Ok(())
}
