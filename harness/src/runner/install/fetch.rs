//! Brings a release from its registry into the cache.

use std::path::Path;

use anyhow::{Context, Result, bail};
use semver::Version;

use super::cache::{Cache, Lease};
use super::locate::{self, Location, MODULES};
use super::releases::{self, Source};
use super::wheel::Wheel;
use super::{npm, platform, release_folder};
use crate::spec::client::Client;

/// The folder of a Python release that holds its packages, and its commands in `bin`.
const PACKAGES: &str = "packages";

/// The release's folder in the cache, which is filled first if need be.
pub(super) fn release(client: &Client, version: &Version) -> Result<Lease> {
    let source = releases::source(client)?;
    Cache::find()?.lease(&release_folder(client, version), |folder| {
        crate::note!("fetching {} {version}", client.name);
        match source {
            Source::Npm(package) => {
                npm::install(folder, package, version)?;
                for nested in client.package.iter().flat_map(|package| &package.nested) {
                    npm::install_dependencies(&folder.join(MODULES).join(package).join(nested))?;
                }
                check_platform_package(client, package, folder)?;
            }
            Source::Pypi(project) => releases::save_date(folder, project.install(&folder.join(PACKAGES), version)?)?,
        }
        locate(client, folder).map(drop)
    })
}

/// The program in a fetched release's folder.
pub(super) fn locate(client: &Client, release: &Path) -> Result<Location> {
    match releases::source(client)? {
        Source::Npm(package) => locate::in_package(client, &release.join(MODULES).join(package)),
        Source::Pypi(project) => {
            let (packages, name) = (release.join(PACKAGES), locate::command_name(client));
            let find = || {
                let file = packages.join("bin").join(name).canonicalize().ok()?;
                Some(Location::of_wheel(Wheel::in_folder(&packages, project.python, &file)?, file))
            };
            find().with_context(|| format!("{} has no command `{name}`: correct `executable`", project.name))
        }
    }
}

/// The program is often in an optional dependency. If npm cannot fetch that, it still reports success.
fn check_platform_package(client: &Client, package: &str, release: &Path) -> Result<()> {
    let (manifest, vars) = (npm::manifest(&release.join(MODULES).join(package))?, platform::vars());
    let programs: Vec<String> =
        client.package.iter().flat_map(|package| &package.programs).map(|path| vars.text(path)).collect();
    for (name, wanted) in manifest["optionalDependencies"].as_object().into_iter().flatten() {
        let holds_program = programs.iter().any(|program| Path::new(program).starts_with(name));
        if !holds_program || release.join(MODULES).join(name).is_dir() {
            continue;
        }
        // A dependency may be an alias for another package, as in `npm:NAME@VERSION`.
        let wanted = wanted.as_str().unwrap_or_default();
        let spec = wanted.strip_prefix("npm:").map_or_else(|| format!("{name}@{wanted}"), str::to_owned);
        if npm::lacks(&spec) {
            bail!(
                "the registry has no {spec}, which holds this release's program for this platform: name another release"
            );
        }
        bail!("npm could not fetch {spec}, which holds the program: try again");
    }
    Ok(())
}
