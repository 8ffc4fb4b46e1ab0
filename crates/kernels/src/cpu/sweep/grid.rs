//! Weights rounded to a grid, so that sums of them are exact in any order and never drift.

use std::array;

use rayon::prelude::*;

use crate::{cpu::vectorised, scalar::round_to_i16};

/// The units in a strip: one for each bit of a word.
pub const WIDTH: usize = u64::BITS as usize;

/// The fewest steps of the grid in a weight of 1.
const COARSEST: f32 = 512.0;
/// The grid is made finer for as long as this many weights still add up within 16 bits.
const GROUP: i16 = 16;
/// The most that the weights may add to a field, which leaves as much again for where it starts.
pub const FIELD_LIMIT: i32 = i32::MAX / 2;

/// A value for each of [`WIDTH`] neighbouring units, on whole cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Strip<T>(pub [T; WIDTH]);

impl<T: Copy> Strip<T> {
    /// Cuts values into strips, and fills the last one up.
    pub fn cut(values: &[T], filling: T) -> Vec<Self> {
        let strip = |some: &[T]| Self(array::from_fn(|lane| *some.get(lane).unwrap_or(&filling)));
        values.chunks(WIDTH).map(strip).collect()
    }
}

/// A unit that has been turned on, with sign 1, or off, with sign −1.
#[derive(Clone, Copy)]
pub struct Change {
    pub unit: u32,
    pub sign: i16,
}

/// The weights that lead into one layer: for each of its strips, a row for each unit opposite.
pub struct Incoming {
    values: Vec<Strip<i16>>,
    /// The rows of each strip, filled up with zeros to a multiple of [`WIDTH`].
    rows: usize,
    /// So many weights cannot overflow 16 bits, whichever they are.
    group: usize,
}

pub struct Grid {
    /// The distance between neighbouring values.
    pub step: f32,
    /// Into the visible layer, and into the hidden one. Both hold the same numbers.
    pub incoming: [Incoming; 2],
}

impl Grid {
    /// Rounds weights that lie in row order. It declines any that could overflow, or are not
    /// numbers.
    pub fn new(weights: &[f32], [visible, hidden]: [usize; 2]) -> Option<Self> {
        let largest = largest(weights);
        let finest = (f32::from(i16::MAX / GROUP) / largest).min(1e9);
        // A power of two divides without error.
        let scale = f32::from_bits(finest.to_bits() & f32::INFINITY.to_bits()).max(COARSEST);
        let most = (largest * scale).round_ties_even();
        let fits =
            most <= i16::MAX.into() && most * (visible.max(hidden) as f32) < FIELD_LIMIT as f32;
        fits.then(|| {
            let group = i16::MAX as usize / (most as usize).max(1);
            let upward = Incoming::rounded(weights, [visible, hidden], scale, group);
            Self { step: scale.recip(), incoming: [upward.transposed(), upward] }
        })
    }

    /// The rounded weight between two units.
    pub fn weight(&self, visible: usize, hidden: usize) -> f32 {
        let upward = &self.incoming[1];
        f32::from(upward.values[hidden / WIDTH * upward.rows + visible].0[hidden % WIDTH])
            * self.step
    }
}

/// The largest magnitude, or NaN if there is one: bit patterns are ordered that way.
fn largest(values: &[f32]) -> f32 {
    let of_chunk = |chunk: &[f32]| {
        vectorised(
            #[inline(always)]
            || chunk.iter().fold(0, |most, value| value.abs().to_bits().max(most)),
        )
    };
    f32::from_bits(values.par_chunks(1 << 16).map(of_chunk).max().unwrap_or(0))
}

impl Incoming {
    /// A matrix of zeros, whose strips `fill` is given by number.
    fn filled(
        [rows, strips]: [usize; 2],
        group: usize,
        fill: impl Fn(usize, &mut [Strip<i16>]) + Sync,
    ) -> Self {
        let mut values = vec![Strip([0; WIDTH]); rows * strips];
        let each = values.par_chunks_mut(rows).with_min_len(1024usize.div_ceil(rows));
        each.enumerate().for_each(|(strip, values)| {
            vectorised(
                #[inline(always)]
                || fill(strip, values),
            );
        });
        Self { values, rows, group }
    }

