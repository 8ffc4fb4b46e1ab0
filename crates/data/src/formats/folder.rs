//! Listing a folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{DataError, Problem};

/// A folder's entries in the order of their names, without hidden ones.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>, DataError> {
    let paths =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(|error| Problem::Io(error).of(folder.display()))?;
    paths.retain(|path| !file_name(path).starts_with('.') && file_name(path) != "__MACOSX");
    paths.sort();
    Ok(paths)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
