//! The releases that an installed copy has downloaded by itself.

use std::ffi::OsString;
use std::path::PathBuf;

use semver::Version;

use super::platform;
use crate::spec::client::Client;

/// The newest one, if it is newer than the `installed` version.
pub(super) fn newer_than(client: &Client, installed: &Version) -> Option<Version> {
    // Windows has no `HOME`.
    let variable =
        |name: &str| if name == "HOME" { std::env::home_dir().map(Into::into) } else { std::env::var_os(name) };
    newest(client, variable).filter(|update| update > installed)
}

/// Only the names of files are read. `variable` gives the user's environment.
fn newest(client: &Client, variable: impl Fn(&str) -> Option<OsString>) -> Option<Version> {
    let updates = client.installed.updates.as_ref()?;
    if updates.unless.iter().any(|(name, value)| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value))) {
        return None;
    }
    let folder_in = |name: &str| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let expand = |folder: &String| {
        let (first, rest) = folder.split_once('/')?;
        let start = match first {
            "~" => folder_in("HOME"),
            "$XDG_CACHE_HOME" => folder_in(&first[1..]).or_else(|| Some(folder_in("HOME")?.join(".cache"))),
            _ => first.strip_prefix('$').map_or_else(|| Some(format!("{first}/").into()), folder_in),
        };
        Some(start?.join(rest))
    };
    let platforms: Vec<String> = updates.platforms.iter().map(|name| platform::vars().text(name)).collect();
    let folders = updates.folders.iter().filter_map(expand);
    let folders = folders.flat_map(|folder| platforms.iter().map(move |platform| folder.join(platform)));
    let releases = folders.filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    releases
        .filter(|release| release.path().join(&updates.entry).is_file())
        .filter_map(|release| release.file_name().to_str()?.parse().ok())
        .max()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::client::Clients;

    #[test]
    fn the_newest_whole_download_for_this_platform_counts() {
        let (home, clients) = (tempfile::tempdir().unwrap(), Clients::load(&[]).unwrap());
        for file in [
            ".copilot/pkg/universal/1.0.9/index.js",
            ".cache/copilot/pkg/{{ linux }}-{{ arch }}/1.0.10/index.js",
            ".cache/copilot/pkg/{{ linux }}-{{ arch }}/1.0.11/unfinished",
            ".cache/copilot/pkg/darwin-arm64/1.0.12/index.js",
        ] {
            let file = home.path().join(platform::vars().text(file));
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let with = |set: &str, value: &str| {
            let variable = |name: &str| {
                if name == "HOME" { Some(home.path().into()) } else { (name == set).then(|| value.into()) }
            };
            newest(clients.get("copilot").unwrap(), variable)
        };
        assert_eq!(with("XDG_CACHE_HOME", ""), Some(Version::new(1, 0, 10)));
        assert_eq!(with("XDG_CACHE_HOME", "/elsewhere"), Some(Version::new(1, 0, 9)));
        assert_eq!(with("COPILOT_AUTO_UPDATE", "False"), None);
    }
}
