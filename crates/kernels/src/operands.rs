//! Asking one question of all the tensors of an operation, whatever their ranks.

use burn::tensor::{DType, Device, Tensor};

pub trait Operands {
    /// Whether each is a plain tensor of f32, outside autodiff, on a device that `accepts` takes.
    fn all(&self, accepts: fn(&Device) -> bool) -> bool;
}

impl<const D: usize> Operands for Tensor<D> {
    fn all(&self, accepts: fn(&Device) -> bool) -> bool {
        !self.is_autodiff() && self.dtype() == DType::F32 && accepts(&self.device())
    }
}

impl<T: Operands> Operands for [T] {
    fn all(&self, accepts: fn(&Device) -> bool) -> bool {
        self.iter().all(|each| each.all(accepts))
    }
}

impl<A: Operands + ?Sized, B: Operands + ?Sized> Operands for (&A, &B) {
    fn all(&self, accepts: fn(&Device) -> bool) -> bool {
        self.0.all(accepts) && self.1.all(accepts)
    }
}
