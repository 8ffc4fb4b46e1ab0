//! One reader for each file format, and telling which one a file needs.

mod alignment;
mod arrays;
mod binary;
mod cifar;
mod contents;
mod declared;
mod folder;
mod foreign;
mod hdf5;
mod idx;
mod images;
mod libsvm;
mod npy;
mod npz;
mod sparse;
mod stream;
mod table;
mod workbook;

use std::{
    fs::File,
    io::{BufReader, Cursor, Read},
    path::Path,
};

use zip::ZipArchive;

pub use self::{
    contents::Contents,
    table::{is_number, number},
};
use self::{
    folder::entries,
    stream::{Format, read_all, read_text, recognise},
};
use crate::{DataError, Problem, ReadOptions, Split, error::list};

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
        (Format::Zip, reader) => read_zip(read_all(reader)?, options),
        other => read_unzipped(other, options),
    }
}

fn read_unzipped(
    (format, reader): (Format, impl Read),
    options: &ReadOptions,
) -> Result<Contents, Problem> {
    match format {
        Format::Npy => binary::take_columns(npy::read(reader)?, options),
        Format::Idx => binary::take_columns(idx::read(reader)?, options),
        Format::Tar => cifar::read_archive(reader, options.split.unwrap_or_default()),
        Format::Image => images::read_one(&read_all(reader)?),
        Format::Hdf5 => hdf5::read(read_all(reader)?, options),
        Format::Text => match read_text(reader)? {
            text if alignment::is_alignment(&text) => alignment::read(&text, options),
            text if libsvm::is_libsvm(&text) => libsvm::read(&text, options),
            text => table::read(&text, None, options),
        },
        Format::Zip => Err(Problem::Archive("another zip file".into())),
    }
}

/// Reads NumPy's arrays, a workbook, or the only file.
fn read_zip(bytes: Vec<u8>, options: &ReadOptions) -> Result<Contents, Problem> {
    let malformed = |error| Problem::malformed("zip", error);
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(malformed)?;
    if !npz::array_names(&archive).is_empty() {
        return npz::read(&mut archive, options);
    }
    let is_data = |name: &String| {
        !name.ends_with('/')
            && !name.split('/').any(|part| part == "__MACOSX" || part == ".DS_Store")
    };
    let names = archive.file_names().filter_map(Result::ok).map(String::from).filter(is_data);
    match &Vec::from_iter(names)[..] {
        [] => Err(Problem::NoArrays),
        [only] => read_unzipped(recognise(archive.by_name(only).map_err(malformed)?)?, options),
        names if names.iter().any(|name| name == "xl/workbook.xml") => {
            workbook::read(archive.into_inner().into_inner(), options)
        }
        names if names.iter().any(|name| name.starts_with("xl/") || name == "content.xml") => {
            Err(foreign::WORKBOOK)
        }
        names => Err(Problem::Archive(list(names))),
    }
}

/// Reads the labels, or the weights, for data of so many rows.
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
        let archive = || ZipArchive::new(BufReader::new(File::open(path).ok()?)).ok();
        return match File::open(path).map(recognise) {
            Ok(Ok((Format::Zip, _))) => {
                archive().is_some_and(|zip| arrays::has_test_split(&npz::array_names(&zip)))
            }
            Ok(Ok((Format::Hdf5, _))) => hdf5::has_test_split(path),
            other => matches!(other, Ok(Ok((Format::Tar, _)))),
        };
    }
    entries(path).unwrap_or_default().iter().any(|entry| {
        matches!(idx::role(entry), Some((Split::Test, _)))
            || cifar::split_of(entry) == Some(Split::Test)
            || entry.ends_with(cifar::FOLDER)
            || entry.ends_with("test") && path.join("train").is_dir()
    })
}
