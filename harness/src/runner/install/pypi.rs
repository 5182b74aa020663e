//! Published releases of a Python client. Only wheels are fetched, so none of a package's code runs here.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use semver::Version;
use serde::Deserialize;

use super::tool;
use super::uv::Uv;

/// A package of the index, with the version of Python, such as `3.12`, for which its wheels are chosen.
#[derive(Debug, Clone, Copy)]
pub(super) struct Project<'a> {
    pub name: &'a str,
    pub python: &'a str,
}

/// A release's dependencies may be uploaded a little after the release itself.
const UPLOAD_GRACE: SignedDuration = SignedDuration::from_hours(1);

impl Project<'_> {
    /// `uv pip ARGS`, with the settings that would change the choice of wheels overridden.
    fn pip(&self, uv: &Uv, args: &[&str]) -> Command {
        let mut command = uv.command(&[&["pip"], args].concat());
        // uv only asks a Python about this machine's platform, so any will do.
        command.args(["--no-build", "--resolution=highest", "--system", "--no-python-downloads"]);
        command.args(["--python-version", self.python]);
        command
    }

    /// What uv would install for `requirement` under the user's settings, without dependencies.
    fn resolve(&self, uv: &Uv, requirement: &str, format: &str) -> Result<String> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, requirement)?;
        tool::output("uv", self.pip(uv, &["compile", "--no-deps", "--no-header", format]).arg(file.path()))
    }

    /// The version that meets `requirement`, and the time at which its wheel was uploaded, if the index says.
    fn choose(&self, uv: &Uv, requirement: &str) -> Result<(String, Option<Timestamp>)> {
        let lock: toml::Table = self.resolve(uv, requirement, "--format=pylock.toml")?.parse()?;
        let package = lock.get("packages").and_then(|packages| packages.get(0));
        let version = package.and_then(|package| package.get("version")?.as_str());
        let time = package.and_then(|package| package.get("wheels")?.get(0)?.get("upload-time")?.as_datetime());
        let time = time.and_then(|time| known_time(&time.to_string()));
        Ok((version.with_context(|| format!("uv chose no release of {}", self.name))?.to_owned(), time))
    }

    /// The newest release up to `limit` that uv is willing to install.
    pub fn newest_allowed(&self, limit: &Version) -> Result<Version> {
        let (version, _) = self.choose(&Uv::find()?, &format!("{}<={limit}", self.name))?;
        version.parse().with_context(|| format!("{} {version} is not of the form 1.2.3: name a version", self.name))
    }

    /// Installs exactly this version into `folder`, with the dependencies that it had when it came out.
    /// Returns the time of its upload.
    pub fn install(&self, folder: &Path, version: &Version) -> Result<Option<Timestamp>> {
        let (uv, requirement) = (Uv::find()?, format!("{}=={version}", self.name));
        let install = || {
            // This also fails for a release that the user's cool-down holds back.
            let (_, uploaded) = self.choose(&uv, &requirement)?;
            let mut command = self.pip(&uv, &["install", "--no-compile-bytecode", "--link-mode=copy", &requirement]);
            if let Some(uploaded) = uploaded {
                command.arg(format!("--exclude-newer={}", uploaded.checked_add(UPLOAD_GRACE)?));
            }
            tool::output("uv", command.arg("--target").arg(folder)).map(|_| uploaded)
        };
        install().with_context(|| format!("cannot fetch {requirement} from wheels for Python {}", self.python))
    }

    /// The releases that have a wheel and were not yanked, each with the time of its first wheel.
    /// uv lists no releases, so it is only asked which index has the package.
    pub fn releases(&self) -> Result<BTreeMap<Version, Option<Timestamp>>> {
        let list = || {
            let resolved = self.resolve(&Uv::find()?, self.name, "--emit-index-annotation")?;
            let index = resolved.lines().find_map(|line| line.trim().strip_prefix("# from "));
            let page = format!("{}/{}/", index.context("uv names no index")?.trim_end_matches('/'), self.name);
            let mut curl = Command::new("curl");
            curl.args(["--fail", "--silent", "--show-error", "--location", "--netrc-optional", "--max-time", "120"]);
            curl.args(["--header", "Accept: application/vnd.pypi.simple.v1+json", "--url", &page]);
            parse_page(&tool::output("curl", &mut curl)?).with_context(|| format!("{page} lists no files in JSON"))
        };
        list().with_context(|| format!("cannot look up {}", self.name))
    }
}

/// Mirrors that do not know a time give the start of 1970.
fn known_time(text: &str) -> Option<Timestamp> {
    text.parse().ok().filter(|time| *time > Timestamp::UNIX_EPOCH)
}

/// Reads a project's page of the simple repository API (PEP 691 and 700).
fn parse_page(page: &str) -> Result<BTreeMap<Version, Option<Timestamp>>> {
    #[derive(Deserialize)]
    struct Page {
        files: Vec<File>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct File {
        filename: String,
        upload_time: Option<String>,
        /// `true`, or the reason.
        yanked: Option<serde_json::Value>,
    }
    let mut releases = BTreeMap::<Version, Option<Timestamp>>::new();
    for file in serde_json::from_str::<Page>(page)?.files {
        let version = file.filename.strip_suffix(".whl").and_then(|name| name.split('-').nth(1)?.parse().ok());
        if let Some(version) = version.filter(|_| file.yanked.is_none_or(|yanked| yanked == false)) {
            let first = releases.entry(version).or_default();
            *first = file.upload_time.as_deref().and_then(known_time).into_iter().chain(*first).min();
        }
    }
    Ok(releases)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_plain_versions_with_a_wheel_that_was_not_yanked_are_releases() {
        let page = json!({"files": [
            {"filename": "a_b-1.10.0-cp312-abi3-win_amd64.whl", "upload-time": "2026-02-04T00:00:01Z", "yanked": false},
            {"filename": "a_b-1.10.0-py3-none-any.whl", "upload-time": "2026-02-03T23:59:59.5Z"},
            {"filename": "a_b-1.9.0-py3-none-any.whl", "upload-time": "1970-01-01T00:00:00Z"},
            {"filename": "a_b-1.11.0.tar.gz"},
            {"filename": "a_b-1.12.0-py3-none-any.whl", "yanked": "broken"},
            {"filename": "a_b-1.13.0-py3-none-any.whl", "yanked": true},
            {"filename": "a_b-2.0.0rc1-py3-none-any.whl"},
        ]});
        let expected = [(Version::new(1, 9, 0), None), (Version::new(1, 10, 0), known_time("2026-02-03T23:59:59.5Z"))];
        assert_eq!(parse_page(&page.to_string()).unwrap(), expected.into());
        parse_page("<html>").unwrap_err();
    }
}
