//! Finds the files that a client may read, and those that people mean for it. It only lists folders.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use indexmap::IndexMap;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::workspace::{self, slashed};
use super::{FileFault, PartId, Standing, Workspace};
use crate::base::sandbox_paths::TreePath;
use crate::base::template::Vars;
use crate::spec::Mechanism;
use crate::spec::client::{Client, Clients};
use crate::spec::scenario::Scope;

const NAME: &str = "{{ name }}";
const DIR: &str = "{{ dir }}/";
/// How far below its folder a rule, skill, command or subagent is looked for, and how many entries that may take.
const MAX_DEPTH: usize = 6;
const MAX_ENTRIES: usize = 100_000;

/// Files that people expect every client to read.
const SHARED: [(Mechanism, &str); 5] = [
    (Mechanism::Mcp, "{{ dir }}/.mcp.json"),
    (Mechanism::Mcp, "{{ dir }}/.vscode/mcp.json"),
    (Mechanism::Mcp, "{{ dir }}/.cursor/mcp.json"),
    (Mechanism::Instructions, "{{ dir }}/AGENTS.md"),
    (Mechanism::Instructions, "{{ dir }}/CLAUDE.md"),
];

pattern! {
    SETTINGS_ENDING = r"\.(json[c5]?|toml|ya?ml)(\.txt)?$";
    TEXT_ENDING = r"\.(mdc?|markdown)(\.txt|\.md)?$";
    DEFINITION = r"(?i-u)\.(mdc?|markdown|toml)$";
    /// Notes that people keep beside definitions.
    NOTES = r"(?i-u)(^|/)(readme|index|license|changelog|contributing|agents|claude|gemini|_)[A-Za-z0-9_.-]*$";
}

#[derive(Debug, Clone)]
pub struct Found {
    pub path: PathBuf,
    /// The path by which the client asks for it. On a Mac, that may differ in case.
    pub asked: PathBuf,
    pub mechanism: Mechanism,
    pub standing: Standing,
    /// What stands for `{{ name }}` in its path.
    pub name: Option<String>,
    pub folder: Option<PathBuf>,
    pub args: Vec<String>,
    /// The only keys that are copied.
    pub only: Option<Vec<String>>,
    pub importer: Option<PartId>,
    /// A file of the repository names it, so a stranger may have chosen it.
    pub named_by_repo: bool,
    pub fault: Option<FileFault>,
}

impl Found {
    pub fn new(path: PathBuf, mechanism: Mechanism, standing: Standing) -> Self {
        let (asked, args) = (path.clone(), Vec::new());
        Self {
            path,
            asked,
            mechanism,
            standing,
            name: None,
            folder: None,
            args,
            only: None,
            importer: None,
            named_by_repo: false,
            fault: None,
        }
    }
}

/// The paths in which a client looks with no flag or installation.
pub fn places(client: &Client) -> Vec<(Mechanism, &str)> {
    let places = client
        .mechanisms
        .iter()
        .flat_map(|(mechanism, support)| support.places.iter().map(move |place| (*mechanism, place)));
    let plain = places.filter(|(_, place)| {
        // A file that another file has to name is found through that file.
        let (folder, name) = place.file.as_deref().and_then(|file| file.rsplit_once('/')).unwrap_or_default();
        let folder = folder.split("/{{").next().filter(|folder| folder.contains('/'));
        let names_it = |text: String| text.contains(name) || folder.is_some_and(|folder| text.contains(folder));
        ![Scope::Connector, Scope::Plugin].contains(&place.scope)
            && place.add.args.is_empty()
            && place.add.env.is_empty()
            && !place.add.files.values().map(ToString::to_string).any(names_it)
    });
    let hinted = client
        .explain
        .places
        .iter()
        .flat_map(|(mechanism, paths)| paths.iter().map(|path| (*mechanism, path.as_str())));
    let mut places: Vec<_> =
        plain.filter_map(|(mechanism, place)| Some((mechanism, place.file.as_deref()?))).chain(hinted).collect();
    // In the home, the user's file is also where a project's would be.
    places.sort_by_key(|(_, path)| path.starts_with(DIR));
    places
}

