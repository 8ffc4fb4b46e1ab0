//! What a model of a sequence family shows: motifs, contacts and mutations.

use harmonium_data::{Alphabet, Dataset};
use harmonium_kernels::to_array;
use harmonium_render::{Block, Logo, Mark, Plot, Series, Table};

use super::units::largest_first;
use crate::{model::Model, tasks::Mutations};

const LOGOS: usize = 8;
/// Columns that are nearer than this along the chain touch anyway.
const APART: usize = 5;
/// The most positions in the map of mutations.
const POSITIONS: usize = 300;

fn colour(alphabet: Alphabet, letter: char) -> &'static str {
    match (alphabet, letter) {
        (_, '-') => "#999",
        (Alphabet::Protein, 'H' | 'K' | 'R') | (Alphabet::Dna | Alphabet::Rna, 'C') => "#0072b2",
        (Alphabet::Protein, 'D' | 'E') | (Alphabet::Dna | Alphabet::Rna, 'T' | 'U') => "#d55e00",
        (Alphabet::Protein, 'N' | 'Q' | 'S' | 'T') | (Alphabet::Dna | Alphabet::Rna, 'A') => {
            "#009e73"
        }
        (Alphabet::Protein, 'F' | 'W' | 'Y') => "#cc79a7",
        (_, 'C' | 'G' | 'P') => "#e69f00",
        _ => "#222",
    }
}

impl Model {
    /// The weights of the leading units as logos, if the rows are sequences. `ranking` is from the
    /// most informative unit to the least.
    pub(super) fn logo_blocks(&self, ranking: Option<&[usize]>) -> Option<Vec<Block>> {
        let (alphabet, coding) = self.input().alphabet().zip(self.input().typed())?;
        let weights = to_array(self.stack().bottom()?.generative()?.balanced_weights());
        let by_length = || largest_first(weights.columns().into_iter().map(|unit| unit.dot(&unit)));
        let basis = if ranking.is_some() { "mutual information" } else { "length" };
        let logo = |&unit: &usize| {
            let columns = coding.places().iter().map(|place| {
                let own = place.states.clone().map(|at| f64::from(weights[[at, unit]]));
                own.take(alphabet.letters().len()).collect()
            });
            let letters =
                alphabet.letters().chars().map(|letter| (letter, colour(alphabet, letter)));
            Block::Logo(
                format!("Unit {}", unit + 1),
                Logo { letters: letters.collect(), columns: columns.collect() },
            )
        };
        let opening = format!(
            "The weights of the units of greatest {basis}, by column. A letter above the line raises its \
             unit, and one below lowers it. A grey block is a gap."
        );
        let order = ranking.map_or_else(by_length, <[usize]>::to_vec);
        Some([Block::Text(opening)].into_iter().chain(order.iter().take(LOGOS).map(logo)).collect())
    }

    /// The contact map, and the mutations of the first sequence, if the rows are sequences.
    pub(super) fn family_blocks(&self, data: &Dataset) -> Vec<Block> {
        if self.input().alphabet().is_none() {
            return Vec::new();
        }
        let contacts = self.couplings(data).ok().map(|couplings| {
            let pairs = couplings.pairs.iter().filter(|pair| pair.j - pair.i >= APART);
            let pairs = Vec::from_iter(pairs.take(data.width()).map(|pair| (pair.i as f64, pair.j as f64)));
            let (count, end) = (pairs.len(), data.width() as f64 + 1.0);
            let (first, second) = pairs.split_at(count.div_ceil(2));
            let series = [("the stronger half", first), ("the weaker half", second)].map(|(name, pairs)| {
                Series::new(name, Mark::Points, pairs.iter().flat_map(|&(i, j)| [(i, j), (j, i)]))
            });
            let caption = format!(
                "The {count} most strongly coupled pairs that are at least {APART} columns apart. Such \
                 pairs often touch in the folded molecule."
            );
            Block::Plot(caption, Plot::new("column", "column").window(0.0..end, 0.0..end).with(series))
        });
        contacts
            .into_iter()
            .chain(self.mutations(data).ok().and_then(|all| landscape(&all)))
            .collect()
    }
}

fn landscape(Mutations { name, alphabet, mutants }: &Mutations) -> Option<Block> {
    let positions = Vec::from_iter(mutants.chunk_by(|a, b| a.column == b.column).take(POSITIONS));
    let largest = mutants.iter().map(|mutant| mutant.score.abs()).reduce(f64::max)?.max(1e-9);
    let letters = || alphabet.letters().chars().skip(1);
    let score = |own: &[crate::tasks::Mutation], letter: char| {
        own.iter().find(|m| m.to == letter).map(|m| m.score)
    };
    let numbers = positions.iter().map(|own| match own[0].position % 10 {
        0 => own[0].position.to_string(),
        _ => String::new(),
    });
    let rows = letters().map(|letter| {
        let cells = positions
            .iter()
            .map(|own| if own[0].from == letter { letter.into() } else { String::new() });
        [letter.into()].into_iter().chain(cells).collect()
    });
    let shades = letters().map(|letter| {
        positions.iter().map(|own| score(own, letter).unwrap_or(0.0) / largest).collect()
    });
    let caption = format!(
        "Single mutants of {name}, by position and new letter. Letters mark the sequence itself. Orange \
         makes it less likely, by up to {largest:.1} nats, and blue more likely."
    );
    let table = Table::new([String::new()].into_iter().chain(numbers), rows);
    Some(Block::Map(caption, Table { shades: shades.collect(), ..table }))
}
