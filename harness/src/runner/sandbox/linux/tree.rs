//! Writes a layout's tree, and the little that a system needs, inside the sandbox.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};

use super::bubblewrap::{FROM_ETC, HOST_ETC};
use crate::base::{raw_bytes, sandbox_paths};
use crate::layout::Tree;
use crate::runner::sandbox;

/// The start of 2026, in seconds.
const FIRST_MODIFIED: u64 = 1_767_225_600;

fn make_parent(path: &str) -> std::io::Result<()> {
    Path::new(path).parent().map_or(Ok(()), fs::create_dir_all)
}

fn write(path: &str, text: &str) -> Result<()> {
    let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
    make_parent(path)
        .and_then(|()| fs::write(path, raw_bytes::to_bytes(text)))
        .and_then(|()| fs::set_permissions(path, fs::Permissions::from_mode(mode)))
        .with_context(|| format!("cannot write {path}"))
}

pub(super) fn lay_out(tree: &Tree) -> Result<()> {
    // The user's own mask must not decide whether a client trusts a file.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    for folder in [sandbox_paths::HOME, sandbox_paths::REPO, "/var/tmp"] {
        fs::create_dir_all(folder)?;
    }
    fs::set_permissions("/tmp", fs::Permissions::from_mode(0o1777))?;
    let id = rustix::process::getuid().as_raw();
    write("/etc/passwd", &format!("user:x:{id}:{id}::{}:/bin/bash\n", sandbox_paths::HOME))?;
    write("/etc/group", &format!("user:x:{id}:\n"))?;
    write("/etc/hosts", "127.0.0.1 localhost sandbox\n")?;
    write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")?;
    for name in FROM_ETC {
        symlink(format!("{HOST_ETC}/{name}"), format!("/etc/{name}"))?;
    }
    // A file of its own, so that its owner and mode do not depend on how we were installed.
    write(sandbox_paths::PROBE, &format!("#!{} {}\n", sandbox_paths::BINARY, sandbox::PROBE))?;

    for folder in &tree.folders {
        fs::create_dir_all(folder.absolute()).with_context(|| format!("cannot create {folder}"))?;
    }
    // Some clients rank files by age. Each file is one second newer than the last, whatever the clock says.
    for (second, (path, text)) in (FIRST_MODIFIED..).zip(tree.files_by_age()) {
        write(&path.absolute(), text)?;
        fs::File::open(path.absolute())?.set_modified(UNIX_EPOCH + Duration::from_secs(second))?;
    }
    for (link, target) in &tree.links {
        let path = link.absolute();
        make_parent(&path)
            .and_then(|()| symlink(target.absolute(), &path))
            .with_context(|| format!("cannot link {link}"))?;
    }
    Ok(())
}
