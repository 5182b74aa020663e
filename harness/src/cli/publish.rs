//! `publish`: write the site, `table.md`, `table.json` and its schema.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use http::Uri;
use jiff::Timestamp;
use jiff::tz::Offset;
use rayon::prelude::*;

use super::Status;
use super::options::{self, Selection};
use crate::base::text::count;
use crate::present::site::{self, Settings, Site};
use crate::present::table::{Column, Table};
use crate::spec::catalogue::Catalogue;
use crate::spec::client::{Client, Clients};
use crate::store::claims::{self, Claim};
use crate::store::snapshot::SnapshotHistory;

/// Write the table as a static site, with table.md and table.json
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  whichwins publish --out site
  whichwins publish --out site --base-url https://example.org/table
  whichwins publish --out site --scenarios team/scenarios --snapshots team/snapshots")]
pub struct Args {
    /// The folder to write to. Files that publish did not write are left alone
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A file of claims or a folder of them, in place of the built-in set (repeatable)
    #[arg(long, value_name = "PATH")]
    claims: Vec<PathBuf>,
    /// Also refresh the rows between the `whichwins rows` comments of this Markdown file
    #[arg(long, value_name = "FILE")]
    rows_in: Option<PathBuf>,
    /// The URL at which the site will be served. The feeds then have absolute links, and ids that are yours alone
    #[arg(long, value_name = "URL", value_parser = web_url)]
    base_url: Option<String>,
    /// The git repository from which each page tells its readers to install whichwins
    #[arg(long, value_name = "URL", value_parser = web_url)]
    source_url: Option<String>,
    /// The time that the feeds give to a change whose release has no recorded date [default: the start of today, UTC]
    #[arg(long, value_name = "TIME", value_parser = time)]
    updated: Option<Timestamp>,
    #[command(flatten)]
    selection: Selection,
}

fn time(text: &str) -> Result<Timestamp> {
    text.parse().ok().context("write it like 2026-03-31T12:00:00Z")
}

/// An http or https URL to which a path can be added, with no slash at its end.
fn web_url(text: &str) -> Result<String> {
    let is_web = |uri: Uri| {
        matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(|host| !host.is_empty())
    };
    // A user name or password would be published on every page.
    let is_plain = text.is_ascii() && !text.contains(['?', '#', '@']);
    ensure!(
        is_plain && text.parse().is_ok_and(is_web),
        "write it like https://example.org/table, with no `?`, `#` or `@`"
    );
    Ok(text.trim_end_matches('/').into())
}

/// A path for a command that the pages show. It must reveal nothing about the machine that published them.
fn public(path: &Path) -> PathBuf {
    let inside = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    let name = || path.file_name().map_or(Path::new("."), Path::new);
    if path.is_relative() { path } else { inside.filter(|path| *path != "").unwrap_or_else(name) }.to_owned()
}

/// The built-in claims are about the built-in scenarios, so a table of a team's own scenarios leaves them out.
fn chosen_claims(
    paths: &[PathBuf],
    selection: &Selection,
    catalogue: &Catalogue,
    clients: &Clients,
) -> Result<Vec<Claim>> {
    let mut chosen = claims::from_paths(paths)?;
    if !paths.is_empty() {
        claims::check(&chosen, &selection.unfiltered().scenarios(catalogue, clients)?, &clients.ids())?;
    } else if selection.scenarios.is_empty() {
        chosen = claims::built_in(catalogue)?;
    }
    let wanted = selection.filter()?;
    chosen.retain(|claim| {
        selection.only.is_empty() || (!claim.expect.is_empty() && claim.expect.keys().all(|id| wanted(id)))
    });
    Ok(chosen)
}

pub fn run(args: Args, catalogue: &Catalogue) -> Result<Status> {
    let Args { out, claims, rows_in, base_url, source_url, updated, selection } = args;
    let (clients, store) = (selection.clients()?, selection.store(catalogue)?);
    let scenarios = selection.scenarios(catalogue, &clients)?;
    let claims = chosen_claims(&claims, &selection, catalogue, &clients)?;
    let stored = store.clients();
    for id in &stored {
        clients.get(id).with_context(|| format!("the snapshots of `{id}` need its description: give --client-file"))?;
    }
    let asked =
        |client: &&Client| stored.contains(&client.id) && scenarios.iter().any(|scenario| client.is_asked(scenario));
    let shown: Vec<_> = clients.all().filter(asked).collect();
    let columns = shown
        .par_iter()
        .map(|&client| {
            Ok(Column { client, snapshots: SnapshotHistory::new(&store, client, None).read_all(&scenarios)? })
        })
        .collect::<Vec<_>>();
    let columns: Vec<Column> = columns.into_iter().collect::<Result<_>>()?;
    let table = Table::new(&scenarios, &columns, &claims)?;

    let cells = || table.rows.iter().flat_map(|row| &row.cells);
    let program = catalogue.program();
    ensure!(
        cells().any(|cell| cell.current().is_some()),
        "{} holds no answer to these scenarios as they are now: run `{program} observe` first",
        store.folder.display()
    );
    let paths = |paths: &[PathBuf]| paths.iter().map(|path| public(path)).collect();
    let own = Selection {
        scenarios: paths(&selection.scenarios),
        client_file: paths(&selection.client_file),
        ..Selection::default()
    };
    let today = Offset::UTC.to_timestamp(Offset::UTC.to_datetime(Timestamp::now()).start_of_day())?;
    let settings = Settings { observe_options: own.words(), base_url, source_url, undated: updated.unwrap_or(today) };
    let files = Site::new(&table, settings).files()?;
    let rows = rows_in.map(|path| site::refreshed(&table, &path).map(|text| (path, text))).transpose()?;
    site::write(&out, &files)?;
    if let Some((path, text)) = rows {
        site::replace(&path, &text)?;
    }

    let missing = cells().filter(|cell| cell.current().is_none()).count();
    if missing > 0 {
        crate::note!(
            "{} shown as not measured: `{program} observe` fills them",
            count(missing, "cell is", "cells are")
        );
    }
    let undated = cells().flat_map(|cell| &cell.changes).filter(|change| change.released.is_none()).count();
    if undated > 0 && updated.is_none() {
        crate::note!(
            "{} no release date, so the feeds use today's: `--updated TIME` sets another",
            count(undated, "change has", "changes have")
        );
    }
    let (questions, clients) =
        (count(table.rows.len(), "question", "questions"), count(columns.len(), "client", "clients"));
    options::print(&format!("{questions} on {clients}: {}\n", out.join("index.html").display()))?;
    Ok(Status::Done)
}