    fn rounded(weights: &[f32], [rows, columns]: [usize; 2], scale: f32, group: usize) -> Self {
        Self::filled(
            [rows.next_multiple_of(WIDTH), columns.div_ceil(WIDTH)],
            group,
            #[inline(always)]
            |strip, values| {
                for (values, row) in values.iter_mut().zip(weights.chunks_exact(columns)) {
                    for (value, weight) in values.0.iter_mut().zip(&row[strip * WIDTH..]) {
                        *value = round_to_i16(weight * scale);
                    }
                }
            },
        )
    }

    fn transposed(&self) -> Self {
        Self::filled(
            [self.strips() * WIDTH, self.rows / WIDTH],
            self.group,
            #[inline(always)]
            |strip, values| {
                for (tile, source) in
                    values.chunks_exact_mut(WIDTH).zip(self.values.chunks_exact(self.rows))
                {
                    transpose(&source[strip * WIDTH..][..WIDTH], tile);
                }
            },
        )
    }

    pub fn strips(&self) -> usize {
        self.values.len() / self.rows
    }

    /// Adds the rows of the units that changed to the fields of `N` strips, from `first`.
    #[inline(always)]
    pub fn add<const N: usize>(&self, first: usize, changes: &[Change], fields: &mut [Strip<i32>]) {
        let strips: [&[Strip<i16>]; N] =
            array::from_fn(|strip| &self.values[(first + strip) * self.rows..][..self.rows]);
        for group in changes.chunks(self.group) {
            let mut sums = [[0i16; WIDTH]; N];
            for change in group {
                for (sums, strip) in sums.iter_mut().zip(strips) {
                    let row = &strip[change.unit as usize].0;
                    for lane in 0..WIDTH {
                        sums[lane] = sums[lane].wrapping_add(row[lane].wrapping_mul(change.sign));
                    }
                }
            }
            for (fields, sums) in fields[first..first + N].iter_mut().zip(sums) {
                for (field, sum) in fields.0.iter_mut().zip(sums) {
                    *field = field.wrapping_add(sum.into());
                }
            }
        }
    }
}

/// Transposes [`WIDTH`] strips, by squares of eight.
#[inline(always)]
fn transpose(source: &[Strip<i16>], target: &mut [Strip<i16>]) {
    for row in (0..WIDTH).step_by(8) {
        for column in 0..WIDTH / 8 {
            let mut square = [[0; 8]; 8];
            for (line, source) in square.iter_mut().zip(&source[row..row + 8]) {
                *line = source.0.as_chunks().0[column];
            }
            let square = interleave(interleave(interleave(square)));
            for (line, target) in square.iter().zip(&mut target[8 * column..][..8]) {
                target.0[row..row + 8].copy_from_slice(line);
            }
        }
    }
}

/// A perfect shuffle of a square's two halves. Three of them transpose it.
#[inline(always)]
fn interleave(square: [[i16; 8]; 8]) -> [[i16; 8]; 8] {
    let mut shuffled = [[0; 8]; 8];
    for (line, pair) in shuffled.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{_mm_unpackhi_epi16, _mm_unpacklo_epi16};
            let [a, b] = bytemuck::cast([square[line], square[line + 4]]);
            #[allow(unsafe_code)]
            // SAFETY: every x86-64 processor has SSE2.
            let halves = unsafe { [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)] };
            *pair = bytemuck::cast(halves);
        }
        #[cfg(not(target_arch = "x86_64"))]
        for (place, value) in pair.as_flattened_mut().iter_mut().enumerate() {
            *value = square[line + place % 2 * 4][place / 2];
        }
    }
    shuffled
}
