//! The Chromium that shows VS Code's workbench.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};

use crate::runner::sandbox::{Program, install_packages};

/// Names a Chromium or Chrome binary to use in place of the system's.
const VARIABLE: &str = "WHICHWINS_BROWSER";
/// Where packages put the binary itself, the lightest first. What is on `PATH` is a script that needs `/etc`.
const PLACES: [&str; 6] = [
    "/usr/lib/chromium/chromium-headless-shell",
    "/usr/lib64/chromium-browser/headless_shell",
    "/usr/lib/chromium/chromium",
    "/usr/lib64/chromium-browser/chromium-browser",
    "/usr/lib64/chromium/chrome",
    "/opt/google/chrome/chrome",
];
const PACKAGE: &str = "chromium-headless-shell";
const FOLDER: &str = "/opt/browser";

/// The browser's binary. The error says how to get one.
pub fn find() -> Result<PathBuf> {
    if let Some(named) = named() {
        return Path::new(&named).canonicalize().with_context(|| format!("{VARIABLE} names {}", named.display()));
    }
    let installed = PLACES.into_iter().map(PathBuf::from).find(|path| path.is_file());
    installed.with_context(|| format!("VS Code needs a Chromium: install {PACKAGE}, or set {VARIABLE} to one"))
}

fn named() -> Option<OsString> {
    std::env::var_os(VARIABLE).filter(|value| !value.is_empty())
}

fn find_or_install() -> Result<PathBuf> {
    // With several targets, only the first asks the user. The others then find the browser installed.
    static LOOKING: Mutex<()> = Mutex::new(());
    let _turn = LOOKING.lock();
    match find() {
        Err(missing) if named().is_none() => install_packages(&[PACKAGE]).context(missing).and_then(|()| find()),
        found => found,
    }
}

/// Mounts the browser's folder in the sandbox, and gives the driver its binary as a first argument.
pub fn add_to(program: &mut Program) -> Result<()> {
    let binary = find_or_install()?;
    let (folder, name) = binary.parent().zip(binary.file_name()).context("the browser's path names no file")?;
    program.mounts.push((crate::runner::install::mountable(folder)?, FOLDER.into()));
    program.command.push(format!("{FOLDER}/{}", name.display()));
    Ok(())
}
