//! NumPy's `.npz` archives: which array holds the rows, and which their labels.

use std::io::{Read, Seek};

use zip::ZipArchive;

use super::{binary, contents::Contents, npy, sparse};
use crate::{Problem, ReadOptions, Split, columns::find_column, error::list};

/// The usual words for the rows and for the labels, in names such as `x_train` and `train_labels`.
const ROWS: [&str; 4] = ["x", "images", "data", "features"];
const LABELS: [&str; 3] = ["y", "labels", "targets"];

pub fn array_names(archive: &ZipArchive<impl Read + Seek>) -> Vec<String> {
    let names =
        archive.file_names().filter_map(Result::ok).filter(|name| !name.starts_with("__MACOSX"));
    names.filter_map(|name| name.strip_suffix(".npy").map(String::from)).collect()
}

pub fn has_test_split(archive: &ZipArchive<impl Read + Seek>) -> bool {
    let names = array_names(archive);
    [Split::Train, Split::Test].iter().all(|&split| usual(&names, &ROWS, split).is_some())
}

/// The array whose name is one of the words, before or after the split's.
fn usual(names: &[String], words: &[&str], split: Split) -> Option<usize> {
    let split = split.to_string();
    names.iter().position(|name| {
        let name = name.to_lowercase();
        name.contains(&split) && words.contains(&name.replace(&split, "").trim_matches('_'))
    })
}

/// Reads the array that is named, or the split's, or the only one, and perhaps one of labels.
pub fn read(
    archive: &mut ZipArchive<impl Read + Seek>,
    options: &ReadOptions,
) -> Result<Contents, Problem> {
    let (names, split) = (array_names(archive), options.split.unwrap_or_default());
    let mut array =
        |name: &str| npy::read(archive.by_name(&format!("{name}.npy")).map_err(npy::malformed)?);
    if sparse::is_matrix(&names) {
        return binary::take_columns(sparse::read(&mut array)?, options);
    }

    // A name of the training split stands for its twin when the test split is asked for.
    let find =
        |wanted: &str| find_column(&names, &wanted.replace("train", &split.to_string()), 0).ok();
    let mut labels = options.label_column.as_deref().and_then(find);
    let others = Vec::from_iter((0..names.len()).filter(|&array| Some(array) != labels));
    let of_split = usual(&names, &ROWS, split);
    let rows = match (&options.array, &others[..]) {
        (_, []) => return Err(Problem::NoArrays),
        (Some(wanted), _) => find(wanted),
        (None, &[only]) => Some(only),
        (None, _) => of_split,
    };
    let rows = rows.ok_or_else(|| Problem::WhichArray(list(&names)))?;
    let is_split = Some(rows) == of_split;
    if is_split && options.label_column.is_none() {
        labels = usual(&names, &LABELS, split);
    }

    let label_column = options.label_column.clone().filter(|_| labels.is_none());
    let mut contents = binary::take_columns(
        array(&names[rows])?,
        &ReadOptions { label_column, ..options.clone() },
    )?;
    if let Some(labels) = labels {
        (contents.labels, contents.picked_columns) =
            (Some(array(&names[labels])?.into_labels()?), true);
    }
    Ok(Contents { is_split, ..contents })
}
