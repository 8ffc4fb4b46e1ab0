//! IDX, the format of MNIST: two zero bytes, a type, a rank, then big-endian lengths and numbers.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use super::{
    Contents,
    binary::{self, Element, Kind},
    file_name,
};
use crate::{DataError, Problem, ReadOptions, Split};

pub fn read(mut reader: impl Read) -> Result<Contents, Problem> {
    let mut word = || {
        let mut bytes = [0; 4];
        reader
            .read_exact(&mut bytes)
            .map(|()| bytes)
            .map_err(|_| Problem::malformed("IDX", "its header is truncated"))
    };
    let [_, _, code, rank] = word()?;
    let (kind, bytes) = match code {
        0x08 => (Kind::Unsigned, 1),
        0x09 => (Kind::Signed, 1),
        0x0b => (Kind::Signed, 2),
        0x0c => (Kind::Signed, 4),
        0x0d => (Kind::Float, 4),
        0x0e => (Kind::Float, 8),
        _ => return Err(Problem::malformed("IDX", format_args!("{code:#04x} is not a type"))),
    };
    let shape = (0..rank)
        .map(|_| Ok(u32::from_be_bytes(word()?).into()))
        .collect::<Result<Vec<u64>, Problem>>()?;
    binary::read(reader, &shape, Element { kind, bytes, big_endian: true })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Images,
    Labels,
}

/// Which of the four usual files this is, going by its name.
pub fn role(path: &Path) -> Option<(Split, Part)> {
    let name = file_name(path).replace(".idx", "-idx");
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let (name, part) =
        (name.strip_suffix("-images-idx3-ubyte").map(|name| (name, Part::Images)))
            .or_else(|| name.strip_suffix("-labels-idx1-ubyte").map(|name| (name, Part::Labels)))?;
    let split = if name.ends_with("train") { Split::Train } else { Split::Test };
    path.is_file().then_some((split, part))
}

pub fn read_folder(
    folder: &Path,
    entries: &[PathBuf],
    split: Split,
) -> Result<Contents, DataError> {
    let find = |part: Part| entries.iter().find(|entry| role(entry) == Some((split, part)));
    let images = find(Part::Images).ok_or_else(|| Problem::NoSplit(split).of(folder.display()))?;
    let contents = File::open(images)
        .map_err(Problem::Io)
        .and_then(|file| super::read(file, images, &ReadOptions::default()))
        .map_err(|problem| problem.of(images.display()))?;
    let read_labels = |path: &PathBuf| {
        super::read_labels(path, contents.rows()).map_err(|problem| problem.of(path.display()))
    };
    Ok(Contents {
        labels: find(Part::Labels).map(read_labels).transpose()?,
        is_split: true,
        ..contents
    })
}
