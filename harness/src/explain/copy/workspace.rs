//! Where the user stands, and where each of their folders is in the sandbox.

use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};

use super::secret::Secrets;
use crate::base::sandbox_paths::{self, TreePath};
use crate::base::text::one_line;

/// Where the root of the user's disk is in the sandbox.
const TOP: &str = "parent/top";
/// As many links as Linux follows.
const MAX_HOPS: usize = 40;

pattern! {
    /// A home as Linux, macOS, Windows or a shell on Windows spells it.
    ANY_HOME = r"^(/home|(/mnt)?(/[a-zA-Z])?/Users|[a-zA-Z]:/(?i:Users))/[^/*]+";
    SANDBOX_PATH = r"(^|[^A-Za-z0-9_.~}-])(/home/user|/projects|/etc)((?:/[^\s\x22'`():,;|]*)?)([A-Za-z0-9_-]?)";
}

/// Whose home is read.
pub enum Home {
    Own,
    Named(PathBuf),
    None,
}

#[derive(Debug, Clone)]
pub struct Workspace {
    pub cwd: PathBuf,
    /// The repository's root, or `cwd` outside one.
    pub root: PathBuf,
    /// `None` when only the repository is explained.
    pub home: Option<PathBuf>,
    /// The home was named, so its files may spell its path as another machine does.
    mounted: bool,
    /// The checkout or bare repository that a linked worktree belongs to, and its git folder.
    main: Option<(PathBuf, PathBuf)>,
    /// Real folders and their places. The deepest that holds a path counts.
    mounts: Vec<(String, String)>,
    /// Matches an absolute path inside a text.
    paths: Regex,
    pub(super) secrets: Secrets,
    /// The Markdown files below `cwd` that may be instructions. All clients share one search.
    pub(super) below: Arc<OnceLock<Vec<PathBuf>>>,
}

/// A path with every link followed.
pub(super) struct Followed {
    pub target: PathBuf,
    /// Each link on the way, with where it ends up.
    pub links: Vec<(PathBuf, PathBuf)>,
}

fn folder(path: &Path) -> Result<PathBuf> {
    let real = dunce::canonicalize(path).with_context(|| format!("cannot open {}", path.display()))?;
    ensure!(real.is_dir(), "{} is not a folder", path.display());
    Ok(real)
}

/// A path with `/` between its names and none at its end.
pub(super) fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").trim_end_matches('/').to_owned()
}

/// What follows `folder` in `path`: nothing, or a slash and more.
fn inside<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let (start, rest) = path.split_at_checked(folder.len())?;
    let is_same = start == folder || cfg!(windows) && start.eq_ignore_ascii_case(folder);
    (is_same && (rest.is_empty() || rest.starts_with('/') || folder.is_empty())).then_some(rest)
}

