//! The kind of machine on which clients are launched.

use std::sync::OnceLock;

static OF_RUNNER: OnceLock<String> = OnceLock::new();

/// Such as `linux-x86_64`. It is this machine's processor until a runner has named its own.
pub fn name() -> String {
    OF_RUNNER.get().cloned().unwrap_or_else(|| format!("linux-{}", std::env::consts::ARCH))
}

pub fn set(name: &str) {
    OF_RUNNER.get_or_init(|| name.to_owned());
}
