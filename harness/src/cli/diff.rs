//! `diff` and `changes`: what differs between stored versions. They run no client.

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use semver::Version;

use super::Status;
use super::options::{self, Format, Selection};
use super::places::{PlaceLines, are_selected};
use crate::base::text::count;
use crate::present::report::history::{self as report, Compared, Questions};
use crate::present::report::places::{change_text, comparison_text};
use crate::spec::catalogue::Catalogue;
use crate::spec::client::{Target, Wanted};
use crate::store::history::{self, Finding};
use crate::store::places;
use crate::store::snapshot::{Rejudger, SnapshotHistory, Store};

/// Compare two stored versions of a client
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  whichwins diff claude@2.1.229 claude@pinned

Exit status: 0 nothing changed; 1 an answer changed; 2 there was nothing to compare.")]
pub struct Args {
    /// claude@2.1.229, claude@pinned, or claude@latest for the newest that is stored
    #[arg(value_name = "CLIENT@A")]
    before: String,
    #[arg(value_name = "CLIENT@B")]
    after: String,
    #[command(flatten)]
    selection: Selection,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    place_lines: PlaceLines,
}

/// List the changes in the stored history
#[derive(Debug, clap::Args)]
pub struct ChangesArgs {
    /// claude for its whole history, or claude@2.1.229 for what that version brought [default: all]
    #[arg(value_name = "CLIENT[@VERSION]")]
    targets: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    place_lines: PlaceLines,
    /// Print a Markdown section, for a pull request
    #[arg(long, conflicts_with = "format")]
    markdown: bool,
}

/// The version that a target names, which must have a snapshot.
fn stored_version(Target { client, wanted }: &Target, store: &Store, catalogue: &Catalogue) -> Result<Version> {
    let (id, stored) = (&client.id, store.versions(&client.id));
    let newest =
        stored.last().with_context(|| format!("no snapshot of {id} is stored in {}", store.folder.display()))?;
    match wanted {
        Wanted::Installed => bail!("name a version, such as {id}@{newest}"),
        Wanted::Latest => Ok(newest.clone()),
        Wanted::Exactly(version) if stored.contains(version) => Ok(version.clone()),
        Wanted::Exactly(version) => {
            let at = stored.partition_point(|other| other < version);
            let near: Vec<_> = stored[at.saturating_sub(1)..].iter().take(2).map(ToString::to_string).collect();
            let (near, program) = (near.join(" and "), catalogue.program());
            bail!("{id}@{version} has no snapshot (nearest: {near}). `{program} observe {id}@{version}` makes one")
        }
    }
}

pub fn run(Args { before, after, selection, format, place_lines }: Args, catalogue: &Catalogue) -> Result<Status> {
    let (clients, store, selected) = (selection.clients()?, selection.store(catalogue)?, selection.filter()?);
    let (before, after) = (Target::parse(&before, &clients)?, Target::parse(&after, &clients)?);
    let client = after.client;
    ensure!(
        before.client.id == client.id,
        "diff compares two versions of one client: `show` sets clients side by side"
    );
    let scenarios = selection.unfiltered().scenarios(catalogue, &clients)?;
    let mut rejudger = Rejudger::new(client, &scenarios);
    let mut read = |target: &Target| {
        let version = stored_version(target, &store, catalogue)?;
        let mut snapshot = store.read(&client.id, &version)?.with_context(|| format!("{target} has no snapshot"))?;
        snapshot.scenarios.retain(|id, _| selected(id));
        snapshot.places.take_if(|_| !are_selected(&selection));
        rejudger.snapshot(snapshot)
    };
    let (old, new) = ([read(&before)?], read(&after)?);
    let compared = Compared {
        questions: Questions { client, scenarios: &scenarios },
        version: &new.version,
        comparisons: history::compare(&old, &new),
        inconclusive: vec![],
    };
    let place_change = places::compare(&old, &new);
    options::print(&match format {
        Format::Table => compared.text() + &comparison_text(&new, place_change.as_ref()),
        Format::Json => report::lines(compared.json().into_iter().chain(place_lines.json(&place_change))),
    })?;
    ensure!(compared.counts(), "nothing was compared: the two snapshots have no selected layout in common");
    Ok(if compared.with(Finding::Changed).is_empty() { Status::Done } else { Status::Differs })
}

pub fn changes(
    ChangesArgs { targets, selection, format, place_lines, markdown }: ChangesArgs,
    catalogue: &Catalogue,
) -> Result<Status> {
    let (clients, store, selected) = (selection.clients()?, selection.store(catalogue)?, selection.filter()?);
    let scenarios = selection.unfiltered().scenarios(catalogue, &clients)?;
    let mut targets: Vec<Target> = targets.iter().map(|name| Target::parse(name, &clients)).collect::<Result<_>>()?;
    if targets.is_empty() {
        let stored = clients.all().filter(|client| !store.versions(&client.id).is_empty());
        targets.extend(stored.map(|client| Target { client, wanted: Wanted::Installed }));
    }
    ensure!(!targets.is_empty(), "no snapshot is stored in {}", store.folder.display());
    let section = |target: &Target| {
        let client = target.client;
        let only =
            (target.wanted != Wanted::Installed).then(|| stored_version(target, &store, catalogue)).transpose()?;
        let mut stored = SnapshotHistory::new(&store, client, only.as_ref()).read_all(&scenarios)?;
        for snapshot in &mut stored {
            snapshot.scenarios.retain(|id, _| selected(id));
            snapshot.places.take_if(|_| !are_selected(&selection));
        }
        let mut place_changes = places::changes(&stored);
        place_changes.retain(|change| only.as_ref().is_none_or(|only| change.first_new == only));
        let mut changes = history::changes(&stored);
        changes.retain(|change| only.as_ref().is_none_or(|only| change.first_new.version == only));
        let questions = Questions { client, scenarios: &scenarios };
        Ok(match (format, stored.split_last().filter(|_| only.is_some())) {
            (Format::Json, _) => report::lines(
                changes.iter().map(|change| questions.json(change)).chain(place_lines.json(&place_changes)),
            ),
            (_, Some((new, older))) => {
                let comparisons = history::compare(older, new);
                Compared { questions, version: &new.version, comparisons, inconclusive: vec![] }.text()
                    + &comparison_text(new, places::compare(older, new).as_ref())
            }
            _ => {
                let of_answers = questions.changes_of_answers(&stored);
                let mut text = questions.text(&of_answers, |_| String::new());
                if of_answers.is_empty() && place_changes.is_empty() {
                    let versions = count(stored.len(), "stored version", "stored versions");
                    text += &format!("{}: no change among {versions}\n", client.id);
                }
                if changes.iter().any(|change| !questions.answer_changed(change)) {
                    text += "\n  Some versions also differ in detail: `--format json` lists every difference.\n";
                }
                text.extend(place_changes.iter().map(|change| format!("\n{}", change_text(change))));
                text
            }
        })
    };
    let sections: Vec<String> =
        targets.par_iter().map(section).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
    let text = sections.join(if format == Format::Json { "" } else { "\n" });
    options::print(&if markdown { report::markdown("What changed", &text) } else { text })?;
    Ok(Status::Done)
}
