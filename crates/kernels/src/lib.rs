//! Random numbers, devices, and the few tensor operations that training spends its time in.
//!
//! Each operation is defined in plain Burn operations, which run on every backend and under
//! autodiff. On flex, a vectorised and threaded twin works on the tensor's buffer instead, and on
//! wgpu the commonest have a CubeCL twin. This is the only crate that names a backend or uses
//! `unsafe`.
//!
//! An operation panics on operands whose shapes disagree, before it chooses a path.

#[cfg(feature = "flex")]
mod cpu;
mod device;
mod elementwise;
#[cfg(feature = "wgpu")]
mod gpu;
mod groups;
mod host;
mod mixture;
#[cfg(any(feature = "flex", feature = "wgpu"))]
mod operands;
mod pooling;
mod product;
mod random;
mod rectified;
mod scalar;
mod stop;
mod sweep;
mod vectors;

pub use device::{Backend, DeviceError, every_device, gpu_buffer_bytes, on_worker};
pub use elementwise::{
    AdamStep, adam, add_scaled, bernoulli, blend, entropy, normal, sigmoid, softplus_sum, uniform,
};
pub use groups::Groups;
pub use host::{matrix, select_rows, to_array, to_vec, vector};
pub use mixture::{Mixture, Observation, Posterior};
pub use pooling::{Activation, PatchGrid, pool_patches};
pub use product::{Term, add_products, column_sums, mean_difference, own_product, product};
pub use random::Stream;
pub use rectified::{Query, Rectified};
pub use stop::Stop;
pub use sweep::{Draw, Route, Sweeper, SweptModel, Tempered};
pub use vectors::Vectors;

/// Returns from the calling function if the fast twin of an operation takes every one of its
/// operands.
macro_rules! fast_path {
    ($operands:expr, $twin:ident($($argument:expr),*)) => {
        #[cfg(feature = "flex")]
        if $crate::operands::Operands::all(&$operands, $crate::cpu::takes) {
            return $crate::cpu::$twin($($argument),*);
        }
    };
}
use fast_path;

/// The same, for an operation that also has a twin on the GPU.
macro_rules! fast_paths {
    ($operands:expr, $twin:ident($($argument:expr),*)) => {
        $crate::fast_path!($operands, $twin($($argument),*));
        #[cfg(feature = "wgpu")]
        if $crate::operands::Operands::all(&$operands, $crate::gpu::takes) {
            return $crate::gpu::$twin($($argument),*);
        }
    };
}
use fast_paths;
