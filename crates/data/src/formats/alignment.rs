//! Multiple sequence alignments: FASTA, A2M, A3M and Stockholm.

use std::collections::HashMap;

use super::contents::Contents;
use crate::{
    Alphabet, Ids, Missing, Problem, ReadOptions, alignment::first_number, values::Values,
};

/// The entries of an A3M file that annotate it, and are no sequences.
const ANNOTATIONS: [&str; 6] = ["ss_dssp", "sa_dssp", "ss_pred", "ss_conf", "aa_pred", "Consensus"];

/// A sequence as it is written, with its insertions in lower case and `.` in place of absent ones.
struct Entry {
    name: String,
    letters: Vec<u8>,
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}')
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty())
}

/// Whether the text starts as an alignment does. A table's first column may be called `>5`.
pub fn is_alignment(text: &str) -> bool {
    let mut content = lines(text).filter(|line| !line.starts_with(['#', ';']));
    let is_sequence =
        |line: &str| line.bytes().all(|c| c.is_ascii_alphabetic() || b"-.*~ ".contains(&c));
    lines(text).next().is_some_and(|line| line.starts_with("# STOCKHOLM"))
        || content.next().is_some_and(|line| line.starts_with('>'))
            && content.next().is_some_and(is_sequence)
}

pub fn read(text: &str, options: &ReadOptions) -> Result<Contents, Problem> {
    let is_stockholm = lines(text).next().is_some_and(|line| line.starts_with("# STOCKHOLM"));
    let entries = if is_stockholm { stockholm(text)? } else { fasta(text) };
    let is_match = |letter: &&u8| !letter.is_ascii_lowercase() && **letter != b'.';
    let length = |entry: &Entry| entry.letters.iter().filter(is_match).count();
    let first = entries.first().ok_or(Problem::NoRows)?;
    if let Some(other) = entries.iter().find(|entry| length(entry) != length(first)) {
        let [first, other] =
            [first, other].map(|entry| format!("{:.40} has {}", entry.name, length(entry)));
        return Err(Problem::Unaligned { first, other });
    }

    let columns = || entries.iter().flat_map(|entry| entry.letters.iter().filter(is_match));
    let expected = options.expected.as_ref().and_then(|known| Alphabet::of(&known.kinds));
    let alphabet = match (expected, alphabet(columns().copied())) {
        // A short peptide may be spelt like DNA, and DNA and RNA are one to a model.
        (Some(Alphabet::Protein), found)
            if found != Alphabet::Protein && columns().count() > 100 =>
        {
            return Err(Problem::OtherAlphabet { found, expected: Alphabet::Protein });
        }
        (Some(expected @ (Alphabet::Dna | Alphabet::Rna)), found @ Alphabet::Protein) => {
            return Err(Problem::OtherAlphabet { found, expected });
        }
        (expected, found) => expected.unwrap_or(found),
    };
    let (mut values, mut unknown) = (Values::default(), 0);
    for entry in &entries {
        for (column, &letter) in entry.letters.iter().filter(is_match).enumerate() {
            let place = || format!("sequence {:.40}, column {}", entry.name, column + 1);
            let value = match position(alphabet, letter) {
                Some(position) => position as f64,
                None if !letter.is_ascii_alphabetic() && !b"*?".contains(&letter) => {
                    let cause = format!("{} has {:?}", place(), char::from(letter));
                    return Err(Problem::malformed("alignment", cause));
                }
                None if options.missing == Missing::Refuse => {
                    return Err(Problem::Missing { place: place() });
                }
                None => f64::NAN,
            };
            unknown += usize::from(value.is_nan());
            values.push(value);
        }
    }

    let (width, rows) = (length(first), entries.len());
    let insertions =
        entries.iter().flat_map(|entry| &entry.letters).filter(|c| c.is_ascii_lowercase()).count();
    let notices = [
        Some(format!("{rows} {alphabet} sequences of {width} columns")),
        (insertions > 0).then(|| format!("left out {insertions} inserted residues")),
        (unknown > 0).then(|| {
            format!("{unknown} letters are not among {}, and count as blanks", alphabet.letters())
        }),
    ];
    Ok(Contents {
        kinds: vec![alphabet.kind(); width],
        numbering: Some(numbering(first).into()),
        ids: Some(Ids::new("name", entries.iter().map(|entry| entry.name.clone()).collect())),
        notices: notices.into_iter().flatten().collect(),
        ..Contents::new(values, width)
    })
}

fn position(alphabet: Alphabet, letter: u8) -> Option<usize> {
    match letter {
        b'~' => Some(0),
        b'T' | b'U' if alphabet != Alphabet::Protein => Some(4),
        _ => alphabet.letters().bytes().position(|own| own == letter),
    }
}

