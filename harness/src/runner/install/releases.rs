//! The releases that the registry lists for a client, and their dates.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use semver::Version;
use serde_json::Value;

use super::npm;
use super::pypi::Project;
use crate::runner::remote;
use crate::spec::client::{Client, Package};

/// The file in a cached release's folder that holds its date. It is empty if the registry has none.
const DATE_FILE: &str = "released";

#[derive(Debug, Clone, PartialEq)]
pub struct Release {
    pub version: Version,
    /// Such as `2026-01-31`. Not every registry keeps it.
    pub date: Option<String>,
}

impl Release {
    /// Such as `2026-01`.
    pub fn month(&self) -> Option<&str> {
        self.date.as_ref()?.get(..7)
    }
}

/// A client's package, in its registry.
#[derive(Debug, Clone, Copy)]
pub(super) enum Source<'a> {
    Npm(&'a str),
    Pypi(Project<'a>),
}

pub(super) fn source(client: &Client) -> Result<Source<'_>> {
    match &client.package {
        Some(Package { npm: Some(name), .. }) => Ok(Source::Npm(name)),
        Some(Package { pypi: Some(name), python: Some(python), .. }) => Ok(Source::Pypi(Project { name, python })),
        _ => bail!("{0} is in no registry, so only its installed copy can be run, as plain `{0}`", client.id),
    }
}

/// The day (UTC, as `2026-01-31`) on which each release was published, from one call to the registry.
/// Previews and withdrawn releases are included. A release whose date the registry does not keep is not.
pub fn dates(client: &Client) -> Result<BTreeMap<Version, String>> {
    if let Some(remote) = remote::chosen() {
        return remote.release_dates(client);
    }
    Ok(match source(client)? {
        Source::Npm(package) => parse_dates(&npm::view(package, "time")?),
        Source::Pypi(_) => stable(client)?.into_iter().filter_map(|one| Some((one.version, one.date?))).collect(),
    })
}

/// Keeps the date with the release that is being fetched into `folder`.
pub(super) fn save_date(folder: &Path, time: Option<Timestamp>) -> Result<()> {
    Ok(fs::write(folder.join(DATE_FILE), time.and_then(|time| day(&time.to_string())).unwrap_or_default())?)
}

/// The date of the release that is cached in `folder`. The registry is only asked until it has answered once.
pub(super) fn cached_date(folder: &Path, source: Source, version: &Version) -> Option<String> {
    let file = folder.join(DATE_FILE);
    match fs::read_to_string(&file) {
        Ok(text) if text.is_empty() || day(&text).is_some() => day(&text),
        _ => {
            // A Python release gets its date as it is fetched.
            let Source::Npm(package) = source else { return None };
            let date = parse_dates(&npm::view_without_waiting(package, "time").ok()?).remove(version);
            // Replaced in one step, since other processes may be reading it. A read-only cache is no error.
            let save = || {
                let new = tempfile::NamedTempFile::new_in(folder)?;
                fs::write(&new, date.as_deref().unwrap_or_default())?;
                anyhow::Ok(new.persist(&file)?)
            };
            let _ = save();
            date
        }
    }
}

/// The day at the start of a timestamp. Mirrors that do not know a date give the start of 1970.
fn day(timestamp: &str) -> Option<String> {
    let day = timestamp.get(..10)?;
    day.parse::<jiff::civil::Date>().is_ok_and(|date| date.year() > 1970).then(|| day.to_owned())
}

fn parse_dates(times: &Value) -> BTreeMap<Version, String> {
    // Some releases of npm wrap any answer in a list.
    let times = times.get(0).unwrap_or(times).as_object().into_iter().flatten();
    times.filter_map(|(version, time)| Some((version.parse().ok()?, day(time.as_str()?)?))).collect()
}

/// The release that npm tags `latest`, or the newest on PyPI, which has no tags.
pub fn latest(client: &Client) -> Result<Version> {
    if let Some(remote) = remote::chosen() {
        return remote.latest_release(client);
    }
    match source(client)? {
        Source::Npm(package) => npm::latest(package),
        Source::Pypi(_) => Ok(stable(client)?.pop().expect("there is at least one").version),
    }
}

/// The latest release, or the newest before it that the user's npm or uv is willing to install.
pub(super) fn latest_allowed(client: &Client) -> Result<Version> {
    let latest = latest(client)?;
    match source(client)? {
        Source::Npm(package) => allowed_by_npm(client, package, latest),
        Source::Pypi(project) => {
            let (allowed, python) = (project.newest_allowed(&latest)?, project.python);
            if allowed != latest {
                let cause = format!("is held back by your uv settings, or has no wheel for Python {python} here");
                crate::note!("{} {latest} {cause}, so {}@latest is {allowed}", client.name, client.id);
            }
            Ok(allowed)
        }
    }
}

