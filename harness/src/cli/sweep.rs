//! `sweep`: observe the releases that have no snapshot yet.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result, ensure};
use semver::Version;
use serde_json::json;

use super::Status;
use super::options::{self, Format, Launching, Selection};
use super::places;
use super::release_runner::ReleaseRunner;
use crate::base::text::count;
use crate::runner::install::Install;
use crate::runner::install::releases::{self, Release};
use crate::runner::trace;
use crate::spec::catalogue::Catalogue;
use crate::spec::client::Client;
use crate::store::snapshot::Store;

/// Observe the releases that have no snapshot yet. Run it again to resume
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  whichwins sweep claude --since 2.1.340        every release from that one on
  whichwins sweep --since 2026-01 --monthly     one release a month of every client
  whichwins sweep --list                        what has come out since the newest snapshots")]
pub struct Args {
    /// [default: every terminal client]
    #[arg(value_name = "CLIENT")]
    clients: Vec<String>,
    /// The first release, or a month such as 2026-01 [default: the newest that is stored]
    #[arg(long, value_name = "VERSION")]
    since: Option<Bound>,
    /// The last release or month [default: the release tagged `latest`]
    #[arg(long, value_name = "VERSION")]
    until: Option<Bound>,
    /// Only one release a month: one that is already stored, or else the month's first
    #[arg(long)]
    monthly: bool,
    /// Name the releases, and run nothing
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    launching: Launching,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Debug, Clone)]
enum Bound {
    Version(Version),
    Month(String),
}

impl FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_month = regex::Regex::new("^[0-9]{4}-(0[1-9]|1[0-2])$").is_ok_and(|month| month.is_match(text));
        let version =
            || text.parse().map(Self::Version).map_err(|_| "write a version such as 1.2.3, or a month such as 2026-01");
        if is_month { Ok(Self::Month(text.into())) } else { version() }
    }
}

impl Bound {
    /// Whether a release comes before this bound, at it or after it.
    fn place(&self, release: &Release) -> Result<std::cmp::Ordering> {
        Ok(match self {
            Self::Version(version) => release.version.cmp(version),
            Self::Month(bound) => month(release)?.cmp(bound),
        })
    }
}

fn month(release: &Release) -> Result<&str> {
    release
        .month()
        .with_context(|| format!("the registry gives no date for {}: choose releases by version", release.version))
}

/// A release, and the questions that it has yet to answer.
type Job = (Release, Vec<usize>);

/// The empty file that marks a release which a sweep could not finish. Without it, the next sweep would
/// pass that release over as soon as a newer one is stored.
fn retry_marker(store: &Store, client: &Client, version: &Version) -> PathBuf {
    store.folder.join(".retry").join(format!("{}@{version}", client.id))
}

fn jobs(args: &Args, release_runner: &ReleaseRunner, store: &Store) -> Result<Vec<Job>> {
    let (client, id) = (release_runner.client, &release_runner.client.id);
    let since = args.since.clone().or_else(|| store.versions(id).pop().map(Bound::Version));
    let since = since.with_context(|| format!("no snapshot of {id} is stored: say where to start with --since"))?;
    // A version above the `latest` tag was withdrawn or is not out yet, and must not head the table.
    let until = args.until.clone().or_else(|| releases::latest(client).ok().map(Bound::Version));
    let mut jobs = Vec::new();
    for release in releases::stable(client)? {
        let too_new = until.as_ref().map(|until| until.place(&release)).transpose()?.is_some_and(|place| place.is_gt());
        let is_retried = args.since.is_none() && retry_marker(store, client, &release.version).exists();
        if (since.place(&release)?.is_ge() || is_retried) && !too_new {
            let open = release_runner.open(&release.version)?;
            jobs.push((release, open));
        }
    }
    ensure!(!jobs.is_empty() || args.since.is_none(), "{id} has no stable release in that range");
    if args.monthly {
        let mut months = BTreeMap::<String, Vec<Job>>::new();
        for job in jobs {
            months.entry(month(&job.0)?.into()).or_default().push(job);
        }
        jobs = months.into_values().filter_map(|jobs| jobs.into_iter().min_by_key(|(_, open)| open.len())).collect();
    }
    jobs.retain(|(_, open)| !open.is_empty());
    Ok(jobs)
}

