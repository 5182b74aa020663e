//! The clients that can be observed, and the targets that name their versions.

mod description;
mod experiments;
mod hints;
mod pattern;
mod target;
mod trace;
mod when;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};

pub use description::{
    Call, Client, Driver, Extras, Invoke, Listing, Output, Package, Place, Race, ReportCommand, Screens, Setup,
    Support, Terminal,
};
pub use experiments::{ExperimentHints, ModeEffect};
pub use hints::{Hints, Marketplace};
pub use pattern::{Globs, Pattern};
pub use target::{Pins, Target, Wanted};
pub use trace::{PathNotes, PathPattern, TraceNotes};
pub use when::When;

use crate::base::input::{Fault, Input, suggest};
use crate::spec::scenario::Scenario;

macro_rules! built_in {
    ($($id:literal,)*) => {
        &[$(($id, include_str!(concat!("../../../clients/", $id, ".toml")))),*]
    };
}

/// The built-in clients, in the order of the table's columns.
const BUILT_IN: &[(&str, &str)] = built_in![
    "claude", "codex", "gemini", "copilot", "opencode", "qwen", "vscode", "cursor", "cline", "droid", "vibe", "aider",
    "pi", "kimi", "continue", "kilo",
];

/// The built-in clients and the user's own.
pub struct Clients {
    own: Vec<Client>,
    /// Each description is parsed when it is first needed.
    built_in: Vec<OnceLock<Client>>,
}

impl Clients {
    /// A description in `files` replaces the built-in client with its id.
    pub fn load(files: &[PathBuf]) -> Result<Self> {
        let own = files.iter().map(|path| Client::read(path)).collect::<Result<_>>()?;
        Ok(Self { own, built_in: BUILT_IN.iter().map(|_| OnceLock::new()).collect() })
    }

    pub fn ids(&self) -> Vec<&str> {
        let own = self.own.iter().map(|client| client.id.as_str());
        let ids: indexmap::IndexSet<&str> = BUILT_IN.iter().map(|(id, _)| *id).chain(own).collect();
        ids.into_iter().collect()
    }

    /// The clients from `--client-file`.
    pub fn own(&self) -> &[Client] {
        &self.own
    }

    /// The built-in ids that a `--client-file` has taken over.
    pub fn redescribed(&self) -> impl Iterator<Item = &str> {
        self.own.iter().map(|client| client.id.as_str()).filter(|id| BUILT_IN.iter().any(|(known, _)| known == id))
    }

    pub fn all(&self) -> impl Iterator<Item = &Client> {
        self.ids().into_iter().filter_map(|id| self.get(id).ok())
    }

    pub fn get(&self, id: &str) -> Result<&Client> {
        if let Some(client) = self.own.iter().rfind(|client| client.id == id) {
            return Ok(client);
        }
        let index = BUILT_IN
            .iter()
            .position(|(known, _)| *known == id)
            .with_context(|| format!("unknown client `{id}`: {}", suggest(id, self.ids())))?;
        let parse = || Client::parse(&Input::new(id, BUILT_IN[index].1)).expect("built-in descriptions are tested");
        Ok(self.built_in[index].get_or_init(|| pattern::with_valid_patterns(parse)))
    }
}

impl Client {
    fn read(path: &Path) -> Result<Self> {
        let mut client = Self::parse(&Input::read(path)?)?;
        let resolve = |written: &Path| match written.strip_prefix("~") {
            Ok(rest) => Ok(std::env::home_dir().context("`~` stands for a home folder, and there is none")?.join(rest)),
            Err(_) => anyhow::Ok(std::path::absolute(path.with_file_name("").join(written))?),
        };
        if client.executable.contains('/') {
            client.executable = resolve(client.executable.as_ref())?.to_string_lossy().into_owned();
        }
        for mount in client.installed.mounts.values_mut() {
            *mount = resolve(mount)?;
        }
        Ok(client)
    }

    /// An editor only runs from a release that whichwins has fetched, and only when the user names that editor.
    pub fn is_editor(&self) -> bool {
        self.driver.is_some()
    }

