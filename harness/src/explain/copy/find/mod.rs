//! Finds the files that a client may read, and those that people mean for it. It only lists folders.

mod below;
mod matching;
mod plugins;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;

use super::workspace::slashed;
use super::{FileFault, PartId, Standing, Workspace};
use crate::base::sandbox_paths::TreePath;
use crate::base::template::Vars;
use crate::spec::Mechanism;
use crate::spec::client::{Client, Clients};
use crate::spec::scenario::Scope;

const NAME: &str = "{{ name }}";
const DIR: &str = "{{ dir }}/";

/// Files that people expect every client to read.
const SHARED: [(Mechanism, &str); 5] = [
    (Mechanism::Mcp, "{{ dir }}/.mcp.json"),
    (Mechanism::Mcp, "{{ dir }}/.vscode/mcp.json"),
    (Mechanism::Mcp, "{{ dir }}/.cursor/mcp.json"),
    (Mechanism::Instructions, "{{ dir }}/AGENTS.md"),
    (Mechanism::Instructions, "{{ dir }}/CLAUDE.md"),
];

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
}
