//! The sandbox on Linux, built on bubblewrap.

mod advice;
mod bubblewrap;
mod opened;
mod packages;
mod process;
mod pty;
mod report;
mod supervisor;
mod terminal;
mod tree;
mod usage;
mod written;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use bubblewrap::LocalSandbox;
pub use packages::install_packages;
pub use process::rest;
pub use pty::attach;
pub use supervisor::supervise;
pub use usage::measure;

use crate::layout::Layout;

/// What the supervisor reads from its standard input, on one line.
#[derive(Serialize, Deserialize)]
struct Job {
    command: Vec<String>,
    path: Vec<String>,
    env: Vec<(String, String)>,
    layout: Layout,
    time_limit: Duration,
}

/// The runtime for one launch, inside the sandbox or outside it.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
