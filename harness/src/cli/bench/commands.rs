//! The commands that run no client, on the catalogue and on ten times it.

use std::path::Path;

use anyhow::Result;

use super::timing::{median_time, milliseconds, ratio, write};
use crate::base::text;
use crate::cli::options::Selection;
use crate::present::report::table;
use crate::spec::client::Clients;
use crate::spec::scenario::Scenario;
use crate::store::snapshot::Store;

/// Each size of the catalogue as a multiple of today's, and how often each command is run on it.
const SIZES: [(usize, usize); 2] = [(1, 5), (10, 1)];

/// The ids of `times` copies. The first keeps its own, since other files refer to it.
fn copies(id: &str, times: usize) -> impl Iterator<Item = String> {
    (0..times).map(move |copy| if copy == 0 { id.to_owned() } else { format!("{id}-copy-{copy}") })
}

/// Writes `scenarios/` and `snapshots/` with each question `times` over.
fn multiply(folder: &Path, scenarios: &[Scenario], store: &Store, times: usize) -> Result<()> {
    let write = |name: String, text: &str| write(&folder.join(name), text);
    for scenario in scenarios {
        copies(&scenario.id, times).try_for_each(|id| write(format!("scenarios/{id}.toml"), &scenario.input.text))?;
    }
    for client in store.clients() {
        for version in store.versions(&client) {
            let Some(mut snapshot) = store.read(&client, &version)? else { continue };
            let entries = snapshot.scenarios.iter();
            snapshot.scenarios =
                entries.flat_map(|(id, entry)| copies(id, times).map(|id| (id, entry.clone()))).collect();
            write(format!("snapshots/{client}/{version}.json"), &snapshot.render())?;
        }
    }
    Ok(())
}

fn command_lines(selection: &Selection, scenarios: &[Scenario], clients: &Clients, store: &Store) -> Vec<Vec<String>> {
    let middle = &scenarios[scenarios.len() / 2];
    let topic = middle.mechanism.to_string();
    let stored = Vec::from_iter(clients.ids().into_iter().filter(|client| !store.versions(client).is_empty()));
    let is_traced = |client: &&&str| {
        let newest = store.versions(client).pop().and_then(|version| store.read(client, &version).ok()?);
        newest.is_some_and(|snapshot| snapshot.places.is_some())
    };
    let releases = stored.iter().find_map(|client| match &store.versions(client)[..] {
        [first, .., last] => Some([first, last].map(|version| format!("{client}@{version}"))),
        _ => None,
    });

    let mut lines = vec![vec!["--help"]];
    lines.extend(stored.iter().find(is_traced).map(|client| vec!["where", client]));
    lines.extend([vec!["show", &middle.id], vec!["show", &middle.question]]);
    lines.extend(stored.first().map(|client| vec!["show", &topic, client]));
    lines.extend([vec!["show", &topic], vec!["show"]]);
    lines.extend(releases.iter().map(|[before, after]| vec!["diff", before, after]));
    lines.extend([vec!["changes"], vec!["rejudge"]]);
    // The built-in claims are about the built-in scenarios.
    if selection.scenarios.is_empty() {
        lines.extend([vec!["claims"], vec!["publish", "--out=site"]]);
    }
    lines.into_iter().map(|words| words.into_iter().map(Into::into).collect()).collect()
}

pub(super) fn time(selection: &Selection, scenarios: &[Scenario], store: &Store) -> Result<String> {
    let lines = command_lines(selection, scenarios, &selection.clients()?, store);
    let is_built_in = selection.scenarios.is_empty() && selection.snapshots.is_none();
    let (mut header, mut times) = (vec!["Command".to_owned()], vec![Vec::new(); lines.len()]);
    for (size, runs) in SIZES {
        let folder = tempfile::tempdir()?;
        multiply(folder.path(), scenarios, store, size)?;
        header.push(text::count(scenarios.len() * size, "question", "questions"));
        for (words, times) in lines.iter().zip(&mut times) {
            let mut words = words.clone();
            // The built-in table is timed as users have it, except by the one command that would write to it.
            if size > 1 || !is_built_in || words[0] == "rejudge" {
                words.push("--snapshots=snapshots".into());
                words.extend((words[0] != "where").then(|| "--scenarios=scenarios".into()));
            }
            times.push(median_time(runs, folder.path(), &words, selection)?);
        }
    }
    header.push("Ratio".into());
    let row = |(words, times): (&Vec<String>, Vec<_>)| {
        vec![text::shell_words(words), milliseconds(times[0]), milliseconds(times[1]), ratio(times[1], times[0])]
    };
    Ok(table::render(&header, lines.iter().zip(times).map(row), &[]))
}
