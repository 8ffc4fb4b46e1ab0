//! A Markov chain whose states are bits, and the half-steps that move a block of chains.
//!
//! A unit's *field* is the sum of its weights to the units opposite that are on. Fields are kept
//! from sweep to sweep, so only the units that changed cost anything.

use pulp::{Simd, WithSimd};

use super::{
    Machine,
    grid::{Change, Incoming, Strip, WIDTH},
};
use crate::{Stream, Vectors, cpu::vectorised};

pub const VISIBLE: usize = 0;
pub const HIDDEN: usize = 1;

/// One layer of a chain.
pub struct Half {
    states: Vec<u64>,
    /// The units that may be turned on.
    pub free: Vec<u64>,
    pub fields: Vec<Strip<i32>>,
    /// What the fields opposite have yet to take in.
    changes: Vec<Change>,
}

impl Half {
    fn new(strips: usize) -> Self {
        Self {
            states: vec![0; strips],
            free: vec![u64::MAX; strips],
            fields: vec![Strip([0; WIDTH]); strips],
            changes: Vec::with_capacity(strips * WIDTH),
        }
    }

    /// Moves to new states, and notes the changes.
    #[inline(always)]
    fn set(&mut self, states: &[u64]) {
        for (strip, (old, &new)) in self.states.iter_mut().zip(states).enumerate() {
            let mut changed = std::mem::replace(old, new) ^ new;
            self.changes.extend((0..changed.count_ones()).map(|_| {
                let lane = changed.trailing_zeros();
                changed &= changed - 1;
                Change {
                    unit: (strip * WIDTH) as u32 + lane,
                    sign: (new >> lane & 1) as i16 * 2 - 1,
                }
            }));
        }
    }

    /// Writes the states as 0 and 1.
    pub fn write(&self, row: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for (values, word) in row.chunks_mut(WIDTH / 2).zip(halves(&self.states)) {
                    for (lane, value) in (0..u32::BITS).zip(values) {
                        *value = (word >> lane & 1) as i32 as f32;
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn halves(words: &[u64]) -> impl Iterator<Item = u32> {
    words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32])
}

/// A bit for each value that is not zero.
pub fn bits(values: &[f32]) -> Vec<u64> {
    let mut words = vec![0; values.len().div_ceil(WIDTH)];
    vectorised(
        #[inline(always)]
        || {
            for (word, values) in words.iter_mut().zip(values.chunks(WIDTH)) {
                for (lane, &value) in values.iter().enumerate() {
                    *word |= u64::from(value != 0.0) << lane;
                }
            }
        },
    );
    words
}

pub struct Chain {
    /// The row whose random numbers it uses.
    pub row: usize,
    /// Its own factor on every β.
    pub beta: f32,
    pub layers: [Half; 2],
    /// The sum of the base inputs of the visible units that are on.
    with_base: f64,
}

impl Chain {
    /// Trades states and fields with another chain.
    pub fn swap(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.layers, &mut other.layers);
        std::mem::swap(&mut self.with_base, &mut other.with_base);
    }
}

impl Machine {
    /// A chain with these hidden states, and every visible unit off.
    pub(super) fn chain(&self, row: usize, hidden: &[f32]) -> Chain {
        let mut layers = self.grid.incoming.each_ref().map(|weights| Half::new(weights.strips()));
        layers[HIDDEN].set(&bits(hidden));
        Chain { row, beta: 1.0, layers, with_base: 0.0 }
    }

    /// Brings the fields of one layer up to date with the changes opposite.
    pub(super) fn receive(&self, chains: &mut [Chain], side: usize) {
        Vectors::arch().dispatch(Receiving { weights: &self.grid.incoming[side], chains, side });
        chains.iter_mut().for_each(|chain| chain.layers[1 - side].changes.clear());
    }

    /// Draws new states for one layer, from its fields.
    pub(super) fn draw(&self, chains: &mut [Chain], side: usize, beta: f32, stream: Stream) {
        crate::Stop::check();
        let (coins, stream) = (&self.layers[side], stream.named(["v", "h"][side]));
        let mut states = vec![0; coins.units.div_ceil(WIDTH)];
        vectorised(
            #[inline(always)]
            || {
                for chain in chains {
                    let (half, beta) = (&mut chain.layers[side], chain.beta * beta);
                    for (strip, (word, fields)) in states.iter_mut().zip(&half.fields).enumerate() {
                        *word =
                            coins.toss(strip, fields, beta, chain.row, stream) & half.free[strip];
                    }
                    half.set(&states);
                }
            },
        );
    }

    /// The same as [`receive`](Self::receive) for the hidden layer, and it also keeps up what
    /// [`log_ratio`](Self::log_ratio) needs.
    pub(super) fn couple(&self, chains: &mut [Chain]) {
        for chain in &mut *chains {
            let base = |change: &Change| {
                f64::from(self.layers[VISIBLE].base(change.unit as usize) * f32::from(change.sign))
            };
            chain.with_base += chain.layers[VISIBLE].changes.iter().map(base).sum::<f64>();
        }
        self.receive(chains, HIDDEN);
    }

    /// How much the unnormalised log-probability of a chain's visible state rises between two β.
    pub(super) fn log_ratio(&self, chain: &Chain, [from, to]: [f32; 2]) -> f64 {
        let rise = vectorised(
            #[inline(always)]
            || self.layers[HIDDEN].normalizer_rise(&chain.layers[HIDDEN].fields, [from, to]),
        );
        f64::from(rise) + chain.with_base * (f64::from(from) - f64::from(to))
    }
}

/// Goes through the weights in panels, each of which stays in cache while all chains use it.
struct Receiving<'a> {
    weights: &'a Incoming,
    chains: &'a mut [Chain],
    side: usize,
}

impl WithSimd for Receiving<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) {
        // A panel's sums take up to eight registers.
        let mut first = 0;
        while first < self.weights.strips() {
            first += match (self.weights.strips() - first).min(S::F32_LANES / 4) {
                4 => self.panel::<4>(first),
                2 | 3 => self.panel::<2>(first),
                _ => self.panel::<1>(first),
            };
        }
    }
}

impl Receiving<'_> {
    #[inline(always)]
    fn panel<const N: usize>(&mut self, first: usize) -> usize {
        for Chain { layers: [visible, hidden], .. } in &mut *self.chains {
            let (own, other) =
                if self.side == HIDDEN { (hidden, visible) } else { (visible, hidden) };
            self.weights.add::<N>(first, &other.changes, &mut own.fields);
        }
        N
    }
}
