//! Writing files: atomically, and so that text stays text.

use std::{
    borrow::Cow,
    fmt::{Display, Write as _},
    fs,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use ndarray::Array2;
use npyz::WriterBuilder;
use tempfile::NamedTempFile;

use crate::{DataError, Ids, Problem};

/// Writes a file beside `path` and then renames it, so that `path` is never left half written.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), DataError> {
    let attempt = || {
        let (mut file, target) = temporary(path)?;
        let mut buffered = BufWriter::with_capacity(1 << 16, file.as_file_mut());
        write(&mut buffered)?;
        buffered.into_inner()?.sync_all()?;
        file.persist(target)?;
        Ok(())
    };
    attempt().map_err(|error| Problem::Unwritable(error).of(path.display()))
}

/// Fails now, before any work is done, if `path` cannot be written or is one of the `inputs`.
pub fn check_writable(path: &Path, inputs: &[&Path]) -> Result<(), DataError> {
    let (_, target) =
        temporary(path).map_err(|error| Problem::Unwritable(error).of(path.display()))?;
    let is_input = |input: &&Path| input.canonicalize().is_ok_and(|input| input == target);
    if inputs.iter().any(is_input) {
        Err(Problem::OutputIsInput.of(path.display()))
    } else {
        Ok(())
    }
}

/// A new file in the folder of the file that `path` leads to, and that file's own path.
fn temporary(path: &Path) -> io::Result<(NamedTempFile, PathBuf)> {
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let existing = fs::metadata(&target).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file())
        || path.to_string_lossy().ends_with('/')
    {
        return Err(io::Error::other("it is a folder or a device, not a file"));
    }
    if existing.is_some_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let folder = target.parent().filter(|folder| folder.is_dir());
    let folder = folder.ok_or_else(|| io::Error::other("its folder does not exist"))?;
    // `File::create_new` gives the usual permissions, where tempfile's own are private.
    let file = tempfile::Builder::new()
        .prefix(".partial-")
        .make_in(folder, |path| fs::File::create_new(path))?;
    Ok((file, target))
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_previous_file_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        fs::write(&path, "old").unwrap();
        let full_disk = |file: &mut dyn Write| {
            file.write_all(&[0; 100_000]).and(Err(std::io::ErrorKind::StorageFull.into()))
        };
        assert!(
            write_atomically(&path, full_disk)
                .unwrap_err()
                .to_string()
                .contains("cannot be written")
        );
        assert_eq!(
            (fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()),
            (b"old".into(), 1)
        );
        assert!(
            check_writable(Path::new("."), &[]).is_err()
                && check_writable(&path, &[&folder.path().join("./model")]).is_err()
        );
    }
}