/// The bytes of a plain file. A pipe or a device is never opened.
pub(super) fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let facts = fs::metadata(path)?;
    ensure!(facts.is_file(), "it is not a plain file");
    ensure!(facts.len() <= limit, "it is larger than the limit of {} MiB", limit >> 20);
    let mut bytes = Vec::new();
    // A file of the kernel's claims to be empty, and may never end.
    fs::File::open(path)?.take(facts.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Workspace {
    pub fn new(dir: &Path, home: Home) -> Result<Self> {
        let cwd = folder(dir)?;
        let root = cwd.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&cwd).to_owned();
        let mounted = matches!(home, Home::Named(_));
        let home = match home {
            Home::Own => Some(folder(&etcetera::home_dir().context("cannot find the home folder")?)?),
            Home::Named(path) => Some(folder(&path)?),
            Home::None => None,
        };
        let mut mounts = vec![(String::new(), TOP.to_owned()), ("/etc".into(), "etc".into())];
        mounts.extend(cfg!(target_os = "macos").then(|| ("/private/etc".into(), "etc".into())));
        match &home {
            Some(home) => mounts.push((slashed(home), "home".into())),
            None => {
                mounts.extend(root.parent().map(|above| (slashed(above), "parent".into())));
                mounts.push((slashed(&root), "repo".into()));
            }
        }
        // These may hold a space, which ends any other path.
        let known = [Some(&root), home.as_ref()].into_iter().flatten().filter(|path| path.parent().is_some());
        let known: String = known.map(|path| regex::escape(&slashed(path)).replace('/', r"[\\/]") + "|").collect();
        let paths = format!(r#"(^|[\s"'`(=,;|<>!@]|file://)(/?(?:{known}[A-Za-z]:[\\/]|/)[^\s"'`():,;|]*)"#);
        let (paths, secrets, below) = (Regex::new(&paths)?, Secrets::default(), Arc::default());
        let mut workspace = Self { cwd, root, home, mounted, main: None, mounts, paths, secrets, below };
        workspace.main = workspace.main_repository();
        Ok(workspace)
    }

    /// The same, but with stand-ins that are numbered afresh, so that no other client's thread changes a copy.
    pub fn for_one_client(&self) -> Self {
        Self { secrets: Secrets::default(), ..self.clone() }
    }

    fn main_repository(&self) -> Option<(PathBuf, PathBuf)> {
        let text = String::from_utf8(read(&self.root.join(".git"), 1 << 20).ok()?).ok()?;
        let own = self.follow(&self.named(&self.root, text.strip_prefix("gitdir:")?.trim())).ok()?.target;
        let git = own.parent().filter(|above| above.ends_with("worktrees"))?.parent()?;
        Some((if git.ends_with(".git") { git.parent()? } else { git }.to_owned(), git.to_owned()))
    }

    /// Where a real path is in the sandbox. The path need not exist.
    pub fn place(&self, real: &Path) -> Result<TreePath> {
        let names: Vec<String> = self.mapped(&slashed(real)).split('/').map(|name| self.secrets.tokens(name)).collect();
        TreePath::parse(&names.join("/"))
    }

    fn mapped(&self, real: &str) -> String {
        let holders = self.mounts.iter().filter_map(|(folder, place)| Some((inside(real, folder)?, place)));
        let (rest, place) = holders.rev().min_by_key(|(rest, _)| rest.len()).expect("the top holds every path");
        match rest.split_once(":/").filter(|(drive, _)| drive.len() == 1) {
            Some((drive, rest)) => format!("{place}/{}/{rest}", drive.to_uppercase()),
            None => format!("{place}{rest}"),
        }
    }

    /// The real path of a place in the sandbox.
    pub fn real(&self, place: &TreePath) -> PathBuf {
        self.secrets.restored(&self.unmapped(place.as_str())).into()
    }

    fn unmapped(&self, place: &str) -> String {
        let holders = self.mounts.iter().filter_map(|(folder, at)| Some((inside(place, at)?, folder)));
        match holders.min_by_key(|(rest, _)| rest.len()) {
            Some((rest, folder)) if folder.is_empty() && cfg!(windows) => {
                rest.trim_start_matches('/').replacen('/', ":/", 1)
            }
            Some(("", folder)) if folder.is_empty() => "/".into(),
            Some((rest, folder)) => format!("{folder}{rest}"),
            None => inside(place, "home").map_or_else(|| absolute(place), |rest| format!("~{rest}")),
        }
    }

    /// A path for a person: from the repository's root, from `~`, or in full. It always has `/`.
    pub fn short(&self, real: &Path) -> String {
        let in_repo = real.strip_prefix(&self.root).ok().filter(|_| self.home.as_ref() != Some(&self.root));
        let in_home = || Some(Path::new("~").join(real.strip_prefix(self.home.as_ref()?).ok()?));
        one_line(&slashed(&in_repo.map(Path::to_owned).or_else(in_home).unwrap_or_else(|| real.to_owned())))
    }

    /// Makes a real folder the one that the sandbox has at `place`.
    pub(super) fn mount(&mut self, real: &Path, place: &str) {
        self.mounts.push((slashed(real), place.to_owned()));
    }

    /// The root of the disk of a Mac or a PC: this machine's, or the one that holds the named home.
    pub(super) fn disk(&self) -> Option<&Path> {
        let users = self.home.as_ref()?.parent()?;
        if users.ends_with("Users") {
            users.parent()
        } else {
            users.ancestors().last().filter(|_| !cfg!(target_os = "linux"))
        }
    }

    pub(super) fn is_windows(&self) -> bool {
        self.home.as_ref().is_some_and(|home| cfg!(windows) || self.mounted && home.join("AppData").is_dir())
    }

    /// Whether the user's machine takes names that differ only in case for the same.
    pub(super) fn folds_case(&self) -> bool {
        self.is_windows() || self.mounted && self.home.as_ref().is_some_and(|home| home.join("Library").is_dir())
    }

    /// An absolute path as the user's machine spells it, as a path of this machine.
    fn local(&self, spelt: &str) -> String {
        let has_drive = spelt.get(1..3).is_some_and(|rest| rest == ":\\" || rest == ":/");
        let spelt = if has_drive { spelt.replace("\\\\", "/").replace('\\', "/") } else { spelt.to_owned() };
        let Some(home) = self.home.as_ref().filter(|_| self.mounted) else { return spelt };
        let is_here = [home, &self.root].iter().any(|known| inside(&spelt, &slashed(known)).is_some());
        let is_nobodys = |home: &str| ["/Shared", "/Public", "/linuxbrew"].iter().any(|name| home.ends_with(name));
        match ANY_HOME
            .find(&spelt)
            .filter(|theirs| !is_here && !is_nobodys(theirs.as_str()) && !self.cwd.starts_with(&spelt))
        {
            Some(theirs) => slashed(home) + &spelt[theirs.end()..],
            None => spelt,
        }
    }

    /// The path that a file in `folder` means by `spelt`.
    pub(super) fn named(&self, folder: &Path, spelt: &str) -> PathBuf {
        match (spelt.strip_prefix("~/"), &self.home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => folder.join(self.local(spelt)),
        }
    }

    /// Follows links as the user's machine would. A link that leads nowhere or in a circle is `NotFound`.
    pub(super) fn follow(&self, path: &Path) -> io::Result<Followed> {
        let mut links = Vec::new();
        let target = self.follow_from(path, &mut links, &mut 0)?;
        Ok(Followed { target, links })
    }

    fn follow_from(&self, path: &Path, links: &mut Vec<(PathBuf, PathBuf)>, hops: &mut usize) -> io::Result<PathBuf> {
        let mut here = PathBuf::new();
        for name in path.components() {
            if name == Component::ParentDir {
                here.pop();
                continue;
            }
            let above = here.clone();
            here.push(name);
            if matches!(name, Component::Normal(_)) && fs::symlink_metadata(&here)?.is_symlink() {
                *hops += 1;
                if *hops > MAX_HOPS {
                    return Err(io::ErrorKind::NotFound.into());
                }
                let next = above.join(self.local(&fs::read_link(&here)?.to_string_lossy()));
                let target = self.follow_from(&next, links, hops)?;
                links.push((std::mem::replace(&mut here, target.clone()), target));
            }
        }
        Ok(here)
    }

    /// The folders whose project files may count, outermost first.
    pub(super) fn folders(&self) -> Vec<&Path> {
        let counts = |folder: &&Path| self.home.is_some() || folder.starts_with(&self.root);
        let mut folders: Vec<&Path> = self.cwd.ancestors().filter(counts).collect();
        folders.reverse();
        let main = self.main.as_ref().filter(|(main, git)| self.home.is_some() && main != git);
        folders.extend(main.map(|(main, _)| main.as_path()).filter(|main| !self.cwd.starts_with(main)));
        folders
    }

    /// Whether a path is in the repository, whose files may be a stranger's.
    pub(super) fn is_in_repo(&self, path: &Path) -> bool {
        let is_home = self.home.as_ref().is_some_and(|home| home.starts_with(&self.root));
        !is_home && (path.starts_with(&self.root) || self.main.as_ref().is_some_and(|(main, _)| path.starts_with(main)))
    }

    /// Whether a folder is above the home and the repository both. The sandbox has no such place.
    pub(super) fn is_above_home(&self, folder: &Path) -> bool {
        let is_above = |home: &PathBuf| self.root.starts_with(home) && home.starts_with(folder) && home != folder;
        self.home.as_ref().is_some_and(is_above)
    }

    /// Whether a key of a client's state is the path of a folder that has no bearing here.
    pub(super) fn is_elsewhere(&self, spelt: &str) -> bool {
        let path = self.local(spelt);
        let holds = |folder: &Path| inside(&slashed(folder), path.trim_end_matches('/')).is_some();
        let is_path = path.starts_with('/') || path.get(1..3) == Some(":/");
        is_path && !holds(&self.cwd) && !self.main.as_ref().is_some_and(|(main, _)| holds(main))
    }

    /// `text` with the user's paths as they are in the sandbox. A path such as `/usr/bin/git` or `/docs/**` that has
    /// nothing to do with the home or the repository stays, unless two slashes say that it starts at the disk's root.
    pub(super) fn with_sandbox_paths(&self, text: &str) -> String {
        let map = |found: &Captures| {
            let (whole, [before, path]) = found.extract();
            let doubled = path.starts_with("//");
            let real = self.local(&path[usize::from(doubled)..]);
            let fixed: Vec<&str> = real.split('/').take_while(|name| !name.contains(['*', '{', '?'])).collect();
            let fixed = PathBuf::from(fixed.join("/"));
            let place = self.mapped(&real);
            let is_on_the_way = self.home.is_some() && self.root.starts_with(&fixed);
            match real.strip_prefix(fixed.to_string_lossy().as_ref()) {
                _ if fixed.parent().is_none() => whole.to_owned(),
                Some(rest) if self.is_above_home(&fixed) => format!("{before}{}/home{rest}", &path[..doubled.into()]),
                _ if doubled || is_on_the_way || inside(&place, TOP).is_none() || self.is_in_repo(&fixed) => {
                    format!("{before}{}{}", &path[..doubled.into()], absolute(&place))
                }
                _ => whole.to_owned(),
            }
        };
        self.paths.replace_all(text, map).into_owned()
    }

    /// `text` with the sandbox's paths as the user's.
    pub(super) fn with_real_paths(&self, text: &str) -> String {
        let unmap = |found: &Captures| {
            let (whole, [before, root, rest, more]) = found.extract();
            let place = sandbox_paths::from_root_words(&format!("{root}{rest}"));
            let real = self.unmapped(&place);
            // The names of the folders down to the repository are the user's own, however they are spelt.
            let restored = self.secrets.restored(&real);
            let above = self.cwd.ancestors().map(slashed).find(|above| inside(&restored, above).is_some());
            let above = above.unwrap_or_default();
            let names = real.split('/').skip(above.split('/').count());
            let shown = if above.is_empty() { real.clone() } else { names.fold(above, |path, name| path + "/" + name) };
            if more.is_empty() { format!("{before}{shown}") } else { whole.to_owned() }
        };
        SANDBOX_PATH.replace_all(text, unmap).into_owned()
    }

    /// A word, path, address, command or rule as it may enter the sandbox.
    pub(super) fn redact(&self, text: &str) -> String {
        self.secrets.text(&self.with_sandbox_paths(text))
    }

    /// The files by which a client recognises the repository.
    pub(super) fn git_files(&self) -> Result<Vec<(TreePath, String)>> {
        if !self.root.join(".git").exists() {
            return Ok(Vec::new());
        }
        let root = self.place(&self.root)?;
        let git = self.place(&self.main.as_ref().map_or(self.root.join(".git"), |(_, git)| git.clone()))?;
        let is_bare = self.main.as_ref().is_some_and(|(main, git)| main == git);
        let head = "ref: refs/heads/main\n".to_owned();
        let mut files = vec![
            (format!("{git}/HEAD"), head.clone()),
            (format!("{git}/config"), format!("[core]\n\trepositoryformatversion = 0\n\tbare = {is_bare}\n")),
            (format!("{git}/objects/.keep"), String::new()),
            (format!("{git}/refs/.keep"), String::new()),
        ];
        if self.main.is_some() {
            files.extend([
                (format!("{root}/.git"), format!("gitdir: {}/worktrees/repo\n", git.absolute())),
                (format!("{git}/worktrees/repo/HEAD"), head),
                (format!("{git}/worktrees/repo/commondir"), "../..\n".into()),
                (format!("{git}/worktrees/repo/gitdir"), format!("{}/.git\n", root.absolute())),
            ]);
        }
        files.into_iter().map(|(path, text)| Ok((TreePath::parse(&path)?, text))).collect()
    }
}

/// Where a place is inside the sandbox. Unlike a [`TreePath`], it may be a pattern or end with a slash.
fn absolute(place: &str) -> String {
    let root = place.split('/').next().unwrap_or_default();
    TreePath::parse(root).expect("a place starts with a root").absolute() + &place[root.len()..]
}
