//! NumPy's `.npz` archives.

use std::io::{Read, Seek};

use zip::ZipArchive;

use super::{arrays, binary, contents::Contents, npy, sparse};
use crate::{Problem, ReadOptions};

pub fn array_names(archive: &ZipArchive<impl Read + Seek>) -> Vec<String> {
    let names =
        archive.file_names().filter_map(Result::ok).filter(|name| !name.starts_with("__MACOSX"));
    names.filter_map(|name| name.strip_suffix(".npy").map(String::from)).collect()
}

pub fn read(
    archive: &mut ZipArchive<impl Read + Seek>,
    options: &ReadOptions,
) -> Result<Contents, Problem> {
    let names = array_names(archive);
    let mut array =
        |name: &str| npy::read(archive.by_name(&format!("{name}.npy")).map_err(npy::malformed)?);
    if sparse::is_matrix(&names) {
        return binary::take_columns(sparse::read(&mut array)?, options);
    }
    arrays::choose(&names, &mut |name, _| array(name), options)
}
