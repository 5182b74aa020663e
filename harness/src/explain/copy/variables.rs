//! The variables of the user's shell, and those that servers use.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::document::Syntax;
use super::find::Found;
use super::keys::{self, fits};
use super::read::Reader;
use super::secret::{is_plain_value, masked};
use super::source::Source;
use super::{File, Part, PartId, PartKind, Spot, Standing, Workspace, marker};
use crate::spec::Mechanism;

pattern! {
    /// A variable in a value, in any client's spelling. One that has a default is never missed.
    REFERENCE = r"(?:\$\{(?:env:)?|\{env:)([A-Za-z_][A-Za-z0-9_]*)\}|(?:^|[ =])\$([A-Z][A-Z0-9]*_[A-Z0-9_]+)(?:$|[ /])";
}

/// A variable that a server uses.
pub struct Use {
    pub part: PartId,
    pub real: String,
    /// Its name in the copy.
    pub name: String,
    pub is_needed: bool,
    /// A key of the server holds its bare name.
    pub is_named: bool,
}

/// A variable of the user's shell. There is none when only the repository is explained.
pub fn shell(workspace: &Workspace, name: &str) -> Option<String> {
    let is_valid = workspace.home.is_some() && !name.is_empty() && !name.contains(['=', '\0']);
    is_valid.then(|| std::env::var(name).ok()).flatten().filter(|value| !value.is_empty())
}

fn variable_file(name: &str) -> File {
    let (mechanism, standing) = (Mechanism::Settings, Standing::Own);
    File {
        path: format!("${name}").into(),
        place: None,
        target: None,
        folder: None,
        mechanism,
        standing,
        args: Vec::new(),
        fault: None,
        quirks: Vec::new(),
    }
}

impl Reader<'_> {
    /// Notes the variables that a value of a part refers to, and returns the references.
    pub fn references(&mut self, value: &str, part: PartId) -> String {
        let mut kept = String::new();
        for found in REFERENCE.captures_iter(value) {
            let (whole, [name]) = found.extract();
            if !keys::FILLED_IN.is_match(name) && self.workspace.secrets.tokens(name) == name {
                self.uses.push(Use { part, real: name.into(), name: name.into(), is_needed: true, is_named: false });
                kept += &format!("/{}", whole.trim_matches([' ', '=', '/']));
            }
        }
        kept
    }

    pub fn withheld_variable(&self, name: &str, is_plain: bool) -> Option<String> {
        let hints = &self.client.explain;
        let is_named = |pattern: &String| pattern.strip_prefix('$').is_some_and(|pattern| fits(pattern, name));
        let hinted =
            hints.withheld.iter().find(|(_, patterns)| patterns.iter().any(is_named)).map(|(reason, _)| reason.clone());
        let steers = keys::STEERING.is_match(name) || !is_plain && hints.variables.iter().any(|own| own == name);
        hinted.or(steers.then(|| "it would change how the client starts".into()))
    }

    fn add_variable(&mut self, name: &str, source: Source, file: File) {
        self.files.push(file);
        self.sources.push(Source { variable: Some(name.to_owned()), ..source });
    }

    /// A variable of the shell as a file with one setting.
    fn shell_setting(&mut self, name: &str, real: &str) {
        let (id, is_plain) = (self.parts.len(), is_plain_value(name, real));
        let withheld = self.withheld_variable(name, is_plain);
        let value = if is_plain { real.to_owned() } else { marker(id).to_string() };
        self.parts.push(Part {
            spot: Spot { file: self.files.len(), keys: Vec::new() },
            mechanism: Mechanism::Settings,
            name: if self.keys.model_variable.as_deref() == Some(name) {
                "model".into()
            } else {
                format!("env.{name}")
            },
            kind: PartKind::Setting,
            marked: !is_plain && withheld.is_none(),
            withheld: withheld.clone(),
            fingerprint: None,
        });
        let source = Source {
            value: json!(value),
            withheld: Vec::from_iter(withheld.map(|_| Vec::new())),
            ..Source::new(self.files.len(), Syntax::Plain, value)
        };
        self.add_variable(name, source, variable_file(name));
    }

    /// The client's own variables: a switch, the path of a config file, or config itself.
    pub fn own_variables(&mut self) -> Result<()> {
        for name in &self.client.explain.variables {
            let Some(value) = shell(self.workspace, name) else { continue };
            let path =
                dunce::canonicalize(self.workspace.cwd.join(&value)).ok().filter(|path| Syntax::of(path).is_some());
            if value.trim_start().starts_with('{') {
                let (found, mut file) =
                    (Found::new(format!("${name}").into(), Mechanism::Settings, Standing::Own), variable_file(name));
                let source = self.redact(&found, value.as_bytes(), false, &mut file);
                self.add_variable(name, source, file);
            } else if let Some(path) = path {
                self.env.insert(name.clone(), self.workspace.place(&path)?.absolute());
                self.documents.push_back(Found::new(path, Mechanism::Settings, Standing::Own));
            } else {
                self.shell_setting(name, &value);
            }
        }
        Ok(())
    }

    /// The shell's model, its value for each variable that a file sets too, and each variable that a server uses.
    pub fn shell_variables(&mut self) {
        let names: BTreeSet<String> = self.set_by_files.iter().chain(&self.keys.model_variable).cloned().collect();
        for name in names.iter().filter(|name| !self.client.explain.variables.contains(name)) {
            if let Some(value) = shell(self.workspace, name).filter(|_| self.workspace.secrets.tokens(name) == *name) {
                self.shell_setting(name, &value);
            }
        }
        for used in std::mem::take(&mut self.uses) {
            let PartKind::Server { .. } = self.parts[used.part].kind else { continue };
            let is_set = self.workspace.home.is_none()
                || self.set_by_files.contains(&used.real)
                || shell(self.workspace, &used.real).is_some();
            if let (PartKind::Server { unset, .. }, true) = (&mut self.parts[used.part].kind, used.is_needed && !is_set)
            {
                unset.extend(Some(masked(&used.name)).filter(|name| !unset.contains(name)));
            }
            if !self.set_by_files.contains(&used.real) && self.withheld_variable(&used.name, false).is_none() {
                let value = self.env.entry(used.name).or_insert_with(|| "set".into());
                value.extend(used.is_named.then(|| format!("-{}", marker(used.part))));
                self.parts[used.part].marked |= used.is_named && self.parts[used.part].withheld.is_none();
            }
        }
    }
}
