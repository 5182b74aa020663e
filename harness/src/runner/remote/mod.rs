//! A runner: another whichwins, on Linux, which fetches and launches clients for this one. `docs/runner.md` is the
//! manual. A process has at most one runner, which is started when it is first needed.

pub mod image;
mod link;
mod loss;
pub mod protocol;
#[cfg(target_os = "linux")]
mod serve;

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use semver::Version;
use serde::de::DeserializeOwned;

use self::image::Image;
use self::link::Link;
use self::loss::Loss;
use self::protocol::{Described, Greeting, Prepared, Request};
#[cfg(target_os = "linux")]
pub use self::serve::serve;
use super::install::releases::Release;
use super::sandbox::Program;
use crate::base::{platform, text};
use crate::judge::evidence::{Evidence, Exit};
use crate::layout::Layout;
use crate::spec::client::{Client, Target, Wanted};

/// The variable that stands for `--runner`.
pub const VARIABLE: &str = "WHICHWINS_RUNNER";
/// The hidden first argument with which this program is a runner. ssh passes it through a shell, so it must be a
/// plain word, and all else goes over standard input.
pub const SERVE: &str = "__serve";
/// How long a runner may be silent, unless `--time-limit` says otherwise.
const PATIENCE: Duration = Duration::from_secs(30);
const LEAST_PATIENCE: Duration = Duration::from_secs(5);
/// A runner ends a launch by itself. This is how much longer than its time limit we wait for the evidence.
const GRACE: Duration = Duration::from_secs(45);
/// How much of an error from the runner is shown.
const ERROR_LINES: usize = 40;

static CHOSEN: OnceLock<Remote> = OnceLock::new();
static TIME_LIMIT: OnceLock<Duration> = OnceLock::new();

enum Start {
    /// The words that the user gave.
    Words(Vec<String>),
    /// A container of our own image, which is looked for, or offered, when it is needed.
    Image,
}

impl Start {
    fn words(&self) -> Result<Vec<String>, Loss> {
        match self {
            Self::Words(words) => Ok(words.clone()),
            Self::Image => {
                Image::find_or_offer().map(|image| image.words()).map_err(|error| Loss::NoImage(format!("{error:#}")))
            }
        }
    }
}

pub struct Remote {
    start: Start,
    link: OnceLock<Result<Link, Loss>>,
    /// The first loss that made a call fail.
    loss: OnceLock<Loss>,
}

/// Takes the values of `--runner` and `--time-limit`. An empty command means no runner.
pub fn choose(command: Option<&str>, time_limit: Option<Duration>) -> Result<()> {
    time_limit.map(|limit| TIME_LIMIT.set(limit));
    let command = command.unwrap_or_default();
    // On Windows a backslash is part of a path.
    let words = shlex::split(&if cfg!(windows) { command.replace('\\', r"\\") } else { command.into() });
    let words = words.with_context(|| format!("the runner's command has an unclosed quote: {command}"))?;
    if !words.is_empty() {
        Remote::choose(Start::Words(words));
    } else if cfg!(not(target_os = "linux")) {
        choose_image();
    }
    Ok(())
}

/// For a machine on which the sandbox cannot run.
pub fn choose_image() -> &'static Remote {
    Remote::choose(Start::Image)
}

pub fn chosen() -> Option<&'static Remote> {
    CHOSEN.get()
}

/// Fails once the runner has been lost, for work that would otherwise go on to the next release.
pub fn check() -> Result<()> {
    chosen().and_then(|remote| remote.loss.get()).map_or(Ok(()), |loss| Err(loss.clone().into()))
}

/// Ends the runner, if one was started. A command that has lost its runner fails, whatever `outcome` it came to.
pub fn finish<T>(outcome: Result<T>) -> Result<T> {
    let Some(remote) = chosen() else { return outcome };
    remote.link.get().into_iter().flatten().for_each(Link::close);
    let Some(loss) = remote.loss.get() else { return outcome };
    let cause = match outcome {
        Err(error) if error.is::<Loss>() => format!("{error:#}"),
        Err(error) => format!("{error:#}\n{loss}"),
        Ok(_) => loss.to_string(),
    };
    Err(anyhow!("{cause}\n{}", remote.advice(loss)))
}

