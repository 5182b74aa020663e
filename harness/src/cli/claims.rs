//! `claims`: what is said about the clients, against the stored answers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::Status;
use super::options::{self, Format, Selection};
use crate::base::text::one_line;
use crate::present::report::claims::{self as report, Tested};
use crate::present::report::history::lines;
use crate::spec::catalogue::Catalogue;
use crate::store::claims::{self, Claim, Digests};
use crate::store::snapshot::SnapshotHistory;

/// Say which claims of articles and vendors hold, from the stored answers
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  whichwins claims --failing          those that do not hold, or no longer do
  whichwins claims codex untrusted    those about one client and one word")]
pub struct Args {
    /// A client, or part of a claim's text, id, source or scenario. All must match
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// A file of claims or a folder of them, in place of the built-in set (repeatable)
    #[arg(long, value_name = "PATH")]
    claims: Vec<PathBuf>,
    /// Only those that do not hold on their own version, or on the newest
    #[arg(long)]
    failing: bool,
    #[command(flatten)]
    selection: Selection,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn mentions(claim: &Claim, word: &str) -> bool {
    let texts = [&claim.id, &claim.says].into_iter().chain(claim.source.iter().map(|source| &source.title));
    texts
        .chain(claim.expect.keys())
        .chain(&claim.clients)
        .any(|text| text.to_lowercase().contains(&word.to_lowercase()))
}

pub fn run(Args { words, claims: paths, failing, selection, format }: Args, catalogue: &Catalogue) -> Result<Status> {
    let (clients, store, wanted) = (selection.clients()?, selection.store(catalogue)?, selection.filter()?);
    let scenarios = selection.unfiltered().scenarios(catalogue, &clients)?;
    let mut claims = if paths.is_empty() { claims::built_in(catalogue)? } else { claims::from_paths(&paths)? };
    if !paths.is_empty() {
        claims::check(&claims, &scenarios, &clients.ids())?;
    }
    let (named, others): (Vec<&String>, Vec<_>) = words.iter().partition(|word| clients.ids().contains(&word.as_str()));
    for claim in &mut claims {
        claim.clients.retain(|client| named.is_empty() || named.contains(&client));
    }
    claims.retain(|claim| {
        let selected = selection.only.is_empty() || claim.expect.keys().any(|id| wanted(id));
        selected && !claim.clients.is_empty() && others.iter().all(|word| mentions(claim, word))
    });
    ensure!(!claims.is_empty(), "no claim matches `{}`", one_line(&words.join(" ")));

    let about = Vec::from_iter(clients.all().filter(|client| claims.iter().any(|claim| claim.is_about(&client.id))));
    let stored = about
        .par_iter()
        .map(|client| {
            let digests = claims::digests(&claims, &scenarios, client)?;
            let claimed =
                Vec::from_iter(scenarios.iter().filter(|scenario| digests.contains_key(&scenario.id)).cloned());
            Ok((&client.id, (SnapshotHistory::new(&store, client, None).read_all(&claimed)?, digests)))
        })
        .collect::<Vec<_>>();
    let stored: BTreeMap<_, _> = stored.into_iter().collect::<Result<_>>()?;
    let (nothing, mut tested) = ((Vec::new(), Digests::new()), Vec::<Tested>::new());
    for claim in &claims {
        let mut records = Vec::new();
        for client in &claim.clients {
            let (snapshots, digests) = stored.get(client).unwrap_or(&nothing);
            let record = claim.record(client, snapshots, digests);
            let mut judgements = std::iter::once(&record.judgement).chain(record.latest().map(|(_, latest)| latest));
            if !failing || judgements.any(|judgement| judgement.status == claims::Status::DoesNotHold) {
                records.push((client.as_str(), record));
            }
        }
        tested.extend((!records.is_empty()).then_some((claim, records)));
    }
    let answer = |client: &str, version: &_, id: &str| {
        let (_, (snapshots, _)) = stored.iter().find(|(stored, _)| **stored == client)?;
        Some(&snapshots.iter().find(|snapshot| snapshot.version == *version)?.scenarios.get(id)?.answer)
    };
    options::print(&match format {
        Format::Table => report::text(&tested, &scenarios, &answer),
        Format::Json => lines(report::json(&tested)),
    })?;
    Ok(Status::Done)
}
