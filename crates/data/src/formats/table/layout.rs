//! The shape of a table, as told from its first rows: its separator, any title, and its header.

use csv::StringRecord;

use super::{
    cells::{is_number, is_text, yes_or_no},
    records::{check_quotes, filled, line, rows},
};
use crate::{Problem, ReadOptions, columns::bare};

/// A column of one of these names is the label unless the user says otherwise.
pub const LABEL_NAMES: [&str; 3] = ["label", "class", "target"];
/// The rows from which the layout is told.
const SAMPLE: usize = 60;

pub struct Layout {
    pub separator: u8,
    /// The number of columns, without blank ones at the right.
    pub width: usize,
    pub header: Option<Vec<String>>,
    /// The rows before the data, not counting blank ones.
    pub skipped: usize,
    pub notices: Vec<String>,
}

impl Layout {
    pub fn detect(text: &str, known: Option<u8>, options: &ReadOptions) -> Result<Self, Problem> {
        let separator = known.unwrap_or_else(|| separator(text));
        check_quotes(text, separator)?;
        let mut sample: Vec<StringRecord> = rows(text, separator).take(SAMPLE).collect();
        let comments = sample.iter().take_while(|row| row[0].starts_with('#')).count();
        if let Some([comment, below]) =
            comments.checked_sub(1).and_then(|last| sample.get_mut(last..=last + 1))
        {
            // Above a header it is only a comment, and so it is to a model whose columns have no
            // names.
            let is_nameless = options.expected.is_some() && options.expected_columns.is_none();
            if below.iter().any(is_number) && !is_nameless {
                split_names(comment, below.len());
            }
        }
        let usual = usual_length(&sample);
        let width = sample
            .iter()
            .filter(|row| row.len() == usual)
            .map(filled)
            .max()
            .ok_or(Problem::NoRows)?;
        let mut layout = Self { separator, width, header: None, skipped: 0, notices: Vec::new() };

        while let [row, below @ ..] = &sample[layout.skipped..]
            && !below.is_empty()
            && layout.is_title(row, below)
        {
            layout
                .notices
                .push(format!("skipped line {}, which is above the table", line(text, row)));
            layout.skipped += 1;
        }
        let (first, body) = (&sample[layout.skipped], &sample[layout.skipped + 1..]);
        // R writes no header over its column of row names.
        let has_row_names =
            b" \t".contains(&separator) && first.len() + 1 == width && first.iter().all(is_text);
        if options.header.unwrap_or_else(|| has_row_names || is_header(first, body, options)) {
            if first.len() + usize::from(has_row_names) < width {
                return Err(Problem::Ragged {
                    line: line(text, first),
                    expected: width,
                    found: first.len(),
                });
            }
            if options.header.is_none() && first.iter().any(is_number) {
                layout.notices.push(format!(
                    "took line {} as the header; if it is data, give `header = false`",
                    line(text, first)
                ));
            }
            layout.width = width.max(filled(first));
            let names = has_row_names.then_some("").into_iter().chain(first);
            layout.header = Some(names.take(layout.width).map(String::from).collect());
            layout.skipped += 1;
        } else if options.header.is_none() && alone_ascends(first, body) {
            layout.notices.push(format!(
                "took line {} as data, though it alone is in order; if it names the columns, give \
                 `header = true`",
                line(text, first)
            ));
        }
        Ok(layout)
    }

    fn is_title(&self, row: &StringRecord, below: &[StringRecord]) -> bool {
        let is_short = filled(row) <= (self.width / 2).max(1)
            && self.width > 1
            && row.len() + 1 != self.width.max(3);
        let is_header = |row: &StringRecord| {
            row.iter().filter(|cell| is_text(cell)).count()
                >= self.width - usize::from(self.width > 2)
        };
        let is_above_header =
            below.iter().take(8).any(|row| is_header(row) && !row.iter().any(is_number));
        let is_prose = self.separator == b' ' && row.len() > self.width;
        is_text(&row[0])
            && (is_short
                || is_prose
                || is_above_header && (filled(row) != self.width || self.width == 1))
    }
}