/// A name without what people get wrong in it: case, a leading dot, a plural and the ending.
fn loose(name: &str) -> String {
    let name = name.to_lowercase().replace('_', "-");
    let endings = [(&SETTINGS_ENDING, ".json"), (&TEXT_ENDING, ".md")];
    let found = endings.iter().find_map(|(pattern, usual)| Some((&name[..pattern.find(&name)?.start()], *usual)));
    let (stem, ending) = found.unwrap_or((&name, ""));
    format!("{}{ending}", stem.trim_start_matches('.').trim_end_matches('s'))
}

pub struct Finder<'a> {
    workspace: &'a Workspace,
    client: &'a Client,
    /// Where the client's usual paths are, if a variable has moved its config folder.
    moves: &'a [(TreePath, TreePath)],
    /// The names in each folder that has been listed, each with its loose form.
    listings: HashMap<PathBuf, Vec<(String, String)>>,
}

impl<'a> Finder<'a> {
    pub fn new(workspace: &'a Workspace, client: &'a Client, moves: &'a [(TreePath, TreePath)]) -> Self {
        Self { workspace, client, moves, listings: HashMap::new() }
    }

    /// The folders that a path of a description starts from, each with the rest of the path.
    fn starts(&self, pattern: &str) -> Vec<(PathBuf, String)> {
        let workspace = self.workspace;
        if let Some(rest) = pattern.strip_prefix(DIR) {
            return workspace.folders().into_iter().map(|folder| (folder.to_owned(), rest.to_owned())).collect();
        }
        if let Some(rest) = pattern.strip_prefix("disk/") {
            return workspace.disk().map(|disk| (disk.to_owned(), rest.to_owned())).into_iter().collect();
        }
        let Some((home, place)) = workspace.home.as_ref().zip(TreePath::parse(pattern).ok()) else { return Vec::new() };
        let moved = self.moves.iter().find_map(|(from, to)| place.moved(from, to));
        let start = |place: &TreePath| {
            let real = workspace.real(place);
            let base = if real.starts_with(home) { home.as_path() } else { real.ancestors().last()? };
            Some((base.to_owned(), slashed(real.strip_prefix(base).ok()?)))
        };
        moved.iter().chain([&place]).filter_map(start).collect()
    }

    pub fn paths(&self, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
        self.starts(pattern).into_iter().map(|(base, rest)| base.join(rest))
    }

