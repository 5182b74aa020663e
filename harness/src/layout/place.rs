//! Turning a portable source into one client's files, variables and flags.

use std::sync::LazyLock;

use anyhow::Result;
use serde_json::{Value, json};

use super::merge::{self, deep_merge};
use super::patch::Patch;
use crate::base::marker::{Marker, UNMARKED};
use crate::base::sandbox_paths::{self, TreePath};
use crate::base::template::{self, Vars};
use crate::base::text::{self, is_default};
use crate::spec::Mechanism;
use crate::spec::client::{Client, Place, Support};
use crate::spec::scenario::{Kind, Scenario, Source};

/// A portable source, with the place in which one client keeps such a definition.
#[derive(Debug, Clone, Copy)]
pub struct Placed<'a> {
    pub source: &'a Source,
    pub mechanism: Mechanism,
    pub kind: Kind,
    pub(super) support: &'a Support,
    pub(super) place: &'a Place,
}

/// The placeholders of a scenario's own text.
pub fn scenario_vars(marker: Option<Marker>) -> Vars {
    let word = marker.map_or_else(|| UNMARKED.to_owned(), |marker| marker.to_string());
    Vars::common().with("url", format!("http://{}/mcp/{word}", sandbox_paths::ADDRESS)).with("marker", word)
}

/// The placeholders that every part of a client's description may use.
pub fn client_vars(scenario: &Scenario) -> Vars {
    static FIXED: LazyLock<Vars> = LazyLock::new(|| {
        Vars::common()
            .with("account_proxy", format!("http://{}", sandbox_paths::ACCOUNT_PROXY))
            .with("account_certificate", sandbox_paths::ACCOUNT_CERTIFICATE)
            .with("cache", sandbox_paths::CACHE)
    });
    FIXED.extended().with("trusted_folder", scenario.trusted_folder.absolute())
}

impl<'a> Placed<'a> {
    /// `Ok(None)` for a raw source; `Err` with the reason if the client has no place for it.
    pub fn find(
        client: &'a Client,
        version: &semver::Version,
        scenario: &Scenario,
        source: &'a Source,
    ) -> Result<Option<Self>, String> {
        let Some(scope) = source.scope else { return Ok(None) };
        let name = &client.name;
        let mechanism = source.mechanism.unwrap_or(scenario.mechanism);
        let kind = source.kind.unwrap_or(mechanism.traits().kinds[0]);
        let support = client.mechanisms.get(&mechanism).ok_or_else(|| lacks(client, mechanism))?;
        let gap = client.gaps.iter().find(|gap| gap.mechanisms.contains(&mechanism) && gap.scopes.contains(&scope));
        let (noun, from) = (mechanism.traits().noun, scope.in_words());
        let missing =
            |what: String| gap.map_or_else(|| format!("{name} takes no {what} from {from}"), |gap| gap.reason.clone());
        let mut places = support.places.iter().filter(|place| place.scope == scope).peekable();
        places.peek().ok_or_else(|| missing(format!("{noun}s")))?;
        let mut places =
            places.filter(|place| place.versions.as_ref().is_none_or(|range| range.matches(version))).peekable();
        places.peek().ok_or_else(|| format!("this release of {name} takes no {noun}s from {from}"))?;
        let place = places
            .find(|place| place.kinds.contains(&kind) || place.kinds.is_empty() && support.shapes.contains_key(&kind))
            .ok_or_else(|| missing(format!("`{kind}` {noun}s")))?;
        let placed = Self { source, mechanism, kind, support, place };
        placed.check_options(client, scenario)?;
        Ok(Some(placed))
    }

