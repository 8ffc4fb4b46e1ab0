//! The innermost loops of a matrix product, whose sums stay in vector registers.
//!
//! The right factor is cut into panels a few vectors wide. A dense left factor meets a panel six
//! rows at a time; a sparse one, a row at a time. Both add their terms in the same order, so they
//! agree to the last bit, and a row's result does not depend on the rows beside it.

#![allow(unsafe_code)]

use std::{array, ops::Range};

use bytemuck::Zeroable;
use pulp::Simd;

/// The rows of a dense tile.
pub const ROWS: usize = 6;

/// The vectors across a panel: as many as leave registers for `ROWS` rows of sums.
pub const fn panel_vectors<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

/// A borrowed matrix in any order. Every element is known to lie within `values`.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a> View<'a> {
    pub fn new(values: &'a [f32], shape: [usize; 2], strides: [usize; 2]) -> Self {
        let last = |axis: usize| (shape[axis] - 1) * strides[axis];
        assert!(shape.contains(&0) || last(0) + last(1) < values.len(), "a view fits its buffer");
        Self { values, shape, strides }
    }

    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    pub fn columns(&self) -> usize {
        self.shape[1]
    }

    pub fn transposed(self) -> Self {
        let swap = |[a, b]: [usize; 2]| [b, a];
        Self { values: self.values, shape: swap(self.shape), strides: swap(self.strides) }
    }

    pub fn narrow_rows(self, rows: Range<usize>) -> Self {
        let values = &self.values[rows.start * self.strides[0]..];
        Self::new(values, [rows.len(), self.columns()], self.strides)
    }

    pub fn narrow_columns(self, columns: Range<usize>) -> Self {
        self.transposed().narrow_rows(columns).transposed()
    }

    #[inline(always)]
    pub fn row(self, row: usize) -> impl Iterator<Item = f32> {
        assert!(row < self.rows());
        // SAFETY: the row was checked above, and the column comes from the shape.
        (0..self.columns()).map(move |column| unsafe { self.get(row, column) })
    }

    /// # Safety
    /// `row` and `column` must lie within the shape.
    #[inline(always)]
    unsafe fn get(&self, row: usize, column: usize) -> f32 {
        // SAFETY: `new` checked that the last element of the shape lies within `values`.
        unsafe { *self.values.get_unchecked(row * self.strides[0] + column * self.strides[1]) }
    }
}

/// A strip of the right factor, `V` vectors wide.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    values: &'a [f32],
    stride: usize,
}

impl<'a> Panel<'a> {
    /// The strip where it lies, if its rows are contiguous and whole vectors wide.
    #[inline(always)]
    pub fn borrow<S: Simd, const V: usize>(strip: View<'a>) -> Option<Self> {
        let fits = strip.strides[1] == 1 && strip.columns() == V * S::F32_LANES;
        fits.then_some(Self { values: strip.values, stride: strip.strides[0] })
    }

    /// A strip that [`pack`] has copied.
    #[inline(always)]
    pub fn packed<S: Simd, const V: usize>(rows: &'a [[S::f32s; V]]) -> Self {
        Self { values: bytemuck::cast_slice(rows.as_flattened()), stride: V * S::F32_LANES }
    }

    #[inline(always)]
    fn row<S: Simd, const V: usize>(self, row: usize) -> [S::f32s; V] {
        load::<S, V>(&self.values[row * self.stride..])
    }
}

#[inline(always)]
fn load<S: Simd, const V: usize>(values: &[f32]) -> [S::f32s; V] {
    let values = &values[..V * S::F32_LANES];
    // SAFETY: the slice holds exactly `V` vectors of plain floats, and the read is unaligned.
    unsafe { values.as_ptr().cast::<[S::f32s; V]>().read_unaligned() }
}

#[inline(always)]
pub fn zeros<S: Simd, const V: usize>() -> [S::f32s; V] {
    [S::f32s::zeroed(); V]
}

