//! A column of measurements, however skewed, and however many of them are zero.
//!
//! A *spike* is a value that is far commoner than those around it. Each is a state of its own. The
//! other values are bent, by a rising and piecewise linear map, into a *score* of mean 0 and
//! variance 1 that is about normal, and so suits a Gaussian unit.

use serde::{Deserialize, Serialize};

const MOST_SPIKES: usize = 8;
/// The least share of a spike, among the rows that are not in a larger one.
const SPIKE_SHARE: f64 = 0.05;
/// How many times commoner a spike is than is usual for the values next to it.
const SPIKE_HEIGHT: f64 = 5.0;
/// The fewest rows in a spike, and between two knots.
const FEWEST_ROWS: f64 = 10.0;
/// The least distance between two knots' scores.
const KNOT_GAP: f64 = 0.25;

/// How a column's values become states and scores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantity {
    /// Each spike's value, and its share of the training rows.
    pub spikes: Vec<[f64; 2]>,
    /// The values at which the map bends, with their scores. The first and last are the column's
    /// ends.
    pub knots: Vec<[f64; 2]>,
    /// The decimal places of nearly all training values, if those are few.
    pub decimals: Option<u8>,
}

impl Quantity {
    /// The quantity of these values and counts, if there are at least two.
    pub(super) fn fit(tally: &[(f64, f64)]) -> Option<Self> {
        let mut rest = Vec::from_iter(tally.iter().copied().filter(|&(_, count)| count > 0.0));
        let (total, mut spikes) = (rows(&rest), Vec::new());
        while let Some(place) = spike(&rest).filter(|_| spikes.len() < MOST_SPIKES) {
            let (value, count) = rest.remove(place);
            spikes.push([value, count / total]);
        }
        let decimals = decimals(&rest, 0.05);
        let mut quantity =
            Some(Self { spikes, knots: knots(&rest), decimals }).filter(Self::is_sound)?;
        let moment = |power: i32| {
            let terms =
                rest.iter().map(|&(value, count)| count * quantity.score(value)[0].powi(power));
            terms.sum::<f64>() / rows(&rest)
        };
        let (mean, deviation) = (moment(1), (moment(2) - moment(1).powi(2)).sqrt());
        quantity.knots.iter_mut().for_each(|[_, score]| *score = (*score - mean) / deviation);
        Some(quantity).filter(Self::is_sound)
    }

    pub(super) fn is_sound(&self) -> bool {
        let rises = |pair: &[[f64; 2]]| {
            let slope = (pair[1][1] - pair[0][1]) / (pair[1][0] - pair[0][0]);
            pair[0][0] < pair[1][0] && slope > 0.0 && slope.is_finite()
        };
        self.knots.len() >= 2
            && self.knots.windows(2).all(rises)
            && self.spikes.len() <= MOST_SPIKES
            && self.state_shares().iter().all(|&share| share > 0.0)
    }

    /// The share of each spike and then of the other values, unless there is no spike.
    pub(super) fn state_shares(&self) -> Vec<f64> {
        let mut shares = Vec::from_iter(self.spikes.iter().map(|&[_, share]| share));
        shares.extend((!shares.is_empty()).then(|| 1.0 - shares.iter().sum::<f64>()));
        shares
    }

    /// The position of a value among the spikes.
    pub fn spike(&self, value: f64) -> Option<usize> {
        self.spikes.iter().position(|&[spike, _]| spike == value)
    }

    /// The knots on either side of a value (axis 0) or a score (axis 1), or else the nearest two.
    fn around(&self, axis: usize, place: f64) -> [[f64; 2]; 2] {
        let above = self.knots.partition_point(|knot| knot[axis] <= place);
        let above = above.clamp(1, self.knots.len() - 1);
        [self.knots[above - 1], self.knots[above]]
    }

    /// A value's score, and the slope of the map there. Past either end the score grows only as a
    /// logarithm, so that one outlier cannot outweigh all other rows.
    pub(super) fn score(&self, value: f64) -> [f64; 2] {
        let [[left, low], [right, high]] = self.around(0, value);
        let (slope, within) = ((high - low) / (right - left), value.clamp(left, right));
        let beyond = (slope * (value - within)).clamp(-1e300, 1e300);
        let score = low + slope * (within - left) + beyond.abs().ln_1p().copysign(beyond);
        [score, slope / (1.0 + beyond.abs())]
    }

