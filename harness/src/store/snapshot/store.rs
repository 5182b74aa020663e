//! Where snapshots are read from and written to.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use include_dir::Dir;
use semver::Version;

use super::file::SnapshotFile;
use super::{FORMAT, Snapshot, platform};
use crate::spec::catalogue::Catalogue;

/// The ending of the folder for a user's own description of a built-in client. No client's id has a dot.
const OWN: &str = ".own";

/// A folder of snapshots, laid over the snapshots that an installed binary carries.
pub struct Store {
    pub folder: PathBuf,
    embedded: Option<&'static Dir<'static>>,
    /// The built-in clients for which the user has given another description. What such a client answers may not be
    /// what the real client answers, so it is stored in a folder of its own.
    pub redescribed: BTreeSet<String>,
}

fn file_name(version: &Version) -> String {
    format!("{version}.json")
}

fn unreadable(path: &Path) -> String {
    format!("cannot read the snapshot {}", path.display())
}

fn parse(bytes: &[u8], path: &Path, client: &str, version: &Version) -> Result<SnapshotFile> {
    let file = SnapshotFile::parse(bytes).with_context(|| unreadable(path))?;
    let (its_client, its_version) = (&file.client, &file.version);
    ensure!(
        its_client == client && its_version == version,
        "{} holds {its_client}@{its_version}: give it that name",
        path.display()
    );
    Ok(file)
}

fn read_from_disk(path: &Path, client: &str, version: &Version) -> Result<Option<SnapshotFile>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => parse(&bytes.with_context(|| unreadable(path))?, path, client, version).map(Some),
    }
}

impl Store {
    /// `--snapshots DIR`, or else the catalogue's own.
    pub fn open(catalogue: &Catalogue, folder: Option<&Path>) -> Result<Self> {
        let (folder, embedded) = match (folder, catalogue) {
            (Some(folder), _) => (folder.to_owned(), None),
            (None, Catalogue::Checkout(root)) => (root.join("snapshots"), None),
            (None, Catalogue::Embedded { snapshots, .. }) => {
                (etcetera::choose_base_strategy()?.data_dir().join("whichwins/snapshots"), Some(*snapshots))
            }
        };
        ensure!(!folder.is_file(), "{} is a file, and snapshots need a folder", folder.display());
        Ok(Self { folder, embedded, redescribed: BTreeSet::new() })
    }

    /// The names in a folder of the store.
    fn names(&self, under: &str) -> BTreeSet<String> {
        let on_disk = fs::read_dir(self.folder.join(under)).into_iter().flatten().flatten().map(|entry| entry.path());
        let carried = self.embedded.and_then(|root| if under.is_empty() { Some(root) } else { root.get_dir(under) });
        let carried = carried.into_iter().flat_map(Dir::entries).map(|entry| entry.path().to_owned());
        on_disk.chain(carried).filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
    }

    /// The folders that hold a client's snapshots. The last is the folder that is written to.
    fn folders(&self, client: &str) -> Vec<String> {
        let own = self.redescribed.contains(client).then(|| format!("{client}{OWN}"));
        std::iter::once(client.to_owned()).chain(own).collect()
    }

    /// The clients that have a snapshot, sorted.
    pub fn clients(&self) -> Vec<String> {
        let ids = BTreeSet::from_iter(self.names("").iter().map(|name| name.trim_end_matches(OWN).to_owned()));
        ids.into_iter().filter(|client| !self.versions(client).is_empty()).collect()
    }

    /// The stored versions of a client, oldest first.
    pub fn versions(&self, client: &str) -> Vec<Version> {
        let names = self.folders(client).into_iter().flat_map(|folder| self.names(&folder));
        Vec::from_iter(BTreeSet::from_iter(names.filter_map(|name| name.strip_suffix(".json")?.parse().ok())))
    }

    /// The file that is written for a release.
    pub fn path(&self, client: &str, version: &Version) -> PathBuf {
        self.folder.join(self.folders(client).pop().unwrap_or_default()).join(file_name(version))
    }