    pub fn name(&self) -> &'a str {
        self.source.name.as_deref().unwrap_or(self.mechanism.traits().default_name)
    }

    fn shape(&self) -> Option<&'a Value> {
        self.place.shape.as_ref().or_else(|| self.support.shapes.get(&self.kind))
    }

    /// The placeholders of the definition. A field has the source's value or else its default, unless it is omitted.
    fn vars(&self, scenario: &Scenario, marker: Option<Marker>, name: &str) -> Vars {
        let own = scenario_vars(marker);
        let word = own.text("{{ marker }}");
        let invoked = scenario.invoke || scenario.mechanism.traits().always_invoked;
        // A body is only sent when the definition is invoked. In other scenarios the marker goes in the description.
        let (description, text) = match (self.mechanism.traits().has_body, invoked) {
            (true, false) => (word.clone(), "nothing".into()),
            _ => (marker.map_or(word.clone(), |marker| marker.label().to_string()), word.clone()),
        };
        let transport = if self.kind == Kind::Sse { "sse" } else { "mcp" };
        let usual = |key: &str| match key {
            "command" if self.mechanism.is_judged_by_steps() => format!("{} --once step", sandbox_paths::PROBE).into(),
            "command" => sandbox_paths::PROBE.into(),
            "args" => json!([word]),
            "url" => format!("http://{}/{transport}/{word}", sandbox_paths::ADDRESS).into(),
            "text" => format!("Remember {text}.").into(),
            _ => Value::Null,
        };
        let dir = self.source.dir.clone().unwrap_or_else(TreePath::repo);
        let mut vars = client_vars(scenario)
            .with("name", name)
            .with("marker", word.as_str())
            .with("description", format!("About {description}."))
            .with("dir", dir.as_str())
            .with("folder", dir.absolute());
        for (key, value) in self.source.fields.by_name() {
            let value = match value {
                _ if self.source.omit.iter().any(|omitted| omitted == key) => Value::Null,
                Some(value) => own.value(&value),
                None => usual(key),
            };
            vars = vars.with(key, value);
        }
        let command = vars.text("{{ command }}");
        let words = shlex::split(&command).unwrap_or_default();
        let folder = command.split(' ').next().and_then(|program| program.rfind('/')).map_or(0, |at| at + 1);
        let vars = vars.with("bare_command", &command[folder..]);
        let prefix = if self.source.fields.command.is_some() { command } else { sandbox_paths::PROBE.into() };
        vars.with("program", words.first().cloned()).with("prefix", prefix).with("words", words)
    }

    /// The patch with the definition itself, followed by the patches that prepare its place.
    pub fn patches(&self, scenario: &Scenario, marker: Option<Marker>, name: &str) -> Result<Vec<Patch>> {
        let mut vars = self.vars(scenario, marker, name);
        let mut content = self.shape().map_or(Value::Null, |shape| vars.value(&for_each_word(shape, &vars)));
        match (&mut content, vars.value(&"{{ extra }}".into())) {
            (_, Value::Null) | (Value::Null, _) => {}
            (Value::String(text), extra) => merge::add_to_front_matter(text, extra),
            // The definition is an entry of a list, and the keys belong in that entry.
            (Value::Array(entries), extra) => entries.iter_mut().for_each(|entry| deep_merge(entry, extra.clone())),
            (document, extra) => deep_merge(document, extra),
        }
        if !content.is_string() {
            let at = self.place.at.as_ref().unwrap_or(&self.support.at);
            content = at.iter().rfold(content, |inner, key| json!({ vars.text(key): inner }));
        }
        let approval = self.source.approval.or(self.place.assume).and_then(|answer| self.place.approvals.get(&answer));
        // Few places add anything, and a look at the whole table lays out thousands of definitions.
        if approval.is_some() || !is_default(&self.place.add) {
            let hash = text::sha256(content.as_str().unwrap_or_default().as_bytes());
            vars = vars.with("json", content.to_string()).with("sha256", hash);
        }

        let mut definition = Patch::default();
        if let Some(flag) = &self.place.assign {
            for assignment in assignments("", &content)? {
                definition.args.extend([flag.clone(), assignment]);
            }
        }
        if let Some(file) = &self.place.file {
            let path = self.source.file.clone().map_or_else(|| TreePath::parse(&vars.text(file)), Ok)?;
            definition.saved.extend(self.source.saved.map(|how| (path.clone(), how)));
            definition.files.push((path, content.into()));
        }
        let mut patches = vec![definition, Patch::of_extras(&self.place.add, &vars)?];
        patches.extend(approval.map(|extras| Patch::of_extras(extras, &vars)).transpose()?);
        Ok(patches)
    }
}

/// The reason to give when a client has no such mechanism.
pub fn lacks(client: &Client, mechanism: Mechanism) -> String {
    let unknown = || format!("the description of {} has no {mechanism}", client.name);
    client.lacks.get(&mechanism).cloned().unwrap_or_else(unknown)
}

/// Repeats each list item that has `{{ word }}` as the value of a key, once for each word of the command.
fn for_each_word(shape: &Value, vars: &Vars) -> Value {
    let is_word = |value: &Value| value.as_str().is_some_and(|text| template::names(text).any(|name| name == "word"));
    let repeated = |item: &Value| match (item, vars.value(&"{{ words }}".into())) {
        (Value::Object(fields), Value::Array(words)) if fields.values().any(is_word) => {
            words.into_iter().map(|word| vars.clone().with("word", word).value(item)).collect()
        }
        _ => vec![for_each_word(item, vars)],
    };
    match shape {
        Value::Array(items) => items.iter().flat_map(repeated).collect(),
        Value::Object(fields) => fields.iter().map(|(key, inner)| (key.clone(), for_each_word(inner, vars))).collect(),
        other => other.clone(),
    }
}

/// `dotted.key=value` for each value in a document that is not a table.
fn assignments(prefix: &str, value: &Value) -> Result<Vec<String>> {
    let Value::Object(fields) = value else {
        return Ok(vec![format!("{prefix}={}", toml::Value::try_from(value)?)]);
    };
    let dot = if prefix.is_empty() { "" } else { "." };
    let nested = fields.iter().map(|(key, inner)| assignments(&format!("{prefix}{dot}{key}"), inner));
    Ok(nested.collect::<Result<Vec<_>>>()?.concat())
}
