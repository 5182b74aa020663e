//! The instruction files below the start folder.

use std::fs;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use super::{DIR, Finder, Found, SHARED, places};
use crate::explain::copy::{Standing, workspace};
use crate::spec::Mechanism;
use crate::spec::client::Clients;

impl Finder<'_> {
    /// Those that are not among the files `found` so far.
    pub(super) fn below(&self, found: &[Found], own: &[(Mechanism, &str)], clients: &Clients) -> Vec<Found> {
        let workspace = self.workspace;
        let name = |(mechanism, path): (Mechanism, &str)| {
            path.strip_prefix(DIR)
                .filter(|name| mechanism == Mechanism::Instructions && !name.contains('/'))
                .map(str::to_owned)
        };
        let paths = workspace.below.get_or_init(|| {
            let names: Vec<String> = clients.all().flat_map(places).chain(SHARED).filter_map(name).collect();
            let mut ignores = Vec::new();
            for above in workspace.cwd.ancestors().skip(1).take_while(|above| above.starts_with(&workspace.root)) {
                ignores.splice(..0, gitignore(above));
            }
            // Outside a repository, nothing says which folders are the project's.
            let depth = if workspace.root.join(".git").exists() { 32 } else { 2 };
            let mut paths = search(&workspace.cwd, &names, &ignores.iter().collect::<Vec<_>>(), depth, true);
            paths.sort();
            paths
        });
        let file = |path: &PathBuf| {
            let spelt = path.file_name()?.to_string_lossy();
            let is_it = |place: &(Mechanism, &str)| name(*place).is_some_and(|name| name == spelt);
            let standing = match () {
                () if own.iter().any(is_it) => Standing::Own,
                () if !SHARED.iter().any(is_it) => Standing::Foreign,
                () if self.client.trace.other.find(&workspace.place(path).ok()?).is_some() => Standing::Own,
                () => Standing::Shared,
            };
            Some(Found {
                folder: path.parent().map(Path::to_owned),
                ..Found::new(path.clone(), Mechanism::Instructions, standing)
            })
        };
        let is_new = |path: &&PathBuf| workspace.is_in_repo(path) && found.iter().all(|known| known.path != **path);
        paths.iter().filter(is_new).filter_map(file).collect()
    }
}

fn gitignore(folder: &Path) -> Option<Gitignore> {
    let bytes = workspace::read(&folder.join(".gitignore"), 1 << 20).ok()?;
    let mut builder = GitignoreBuilder::new(folder);
    // Git passes over a line that it cannot read, too.
    String::from_utf8_lossy(&bytes).lines().for_each(|line| drop(builder.add_line(None, line)));
    builder.build().ok()
}

/// The files with one of `names` in the folders below `folder`, but for hidden or ignored ones and other checkouts.
fn search(folder: &Path, names: &[String], above: &[&Gitignore], depth: usize, is_start: bool) -> Vec<PathBuf> {
    let entries: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| (entry.file_name(), entry)).collect();
    let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
    if has(".git") && !is_start {
        return Vec::new();
    }
    let own = has(".gitignore").then(|| gitignore(folder)).flatten();
    let ignores: Vec<&Gitignore> = above.iter().copied().chain(&own).collect();
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for (name, entry) in &entries {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let is_wanted = match is_folder {
            true => depth > 0 && !name.as_encoded_bytes().starts_with(b".") && name != "node_modules",
            false => !is_start && names.iter().any(|wanted| name == wanted.as_str()),
        };
        let verdict = |ignore: &&Gitignore| {
            Some(ignore.matched(entry.path(), is_folder))
                .filter(|found| !found.is_none())
                .map(|found| found.is_ignore())
        };
        if is_wanted && ignores.iter().rev().find_map(verdict) != Some(true) {
            if is_folder { &mut folders } else { &mut files }.push(entry.path());
        }
    }
    drop(entries);
    files.par_extend(folders.par_iter().flat_map(|folder| search(folder, names, &ignores, depth - 1, false)));
    files
}
