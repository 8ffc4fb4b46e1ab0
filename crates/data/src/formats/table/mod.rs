//! Tables in text: separated by commas, semicolons, tabs, bars or spaces.

mod cells;
mod layout;
mod roles;

use csv::StringRecord;

use self::{cells::Cell, layout::Layout, roles::Roles};
use super::{Contents, column_title};
use crate::{Ids, Missing, Problem, ReadOptions, values::Values};

pub fn read(text: &str, options: &ReadOptions) -> Result<Contents, Problem> {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\0') {
        return Err(Problem::NotUtf8);
    }
    let mut layout = Layout::detect(text, options)?;
    let roles = Roles::assign(&mut layout, options)?;
    let header = layout.header.as_deref();
    let place = |row: &StringRecord, column: usize| {
        format!("line {}, column {}", layout::line(text, row), column_title(header, column))
    };

    let (mut values, mut labels, mut ids) = (Values::default(), Vec::new(), Vec::new());
    let (mut first_comma, mut any_clear_comma, mut any_point) = (None, false, false);
    // A label file is compared with the whole table, so the limit must wait.
    let limit = options.limit.filter(|_| options.label_file.is_none()).unwrap_or(usize::MAX);
    let (mut last_record, mut blank_rows) = (None, 0);
    for row in layout::rows(text, layout.separator).skip(layout.skipped).take(limit) {
        let record = row.position().map_or(0, csv::Position::record);
        blank_rows += last_record.replace(record).map_or(0, |last| record - last - 1);
        if row.len() < layout.width || layout::filled(&row) > layout.width {
            return Err(Problem::Ragged {
                line: layout::line(text, &row),
                expected: layout.width,
                found: row.len(),
            });
        }
        for &column in &roles.features {
            let cell = &row[column];
            values.push(match Cell::parse(cell, options.decimal) {
                Cell::Number(value) => {
                    any_point = any_point || cell.contains('.');
                    value
                }
                Cell::CommaNumber(value) => {
                    first_comma.get_or_insert_with(|| (place(&row, column), cell.to_owned()));
                    any_clear_comma |= layout.separator == b';' || !cells::comma_is_ambiguous(cell);
                    value
                }
                Cell::Missing if options.missing != Missing::Refuse => f64::NAN,
                Cell::Missing => return Err(Problem::Missing { place: place(&row, column) }),
                Cell::Text if options.decimal.is_none() && cells::is_number(cell) => {
                    return Err(Problem::AmbiguousComma {
                        place: place(&row, column),
                        text: cell.to_owned(),
                    });
                }
                Cell::Text => {
                    return Err(Problem::Text {
                        place: place(&row, column),
                        text: cell.chars().take(40).collect(),
                    });
                }
            });
        }
        labels.extend(roles.label.map(|column| cells::label(&row[column])));
        ids.extend(roles.id.map(|column| row[column].to_owned()));
    }
    if let Some((place, text)) = first_comma.filter(|_| any_point || !any_clear_comma) {
        return Err(Problem::AmbiguousComma { place, text });
    }

    let name =
        |column: usize| header.map(|names| names[column].clone()).filter(|name| !name.is_empty());
    let mut contents = Contents {
        columns: header.map(|names| {
            roles.features.iter().map(|&column| roles::feature_name(names, column)).collect()
        }),
        labels: roles.label.map(|_| labels),
        label_column: roles.label.and_then(name),
        ids: roles.id.map(|column| Ids { column: name(column).unwrap_or("id".into()), names: ids }),
        notices: layout.notices.clone(),
        picked_columns: options.picks_columns(),
        ..Contents::new(values, roles.features.len())
    };
    if blank_rows > 0 {
        contents.notices.push(format!("skipped {blank_rows} rows whose cells are all blank"));
    }
    if options.expected_columns.is_none() {
        for (feature, &column) in roles.features.iter().enumerate() {
            if looks_like_an_id(&contents, feature) {
                let title = column_title(header, column);
                contents.notices.push(format!(
                    "column {title} looks like an id, but is used as a feature; see `id` and \
                     `ignore`"
                ));
            }
        }
    }
    Ok(contents)
}

/// Whether a feature is called an id, or counts the rows.
fn looks_like_an_id(table: &Contents, feature: usize) -> bool {
    let name = table.columns.as_ref().map_or("", |names| &names[feature]);
    let is_named = name.to_lowercase().rsplit(['_', ' ', '.', '-']).next() == Some("id")
        || name.ends_with("Id");
    let value = |row: usize| table.values.get(row * table.width + feature);
    is_named
        || table.rows() >= 10 && (1..table.rows()).all(|row| value(row) == value(row - 1) + 1.0)
}

/// Reads a label from each line. There may be a header, and an index before each label.
pub fn read_labels(text: &str, rows: usize) -> Result<Vec<String>, Problem> {
    let lines: Vec<StringRecord> =
        layout::rows(text.trim_start_matches('\u{feff}'), b',').collect();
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
        let is_named = roles::LABEL_NAMES.contains(&&*first.to_lowercase());
        has_index
            || heads_numbers
            || !rest.contains(first)
                && (is_named || cells::is_text(first) && (rest.len()..with_blanks).contains(&rows))
    });
    Ok(labels[usize::from(has_header)..].to_vec())
}
