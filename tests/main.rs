//! The program and the library, used as their users use them.

mod backends;
mod compatibility;
mod conformance;
mod custom;
mod distribution;
mod experiments;
mod files;
mod generative;
mod help;
mod hidden;
mod inputs;
mod labels;
mod outputs;
mod pieces;
mod pipeline;
mod refusals;
mod resume;
mod rows;
mod sandbox;
mod sequences;
mod sweep;
mod tables;
mod tuning;
mod warnings;
mod weights;
