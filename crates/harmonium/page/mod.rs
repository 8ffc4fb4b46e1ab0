//! The report on a model, and the plots that experiments share with it.

mod columns;
mod comparison;
mod distribution;
pub mod profile;
mod report;
mod sequences;
pub mod training;
pub mod units;

pub use self::report::Report;
