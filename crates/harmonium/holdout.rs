//! Setting rows aside.

use harmonium_data::{Dataset, Labels};
use harmonium_kernels::Stream;

use crate::error::{Error, Result, require};

/// The rows to hold out, in ascending order: the last ones, whole families of near copies among
/// sequences, or the same share of each class.
pub fn choose(data: &Dataset, share: f64, contiguous: bool, seed: u64) -> Result<Vec<usize>> {
    require((0.0..1.0).contains(&share), "holdout", "at least 0 and below 1", share)?;
    if share == 0.0 {
        return Ok(Vec::new());
    }
    // Each side gets a row whenever there are two to share.
    let count = |rows: usize| ((rows as f64 * share).round() as usize).max(1).min(rows - 1);
    let mut held_out: Vec<usize> = if contiguous {
        (data.rows() - count(data.rows())..data.rows()).collect()
    } else if let Some(families) = data.families() {
        let mut room = count(data.rows());
        let fits =
            |family: &Vec<usize>| room.checked_sub(family.len()).map(|left| room = left).is_some();
        shuffled_families(&families, seed).into_iter().filter(fits).flatten().collect()
    } else {
        let class = |row: usize| data.labels().map_or(0, |labels| labels.indices()[row]);
        let mut order = Stream::new(seed).named("holdout").permutation(data.rows());
        order.sort_by_cached_key(|&row| class(row));
        order
            .chunk_by(|&a, &b| class(a) == class(b))
            .flat_map(|members| &members[..count(members.len())])
            .copied()
            .collect()
    };
    if held_out.is_empty() {
        if data.alphabet().is_some() && data.rows() > 1 {
            return Err(Error::OneFamily(data.name().into()));
        }
        return Err(Error::TooFewRows { data: data.name().into(), rows: data.rows() });
    }
    held_out.sort_unstable();
    Ok(held_out)
}

/// The rows of each family, with the families in random order.
fn shuffled_families(families: &[usize], seed: u64) -> Vec<Vec<usize>> {
    let stream = Stream::new(seed).named("families");
    let mut order = Vec::from_iter(0..families.len());
    order.sort_by_cached_key(|&row| (stream.below(families[row], usize::MAX), families[row]));
    order.chunk_by(|&a, &b| families[a] == families[b]).map(<[usize]>::to_vec).collect()
}

/// The rows that are not held out, and those that are.
pub fn split(data: &Dataset, held_out: &[usize]) -> [Dataset; 2] {
    let (held, kept): (Vec<usize>, Vec<usize>) =
        (0..data.rows()).partition(|row| held_out.binary_search(row).is_ok());
    [data.select(&kept), data.select(&held)]
}

/// The labels, if there are at least two classes and, when rows are to be held out, two of each.
pub fn checked_labels(data: &Dataset, holds_out: bool) -> Result<&Labels> {
    let labels = data.labels()?;
    let name = |class: usize| labels.classes()[class].clone();
    match labels.counts().iter().position(|&count| count == 1) {
        _ if labels.classes().len() == 1 => {
            Err(Error::OneClass { data: data.name().into(), class: name(0) })
        }
        Some(class) if holds_out => {
            Err(Error::ClassOfOne { data: data.name().into(), class: name(class) })
        }
        _ => Ok(labels),
    }
}

/// Whether two names differ only by a spreadsheet's apostrophe, or by a full stop at the end.
fn is_respelt(name: &str, other: &str) -> bool {
    name.trim_start_matches('\'').trim_end_matches('.')
        == other.trim_start_matches('\'').trim_end_matches('.')
}

/// A notice, if a class is taken for a `known` one that ends otherwise.
pub fn respelling(labels: &Labels, known: &[String]) -> Option<String> {
    let others = labels.classes().iter().filter(|class| !known.contains(class));
    let mut pairs = others
        .filter_map(|class| Some((class, known.iter().find(|name| is_respelt(name, class))?)));
    pairs
        .next()
        .map(|(class, name)| format!("took the class {class:?} for {name:?}, and others likewise"))
}

/// Each row's class, as its position among the `known` ones.
pub fn classes_among(labels: &Labels, known: &[String]) -> Result<Vec<usize>> {
    let position = |class: &String| {
        let unknown = || Error::UnknownClass {
            class: class.clone(),
            known: known.iter().take(20).cloned().collect(),
        };
        // One file may keep `1.0` as text, where another with only numbers reads it as `1`.
        let number = class.parse::<f64>().ok();
        known
            .iter()
            .position(|name| name == class)
            .or_else(|| known.iter().position(|name| is_respelt(name, class)))
            .or_else(|| {
                known.iter().position(|name| number.is_some() && name.parse().ok() == number)
            })
            .ok_or_else(unknown)
    };
    let positions = labels.classes().iter().map(position).collect::<Result<Vec<usize>>>()?;
    Ok(labels.indices().iter().map(|&class| positions[class]).collect())
}
