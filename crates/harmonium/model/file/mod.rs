//! The model file: safetensors, with one JSON document in its metadata. `docs/file-format.md`
//! specifies it.

mod header;
mod load;
mod record;
mod save;

pub use self::{header::FORMAT_VERSION, load::LayerTypes};