    pub(super) fn read_file(&self, client: &str, version: &Version) -> Result<Option<SnapshotFile>> {
        let relative = Path::new(client).join(file_name(version));
        let carried = self.embedded.and_then(|root| root.get_file(&relative));
        let mut layers =
            Vec::from_iter(carried.map(|file| parse(file.contents(), &relative, client, version)).transpose()?);
        for folder in self.folders(client) {
            layers.extend(read_from_disk(&self.folder.join(folder).join(file_name(version)), client, version)?);
        }
        Ok(layers.into_iter().reduce(SnapshotFile::under))
    }

    /// A release's answers, with their verdicts as they were stored.
    pub fn read(&self, client: &str, version: &Version) -> Result<Option<Snapshot>> {
        let parse = |file: SnapshotFile| file.to_snapshot().with_context(|| unreadable(&self.path(client, version)));
        self.read_file(client, version)?.map(parse).transpose()
    }

    /// What the release's own file holds, and whether that file has today's format.
    fn read_for_writing(&self, client: &str, version: &Version) -> Result<(Snapshot, bool)> {
        let path = self.path(client, version);
        let Some(file) = read_from_disk(&path, client, version)? else {
            return Ok((Snapshot::new(client, version), true));
        };
        Ok((file.to_snapshot().with_context(|| unreadable(&path))?, file.format == FORMAT))
    }

    /// Fails if answers measured on this machine could not be stored for the release. It creates nothing.
    pub fn check_writable(&self, client: &str, version: &Version) -> Result<()> {
        let path = std::path::absolute(self.path(client, version))?;
        let nearest = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&path);
        tempfile::tempfile_in(nearest)
            .with_context(|| format!("cannot write {}", self.path(client, version).display()))?;
        self.check_platform(&self.read_for_writing(client, version)?.0)?;
        self.read(client, version).map(drop)
    }

    pub fn check_platform(&self, stored: &Snapshot) -> Result<()> {
        ensure!(
            stored.platform == platform(),
            "{} was measured on {}, and this is {}: store these answers elsewhere with --snapshots",
            self.path(&stored.client, &stored.version).display(),
            stored.platform,
            platform()
        );
        Ok(())
    }

    /// Lets `change` edit the release's file, under a lock. Returns whether the file changed.
    pub fn update(
        &self,
        client: &str,
        version: &Version,
        change: impl FnOnce(&mut Snapshot) -> Result<()>,
    ) -> Result<bool> {
        let path = self.path(client, version);
        let folder = path.with_file_name("");
        let unwritable = || format!("cannot write {}", path.display());
        fs::create_dir_all(&folder).with_context(unwritable)?;
        // Windows cannot lock a folder.
        let lock = if cfg!(windows) { File::create(folder.join(".lock")) } else { File::open(&folder) };
        let lock = lock.with_context(unwritable)?;
        lock.lock().with_context(unwritable)?;

        let (mut snapshot, has_todays_format) = self.read_for_writing(client, version)?;
        let before = snapshot.render();
        change(&mut snapshot)?;
        let after = snapshot.render();
        if after == before && has_todays_format
            || snapshot.scenarios.is_empty() && snapshot.places.is_none() && !path.exists()
        {
            return Ok(false);
        }
        replace(&path, &folder, &after).with_context(unwritable)?;
        Ok(true)
    }
}

/// Leaves the old file or the new file, whenever the process dies or the disk fills.
fn replace(path: &Path, folder: &Path, text: &str) -> Result<()> {
    const SCRATCH: &str = ".partial";
    // The lock is ours, so a scratch file that is there was left by a run that was killed.
    let _ = fs::remove_file(folder.join(SCRATCH));
    let mut scratch =
        tempfile::Builder::new().prefix(SCRATCH).rand_bytes(0).make_in(folder, |path| File::create_new(path))?;
    scratch.write_all(text.as_bytes())?;
    scratch.as_file().sync_all()?;
    scratch.persist(path)?;
    Ok(())
}
