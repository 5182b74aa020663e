//! From every path that a client tried to the places in which it looks for config. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::strace::{Action, Lookup};
use crate::base::sandbox_paths::{TreePath, from_root_words};
use crate::layout::Layout;
use crate::spec::client::PathNotes;
use crate::store::places::{START_FOLDERS, StartFolders};

/// An empty folder that no client knows by name. A client that looks inside it is walking the whole repo.
pub(super) const DECOY: &str = "unrelated";

static GENERAL_NOISE: LazyLock<PathNotes> =
    LazyLock::new(|| toml::from_str(include_str!("noise.toml")).expect("the general noise is tested"));

/// What all launches so far did with one path.
#[derive(Default)]
struct Seen {
    /// The launches that looked for the path, by the folder that each started in.
    started_in: StartFolders,
    launches: usize,
    opened_as_folder: bool,
    opened_as_file: bool,
    /// The client created this folder.
    made: bool,
    /// The client wrote this file.
    written: bool,
    /// It did so without first looking for the file.
    written_unseen: bool,
}

pub(super) struct Trace<'a> {
    noise: &'a PathNotes,
    paths: BTreeMap<TreePath, Seen>,
    /// The folders above every path that was tried, noise included.
    entered: BTreeSet<TreePath>,
    /// The files that the launches start with.
    files: BTreeSet<TreePath>,
    /// Folders that are not created, because the client failed when they were.
    withheld: BTreeSet<TreePath>,
}

pattern! {
    /// Ids, hashes, dates and process numbers.
    VARYING = r"\b[0-9a-f]{8,}\b|\d{4}|/\d+(\.|/|$)";
    CONFIG_FILE = r"\.(jsonc?|toml|ya?ml|md|rules|env)$";
    FILE_NAME = r"[^/]\.\w{2,}$|/(\.env|\.\w*(ignore|rc|rules)|config|credentials)$";
}

fn parent(path: &TreePath) -> Option<TreePath> {
    path.ancestors().nth(1)
}

fn name(path: &TreePath) -> &str {
    path.as_str().rsplit('/').next().unwrap_or_default()
}

/// A root, or a folder that the client starts in.
fn is_base(path: &TreePath) -> bool {
    path.is_root() || START_FOLDERS.contains(&path.as_str())
}

fn is_in_base(path: &TreePath) -> bool {
    parent(path).is_some_and(|folder| is_base(&folder))
}

fn is_in_decoy(path: &TreePath) -> bool {
    path.ancestors().any(|above| name(&above) == DECOY)
}

impl<'a> Trace<'a> {
    pub fn new(noise: &'a PathNotes) -> Self {
        Self {
            noise,
            paths: BTreeMap::new(),
            entered: BTreeSet::new(),
            files: BTreeSet::new(),
            withheld: BTreeSet::new(),
        }
    }

    fn is_noise(&self, path: &TreePath) -> bool {
        is_base(path) || VARYING.is_match(path.as_str()) || GENERAL_NOISE.find(path).or(self.noise.find(path)).is_some()
    }

    /// Takes in one launch.
    pub fn add(&mut self, layout: &Layout, lookups: &[Lookup]) {
        let in_tree = |Lookup { action, path }: &Lookup| Some((*action, TreePath::parse(&from_root_words(path)).ok()?));
        let (in_decoy, lookups): (Vec<_>, Vec<_>) =
            lookups.iter().filter_map(in_tree).partition(|(_, path)| is_in_decoy(path));
        let walked_names: BTreeSet<&str> = in_decoy.iter().map(|(_, path)| name(path)).collect();
        let ours: BTreeSet<TreePath> = layout.tree.folders.iter().flat_map(TreePath::ancestors).collect();
        self.files.extend(layout.tree.files.keys().cloned());

        let mut looked_for = BTreeSet::new();
        for (action, path) in &lookups {
            // A walk looks for the same names in every folder, so it says nothing about the folders that we created.
            let in_our_folder = || parent(path).is_some_and(|folder| ours.contains(&folder) && !is_base(&folder));
            if path.root() == "repo" && walked_names.contains(name(path)) && in_our_folder() {
                continue;
            }
            self.entered.extend(path.ancestors().skip(1));
            if self.is_noise(path) {
                continue;
            }
            let seen = self.paths.entry(path.clone()).or_default();
            match action {
                Action::MakeFolder => seen.made = true,
                Action::Write => {
                    seen.written = true;
                    seen.written_unseen |= !looked_for.contains(path);
                }
                Action::Check | Action::OpenFile | Action::OpenFolder => {
                    seen.opened_as_folder |= *action == Action::OpenFolder;
                    seen.opened_as_file |= *action == Action::OpenFile;
                    // The client may have come upon a folder of ours by listing the folder above it.
                    if looked_for.insert(path) && !ours.contains(path) {
                        seen.launches += 1;
                        seen.started_in.insert(layout.cwd.clone());
                    }
                }
            }
        }
    }

