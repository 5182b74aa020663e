//! Installing what the sandbox needs with the system's package manager.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

/// Each manager, the arguments that refresh its lists if it needs that, and those that install.
const MANAGERS: [(&str, &[&str], &[&str]); 5] = [
    ("apt-get", &["update", "-qq"], &["install", "-y", "-qq"]),
    ("dnf", &[], &["install", "-y"]),
    ("zypper", &[], &["--non-interactive", "install"]),
    ("pacman", &[], &["-S", "--noconfirm", "--needed"]),
    ("apk", &[], &["add"]),
];

/// The commands that install `packages` as this user.
fn commands<'a>(packages: &[&'a str]) -> Result<Vec<Vec<&'a str>>> {
    let (manager, refresh, install) = MANAGERS
        .into_iter()
        .find(|(manager, ..)| which::which(manager).is_ok())
        .with_context(|| format!("{} must be installed: use your system's package manager", packages.join(" and ")))?;
    let start: &[&str] = if is_root() { &[manager] } else { &["sudo", manager] };
    let refresh = (!refresh.is_empty()).then(|| [start, refresh].concat());
    Ok(refresh.into_iter().chain([[start, install, packages].concat()]).collect())
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Says that `packages` are missing, and gives the line that installs them.
pub(super) fn advice(packages: &[&str]) -> Result<String> {
    let line = commands(packages)?.iter().map(|words| words.join(" ")).collect::<Vec<_>>().join(" && ");
    Ok(format!("{} must be installed. Run:\n  {line}", packages.join(" and ")))
}

/// Installs directly as root, after asking at a terminal, and otherwise fails with the line to run.
pub fn install_packages(packages: &[&str]) -> Result<()> {
    let advice = advice(packages)?;
    ensure!(is_root() || crate::base::progress::user_agrees(&format!("{advice}\nRun that now?")), advice);
    crate::note!("installing {}", packages.join(" and "));
    // A package manager fails while another is at work, so our own runs take turns.
    let turn = std::fs::File::open("/var/lib")?;
    turn.lock()?;
    let mut status = None;
    // One stale source fails a refresh, and the install may work all the same.
    for words in commands(packages)? {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).env("DEBIAN_FRONTEND", "noninteractive").stdin(Stdio::null());
        status = command.stdout(std::io::stderr()).status().ok();
    }
    if !status.is_some_and(|status| status.success()) {
        bail!("the package manager failed. {advice}");
    }
    Ok(())
}
