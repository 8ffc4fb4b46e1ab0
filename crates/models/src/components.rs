//! The directions in which rows vary most.

use burn::prelude::*;
use harmonium_kernels::{Stream, column_sums, matrix, product, to_vec, uniform};

/// Rounds of subspace iteration. Directions that they fail to tell apart have much the same
/// variance.
const ROUNDS: usize = 8;

/// The first principal components of some rows.
#[derive(Clone, Debug)]
pub struct Components {
    /// The mean row.
    pub mean: Tensor<1>,
    /// Orthonormal directions, `[count, width]`. Any beyond the rows' rank are zero.
    pub directions: Tensor<2>,
    /// The variance along each, from about the greatest down.
    pub variances: Vec<f32>,
}

impl Components {
    /// The first `count` components, or as many as there are columns.
    pub fn of(rows: Tensor<2>, count: usize) -> Self {
        let ([length, width], device) = (rows.dims(), rows.device());
        let mean = column_sums(rows.clone()) / length as f32;
        let centred = rows - mean.clone().unsqueeze();
        let project = |directions: Tensor<2>| product(centred.clone(), directions.t());
        let start = uniform([count.min(width), width], Stream::new(0), &device) - 0.5;
        let directions = (0..ROUNDS).fold(start, |directions, _| {
            orthonormal(product(project(directions).t(), centred.clone()))
        });
        let variances = to_vec(column_sums(project(directions.clone()).square()) / length as f32);
        Self { mean, directions, variances }
    }

    /// Each row's position along each direction: `[rows, width]` to `[rows, count]`.
    pub fn project(&self, rows: Tensor<2>) -> Tensor<2> {
        product(rows - self.mean.clone().unsqueeze(), self.directions.clone().t())
    }
}

/// Gram and Schmidt's process, on the rows.
fn orthonormal(rows: Tensor<2>) -> Tensor<2> {
    let (shape @ [count, width], device) = (rows.dims(), rows.device());
    let mut values = Vec::from_iter(to_vec(rows).into_iter().map(f64::from));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for place in 0..count {
        let (done, rest) = values.split_at_mut(place * width);
        let row = &mut rest[..width];
        let before = dot(row, row).sqrt();
        for other in done.chunks_exact(width) {
            let overlap = dot(row, other);
            row.iter_mut().zip(other).for_each(|(value, other)| *value -= overlap * other);
        }
        let length = dot(row, row).sqrt();
        let factor = if length > 1e-6 * before { length.recip() } else { 0.0 };
        row.iter_mut().for_each(|value| *value *= factor);
    }
    matrix(values.into_iter().map(|value| value as f32).collect(), shape, &device)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axes_of_a_box_are_found_in_order() {
        for device in harmonium_kernels::every_device().unwrap() {
            let corners = [1.0, 7.0, 3.0, 1.0, 7.0, -3.0, -1.0, 7.0, 3.0, -1.0, 7.0, -3.0];
            let found = Components::of(matrix(corners.into(), [4, 3], &device), 5);
            let values = [found.variances, to_vec(found.directions.abs())].concat();
            let expected = [9.0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
            assert!(values.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{values:?}");
        }
    }
}
