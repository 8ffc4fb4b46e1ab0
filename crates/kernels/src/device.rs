//! Choosing where tensors live.

use burn::tensor::Device;
use serde::{Deserialize, Serialize};

/// A Burn backend. Each is compiled in by the Cargo feature of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// A hardware GPU if one is compiled in and present, else the CPU.
    #[default]
    Auto,
    /// The CPU, with this library's vectorised kernels.
    Flex,
    /// The CPU, through `burn-ndarray`.
    NdArray,
    /// A GPU or a software renderer, through `burn-wgpu`.
    Wgpu,
}

/// Why a backend cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// The backend's feature was off when the program was built.
    #[error("the {0} backend is not compiled in: build with `--features {0}`")]
    NotCompiled(Backend),
    /// wgpu found nothing to run on.
    #[error(
        "wgpu found no usable adapter: install a Vulkan, Metal or DirectX 12 driver for your GPU \
         ({0})"
    )]
    NoAdapter(String),
}

impl Backend {
    /// Every backend, compiled in or not.
    pub const ALL: &[Self] = &[Self::Flex, Self::NdArray, Self::Wgpu];

    /// The backend that `self` stands for on this machine: itself, unless it is `Auto`.
    pub fn resolve(self) -> Self {
        #[cfg(feature = "wgpu")]
        if self == Self::Auto && adapter::get().is_ok_and(|adapter| adapter.is_hardware) {
            return Self::Wgpu;
        }
        match self {
            Self::Auto if cfg!(feature = "flex") => Self::Flex,
            Self::Auto if cfg!(feature = "ndarray") => Self::NdArray,
            Self::Auto if cfg!(feature = "wgpu") => Self::Wgpu,
            Self::Auto => Self::Flex,
            chosen => chosen,
        }
    }

    /// Opens the backend's device.
    pub fn device(self) -> Result<Device, DeviceError> {
        match self.resolve() {
            #[cfg(feature = "flex")]
            Self::Flex => Ok(Device::flex()),
            #[cfg(feature = "ndarray")]
            #[expect(deprecated, reason = "Burn prefers flex, but ndarray is supported here")]
            Self::NdArray => Ok(Device::ndarray()),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => Ok(adapter::get()?.device.clone()),
            absent => Err(DeviceError::NotCompiled(absent)),
        }
    }

    /// Names the hardware that the backend would run on.
    pub fn hardware(self) -> Result<String, DeviceError> {
        self.device()?;
        Ok(match self.resolve() {
            #[cfg(feature = "wgpu")]
            Self::Wgpu => adapter::get()?.name.clone(),
            _ => format!("CPU, {} threads", rayon::current_num_threads()),
        })
    }
}

/// One device for each backend that is compiled in, so that one test body covers them all.
pub fn every_device() -> Result<Vec<Device>, DeviceError> {
    let opened = Backend::ALL.iter().copied().map(Backend::device);
    opened.filter(|device| !matches!(device, Err(DeviceError::NotCompiled(_)))).collect()
}

/// The size of the largest tensor that a GPU can work on, or `None` for a device that shares the
/// CPU's memory.
pub fn gpu_buffer_bytes(device: &Device) -> Option<usize> {
    let is_on = |backend: Backend| backend.device().is_ok_and(|own| own == *device);
    if is_on(Backend::Flex) || is_on(Backend::NdArray) {
        return None;
    }
    #[cfg(feature = "wgpu")]
    if let Ok(adapter) = adapter::get() {
        return Some(adapter.buffer_bytes);
    }
    // The least that WebGPU guarantees.
    Some(128 << 20)
}

/// Runs `work` on a thread of the current rayon pool.
///
/// A parallel kernel called from outside the pool sleeps until the pool has finished, and waking
/// costs as much as a small kernel does. Loops over many kernels therefore move in first.
pub fn on_worker<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| work())
}

#[cfg(feature = "wgpu")]
mod adapter {
    use std::{panic, sync::OnceLock, thread};

    use burn::tensor::{Device, wgpu::wgpu::DeviceType};

    use super::DeviceError;

    pub struct Adapter {
        pub device: Device,
        pub name: String,
        pub is_hardware: bool,
        pub buffer_bytes: usize,
    }

    /// Burn allows one initialisation for each process, so its outcome is kept.
    pub fn get() -> Result<&'static Adapter, DeviceError> {
        static ADAPTER: OnceLock<Result<Adapter, DeviceError>> = OnceLock::new();
        // Probing loads EGL, which frees a thread's state when the thread ends and again when the
        // process does. A pool's thread can end just as the process does, and corrupt the heap.
        let on_own_thread =
            || thread::spawn(open).join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        ADAPTER.get_or_init(on_own_thread).as_ref().map_err(Clone::clone)
    }

    fn open() -> Result<Adapter, DeviceError> {
        let (device, setup) = Device::wgpu_options()
            .init_with_setup()
            .map_err(|error| DeviceError::NoAdapter(error.to_string()))?;
        let info = setup.adapter.get_info();
        Ok(Adapter {
            device,
            name: format!("{}, {}", info.name, info.backend),
            buffer_bytes: setup.device.limits().max_storage_buffer_binding_size as usize,
            is_hardware: info.device_type != DeviceType::Cpu,
        })
    }
}
