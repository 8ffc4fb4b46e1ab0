//! Near copies among sequences. A family has many of what was sequenced often, so each sequence is
//! weighted by 1 over the number that are nearly identical to it, itself included.

use std::{fmt, str::FromStr};

use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::{Dataset, Problem, weights::Weights};

/// The sequences that one is compared with at once, a byte for each.
const LANES: usize = 128;
/// The sequences that are compared with a block while it is in the cache.
const BAND: usize = 512;

/// The share of identical columns above which two sequences are near copies. It is written as 0.8,
/// as 80%, or as `none` for no weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reweight {
    thousandths: Option<u16>,
}

impl Reweight {
    /// Every sequence counts the same.
    pub const NONE: Self = Self { thousandths: None };
    /// 80%.
    pub const USUAL: Self = Self { thousandths: Some(800) };
}

impl FromStr for Reweight {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
            None => text.parse(),
        };
        match share {
            Ok(share @ 0.001..0.9995) => {
                Ok(Self { thousandths: Some((share * 1000.0).round() as u16) })
            }
            _ if text == "none" => Ok(Self::NONE),
            _ => Err("write a share below 1, as in 0.8 or 80%, or `none`"),
        }
    }
}

impl fmt::Display for Reweight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.thousandths {
            Some(thousandths) => write!(f, "{}%", f64::from(thousandths) / 10.0),
            None => f.write_str("none"),
        }
    }
}

impl Serialize for Reweight {
    fn serialize<S: serde::Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        target.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Reweight {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Share(f64),
            Text(String),
        }
        match Written::deserialize(source)? {
            Written::Share(share) => share.to_string().parse(),
            Written::Text(text) => text.parse(),
        }
        .map_err(D::Error::custom)
    }
}

impl Dataset {
    /// The sequences with their weights, and with a notice of what those add up to.
    pub(crate) fn reweighted(mut self, rule: Reweight) -> Result<Self, Problem> {
        self.picks.reweight = Some(rule);
        let Some(thousandths) = rule.thousandths else { return Ok(self) };
        let Copies { counts, families } = Copies::among(&self, thousandths);
        let weights = Vec::from_iter(counts.iter().map(|&count| 1.0 / f64::from(count)));
        self.notices.push(format!(
            "weighted at {rule} identity, the {} sequences count as {:.1}",
            self.rows(),
            weights.iter().sum::<f64>()
        ));
        Ok(Self { weights: Some(Weights::new(weights)?), families: Some(families), ..self })
    }

    /// For aligned sequences, a number for each that it shares with its near copies, with theirs,
    /// and so on.
    #[doc(hidden)]
    pub fn families(&self) -> Option<Vec<usize>> {
        self.alphabet()?;
        self.families
            .clone()
            .or_else(|| Some(Copies::among(self, Reweight::USUAL.thousandths?).families))
    }
}

/// What has been found of each sequence.
struct Copies {
    counts: Vec<u32>,
    /// A sequence of its family with a number no higher than its own. Following those ends at the
    /// first.
    families: Vec<usize>,
}

impl Copies {
    fn among(data: &Dataset, thousandths: u16) -> Self {
        let (rows, width) = (data.rows(), data.width());
        let mut letters = Vec::with_capacity(rows * width);
        data.for_rows(0..rows, |row| {
            letters.extend(row.iter().map(|&x| if x.is_finite() { x as u8 + 1 } else { 0 }))
        });
        // Each block holds one column of many sequences after another, so that a vector compares
        // them all.
        let mut blocks = vec![[u8::MAX; LANES]; rows.div_ceil(LANES) * width];
        for (row, own) in letters.chunks_exact(width).enumerate() {
            blocks[row / LANES * width..]
                .iter_mut()
                .zip(own)
                .for_each(|(lanes, &letter)| lanes[row % LANES] = letter);
        }

        let least = (width * usize::from(thousandths) / 1000 + 1) as u32;
        let none = || Self { counts: vec![0; rows], families: (0..rows).collect() };
        let compare = |mut found: Self, start: usize| {
            let band = letters.chunks_exact(width).enumerate().skip(start).take(BAND);
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || {
                    for (number, block) in
                        blocks.chunks_exact(width).enumerate().skip(start / LANES)
                    {
                        for (row, own) in band.clone() {
                            found.note(row, number * LANES, &matches(own, block), least);
                        }
                    }
                },
            );
            found
        };
        let starts = Vec::from_iter((0..rows).step_by(BAND));
        let mut all =
            starts.into_iter().par_bridge().fold(none, compare).reduce(none, Self::joined);
        all.counts.iter_mut().for_each(|count| *count += 1);
        (0..rows).for_each(|row| all.families[row] = all.first_of(row));
        all
    }

    /// Takes note of the sequences after `row` that have at least so many columns in common with
    /// it.
    #[inline(always)]
    fn note(&mut self, row: usize, first: usize, matches: &[u32; LANES], least: u32) {
        if matches.iter().fold(0, |most, &count| count.max(most)) < least {
            return;
        }
        for (other, _) in
            (first..).zip(matches).filter(|&(other, &count)| other > row && count >= least)
        {
            self.counts[row] += 1;
            self.counts[other] += 1;
            self.link(row, other);
        }
    }

    fn first_of(&mut self, mut row: usize) -> usize {
        while self.families[row] != row {
            self.families[row] = self.families[self.families[row]];
            row = self.families[row];
        }
        row
    }

    fn link(&mut self, row: usize, other: usize) {
        let firsts = [self.first_of(row), self.first_of(other)];
        self.families[firsts[0].max(firsts[1])] = firsts[0].min(firsts[1]);
    }

    fn joined(mut self, other: Self) -> Self {
        for (row, (count, family)) in other.counts.into_iter().zip(other.families).enumerate() {
            self.counts[row] += count;
            self.link(row, family);
        }
        self
    }
}

/// The number of columns in which a sequence agrees with each of a block.
#[inline(always)]
fn matches(own: &[u8], block: &[[u8; LANES]]) -> [u32; LANES] {
    let mut totals = [0; LANES];
    for (own, block) in own.chunks(u8::MAX.into()).zip(block.chunks(u8::MAX.into())) {
        let mut counts = [0u8; LANES];
        for (&letter, others) in own.iter().zip(block) {
            for lane in 0..LANES {
                counts[lane] = counts[lane].wrapping_add(u8::from(others[lane] == letter));
            }
        }
        for lane in 0..LANES {
            totals[lane] += u32::from(counts[lane]);
        }
    }
    totals
}
