//! Tables in text: separated by commas, semicolons, tabs, bars or spaces.

mod cells;
mod layout;
mod numbers;
mod records;
mod roles;
mod survey;

use csv::StringRecord;

pub use self::cells::{is_number, number};
use self::{
    layout::{LABEL_NAMES, Layout},
    numbers::Numbers,
    roles::Roles,
    survey::{Finding, survey},
};
use super::{contents::Contents, declared};
use crate::{
    ColumnKind, Ids, Missing, Problem, ReadOptions,
    columns::{bare, column_title},
    source::{Cells, Source},
};

/// Reads a table, whose separator is told from its rows unless it is known.
pub fn read(text: &str, separator: Option<u8>, options: &ReadOptions) -> Result<Contents, Problem> {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\0') {
        return Err(Problem::NotUtf8);
    }
    let mut layout = Layout::detect(text, separator, options)?;
    let mut roles = Roles::assign(&mut layout, options)?;
    let (header, mut notices) = (layout.header.as_deref(), layout.notices.clone());
    let shape = [layout.skipped, layout.width];
    let rows = || {
        records::body(text, layout.separator, shape, options.keeps_blank_rows).take(options.reach())
    };
    let mut kinds = declared::kinds(header, layout.width, &roles.features, options)?;
    if rows().next().is_none() {
        return Err(Problem::NoRows);
    }
    if options.expected.is_none() && (options.text || !options.categorical.is_empty()) {
        let findings = survey(rows, header, (&roles.features, &kinds), options);
        kinds = without_useless(findings, &mut roles, header, &mut notices);
    }
    let place = |line: usize, column: usize| {
        format!("line {line}, column {}", column_title(header, column))
    };

    let mut numbers = Numbers::new(options, layout.separator, &roles.features, kinds);
    let (mut labels, mut ids, mut weights) = (Vec::new(), Vec::new(), Vec::new());
    let mut kept = (options.missing == Missing::Keep && layout.width > 1).then(Vec::new);
    let (mut last_record, mut blank_rows) = (None, 0);
    let mut gaps = blank_lines(text, &layout).into_iter();
    for mut row in rows() {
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
        for (feature, &column) in roles.features.iter().enumerate() {
            numbers.push(&row[column], feature, || place(line(), column));
        }
        labels.extend(roles.label.map(|column| cells::label(&row[column])));
        ids.extend(roles.id.map(|column| row[column].to_owned()));
        weights.extend(roles.weight.map(|column| row[column].to_owned()));
        if let Some(kept) = &mut kept {
            row.truncate(layout.width);
            kept.push(row);
        }
    }

    if blank_rows > 0 {
        notices.push(format!("skipped {blank_rows} rows whose cells are all blank"));
    }
    notices.extend(numbers.notices(header));
    let source = kept.map(|rows| {
        let has_decimal_commas = numbers.has_decimal_commas();
        let has_semicolons = layout.separator == b';';
        let cells =
            Cells { header: layout.header.clone(), rows, has_semicolons, has_decimal_commas };
        Source::new(cells, roles.features.clone())
    });
    let (warnings, (values, kinds)) = (numbers.doubt().into_iter().collect(), numbers.finish()?);
    let name =
        |column: usize| header.map(|names| names[column].clone()).filter(|name| !name.is_empty());
    Ok(Contents {
        columns: header.map(|names| {
            roles.features.iter().map(|&column| roles::feature_name(names, column)).collect()
        }),
        kinds: declared::unless_plain(kinds),
        labels: roles.label.map(|_| labels),
        label_column: roles.label.and_then(name),
        ids: roles.id.map(|column| Ids { column: name(column).unwrap_or("id".into()), names: ids }),
        weights: roles.weight.map(|_| weights),
        source,
        notices,
        warnings,
        picked_columns: options.picks_columns(),
        picks: roles.picks,
        ..Contents::new(values, roles.features.len())
    })
}

/// Takes the useless columns out of the features, and gives the kinds of the others.
fn without_useless(
    findings: Vec<Finding>,
    roles: &mut Roles,
    header: Option<&[String]>,
    notices: &mut Vec<String>,
) -> Vec<ColumnKind> {
    let mut kinds = Vec::new();
    for (finding, column) in findings.into_iter().zip(roles.features.clone()) {
        match finding {
            Finding::Kind(kind) => kinds.push(kind),
            Finding::Useless(reason) => {
                let title = column_title(header, column);
                notices.push(format!("left out column {title}, which {reason}"));
                roles.leave_out(column, header);
            }
        }
    }
    kinds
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