    fn is_file(&self, path: &TreePath) -> bool {
        self.files.contains(path) || self.paths.get(path).is_some_and(|seen| seen.written)
    }

    /// The paths that the client asks for by name. Outside the repo, a name that only one launch tried is random.
    fn sought(&self) -> impl Iterator<Item = (&TreePath, &Seen)> {
        self.paths.iter().filter(|(path, seen)| {
            let needed = if path.root() == "repo" { 1 } else { 2 };
            seen.launches >= needed && !path.ancestors().skip(1).any(|above| self.is_file(&above))
        })
    }

    fn is_known_folder(&self, path: &TreePath) -> bool {
        self.paths.get(path).is_some_and(|seen| seen.opened_as_folder) || self.entered.contains(path)
    }

    /// The folders that were looked for from `start`. A missing path that was only checked is judged by its name.
    fn folders(&self, start: &TreePath) -> BTreeSet<TreePath> {
        let is_folder = |path: &TreePath, seen: &Seen| {
            // Inside a client's own folder, a hidden name is most often a flag or a lock.
            let is_flag = name(path).starts_with('.') && !is_in_base(path);
            let has_folder_name = !is_flag && !name(path).contains(char::is_uppercase) && !seen.opened_as_file;
            let may_be_folder = !self.is_file(path) && !FILE_NAME.is_match(path.as_str());
            may_be_folder && (self.is_known_folder(path) || has_folder_name) && !self.withheld.contains(path)
        };
        let folders = self.sought().filter(|(path, seen)| seen.started_in.contains(start) && is_folder(path, seen));
        folders.map(|(path, _)| path.clone()).collect()
    }

    /// Adds to each layout the folders that its launches looked for. Returns whether any folder is new.
    pub fn create_folders(&self, layouts: &mut [Layout]) -> bool {
        let count = |layouts: &[Layout]| layouts.iter().map(|layout| layout.tree.folders.len()).sum::<usize>();
        let before = count(layouts);
        layouts.iter_mut().for_each(|layout| layout.tree.folders.extend(self.folders(&layout.cwd)));
        count(layouts) > before
    }

    /// Takes out, for good, the folders among the client's own files that were created on their names alone.
    /// Returns whether there were any.
    pub fn withhold_guessed_folders(&mut self, layouts: &mut [Layout]) -> bool {
        let is_guess = |path: &TreePath| path.root() != "repo" && !is_in_base(path) && !self.is_known_folder(path);
        let guesses = layouts.iter().flat_map(|layout| &layout.tree.folders).filter(|path| is_guess(path));
        let guesses = BTreeSet::from_iter(guesses.cloned());
        layouts.iter_mut().for_each(|layout| layout.tree.folders.retain(|path| !guesses.contains(path)));
        self.withheld.extend(guesses.iter().cloned());
        !guesses.is_empty()
    }

    /// The patterns of the paths about which this trace says nothing.
    pub fn noise(&self) -> BTreeSet<String> {
        let unexplored = self.withheld.iter().map(|folder| format!("{}/*", globset::escape(folder.as_str())));
        GENERAL_NOISE.patterns().chain(self.noise.patterns()).map(String::from).chain(unexplored).collect()
    }

