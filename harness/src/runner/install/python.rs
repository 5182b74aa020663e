//! The Python that a client's wheels were chosen for: the machine's own, or else a fetched one.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::cache::{Cache, Lease};
use super::tool;
use super::uv::Uv;
use crate::layout::Layout;
use crate::runner::sandbox::{Program, Sandbox, TIME_LIMIT};

/// Where Python appears in the sandbox.
pub(super) const FOLDER: &str = "/opt/python";
/// The start of the name of a fetched Python's folder in the cache.
pub(super) const CACHE_PREFIX: &str = "python-";

pub(super) struct Python {
    /// The whole of `sys.version`, which tells one build from another.
    pub build: String,
    pub lease: Option<Lease>,
    pub mounts: Vec<(PathBuf, String)>,
}

/// The interpreter of this version, such as `3.12`, as the sandbox sees it.
pub(super) fn command(version: &str) -> String {
    format!("{FOLDER}/bin/python{version}")
}

/// The arguments that run `script` with no `site` module, and so with no code of any installed package.
fn isolated(script: &str) -> [&str; 4] {
    ["-I", "-S", "-c", script]
}

impl Python {
    /// `preferred` is the interpreter that an installed copy was installed with.
    pub fn find(sandbox: &Sandbox, cache: &Cache, preferred: Option<PathBuf>, version: &str) -> Result<Self> {
        let name = format!("python{version}");
        let usable = |program: PathBuf| Self::at(&program, version).filter(|python| python.runs_in(sandbox, version));
        let own = preferred.into_iter().chain(which::which_all(&name).into_iter().flatten());
        if let Some(python) = own.into_iter().find_map(usable) {
            return Ok(python);
        }
        let fix = || format!("this client needs Python {version}: put `{name}` on PATH");
        let lease = cache.lease(&format!("{CACHE_PREFIX}{version}"), |folder| fetch(folder, version));
        let lease = lease.with_context(fix)?;
        let damaged = || "the cached Python does not run: run `whichwins cache clear python` to fetch it again";
        let python = usable(lease.folder.join("python/bin").join(&name)).with_context(damaged).with_context(fix)?;
        Ok(Self { lease: Some(lease), ..python })
    }

    /// The Python that `program` starts. It is asked for its own path, so a version manager's shim does no harm.
    fn at(program: &Path, version: &str) -> Option<Self> {
        let script = "import os, sys; print(os.path.realpath(sys.executable), sys.base_prefix, sys.version, sep='\\n')";
        let output = tool::output("Python", Command::new(program).args(isolated(script))).ok()?;
        let [file, prefix, build] = output.trim_end().splitn(3, '\n').collect::<Vec<_>>().try_into().ok()?;
        let mut mounts = vec![(file.into(), command(version))];
        // The sandbox has /usr already, and a Python from there falls back on the folder that it was built for.
        if !Path::new(prefix).starts_with("/usr") {
            mounts.push((Path::new(prefix).join("lib"), format!("{FOLDER}/lib")));
        }
        build.starts_with(&format!("{version}.")).then(|| Self { build: build.into(), lease: None, mounts })
    }

    /// A Python that looks for its libraries by an absolute path outside /usr, as pyenv's does, either fails in the
    /// sandbox or finds those of another build.
    fn runs_in(&self, sandbox: &Sandbox, version: &str) -> bool {
        let program = Program { command: vec![command(version)], mounts: self.mounts.clone(), ..Program::default() };
        let args = isolated("import ctypes, ssl, sys, zlib; print(sys.version)").map(String::from);
        sandbox.launch(&program, &Layout::bare(args.into()), TIME_LIMIT).stdout.trim_end() == self.build
    }
}

/// Fetches conda-forge's build if micromamba is installed, and otherwise the build that uv has a checksum for.
fn fetch(folder: &Path, version: &str) -> Result<()> {
    crate::note!("fetching Python {version}");
    if let Ok(micromamba) = which::which("micromamba") {
        return tool::conda_install(&micromamba, &format!("python={version}"), &folder.join("python"));
    }
    let (uv, downloads) = (Uv::find()?, folder.join("downloads"));
    tool::output("uv", uv.command(&["python", "install", "--no-bin", version, "--install-dir"]).arg(&downloads))?;
    let mut builds = std::fs::read_dir(&downloads)?.flatten().map(|entry| entry.path());
    let build = builds.find(|path| !path.is_symlink() && path.join("bin").is_dir()).context("uv fetched no Python")?;
    std::fs::rename(build, folder.join("python"))?;
    Ok(std::fs::remove_dir_all(downloads)?)
}
