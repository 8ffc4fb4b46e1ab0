//! How strongly the hidden units tie each pair of visible units together.
//!
//! To second order, summing out the hidden units leaves Jᵢⱼ(a, b) = Σᵤ wᵢᵤ(a) wⱼᵤ(b) Var[hᵤ]
//! between level a of unit i and level b of unit j.

use burn::prelude::*;
use harmonium_kernels::{matrix, product, select_rows, to_array, to_vec};
use ndarray::{Array2, Axis};

use crate::{HiddenUnits, Rbm, States, Units};

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    pub(crate) fn balanced_weights(&self) -> Tensor<2> {
        let mut weights = to_array(self.visible.statistic(self.weight.val().t()).t());
        let groups = match self.visible.states() {
            States::Mixed { sites, .. } => sites.groups.ranges().to_vec(),
            States::OneHot { classes } => Vec::from_iter(std::iter::once(0..classes)),
            States::Binary { .. } | States::Real { .. } => Vec::new(),
        };
        for group in groups {
            let mut own = weights.slice_mut(ndarray::s![group.clone(), ..]);
            own -= &(own.sum_axis(Axis(0)) / group.len() as f32);
        }
        matrix(weights.iter().copied().collect(), weights.dim().into(), &self.device())
    }
}

/// A score for each pair of `units`, which are lists of rows of the `weights`: the Frobenius norm
/// of J, less the product of the two units' mean norms over the mean of all (Dunn, Wahl and Gloor
/// 2008). That takes away what a unit has with every other merely by varying much.
pub fn coupling_scores(
    weights: Tensor<2>,
    variances: Tensor<1>,
    units: &[Vec<usize>],
) -> Array2<f64> {
    let scaled = weights * variances.sqrt().unsqueeze();
    let (width, mut norms) = (scaled.dims()[0], Array2::zeros([units.len(); 2]));
    for (first, own) in units.iter().enumerate() {
        let couplings = to_vec(product(select_rows(scaled.clone(), own), scaled.clone().t()));
        for (second, other) in units.iter().enumerate().filter(|&(second, _)| second != first) {
            let block =
                couplings.chunks(width).flat_map(|row| other.iter().map(|&at| f64::from(row[at])));
            norms[[first, second]] = block.map(|value| value * value).sum::<f64>().sqrt();
        }
    }
    let means = norms.sum_axis(Axis(1)) / (units.len() - 1).max(1) as f64;
    let overall = means.mean().unwrap_or(0.0).max(f64::MIN_POSITIVE);
    Array2::from_shape_fn(norms.dim(), |(i, j)| norms[[i, j]] - means[i] * means[j] / overall)
}
