//! The `explain` table of a description: what `explain` needs to know of a client beyond its places.
//!
//! A path starts with `home/`, `etc/` or `{{ dir }}/`, and may hold one `{{ name }}`. A key is dotted, and each of its
//! steps may hold a `*`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::base::template::Vars;
use crate::base::text::sha256;
use crate::spec::Mechanism;
use crate::spec::scenario::Kind;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Hints {
    /// Further paths in which the client looks.
    pub places: BTreeMap<Mechanism, Vec<String>>,
    /// For a place, the paths that people use instead and that are more than a misspelling of it.
    pub mistakes: BTreeMap<String, Vec<String>>,
    /// Files of settings that only count with these arguments.
    pub profiles: BTreeMap<String, Vec<String>>,
    /// Files that hold the client's state or support its config, each with the only keys that are copied.
    pub state: BTreeMap<String, Vec<String>>,
    /// Variables that affect the client's config.
    pub variables: Vec<String>,
    /// Further keys that hold a list of permission rules, each with its decision.
    pub rules: BTreeMap<String, Kind>,
    /// Keys whose table is a command or a subagent, or holds decisions by tool.
    pub tables: BTreeMap<String, Mechanism>,
    /// Keys whose value names further files.
    pub names: BTreeMap<String, Mechanism>,
    /// Last keys that name a program, each with what the program has to print.
    pub programs: BTreeMap<String, String>,
    /// Keys under which servers are recognised by their command or address.
    pub policies: Vec<String>,
    /// For each reason, what is left out of the copy: a key, `KEY=VALUE`, `KEY?INNER_KEY` or `$VARIABLE`.
    pub withheld: BTreeMap<String, Vec<String>>,
    /// Where a folder of `etc/` is on macOS and on Windows, from the root of the disk.
    pub managed: BTreeMap<String, Vec<String>>,
    /// The key of the Windows registry that may hold policy.
    pub registry: Option<String>,
    /// Paths that are never read, each with what is then left out. `disk/` is the root of a Mac's or PC's disk.
    pub unexamined: BTreeMap<String, String>,
    pub plugins: Plugins,
    pub hashes: BTreeMap<Mechanism, Hashing>,
    pub assumes: BTreeMap<Mechanism, Assumption>,
    pub experiments: super::ExperimentHints,
}

/// Where installed plugins are, and what is read of each.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Plugins {
    /// Their folders, with `*` for any name.
    pub folders: Vec<String>,
    /// A plugin's name, where `{{ 1 }}` and `{{ 2 }}` are the first two `*` of its folder. Default: the first.
    pub name: Option<String>,
    /// Keys of a state file that hold a plugin's folder.
    pub keys: Vec<String>,
    pub marketplace: Option<Marketplace>,
    /// Paths from a plugin's folder.
    pub manifests: Vec<String>,
    pub places: BTreeMap<Mechanism, Vec<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Marketplace {
    /// The key of a state file that holds a marketplace's folder.
    pub key: String,
    /// The list of its `plugins`, from that folder.
    pub file: String,
}

/// How the client remembers an approval of a server or hook: by the SHA-256 of some JSON with sorted keys.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Hashing {
    /// What may be hashed, around `{{ definition }}`, a hook's `{{ matcher }}` and its `{{ event }}` in snake case.
    shapes: Vec<Value>,
    /// The only keys of the definition that count. Default: all.
    keys: Option<Vec<String>>,
    ignores: Vec<String>,
    /// The values that the client may fill in for missing keys.
    defaults: Vec<Map<String, Value>>,
}

impl Hashing {
    /// The hash of a definition in each shape, with each set of defaults and with none.
    pub fn all(&self, definition: &Value, vars: &Vars) -> Vec<String> {
        let mut fields = definition.as_object().cloned().unwrap_or_default();
        fields.retain(|key, _| self.keys.as_ref().is_none_or(|keys| keys.contains(key)) && !self.ignores.contains(key));
        let filled = self
            .defaults
            .iter()
            .cloned()
            .chain([Map::new()])
            .map(|defaults| Map::from_iter(defaults.into_iter().chain(fields.clone())));
        let hash = |(fields, shape): (Map<String, Value>, &Value)| {
            let mut hashed = vars.clone().with("definition", fields).value(shape);
            hashed.sort_all_objects();
            sha256(hashed.to_string().as_bytes())
        };
        filled.flat_map(|fields| self.shapes.iter().map(move |shape| (fields.clone(), shape))).map(hash).collect()
    }
}

/// What stands for the user's approval where none can be read, as with no home.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assumption {
    #[serde(default)]
    pub args: Vec<String>,
    pub note: String,
}
