//! Helpers that know nothing of scenarios or clients.

// First, so that every later module has its macro.
#[macro_use]
pub mod pattern;

pub mod input;
pub mod interrupt;
pub mod marker;
pub mod platform;
pub mod probe_tool;
pub mod progress;
pub mod raw_bytes;
pub mod sandbox_paths;
pub mod template;
pub mod text;
