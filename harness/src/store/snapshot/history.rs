//! One client's snapshots, read only as far as they are needed, and judged by today's judge.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use semver::Version;

use super::file::SnapshotFile;
use super::{Entry, Rejudger, Snapshot, Store};
use crate::layout::version_ranges;
use crate::spec::client::Client;
use crate::spec::scenario::Scenario;

/// What the table can say about one question on one client.
#[derive(Debug)]
pub enum CellStatus {
    /// The answer of the newest version that ran today's layout.
    Measured {
        version: Version,
        entry: Box<Entry>,
    },
    /// Only other layouts have been run, last on this version.
    Edited(Version),
    Unmeasured,
}

pub struct SnapshotHistory<'a> {
    store: &'a Store,
    client: &'a Client,
    /// Newest first.
    files: Vec<(Version, OnceLock<Result<SnapshotFile>>)>,
}

impl<'a> SnapshotHistory<'a> {
    /// The stored versions that are not newer than `limit`.
    pub fn new(store: &'a Store, client: &'a Client, limit: Option<&Version>) -> Self {
        let versions = store.versions(&client.id).into_iter().rev();
        let versions = versions.filter(|found| limit.is_none_or(|newest| found <= newest));
        Self { store, client, files: versions.map(|version| (version, OnceLock::new())).collect() }
    }

    fn unreadable(&self, version: &Version) -> String {
        format!("cannot read the snapshot {}", self.store.path(&self.client.id, version).display())
    }

    /// Newest first. Each is read when the iterator first gets to it.
    fn files(&self) -> impl DoubleEndedIterator<Item = Result<&SnapshotFile>> {
        self.files.iter().map(|(version, cell)| {
            let read = || self.store.read_file(&self.client.id, version)?.with_context(|| self.unreadable(version));
            cell.get_or_init(read).as_ref().map_err(|error| anyhow!("{error:#}"))
        })
    }

    /// Reads the newest snapshot now, so that several clients' snapshots can be read side by side.
    pub fn load_newest(&self) -> Result<()> {
        self.files().next().transpose().map(drop)
    }

    /// Every snapshot, oldest first. Most entries repeat those of the version before, and are judged once.
    /// An entry whose scenario is not given stays as it was stored.
    pub fn read_all(&self, scenarios: &[Scenario]) -> Result<Vec<Snapshot>> {
        let mut rejudger = Rejudger::new(self.client, scenarios);
        let (mut judged, mut snapshots) = (HashMap::<_, Entry>::new(), Vec::new());
        for file in self.files().rev() {
            let file = file?;
            let (mut entries, ranges) = (BTreeMap::new(), version_ranges(self.client, &file.version));
            for (id, text) in &file.scenarios {
                let key = (id, text.get(), ranges.clone());
                if !judged.contains_key(&key) {
                    let entry = file.entry(id, text).with_context(|| self.unreadable(&file.version))?;
                    judged.insert(key.clone(), rejudger.entry(id, &file.version, entry)?);
                }
                entries.insert(id.clone(), judged[&key].clone());
            }
            snapshots.push(file.with_entries(entries));
        }
        Ok(snapshots)
    }

    pub fn status(&self, scenario: &Scenario) -> Result<CellStatus> {
        let (id, mut rejudger) = (&scenario.id, Rejudger::new(self.client, [scenario]));
        let mut newest_stale = None;
        for file in self.files() {
            let file = file?;
            let Some(text) = file.scenarios.get(id) else { continue };
            let entry = file.entry(id, text).with_context(|| self.unreadable(&file.version))?;
            let entry = rejudger.entry(id, &file.version, entry)?;
            if rejudger.digest(id).is_some_and(|digest| digest == entry.digest) {
                return Ok(CellStatus::Measured { version: file.version.clone(), entry: Box::new(entry) });
            }
            newest_stale.get_or_insert_with(|| file.version.clone());
        }
        Ok(newest_stale.map_or(CellStatus::Unmeasured, CellStatus::Edited))
    }
}
