//! The table that rows came from, kept so that it can be written back with its blanks filled.

use std::{path::Path, sync::Arc};

use csv::StringRecord;
use ndarray::ArrayView2;

use crate::{
    DataError, Dataset, formats::is_number, kind_at, output::write_atomically, spreadsheet_text,
};

/// Every cell of a table, as it was spelt.
#[derive(Debug, Default)]
pub struct Cells {
    pub header: Option<Vec<String>>,
    pub rows: Vec<StringRecord>,
    pub has_semicolons: bool,
    pub has_decimal_commas: bool,
}

#[derive(Clone, Debug)]
pub struct Source {
    cells: Arc<Cells>,
    /// Where each of a data set's rows is among the cells, and each of its columns.
    rows: Vec<usize>,
    columns: Vec<usize>,
}

impl Source {
    pub fn new(cells: Cells, columns: Vec<usize>) -> Self {
        Self { rows: (0..cells.rows.len()).collect(), cells: Arc::new(cells), columns }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let rows = rows.iter().map(|&row| self.rows[row]).collect();
        Self { cells: Arc::clone(&self.cells), rows, columns: self.columns.clone() }
    }

    pub fn gather(&self, columns: &[usize]) -> Self {
        Self { columns: columns.iter().map(|&at| self.columns[at]).collect(), ..self.clone() }
    }
}

impl Dataset {
    /// Whether [`write_back`](Self::write_back) has a table to write.
    #[doc(hidden)]
    pub fn has_source(&self) -> bool {
        self.source.is_some()
    }

    /// Writes the table that the rows came from, with each missing value taken from `filled`. If
    /// that holds the rows several times over, so does the file, and a first column numbers the
    /// copies.
    #[doc(hidden)]
    pub fn write_back(&self, path: &Path, filled: ArrayView2<'_, f64>) -> Result<(), DataError> {
        let Source { cells, rows, columns } = self.source.as_ref().expect("it has a source");
        let is_repeated = filled.nrows() > rows.len();
        let guarded = |cell: &str| match is_number(cell) {
            true => cell.to_owned(),
            false => spreadsheet_text(cell).into_owned(),
        };
        write_atomically(path, |file| {
            let separator = if cells.has_semicolons { b';' } else { b',' };
            let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(file);
            if let Some(names) = &cells.header {
                let first = is_repeated.then(|| "completion".to_owned());
                writer.write_record(first.into_iter().chain(names.iter().map(|n| guarded(n))))?;
            }
            for (number, values) in filled.rows().into_iter().enumerate() {
                let (copy, row) = (number / rows.len(), number % rows.len());
                let mut line = Vec::from_iter(cells.rows[rows[row]].iter().map(guarded));
                for (column, &value) in values.iter().enumerate() {
                    let kind = kind_at(&self.kinds, column);
                    line[columns[column]] = match kind.word(value) {
                        _ if self.value(row, column).is_finite() => continue,
                        None if cells.has_decimal_commas => kind.spell(value).replace('.', ","),
                        _ => guarded(&kind.spell(value)),
                    };
                }
                let first = is_repeated.then(|| (copy + 1).to_string());
                writer.write_record(first.into_iter().chain(line))?;
            }
            writer.flush()
        })
    }
}
