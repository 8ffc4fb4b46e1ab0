//! The two decompositions that whitening and the preconditioner need, in double precision.
//!
//! They are written out because the crates that do them quickly add a tenth to a first build.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use rayon::prelude::*;

use crate::ClassifyError;

/// The components of the eigenvectors that one thread follows, so that they stay in its cache.
const STRIP: usize = 16;

/// The eigenvalues of a symmetric matrix, and its eigenvectors as columns, in no particular order.
///
/// Householder's reflections make it tridiagonal, and the QL method's rotations diagonal (Golub and
/// Van Loan, Matrix Computations, section 8.3). Both are then replayed on the identity.
pub fn symmetric_eigen(matrix: Array2<f64>) -> Result<(Vec<f64>, Array2<f64>), ClassifyError> {
    let size = matrix.nrows();
    let Tridiagonal { mut diagonal, mut beside, reflections } = Tridiagonal::of(matrix);
    let rotations = diagonalise(&mut diagonal, &mut beside).ok_or(ClassifyError::NotFinite)?;

    let mut vectors = Array2::zeros([size, size]);
    let strips = Vec::from_iter(vectors.axis_chunks_iter_mut(Axis(0), STRIP).enumerate());
    strips.into_par_iter().for_each(|(number, mut target)| {
        let unit = |row: usize| std::array::from_fn(|lane| f64::from(row == number * STRIP + lane));
        let mut strip: Vec<[f64; STRIP]> = (0..size).map(unit).collect();
        reflections
            .iter()
            .for_each(|normal| reflect(&mut strip[size - normal.len()..], normal.view()));
        for &Rotation { row, cos, sin } in &rotations {
            let (upper, lower) = (strip[row], strip[row + 1]);
            strip[row] = std::array::from_fn(|lane| cos * upper[lane] - sin * lower[lane]);
            strip[row + 1] = std::array::from_fn(|lane| sin * upper[lane] + cos * lower[lane]);
        }
        target.indexed_iter_mut().for_each(|((lane, vector), value)| *value = strip[vector][lane]);
    });
    Ok((diagonal, vectors))
}

struct Tridiagonal {
    diagonal: Vec<f64>,
    /// What joins each row to the next. The last is zero.
    beside: Vec<f64>,
    /// For each reflection I − nnᵀ of the last rows, its n.
    reflections: Vec<Array1<f64>>,
}

impl Tridiagonal {
    fn of(mut matrix: Array2<f64>) -> Self {
        let size = matrix.nrows();
        let (mut beside, mut reflections) = (vec![0.0; size], Vec::new());
        for (row, link) in beside.iter_mut().enumerate().take(size.saturating_sub(1)) {
            let mut normal = matrix.slice(s![row, row + 1..]).to_owned();
            let length = normal.dot(&normal).sqrt().copysign(normal[0]);
            if length.abs() < 1e-150 {
                continue;
            }
            normal[0] += length;
            normal /= (length * normal[0]).sqrt();
            *link = -length;

            let mut rest = matrix.slice_mut(s![row + 1.., row + 1..]);
            let image = rest.dot(&normal);
            let partner = &image - &normal * (normal.dot(&image) / 2.0);
            for (place, mut line) in rest.rows_mut().into_iter().enumerate() {
                line.scaled_add(-normal[place], &partner);
                line.scaled_add(-partner[place], &normal);
            }
            reflections.push(normal);
        }
        Self { diagonal: matrix.diag().to_vec(), beside, reflections }
    }
}

fn reflect(rows: &mut [[f64; STRIP]], normal: ArrayView1<'_, f64>) {
    let along = rows.iter().zip(normal).fold([0.0; STRIP], |sums, (row, share)| {
        std::array::from_fn(|lane| sums[lane] + share * row[lane])
    });
    for (row, share) in rows.iter_mut().zip(normal) {
        *row = std::array::from_fn(|lane| row[lane] - share * along[lane]);
    }
}

/// A rotation of a row and the next.
struct Rotation {
    row: usize,
    cos: f64,
    sin: f64,
}

