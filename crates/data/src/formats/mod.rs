//! One reader for each file format, and telling which one a file needs.

mod binary;
mod cifar;
mod idx;
mod images;
mod npy;
mod table;

use std::{
    fs::{self, File},
    io::{BufReader, Cursor, Read},
    path::{Path, PathBuf},
};

use flate2::read::MultiGzDecoder;

use crate::{
    DataError, Ids, ImageShape, MAX_DATA_BYTES, Problem, ReadOptions, Split, error::list,
    values::Values,
};

/// What a reader found, before it has been checked.
#[derive(Debug, Default)]
pub struct Contents {
    pub values: Values,
    pub width: usize,
    pub columns: Option<Vec<String>>,
    pub image: Option<ImageShape>,
    /// Each row's label, which is empty where it is missing.
    pub labels: Option<Vec<String>>,
    pub label_column: Option<String>,
    pub ids: Option<Ids>,
    /// Whether the source had splits, of which this is the one asked for.
    pub is_split: bool,
    /// Whether the reader was given options that pick columns, and applied them.
    pub picked_columns: bool,
    pub notices: Vec<String>,
}

impl Contents {
    pub fn new(values: Values, width: usize) -> Self {
        Self { values, width, ..Self::default() }
    }

    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    /// A single column of numbers, as labels.
    pub fn into_labels(self) -> Result<Vec<String>, Problem> {
        match (self.labels, self.width) {
            (Some(labels), 0) => Ok(labels),
            (_, 1) => {
                Ok((0..self.values.len()).map(|row| binary::label(self.values.get(row))).collect())
            }
            (_, width) => Err(Problem::LabelWidth(width)),
        }
    }
}

enum Format {
    Npy,
    Npz,
    Idx,
    Tar,
    Image,
    Text,
}

/// Tells a stream's format from its first bytes, and returns the whole stream, decompressed.
fn recognise<'a>(reader: impl Read + 'a) -> Result<(Format, Box<dyn Read + 'a>), Problem> {
    fn peek<'a>(mut reader: impl Read + 'a) -> Result<(Vec<u8>, Box<dyn Read + 'a>), Problem> {
        let mut start = Vec::new();
        reader.by_ref().take(512).read_to_end(&mut start)?;
        Ok((start.clone(), Box::new(Cursor::new(start).chain(BufReader::new(reader)))))
    }
    let (mut start, mut whole) = peek(reader)?;
    if start.starts_with(&[0x1f, 0x8b]) {
        (start, whole) = peek(Gunzip(MultiGzDecoder::new(whole)))?;
    }
    let opening = start.trim_ascii_start().to_ascii_lowercase();
    let format = match &start[..] {
        _ if [&b"<!doctype"[..], b"<html", b"<?xml"].iter().any(|tag| opening.starts_with(tag)) => {
            return Err(Problem::Html);
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Format::Npy,
        [b'P', b'K', 3 | 5, ..] => Format::Npz,
        [0, 0, 8..=14, 1..=4, ..] => Format::Idx,
        [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..] => Format::Image,
        _ if start.get(257..262) == Some(b"ustar") && start.contains(&0) => Format::Tar,
        _ => Format::Text,
    };
    Ok((format, whole))
}

/// A gzip stream whose errors say what they are about.
struct Gunzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let explain = |error| {
            std::io::Error::other(format!("the compressed data is truncated or damaged ({error})"))
        };
        self.0.read(buffer).map_err(explain)
    }
}

fn read_all(reader: impl Read) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    reader.take(MAX_DATA_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_DATA_BYTES { Err(Problem::TooLarge) } else { Ok(bytes) }
}

fn read_text(reader: impl Read) -> Result<String, Problem> {
    String::from_utf8(read_all(reader)?).map_err(|_| Problem::NotUtf8)
}

/// Reads a single file. Its path matters only for CIFAR-10 batches, which have no header.
pub fn read(
    mut reader: impl Read,
    path: &Path,
    options: &ReadOptions,
) -> Result<Contents, Problem> {
    if cifar::split_of(path).is_some() {
        return cifar::read_batch(&mut reader);
    }
    match recognise(reader)? {
        (Format::Npy, reader) => binary::take_columns(npy::read(reader)?, options),
        (Format::Npz, reader) => npy::read_archive(read_all(reader)?, options),
        (Format::Idx, reader) => binary::take_columns(idx::read(reader)?, options),
        (Format::Tar, reader) => cifar::read_archive(reader, options.split.unwrap_or_default()),
        (Format::Image, reader) => images::read_one(&read_all(reader)?),
        (Format::Text, reader) => table::read(&read_text(reader)?, options),
    }
}

/// Reads the labels for data of so many rows.
pub fn read_labels(path: &Path, rows: usize) -> Result<Vec<String>, Problem> {
    match recognise(File::open(path)?)? {
        (Format::Text, reader) => table::read_labels(&read_text(reader)?, rows),
        (_, reader) => read(reader, Path::new(""), &ReadOptions::default())?.into_labels(),
    }
}

pub fn read_folder(folder: &Path, split: Split) -> Result<Contents, DataError> {
    let entries = entries(folder)?;
    if let Some(batches) = entries.iter().find(|entry| entry.ends_with(cifar::FOLDER)) {
        read_folder(batches, split)
    } else if entries.iter().any(|entry| idx::role(entry).is_some()) {
        idx::read_folder(folder, &entries, split)
    } else if entries.iter().any(|entry| cifar::split_of(entry).is_some()) {
        cifar::read_folder(folder, &entries, split)
    } else {
        images::read_folder(folder, split)
    }
}

pub fn has_test_split(path: &Path) -> bool {
    if path.is_file() {
        return matches!(File::open(path).map(recognise), Ok(Ok((Format::Tar, _))));
    }
    entries(path).unwrap_or_default().iter().any(|entry| {
        matches!(idx::role(entry), Some((Split::Test, _)))
            || cifar::split_of(entry) == Some(Split::Test)
            || entry.ends_with(cifar::FOLDER)
            || entry.ends_with("test") && path.join("train").is_dir()
    })
}

/// A folder's entries in the order of their names, without hidden ones.
fn entries(folder: &Path) -> Result<Vec<PathBuf>, DataError> {
    let paths =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(|error| Problem::Io(error).of(folder.display()))?;
    paths.retain(|path| !file_name(path).starts_with('.') && file_name(path) != "__MACOSX");
    paths.sort();
    Ok(paths)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Finds a column by its exact name, then by its name in any case, then by its position from 1
/// among `positions` columns. −1 is the last.
pub fn find_column(names: &[String], wanted: &str, positions: usize) -> Result<usize, Problem> {
    let by_position = || match wanted.parse::<isize>().ok()? {
        from_start @ 1.. => Some(from_start.unsigned_abs() - 1),
        from_end => positions.checked_sub(from_end.unsigned_abs()),
    };
    let lower = wanted.trim().to_lowercase();
    (names.iter().position(|name| name == wanted))
        .or_else(|| names.iter().position(|name| name.to_lowercase() == lower))
        .or_else(|| by_position().filter(|&position| position < positions))
        .ok_or_else(|| Problem::NoSuchColumn {
            wanted: wanted.to_owned(),
            present: if names.is_empty() {
                format!("{positions} columns and no header")
            } else {
                list(names)
            },
        })
}

/// How a message refers to a column.
pub fn column_title(names: Option<&[String]>, column: usize) -> String {
    match names.and_then(|names| names.get(column)).filter(|name| !name.is_empty()) {
        Some(name) => format!("{name:?}"),
        None => (column + 1).to_string(),
    }
}
