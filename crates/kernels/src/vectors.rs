//! Which vector instructions the CPU's kernels use.

use std::sync::atomic::{AtomicU8, Ordering};

use pulp::Arch;

static LIMIT: AtomicU8 = AtomicU8::new(Vectors::Widest as u8);

/// A limit on the instructions, so that one machine can test and time the code that others run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Vectors {
    /// Only those that every processor of this family has.
    Scalar,
    /// Nothing wider than AVX2.
    Avx2,
    /// The best that this processor has, which is the default.
    Widest,
}

impl Vectors {
    /// Sets the limit for the whole process. No kernel may be running.
    pub fn limit(self) {
        LIMIT.store(self as u8, Ordering::Relaxed);
    }

    /// The best instructions within the limit.
    #[inline]
    pub fn arch() -> Arch {
        match (Arch::new(), LIMIT.load(Ordering::Relaxed)) {
            (_, limit) if limit == Self::Scalar as u8 => Arch::Scalar,
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            (Arch::V4(wide), limit) if limit == Self::Avx2 as u8 => Arch::V3(*wide),
            (best, _) => best,
        }
    }
}
