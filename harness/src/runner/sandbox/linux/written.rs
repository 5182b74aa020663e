//! The files that a client creates or changes, for `--keep`.

use std::collections::BTreeMap;
use std::time::SystemTime;

use crate::base::sandbox_paths::{self, TreePath};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_TOTAL_BYTES: u64 = 16 << 20;

/// The size of each file in the folders that scenarios use, and when it was last changed.
pub(super) struct Files(BTreeMap<TreePath, (u64, SystemTime)>);

impl Files {
    /// No file is opened, since that would count as the client opening it.
    pub(super) fn now() -> Self {
        let roots = [sandbox_paths::HOME, sandbox_paths::PARENT, "/etc"];
        let entries = roots.into_iter().flat_map(walkdir::WalkDir::new).flatten();
        let stamp = |entry: walkdir::DirEntry| {
            let (path, file) = (
                TreePath::parse(&sandbox_paths::from_root_words(entry.path().to_str()?)).ok()?,
                entry.metadata().ok()?,
            );
            Some((path, (file.len(), file.modified().ok()?)))
        };
        Self(entries.filter(|entry| entry.file_type().is_file()).filter_map(stamp).collect())
    }

    /// Each file that is new or changed since, with its text unless it is binary or too large.
    pub(super) fn written_since(&self) -> BTreeMap<TreePath, Option<String>> {
        let mut room = MAX_TOTAL_BYTES;
        let with_text = |(path, (bytes, _)): (TreePath, (u64, SystemTime))| {
            let fits = bytes <= room.min(MAX_FILE_BYTES);
            let text = fits.then(|| std::fs::read_to_string(path.absolute()).ok()).flatten();
            room -= text.as_ref().map_or(0, |_| bytes);
            (path, text)
        };
        Self::now().0.into_iter().filter(|(path, stamp)| self.0.get(path) != Some(stamp)).map(with_text).collect()
    }
}
