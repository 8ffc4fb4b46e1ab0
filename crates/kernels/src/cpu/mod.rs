//! The fast twins of the operations, which work directly on the flex backend's buffers.
//!
//! Vector instructions are chosen at run time. No sum's order depends on the number of threads, so
//! neither does any result.

mod elementwise;
mod groups;
mod mixture;
mod pairs;
mod pooling;
mod product;
mod rectified;
mod sparse;
mod sweep;
mod threads;
mod tile;

use burn::{
    backend::Flex,
    tensor::{Device, Tensor},
};
use burn_flex::FlexTensor;

pub use elementwise::{
    adam, add_scaled, bernoulli, blend, column_sums, entropy, normal, select_rows, sigmoid,
    softplus_sum,
};
pub use groups::{log_sum_exp, sample_softmax, softmax};
pub use mixture::posterior;
pub use pooling::pool_patches;
pub use product::{add_products, product};
pub use rectified::rectified;
pub use sweep::sweeper;

use crate::Vectors;

/// Whether these kernels work on a device's tensors.
pub fn takes(device: &Device) -> bool {
    *device == Device::flex()
}

fn primitive<const D: usize>(tensor: Tensor<D>) -> FlexTensor {
    tensor.try_into_primitive::<Flex>().expect("the tensors of one operation share a device")
}

/// A tensor whose values lie in row order.
struct Buffer {
    tensor: FlexTensor,
    range: std::ops::Range<usize>,
}

impl Buffer {
    fn new<const D: usize>(tensor: Tensor<D>) -> Self {
        let mut tensor = primitive(tensor);
        if !tensor.is_contiguous() {
            tensor = tensor.to_contiguous();
        }
        let (start, layout) = (tensor.layout().start_offset(), tensor.layout());
        Self { range: start..start + layout.num_elements(), tensor }
    }

    fn values(&self) -> &[f32] {
        &self.tensor.storage()[self.range.clone()]
    }

    /// Copies the values first if another tensor shares them.
    fn values_mut(&mut self) -> &mut [f32] {
        if !self.tensor.is_unique() {
            let shape = self.tensor.layout().shape().clone();
            self.tensor =
                FlexTensor::from_data(burn::tensor::TensorData::new(self.values().to_vec(), shape));
            self.range = 0..self.range.len();
        }
        &mut self.tensor.storage_mut()[self.range.clone()]
    }

    fn into_tensor<const D: usize>(self) -> Tensor<D> {
        Tensor::from_primitive::<Flex>(self.tensor)
    }
}

/// Compiles `work` for each family of vector instructions, and runs the best that this CPU has.
/// Only what is inlined into it benefits.
#[inline(always)]
fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    Vectors::arch().dispatch(work)
}
