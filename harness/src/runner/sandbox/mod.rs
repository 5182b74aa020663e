//! The only way in which a client is ever run. There is no unconfined fallback.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};

#[cfg(target_os = "linux")]
pub use linux::{LocalSandbox, attach, install_packages, measure, rest, supervise};
#[cfg(not(target_os = "linux"))]
pub use unsupported::{LocalSandbox, attach, install_packages, measure, rest, supervise};

use super::remote::image::{Engine, Image};
use super::remote::{self, Remote, RemoteRelease};
use crate::judge::evidence::Evidence;
use crate::layout::Layout;

/// The hidden first argument with which this program is the supervisor inside a sandbox.
pub const SUPERVISOR: &str = "__supervise";
/// The hidden first argument with which this program is a probe.
pub const PROBE: &str = "__probe";
/// The hidden first argument with which this program hands its terminal to the client.
pub const ATTACH: &str = "__attach";

/// Where clients are launched.
pub enum Sandbox {
    Local(LocalSandbox),
    /// The sandbox of a runner.
    Remote(&'static Remote),
}

impl Sandbox {
    /// The runner that the user has named, else this machine's sandbox, else our container image.
    /// What is missing is installed or offered. No runner is started yet.
    pub fn set_up() -> Result<Self> {
        if let Some(remote) = remote::chosen() {
            return remote.words().map(|_| Self::Remote(remote));
        }
        let container = || Self::Remote(remote::choose_image());
        if Image::find().is_ok() {
            return Ok(Self::find().unwrap_or_else(|_| container()));
        }
        Self::set_up_here().or_else(|error| match Image::find_or_offer() {
            Ok(_) => Ok(container()),
            Err(_) if Engine::find().is_none() => Err(error),
            Err(missing) => Err(anyhow!("{error:#}\nIn place of the sandbox, {missing:#}")),
        })
    }

    /// This machine's sandbox, whatever runner there is.
    pub fn set_up_here() -> Result<Self> {
        LocalSandbox::set_up().map(Self::Local)
    }

    /// The runner that has been chosen, else this machine's sandbox as it is.
    pub fn find() -> Result<Self> {
        remote::chosen().map_or_else(|| LocalSandbox::find().map(Self::Local), |remote| Ok(Self::Remote(remote)))
    }

    /// Starts the runner now, if there is one, so that a failure to start is told once and not for each target.
    pub fn start(&self) -> Result<()> {
        if let Self::Remote(remote) = self { remote.greeting().map(drop) } else { Ok(()) }
    }

    pub fn local(&self) -> Option<&LocalSandbox> {
        if let Self::Local(local) = self { Some(local) } else { None }
    }

    /// Lays out `layout` in a new sandbox and runs `program` there. Nothing outlives the call.
    pub fn launch(&self, program: &Program, layout: &Layout, time_limit: Duration) -> Evidence {
        match self {
            Self::Local(local) => local.launch(program, layout, time_limit),
            Self::Remote(remote) => remote.launch(program, layout, time_limit),
        }
    }
}

/// The cores of the machine that launches. Asking starts the runner, if there is one.
pub fn cores() -> usize {
    match remote::chosen() {
        Some(remote) => remote.greeting().map_or(1, |greeting| greeting.cores),
        None => std::thread::available_parallelism().map_or(1, usize::from),
    }
}

/// A client as the sandbox sees it.
#[derive(Debug, Clone, Default)]
pub struct Program {
    /// Files and folders of this machine, and where under `/opt` each appears, read-only.
    pub mounts: Vec<(PathBuf, String)>,
    /// The command line that starts it.
    pub command: Vec<String>,
    /// Folders to put in front of the sandbox's `PATH`.
    pub path: Vec<String>,
    /// Variables that an editor's driver needs in every launch.
    pub env: Vec<(String, String)>,
    /// Run as uid 0 of the sandbox.
    pub root: bool,
    /// A folder that this launch may fill, to appear as `{{ cache }}`.
    pub cache_to_fill: Option<PathBuf>,
    /// With a runner, which alone knows the fields above: the release to launch. `command` then goes in front of
    /// the release's own command line.
    pub on_runner: Option<Arc<RemoteRelease>>,
}

/// The time and memory that whichwins itself used for some work, without the clients'.
#[derive(Debug, Clone, Copy)]
pub struct Usage {
    pub time: Duration,
    /// Of this process alone.
    pub processor_time: Duration,
    /// Of all our processes together, inside the sandboxes and out.
    pub peak_bytes: u64,
}

/// How long a launch may take unless the user says otherwise.
pub const TIME_LIMIT: Duration = Duration::from_secs(60);
