//! The GPU twins of the operations, as CubeCL kernels. Each is one launch, and reads nothing back.

mod elementwise;
mod means;
mod product;
mod sweep;

use std::any::{Any, TypeId};

use burn::tensor::{DType, Device, Tensor};
use burn_cubecl::{
    Cube, CubeBackend, kernel::into_contiguous, ops::numeric::empty_device_contiguous_dtype,
    tensor::CubeTensor,
};
use cubecl::prelude::BufferArg;

pub use self::{
    elementwise::{add_scaled, bernoulli, blend, normal, sigmoid, uniform},
    means::mean_difference,
    product::{add_products, own_product, product},
    sweep::sweeper,
};

/// WebGPU's limit on workgroups along one axis, rounded down.
const MOST_GROUPS: usize = 1 << 15;

/// Whether these kernels work on a device's tensors.
///
/// Another crate can turn on Burn's `fusion` feature, as a plain dependency on Burn does. Tensors
/// are then promises in a queue, and the portable operations are used, which Burn itself fuses.
pub fn takes(device: &Device) -> bool {
    TypeId::of::<Cube>() == TypeId::of::<CubeBackend>()
        && matches!(device.as_dispatch(), burn::backend::DispatchDevice::Cube(_))
}

fn primitive<const D: usize>(tensor: Tensor<D>) -> CubeTensor {
    unfused(
        tensor.try_into_primitive::<Cube>().expect("the tensors of one operation share a device"),
    )
}

fn tensor<const D: usize>(primitive: CubeTensor) -> Tensor<D> {
    Tensor::from_primitive::<Cube>(unfused(primitive))
}

/// Converts between two types that are one unless `fusion` is on, so that this compiles either way.
fn unfused<A: Any, B: Any>(value: A) -> B {
    let mut value = Some(value);
    let same = (&mut value as &mut dyn Any).downcast_mut::<Option<B>>();
    same.and_then(Option::take).expect("`takes` is false under fusion")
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
