//! Recognising rows that were trained on.
//!
//! Rows of a few coarse columns repeat by chance, and a test row with a twin is then no leak. So
//! only *distinctive* rows are remembered: those that independent draws of each column would not
//! repeat.

use std::ops::RangeInclusive;

use crate::Dataset;

/// The most rows that are remembered. Past that, those with the least digests stand for all.
const MOST: usize = 1 << 20;
/// Digests have 52 bits, so that a double holds one exactly.
const DIGEST_SHIFT: u32 = 12;

/// Real data has some twins even among distinctive rows, as siblings are in a passenger list. The
/// training rows show how many to expect, within these bounds: more are copies, not coincidence.
const TWIN_SHARES: RangeInclusive<f64> = 0.005..=0.08;

/// Digests of the distinctive rows of some data, in ascending order. A twin's digest repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Seen(Vec<u64>);

impl Seen {
    /// Remembers the rows of `data`.
    pub fn of(data: &Dataset) -> Self {
        let (surprises, mut digests) = (Surprises::of(data), Vec::new());
        data.for_rows(0..data.rows(), |row| {
            digests.extend(surprises.is_distinctive(row).then(|| digest(row)))
        });
        Self::from_digests(digests)
    }

    /// The rows with these digests.
    pub fn from_digests(mut digests: Vec<u64>) -> Self {
        digests.sort_unstable();
        digests.truncate(MOST);
        Self(digests)
    }

    /// These rows, and those of `other` that are not among them.
    pub fn with(&self, other: &Self) -> Self {
        let new = other.0.iter().filter(|digest| self.0.binary_search(digest).is_err());
        Self::from_digests(self.0.iter().chain(new).copied().collect())
    }

    /// The digests.
    pub fn digests(&self) -> &[u64] {
        &self.0
    }

    /// How many rows of `data` are in any of these sets, if that is clearly more than real data
    /// has.
    pub fn leaked(sets: &[&Self], data: &Dataset) -> Option<usize> {
        let horizon = sets.iter().filter_map(|set| set.0.get(MOST - 1)).min().unwrap_or(&u64::MAX);
        let (mut judged, mut found) = (0.0, 0.0);
        data.for_rows(0..data.rows(), |row| {
            let digest = digest(row);
            if digest <= *horizon {
                judged += 1.0;
                found += f64::from(sets.iter().any(|set| set.0.binary_search(&digest).is_ok()));
            }
        });
        let expected = judged * sets.iter().map(|set| set.twin_share()).fold(0.0, f64::max);
        let is_clear = found >= 3.0 && found > 1.5 * expected + 4.0 * expected.sqrt();
        is_clear.then(|| (found * data.rows() as f64 / judged).round() as usize)
    }

    /// A generous estimate of the share of new rows that have a twin among these.
    fn twin_share(&self) -> f64 {
        let twins: usize =
            self.0.chunk_by(u64::eq).map(<[u64]>::len).filter(|&copies| copies > 1).sum();
        if self.0.is_empty() {
            0.0
        } else {
            ((twins + 6) as f64 / self.0.len() as f64)
                .clamp(*TWIN_SHARES.start(), *TWIN_SHARES.end())
        }
    }
}

/// −ln of how often each column takes each value, with the values hashed into buckets.
struct Surprises {
    buckets: usize,
    nats: Vec<f32>,
    log_rows: f32,
}

impl Surprises {
    /// A value is rare, and so probably a measurement's own, below a share of 2%.
    const RARE_NATS: f32 = 3.9;

    fn of(data: &Dataset) -> Self {
        let buckets = ((1 << 19) / data.width()).next_power_of_two().clamp(64, 1 << 16);
        let mut counts = vec![0u32; buckets * data.width().min(1 << 16)];
        data.for_rows(0..data.rows(), |row| {
            for (column, &value) in counts.chunks_exact_mut(buckets).zip(row) {
                column[bucket(value, buckets)] += 1;
            }
        });
        let log_rows = (data.rows() as f32).ln();
        Self {
            buckets,
            nats: counts.into_iter().map(|count| log_rows - (count.max(1) as f32).ln()).collect(),
            log_rows,
        }
    }

    /// Common values go together in real data, so they must be far more surprising than rare ones.
    fn is_distinctive(&self, row: &[f64]) -> bool {
        let (mut all, mut rare) = (0.0, 0.0);
        self.nats.chunks_exact(self.buckets).zip(row).any(|(column, &value)| {
            let nats = column[bucket(value, self.buckets)];
            all += nats;
            rare += if nats > Self::RARE_NATS.min(self.log_rows - 1.0) { nats } else { 0.0 };
            rare > self.log_rows + 2.0 || all > 4.0 * self.log_rows
        })
    }
}

fn bucket(value: f64, buckets: usize) -> usize {
    (mix(0, value) >> 40) as usize & (buckets - 1)
}

/// A digest of a row, which is the same in single and in double precision. Model files hold these,
/// so it must never change.
fn digest(row: &[f64]) -> u64 {
    row.iter().fold(0, |digest, &value| mix(digest, value)) >> DIGEST_SHIFT
}

fn mix(digest: u64, value: f64) -> u64 {
    // Adding zero takes the sign off −0.
    let bits = u64::from((value as f32 + 0.0).to_bits());
    (digest.rotate_left(29) ^ bits ^ 1 << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
