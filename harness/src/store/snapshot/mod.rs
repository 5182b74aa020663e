//! `snapshots/CLIENT/VERSION.json`: what one release of one client was seen to do.

mod entry;
mod file;
pub mod format_1;
mod history;
mod observed;
mod rejudge;
mod store;

use std::collections::BTreeMap;

use anyhow::Result;
use semver::Version;

pub use entry::Entry;
pub use file::FORMAT;
pub use history::{CellStatus, SnapshotHistory};
pub use observed::{Observed, StoredLaunch};
pub use rejudge::Rejudger;
pub use store::Store;

use super::places::Places;
use file::SnapshotFile;

#[derive(Debug, Clone, PartialEq)]
pub struct Snapshot {
    pub client: String,
    pub version: Version,
    pub platform: String,
    /// The day on which the registry says that the release was published, as YYYY-MM-DD.
    pub released: Option<String>,
    /// Where the release looks for config, if it was traced.
    pub places: Option<Places>,
    pub scenarios: BTreeMap<String, Entry>,
}

/// Such as `linux-x86_64`.
pub fn platform() -> String {
    crate::base::platform::name()
}

impl Snapshot {
    pub fn new(client: &str, version: &Version) -> Self {
        let (client, version) = (client.to_owned(), version.clone());
        Self { client, version, platform: platform(), released: None, places: None, scenarios: BTreeMap::new() }
    }

    /// A file of any released format, with its verdicts as they were stored.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        SnapshotFile::parse(bytes)?.to_snapshot()
    }

    /// The text of the file, in today's format.
    pub fn render(&self) -> String {
        SnapshotFile::of(self).render()
    }
}
