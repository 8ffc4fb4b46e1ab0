//! The sizes past which a job is refused, before memory is allocated for it.

use std::sync::LazyLock;

use harmonium_kernels::gpu_buffer_bytes;
use sysinfo::System;

use crate::error::{Error, GIB, Result};

/// The bytes that this process can have: the machine's memory and swap, or less under a container's
/// limit or `ulimit`.
static MEMORY: LazyLock<f64> = LazyLock::new(|| {
    let mut system = System::new();
    system.refresh_memory();
    let memory = system.cgroup_limits().map_or(system.total_memory(), |group| group.total_memory);
    let limits = [(memory > 0).then(|| memory + system.total_swap()), ulimit()];
    limits.into_iter().flatten().min().map_or(f64::INFINITY, |bytes| bytes as f64)
});

#[cfg(unix)]
fn ulimit() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|kind| getrlimit(kind).current).min()
}

#[cfg(not(unix))]
fn ulimit() -> Option<u64> {
    None
}

/// Refuses a job that holds more numbers at once than memory does.
pub fn check_job(what: &'static str, numbers: f64) -> Result<()> {
    check_size(what, numbers, *MEMORY)
}

/// Refuses a matrix of more than 2 GiB, or more than a GPU takes at once, or so large that memory
/// lacks room for it, its next value and a working copy.
pub fn check_matrix(
    what: &'static str,
    shape: &[usize],
    device: &burn::tensor::Device,
) -> Result<()> {
    let buffer = gpu_buffer_bytes(device).map_or(f64::INFINITY, |bytes| bytes as f64);
    check_size(what, numbers(shape), buffer.min(2.0 * GIB))?;
    check_job(what, 3.0 * numbers(shape))
}

/// Refuses more than 16 GiB of features or results that must be held together.
pub fn check_table(what: &'static str, shape: &[usize]) -> Result<()> {
    check_size(what, numbers(shape), MEMORY.min(16.0 * GIB))
}

pub fn numbers(shape: &[usize]) -> f64 {
    shape.iter().map(|&length| length as f64).product()
}

fn check_size(what: &'static str, numbers: f64, limit: f64) -> Result<()> {
    let bytes = numbers * size_of::<f32>() as f64;
    if bytes <= limit { Ok(()) } else { Err(Error::TooLarge { what, bytes, limit }) }
}