/// Appends `scale · strip` to `packed`, padded with zeros to whole vectors.
#[inline(always)]
pub fn pack<S: Simd, const V: usize>(
    simd: S,
    strip: View<'_>,
    scale: f32,
    packed: &mut Vec<[S::f32s; V]>,
) {
    /// A transposed strip is copied this many rows at a time: one cache line of each column.
    const BLOCK: usize = 16;
    let width = V * S::F32_LANES;
    assert!(strip.columns() <= width);
    if let Some(panel) = Panel::borrow::<S, V>(strip) {
        for row in 0..strip.rows() {
            let mut vectors = panel.row::<S, V>(row);
            for vector in &mut vectors {
                *vector = simd.mul_f32s(*vector, simd.splat_f32s(scale));
            }
            packed.push(vectors);
        }
        return;
    }
    let mut block = [zeros::<S, V>(); BLOCK];
    for first in (0..strip.rows()).step_by(BLOCK) {
        let rows = BLOCK.min(strip.rows() - first);
        let values: &mut [f32] = bytemuck::cast_slice_mut(block.as_flattened_mut());
        if strip.strides[1] == 1 {
            for (row, values) in values.chunks_exact_mut(width).take(rows).enumerate() {
                let source = &strip.values[(first + row) * strip.strides[0]..][..strip.columns()];
                values[..source.len()].copy_from_slice(source);
            }
        } else {
            for column in 0..strip.columns() {
                for row in 0..BLOCK {
                    // SAFETY: both indices are bounded by the strip's shape.
                    values[row * width + column] =
                        unsafe { strip.get(first + row.min(rows - 1), column) };
                }
            }
        }
        for vector in block.as_flattened_mut() {
            *vector = simd.mul_f32s(*vector, simd.splat_f32s(scale));
        }
        packed.extend_from_slice(&block[..rows]);
    }
}

/// Adds `ROWS` rows of `left`, from `first`, times the panel's rows from `depth`, to `sums`.
/// Past the end of `left`, its last row is repeated.
#[inline(always)]
pub fn dense<S: Simd, const V: usize>(
    simd: S,
    mut sums: [[S::f32s; V]; ROWS],
    (left, first): (View<'_>, usize),
    (panel, depth): (Panel<'_>, usize),
) -> [[S::f32s; V]; ROWS] {
    assert!(first < left.rows());
    let rows: [usize; ROWS] = array::from_fn(|row| (first + row).min(left.rows() - 1));
    for inner in 0..left.columns() {
        let right = panel.row::<S, V>(depth + inner);
        for row in 0..ROWS {
            // SAFETY: `rows` is clamped to the shape, and `inner` comes from it.
            let factor = simd.splat_f32s(unsafe { left.get(rows[row], inner) });
            for vector in 0..V {
                sums[row][vector] = simd.mul_add_e_f32s(factor, right[vector], sums[row][vector]);
            }
        }
    }
    sums
}

/// The sum of the panel's rows that `entries` name, each times its factor.
#[inline(always)]
pub fn sparse<S: Simd, const V: usize>(
    simd: S,
    entries: &[(u32, f32)],
    panel: Panel<'_>,
) -> [S::f32s; V] {
    let mut sums = zeros::<S, V>();
    for &(inner, factor) in entries {
        let (factor, right) = (simd.splat_f32s(factor), panel.row::<S, V>(inner as usize));
        for vector in 0..V {
            sums[vector] = simd.mul_add_e_f32s(factor, right[vector], sums[vector]);
        }
    }
    sums
}

/// `target = keep · target + sums`, for as many columns as `target` has.
#[inline(always)]
pub fn store<S: Simd, const V: usize>(simd: S, target: &mut [f32], keep: f32, sums: [S::f32s; V]) {
    let keep = simd.splat_f32s(keep);
    for (vector, sum) in sums.into_iter().enumerate() {
        let target = &mut target[vector * S::F32_LANES..];
        if target.len() >= S::F32_LANES {
            let [old] = load::<S, 1>(target);
            let new = [simd.mul_add_e_f32s(keep, old, sum)];
            target[..S::F32_LANES].copy_from_slice(bytemuck::cast_slice(&new));
        } else {
            let new = simd.mul_add_e_f32s(keep, simd.partial_load_f32s(target), sum);
            simd.partial_store_f32s(target, new);
        }
    }
}
