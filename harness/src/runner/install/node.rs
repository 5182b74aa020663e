//! A Node that is new enough for a client: the machine's own, or else the pinned one.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use semver::Version;

use super::cache::{Cache, Lease};
use super::{npm, tool};
use crate::judge::evidence::Exit;
use crate::layout::Layout;
use crate::runner::sandbox::{Program, Sandbox, TIME_LIMIT};
use crate::spec::client::Pins;

const FOLDER: &str = "/opt/node";
pub const NODE: &str = "/opt/node/bin/node";

pub struct Node {
    pub version: Version,
    pub lease: Option<Lease>,
    mount: (PathBuf, String),
}

/// Whether `version` is in a range as `engines.node` writes it. A range that cannot be read is not met.
fn satisfies(version: &Version, range: &str) -> bool {
    let range = nodejs_semver::Range::parse(if range.trim().is_empty() { "*" } else { range });
    range.ok().zip(version.to_string().parse().ok()).is_some_and(|(range, version)| range.satisfies(&version))
}

impl Node {
    /// `preferred` is the Node that an installed copy was installed with, if that is known.
    pub fn find(sandbox: &Sandbox, cache: &Cache, preferred: Option<PathBuf>, range: &str) -> Result<Self> {
        let own = preferred.into_iter().chain(which::which("node")).filter_map(|node| Self::at(&node));
        if let Some(node) = own.filter(|node| satisfies(&node.version, range)).find(|node| node.runs_in(sandbox)) {
            return Ok(node);
        }
        let version = Pins::get().node.version.clone();
        let fix = || format!("this client needs Node {range}: put such a Node on PATH");
        ensure!(satisfies(&version, range), fix());
        let lease =
            cache.lease(&format!("node-{}", version.major), |folder| fetch(folder, &version)).with_context(fix)?;
        let damaged = || "the cached Node does not run: run `whichwins cache clear node` to fetch it again";
        let mut node = Self::at(&lease.folder.join("node/bin/node")).with_context(damaged).with_context(fix)?;
        node.mount = (lease.folder.join("node"), FOLDER.into());
        node.lease = Some(lease);
        Ok(node)
    }

    /// The Node that the command `node` starts. It is asked for its own path, so a version manager's shim does no harm.
    fn at(node: &Path) -> Option<Self> {
        let script = "process.versions.node + ' ' + process.execPath";
        let output =
            Command::new(node).args(["-p", script]).env_remove("NODE_OPTIONS").stdin(Stdio::null()).output().ok()?;
        let (version, path) = str::from_utf8(&output.stdout).ok()?.trim_end().split_once(' ')?;
        Some(Self { version: version.parse().ok()?, lease: None, mount: (path.into(), NODE.into()) })
    }

    /// A Node whose libraries are not the system's cannot start in the sandbox.
    fn runs_in(&self, sandbox: &Sandbox) -> bool {
        let mut program = Program { command: vec![NODE.into()], ..Program::default() };
        self.add_to(&mut program);
        sandbox.launch(&program, &Layout::bare(vec!["--version".into()]), TIME_LIMIT).exit == Exit::Code(0)
    }

    pub fn add_to(&self, program: &mut Program) {
        program.mounts.push(self.mount.clone());
        program.path.push(format!("{FOLDER}/bin"));
    }
}

/// Fetches conda-forge's build if micromamba is installed, and otherwise the npm package with the pinned checksum.
fn fetch(folder: &Path, version: &Version) -> Result<()> {
    crate::note!("fetching Node {}", version.major);
    if let Ok(micromamba) = which::which("micromamba") {
        return tool::conda_install(&micromamba, &format!("nodejs={}", version.major), &folder.join("node"));
    }
    let package = format!("node-linux-{}", npm::arch());
    let pinned = Pins::get().node.integrity.get(npm::arch()).context("no Node is pinned for this processor")?;
    npm::install(folder, &package, version)?;
    let lock = npm::read_json(&folder.join("package-lock.json"))?;
    ensure!(
        lock["packages"][format!("node_modules/{package}")]["integrity"] == *pinned,
        "{package} does not match its pinned checksum"
    );
    Ok(std::fs::rename(folder.join("node_modules").join(package), folder.join("node"))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_read_as_npm_writes_them() {
        let node = Version::new(20, 20, 2);
        for (range, met) in [
            ("18 - 22", true),
            ("20.1", false),
            ("", true),
            (">=20", true),
            (">= 18.0.0 <21", true),
            (">=22.0.0", false),
            ("^18 || 20.x", true),
            ("?", false),
        ] {
            assert_eq!(satisfies(&node, range), met, "{range}");
        }
    }
}
