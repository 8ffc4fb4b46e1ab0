//! The program and the library, used as their users use them.

mod backends;
mod conformance;
mod experiments;
mod files;
mod generative;
mod inputs;
mod labels;
mod pipeline;
mod refusals;
mod resume;
mod sandbox;
mod sweep;
