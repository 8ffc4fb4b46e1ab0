//! The innermost loops of a matrix product, whose sums stay in vector registers.
//!
//! The right factor is cut into panels a few vectors wide. A dense left factor meets a panel six
//! rows at a time; a sparse one, a row at a time. Both add their terms in the same order, so they
//! agree to the last bit, and a row's result does not depend on the rows beside it.

#![allow(unsafe_code)]
#![expect(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]

use std::{array, mem::MaybeUninit, ops::Range};

use bytemuck::Zeroable;
use pulp::Simd;

/// The rows of a dense tile.
pub const ROWS: usize = 6;

/// The vectors across a panel: as many as leave registers for `ROWS` rows of sums.
pub const fn panel_vectors<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

/// The vectors across a sparse panel. It has one row of sums, which must be enough to keep the
/// multipliers busy while each waits for its last result.
pub const fn sparse_vectors<S: Simd>() -> usize {
    if S::F32_LANES >= 16 { 4 } else { 8 }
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

    /// Whether the elements of a column lie side by side.
    pub fn lies_by_columns(&self) -> bool {
        self.strides[0] == 1 && self.strides[1] > 1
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
    pub fn at(&self, row: usize, column: usize) -> f32 {
        self.values[row * self.strides[0] + column * self.strides[1]]
    }

    /// A row of a matrix that does not lie by columns.
    #[inline(always)]
    pub fn contiguous_row(self, row: usize) -> &'a [f32] {
        assert!(self.strides[1] == 1 || self.columns() <= 1, "the row is contiguous");
        &self.values[row * self.strides[0]..][..self.columns()]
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
        let start = row * self.stride;
        load::<S, V>(&self.values[start..start + V * S::F32_LANES])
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
        packed.reserve(strip.rows());
        for (row, vectors) in packed.spare_capacity_mut()[..strip.rows()].iter_mut().enumerate() {
            let mut scaled = panel.row::<S, V>(row);
            for vector in 0..V {
                scaled[vector] = simd.mul_f32s(scaled[vector], simd.splat_f32s(scale));
            }
            vectors.write(scaled);
        }
        // SAFETY: that many rows have just been written past the end.
        unsafe { packed.set_len(packed.len() + strip.rows()) };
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
            transpose(strip.narrow_rows(first..first + rows), values, width);
        }
        for vector in block.as_flattened_mut() {
            *vector = simd.mul_f32s(*vector, simd.splat_f32s(scale));
        }
        packed.extend_from_slice(&block[..rows]);
    }
}

/// Copies a few rows of a matrix that does not lie in row order to rows of `width`.
#[inline(always)]
fn transpose(source: View<'_>, target: &mut [f32], width: usize) {
    let mut done = [0, 0];
    if source.lies_by_columns() {
        // Squares of four by four become vector shuffles.
        done = source.shape.map(|length| length / 4 * 4);
        for column in (0..done[1]).step_by(4) {
            for row in (0..done[0]).step_by(4) {
                let mut square = [[0.0; 4]; 4];
                for line in 0..4 {
                    square[line].copy_from_slice(
                        &source.values[(column + line) * source.strides[1] + row..][..4],
                    );
                }
                for (offset, line) in shuffle(square).iter().enumerate() {
                    target[(row + offset) * width + column..][..4].copy_from_slice(line);
                }
            }
        }
    }
    for row in 0..source.rows() {
        for column in if row < done[0] { done[1] } else { 0 }..source.columns() {
            // SAFETY: both indices come from the shape.
            target[row * width + column] = unsafe { source.get(row, column) };
        }
    }
}

#[inline(always)]
fn shuffle(square: [[f32; 4]; 4]) -> [[f32; 4]; 4] {
    #[cfg(target_arch = "x86_64")]
    {
        let [mut a, mut b, mut c, mut d] = bytemuck::cast(square);
        // SAFETY: every x86-64 processor has SSE.
        unsafe { std::arch::x86_64::_MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d) };
        bytemuck::cast([a, b, c, d])
    }
    #[cfg(not(target_arch = "x86_64"))]
    array::from_fn(|row| square.map(|line| line[row]))
}

/// Adds `ROWS` rows of `left`, from `first`, times the panel's rows from `depth`, to `sums`.
/// Past the end of `left`, its last row is repeated.
#[inline(always)]
pub fn dense<S: Simd, const V: usize>(
    simd: S,
    mut sums: [[S::f32s; V]; ROWS],
    (left, first): (View<'_>, usize),
    (panel, depth): (Panel<'_>, usize),
    multiply_add: impl Fn(S, S::f32s, S::f32s, S::f32s) -> S::f32s,
) -> [[S::f32s; V]; ROWS] {
    assert!(first < left.rows());
    let rows: [usize; ROWS] = array::from_fn(|row| (first + row).min(left.rows() - 1));
    let (width, stride) = (V * S::F32_LANES, panel.stride);
    let right = View::new(&panel.values[depth * stride..], [left.columns(), width], [stride, 1]);
    for inner in 0..left.columns() {
        let start = inner * stride;
        // SAFETY: `View::new` checked that each of these rows lies within the panel.
        let right = load::<S, V>(unsafe { right.values.get_unchecked(start..start + width) });
        for row in 0..ROWS {
            // SAFETY: `rows` is clamped to the shape, and `inner` comes from it.
            let factor = simd.splat_f32s(unsafe { left.get(rows[row], inner) });
            for vector in 0..V {
                sums[row][vector] = multiply_add(simd, factor, right[vector], sums[row][vector]);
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
///
/// # Safety
/// `target` must hold numbers already, unless `keep` is zero.
#[inline(always)]
pub unsafe fn store<S: Simd, const V: usize>(
    simd: S,
    target: &mut [MaybeUninit<f32>],
    keep: f32,
    mut sums: [S::f32s; V],
) {
    let is_whole = target.len() == V * S::F32_LANES;
    if keep != 0.0 {
        // SAFETY: the caller's promise.
        let old = unsafe { target.assume_init_ref() };
        for vector in 0..V {
            let old = &old[old.len().min(vector * S::F32_LANES)..];
            let old = if is_whole { load::<S, 1>(old)[0] } else { simd.partial_load_f32s(old) };
            sums[vector] = simd.mul_add_e_f32s(simd.splat_f32s(keep), old, sums[vector]);
        }
    }
    if is_whole {
        // SAFETY: the slice has room for exactly `V` vectors, and the write is unaligned.
        unsafe { target.as_mut_ptr().cast::<[S::f32s; V]>().write_unaligned(sums) };
    } else {
        let spilled = sums;
        target.write_copy_of_slice(&bytemuck::cast_slice(&spilled)[..target.len()]);
    }
}
