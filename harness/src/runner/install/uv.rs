//! uv, which fetches Python clients: the user's own, or else the pinned one.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::cache::{Cache, Lease};
use super::tool;
use crate::spec::client::Pins;

/// Variables that would make uv change the dependencies of a release, or start the Python of a virtual environment.
const UNSET: [&str; 6] = ["UV_OVERRIDE", "UV_CONSTRAINT", "UV_EXCLUDE", "UV_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX"];

pub(super) struct Uv {
    program: PathBuf,
    _lease: Option<Lease>,
}

impl Uv {
    pub fn find() -> Result<Self> {
        if let Ok(program) = which::which("uv") {
            return Ok(Self { program, _lease: None });
        }
        let lease = Cache::find()?.lease(&format!("uv-{}", Pins::get().uv.version), fetch);
        let lease =
            lease.context("uv is needed to fetch a Python client: install uv, or pip so that uv can be fetched")?;
        Ok(Self { program: lease.folder.join("bin/uv"), _lease: Some(lease) })
    }

    /// A command that has the user's index, proxy and cool-down, and the settings of no project.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        // uv's own cache has no bound, and would keep a copy of every release that a sweep fetches.
        command.args(["--no-cache", "--color=never"]).args(args).current_dir("/");
        for name in UNSET {
            command.env_remove(name);
        }
        command
    }
}

/// Fetches the wheel with a pinned checksum, through the user's pip.
fn fetch(folder: &Path) -> Result<()> {
    let pin = &Pins::get().uv;
    crate::note!("fetching uv {}", pin.version);
    let hashes: String = pin.sha256.iter().map(|hash| format!(" --hash=sha256:{hash}")).collect();
    std::fs::write(folder.join("requirements.txt"), format!("uv=={}{hashes}\n", pin.version))?;
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--requirement=requirements.txt", "--require-hashes", "--only-binary=:all:"]);
    pip.args(["--no-user", "--no-cache-dir", "--no-compile", "--target=."]);
    tool::output("pip", pip.env("PIP_REQUIRE_VIRTUALENV", "false").current_dir(folder)).map(drop)
}
