//! The cache of fetched releases. One process fills each folder, which appears whole or not at all.
//! A damaged folder is filled again, and the least recently used are removed when the cache is full.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use super::{inventory, python};
use crate::spec::client::Pins;

/// The variable that moves the cache.
pub const VARIABLE: &str = "WHICHWINS_CACHE";
/// The variable that sets the cache's size, in gigabytes.
pub const LIMIT_VARIABLE: &str = "WHICHWINS_CACHE_GB";
/// Room for all the pinned clients and several more releases.
const DEFAULT_LIMIT: u64 = 8_000_000_000;
/// Fetching one release can take this much of the disk.
const FETCH_BYTES: u64 = 1_000_000_000;

pub struct Cache {
    pub root: PathBuf,
}

/// A filled folder. While this exists, it holds a shared lock that marks the folder as in use.
#[derive(Debug)]
pub struct Lease {
    pub folder: PathBuf,
    /// This process has just filled it.
    pub is_new: bool,
    _lock: File,
}

/// A folder of the cache, or what a killed run left of one.
#[derive(Debug)]
pub struct Item {
    pub name: String,
    pub bytes: u64,
    pub last_used: SystemTime,
    /// The run that was filling it did not finish.
    pub partial: bool,
}

impl Item {
    /// The release that the folder holds, or whose warm cache it is.
    pub fn release(&self) -> &str {
        self.name.split('+').next().unwrap_or_default()
    }

    /// Whether `CLIENT@pinned` needs it. Such a folder is only removed on request.
    pub fn is_pinned(&self) -> bool {
        let pins = Pins::get();
        let mut names = pins.clients.iter().map(|(id, pin)| format!("{id}-{pin}"));
        let is_runtime =
            self.name == format!("node-{}", pins.node.version.major) || self.name.starts_with(python::CACHE_PREFIX);
        !self.partial && (is_runtime || names.any(|name| name == self.release()))
    }
}

/// The most that the cache keeps, in bytes, unless more than that is pinned or in use.
pub fn limit() -> Result<u64> {
    let Some(value) = std::env::var_os(LIMIT_VARIABLE).filter(|value| !value.is_empty()) else {
        return Ok(DEFAULT_LIMIT);
    };
    let gigabytes = value.to_str().and_then(|text| text.trim().parse::<f64>().ok()).filter(|number| *number >= 0.0);
    let gigabytes =
        gigabytes.with_context(|| format!("{LIMIT_VARIABLE} is {value:?}: give a number of gigabytes, such as 8"))?;
    Ok((gigabytes * 1e9) as u64)
}

/// Whether a program's message is about a full disk or quota.
pub(super) fn says_disk_is_full(message: &str) -> bool {
    let message = message.to_lowercase();
    ["enospc", "edquot", "no space left", "quota exceeded"].iter().any(|sign| message.contains(sign))
}

fn size(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}