fn allowed_by_npm(client: &Client, package: &str, latest: Version) -> Result<Version> {
    let cutoff = npm::settings().ok().and_then(|settings| cutoff(&settings, package, Timestamp::now()));
    let Some(cutoff) = cutoff else { return Ok(latest) };
    let times = npm::view(package, "time")?;
    let is_allowed = |version: &Version| {
        let time = times.get(0).unwrap_or(&times)[version.to_string()].as_str();
        *version <= latest && time.and_then(|time| time.parse::<Timestamp>().ok()).is_none_or(|time| time <= cutoff)
    };
    if is_allowed(&latest) {
        return Ok(latest);
    }
    let held = format!("your npm settings hold back releases after {cutoff:.0}, such as {} {latest}", client.name);
    let allowed = stable(client)?.into_iter().map(|release| release.version).rfind(is_allowed).context(held.clone())?;
    crate::note!("{held}, so {}@latest is {allowed}", client.id);
    Ok(allowed)
}

/// The time after which npm's `before` or `min-release-age` (in days) refuses releases of `package`.
fn cutoff(settings: &Value, package: &str, now: Timestamp) -> Option<Timestamp> {
    let exempt = settings["min-release-age-exclude"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut exempt = exempt.filter_map(|glob| globset::Glob::new(glob).ok());
    let days = settings["min-release-age"].as_f64().filter(|days| *days > 0.0);
    let days = days.filter(|_| !exempt.any(|glob| glob.compile_matcher().is_match(package)));
    let by_age = days.and_then(|days| now.checked_sub(SignedDuration::from_secs((days * 86_400.0) as i64)).ok());
    settings["before"].as_str().and_then(|time| time.parse().ok()).into_iter().chain(by_age).min()
}

/// The stable releases, oldest first. There is at least one.
pub fn stable(client: &Client) -> Result<Vec<Release>> {
    if let Some(remote) = remote::chosen() {
        return remote.stable_releases(client);
    }
    let (package, releases) = match source(client)? {
        Source::Npm(package) => (package, parse(&npm::view(package, "versions")?, &dates(client).unwrap_or_default())),
        Source::Pypi(project) => {
            let release = |(version, time): (Version, Option<Timestamp>)| Release {
                version,
                date: time.and_then(|time| day(&time.to_string())),
            };
            (project.name, project.releases()?.into_iter().map(release).collect())
        }
    };
    ensure!(!releases.is_empty(), "the registry lists no stable release of {package}");
    Ok(releases)
}

/// `dates` also names releases that were withdrawn, so only `versions` says which releases exist.
fn parse(versions: &Value, dates: &BTreeMap<Version, String>) -> Vec<Release> {
    // npm gives a single version without a list, and some of its releases wrap any answer in a list.
    fn texts(value: &Value) -> Vec<&str> {
        value
            .as_array()
            .map_or_else(|| value.as_str().into_iter().collect(), |all| all.iter().flat_map(texts).collect())
    }
    let release = |text: &str| {
        let version = Version::parse(text).ok().filter(|version| version.pre.is_empty() && version.build.is_empty())?;
        Some(Release { date: dates.get(&version).cloned(), version })
    };
    let mut releases: Vec<Release> = texts(versions).into_iter().filter_map(release).collect();
    releases.sort_by(|a, b| a.version.cmp(&b.version));
    releases
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn previews_and_withdrawn_releases_are_left_out() {
        let dates = parse_dates(&json!({"0.10.0": "2026-02-03T04:05:06Z", "0.9.5": "2026-01-01T00:00:00Z"}));
        let found = parse(&json!(["0.10.0", "0.10.0-linux-x64", "0.9.0", "0.11.0-alpha.1"]), &dates);
        let found: Vec<_> = found.iter().map(|release| (release.version.to_string(), release.month())).collect();
        assert_eq!(found, [("0.9.0".into(), None), ("0.10.0".into(), Some("2026-02"))]);
        assert_eq!(parse(&json!("1.0.0"), &BTreeMap::new()).len(), 1);
    }

    #[test]
    fn only_a_real_date_of_a_release_is_kept() {
        let times = json!([{
            "created": "2025-01-01T00:00:00Z",
            "1.0.0": "2026-02-03T04:05:06+00:00",
            "1.0.1": "1970-01-01T00:00:00.000Z",
            "1.0.2": "some time ago",
            "1.0.3": {"unpublished": true},
        }]);
        assert_eq!(parse_dates(&times), BTreeMap::from([(Version::new(1, 0, 0), "2026-02-03".into())]));
    }

    #[test]
    fn a_cool_down_is_read_from_either_setting() {
        let cutoff = |settings| Some(cutoff(&settings, "@a/b", "2026-03-10T00:00:00Z".parse().unwrap())?.to_string());
        assert_eq!(cutoff(json!({"min-release-age": 7, "before": null})).unwrap(), "2026-03-03T00:00:00Z");
        assert_eq!(cutoff(json!({"before": "2026-01-02T00:00:00.000Z"})).unwrap(), "2026-01-02T00:00:00Z");
        assert_eq!(cutoff(json!({"min-release-age": 7, "min-release-age-exclude": ["@a/*"]})), None);
        assert_eq!(cutoff(json!({})), None);
    }

    #[test]
    fn a_cached_date_is_read_from_its_file() {
        let (folder, version) = (tempfile::tempdir().unwrap(), Version::new(1, 0, 0));
        for (text, date) in [("2026-02-03", Some("2026-02-03")), ("", None)] {
            fs::write(folder.path().join(DATE_FILE), text).unwrap();
            assert_eq!(cached_date(folder.path(), Source::Npm(""), &version).as_deref(), date);
        }
    }
}
