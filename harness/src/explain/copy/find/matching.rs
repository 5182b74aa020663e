//! The files that a path of a description stands for, and those whose names nearly match it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::{Finder, Found, NAME};
use crate::explain::copy::workspace::slashed;
use crate::explain::copy::{FileFault, Standing};
use crate::spec::Mechanism;

/// How far below its folder a rule, skill, command or subagent is looked for, and how many entries that may take.
const MAX_DEPTH: usize = 6;
const MAX_ENTRIES: usize = 100_000;

pattern! {
    SETTINGS_ENDING = r"\.(json[c5]?|toml|ya?ml)(\.txt)?$";
    TEXT_ENDING = r"\.(mdc?|markdown)(\.txt|\.md)?$";
    DEFINITION = r"(?i-u)\.(mdc?|markdown|toml)$";
    /// Notes that people keep beside definitions.
    NOTES = r"(?i-u)(^|/)(readme|index|license|changelog|contributing|agents|claude|gemini|_)[A-Za-z0-9_.-]*$";
}

/// A name without what people get wrong in it: case, a leading dot, a plural and the ending.
fn loose(name: &str) -> String {
    let name = name.to_lowercase().replace('_', "-");
    let endings = [(&SETTINGS_ENDING, ".json"), (&TEXT_ENDING, ".md")];
    let found = endings.iter().find_map(|(pattern, usual)| Some((&name[..pattern.find(&name)?.start()], *usual)));
    let (stem, ending) = found.unwrap_or((&name, ""));
    format!("{}{ending}", stem.trim_start_matches('.').trim_end_matches('s'))
}

/// The name that a misspelt file in a folder of definitions is meant to define.
fn near_name<'e>(entry: &'e str, after: &str, mechanism: Mechanism) -> Option<&'e str> {
    match (after.strip_prefix('/'), entry.split_once('/')) {
        (Some(wanted), Some((name, file))) => (loose(file) == loose(wanted)).then_some(name),
        _ if NOTES.is_match(entry) || entry.contains('/') => None,
        _ if mechanism.traits().file_per_name => DEFINITION.find(entry).map(|ending| &entry[..ending.start()]),
        _ => {
            entry.rsplit_once('.').map(|(name, _)| name).filter(|name| loose(entry) == loose(&format!("{name}{after}")))
        }
    }
}

