//! Matrix products: choosing the dense or the sparse loop, and sharing the result among threads.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use burn::tensor::{Device, Tensor};
use burn_flex::FlexTensor;
use ndarray::ArrayViewMut2;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::{
    Buffer, primitive,
    sparse::{SparseRows, density},
    threads::{pieces, written},
    tile::{self, Panel, ROWS, View},
};
use crate::{Term, Vectors, matrix};

/// The sparse loop loads a vector for each multiplication, and wins below this share of non-zeros.
const SPARSE_BELOW: f32 = 0.33;
/// The most rows of a panel, so that it stays in the second-level cache.
const DEPTH: usize = 2048;
/// Fewer multiplications than this take less time than handing them to another thread.
const GRAIN: usize = 1 << 18;

/// `scale · left · right`.
#[derive(Clone, Copy)]
pub struct Factors<'a> {
    pub scale: f32,
    pub left: View<'a>,
    pub right: View<'a>,
}

pub fn product(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    let (left, right) = (lined_up(left), lined_up(right));
    let (left, right) = (view(&left), view(&right));
    let (depth, threads) = (right.rows(), rayon::current_num_threads());
    let part = |inner: std::ops::Range<usize>, threads: usize| {
        let factors = Factors {
            scale: 1.0,
            left: left.narrow_columns(inner.clone()),
            right: right.narrow_rows(inner),
        };
        let shape = [left.rows(), right.columns()];
        // SAFETY: with `keep` zero, every element is written and none is read.
        matrix(
            unsafe { written(shape, |target| write(target, 0.0, &[factors], threads)) },
            shape,
            &Device::flex(),
        )
    };
    assert_eq!(left.columns(), depth, "the shapes of a product agree");
    if !right.lies_by_columns() || depth < 256 {
        return part(0..depth, threads);
    }
    // The other kernels give each half of the threads half of the weights' columns. Here those are
    // the depth, so halving it keeps the weights from crossing between cores.
    let (half, threads) = (depth.div_ceil(2).next_multiple_of(64), threads.div_ceil(2));
    let (first, second) = rayon::join(|| part(0..half, threads), || part(half..depth, threads));
    super::add_scaled(first, 1.0, second, 1.0)
}

pub fn add_products(target: Tensor<2>, keep: f32, terms: Vec<Term>) -> Tensor<2> {
    let shape = target.dims();
    let operands: Vec<(f32, FlexTensor, FlexTensor)> = terms
        .into_iter()
        .map(|term| (term.scale, lined_up(term.left), lined_up(term.right)))
        .collect();
    let terms: Vec<Factors<'_>> = operands
        .iter()
        .map(|(scale, left, right)| Factors { scale: *scale, left: view(left), right: view(right) })
        .collect();
    let mut target = Buffer::new(target);
    let values = ArrayViewMut2::from_shape(shape, target.values_mut());
    accumulate(values.expect("a tensor's values fill its shape"), keep, &terms);
    target.into_tensor()
}

/// The tensor with either its rows or its columns contiguous, and no negative stride.
fn lined_up(tensor: Tensor<2>) -> FlexTensor {
    let tensor = primitive(tensor);
    match tensor.layout().strides()[..] {
        [other, 1] | [1, other] if other > 0 => tensor,
        _ => tensor.to_contiguous(),
    }
}

fn view(tensor: &FlexTensor) -> View<'_> {
    let layout = tensor.layout();
    let strides = [0, 1].map(|axis| layout.strides()[axis] as usize);
    View::new(&tensor.storage()[layout.start_offset()..], layout.shape().dims(), strides)
}

/// `target = keep · target + Σ terms`.
pub fn accumulate(mut target: ArrayViewMut2<'_, f32>, keep: f32, terms: &[Factors<'_>]) {
    // SAFETY: the target holds numbers, and only numbers are written to it.
    unsafe {
        write(
            target.raw_view_mut().cast().deref_into_view_mut(),
            keep,
            terms,
            rayon::current_num_threads(),
        )
    }
}