impl Cache {
    pub fn find() -> Result<Self> {
        let root = match std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
            Some(folder) => std::path::absolute(folder)?,
            None => etcetera::choose_base_strategy()?.cache_dir().join("whichwins"),
        };
        Ok(Self { root })
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.join(name).is_dir()
    }

    /// The folder `name`. If it is missing or damaged, `fill` first makes it in a scratch folder.
    pub fn lease(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Lease> {
        self.try_lease(name, fill).map_err(|error| self.blame_full_disk(error))
    }

    fn try_lease(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Lease> {
        let unwritable = || format!("cannot write to the cache {} ({VARIABLE} moves it)", self.root.display());
        let locks = self.root.join(".locks");
        fs::create_dir_all(&locks).with_context(unwritable)?;
        let open = |kind: &str| File::create(locks.join(format!("{name}.{kind}"))).with_context(unwritable);
        let in_use = open("use")?;
        let _ = in_use.set_modified(SystemTime::now());
        in_use.lock_shared()?;
        let filling = open("fill")?;
        filling.lock()?;

        let folder = self.root.join(name);
        let damaged = inventory::first_damaged(&folder);
        let is_new = damaged.is_some() || !folder.is_dir();
        if is_new {
            let limit = limit()?;
            // An npm that a killed run started may still be writing here, so each scratch folder has a new name.
            let scratches = self.scratches(name);
            let _ = fs::remove_dir_all(&scratches);
            fs::create_dir_all(&scratches).with_context(unwritable)?;
            if let Some(file) = damaged {
                crate::note!(
                    "the cache's {name} is damaged, so it is replaced: {} is missing or changed",
                    file.display()
                );
                fs::remove_dir_all(self.move_aside(name).with_context(unwritable)?).with_context(unwritable)?;
            }
            let scratch = tempfile::Builder::new().prefix("fill").tempdir_in(&scratches).with_context(unwritable)?;
            fill(scratch.path())?;
            inventory::write(scratch.path()).with_context(unwritable)?;
            fs::rename(scratch.path(), &folder).with_context(unwritable)?;
            let _ = fs::remove_dir(&scratches);
            drop(filling);
            self.trim(limit);
        }
        Ok(Lease { folder, is_new, _lock: in_use })
    }

    /// Adds the way to make room to an error that a full disk caused, or may have: npm does not always say.
    fn blame_full_disk(&self, error: anyhow::Error) -> anyhow::Error {
        #[cfg(target_os = "linux")]
        let free = (self.root.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok()))
            .map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        // Clients are only fetched on Linux.
        #[cfg(not(target_os = "linux"))]
        let free = u64::MAX;
        let state = match free {
            _ if says_disk_is_full(&format!("{error:#}")) => "is full".to_owned(),
            ..FETCH_BYTES => format!("may be too full, with {} free", indicatif::DecimalBytes(free)),
            _ => return error,
        };
        anyhow::anyhow!(
            "{error:#}\nThe disk that holds the cache {} {state}. \
             Make room with `whichwins cache clear`, or move the cache with {VARIABLE}.",
            self.root.display()
        )
    }

    /// Moves a folder among its scratch folders, so that a kill during its removal never leaves half a release.
    fn move_aside(&self, name: &str) -> std::io::Result<PathBuf> {
        let aside = tempfile::Builder::new().prefix("gone").tempdir_in(self.scratches(name))?.keep();
        match fs::rename(self.root.join(name), &aside) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(aside),
        }
    }

    fn scratches(&self, name: &str) -> PathBuf {
        self.root.join(".partial").join(name)
    }

    /// Least recently used first. Only a folder that was once leased counts: the variable may name a
    /// folder that holds other things too.
    pub fn items(&self) -> Vec<Item> {
        let item = |lock: fs::DirEntry| {
            let name = lock.file_name().to_str()?.strip_suffix(".use")?.to_owned();
            let partial = !self.has(&name);
            let folder = if partial { self.scratches(&name) } else { self.root.join(&name) };
            let last_used = lock.metadata().ok()?.modified().ok()?;
            let ours = !name.is_empty() && !name.starts_with('.') && folder.is_dir();
            ours.then(|| Item { bytes: size(&folder), name, last_used, partial })
        };
        let locks = fs::read_dir(self.root.join(".locks")).into_iter().flatten().flatten();
        let mut items: Vec<Item> = locks.filter_map(item).collect();
        items.sort_by(|a, b| (a.last_used, &a.name).cmp(&(b.last_used, &b.name)));
        items
    }

    /// Removes a folder unless some process is using it, and says whether it did.
    pub fn remove(&self, item: &Item) -> Result<bool> {
        let (folder, scratches) = (self.root.join(&item.name), self.scratches(&item.name));
        let remove = || {
            // The lock file is never removed: a new file of the same name would not exclude whoever holds the old one.
            let lock =
                File::options().append(true).open(self.root.join(".locks").join(format!("{}.use", item.name)))?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(false),
                result => result?,
            }
            if !item.partial {
                // On a full disk there is no room even for the folder to move it to.
                let moved = fs::create_dir_all(&scratches).and_then(|()| self.move_aside(&item.name));
                moved.map(drop).or_else(|_| fs::remove_dir_all(&folder))?;
            }
            match fs::remove_dir_all(&scratches) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
                _ => Ok(true),
            }
        };
        remove().with_context(|| format!("cannot remove {}", folder.display()))
    }

    /// Removes what killed runs left, and then the least recently used until the rest fits.
    fn trim(&self, limit: u64) {
        let mut items = self.items();
        items.sort_by_key(|item| !item.partial);
        let mut total: u64 = items.iter().map(|item| item.bytes).sum();
        for item in items.iter().filter(|item| !item.is_pinned()) {
            if item.partial || total > limit {
                // A cache that is too full is no reason to fail the run that needed it.
                let removed = self.remove(item).inspect_err(|error| crate::note!("warning: {error:#}"));
                total -= if removed.unwrap_or(false) { item.bytes } else { 0 };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_but_never_one_in_use_a_pin_or_another_program_s_folder() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache { root: root.path().into() };
        let lease = |name: &str| cache.lease(name, |folder| Ok(fs::write(folder.join("file"), [0; 100])?)).unwrap();
        let names = || cache.items().into_iter().map(|item| item.name).collect::<Vec<_>>();
        let pin = format!("claude-{}+warm", Pins::get().clients["claude"]);
        fs::create_dir(root.path().join("stranger")).unwrap();
        let held = lease("held");
        [&pin, "again", "old", "new", "again"].into_iter().for_each(|name| drop(lease(name)));
        cache.lease("failed", |_| anyhow::bail!("no network")).unwrap_err();

        cache.trim(4 * size(&held.folder));
        assert_eq!(names(), ["held", &pin, "new", "again"]);
        cache.trim(0);
        assert_eq!(names(), ["held", &pin]);
        assert!(held.folder.join("file").is_file() && cache.has("stranger"));
        assert!(lease("old").folder.join("file").is_file());
    }

    #[test]
    fn a_damaged_folder_is_filled_again_and_an_added_file_is_no_damage() {
        let root = tempfile::tempdir().unwrap();
        let (cache, file) = (Cache { root: root.path().into() }, root.path().join("a/file"));
        let is_new = || cache.lease("a", |folder| Ok(fs::write(folder.join("file"), "whole")?)).unwrap().is_new;
        assert!(is_new());
        fs::write(root.path().join("a/added"), "").unwrap();
        assert!(!is_new());
        fs::write(&file, "cut").unwrap();
        assert!(is_new());
        fs::remove_file(&file).unwrap();
        assert!(is_new());
        assert_eq!(fs::read_to_string(&file).unwrap(), "whole");
    }
}
