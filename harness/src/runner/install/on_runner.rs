//! A target that a runner fetches and launches.

use std::sync::{Arc, Once};

use anyhow::Result;

use super::{Install, installed_release};
use crate::runner::remote::Remote;
use crate::runner::sandbox::Program;
use crate::spec::client::{Client, Target, Wanted};

/// Whether the installed copy stands for a release that a runner can fetch. If not, the description names one
/// particular program, which must then be on the runner.
pub fn is_fetched_for_runner(client: &Client) -> bool {
    client.package.is_some() && !client.is_editor() && !client.executable.contains(['/', '\\'])
}

/// The runner is only started if the version or the build cannot be known without it.
pub(super) fn install<'a>(target: &Target<'a>, remote: &'static Remote) -> Result<Install<'a>> {
    let (client, is_installed) = (target.client, target.wanted == Wanted::Installed);
    let wanted = match &target.wanted {
        Wanted::Installed if is_fetched_for_runner(client) => {
            let installed = installed_release::find(client)?;
            crate::note!("{} {installed}", client.name);
            Wanted::Exactly(installed.release().clone())
        }
        wanted => wanted.clone(),
    };
    if wanted == Wanted::Installed {
        crate::note!("{} is looked for on the runner, not on this machine", client.executable);
    } else if is_installed || cfg!(not(target_os = "linux")) {
        static SAID: Once = Once::new();
        SAID.call_once(|| crate::note!("the answers are those of each client's Linux build, which the runner fetches"));
    }
    let release = Arc::new(remote.release(&Target { client, wanted: wanted.clone() }));
    let (version, build) = match wanted {
        Wanted::Exactly(version) if client.build.is_none() => (version, None),
        _ => release.prepare().map(|prepared| (prepared.version.clone(), prepared.build.clone()))?,
    };
    let program = Program { on_runner: Some(release), ..Program::default() };
    Ok(Install { client, version, build, released: None, program, leases: Vec::new() })
}
