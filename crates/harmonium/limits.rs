//! The sizes past which a job is refused, before memory is allocated for it.

use harmonium_kernels::gpu_buffer_bytes;

use crate::error::{Error, GIB, Result};

/// Refuses a matrix of more than 2 GiB, or more than a GPU takes at once. Training holds up to
/// eight of the size of the weights.
pub fn check_matrix(
    what: &'static str,
    shape: &[usize],
    device: &burn::tensor::Device,
) -> Result<()> {
    check_size(
        what,
        shape,
        gpu_buffer_bytes(device).map_or(f64::INFINITY, |bytes| bytes as f64).min(2.0 * GIB),
    )
}

/// Refuses more than 16 GiB of features or results that must be held together.
pub fn check_table(what: &'static str, shape: &[usize]) -> Result<()> {
    check_size(what, shape, 16.0 * GIB)
}

fn check_size(what: &'static str, shape: &[usize], limit: f64) -> Result<()> {
    let bytes =
        shape.iter().map(|&length| length as f64).product::<f64>() * size_of::<f32>() as f64;
    if bytes <= limit { Ok(()) } else { Err(Error::TooLarge { what, bytes, limit }) }
}
