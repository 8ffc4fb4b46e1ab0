//! Two simpler ways to get filters from whitened patches, as controls (Coates and Ng 2011). Each
//! returns `[width, units]` with columns of unit length.

use burn::prelude::*;
use harmonium_kernels::{Stream, matrix, normal, product, select_rows, to_array};
use ndarray::Array2;

use crate::images::unit_columns;

/// Patches picked at random.
pub fn random_patches(patches: Tensor<2>, units: usize, stream: Stream) -> Tensor<2> {
    let picked = stream.permutation(patches.dims()[0]).into_iter().cycle().take(units);
    unit_columns(select_rows(patches, &Vec::from_iter(picked)).t())
}

/// Orthogonal matching pursuit with one atom: each patch joins the filter with which it has the
/// largest product, of either sign, and each filter moves to its patches' sum weighted by those.
pub fn omp1(patches: Tensor<2>, units: usize, rounds: usize, stream: Stream) -> Tensor<2> {
    let (width, device) = (patches.dims()[1], patches.device());
    let mut filters = unit_columns(normal(
        Tensor::zeros([width, units], &device),
        Tensor::ones([units], &device),
        stream,
    ));
    for _ in 0..rounds {
        // Starting from the filters themselves keeps one that wins no patch.
        let mut sums: Array2<f32> = to_array(filters.clone().t());
        for chunk in patches.clone().split(1024, 0) {
            let responses = to_array(product(chunk.clone(), filters.clone()));
            for (patch, responses) in to_array(chunk).rows().into_iter().zip(responses.rows()) {
                let largest =
                    responses.fold(0.0f32, |largest, response| largest.max(response.abs()));
                let unit =
                    responses.iter().position(|response| response.abs() == largest).unwrap_or(0);
                sums.row_mut(unit).scaled_add(responses[unit], &patch);
            }
        }
        filters =
            unit_columns(matrix(sums.into_raw_vec_and_offset().0, [units, width], &device).t());
    }
    filters
}
