//! Short names for long things.

use harmonium_kernels::Stream;

/// A short digest of a text, for telling one thing from another and not for security.
pub fn short_digest(text: &str) -> String {
    let stream = Stream::new(0).named(text);
    (0..3).map(|part| format!("{:04x}", stream.below(part, 1 << 16))).collect()
}
