//! Tables in text: separated by commas, semicolons, tabs, bars or spaces.

mod cells;
mod layout;
mod numbers;
mod records;
mod roles;

use csv::StringRecord;

use self::{
    layout::{LABEL_NAMES, Layout},
    numbers::Numbers,
    roles::Roles,
};
use super::contents::Contents;
use crate::{
    Ids, Problem, ReadOptions,
    columns::{bare, column_title},
};

pub fn read(text: &str, options: &ReadOptions) -> Result<Contents, Problem> {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\0') {
        return Err(Problem::NotUtf8);
    }
    let mut layout = Layout::detect(text, options)?;
    let roles = Roles::assign(&mut layout, options)?;
    let header = layout.header.as_deref();
    let place = |line: usize, column: usize| {
        format!("line {line}, column {}", column_title(header, column))
    };

    let mut numbers = Numbers::new(options, layout.separator);
    let (mut labels, mut ids) = (Vec::new(), Vec::new());
    // A label file is compared with the whole table, so the limit must wait.
    let limit = options.limit.filter(|_| options.label_file.is_none()).unwrap_or(usize::MAX);
    let (mut last_record, mut blank_rows) = (None, 0);
    let mut gaps = blank_lines(text, &layout).into_iter();
    for row in records::rows(text, layout.separator).skip(layout.skipped).take(limit) {
        let (record, line) =
            (row.position().map_or(0, csv::Position::record), || records::line(text, &row));
        if row.len() < layout.width || records::filled(&row) > layout.width {
            return Err(Problem::Ragged { line: line(), expected: layout.width, found: row.len() });
        }
        match gaps.next().filter(|_| !roles.features.is_empty()) {
            Some(gap) => {
                (1..=gap).rev().for_each(|back| numbers.push("", 0, || place(line() - back, 0)))
            }
            None => blank_rows += last_record.replace(record).map_or(0, |last| record - last - 1),
        }
        for &column in &roles.features {
            numbers.push(&row[column], column, || place(line(), column));
        }
        labels.extend(roles.label.map(|column| cells::label(&row[column])));
        ids.extend(roles.id.map(|column| row[column].to_owned()));
    }

    let mut notices = layout.notices.clone();
    if blank_rows > 0 {
        notices.push(format!("skipped {blank_rows} rows whose cells are all blank"));
    }
    if let Some(&first) = numbers.votes.first() {
        let (count, first) = (numbers.votes.len(), column_title(header, first));
        notices
            .push(format!("took yes for 1 and no for 0 in {count} columns, from column {first}"));
    }
    let name =
        |column: usize| header.map(|names| names[column].clone()).filter(|name| !name.is_empty());
    Ok(Contents {
        columns: header.map(|names| {
            roles.features.iter().map(|&column| roles::feature_name(names, column)).collect()
        }),
        labels: roles.label.map(|_| labels),
        label_column: roles.label.and_then(name),
        ids: roles.id.map(|column| Ids { column: name(column).unwrap_or("id".into()), names: ids }),
        notices,
        warnings: numbers.doubt().into_iter().collect(),
        picked_columns: options.picks_columns(),
        picks: roles.picks,
        ..Contents::new(numbers.finish()?, roles.features.len())
    })
}

/// In a table of one column, a blank line is a missing cell. This counts those before each row,
/// unless the table is wider, or has blank lines throughout as its spacing.
fn blank_lines(text: &str, layout: &Layout) -> Vec<usize> {
    let rows = records::rows(text, layout.separator).take_while(|_| layout.width == 1);
    let starts = Vec::from_iter(rows.map(|row| records::start(text, &row)));
    let before = |row: usize| match row
        .checked_sub(1)
        .filter(|_| row > layout.skipped || layout.header.is_some())
    {
        Some(last) => records::line_breaks(&text[starts[last]..starts[row]]).saturating_sub(1),
        None => 0,
    };
    let gaps = Vec::from_iter((layout.skipped..starts.len()).map(before));
    if gaps.len() > 2 && gaps[1..].iter().all(|&gap| gap > 0) { Vec::new() } else { gaps }
}

/// Reads a label from each line. There may be a header, and an index before each label.
pub fn read_labels(text: &str, rows: usize) -> Result<Vec<String>, Problem> {
    records::check_quotes(text, b',')?;
    let lines: Vec<StringRecord> =
        records::rows(text.trim_start_matches('\u{feff}'), b',').collect();
    let has_index = lines.first().is_some_and(|first| first.len() == 2 && first[0].is_empty());
    let column = usize::from(has_index);
    if let Some(wide) = lines.iter().find(|line| line.len() != column + 1) {
        return Err(Problem::LabelWidth(wide.len()));
    }
    let labels: Vec<String> = lines.iter().map(|line| cells::label(&line[column])).collect();
    // A blank line may be a missing label, whose place the header must not take.
    let with_blanks = text.trim().lines().count().max(labels.len());
    let has_header = labels.split_first().is_some_and(|(first, rest)| {
        let heads_numbers =
            cells::is_text(first) && rest.iter().all(|label| cells::is_number(label));
        let is_named = LABEL_NAMES.contains(&&*bare(first));
        has_index
            || heads_numbers
            || !rest.contains(first)
                && (is_named || cells::is_text(first) && (rest.len()..with_blanks).contains(&rows))
    });
    Ok(labels[usize::from(has_header)..].to_vec())
}
