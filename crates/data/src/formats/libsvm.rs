//! libsvm's sparse text: on each line a label, and then pairs such as `3:0.5`.

use super::{binary::take_columns, contents::Contents, sparse::LONGEST};
use crate::{Problem, ReadOptions, values::Values};

/// Each line's number and words, without comments and query ids.
fn lines(text: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(|line| {
        let words = line.split('#').next().unwrap_or_default().split_whitespace();
        Vec::from_iter(words.filter(|word| !word.starts_with("qid:")))
    });
    (1..).zip(lines).filter(|(_, words)| !words.is_empty())
}

fn pair(word: &str) -> Option<(usize, f64)> {
    let (index, value) = word.split_once(':')?;
    Some((index.parse().ok()?, value.parse().ok()?))
}

/// Whether the first lines are of this form. A row of zeros is its label alone.
pub fn is_libsvm(text: &str) -> bool {
    let fits = |words: &[&str]| {
        words[0].parse::<f64>().is_ok() && words[1..].iter().all(|word| pair(word).is_some())
    };
    let mut lines = lines(text).take(1000).map(|(_, words)| words);
    lines.find(|words| words.len() > 1 || !fits(words)).is_some_and(|words| fits(&words))
}

pub fn read(text: &str, options: &ReadOptions) -> Result<Contents, Problem> {
    let (mut labels, mut entries) = (Vec::new(), Vec::new());
    for (line, words) in lines(text) {
        let malformed = |word: &str| {
            Problem::malformed("libsvm", format!("line {line} has {word:.40}, out of place"))
        };
        words[0].parse::<f64>().map_err(|_| malformed(words[0]))?;
        for word in &words[1..] {
            let (index, value) = pair(word).ok_or_else(|| malformed(word))?;
            entries.push(([labels.len(), index], value));
        }
        labels.push(words[0].to_owned());
    }

    // A file does not say how wide it is, nor where its numbering starts, but a model knows both.
    let (expected, mut notices) = (options.expected.as_ref(), Vec::new());
    let indices = || entries.iter().map(|&([_, index], _)| index);
    let from_zero =
        indices().any(|index| index == 0) || expected.is_some_and(|e| e.picks.from_zero);
    let first = usize::from(!from_zero);
    let found = indices().max().map_or(0, |last| last.saturating_add(1) - first);
    let width = expected.map_or(found, |known| known.width + known.picks.left_out.len());
    if width.max(labels.len()) > LONGEST {
        return Err(Problem::TooLarge);
    }
    if found > width {
        notices.push(format!("skipped the columns past the model's {width}"));
    }
    let within = entries.into_iter().filter(|&([_, index], _)| index - first < width);
    let cells = within.map(|([row, index], value)| (row * width + index - first, value));
    let values = Values::sparse(labels.len() * width, cells.collect());

    let mut contents = take_columns(Contents { notices, ..Contents::new(values, width) }, options)?;
    contents.labels.get_or_insert(labels);
    contents.picks.from_zero = from_zero;
    Ok(contents)
}
