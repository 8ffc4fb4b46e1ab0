//! CIFAR-10's binary batches: for each image a label byte, then planes of red, green and blue.

use std::{
    collections::BTreeMap,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use super::{contents::Contents, folder::file_name, stream::read_all};
use crate::{DataError, ImageShape, Problem, Split, values::Values};

pub const FOLDER: &str = "cifar-10-batches-bin";
const CLASSES: [&str; 10] =
    ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"];
const PLANE: usize = 32 * 32;
const RECORD: usize = 1 + 3 * PLANE;

/// The split that a batch belongs to, going by its name.
pub fn split_of(path: &Path) -> Option<Split> {
    match file_name(path).strip_suffix(".bin")? {
        "test_batch" => Some(Split::Test),
        name => name.starts_with("data_batch_").then_some(Split::Train),
    }
}

pub fn read_batch(reader: &mut dyn Read) -> Result<Contents, Problem> {
    Ok(Contents { is_split: false, ..decode([read_all(reader)?], Split::Train)? })
}

pub fn read_folder(
    folder: &Path,
    entries: &[PathBuf],
    split: Split,
) -> Result<Contents, DataError> {
    let paths = entries.iter().filter(|entry| split_of(entry) == Some(split));
    let batches =
        paths.map(|path| fs::read(path).map_err(|error| Problem::Io(error).of(path.display())));
    decode(batches.collect::<Result<Vec<_>, _>>()?, split)
        .map_err(|problem| problem.of(folder.display()))
}

pub fn read_archive(reader: impl Read, split: Split) -> Result<Contents, Problem> {
    let malformed = |error: std::io::Error| Problem::malformed("tar", error);
    // The official archive does not hold its batches in order.
    let mut batches = BTreeMap::new();
    let mut is_cifar = false;
    let mut archive = tar::Archive::new(reader);
    for entry in archive.entries().map_err(malformed)? {
        let entry = entry.map_err(malformed)?;
        let (path, promised) = (entry.path().map_err(malformed)?.into_owned(), entry.size());
        is_cifar |= split_of(&path).is_some();
        if split_of(&path) == Some(split) {
            let batch = read_all(entry)?;
            if (batch.len() as u64) < promised {
                return Err(Problem::Truncated { promised, found: batch.len() as u64 });
            }
            batches.insert(path, batch);
        }
    }
    // A compressed stream checks its checksum only on reaching its end.
    std::io::copy(&mut archive.into_inner(), &mut std::io::sink())?;
    if !is_cifar {
        return Err(Problem::malformed(
            "CIFAR-10",
            "the archive has no data_batch_N.bin; use the binary version, or unpack it",
        ));
    }
    decode(batches.into_values(), split)
}

fn decode(batches: impl IntoIterator<Item = Vec<u8>>, split: Split) -> Result<Contents, Problem> {
    let (mut pixels, mut labels) = (Vec::new(), Vec::new());
    for batch in batches {
        let (records, rest) = batch.as_chunks::<RECORD>();
        if !rest.is_empty() || records.is_empty() {
            let cause = format!(
                "a batch of {} bytes is truncated, since each image takes {RECORD}",
                batch.len()
            );
            return Err(Problem::malformed("CIFAR-10", cause));
        }
        for [label, planes @ ..] in records {
            let class = CLASSES.get(usize::from(*label));
            labels.push(
                class
                    .ok_or_else(|| {
                        Problem::malformed("CIFAR-10", format_args!("it has a label {label}"))
                    })?
                    .to_string(),
            );
            pixels.extend((0..3 * PLANE).map(|value| planes[value % 3 * PLANE + value / 3]));
        }
    }
    if labels.is_empty() {
        return Err(Problem::NoSplit(split));
    }
    Ok(Contents {
        image: Some(ImageShape { height: 32, width: 32, channels: 3 }),
        labels: Some(labels),
        is_split: true,
        ..Contents::new(Values::Bytes(pixels), 3 * PLANE)
    })
}