pub fn run(args: Args, catalogue: &Catalogue) -> Result<Status> {
    let selection = &args.selection;
    ensure!(
        args.list || selection.stores(),
        "a sweep of your own scenarios needs --snapshots DIR to store its answers in"
    );
    let (clients, store) = (selection.clients()?, selection.store(catalogue)?);
    let scenarios = selection.scenarios(catalogue, &clients)?;
    let mut chosen: Vec<&Client> = args.clients.iter().map(|id| clients.get(id)).collect::<Result<_>>()?;
    if chosen.is_empty() {
        let asked =
            |client: &&Client| !client.is_editor() && scenarios.iter().any(|scenario| client.is_asked(scenario));
        let all: Vec<&Client> =
            if clients.own().is_empty() { clients.all().collect() } else { clients.own().iter().collect() };
        chosen.extend(all.into_iter().filter(|client| client.package.is_some()).filter(asked));
    }
    ensure!(!chosen.is_empty(), "no selected scenario applies to a client that is published on npm or PyPI");
    let by_version = [&args.since, &args.until].iter().any(|bound| matches!(bound, Some(Bound::Version(_))));
    ensure!(
        chosen.len() == 1 || !by_version,
        "a version belongs to one client: name it, or give a month such as 2026-01"
    );

    let release_runners: Vec<ReleaseRunner> = chosen
        .iter()
        .map(|client| ReleaseRunner::new(client, &scenarios, selection, catalogue))
        .collect::<Result<_>>()?;
    let mut work = Vec::new();
    for release_runner in &release_runners {
        work.extend(jobs(&args, release_runner, &store)?.into_iter().map(|job| (release_runner, job)));
    }
    crate::note!("{} to observe", count(work.len(), "release", "releases"));
    if args.list {
        let line = |(release_runner, (Release { version, date }, _)): &(&ReleaseRunner, Job)| match args.format {
            Format::Table => format!("{}\n", release_runner.target(version)),
            Format::Json => {
                format!("{}\n", json!({"client": release_runner.client.id, "version": version, "date": date}))
            }
        };
        return options::print(&work.iter().map(line).collect::<String>()).map(|()| Status::Done);
    }
    if work.is_empty() {
        return Ok(Status::Done);
    }
    let unfinished = observe(&work, &args, &store)?;
    ensure!(unfinished.is_empty(), "not fully observed, and tried again by the next sweep: {}", unfinished.join(", "));
    crate::note!("`{} changes` lists what changed", catalogue.program());
    Ok(Status::Done)
}

/// Whether a release is stored, and not yet traced in today's way. One that could not be run must not get a snapshot.
fn lacks_places(store: &Store, install: &Install) -> Result<bool> {
    let Some(stored) = store.read(&install.client.id, &install.version)? else { return Ok(false) };
    Ok(stored.places.map(|places| places.digest) != Some(trace::digest(install.client)?))
}

/// Stores each release as it ends, while the next is fetched. Returns those that are left unfinished.
fn observe(work: &[(&ReleaseRunner, Job)], args: &Args, store: &Store) -> Result<Vec<String>> {
    let (runner, format) = (&args.launching.runner()?, args.format);
    let tracer = places::are_selected(&args.selection).then(|| places::optional_tracer(runner)).flatten();
    std::thread::scope(|scope| {
        // With no room in the channel, the fetcher stays one release ahead.
        let (sender, installs) = sync_channel(0);
        let targets: Vec<_> =
            work.iter().map(|(release_runner, (release, _))| release_runner.target(&release.version)).collect();
        scope
            .spawn(move || targets.iter().all(|target| sender.send(Install::prepare(target, &runner.sandbox)).is_ok()));

        let mut unfinished = Vec::new();
        for ((release_runner, (release, open)), install) in work.iter().zip(installs) {
            let target = release_runner.target(&release.version);
            // Written first, so that it is also there if this run is killed.
            let marker = retry_marker(store, release_runner.client, &release.version);
            let was_marked = marker.exists();
            let marked = fs::create_dir_all(marker.with_file_name("")).and_then(|()| fs::write(&marker, ""));
            marked.with_context(|| format!("cannot write {}", marker.display()))?;
            let Ok(install) = install.inspect_err(|error| crate::note!("skipping {target}: {error:#}")) else {
                crate::runner::remote::check()?;
                unfinished.push(target.to_string());
                continue;
            };
            let report = release_runner.ask(runner, &install, open)?;
            let needs_trace = tracer.is_some() && lacks_places(store, &install)?;
            if let Some(found) = places::try_tracing(tracer.as_ref().filter(|_| needs_trace), &install) {
                places::save(store, &install, found)?;
            }
            crate::base::interrupt::finish();
            let cells = report.cells();
            let answered = cells.iter().filter(|cell| cell.result.is_ok()).count();
            options::print(&match format {
                Format::Table => {
                    format!("{target}: {answered} of {} answered\n", count(cells.len(), "question", "questions"))
                }
                Format::Json => format.cells(&cells, &[]),
            })?;
            if !report.all_conclusive {
                unfinished.push(target.to_string());
            } else if !was_marked || args.selection.only.is_empty() {
                // Another sweep may have removed it already.
                let _ = fs::remove_file(&marker);
            }
        }
        Ok(unfinished)
    })
}
