//! Writing rows of numbers, so that text stays text.

use std::{
    borrow::Cow,
    fmt::{Display, Write as _},
    io,
    path::Path,
};

use ndarray::{Array2, ArrayView2};
use npyz::WriterBuilder;

use crate::{ColumnKind, DataError, Ids, Problem, kind_at, output::write_atomically};

/// Text that a spreadsheet will not take for a formula: such text gains a leading apostrophe.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// A file format for rows of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowFormat {
    /// A NumPy array.
    Npy,
    /// A table with a header.
    Csv,
}

impl RowFormat {
    /// The format that a path's extension names.
    pub fn of(path: &Path) -> Result<Self, DataError> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "npy" => Ok(Self::Npy),
            Some(extension) if extension == "csv" => Ok(Self::Csv),
            _ => Err(Problem::Extension(".npy or .csv").of(path.display())),
        }
    }
}

/// A type of number that can be written.
pub trait Number: npyz::AutoSerialize + Display {}
impl Number for f32 {}
impl Number for f64 {}

/// Writes `rows` rows, which arrive in chunks, as `.npy` or `.csv`. Only a table carries the names.
pub fn write_rows<T: Number>(
    path: &Path,
    columns: &[String],
    ids: Option<&Ids>,
    rows: usize,
    chunks: impl Iterator<Item = Array2<T>>,
) -> Result<(), DataError> {
    match RowFormat::of(path)? {
        RowFormat::Npy => write_atomically(path, |file| {
            let shape = [rows as u64, columns.len() as u64];
            let mut writer = npyz::WriteOptions::<T>::new()
                .default_dtype()
                .shape(&shape)
                .writer(file)
                .begin_nd()?;
            for chunk in chunks {
                chunk.iter().try_for_each(|value| writer.push(value))?;
            }
            writer.finish()
        }),
        RowFormat::Csv => write_atomically(path, |file| {
            let mut writer = csv::Writer::from_writer(file);
            let header = ids.map(|ids| &ids.column).into_iter().chain(columns);
            writer.write_record(header.map(|name| spreadsheet_text(name).into_owned()))?;
            let mut names = ids.iter().flat_map(|ids| &ids.names);
            let mut text = String::new();
            for chunk in chunks {
                for row in chunk.rows() {
                    if let Some(name) = names.next() {
                        writer.write_field(spreadsheet_text(name).as_bytes())?;
                    }
                    for value in row {
                        text.clear();
                        write!(text, "{value}").map_err(io::Error::other)?;
                        writer.write_field(&text)?;
                    }
                    writer.write_record(None::<&[u8]>)?;
                }
            }
            writer.flush()
        }),
    }
}

/// Writes rows as a table, with any `leading` columns first, and with text spelt out.
pub fn write_table(
    path: &Path,
    leading: &[Ids],
    (columns, kinds): (&[String], &[ColumnKind]),
    rows: ArrayView2<'_, f64>,
) -> Result<(), DataError> {
    write_atomically(path, |file| {
        let mut writer = csv::Writer::from_writer(file);
        let header = leading.iter().map(|ids| &ids.column).chain(columns);
        writer.write_record(header.map(|name| spreadsheet_text(name).into_owned()))?;
        for (number, row) in rows.rows().into_iter().enumerate() {
            let values = row.iter().zip(0..).map(|(&x, column)| kind_at(kinds, column).spell(x));
            let cells = leading.iter().map(|ids| ids.names[number].clone()).chain(values);
            writer.write_record(cells.map(|cell| spreadsheet_text(&cell).into_owned()))?;
        }
        writer.flush()
    })
}