/// Rotates until nothing is beside the diagonal. It fails only on values that are not finite.
fn diagonalise(diagonal: &mut [f64], beside: &mut [f64]) -> Option<Vec<Rotation>> {
    let scale: f64 = diagonal.iter().chain(&*beside).map(|value| value * value).sum();
    let negligible = scale.is_finite().then(|| f64::EPSILON * scale.sqrt())?;
    let mut rotations = Vec::new();
    for first in 0..diagonal.len() {
        for sweep in 0.. {
            let last = (first..diagonal.len()).find(|&row| beside[row].abs() <= negligible)?;
            if last == first {
                break;
            } else if sweep == 100 {
                return None;
            }
            // Wilkinson's shift: the eigenvalue of the top 2 × 2 block that is nearer its corner.
            let half_gap = (diagonal[first + 1] - diagonal[first]) / 2.0;
            let reach = half_gap + half_gap.hypot(beside[first]).copysign(half_gap);
            let shift = diagonal[first] - beside[first] * beside[first] / reach;

            // The first rotation puts a bulge outside the band, and the others chase it up and out.
            let (mut pivot, mut bulge) = (diagonal[last] - shift, beside[last - 1]);
            for row in (first..last).rev() {
                let length = pivot.hypot(bulge);
                let (cos, sin) =
                    if length > 0.0 { (pivot / length, bulge / length) } else { (1.0, 0.0) };
                if row + 1 < last {
                    beside[row + 1] = length;
                }
                let (upper, lower, link) = (diagonal[row], diagonal[row + 1], beside[row]);
                let moved = sin * (sin * (upper - lower) + 2.0 * cos * link);
                (diagonal[row], diagonal[row + 1]) = (upper - moved, lower + moved);
                beside[row] = cos * sin * (upper - lower) + (cos * cos - sin * sin) * link;
                if row > first {
                    (pivot, bulge) = (beside[row], sin * beside[row - 1]);
                    beside[row - 1] *= cos;
                }
                rotations.push(Rotation { row, cos, sin });
            }
        }
    }
    Some(rotations)
}

/// Makes the rows orthonormal, by modified Gram–Schmidt. One that depends on those before it, to
/// within rounding, becomes zero.
pub fn orthonormalise(rows: &mut [Array1<f64>]) {
    let sizes = Vec::from_iter(rows.iter().map(|row| row.dot(row).sqrt()));
    for (done, size) in sizes.into_iter().enumerate() {
        let [row, later @ ..] = &mut rows[done..] else { break };
        let length = row.dot(row).sqrt();
        *row *= if length > 1e-10 * size { 1.0 / length } else { 0.0 };
        later.par_iter_mut().for_each(|other| other.scaled_add(-other.dot(row), row));
    }
}

#[cfg(test)]
mod tests {
    use harmonium_kernels::Stream;

    use super::*;

    fn largest(matrix: Array2<f64>) -> f64 {
        matrix.fold(0.0, |largest, value| value.abs().max(largest))
    }

    #[test]
    fn a_ring_of_springs_has_its_known_frequencies() {
        let ring = Array2::from_shape_fn([21, 21], |(i, j)| match i.abs_diff(j) {
            0 => 2.0,
            1 | 20 => -1.0,
            _ => 0.0,
        });
        let mut values = symmetric_eigen(ring).unwrap().0;
        values.sort_by(f64::total_cmp);
        for (value, place) in values.into_iter().zip(0u32..) {
            let angle = std::f64::consts::TAU * f64::from(place.div_ceil(2)) / 21.0;
            assert!((value - (2.0 - 2.0 * angle.cos())).abs() < 1e-13);
        }
    }

    #[test]
    fn the_parts_rebuild_a_matrix_of_any_rank() {
        for (size, rank) in [(1, 1), (2, 2), (5, 0), (37, 3), (70, 200)] {
            let rows = Array2::from_shape_fn([rank, size], |(row, column)| {
                f64::from(Stream::new(0).at(row).normal(column as u32)) * (column % 5) as f64
            });
            let matrix = rows.t().dot(&rows);
            let (values, vectors) = symmetric_eigen(matrix.clone()).unwrap();
            assert!(largest(vectors.t().dot(&vectors) - Array2::<f64>::eye(size)) < 1e-13);
            assert!(largest((&vectors * &Array1::from(values)).dot(&vectors.t()) - matrix) < 1e-9);
        }
        assert!(symmetric_eigen(Array2::from_elem([3, 3], f64::NAN)).is_err());
    }

    #[test]
    fn a_dependent_row_becomes_zero() {
        let mut rows = [[3.0, 4.0], [6.0, 8.0], [1.0, 0.0]].map(|row| Array1::from(row.to_vec()));
        orthonormalise(&mut rows);
        let expected = [0.6, 0.8, 0.0, 0.0, 0.8, -0.6];
        assert!(rows.iter().flatten().zip(expected).all(|(a, b)| (a - b).abs() < 1e-15));
    }
}
