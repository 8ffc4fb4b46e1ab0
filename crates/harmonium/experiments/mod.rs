//! The demonstration, and the experiments of the papers that this library implements.
//!
//! Each writes `report.html`, `results.json` and its figures to a folder, and returns the results.
//! Finished parts are kept in that folder, so an interrupted experiment goes on where it stopped.

mod demo;
mod drbm;
mod infomax;
mod study;
mod toy;
mod views;

pub use self::{
    demo::Demo,
    study::{Outcome, Study},
};
