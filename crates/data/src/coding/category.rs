//! A column that takes one of a few levels, each of which is a state of one unit.

use serde::{Deserialize, Serialize};

/// The most states. Past that, the rarest levels share the last.
pub const MOST_STATES: usize = 64;

/// The levels of a column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Category {
    /// In ascending order. Text is given by its position among the column's levels.
    pub values: Vec<f64>,
    /// Each one's share of the training rows.
    pub shares: Vec<f64>,
    /// The state that stands for each.
    pub states: Vec<usize>,
    /// Whether the levels are quantities, so that a guess near the truth is better than a far one.
    pub is_ordered: bool,
}

impl Category {
    /// The category of these values and counts.
    pub(super) fn fit(tally: &[(f64, f64)], is_ordered: bool) -> Self {
        let mut order = Vec::from_iter(0..tally.len());
        order.sort_by(|&a, &b| tally[b].1.total_cmp(&tally[a].1));
        order.truncate(if tally.len() > MOST_STATES { MOST_STATES - 1 } else { MOST_STATES });
        order.sort_unstable();
        let state = |level: usize| order.binary_search(&level).unwrap_or(order.len());
        // Half a row keeps a level that only held-out rows have from being impossible.
        let total: f64 = tally.iter().map(|(_, count)| count.max(0.5)).sum();
        Self {
            values: tally.iter().map(|&(value, _)| value).collect(),
            shares: tally.iter().map(|(_, count)| count.max(0.5) / total).collect(),
            states: (0..tally.len()).map(state).collect(),
            is_ordered,
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        let levels = self.values.len();
        (levels > 0 && self.shares.len() == levels && self.states.len() == levels)
            && self.values.is_sorted_by(|a, b| a < b)
            && self.shares.iter().all(|&share| share > 0.0 && share <= 1.0)
            && self.states.iter().all(|&state| state < MOST_STATES)
            && self.state_shares().iter().all(|&share| share > 0.0)
    }

    /// The position of a value among the levels.
    pub fn level(&self, value: f64) -> Option<usize> {
        let level = self.values.partition_point(|&known| known < value);
        (self.values.get(level) == Some(&value)).then_some(level)
    }

    /// Each state's share of the training rows.
    pub(super) fn state_shares(&self) -> Vec<f64> {
        let mut shares = vec![0.0; self.states.iter().max().map_or(0, |last| last + 1)];
        self.states.iter().zip(&self.shares).for_each(|(&state, share)| shares[state] += share);
        shares
    }

    /// The levels of one state.
    fn members(&self, state: usize) -> impl Iterator<Item = usize> {
        (0..self.states.len()).filter(move |&level| self.states[level] == state)
    }

    /// The probability of a level, given its state.
    pub(super) fn within_state(&self, level: usize) -> f64 {
        let all = self.members(self.states[level]).map(|member| self.shares[member]);
        self.shares[level] / all.sum::<f64>()
    }

    /// A value of a state, chosen by a uniform number where there are several.
    pub(super) fn draw(&self, state: usize, uniform: f64) -> f64 {
        let mut left = uniform * self.members(state).map(|level| self.shares[level]).sum::<f64>();
        let mut chosen = 0;
        for level in self.members(state) {
            if left >= 0.0 {
                (chosen, left) = (level, left - self.shares[level]);
            }
        }
        self.values[chosen]
    }

    /// The best guess, given each state's probability: the likeliest level or, of ordered ones, the
    /// nearest to their mean.
    pub(super) fn guess(&self, probabilities: &[f64]) -> f64 {
        let (whole, levels) = (self.state_shares(), 0..self.values.len());
        let chance = |level: usize| {
            probabilities[self.states[level]] * self.shares[level] / whole[self.states[level]]
        };
        let mean: f64 = levels.clone().map(|level| chance(level) * self.values[level]).sum();
        let merit = |level: usize| match self.is_ordered {
            true => -(self.values[level] - mean).abs(),
            false => chance(level),
        };
        self.values[levels.max_by(|&a, &b| merit(a).total_cmp(&merit(b))).unwrap_or(0)]
    }
}