/// Nine letters in ten must be nucleotides for the sequences not to be proteins.
fn alphabet(letters: impl Iterator<Item = u8>) -> Alphabet {
    let mut counts = [0usize; 256];
    letters.filter(u8::is_ascii_alphabetic).for_each(|letter| counts[usize::from(letter)] += 1);
    let count =
        |letters: &[u8]| letters.iter().map(|&letter| counts[usize::from(letter)]).sum::<usize>();
    match 10 * count(b"ACGTUN") >= 9 * counts.iter().sum::<usize>() {
        true if count(b"U") > count(b"T") => Alphabet::Rna,
        true => Alphabet::Dna,
        false => Alphabet::Protein,
    }
}

fn numbering(entry: &Entry) -> Vec<usize> {
    let (mut next, mut numbers) = (first_number(&entry.name), Vec::new());
    for letter in entry.letters.iter().filter(|&&letter| letter != b'.') {
        numbers.extend((!letter.is_ascii_lowercase()).then_some(next));
        next += usize::from(letter.is_ascii_alphabetic());
    }
    numbers
}

/// Makes a letter that of a column: a capital, or a gap.
fn as_match(letter: u8) -> u8 {
    if letter == b'.' { b'-' } else { letter.to_ascii_uppercase() }
}

fn fasta(text: &str) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    for line in lines(text).filter(|line| !line.starts_with(['#', ';'])) {
        match entries.last_mut() {
            Some(last) if !line.starts_with('>') => {
                last.letters.extend(line.bytes().filter(|&c| c != b' '))
            }
            _ => entries.push(Entry {
                name: line.trim_start_matches('>').trim().into(),
                letters: Vec::new(),
            }),
        }
    }
    entries
        .retain(|entry| !ANNOTATIONS.contains(&entry.name.split(' ').next().unwrap_or_default()));
    for entry in &mut entries {
        entry.letters.pop_if(|last| *last == b'*');
    }

    // Lower case and dots mark insertions only if the rows are then equally long, and are not
    // empty.
    let has_one = |length: &dyn Fn(&Entry) -> usize| {
        entries.iter().all(|entry| length(entry) == length(&entries[0]))
    };
    let matches = |entry: &Entry| {
        entry.letters.iter().filter(|c| !c.is_ascii_lowercase() && **c != b'.').count()
    };
    let has_any = |is: fn(&u8) -> bool| entries.iter().any(|entry| entry.letters.iter().any(is));
    let has_insertions =
        has_any(u8::is_ascii_uppercase) && has_any(u8::is_ascii_lowercase) && has_one(&matches);
    if !has_insertions
        && (has_one(&|entry| entry.letters.len()) || !has_any(u8::is_ascii_uppercase))
    {
        entries
            .iter_mut()
            .flat_map(|entry| &mut entry.letters)
            .for_each(|letter| *letter = as_match(*letter));
    }
    entries
}

fn stockholm(text: &str) -> Result<Vec<Entry>, Problem> {
    let (mut entries, mut places, mut reference) =
        (Vec::<Entry>::new(), HashMap::new(), Vec::new());
    let malformed = |cause: &str| Problem::malformed("Stockholm", cause);
    let mut lines = lines(text);
    loop {
        let line =
            lines.next().ok_or_else(|| malformed("it is truncated: it does not end with //"))?;
        match Vec::from_iter(line.split_whitespace())[..] {
            ["//"] => break,
            ["#=GC", "RF", marks] => reference.extend(marks.bytes()),
            _ if line.starts_with('#') => {}
            [name, letters] => {
                let place = *places.entry(name).or_insert(entries.len());
                entries.extend(
                    (place == entries.len())
                        .then(|| Entry { name: name.into(), letters: Vec::new() }),
                );
                entries[place].letters.extend(letters.bytes());
            }
            _ => {
                return Err(malformed(&format!(
                    "the line {line:.40} is not a name and a sequence"
                )));
            }
        }
    }
    if lines.next().is_some() {
        return Err(malformed("it holds several alignments; save each in a file of its own"));
    }

    // A dot is a gap or an absent insertion, which only its column can tell.
    let width = entries.first().map_or(0, |first| first.letters.len());
    let has_capitals = entries.iter().any(|entry| entry.letters.iter().any(u8::is_ascii_uppercase));
    let is_insert = |column: usize| {
        let letters = || entries.iter().filter_map(|entry| entry.letters.get(column));
        match reference.get(column).filter(|_| reference.len() == width) {
            Some(mark) => b".-~".contains(mark),
            None => {
                has_capitals
                    && letters().any(u8::is_ascii_lowercase)
                    && !letters().any(u8::is_ascii_uppercase)
            }
        }
    };
    let inserts = Vec::from_iter((0..width).map(is_insert));
    for (column, letter) in
        entries.iter_mut().flat_map(|entry| entry.letters.iter_mut().enumerate())
    {
        *letter = match inserts.get(column) {
            Some(true) if letter.is_ascii_alphabetic() => letter.to_ascii_lowercase(),
            Some(true) => b'.',
            _ => as_match(*letter),
        };
    }
    Ok(entries)
}
