//! Excel's `.xlsx` workbooks. A sheet is read as the table that it would be saved as.

use std::{collections::BTreeMap, io::Cursor};

use calamine::{DataRef, Reader, SheetType, Xlsx};

use super::{binary::checked_size, contents::Contents, table};
use crate::{Decimal, Problem, ReadOptions, columns::find_column, error::list};

/// The cells that are not empty, by row and then by column.
type Sheet = BTreeMap<u32, BTreeMap<u32, String>>;

fn malformed(cause: impl std::fmt::Display) -> Problem {
    Problem::malformed("Excel", cause)
}

/// Reads the sheet that is named, or else the first that is not empty.
pub fn read(bytes: Vec<u8>, options: &ReadOptions) -> Result<Contents, Problem> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(malformed)?;
    let sheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names = Vec::from_iter(sheets.map(|sheet| sheet.name.clone()));
    let wanted = options.array.as_ref().map(|name| {
        find_column(&names, name, names.len()).map_err(|_| Problem::WhichArray(list(&names)))
    });
    for name in wanted.transpose()?.map_or(&names[..], |sheet| &names[sheet..=sheet]) {
        let (mut cells, mut sheet) =
            (workbook.worksheet_cells_reader(name).map_err(malformed)?, Sheet::new());
        while let Some(cell) = cells.next_cell().map_err(malformed)? {
            let ((row, column), text) = (cell.get_position(), text(cell.get_value()));
            if !text.is_empty() {
                sheet.entry(row).or_default().insert(column, text);
            }
        }
        if sheet.is_empty() {
            continue;
        }
        // A number is spelt with a point here, whatever the spreadsheet shows.
        let own = ReadOptions { decimal: Some(Decimal::Point), ..options.clone() };
        let mut contents = table::read(&as_csv(&sheet)?, Some(b','), &own)?;
        if names.len() > 1 && options.array.is_none() {
            contents.notices.insert(0, format!("read the sheet {name:?}; `array` chooses another"));
        }
        return Ok(contents);
    }
    Err(Problem::NoRows)
}

fn text(cell: &DataRef<'_>) -> String {
    match cell {
        DataRef::DateTime(time) if time.is_datetime() => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        other => calamine::Data::from(other.clone()).to_string(),
    }
}

/// The sheet as text, without its empty columns. Empty rows stay, so that messages name the right
/// one.
fn as_csv(sheet: &Sheet) -> Result<String, Problem> {
    let columns = std::collections::BTreeSet::from_iter(sheet.values().flat_map(BTreeMap::keys));
    let last = sheet.keys().next_back().map_or(0, |&row| u64::from(row));
    checked_size([sheet.len() as u64, columns.len() as u64], size_of::<f64>())?;
    checked_size([last], 1 << 10)?;
    let (mut text, mut next) = (String::new(), 0);
    for (&row, cells) in sheet {
        text += &"\n".repeat((row - next) as usize);
        let quoted = |column: &&u32| match cells.get(column) {
            Some(cell) => format!("\"{}\"", cell.replace('"', "\"\"")),
            None => String::new(),
        };
        text += &(Vec::from_iter(columns.iter().map(quoted)).join(",") + "\n");
        next = row + 1;
    }
    Ok(text)
}