impl Remote {
    fn choose(start: Start) -> &'static Self {
        CHOSEN.get_or_init(|| Self { start, link: OnceLock::new(), loss: OnceLock::new() })
    }

    /// The words that start the runner. If they need an image that is not built, the user is asked.
    pub fn words(&self) -> Result<Vec<String>> {
        self.start.words().map_err(|loss| self.lose(loss))
    }

    pub fn is_image(&self) -> bool {
        matches!(self.start, Start::Image)
    }

    fn advice(&self, loss: &Loss) -> &'static str {
        match loss {
            Loss::Ended { was_working: false, .. } | Loss::Silent { greeted: false, .. } if self.is_image() => {
                image::DOES_NOT_START
            }
            _ => loss.advice(),
        }
    }

    fn open(words: &[String]) -> Result<Link, Loss> {
        let program =
            which::which(&words[0]).map_err(|_| Loss::NotStarted(format!("`{}` is not on PATH", words[0])))?;
        let mut command = Command::new(program);
        command.args(&words[1..]).args(["whichwins", SERVE]);
        let link = Link::open(command, TIME_LIMIT.get().map_or(PATIENCE, |limit| LEAST_PATIENCE.max(*limit)))?;
        platform::set(&link.greeting.platform);
        Ok(link)
    }

    fn lose(&self, loss: Loss) -> anyhow::Error {
        self.loss.get_or_init(|| loss).clone().into()
    }

    fn link(&self) -> Result<&Link> {
        check()?;
        let open = || Self::open(&self.start.words()?);
        self.link.get_or_init(open).as_ref().map_err(|loss| self.lose(loss.clone()))
    }

    pub fn greeting(&self) -> Result<&Greeting> {
        Ok(&self.link()?.greeting)
    }

    pub fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.call_within(request, None)
    }

    fn call_within<T: DeserializeOwned>(&self, request: Request, limit: Option<Duration>) -> Result<T> {
        let answer = self.link()?.call(request, limit).map_err(|loss| self.lose(loss))?;
        let value = answer.map_err(|error| anyhow!("on the runner: {}", text::last_lines(&error, ERROR_LINES)))?;
        let start = || text::one_line(&value.get().chars().take(120).collect::<String>());
        serde_json::from_str(value.get()).map_err(|_| self.lose(Loss::Garbled(start())))
    }

    pub fn launch(&self, program: &Program, layout: &Layout, time_limit: Duration) -> Evidence {
        let launch = || {
            let release = program.on_runner.as_ref().map(|release| release.prepare().map(|_| release.number));
            let (command, layout) = (program.command.clone(), Box::new(layout.clone()));
            let request = Request::Launch { release: release.transpose()?, command, layout, time_limit };
            let mut evidence: Evidence = self.call_within(request, Some(time_limit + GRACE))?;
            // `--keep` writes these files here, and on Windows such a name could lead out of its folder.
            evidence.written.retain(|path, _| !path.as_str().contains(['\\', ':']));
            if let Exit::Broken(cause) = &mut evidence.exit {
                *cause = text::last_lines(cause, ERROR_LINES);
            }
            anyhow::Ok(evidence)
        };
        launch().unwrap_or_else(|error| Evidence { exit: Exit::Broken(format!("{error:#}")), ..Evidence::default() })
    }

    pub fn stable_releases(&self, client: &Client) -> Result<Vec<Release>> {
        let listed: BTreeMap<Version, Option<String>> = self.call(Request::StableReleases(Described::of(client)))?;
        anyhow::ensure!(!listed.is_empty(), "the runner lists no stable release of {}", client.name);
        listed.values().flatten().try_for_each(|day| protocol::check_day(day))?;
        Ok(listed.into_iter().map(|(version, date)| Release { version, date }).collect())
    }

    pub fn release_dates(&self, client: &Client) -> Result<BTreeMap<Version, String>> {
        let dates: BTreeMap<Version, String> = self.call(Request::ReleaseDates(Described::of(client)))?;
        dates.values().try_for_each(|day| protocol::check_day(day))?;
        Ok(dates)
    }

    pub fn latest_release(&self, client: &Client) -> Result<Version> {
        self.call(Request::LatestRelease(Described::of(client)))
    }

    /// Asks nothing of the runner yet.
    pub fn release(&'static self, Target { client, wanted }: &Target) -> RemoteRelease {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        RemoteRelease {
            remote: self,
            number: NUMBERS.fetch_add(1, Ordering::Relaxed),
            client: Described::of(client),
            wanted: wanted.clone(),
            prepared: OnceLock::new(),
        }
    }
}

/// A release of a client on the runner, which keeps it in its cache for as long as this value exists.
pub struct RemoteRelease {
    remote: &'static Remote,
    number: u64,
    client: Described,
    wanted: Wanted,
    prepared: OnceLock<Result<Prepared, String>>,
}

impl RemoteRelease {
    /// Has the runner find or fetch it, once.
    pub fn prepare(&self) -> Result<&Prepared> {
        let prepare = || {
            let (number, client, wanted) = (self.number, self.client.clone(), self.wanted.clone());
            let prepared: Prepared = self.remote.call(Request::Prepare { number, client, wanted })?;
            prepared.check(&self.wanted).map(|()| prepared)
        };
        let prepared = self.prepared.get_or_init(|| prepare().map_err(|error| format!("{error:#}")));
        prepared.as_ref().map_err(|cause| check().err().unwrap_or_else(|| anyhow!("{cause}")))
    }
}

impl Drop for RemoteRelease {
    fn drop(&mut self) {
        if let (Some(Ok(_)), Some(Ok(link))) = (self.prepared.get(), self.remote.link.get()) {
            link.forget(self.number);
        }
    }
}

impl std::fmt::Debug for RemoteRelease {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RemoteRelease").field("wanted", &self.wanted).finish_non_exhaustive()
    }
}

#[cfg(not(target_os = "linux"))]
pub fn serve(_: fn(Request) -> Result<serde_json::Value>) -> Result<std::process::ExitCode> {
    anyhow::bail!("a runner must be a Linux machine")
}