    /// The value of a score, within the range of the training values.
    pub fn value(&self, score: f64) -> f64 {
        let [[left, low], [right, high]] = self.around(1, score);
        (left + (score - low) * (right - left) / (high - low)).clamp(left, right)
    }

    /// What the density of a value is multiplied by. Beside spikes, which have probabilities, that
    /// is the step in which values are recorded. Otherwise the rank of a row would depend on its
    /// units.
    pub(super) fn step(&self) -> f64 {
        let range = self.knots[self.knots.len() - 1][0] - self.knots[0][0];
        let step = self.decimals.map_or(range * 1e-6, |places| 10f64.powi(-i32::from(places)));
        if self.spikes.is_empty() { 1.0 } else { step }
    }

    /// A value with the column's usual decimal places, unless that would take it out of its range.
    pub fn rounded(&self, value: f64) -> f64 {
        let ends = [self.knots[0][0], self.knots[self.knots.len() - 1][0]];
        let ends = self.spikes.iter().fold(ends, |[low, high], &[x, _]| [low.min(x), high.max(x)]);
        rounded(value, self.decimals).clamp(ends[0], ends[1])
    }
}

fn rows(tally: &[(f64, f64)]) -> f64 {
    tally.iter().map(|(_, count)| count).sum()
}

/// The place of the commonest value that is a spike. Enough others must be left to make a curve.
fn spike(tally: &[(f64, f64)]) -> Option<usize> {
    let least = FEWEST_ROWS.max(SPIKE_SHARE * rows(tally));
    let stands_out = |&place: &usize| {
        let near = place.saturating_sub(3)..tally.len().min(place + 4);
        let mut others = Vec::from_iter(near.filter(|&at| at != place).map(|at| tally[at].1));
        others.sort_by(f64::total_cmp);
        tally[place].1 >= SPIKE_HEIGHT * others[(others.len() - 1) / 2]
    };
    let common = (0..tally.len()).filter(|&place| tally.len() > 3 && tally[place].1 >= least);
    common.filter(stands_out).max_by(|&a, &b| tally[a].1.total_cmp(&tally[b].1))
}

fn knots(tally: &[(f64, f64)]) -> Vec<[f64; 2]> {
    // Few rows give noisy quantiles, so their knots lie further apart.
    let total = rows(tally);
    let gap = KNOT_GAP.max(15.0 / total.sqrt());
    let (mut knots, mut below, mut at_last_knot) = (Vec::<[f64; 2]>::new(), 0.0, 0.0);
    for (place, &(value, count)) in tally.iter().enumerate() {
        let middle = below + count / 2.0;
        // Tukey's lambda distribution is within 2% of the normal one.
        let score = 4.91 * ((middle / total).powf(0.14) - (1.0 - middle / total).powf(0.14));
        let has_room = (middle - at_last_knot).min(total - middle) >= FEWEST_ROWS;
        let is_due = knots.last().is_none_or(|last| has_room && score - last[1] >= gap);
        if is_due || place + 1 == tally.len() {
            knots.push([value, score]);
            at_last_knot = middle;
        }
        below += count;
    }
    knots
}

/// The fewest decimal places, up to six, that spell all but a share of the rows.
fn decimals(tally: &[(f64, f64)], share: f64) -> Option<u8> {
    (0..=6).find(|&places| {
        let finer = tally.iter().filter(|&&(value, _)| rounded(value, Some(places)) != value);
        finer.map(|(_, count)| count).sum::<f64>() <= share * rows(tally)
    })
}

fn rounded(value: f64, decimals: Option<u8>) -> f64 {
    let scale = decimals.map(|places| 10f64.powi(places.into()));
    match scale.filter(|scale| (value * scale).abs() < 1e15) {
        // Adding zero takes the sign off −0.
        Some(scale) => (value * scale).round() / scale + 0.0,
        None => value,
    }
}

/// Rounds values to the decimal places of some known ones, if there are any.
pub fn round_like(known: &[f64]) -> impl Fn(f64) -> f64 + use<> {
    let places = decimals(&Vec::from_iter(known.iter().map(|&value| (value, 1.0))), 0.0)
        .filter(|_| !known.is_empty());
    move |value| rounded(value, places)
}
