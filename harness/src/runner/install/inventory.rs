//! The list of a cache folder's files, by which later damage to the folder is noticed.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use anyhow::Result;

const FILE: &str = ".whichwins-files.json";

/// A file's size, and whether it can be run. Hashing a release at every run would take seconds.
type Stamp = (u64, bool);

fn stamp(file: &Metadata) -> Stamp {
    #[cfg(unix)]
    let runs = std::os::unix::fs::MetadataExt::mode(file) & 0o100 != 0;
    #[cfg(not(unix))]
    let runs = false;
    (file.len(), runs)
}

/// Lists the files that `folder` holds now.
pub(super) fn write(folder: &Path) -> Result<()> {
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        if let Some(path) = entry.path().strip_prefix(folder)?.to_str().filter(|_| entry.file_type().is_file()) {
            files.insert(path.to_owned(), stamp(&fs::metadata(entry.path())?));
        }
    }
    Ok(fs::write(folder.join(FILE), serde_json::to_vec(&files)?)?)
}

/// The first listed file that is missing or has changed. A folder with no list cannot be checked.
pub(super) fn first_damaged(folder: &Path) -> Option<PathBuf> {
    let Ok(files) = serde_json::from_slice::<BTreeMap<PathBuf, Stamp>>(&fs::read(folder.join(FILE)).ok()?) else {
        return Some(FILE.into());
    };
    let now = |path: &Path| fs::metadata(folder.join(path)).ok().map(|file| stamp(&file));
    files.into_iter().find(|(path, listed)| now(path) != Some(*listed)).map(|(path, _)| path)
}
