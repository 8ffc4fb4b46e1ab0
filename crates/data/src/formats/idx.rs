//! IDX, the format of MNIST: two zero bytes, a type, a rank, then big-endian lengths and numbers.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use super::{
    binary::{self, Element, Kind},
    contents::Contents,
    folder::file_name,
    stream::recognise,
};
use crate::{DataError, Problem, Split, error::list};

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
    let of_part =
        |part: Part| entries.iter().filter(move |entry| role(entry) == Some((split, part)));
    let set =
        |path: &PathBuf| file_name(path).rsplit_once("-images").map(|(set, _)| set.to_owned());
    let mut images = Vec::from_iter(of_part(Part::Images));
    images.dedup_by_key(|path| set(path));
    let images = match images[..] {
        [only] => only,
        [] => return Err(Problem::NoSplit(split).of(folder.display())),
        _ => {
            let names = Vec::from_iter(images.iter().map(|path| file_name(path)));
            return Err(Problem::WhichSet(list(&names)).of(folder.display()));
        }
    };
    let prefix = format!("{}-labels", set(images).unwrap_or_default());
    let labels = of_part(Part::Labels).find(|path| file_name(path).starts_with(&prefix));
    let read_file = |path: &PathBuf| {
        let attempt = || read(recognise(File::open(path)?)?.1);
        attempt().map_err(|problem| problem.of(path.display()))
    };
    let read_labels = |path: &PathBuf| {
        read_file(path)?.into_labels().map_err(|problem| problem.of(path.display()))
    };
    Ok(Contents {
        labels: labels.map(read_labels).transpose()?,
        is_split: true,
        ..read_file(images)?
    })
}
