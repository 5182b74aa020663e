//! `cache`: list and clear the fetched releases.

use std::time::SystemTime;

use anyhow::{Result, ensure};
use indicatif::{DecimalBytes, HumanDuration};

use super::Status;
use super::options::print;
use crate::base::text::{count, printable};
use crate::explain::CACHE_FOLDER;
use crate::present::report::table;
use crate::runner::install::cache::{self, Cache, Item};
use crate::runner::remote::image::Image;
use crate::runner::remote::{self, protocol::Request};
use crate::runner::sandbox::Sandbox;

/// List or clear the fetched releases
#[derive(Debug, clap::Args)]
#[command(after_help = "\
WHICHWINS_CACHE moves the cache, and WHICHWINS_CACHE_GB sets its size (8). When it is full, the \
least recently used releases are removed, except for the pinned ones and any that are in use.")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List what is kept, least recently used first (the default)
    List,
    /// Remove releases that are not in use
    Clear {
        /// claude, claude@2.1.229, or explain for what `explain` has seen [default: everything]
        #[arg(value_name = "CLIENT[@VERSION]")]
        names: Vec<String>,
    },
}

pub fn run(Args { action }: Args) -> Result<Status> {
    // Where clients are launched in our container, they are kept in its volume.
    if Image::find().is_ok() && Sandbox::find().is_err() {
        remote::choose_image();
    }
    print(&match (action.unwrap_or(Action::List), remote::chosen()) {
        (Action::List, None) => list()?,
        (Action::Clear { names }, None) => clear(&names)?,
        (Action::List, Some(remote)) => printable(&remote.call::<String>(Request::ListCache)?),
        (Action::Clear { names }, Some(remote)) => {
            // What `explain` has seen stays on this machine.
            let (own, is_only_own) = ([CACHE_FOLDER.to_owned()], names == [CACHE_FOLDER]);
            let here = if is_only_own || names.is_empty() && Cache::find()?.has(CACHE_FOLDER) {
                clear(&own)?
            } else {
                String::new()
            };
            if is_only_own { here } else { here + &printable(&remote.call::<String>(Request::ClearCache(names))?) }
        }
    })?;
    Ok(Status::Done)
}

pub(super) fn list() -> Result<String> {
    let cache = Cache::find()?;
    let items = cache.items();
    let row = |item: &Item| {
        let age = SystemTime::now().duration_since(item.last_used).unwrap_or_default();
        let remark = if item.partial {
            "unfinished"
        } else if item.is_pinned() {
            "pinned"
        } else {
            ""
        };
        vec![
            item.name.clone(),
            DecimalBytes(item.bytes).to_string(),
            format!("{} ago", HumanDuration(age)),
            remark.into(),
        ]
    };
    let rows = table::render(&["Folder", "Size", "Last used", ""].map(String::from), items.iter().map(row), &[]);
    let (total, limit) = (DecimalBytes(items.iter().map(|item| item.bytes).sum()), DecimalBytes(cache::limit()?));
    let total = printable(&format!("{total} of {limit} in {}\n", cache.root.display()));
    Ok(if items.is_empty() { total } else { rows + &total })
}

/// Whether the folder belongs to `name`, which is a client or one of its releases.
fn belongs_to(name: &str, item: &Item) -> bool {
    let version = item.release().strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
    let pinned = name.strip_suffix("@pinned").is_some_and(|client| item.is_pinned() && belongs_to(client, item));
    item.name == name
        || item.release() == name.replace('@', "-")
        || pinned
        || version.is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
}

pub(super) fn clear(names: &[String]) -> Result<String> {
    let cache = Cache::find()?;
    let mut items = cache.items();
    for name in names {
        ensure!(
            items.iter().any(|item| belongs_to(name, item)),
            "the cache holds no `{name}`: `cache list` shows what it holds"
        );
    }
    items.retain(|item| names.is_empty() || names.iter().any(|name| belongs_to(name, item)));
    let (mut folders, mut bytes) = (0, 0);
    for item in &items {
        if cache.remove(item)? {
            (folders, bytes) = (folders + 1, bytes + item.bytes);
        } else {
            crate::note!("{} is in use, and stays", item.name);
        }
    }
    Ok(format!("removed {}, {}\n", count(folders, "folder", "folders"), DecimalBytes(bytes)))
}
