//! What whichwins and its runner say to each other. The runner speaks first, with a [`Greeting`]. After that, each
//! line is one JSON value: a [`Message`] on the way there, and a [`Reply`] or an empty line on the way back.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::input::Input;
use crate::base::text;
use crate::layout::Layout;
use crate::spec::client::{Client, Wanted};

/// Two builds only work together if this is the same. Between two releases, the version alone would not tell.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "-", env!("WHICHWINS_SOURCE"));
/// The longest line. The trace of one launch may take half of it.
pub const MAX_LINE_BYTES: u64 = 256 << 20;
const FIRST_WORD: &str = "whichwins-runner";
/// The runner is never believed to have more.
const MAX_CORES: usize = 256;

/// The runner's first line. Its first two words must keep their meaning in every version.
#[derive(Debug, Clone, PartialEq)]
pub struct Greeting {
    /// Such as `linux-x86_64`.
    pub platform: String,
    pub cores: usize,
}

/// Why a first line is not a greeting that can be accepted.
#[derive(Debug, Clone, PartialEq)]
pub enum Stranger {
    Banner,
    Terminal,
    Build(String),
}

impl Greeting {
    pub fn line(&self) -> String {
        format!("{FIRST_WORD} {BUILD} {} {}\n", self.platform, self.cores)
    }

    pub fn parse(line: &str) -> Result<Self, Stranger> {
        let is_name = |word: &str| word.len() <= 64 && word.chars().all(|c| c.is_ascii_graphic());
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [FIRST_WORD, build, ..] if build != BUILD && is_name(build) => Err(Stranger::Build(build.into())),
            [FIRST_WORD, ..] if line.ends_with("\r\n") => Err(Stranger::Terminal),
            [FIRST_WORD, BUILD, platform, cores] if is_name(platform) => {
                let cores: usize = cores.parse().map_err(|_| Stranger::Banner)?;
                Ok(Self { platform: platform.into(), cores: cores.clamp(1, MAX_CORES) })
            }
            _ => Err(Stranger::Banner),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// Asks for an empty line, which shows that both directions still work.
    Ping,
    /// Asks for a [`Reply`] with this number.
    Call(u64, Request),
    /// The release with this number will not be launched again, so the runner's cache may remove it.
    Forget(u64),
}

/// No request names a file of the runner to mount, but for those that the user's own description names.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Gives [`Prepared`], and keeps the release ready under `number`.
    Prepare {
        number: u64,
        client: Described,
        wanted: Wanted,
    },
    /// Gives the evidence of `command`, which is followed by the command line of the prepared `release`, if any.
    Launch {
        release: Option<u64>,
        command: Vec<String>,
        layout: Box<Layout>,
        time_limit: Duration,
    },
    StableReleases(Described),
    ReleaseDates(Described),
    LatestRelease(Described),
    InstallStrace,
    /// Gives what `doctor` says of the machine.
    Examine,
    /// Gives the text that `cache list` prints.
    ListCache,
    /// Gives the text that `cache clear` prints.
    ClearCache(Vec<String>),
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub call: u64,
    pub result: Result<Box<RawValue>, String>,
}

/// A client's description, with the paths that were resolved when its file was read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Described {
    text: String,
    executable: String,
    mounts: IndexMap<String, PathBuf>,
}

impl Described {
    pub fn of(client: &Client) -> Self {
        Self {
            text: client.text.clone(),
            executable: client.executable.clone(),
            mounts: client.installed.mounts.clone(),
        }
    }

    pub fn client(self) -> Result<Client> {
        let mut client = Client::parse(&Input::new("the description", &self.text))?;
        (client.executable, client.installed.mounts) = (self.executable, self.mounts);
        Ok(client)
    }
}

/// What the runner found when it prepared a release.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prepared {
    pub version: Version,
    pub build: Option<String>,
    pub released: Option<String>,
}

impl Prepared {
    /// All three end up in a snapshot, and the version in a file's name.
    pub fn check(&self, wanted: &Wanted) -> Result<()> {
        let is_short = |value: &str| value.len() <= 200 && text::one_line(value) == value;
        ensure!(
            is_short(&self.version.to_string()) && self.build.as_deref().is_none_or(is_short),
            "the runner gave a version that cannot be one"
        );
        if let Wanted::Exactly(version) = wanted {
            ensure!(self.version == *version, "the runner prepared {} where {version} was asked for", self.version);
        }
        self.released.as_deref().map_or(Ok(()), check_day)
    }
}

pub fn check_day(day: &str) -> Result<()> {
    let date = day.parse::<jiff::civil::Date>().ok().filter(|date| date.to_string() == day);
    date.map(drop).context("the runner gave a date that cannot be one")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_greeting_of_this_very_build_is_accepted() {
        let ours = Greeting { platform: "linux-aarch64".into(), cores: 4 };
        let line = ours.line();
        assert_eq!(Greeting::parse(&line), Ok(ours));
        assert_eq!(Greeting::parse(&line.replace(" 4\n", " 99999\n")).unwrap().cores, MAX_CORES);
        for (line, stranger) in [
            (line.replace('\n', "\r\n"), Stranger::Terminal),
            (format!("Welcome! {line}"), Stranger::Banner),
            (line.replace("aarch64", "\x1b[2J"), Stranger::Banner),
            ("\n".into(), Stranger::Banner),
            ("whichwins-runner 9.0.0-abc {\"new\": true}\n".into(), Stranger::Build("9.0.0-abc".into())),
        ] {
            assert_eq!(Greeting::parse(&line), Err(stranger), "{line}");
        }
    }

    #[test]
    fn what_would_be_stored_is_checked() {
        let good = Prepared { version: Version::new(1, 2, 3), build: None, released: Some("2026-01-31".into()) };
        good.check(&Wanted::Exactly(Version::new(1, 2, 3))).unwrap();
        good.check(&Wanted::Exactly(Version::new(1, 2, 4))).unwrap_err();
        Prepared { build: Some("a\x1b[2J".into()), ..good.clone() }.check(&Wanted::Latest).unwrap_err();
        Prepared { released: Some("2026-01-31T00:00".into()), ..good }.check(&Wanted::Latest).unwrap_err();
    }
}