    /// Every file, best standing first. A path is listed once.
    pub fn all(&mut self, clients: &Clients) -> Result<Vec<Found>> {
        let (workspace, client, hints) = (self.workspace, self.client, &self.client.explain);
        let own = places(client);
        let mut found = Vec::new();
        for (pattern, only) in &hints.state {
            let mechanism = own.iter().find(|place| place.1 == pattern).map_or(Mechanism::Settings, |place| place.0);
            let files = self.matches(mechanism, pattern)?.into_iter().filter(|file| file.standing == Standing::Own);
            found.extend(files.map(|file| Found { standing: Standing::State, only: Some(only.clone()), ..file }));
        }
        for (mechanism, pattern) in &own {
            found.extend(self.matches(*mechanism, pattern)?);
        }
        for (pattern, args) in &hints.profiles {
            for file in
                self.matches(Mechanism::Settings, pattern)?.into_iter().filter(|file| file.standing == Standing::Own)
            {
                found.push(Found { args: Vars::default().with("name", file.name.clone()).words(args), ..file });
            }
        }
        for pattern in &hints.plugins.folders {
            found.extend(self.installed_plugins(pattern)?);
        }

        let others = clients.all().filter(|other| other.id != client.id).flat_map(|other| {
            let is_general = |(mechanism, path): &(Mechanism, &str)| {
                path.ends_with(".env") || other.is_editor() && *mechanism == Mechanism::Settings
            };
            places(other).into_iter().filter(move |place| !is_general(place))
        });
        let others = others.map(|place| (place, Standing::Foreign));
        for ((mechanism, pattern), standing) in SHARED.map(|place| (place, Standing::Shared)).into_iter().chain(others)
        {
            for (base, rest) in self.starts(pattern) {
                let is_tried =
                    workspace.place(&base.join(&rest)).is_ok_and(|place| client.trace.other.find(&place).is_some());
                if is_tried
                    || pattern.starts_with(DIR)
                        && base.starts_with(&workspace.root)
                        && workspace.home.as_ref() != Some(&base)
                {
                    let standing =
                        if is_tried && standing == Standing::Shared { Standing::Own } else { standing.clone() };
                    let files = self.exactly(&base, &rest, mechanism, pattern.starts_with(DIR))?;
                    found.extend(files.map(|file| Found { standing: standing.clone(), ..file }));
                }
            }
        }
        found.extend(self.mistakes(&own)?);
        found.extend(self.below(&found, &own, clients));

        let closed: Vec<PathBuf> = hints.unexamined.keys().flat_map(|pattern| self.paths(pattern)).collect();
        // A folder of rules may hold the folder of another mechanism.
        let inner = own
            .iter()
            .filter(|(mechanism, _)| *mechanism != Mechanism::Rules)
            .filter_map(|(_, pattern)| pattern.split_once(NAME));
        let inner: Vec<PathBuf> = inner.flat_map(|(folder, _)| self.paths(folder)).collect();
        found.retain(|file| {
            let is_inside = |folders: &[PathBuf]| folders.iter().any(|folder| file.path.starts_with(folder));
            !(is_inside(&closed) || file.mechanism == Mechanism::Rules && is_inside(&inner))
        });
        found.sort_by_key(|file| match file.standing {
            Standing::Shared => 1,
            Standing::Foreign => 2,
            Standing::NearMiss(_) => 3,
            _ => 0,
        });
        let mut by_path: IndexMap<PathBuf, Found> = IndexMap::new();
        for file in found {
            let first = by_path.entry(file.path.clone()).or_insert_with(|| file.clone());
            if first.mechanism != file.mechanism && first.standing == file.standing && first.fault.is_none() {
                first.mechanism = Mechanism::Settings;
            }
        }
        Ok(by_path.into_values().collect())
    }

    /// The files in a place, and those that are misspelt. Above the repository, only the former are looked for.
    fn matches(&mut self, mechanism: Mechanism, pattern: &str) -> Result<Vec<Found>> {
        let (mut found, is_project) = (Vec::new(), pattern.starts_with(DIR));
        for (base, rest) in self.starts(pattern) {
            let exact_only = is_project && !self.workspace.is_in_repo(&base) || pattern.ends_with(".env");
            let files = self.under(&base, &rest, mechanism, is_project)?;
            found.extend(files.into_iter().filter(|file| file.standing == Standing::Own || !exact_only));
        }
        Ok(found)
    }

    /// Files in the wrong folder or under another name: those of the description, and each file of a project's root
    /// inside the client's own folder.
    fn mistakes(&mut self, own: &[(Mechanism, &str)]) -> Result<Vec<Found>> {
        let folder = format!("{DIR}.{}/", self.client.id);
        let mut found = Vec::new();
        for (mechanism, right) in own {
            let inside = right
                .strip_prefix(DIR)
                .filter(|name| !name.contains('/') && *name != ".env")
                .map(|name| format!("{folder}{name}"));
            for wrong in self.client.explain.mistakes.get(*right).into_iter().flatten().chain(&inside) {
                for file in self.matches(*mechanism, wrong)?.into_iter().filter(|file| file.fault.is_none()) {
                    let is_its_start =
                        |(base, _): &(PathBuf, String)| !right.starts_with(DIR) || file.folder.as_ref() == Some(base);
                    let start = self.starts(right).into_iter().find(is_its_start);
                    let in_repo = file.folder.as_ref().is_none_or(|folder| self.workspace.is_in_repo(folder));
                    if let Some((base, rest)) = start.filter(|_| in_repo) {
                        let right = base.join(rest.replace(NAME, file.name.as_deref().unwrap_or_default()));
                        found.push(Found { standing: Standing::NearMiss(self.workspace.place(&right)?), ..file });
                    }
                }
            }
        }
        Ok(found)
    }

