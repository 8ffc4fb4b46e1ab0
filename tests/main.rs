//! The program and the library, used as their users use them.

mod backends;
mod compatibility;
mod conformance;
mod custom;
mod experiments;
mod files;
mod generative;
mod help;
mod inputs;
mod labels;
mod pipeline;
mod refusals;
mod resume;
mod sandbox;
mod sweep;
