//! Clippy for macOS and Windows, from any system. Nothing is linked, so a target needs only its standard library.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{cargo, root, run};

const TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];

/// The targets, by whether a standard library could be had.
#[derive(Default)]
pub struct Targets {
    /// Cargo's arguments that choose each target and its library.
    args: Vec<String>,
    /// A sentence for each target that cannot be checked.
    pub unchecked: Vec<String>,
}

impl Targets {
    pub fn find() -> Result<Self> {
        let mut targets = Self::default();
        for target in TARGETS {
            if !Path::new(&rustc(&["--print=target-libdir", "--target", target])?).is_dir() {
                match sysroot_from_conda_forge(target) {
                    Ok(sysroot) => {
                        let flags = toml::Value::from(vec![format!("--sysroot={}", sysroot.display())]);
                        targets.args.push(format!("--config=target.{target}.rustflags={flags}"));
                    }
                    Err(error) => {
                        let fix = format!("run `rustup target add {target}`");
                        targets.unchecked.push(format!("{target} was NOT checked: {fix} ({error:#})"));
                        continue;
                    }
                }
            }
            targets.args.push(format!("--target={target}"));
        }
        Ok(targets)
    }

    pub fn check(&self, clippy_args: &[String]) -> Result<()> {
        if self.args.is_empty() {
            return Ok(());
        }
        let mut clippy = cargo("clippy --locked --workspace");
        // These variables would override a target's own flags.
        clippy.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
        run(clippy.args(&self.args).args(clippy_args).args(["--", "--deny", "warnings"]))
    }
}

/// A sysroot with the target's standard library for exactly this compiler. conda-forge does not have every
/// target in every release, and a missing one is made from the library's source.
fn sysroot_from_conda_forge(target: &str) -> Result<PathBuf> {
    let version = rustc(&["--version"])?.split(' ').nth(1).context("rustc gives no version")?.to_owned();
    // What was checked against one sysroot does not fit the next, so both are in one folder and are deleted together.
    let folder = root().join("target").join(target);
    let sysroot = folder.join(format!("sysroot-{version}"));
    if !sysroot.is_dir() {
        fs::create_dir_all(&folder)?;
        let scratch = tempfile::tempdir_in(&folder)?;
        let prefix = scratch.path().join("prefix");
        if fetch(&format!("rust-std-{target}=={version}"), &prefix).is_err() {
            fetch(&format!("rust-src=={version}"), &prefix)?;
            check_std(&prefix, target, &scratch.path().join("build"))?;
        }
        fs::rename(prefix, &sysroot)?;
    }
    Ok(sysroot)
}

fn fetch(package: &str, prefix: &Path) -> Result<()> {
    let mut create = Command::new("micromamba");
    // The package for Windows depends on Windows itself.
    create.args(["create", "--yes", "--quiet", "--no-deps", "--override-channels", "--channel=conda-forge"]);
    let output = create.arg("--prefix").arg(prefix).arg(package).output().context("micromamba cannot be run")?;
    ensure!(output.status.success(), "micromamba cannot fetch {package}");
    Ok(())
}

/// Type-checks the standard library's source in `sysroot`, and installs the metadata that results.
fn check_std(sysroot: &Path, target: &str, build: &Path) -> Result<()> {
    let mut check = cargo(&format!("check --quiet --locked --target {target}"));
    check.arg("--manifest-path").arg(sysroot.join("lib/rustlib/src/rust/library/sysroot/Cargo.toml"));
    // The library uses unstable features, and Rust's own build allows them in the same way.
    check.env("RUSTC_BOOTSTRAP", "1").env("CARGO_INCREMENTAL", "0").env("CARGO_TARGET_DIR", build);
    run(check.env("CARGO_ENCODED_RUSTFLAGS", "-Zforce-unstable-if-unmarked\x1f--cap-lints=allow"))?;
    let libraries = sysroot.join("lib/rustlib").join(target).join("lib");
    fs::create_dir_all(&libraries)?;
    for entry in fs::read_dir(build.join(target).join("debug/deps"))? {
        let entry = entry?;
        if entry.path().extension() == Some(OsStr::new("rmeta")) {
            fs::rename(entry.path(), libraries.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn rustc(args: &[&str]) -> Result<String> {
    let output = Command::new("rustc").args(args).current_dir(root()).output().context("cannot run rustc")?;
    ensure!(output.status.success(), "rustc failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}
