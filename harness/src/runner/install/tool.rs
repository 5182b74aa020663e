//! Runs the programs of this machine that fetch for us.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::base::text;

/// What the command prints. If it fails, the error quotes its last words under `name`.
pub(super) fn output(name: &str, command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {name}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    let errors: Vec<&str> = said.lines().filter(|line| !line.starts_with("warning:")).collect();
    ensure!(output.status.success(), "{name} failed:\n{}", text::last_lines(&errors.join("\n"), 8));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Installs conda-forge's build of a package, such as `nodejs=24`, in the new folder `prefix`.
pub(super) fn conda_install(micromamba: &Path, package: &str, prefix: &Path) -> Result<()> {
    let mut command = Command::new(micromamba);
    command.args(["create", "--yes", "--quiet", "--always-copy", "--override-channels", "--channel=conda-forge"]);
    output("micromamba", command.arg("--prefix").arg(prefix).arg(package)).map(drop)
}
