//! Other systems have no sandbox of their own. They launch clients through a runner.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};

use super::{Program, Usage};
use crate::judge::evidence::Evidence;
use crate::layout::Layout;

const LINUX_ONLY: &str = "this only works on Linux";

/// No value of this type exists on other systems.
pub enum LocalSandbox {}

impl LocalSandbox {
    pub fn set_up() -> Result<Self> {
        bail!(LINUX_ONLY)
    }

    pub fn find() -> Result<Self> {
        bail!(LINUX_ONLY)
    }

    pub fn version(&self) -> &str {
        match *self {}
    }

    pub fn check_nesting(&self) -> Result<()> {
        match *self {}
    }

    pub fn launch(&self, _: &Program, _: &Layout, _: Duration) -> Evidence {
        match *self {}
    }
}

pub fn install_packages(_: &[&str]) -> Result<()> {
    bail!(LINUX_ONLY)
}

pub fn attach(_: impl Iterator<Item = String>) -> Result<ExitCode> {
    bail!(LINUX_ONLY)
}

pub fn measure<T>(_: impl FnOnce() -> T) -> Result<(T, Usage)> {
    bail!(LINUX_ONLY)
}

pub fn supervise() -> Result<ExitCode> {
    bail!(LINUX_ONLY)
}

pub async fn rest(_: Duration) {}