    fn listing(&mut self, folder: &Path) -> &[(String, String)] {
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
    fn under(&mut self, base: &Path, rest: &str, mechanism: Mechanism, is_project: bool) -> Result<Vec<Found>> {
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

    fn installed_plugins(&mut self, pattern: &str) -> Result<Vec<Found>> {
        let fixed = pattern.trim_end_matches("/*");
        let mut folders: Vec<_> =
            self.starts(fixed).into_iter().map(|(base, rest)| (base.join(rest), Vec::new())).collect();
        for _ in pattern[fixed.len()..].matches('*') {
            for (folder, names) in std::mem::take(&mut folders) {
                let listed = self.listing(&folder).iter().filter(|(_, name)| !name.starts_with('.'));
                folders.extend(
                    listed.map(|(_, name)| (folder.join(name), [&names[..], std::slice::from_ref(name)].concat())),
                );
            }
        }
        let mut found = Vec::new();
        for (folder, names) in folders.into_iter().filter(|(folder, _)| folder.is_dir()) {
            let vars = Vars::default().with("1", names.first().cloned()).with("2", names.get(1).cloned());
            found.extend(
                self.plugin(&vars.text(self.client.explain.plugins.name.as_deref().unwrap_or("{{ 1 }}")), &folder)?,
            );
        }
        Ok(found)
    }

    /// A plugin's manifests and definitions.
    pub fn plugin(&mut self, name: &str, folder: &Path) -> Result<Vec<Found>> {
        let plugins = &self.client.explain.plugins;
        let places = plugins.places.iter().flat_map(|(mechanism, paths)| paths.iter().map(|path| (*mechanism, path)));
        let standing = Standing::Plugin(super::secret::masked(&self.workspace.secrets.tokens(name)));
        let mut found = Vec::new();
        for (mechanism, path) in plugins.manifests.iter().map(|path| (Mechanism::Settings, path)).chain(places.clone())
        {
            let files = self.exactly(folder, path, mechanism, false)?;
            found.extend(files.map(|file| Found { standing: standing.clone(), ..file }));
        }
        // People put the manifest outside its folder.
        if let Some((right, (_, name))) =
            plugins.manifests.first().and_then(|path| Some((folder.join(path), path.rsplit_once('/')?)))
            && !plugins.manifests.iter().any(|path| folder.join(path).exists())
        {
            let standing = Standing::NearMiss(self.workspace.place(&right)?);
            found.extend(
                self.exactly(folder, name, Mechanism::Settings, false)?
                    .map(|file| Found { standing: standing.clone(), ..file }),
            );
        }
        // People put definitions in the manifest's folder.
        let beside = plugins.manifests.first().and_then(|path| Some(folder.join(path.rsplit_once('/')?.0)));
        for (beside, (mechanism, path)) in
            beside.iter().flat_map(|beside| std::iter::repeat(beside).zip(places.clone()))
        {
            for file in self.exactly(beside, path, mechanism, false)? {
                let right = self.workspace.place(&folder.join(file.path.strip_prefix(beside)?))?;
                found.push(Found { standing: Standing::NearMiss(right), ..file });
            }
        }
        Ok(found)
    }

    /// The instruction files below the start folder.
    fn below(&self, found: &[Found], own: &[(Mechanism, &str)], clients: &Clients) -> Vec<Found> {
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
