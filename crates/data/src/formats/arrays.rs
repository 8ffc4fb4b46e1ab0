//! Files of several named arrays: which one holds the rows, and which their labels and weights.

use super::{binary, contents::Contents};
use crate::{Problem, ReadOptions, Split, columns::find_column, error::list};

/// The usual words for the rows and for the labels, in names such as `x_train` and `train_labels`.
const ROWS: [&str; 4] = ["x", "images", "data", "features"];
const LABELS: [&str; 3] = ["y", "labels", "targets"];

pub fn has_test_split(names: &[String]) -> bool {
    [Split::Train, Split::Test].iter().all(|&split| usual(names, &ROWS, split).is_some())
}

/// The array whose name is one of the words, before or after the split's.
fn usual(names: &[String], words: &[&str], split: Split) -> Option<usize> {
    let split = split.to_string();
    names.iter().position(|name| {
        let name = name.to_lowercase();
        name.contains(&split) && words.contains(&name.replace(&split, "").trim_matches(['_', '/']))
    })
}

/// Reads the array that is named, or the split's, or the only one, and perhaps those of labels and
/// weights. `array` reads one by its name, and is told whether it holds the rows.
pub fn choose(
    names: &[String],
    array: &mut impl FnMut(&str, bool) -> Result<Contents, Problem>,
    options: &ReadOptions,
) -> Result<Contents, Problem> {
    let split = options.split.unwrap_or_default();
    // A name of the training split stands for its twin when the test split is asked for.
    let find =
        |wanted: &str| find_column(names, &wanted.replace("train", &split.to_string()), 0).ok();
    let mut labels = options.label_column.as_deref().and_then(find);
    let weights = options.weight_column.as_deref().and_then(find);
    let others =
        Vec::from_iter((0..names.len()).filter(|&at| ![labels, weights].contains(&Some(at))));
    let of_split = usual(names, &ROWS, split);
    let rows = match (&options.array, &others[..]) {
        (_, []) => return Err(Problem::NoArrays),
        (Some(wanted), _) => find(wanted),
        (None, &[only]) => Some(only),
        (None, _) => of_split,
    };
    let rows = rows.ok_or_else(|| Problem::WhichArray(list(names)))?;
    let is_split = Some(rows) == of_split;
    if is_split && options.label_column.is_none() {
        labels = usual(names, &LABELS, split);
    }

    let label_column = options.label_column.clone().filter(|_| labels.is_none());
    let weight_column = options.weight_column.clone().filter(|_| weights.is_none());
    let within = ReadOptions { label_column, weight_column, ..options.clone() };
    let mut contents = binary::take_columns(array(&names[rows], true)?, &within)?;
    for (place, target) in [(labels, &mut contents.labels), (weights, &mut contents.weights)] {
        if let Some(place) = place {
            *target = Some(array(&names[place], false)?.into_labels()?);
            contents.picked_columns = true;
        }
    }
    Ok(Contents { is_split, ..contents })
}
