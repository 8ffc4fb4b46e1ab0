//! Finding the non-zeros of a product's left factors.

use rayon::prelude::*;

use super::{product::Factors, tile::View, vectorised};

/// The columns whose zeros are looked for together, one bit for each.
const BAND: usize = u64::BITS as usize;

/// The share of non-zeros in a sample of the left factors. It decides speed, never a result.
pub fn density(terms: &[Factors<'_>]) -> f32 {
    let (mut non_zero, mut seen) = (0, 1);
    for term in terms {
        let lines = if term.left.lies_by_columns() { term.left.transposed() } else { term.left };
        for line in (0..lines.rows()).step_by(lines.rows().div_ceil(4).max(1)) {
            let line = lines.contiguous_row(line);
            non_zero += line.iter().map(|&value| u32::from(value != 0.0)).sum::<u32>() as usize;
            seen += line.len();
        }
    }
    non_zero as f32 / seen as f32
}

/// The non-zeros of the left factors, set side by side, in blocks of rows.
pub struct SparseRows {
    height: usize,
    blocks: Vec<Block>,
}

struct Block {
    /// The column and the value of each non-zero.
    entries: Vec<(u32, f32)>,
    /// Where each row's entries begin, and then where the last row's end.
    bounds: Vec<usize>,
}

impl SparseRows {
    pub fn new(terms: &[Factors<'_>], rows: usize, threads: usize) -> Self {
        let height = rows.div_ceil(threads);
        let compress = |first: usize| {
            let own = first..rows.min(first + height);
            let parts = Vec::from_iter(terms.iter().map(|term| term.left.narrow_rows(own.clone())));
            vectorised(
                #[inline(always)]
                || Block::new(&parts, own.len()),
            )
        };
        Self { height, blocks: (0..rows).into_par_iter().step_by(height).map(compress).collect() }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[(u32, f32)] {
        let (block, row) = (&self.blocks[row / self.height], row % self.height);
        &block.entries[block.bounds[row]..block.bounds[row + 1]]
    }
}

impl Block {
    /// Vector comparisons mark the non-zeros, so that only those are then visited one by one.
    #[inline(always)]
    fn new(parts: &[View<'_>], rows: usize) -> Self {
        let (mut bands, mut offset) = (Vec::new(), 0);
        for part in parts {
            for start in (0..part.columns()).step_by(BAND) {
                let band = part.narrow_columns(start..part.columns().min(start + BAND));
                bands.push(((offset + start) as u32, band, marks(band)));
            }
            offset += part.columns();
        }
        let count: u32 =
            bands.iter().flat_map(|band| &band.2).map(|marks| marks.count_ones()).sum();
        let (mut entries, mut bounds, mut filled) = (vec![(0, 0.0); count as usize], vec![0], 0);
        for row in 0..rows {
            for (first, band, marks) in &bands {
                let mut marks = marks[row];
                for entry in &mut entries[filled..][..marks.count_ones() as usize] {
                    let column = marks.trailing_zeros();
                    *entry = (first + column, band.at(row, column as usize));
                    marks &= marks - 1;
                    filled += 1;
                }
            }
            bounds.push(filled);
        }
        Self { entries, bounds }
    }
}

/// For each row of a band, a bit for each column that is not zero.
#[inline(always)]
fn marks(band: View<'_>) -> Vec<u64> {
    let mut marks = vec![0; band.rows()];
    if band.lies_by_columns() {
        for column in 0..band.columns() {
            for (marks, &value) in marks.iter_mut().zip(band.transposed().contiguous_row(column)) {
                *marks |= u64::from(value != 0.0) << column;
            }
        }
    } else {
        for (row, marks) in marks.iter_mut().enumerate() {
            for (column, &value) in band.contiguous_row(row).iter().enumerate() {
                *marks |= u64::from(value != 0.0) << column;
            }
        }
    }
    marks
}
