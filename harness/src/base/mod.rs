//! Helpers that know nothing of scenarios or clients.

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
