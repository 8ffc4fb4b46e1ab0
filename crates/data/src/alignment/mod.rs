//! Aligned sequences: a table whose every column takes the letters of one alphabet, or a gap.

mod identity;

use std::{path::Path, sync::Arc};

use ndarray::ArrayView2;

pub use self::identity::Reweight;
use crate::{ColumnKind, DataError, Dataset, Ids, output::write_atomically};

/// The letters that sequences are spelt in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Alphabet {
    /// The twenty amino acids.
    #[strum(serialize = "protein")]
    Protein,
    /// A, C, G and U.
    #[strum(serialize = "RNA")]
    Rna,
    /// A, C, G and T.
    #[strum(serialize = "DNA")]
    Dna,
}

impl Alphabet {
    /// The gap, and then the letters. A value is a position in this.
    pub fn letters(self) -> &'static str {
        match self {
            Self::Protein => "-ACDEFGHIKLMNPQRSTVWY",
            Self::Rna => "-ACGU",
            Self::Dna => "-ACGT",
        }
    }

    /// The letter for a residue that is not known.
    fn unknown(self) -> u8 {
        if self == Self::Protein { b'X' } else { b'N' }
    }

    /// The kind of each column of an alignment.
    #[doc(hidden)]
    pub fn kind(self) -> ColumnKind {
        ColumnKind::Text(self.letters().chars().map(String::from).collect())
    }

    /// The alphabet that all these columns have, if there is one.
    #[doc(hidden)]
    pub fn of(kinds: &[ColumnKind]) -> Option<Self> {
        let mut all = [Self::Protein, Self::Rna, Self::Dna].into_iter();
        all.find(|own| kinds.first() == Some(&own.kind()))
            .filter(|_| kinds.iter().all(|kind| *kind == kinds[0]))
    }
}

/// The number of the residue in each column of a file's first sequence, with insertions counted.
pub(crate) type Numbering = Arc<[usize]>;

/// The number of a sequence's first residue, from a name that ends as in `/24-286`, or else 1.
pub(crate) fn first_number(name: &str) -> usize {
    let range =
        name.split_whitespace().next().and_then(|word| word.rsplit_once('/')?.1.split_once('-'));
    range.and_then(|(first, last)| last.parse::<u32>().and(first.parse::<u32>()).ok()).unwrap_or(1)
        as usize
}

impl Dataset {
    /// The alphabet, if the rows are aligned sequences.
    pub fn alphabet(&self) -> Option<Alphabet> {
        Alphabet::of(&self.kinds)
    }

    /// For each column, the number of the first row's residue there, or of the next if that is a
    /// gap.
    #[doc(hidden)]
    pub fn residue_numbers(&self) -> Vec<usize> {
        if let Some(numbering) = self.numbering.as_ref().filter(|_| self.stored[0] == 0) {
            return numbering.to_vec();
        }
        let first = self.ids().map_or(1, |ids| first_number(&ids.names[0]));
        let advance = |next: &mut usize, column: usize| {
            Some(std::mem::replace(next, *next + usize::from(self.value(0, column) != 0.0)))
        };
        (0..self.width).scan(first, advance).collect()
    }
}

/// Writes rows as aligned FASTA. Each is named by its cells in `names`, or else by its number.
pub fn write_fasta(
    path: &Path,
    names: &[Ids],
    alphabet: Alphabet,
    rows: ArrayView2<'_, f64>,
) -> Result<(), DataError> {
    let letter = |&value: &f64| match alphabet.letters().as_bytes().get(value as usize) {
        Some(&letter) if value.is_finite() => letter,
        _ => alphabet.unknown(),
    };
    write_atomically(path, |file| {
        for (number, row) in rows.rows().into_iter().enumerate() {
            let mut parts = names
                .iter()
                .rev()
                .map(|ids| (&ids.column, ids.names[number].replace(['\n', '\r'], " ")));
            let name = parts.next().map_or(format!("sample_{}", number + 1), |(_, name)| name);
            let notes =
                String::from_iter(parts.map(|(column, value)| format!(" {column}={value}")));
            writeln!(file, ">{name}{notes}")?;
            file.write_all(&Vec::from_iter(row.iter().map(letter).chain(*b"\n")))?;
        }
        Ok(())
    })
}
