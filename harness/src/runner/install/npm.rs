//! Published releases, through the user's own `npm` and its registry settings.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use semver::Version;
use serde_json::Value;

use super::cache;
pub use super::platform::arch;
use crate::base::text;

/// Override the settings of an `.npmrc` that would change what a command does or prints. The user's
/// registry, proxy and cool-down stay in force. `--prefix` is avoided: it would also move the global `npmrc`.
const COMMON_FLAGS: [&str; 9] = [
    "--ignore-scripts",
    "--no-update-notifier",
    "--no-color",
    // A full disk is only a warning to npm.
    "--loglevel=warn",
    "--global=false",
    "--location=project",
    "--workspaces=false",
    "--dry-run=false",
    "--tag=latest",
];
const INSTALL_FLAGS: [&str; 8] = [
    "--include=optional",
    "--install-strategy=hoisted",
    "--no-engine-strict",
    "--no-audit",
    "--no-fund",
    "--save",
    "--package-lock",
    "--package-lock-only=false",
];

/// Runs npm in `folder`, which must hold a `package.json`: npm then reads no `.npmrc` of a project above it.
pub fn run(folder: &Path, args: &[&str]) -> Result<String> {
    let npm = which::which("npm").ok().context("npm is needed to fetch a client: install Node.js with npm")?;
    let mut command = Command::new(npm);
    command.args(args).args(COMMON_FLAGS).current_dir(folder).stdin(Stdio::null());
    let output = command.output().context("cannot run npm")?;
    let said = String::from_utf8_lossy(&output.stderr);
    let full = said.lines().find(|line| cache::says_disk_is_full(line));
    if !output.status.success() || full.is_some() {
        let is_telling = |line: &&str| !line.contains("A complete log") && !line.to_lowercase().starts_with("npm warn");
        let lines: Vec<&str> = full.into_iter().chain(said.lines().filter(is_telling)).take(6).collect();
        bail!("npm failed:\n{}", text::printable(&lines.join("\n")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a command that needs no project, in an empty one.
fn ask(args: &[&str]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("package.json"), "{}")?;
    run(folder.path(), args)
}

/// One field of the registry's record of a package.
pub fn view(package: &str, field: &str) -> Result<Value> {
    view_with(package, field, &[])
}

/// The same for a field that a run can do without, so that a machine with no network is not held up.
pub fn view_without_waiting(package: &str, field: &str) -> Result<Value> {
    view_with(package, field, &["--fetch-retries=0", "--fetch-timeout=10000"])
}

fn view_with(package: &str, field: &str, flags: &[&str]) -> Result<Value> {
    let args = [&["view", "--json", package, field], flags].concat();
    let text = ask(&args).with_context(|| format!("cannot look up {package}"))?;
    serde_json::from_str(&text).with_context(|| format!("the registry gives no {field} for {package}"))
}

/// Whether the registry says that it has nothing for `spec`, such as `name@1.2.3`. Some releases of npm then
/// print nothing, and others fail.
pub fn lacks(spec: &str) -> bool {
    ask(&["view", spec, "version"])
        .map_or_else(|error| error.to_string().contains("E404"), |text| text.trim().is_empty())
}

/// The release that is tagged `latest`. Left to choose, npm takes an older release that suits the machine's Node.
pub fn latest(package: &str) -> Result<Version> {
    let tags = view(package, "dist-tags")?;
    let tags = tags.get(0).unwrap_or(&tags);
    Ok(tags["latest"].as_str().with_context(|| format!("{package} has no latest release"))?.parse()?)
}

/// The user's npm settings.
pub fn settings() -> Result<Value> {
    Ok(serde_json::from_str(&ask(&["config", "list", "--json"])?)?)
}

/// Installs exactly this version into the empty `folder`, running none of its scripts.
pub fn install(folder: &Path, package: &str, version: &Version) -> Result<()> {
    std::fs::write(folder.join("package.json"), "{}")?;
    let spec = format!("{package}@{version}");
    // npm's own cache has no bound, and would keep a copy of every release that a sweep fetches.
    let args = [&["install", &spec, "--cache=.downloads"][..], &INSTALL_FLAGS].concat();
    run(folder, &args).with_context(|| format!("cannot fetch {spec}"))?;
    let _ = std::fs::remove_dir_all(folder.join(".downloads"));
    let found = manifest(&folder.join("node_modules").join(package))?["version"].take();
    ensure!(found == version.to_string(), "npm installed {package} {found} where {version} was asked for");
    Ok(())
}

/// Installs what the `package.json` in `folder` needs to run.
pub fn install_dependencies(folder: &Path) -> Result<()> {
    manifest(folder)?;
    let args = [&["install", "--omit=dev"][..], &INSTALL_FLAGS].concat();
    run(folder, &args).map(drop).context("cannot fetch the release's own dependencies")
}

/// A package's `package.json`.
pub fn manifest(package: &Path) -> Result<Value> {
    read_json(&package.join("package.json"))
}

pub fn read_json(path: &Path) -> Result<Value> {
    let read = || anyhow::Ok(serde_json::from_str(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