    /// Whether the scenario is run on this client. A scenario that is not run gets no cell in the table.
    pub fn is_asked(&self, scenario: &Scenario) -> bool {
        // A question about a mechanism that the client lacks still gets its cell, which says so.
        let takes_steps = !scenario.steps.is_empty() && self.mechanisms.contains_key(&scenario.mechanism);
        if self.tools.none && scenario.built_in && takes_steps {
            return false;
        }
        let Some(Globs(asks)) = self.asks.as_ref().filter(|_| scenario.built_in && scenario.clients.is_none()) else {
            return scenario.applies_to(&self.id);
        };
        asks.iter().any(|glob| glob.is_match(&scenario.id))
    }

    pub fn parse(input: &Input) -> Result<Self> {
        let client = Self { text: input.text.clone(), ..input.parse()? };
        client.check().map_err(|fault| input.error(&fault))?;
        Ok(client)
    }

    fn check(&self) -> Result<(), Fault> {
        let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if self.id.is_empty() || !self.id.chars().all(plain) {
            return Err(Fault::new(&["id"], "this cannot be a client's id", "use lower-case letters, digits and `-`"));
        }
        if self.executable.is_empty() && !self.is_editor() {
            return Err(Fault::new(&["id"], "this client has no `executable`", "name its command, or a path to it"));
        }
        if let Some(name) = self.installed.mounts.keys().find(|name| name.is_empty() || !name.chars().all(plain)) {
            let help = "use lower-case letters, digits and `-`";
            return Err(Fault::new(&["installed", "mounts", name], "this cannot be a mount's name", help));
        }
        self.package.iter().try_for_each(Package::check)?;
        for (mechanism, support) in &self.mechanisms {
            let name = mechanism.to_string();
            let fault = |index: usize, cause, help| {
                Err(Fault::new(&["mechanisms", &name, "places", &index.to_string()], cause, help))
            };
            if support.places.is_empty() {
                return fault(0, "this mechanism has no place", "add one, or remove the mechanism");
            }
            for (index, place) in support.places.iter().enumerate() {
                if place.file.is_some() && place.shape.is_none() && support.shapes.is_empty() {
                    return fault(index, "nothing says what to write in this file", "add `shapes` to the mechanism");
                }
            }
        }
        Ok(())
    }
}

impl Package {
    fn check(&self) -> Result<(), Fault> {
        let fault = |key: &str, cause, help| Err(Fault::new(&["package", key], cause, help));
        let is_name =
            |name: &str| name.split('-').all(|part| is_made_of(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit()));
        let is_python =
            |version: &str| version.strip_prefix("3.").is_some_and(|minor| is_made_of(minor, |c| c.is_ascii_digit()));
        let has_npm_keys =
            self.npm.is_some() || self.node.is_some() || !self.programs.is_empty() || !self.nested.is_empty();
        match (&self.pypi, &self.python) {
            (None, _) if self.npm.is_none() => {
                Err(Fault::new(&["package"], "this names no package", "add `npm` or `pypi`"))
            }
            (None, None) => Ok(()),
            (None, Some(_)) => fault("python", "only a package from PyPI runs on Python", "remove this key"),
            (Some(_), _) if has_npm_keys => {
                fault("pypi", "a package is from one registry", "remove `npm`, `node`, `programs` and `nested`")
            }
            (Some(name), _) if !is_name(name) => {
                fault("pypi", "this is not a name as PyPI lists it", "use lower-case letters, digits and `-`")
            }
            (Some(_), None) => {
                fault("pypi", "nothing says which Python to fetch wheels for", "add `python`, such as \"3.12\"")
            }
            (Some(_), Some(version)) if !is_python(version) => {
                fault("python", "this is not a version of Python", "give two numbers, such as \"3.12\"")
            }
            (Some(_), Some(_)) => Ok(()),
        }
    }
}

fn is_made_of(text: &str, is_allowed: impl Fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_client_parses_and_has_a_pin() {
        for (id, text) in BUILT_IN {
            assert_eq!(Client::parse(&Input::new(*id, text)).unwrap().id, *id);
            assert!(Pins::get().clients.contains_key(*id), "{id}");
        }
    }
}