impl Finder<'_> {
    pub(super) fn listing(&mut self, folder: &Path) -> &[(String, String)] {
        self.listings.entry(folder.to_owned()).or_insert_with(|| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES);
            let mut names: Vec<_> = entries
                .filter_map(|entry| entry.file_name().into_string().ok())
                .map(|name| (loose(&name), name))
                .collect();
            names.sort();
            names
        })
    }

    /// The files that `rest` stands for in `base`.
    pub fn exactly(
        &mut self,
        base: &Path,
        rest: &str,
        mechanism: Mechanism,
        is_project: bool,
    ) -> Result<impl Iterator<Item = Found> + use<>> {
        Ok(self.under(base, rest, mechanism, is_project)?.into_iter().filter(|file| file.standing == Standing::Own))
    }

    /// The same, and each `NearMiss` of them.
    pub(super) fn under(
        &mut self,
        base: &Path,
        rest: &str,
        mechanism: Mechanism,
        is_project: bool,
    ) -> Result<Vec<Found>> {
        let workspace = self.workspace;
        let names: Vec<&str> = rest.split('/').collect();
        let fixed = names.iter().take_while(|name| !name.contains(NAME)).count();
        let start = Found {
            folder: is_project.then(|| base.to_owned()),
            ..Found::new(base.to_owned(), mechanism, Standing::Own)
        };
        // Each path so far, with whether the client would come to it.
        let (mut ways, mut found) = (vec![(base.to_owned(), true)], Vec::new());
        for (depth, wanted) in names[..fixed].iter().enumerate() {
            let is_file = depth + 1 == names.len();
            for (path, is_right) in std::mem::take(&mut ways) {
                let Ok(real) = workspace.follow(&path).map(|followed| followed.target) else { continue };
                let exact = fs::symlink_metadata(real.join(wanted));
                if is_right && exact.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
                    let fault = Some(FileFault::Unreadable("permission denied".into()));
                    found.push(Found { asked: path.clone(), path, fault, ..start.clone() });
                    continue;
                }
                let form = loose(wanted);
                let mut similar: Vec<String> = self
                    .listing(&real)
                    .iter()
                    .filter(|(other, _)| *other == form)
                    .map(|(_, name)| name.clone())
                    .collect();
                let is_listed = similar.iter().any(|name| name == wanted);
                let folds = !is_listed && (exact.is_ok() || workspace.folds_case());
                similar.extend((exact.is_ok() && similar.is_empty()).then(|| (*wanted).to_owned()));
                for name in similar {
                    let is_same = name == *wanted || folds && name.eq_ignore_ascii_case(wanted);
                    // A folder such as `claude` is only taken for `.claude` in a project that has none.
                    if !is_same && depth == 0 && !is_file && (exact.is_ok() || !is_project) {
                        continue;
                    }
                    let (path, is_right) = (path.join(name), is_right && is_same);
                    match workspace.follow(&path) {
                        Ok(followed) if followed.target.is_dir() != is_file => ways.push((path, is_right)),
                        Ok(_) => {}
                        Err(_) => found.extend(is_right.then(|| Found { asked: path.clone(), path, ..start.clone() })),
                    }
                }
            }
        }
        let file = |path: PathBuf, name: Option<String>, is_right: bool| {
            let right = base.join(rest.replace(NAME, name.as_deref().unwrap_or_default()));
            let (asked, standing) = if is_right {
                (right, Standing::Own)
            } else {
                (path.clone(), Standing::NearMiss(workspace.place(&right).ok()?))
            };
            Some(Found { path, asked, name, standing, ..start.clone() })
        };
        let tail = names[fixed..].join("/");
        for (path, is_right) in ways {
            let Some((before, after)) = tail.split_once(NAME) else {
                found.extend(file(path, None, is_right));
                continue;
            };
            let depth = if mechanism.traits().file_per_name { MAX_DEPTH } else { 1 + after.matches('/').count() };
            let (entries, faults) = self.walk(&path, depth);
            for entry in &entries {
                let exact = entry.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
                let near = || {
                    near_name(entry, after, mechanism)
                        .filter(|name| !entries.contains(&format!("{before}{name}{after}")))
                };
                if let Some(name) = exact.or_else(near) {
                    let is_same = exact.is_some()
                        || workspace.folds_case() && entry.eq_ignore_ascii_case(&format!("{name}{after}"));
                    found.extend(file(path.join(entry), Some(name.to_owned()), is_right && is_same));
                }
            }
            let may_count = |(path, _): &(PathBuf, _)| path.extension().is_none() || slashed(path).ends_with(after);
            let faults = faults.into_iter().filter(may_count).filter(|_| is_right);
            found.extend(faults.map(|(path, fault)| Found { asked: path.clone(), path, fault, ..start.clone() }));
        }
        Ok(found)
    }

    /// The files below a folder, and the paths there that cannot be opened. Links to folders are followed.
    pub fn walk(&self, folder: &Path, depth: usize) -> (Vec<String>, Vec<(PathBuf, Option<FileFault>)>) {
        let (mut files, mut faults, mut count) = (Vec::new(), Vec::new(), 0);
        let (mut waiting, mut seen) = (vec![(folder.to_owned(), depth)], Vec::new());
        while let Some((start, depth)) = waiting.pop() {
            let Ok(real) = self.workspace.follow(&start).map(|followed| followed.target) else { continue };
            if seen.iter().any(|known: &PathBuf| known.starts_with(&real)) {
                continue;
            }
            let is_own = |entry: &walkdir::DirEntry| {
                let name = entry.file_name().to_string_lossy();
                entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules")
            };
            for entry in WalkDir::new(&real).max_depth(depth).sort_by_file_name().into_iter().filter_entry(is_own) {
                let spelt = |path: &Path| {
                    start.components().chain(path.strip_prefix(&real).unwrap_or(path).components()).collect::<PathBuf>()
                };
                count += 1;
                if count > MAX_ENTRIES {
                    let reason = format!("it holds more than the limit of {MAX_ENTRIES} entries");
                    return (Vec::new(), vec![(folder.to_owned(), Some(FileFault::Unreadable(reason)))]);
                }
                match entry {
                    Ok(entry) if entry.file_type().is_dir() => {}
                    Ok(entry) => {
                        let path = spelt(entry.path());
                        match entry.path_is_symlink().then(|| self.workspace.follow(&path)) {
                            Some(Ok(followed)) if followed.target.is_dir() => {
                                waiting.push((path, depth - entry.depth()))
                            }
                            Some(Err(_)) => faults.push((path, None)),
                            _ => files.extend(path.strip_prefix(folder).map(slashed)),
                        }
                    }
                    Err(error) => {
                        let reason = error.io_error().map_or(ErrorKind::Other, std::io::Error::kind).to_string();
                        faults.push((spelt(error.path().unwrap_or(&real)), Some(FileFault::Unreadable(reason))));
                    }
                }
            }
            seen.push(real);
        }
        files.sort();
        (files, faults)
    }
}