/// Writes every element of `target`.
///
/// # Safety
/// `target` must hold numbers already, unless `keep` is zero.
unsafe fn write(
    mut target: ArrayViewMut2<'_, MaybeUninit<f32>>,
    mut keep: f32,
    terms: &[Factors<'_>],
    threads: usize,
) {
    for Factors { left, right, .. } in terms {
        let shapes = ((left.rows(), right.columns()), left.columns());
        assert_eq!(shapes, (target.dim(), right.rows()), "the shapes of a product agree");
    }
    if terms.iter().map(|term| term.right.rows()).sum::<usize>() <= DEPTH {
        // SAFETY: the caller promises the same.
        return unsafe { write_shallow(target, keep, terms, threads) };
    }
    for term in terms {
        for start in (0..term.right.rows()).step_by(DEPTH) {
            let inner = start..term.right.rows().min(start + DEPTH);
            let (left, right) =
                (term.left.narrow_columns(inner.clone()), term.right.narrow_rows(inner));
            // SAFETY: the caller promises it for the first part, which then writes every element.
            unsafe {
                write_shallow(target.view_mut(), keep, &[Factors { left, right, ..*term }], threads)
            };
            keep = 1.0;
        }
    }
}

/// # Safety
/// As for [`write`].
unsafe fn write_shallow(
    target: ArrayViewMut2<'_, MaybeUninit<f32>>,
    keep: f32,
    terms: &[Factors<'_>],
    threads: usize,
) {
    if target.is_empty() {
        return;
    }
    let (rows, columns) = target.dim();
    let depth: usize = terms.iter().map(|term| term.right.rows()).sum();
    let arch = Vectors::arch();
    let density = density(terms);
    let is_sparse =
        columns > 16 && density * (rows as f32) < SPARSE_BELOW * rows.next_multiple_of(ROWS) as f32;
    let width = arch.dispatch(PanelWidth { is_sparse });
    let panels = columns.div_ceil(width);
    let threads = (rows.max(ROWS) * panels * width * depth / GRAIN).clamp(1, threads);
    let sparse = is_sparse.then(|| SparseRows::new(terms, rows, threads));

    // Each block of rows packs the panel again, so rows are split only to keep threads busy.
    let blocks = (rows / 192).min((4 * threads).div_ceil(panels)).max(threads.div_ceil(panels));
    let height = rows.div_ceil(blocks).next_multiple_of(ROWS);
    let uses = if is_sparse { density * height as f32 } else { (height / ROWS) as f32 };
    let block = |(corner, target)| Block {
        target,
        corner,
        keep,
        terms,
        sparse: sparse.as_ref(),
        packs: uses > 3.0,
    };
    let tasks: Vec<Block<'_, '_>> =
        pieces(target, [height, width], threads).into_iter().map(block).collect();
    let least = if threads == 1 { tasks.len() } else { 1 };
    tasks.into_par_iter().with_min_len(least).for_each(|block| arch.dispatch(block));
}

struct PanelWidth {
    is_sparse: bool,
}

impl WithSimd for PanelWidth {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
            * if self.is_sparse { tile::sparse_vectors::<S>() } else { tile::panel_vectors::<S>() }
    }
}

/// One thread's task: some rows of one panel of the result. Only [`write_shallow`] builds one, so
/// `target` holds numbers unless `keep` is zero.
struct Block<'t, 'a> {
    target: ArrayViewMut2<'t, MaybeUninit<f32>>,
    corner: [usize; 2],
    keep: f32,
    terms: &'a [Factors<'a>],
    sparse: Option<&'a SparseRows>,
    /// Whether the panel is read often enough to be worth copying to aligned memory.
    packs: bool,
}

impl WithSimd for Block<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.target.ncols().div_ceil(S::F32_LANES) {
            1 => self.run::<S, 1>(simd),
            2 => self.run::<S, 2>(simd),
            3 => self.run::<S, 3>(simd),
            4 => self.run::<S, 4>(simd),
            5 | 6 if tile::sparse_vectors::<S>() == 8 => self.run::<S, 6>(simd),
            _ if tile::sparse_vectors::<S>() == 8 => self.run::<S, 8>(simd),
            _ => unreachable!("no panel is that wide"),
        }
    }
}

impl Block<'_, '_> {
    #[inline(always)]
    fn run<S: Simd, const V: usize>(mut self, simd: S) {
        let [top, side] = self.corner;
        let (rows, columns) = self.target.dim();
        let strip = side..side + columns;
        let mut packed = Vec::new();
        let borrowed = match self.terms {
            [only] if only.scale == 1.0 && !self.packs => {
                Panel::borrow::<S, V>(only.right.narrow_columns(strip.clone()))
            }
            _ => None,
        };
        if borrowed.is_none() {
            packed.reserve(self.terms.iter().map(|term| term.right.rows()).sum());
            for term in self.terms {
                tile::pack::<S, V>(
                    simd,
                    term.right.narrow_columns(strip.clone()),
                    term.scale,
                    &mut packed,
                );
            }
        }
        let panel = borrowed.unwrap_or(Panel::packed::<S, V>(&packed));

        if let Some(sparse) = self.sparse {
            for row in 0..rows {
                self.store(simd, row, tile::sparse::<S, V>(simd, sparse.row(top + row), panel));
            }
            return;
        }
        assert!(V <= tile::panel_vectors::<S>(), "only a sparse panel is wider");
        for first in (0..rows).step_by(ROWS) {
            let sums = dense_tile::<S, V>(simd, self.terms, top + first, &panel);
            for (row, sums) in (first..rows).zip(&sums) {
                self.store(simd, row, *sums);
            }
        }
    }

    #[inline(always)]
    fn store<S: Simd, const V: usize>(&mut self, simd: S, row: usize, sums: [S::f32s; V]) {
        let target = self.target.row_mut(row).into_slice().expect("the result is in row order");
        // SAFETY: a block's target holds numbers unless its `keep` is zero.
        unsafe { tile::store::<S, V>(simd, target, self.keep, sums) };
    }
}

/// The sums of one tile over all terms. The loop needs nearly every register: inlined, it would
/// lose one to its caller, and run at half its speed.
#[inline(never)]
fn dense_tile<S: Simd, const V: usize>(
    simd: S,
    terms: &[Factors<'_>],
    first: usize,
    panel: &Panel<'_>,
) -> [[S::f32s; V]; ROWS] {
    simd.vectorize(
        #[inline(always)]
        || {
            let (mut sums, mut depth) = ([tile::zeros::<S, V>(); ROWS], 0);
            for term in terms {
                let (left, right) = ((term.left, first), (*panel, depth));
                sums = tile::dense::<S, V>(
                    simd,
                    sums,
                    left,
                    right,
                    #[inline(always)]
                    |simd, a, b, sum| simd.mul_add_e_f32s(a, b, sum),
                );
                depth += term.right.rows();
            }
            sums
        },
    )
}
