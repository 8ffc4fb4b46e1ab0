//! Files and named data sets in; arrays out.
//!
//! [`Dataset::open`] is the one way in for every format. This crate knows nothing of models or of
//! Burn.

mod alignment;
mod coding;
mod columns;
mod dataset;
mod doubts;
mod drift;
mod error;
#[cfg(feature = "fetch")]
mod fetch;
mod formats;
mod kinds;
mod labels;
mod memory;
mod named;
mod open;
mod options;
mod output;
mod rows;
mod scaling;
mod seen;
mod source;
mod summary;
mod values;
mod weights;

pub use alignment::{Alphabet, Reweight, write_fasta};
pub use coding::{Category, CellEstimate, Code, Coding, Place, Quantity, Scheme, round_like};
pub use columns::{Expected, Picks};
pub use dataset::{Dataset, Ids, ImageShape};
pub use error::{DataError, Problem};
#[cfg(feature = "fetch")]
pub use fetch::Transfer;
pub use kinds::{ColumnKind, kind_at};
pub use labels::{Grouping, Labels};
pub use memory::Element;
pub use named::Download;
pub use options::{Decimal, Missing, ReadOptions, Split};
pub use output::{Claim, abandon_outputs, check_writable, write_atomically};
pub use rows::{Number, RowFormat, spreadsheet_text, write_rows, write_table};
pub use scaling::{Scale, Scaling};
pub use seen::Seen;
pub use summary::{ColumnSummary, Summary};

/// The most bytes that one data set may take, uncompressed.
pub const MAX_DATA_BYTES: u64 = 16 << 30;
