//! The redacted copy of a user's config: their own bytes, with only what is secret or would run replaced in place.
//! Nothing that leaves this module holds a secret or prose.

mod document;
mod edit;
mod filler;
mod find;
mod keys;
mod model;
mod named;
mod read;
mod relations;
mod rules;
mod secret;
mod servers;
mod source;
#[cfg(test)]
mod tests;
mod texts;
mod variables;
mod walk;
mod workspace;

use anyhow::Result;
use serde_json::Value;

pub use model::*;
pub use workspace::{Home, Workspace};

use crate::base::sandbox_paths::TreePath;
use crate::layout::Patch;
use crate::spec::client::{Client, Clients};

pattern! {
    /// What is in the place of a program or an address, up to its marker.
    PROBE = r"(/etc/whichwins/[a-z]+/|/srv/probe --once |http://127\.0\.0\.1:18080/(mcp|sse)/[a-z-]+/)ww";
}

/// One client's view of the user's config.
#[derive(Debug)]
pub struct Config {
    /// Files of settings come before texts, so that a new text changes no marker in a file of settings.
    pub files: Vec<File>,
    pub parts: Vec<Part>,
    /// What bears on the client and cannot be copied, each as the rest of "Not examined: …".
    pub unexamined: Vec<String>,
    /// One for each of `files`.
    sources: Vec<source::Source>,
    /// What no edit changes: the git folder, empty folders, and variables that are no setting.
    fixed: Patch,
    /// Where the client's usual paths are, if a variable has moved its config folder.
    moves: Vec<(TreePath, TreePath)>,
    /// It also knows where this client's managed files are on the user's machine.
    workspace: Workspace,
}

impl Config {
    pub fn read(workspace: &Workspace, client: &Client, clients: &Clients) -> Result<Self> {
        read::read(workspace, client, clients)
    }

    fn source(&self, spot: &Spot) -> &source::Source {
        &self.sources[self.sources[spot.file].owner]
    }

    /// The value at a spot of the unedited copy. The document of a text is its front matter.
    pub fn value(&self, spot: &Spot) -> Option<&Value> {
        spot.keys.iter().try_fold(&self.source(spot).value, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        })
    }

    /// The line of the user's file on which a spot starts, from 1.
    pub fn line(&self, spot: &Spot) -> usize {
        let source = self.source(spot);
        let node = (1..=spot.keys.len()).rev().find_map(|count| source.root.find(&spot.keys[..count]));
        1 + source.text[..node.map_or(0, |node| node.statement.start)].matches('\n').count()
    }

    /// A command, path or address that the user typed, as it may enter the sandbox. It is redacted as rules are.
    pub fn redact(&self, typed: &str) -> String {
        self.workspace.redact(typed)
    }

    /// Text of the copy, or a client's words about the copy, for a person: each path of the sandbox is the user's
    /// path again, and each marker and stand-in is `…`.
    pub fn show(&self, text: &str) -> String {
        show(&self.workspace, text)
    }
}

fn show(workspace: &Workspace, text: &str) -> String {
    secret::masked(&workspace.with_real_paths(&PROBE.replace_all(text, "ww")))
}
