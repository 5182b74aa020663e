//! `bisect`: the releases at which answers changed.

use anyhow::{Context, Result, bail, ensure};
use semver::Version;
use serde_json::json;

use super::Status;
use super::options::{self, Format, Launching, Selection};
use super::release_runner::ReleaseRunner;
use crate::base::text::count;
use crate::present::report::history as report;
use crate::runner::Runner;
use crate::runner::install::{Install, releases};
use crate::spec::catalogue::Catalogue;
use crate::spec::client::{Target, Wanted};
use crate::store::history::{self, Change, Edge, Known, Side};
use crate::store::snapshot::Entry;

/// Find the releases at which answers changed between two versions
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  whichwins bisect claude@2.1.229 claude@latest --only 'mcp/*'
  whichwins bisect codex@0.147.0 codex@pinned --scenarios bug.toml")]
pub struct Args {
    /// claude@2.1.229, claude@pinned or claude@latest
    #[arg(value_name = "CLIENT@A")]
    from: String,
    #[arg(value_name = "CLIENT@B")]
    to: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    launching: Launching,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn version(Target { client, wanted }: &Target) -> Result<Version> {
    match wanted {
        Wanted::Exactly(version) => Ok(version.clone()),
        Wanted::Latest => releases::latest(client),
        Wanted::Installed => bail!("name a release, such as {0}@1.2.3 or {0}@latest", client.id),
    }
}

/// The two ends and the stable releases between them, oldest first.
fn range(from: &Target, to: &Target) -> Result<Vec<Version>> {
    ensure!(from.client.id == to.client.id, "bisect needs two releases of one client");
    let mut ends = [version(from)?, version(to)?];
    ends.sort();
    let [oldest, newest] = ends;
    ensure!(oldest != newest, "both ends are {oldest}: name two releases");
    let all = releases::stable(from.client)?.into_iter().map(|release| release.version);
    let between: Vec<Version> = all.filter(|version| oldest < *version && *version < newest).collect();
    Ok([vec![oldest], between, vec![newest]].concat())
}

fn settled(entry: Option<Entry>) -> Option<Entry> {
    entry.filter(|entry| history::is_settled(&entry.answer))
}

/// Puts questions to releases, and counts the installs.
struct Bisector<'a> {
    releases: &'a ReleaseRunner<'a>,
    runner: Runner,
    installs: usize,
}

impl<'a> Bisector<'a> {
    fn install(&mut self, version: &Version) -> Result<Install<'a>> {
        self.installs += 1;
        Install::prepare(&self.releases.target(version), &self.runner.sandbox)
    }

    /// An entry for each question, or none where its run could not be judged.
    fn ask(&self, install: &Install<'a>, questions: &[usize]) -> Result<Vec<Option<Entry>>> {
        crate::note!(
            "asking {}@{} {}",
            install.client.id,
            install.version,
            count(questions.len(), "question", "questions")
        );
        let report = self.releases.ask(&self.runner, install, questions)?;
        let entry =
            |&question: &usize| report.results[0].1.rows.get(&self.releases.plans[question].scenario.id)?.clone().ok();
        Ok(questions.iter().map(entry).collect())
    }

    /// What the store holds for the range, and every answer of the two ends. The flag says whether
    /// all of those could be judged.
    fn start(&mut self, versions: &[Version]) -> Result<(Vec<Known<Entry>>, bool)> {
        let (mut known, mut all_conclusive) = (vec![Known::new(); self.releases.plans.len()], true);
        for (release, version) in versions.iter().enumerate() {
            let mut entries = self.releases.stored(version)?;
            let open: Vec<usize> = (0..entries.len()).filter(|&question| entries[question].is_none()).collect();
            if [0, versions.len() - 1].contains(&release) && !open.is_empty() {
                let target = self.releases.target(version);
                let install =
                    self.install(version).with_context(|| format!("cannot run {target}, an end of the range"))?;
                for (question, entry) in open.iter().zip(self.ask(&install, &open)?) {
                    all_conclusive &= entry.is_some();
                    entries[*question] = entry;
                }
            }
            for (known, entry) in known.iter_mut().zip(entries).filter(|(_, entry)| entry.is_some()) {
                known.insert(release, settled(entry));
            }
        }
        Ok((known, all_conclusive))
    }
}

pub fn run(Args { from, to, selection, launching, format }: Args, catalogue: &Catalogue) -> Result<Status> {
    let clients = selection.clients()?;
    let (from, to) = (Target::parse(&from, &clients)?, Target::parse(&to, &clients)?);
    let (client, scenarios) = (from.client, selection.scenarios(catalogue, &clients)?);
    let releases = ReleaseRunner::new(client, &scenarios, &selection, catalogue)?;
    let versions = range(&from, &to)?;
    let (oldest, newest) = (&versions[0], &versions[versions.len() - 1]);
    crate::note!("{} from {oldest} to {newest}", count(versions.len(), "release", "releases"));

    let mut bisector = Bisector { releases: &releases, runner: launching.runner()?, installs: 0 };
    let (mut known, all_conclusive) = bisector.start(&versions)?;
    for (plan, known) in releases.plans.iter().zip(&known) {
        if [0, versions.len() - 1].iter().any(|end| known.get(end).is_some_and(Option::is_none)) {
            crate::note!("{} varies from run to run at an end of the range, which is no change", plan.scenario.id);
        }
    }
    let same = |a: &Entry, b: &Entry| history::same(&a.answer, &b.answer);
    let edges = history::search(&mut known, same, |release, questions| match bisector.install(&versions[release]) {
        Ok(install) => bisector.ask(&install, questions).map(|entries| entries.into_iter().map(settled).collect()),
        Err(error) => {
            crate::runner::remote::check()?;
            crate::note!("skipping {}@{}: {error:#}", client.id, versions[release]);
            Ok(vec![None; questions.len()])
        }
    })?;

    let change = |edge: &Edge| {
        let side = |release: usize| {
            Some(Side { version: &versions[release], entry: known[edge.question][&release].as_ref()? })
        };
        let scenario = &releases.plans[edge.question].scenario.id;
        Some(Change { client: &client.id, scenario, last_old: side(edge.last_old)?, first_new: side(edge.first_new)? })
    };
    let changes: Vec<Change> = edges.iter().filter_map(change).collect();
    let untestable = |change: &Change| -> Vec<String> {
        let between =
            versions.iter().filter(|version| change.last_old.version < *version && *version < change.first_new.version);
        between.map(ToString::to_string).collect()
    };
    let questions = report::Questions { client, scenarios: &scenarios };
    let line = |change: &Change| {
        let mut line = questions.json(change);
        line["untestable"] = json!(untestable(change));
        line
    };
    let remark = |change: &Change| match untestable(change).join(", ") {
        skipped if skipped.is_empty() => ", the next release".into(),
        skipped => format!(", or in a release between that could not be tested: {skipped}"),
    };
    options::print(&match format {
        Format::Json => report::lines(changes.iter().map(line)),
        Format::Table if changes.is_empty() && all_conclusive => {
            format!("{}: no answer differs between {oldest} and {newest}\n", client.id)
        }
        Format::Table => questions.text(&changes, remark),
    })?;
    crate::note!(
        "{} in {}",
        count(changes.len(), "change", "changes"),
        count(bisector.installs, "install", "installs")
    );
    ensure!(all_conclusive, "not every question could be judged at both ends of the range");
    Ok(Status::Done)
}