    pub fn places(&self) -> BTreeMap<TreePath, StartFolders> {
        let is_place = |path: &TreePath, seen: &Seen| {
            if self.files.contains(path) {
                true
            } else if seen.written {
                !seen.written_unseen && CONFIG_FILE.is_match(path.as_str())
            } else if self.entered.contains(path) {
                // A folder such as `.claude` only leads to places. A folder such as `.claude/skills` is a place too.
                seen.opened_as_folder && !is_in_base(path)
            } else {
                seen.opened_as_folder || !seen.made
            }
        };
        let places = self.sought().filter(|(path, seen)| is_place(path, seen));
        places.map(|(path, seen)| (path.clone(), seen.started_in.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Action::{Check, MakeFolder, OpenFile, OpenFolder, Write};
    use super::*;

    fn path(text: &str) -> TreePath {
        TreePath::parse(text).unwrap()
    }

    fn launch(trace: &mut Trace, folders: &[&str], lookups: &[(Action, &str)]) {
        let mut layout = Layout::bare(vec![]);
        layout.tree.folders.extend(folders.iter().map(|folder| path(folder)));
        layout.tree.files.insert(path("home/.x/state.json"), String::new());
        let lookup = |(action, text): &(Action, &str)| Lookup { action: *action, path: path(text).absolute() };
        trace.add(&layout, &Vec::from_iter(lookups.iter().map(lookup)));
    }

    /// The places, and the folders to create, after two equal launches.
    fn reduce(folders: &[&str], lookups: &[(Action, &str)]) -> (String, String) {
        let noise = toml::from_str("own = ['home/.x/talks', 'home/.x/projects/']").unwrap();
        let mut trace = Trace::new(&noise);
        (0..2).for_each(|_| launch(&mut trace, folders, lookups));
        let words = |paths: Vec<TreePath>| Vec::from_iter(paths.iter().map(TreePath::as_str)).join(" ");
        (words(trace.places().into_keys().collect()), words(Vec::from_iter(trace.folders(&TreePath::repo()))))
    }

    #[test]
    fn noise_is_neither_a_place_nor_created() {
        let noise = [
            "repo",
            "repo/.git/config",
            "etc/ssl/certs",
            "home/.cache/x",
            "home/.x/a.lock",
            "home/.x/talks/a.json",
            "home/.x/2026/01",
            "home/.x/jobs/da40b222",
        ];
        assert_eq!(reduce(&[], &noise.map(|path| (Check, path))), (String::new(), String::new()));
        let inside = [(OpenFolder, "home/.x/projects"), (Check, "home/.x/projects/MEMORY.md")];
        assert_eq!(reduce(&[], &inside).0, "home/.x/projects/MEMORY.md");
    }

    #[test]
    fn what_the_client_wrote_is_a_place_only_if_it_is_config_that_was_looked_for() {
        let lookups = [
            (Write, "home/.x/first.json"),
            (OpenFile, "home/.x/first.json"),
            (Check, "home/.x/migrated.json"),
            (Write, "home/.x/migrated.json"),
            (Check, "home/.x/migrated.json/plugin.json"),
            (Check, "home/.x/flag"),
            (Write, "home/.x/flag"),
            (Write, "home/.x/state.json"),
            (OpenFile, "home/.x/state.json"),
            (MakeFolder, "home/.x/store"),
            (Check, "home/.x/store"),
            (MakeFolder, "home/.x/skills"),
            (OpenFolder, "home/.x/skills"),
        ];
        assert_eq!(reduce(&[], &lookups).0, "home/.x/migrated.json home/.x/skills home/.x/state.json");
    }

    #[test]
    fn only_what_looks_like_a_folder_is_created() {
        let paths = ["etc/x/conf.d", "home/.x/.pending", "repo/.env", "repo/.x", "repo/.xignore", "repo/X.md"];
        assert_eq!(reduce(&[], &paths.map(|path| (Check, path))), (paths.join(" "), "etc/x/conf.d repo/.x".into()));
    }

    #[test]
    fn a_folder_that_only_leads_to_places_is_not_a_place() {
        let lookups = [(OpenFolder, "repo/.x"), (OpenFolder, "repo/.x/skills"), (Check, "repo/.x/skills/SKILL.md")];
        assert_eq!(reduce(&[], &lookups).0, "repo/.x/skills repo/.x/skills/SKILL.md");
    }

    #[test]
    fn a_walk_over_the_repo_finds_no_place_in_the_folders_that_we_created() {
        let lookups = [
            (Check, "repo/X.md"),
            (OpenFolder, "repo/unrelated"),
            (Check, "repo/unrelated/X.md"),
            (OpenFolder, "repo/.x/agents"),
            (Check, "repo/.x/agents/X.md"),
        ];
        assert_eq!(reduce(&["repo/unrelated", "repo/.x/agents"], &lookups).0, "repo/X.md");
    }

    #[test]
    fn a_guessed_folder_can_be_withheld_for_good() {
        let noise = PathNotes::default();
        let (mut trace, mut layouts) = (Trace::new(&noise), [Layout::bare(vec![])]);
        (0..2).for_each(|_| launch(&mut trace, &[], &[(Check, "home/.x/pending"), (OpenFolder, "home/.x/skills")]));
        assert!(trace.create_folders(&mut layouts) && trace.withhold_guessed_folders(&mut layouts));
        assert!(!trace.create_folders(&mut layouts) && !trace.withhold_guessed_folders(&mut layouts));
        assert_eq!(layouts[0].tree.folders, [path("home/.x/skills")].into());
        assert!(trace.noise().contains("home/.x/pending/*"));
    }

    #[test]
    fn a_name_that_differs_in_each_launch_is_dropped() {
        let noise = PathNotes::default();
        let mut trace = Trace::new(&noise);
        for random in ["home/.x/brave-otter", "home/.x/calm-heron"] {
            launch(&mut trace, &[], &[(OpenFolder, random), (OpenFile, "home/.x/a.json")]);
        }
        assert_eq!(Vec::from_iter(trace.places().into_keys()), [path("home/.x/a.json")]);
        assert!(trace.folders(&TreePath::repo()).is_empty());
    }
}
