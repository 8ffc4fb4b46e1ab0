//! The GPU twins of the operations, as CubeCL kernels. Each is one launch, and reads nothing back.

mod elementwise;
mod means;
mod product;

use burn::tensor::{DType, Device, Tensor};
use burn_cubecl::{
    Cube, kernel::into_contiguous, ops::numeric::empty_device_contiguous_dtype, tensor::CubeTensor,
};
use cubecl::prelude::BufferArg;

pub use self::{
    elementwise::{add_scaled, bernoulli, blend, normal, sigmoid, uniform},
    means::mean_difference,
    product::{add_products, product},
};

/// WebGPU's limit on workgroups along one axis, rounded down.
const MOST_GROUPS: usize = 1 << 15;

/// Whether a tensor is one that these kernels work on.
pub fn takes<const D: usize>(tensor: &Tensor<D>) -> bool {
    !tensor.is_autodiff() && tensor.dtype() == DType::F32 && is_gpu(&tensor.device())
}

pub fn is_gpu(device: &Device) -> bool {
    matches!(device.as_dispatch(), burn::backend::DispatchDevice::Cube(_))
}

fn primitive<const D: usize>(tensor: Tensor<D>) -> CubeTensor {
    tensor.try_into_primitive::<Cube>().expect("the tensors of one operation share a device")
}

/// A tensor's values in row order.
fn buffer<const D: usize>(tensor: Tensor<D>) -> BufferArg {
    into_contiguous(primitive(tensor)).into_buffer_arg()
}

/// A new tensor of this shape on the device of `like`.
fn empty<const D: usize>(like: &CubeTensor, shape: [usize; D]) -> CubeTensor {
    empty_device_contiguous_dtype(
        like.client.clone(),
        like.device.clone(),
        shape.into(),
        DType::F32,
    )
}
