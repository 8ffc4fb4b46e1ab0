//! What a change of one letter does to a sequence's likelihood.

use std::{fmt, path::Path};

use harmonium_data::{Alphabet, Dataset, Problem, write_atomically};
use harmonium_kernels::{matrix, on_worker, to_vec};
use harmonium_models::Examples;

use crate::{
    error::{Error, Result},
    model::Model,
};

/// A sequence with one letter changed. It is written as in `H26A`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mutation {
    /// The column of the alignment, from 1.
    pub column: usize,
    /// The number of the residue: from the start that the sequence's name gives, as in `/24-286`,
    /// or else from 1. Insertions are counted, and gaps are not.
    pub position: usize,
    /// The letter that was there.
    pub from: char,
    /// The letter in its place.
    pub to: char,
    /// The rise in the log-likelihood, in nats. Higher is fitter.
    pub score: f64,
}

impl fmt::Display for Mutation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.from, self.position, self.to)
    }
}

/// Every single mutant of one sequence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mutations {
    /// The sequence's name.
    pub name: String,
    /// Its alphabet.
    pub alphabet: Alphabet,
    /// The mutants, by position and then by letter.
    pub mutants: Vec<Mutation>,
}

impl Mutations {
    /// Writes a table with the columns `mutant` and `score`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(write_atomically(path.as_ref(), |file| {
            writeln!(file, "mutant,score")?;
            self.mutants
                .iter()
                .try_for_each(|mutant| writeln!(file, "{mutant},{}", mutant.score as f32))
        })?)
    }
}

impl Model {
    /// Scores every substitution of one residue in the first of the `sequences`, which must be
    /// aligned as the training sequences were.
    pub fn mutations(&self, sequences: &Dataset) -> Result<Mutations> {
        let (task, input) = ("score mutations", self.input());
        let reason = "it is not a potts model of an alignment";
        let (alphabet, coding) =
            input.alphabet().zip(input.typed()).ok_or(Error::Cannot { task, reason })?;
        let rbm = self.bottom_rbm(task)?;
        sequences.alphabet().ok_or_else(|| Problem::NotSequences.of(sequences.name()))?;
        let (letters, wild) =
            (alphabet.letters().as_bytes(), input.conform(sequences)?.select(&[0]));
        let values = Vec::from_iter(
            wild.to_array().iter().map(|&x| if x.is_finite() { x as usize } else { usize::MAX }),
        );
        if let Some(column) = values.iter().position(|&value| value >= letters.len()) {
            return Err(Problem::UnknownResidue(column + 1).of(sequences.name()).into());
        }

        let residues = (0..values.len()).filter(|&column| values[column] != 0);
        let changes =
            residues.flat_map(|column| (1..letters.len()).map(move |letter| (column, letter)));
        let changes = Vec::from_iter(changes.filter(|&(column, letter)| letter != values[column]));
        let (own, device) = (input.rows(&wild)?.all().inputs, self.device().clone());
        let (row, coding, scaling, listed) =
            (to_vec(own.clone()), coding.clone(), input.scaling().clone(), changes.clone());
        let mutants = Examples::from_fn([changes.len(), row.len()], move |wanted| {
            let mut rows = row.repeat(wanted.len());
            for (row, &change) in rows.chunks_exact_mut(row.len()).zip(wanted) {
                let (column, letter) = listed[change];
                coding.places()[column].all().for_each(|place| row[place] = 0.0);
                coding.encode(column, letter as f64, &scaling, row);
            }
            matrix(rows, [wanted.len(), row.len()], &device)
        });
        let scores = on_worker(|| {
            let own = rbm.free_energy(own);
            Vec::from_iter(
                mutants
                    .chunks()
                    .flat_map(|chunk| to_vec(own.clone() - rbm.free_energy(chunk.inputs))),
            )
        });

        let numbers = sequences.residue_numbers();
        let mutant = |((column, letter), score): ((usize, usize), f32)| Mutation {
            column: column + 1,
            position: numbers[column],
            from: letters[values[column]].into(),
            to: letters[letter].into(),
            score: score.into(),
        };
        Ok(Mutations {
            name: wild.ids().map_or("the first sequence".into(), |ids| ids.names[0].clone()),
            alphabet,
            mutants: changes.into_iter().zip(scores).map(mutant).collect(),
        })
    }
}