/// NumPy writes a header as a comment, separated however its author typed it. If the comment holds
/// a name for each column, it becomes those names.
fn split_names(comment: &mut StringRecord, columns: usize) {
    let text = Vec::from_iter(comment.iter()).join(" ");
    let names =
        text.trim_start_matches('#').split([',', ';', '\t', ' ']).filter(|name| !name.is_empty());
    let mut names = StringRecord::from_iter(names);
    if comment.len() != columns && names.len() == columns && columns > 1 {
        names.set_position(comment.position().cloned());
        *comment = names;
    }
}

/// The separator that yields the most numbers. Spaces count only if no other splits the rows.
fn separator(text: &str) -> u8 {
    let numbers = |separator: u8| {
        let sample: Vec<StringRecord> = rows(text, separator).take(SAMPLE).collect();
        let numbers = sample.iter().flatten().filter(|cell| is_number(cell)).count();
        (usual_length(&sample) > 1).then_some(numbers)
    };
    // The last of equals wins, and 1,5;2,5 has as many numbers by commas as by semicolons.
    let best = b"|,;\t"
        .iter()
        .filter_map(|&separator| Some((numbers(separator)?, separator)))
        .max_by_key(|&(numbers, _)| numbers);
    match (best, numbers(b' ')) {
        (Some((1.., separator)), _) | (Some((_, separator)), None | Some(0)) => separator,
        (_, Some(_)) => b' ',
        (None, None) => b',',
    }
}

fn usual_length(sample: &[StringRecord]) -> usize {
    let count = |length: &usize| sample.iter().filter(|row| row.len() == *length).count();
    sample.iter().map(StringRecord::len).max_by_key(count).unwrap_or(0)
}

/// Whether the first row's numbers rise, as years and wavelengths do, and no other row's do.
fn alone_ascends(first: &StringRecord, body: &[StringRecord]) -> bool {
    let ascends = |row: &StringRecord| {
        let values: Vec<f64> = row.iter().filter_map(|cell| cell.parse().ok()).collect();
        values.len() >= 4 && values.is_sorted_by(|a, b| a < b)
    };
    ascends(first) && body.len() >= 3 && !body.iter().any(ascends)
}

fn is_header(first: &StringRecord, body: &[StringRecord], options: &ReadOptions) -> bool {
    let numbers: Vec<&str> = first.iter().filter(|cell| is_number(cell)).collect();
    if numbers.is_empty() {
        let is_vote =
            |row: &StringRecord, column: usize| row.get(column).and_then(yes_or_no).is_some();
        let votes = (0..first.len()).filter(|&column| {
            is_vote(first, column) && body.iter().any(|row| is_vote(row, column))
        });
        // In a table of text, a header's words are not among the levels below them.
        let recurs = |&(column, cell): &(usize, &str)| {
            !cell.is_empty() && body.iter().any(|row| row.get(column) == Some(cell))
        };
        let is_data =
            options.text && 2 * first.iter().enumerate().filter(recurs).count() > first.len();
        return votes.count() < 2 && !is_data;
    }
    // pandas numbers the columns of a frame that has no names.
    let counts_up = numbers.len() >= 3
        && numbers.iter().zip(0..).all(|(cell, n): (_, usize)| cell.parse() == Ok(n));
    let named =
        options.label_column.iter().chain(&options.id).chain(&options.ignore).map(String::as_str);
    let named: Vec<String> =
        named.chain(LABEL_NAMES).filter(|name| is_text(name)).map(bare).collect();
    let heads_numbers = |column: usize| {
        body.iter().filter(|row| row.get(column).is_some_and(is_number)).count() * 2 > body.len()
    };
    let has_name = first.iter().enumerate().any(|(column, cell)| {
        let recurs = body.iter().any(|row| row.get(column) == Some(cell));
        is_text(cell) && heads_numbers(column) || named.contains(&bare(cell)) && !recurs
    });
    // Years and wavelengths head columns too, but always in order.
    let values: Vec<f64> = numbers.iter().filter_map(|cell| cell.parse().ok()).collect();
    let is_ordered = values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
    counts_up || has_name && is_ordered
}
