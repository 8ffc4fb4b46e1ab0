//! RBMs made from other RBMs: with fewer units, with more, or between two.

use burn::{module::Param, prelude::*};
use harmonium_kernels::{Stream, add_scaled, matrix, product, select_rows};

use crate::{
    Encoder, HiddenUnits, Moments, Rbm, Units,
    rbm::random_weight,
    tensors::{parameters, update_parameters},
    units::dot_rows,
};

/// A layer of so many columns, each of whose parameters is `values(its position)`.
fn layer<U: Units>(columns: usize, device: &Device, values: impl Fn(usize) -> Tensor<1>) -> U {
    let blank = U::from_moments(&Moments::constant(columns, 0.5, device));
    update_parameters(blank, |position, _| values(position)).rebuilt().expect("the units are whole")
}

impl<V: Units, H: HiddenUnits> Rbm<V, H> {
    /// The same distribution, with further hidden units that have no weights.
    pub(crate) fn widened(&self, more: &H) -> Self {
        let (device, added) = (self.device(), more.states().columns());
        let zeros = Tensor::zeros([self.inputs(), added], &device);
        let parts = [parameters(&self.hidden), parameters(more)];
        Self {
            weight: Param::from_tensor(Tensor::cat(vec![self.weight.val(), zeros], 1)),
            visible: self.visible.clone(),
            hidden: layer(self.units() + added, &device, |position| {
                Tensor::cat(parts.iter().map(|part| part[position].clone()).collect(), 0)
            }),
        }
    }

    /// The model with random weights added, of these `sizes`. The mean inputs at these rows stay as
    /// they were.
    pub(crate) fn perturbed(&self, sizes: Tensor<2>, rows: Tensor<2>, stream: Stream) -> Self {
        let noise = random_weight(self.weight.dims(), 1.0, stream, &self.device()).val() * sizes;
        let [row, activity] = self.means(rows);
        let upward = product(self.visible.statistic(row.unsqueeze()), noise.clone());
        Self {
            visible: self.visible.clone().shifted(-dot_rows(noise.clone(), activity)),
            hidden: self.hidden.clone().shifted(-upward.squeeze_dim::<1>(0)),
            weight: Param::from_tensor(self.weight.val() + noise),
        }
    }

    /// The distribution of the `free` columns, when the others have their values in `row`, whose
    /// free ones are zero.
    pub(crate) fn given(&self, row: &[f32], free: &[usize]) -> Self {
        let (device, all) = (self.device(), parameters(&self.visible));
        let input = self.hidden_input(matrix(row.into(), [1, row.len()], &device));
        Self {
            weight: Param::from_tensor(select_rows(self.weight.val(), free)),
            visible: layer(free.len(), &device, |position| {
                select_rows(all[position].clone().unsqueeze_dim(1), free).squeeze_dim(1)
            }),
            hidden: self.hidden.clone().shifted(input.squeeze_dim(0)),
        }
    }

    /// The model whose parameters are a `share` of the way to those of `other`.
    pub(crate) fn towards(&self, other: &Self, share: f32) -> Self {
        let theirs = parameters(other);
        update_parameters(self.clone(), |position, own| {
            add_scaled(own, 1.0 - share, theirs[position].clone(), share)
        })
    }
}
