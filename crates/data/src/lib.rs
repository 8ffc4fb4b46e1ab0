//! Files and named data sets in; arrays out.
//!
//! [`Dataset::open`] is the one way in for every format. This crate knows nothing of models or of
//! Burn.

mod dataset;
mod error;
#[cfg(feature = "fetch")]
mod fetch;
mod formats;
mod labels;
mod named;
mod open;
mod options;
mod output;
mod scaling;
mod values;

pub use dataset::{Dataset, Ids, ImageShape};
pub use error::{DataError, Problem};
#[cfg(feature = "fetch")]
pub use fetch::Transfer;
pub use labels::{Grouping, Labels};
pub use named::Download;
pub use options::{Decimal, Missing, ReadOptions, Split};
pub use output::{
    Number, RowFormat, check_writable, spreadsheet_text, write_atomically, write_rows,
};
pub use scaling::{Scale, Scaling};

/// The most bytes that one data set may take, uncompressed.
pub const MAX_DATA_BYTES: u64 = 16 << 30;
