//! Goes through a document, notes the parts that it defines, and replaces what is secret or prose.

use serde_json::{Value, json};

use super::document::{Form, Node, Span, Syntax};
use super::filler::{skeleton, starting_with};
use super::find::Found;
use super::keys::{self, fits, look_up, matches};
use super::read::Reader;
use super::secret::{has_stand_in, is_plain_value, looks_secret, sounds_secret};
use super::{FileId, Part, PartId, PartKind, Spot, Standing, marker};
use crate::base::text::{one_line, sha256};
use crate::spec::Mechanism;

pattern! {
    ASSIGNMENT = "^[A-Za-z_][A-Za-z0-9_]*=[^=]";
    RULE_OR_PATH = r"^([A-Za-z_]+\(.*\)|[~.]*/[^\n]*)$";
    /// A client that knows this puts a file's text in its place, and fails if there is no such file.
    FILE_REFERENCE = r"\{file:([^}]+)\}";
}

/// What becomes of the values below a key.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    Prose,
    Secret,
    /// Variables or headers: secret, but for switches.
    Values,
    /// They hold this part's marker.
    Marked(PartId),
}

pub struct Walk<'r, 'a> {
    pub reader: &'r mut Reader<'a>,
    pub found: &'r Found,
    pub file: FileId,
    pub syntax: Syntax,
    pub text: &'r str,
    pub splices: Vec<(Span, String)>,
    /// Where it is, in the copy's keys.
    pub keys: Vec<String>,
    /// The innermost part around that.
    pub part: Option<PartId>,
    /// The keys that are left out of the copy, each with the reason.
    pub withheld: Vec<(Vec<String>, String)>,
    /// How many values have been replaced.
    pub replaced: usize,
}

impl Walk<'_, '_> {
    pub fn key(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }

    /// The name of the setting here.
    pub fn dotted(&self) -> String {
        let shown =
            |key: &String| if key.contains('/') { super::show(self.reader.workspace, key) } else { key.clone() };
        self.keys.iter().map(shown).collect::<Vec<_>>().join(".")
    }

    pub fn spot(&self) -> Spot {
        Spot { file: self.file, keys: self.keys.clone() }
    }

    /// A word, rule or command for a person.
    pub fn shown(&self, real: &str) -> String {
        one_line(&super::show(self.reader.workspace, &self.reader.workspace.redact(real)))
    }

    /// Adds a part here, whose values `inside` goes through.
    pub fn define(
        &mut self,
        mechanism: Mechanism,
        name: &str,
        kind: PartKind,
        inside: impl FnOnce(&mut Self, PartId),
    ) -> PartId {
        let (id, spot) = (self.reader.parts.len(), self.spot());
        let name = one_line(&super::show(self.reader.workspace, name));
        self.reader.parts.push(Part { spot, mechanism, name, kind, marked: false, withheld: None, fingerprint: None });
        let (outer, first) = (self.part.replace(id), self.splices.len());
        inside(self, id);
        self.part = outer;
        let marked = self.splices[first..].iter().any(|(_, new)| new.contains(&marker(id).to_string()));
        let withheld =
            self.withheld.iter().find(|(keys, _)| self.keys.starts_with(keys)).map(|(_, reason)| reason.clone());
        let part = &mut self.reader.parts[id];
        (part.marked, part.withheld) = (marked && withheld.is_none(), withheld);
        id
    }

    pub fn fingerprint(&mut self, part: PartId, real: &str) {
        self.reader.parts[part].fingerprint = Some(sha256(real.as_bytes())[..6].to_owned());
    }

    pub fn withhold(&mut self, reason: &str) {
        self.withheld.push((self.keys.clone(), reason.to_owned()));
    }

    /// Gives a scalar another value.
    pub fn put(&mut self, node: &Node, new: impl Into<Value>) {
        let new = new.into();
        if new != node.scalar {
            let raw = new.as_str().filter(|_| node.form == Form::Unparsed).map(str::to_owned);
            self.splices.push((node.span.clone(), raw.unwrap_or_else(|| self.syntax.literal(&new))));
            self.replaced += 1;
        }
    }

    /// The same for the redacted form of a text. A path that is only mapped does not count as replaced.
    pub fn put_redacted(&mut self, node: &Node, new: String) {
        let (before, is_exact) = (self.replaced, !has_stand_in(&new));
        self.put(node, new);
        self.replaced = if is_exact { before } else { self.replaced };
    }

    /// Calls `each` on every child, with its real key.
    pub fn children(&mut self, node: &Node, mut each: impl FnMut(&mut Self, &str, &Node)) {
        for (key, earlier) in &node.repeated {
            self.rename(key, earlier);
            self.values(earlier, Role::Secret);
        }
        for (key, child) in &node.children {
            let copy = if node.is_list { key.clone() } else { self.rename(key, child) };
            self.keys.push(copy);
            let is_named = |pattern: &String| match (pattern.split_once('='), pattern.split_once('?')) {
                (Some((pattern, value)), _) => matches(pattern, &self.keys) && self.text[child.span.clone()] == *value,
                (_, Some((pattern, inner))) => matches(pattern, &self.keys) && child.get(inner).is_some(),
                _ => matches(pattern, &self.keys),
            };
            let hints = &self.reader.client.explain;
            if let Some((reason, _)) = hints.withheld.iter().find(|(_, patterns)| patterns.iter().any(is_named)) {
                self.withhold(reason);
            }
            each(self, key, child);
            self.keys.pop();
        }
    }

    fn rename(&mut self, key: &str, node: &Node) -> String {
        let workspace = self.reader.workspace;
        let is_prose = key.split_whitespace().count() > 5 && !key.contains(['*', '/']);
        let copy = if is_prose { workspace.secrets.stand_in(key) } else { workspace.redact(key) };
        if copy != key {
            self.splices.extend(node.names.iter().map(|name| (name.clone(), self.syntax.key(&copy))));
        }
        copy
    }

    pub fn root(&mut self, root: &Node) {
        let name = self.found.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let has_key = |wanted: &dyn Fn(&str) -> bool| root.children.keys().any(|key| wanted(key));
        match self.syntax {
            Syntax::Starlark => self.children(root, |walk, _, call| walk.prefix_rule(call)),
            Syntax::Dotenv => self.children(root, |walk, name, value| walk.variable(name, value)),
            _ if name.contains("mcp")
                && !has_key(&|key| keys::SERVERS.is_match(key))
                && super::servers::has_servers(root) =>
            {
                self.servers(root, false)
            }
            _ if name.contains("hook")
                && has_key(&|key| keys::EVENT.is_match(key))
                && !has_key(&|key| key == "hooks") =>
            {
                self.hooks(root, None, None)
            }
            _ if root.is_table() => self.children(root, |walk, _, child| walk.visit(child, Role::Plain)),
            _ => self.visit(root, Role::Plain),
        }
    }

    /// A value whose meaning its keys decide.
    pub fn visit(&mut self, node: &Node, role: Role) {
        let (known, key) = (self.reader.keys, self.key().to_owned());
        let is_filled = !node.children.is_empty();
        // A key such as `exclude` at the top of a text's front matter is no list of rules.
        let may_list_rules = is_filled && node.is_list && (self.keys.len() > 1 || self.part.is_none());
        let program = known.programs.iter().find(|(pattern, _)| fits(pattern, &key));
        self.reader.follow_names(self.found, &self.keys, node, self.part);

        if known.policies.iter().any(|pattern| matches(pattern, &self.keys)) {
            self.setting(Mechanism::Settings, |walk| walk.policy(node));
        } else if is_filled && (known.servers.contains(&key) || keys::SERVERS.is_match(&key)) {
            self.servers(node, known.servers.contains(&key));
        } else if is_filled && ["hooks", "hook"].contains(&key.to_lowercase().as_str()) {
            self.hooks(node, None, None);
        } else if let Some((decision, is_bare)) = look_up(&known.rules, &self.keys).filter(|_| may_list_rules) {
            self.children(node, |walk, _, rule| walk.listed_rule(decision, is_bare, rule));
        } else if let Some(mechanism) = look_up(&known.tables, &self.keys)
            .filter(|mechanism| node.is_table() && is_filled || *mechanism == Mechanism::Permissions)
        {
            match mechanism {
                Mechanism::Permissions => self.decisions(node),
                _ => self.text_table(mechanism, &key, node),
            }
        } else if node.is_list && is_filled && node.children.values().all(super::rules::is_policy_rule) {
            self.children(node, |walk, _, rule| walk.policy_rule(rule));
        } else if self.part.is_none() && known.variables.iter().any(|pattern| matches(pattern, &self.keys)) {
            self.variable(&key, node);
        } else if role == Role::Plain
            && (program.is_some() || keys::PROGRAM.is_match(&key))
            && !node.texts().is_empty()
            && !keys::PROSE.is_match(&key)
        {
            self.program(node, program.map_or("", |(_, output)| output));
        } else {
            let role = match role {
                Role::Plain if keys::VARIABLE_NAMES.is_match(&key) => {
                    return self.setting(Mechanism::Settings, |walk| walk.variable_names(node, None));
                }
                Role::Plain if keys::VALUES.is_match(&key) => Role::Values,
                Role::Plain | Role::Values if sounds_secret(&key) && !node.is_table() => {
                    if role == Role::Plain {
                        Role::Secret
                    } else {
                        role
                    }
                }
                Role::Plain if sounds_secret(&key) && !key.ends_with("auth") => Role::Values,
                Role::Plain
                    if keys::PROSE.is_match(&key)
                        && !node.is_table()
                        && look_up(&self.reader.client.explain.names, &[&self.keys[..], &["0".into()]].concat())
                            .is_none() =>
                {
                    Role::Prose
                }
                role => role,
            };
            if node.is_table() && is_filled {
                self.children(node, |walk, _, child| walk.visit(child, role));
            } else {
                self.setting(Mechanism::Settings, |walk| walk.values(node, role));
            }
        }
    }

    /// A value that is a part of its own unless it lies inside one.
    pub fn setting(&mut self, mechanism: Mechanism, inside: impl FnOnce(&mut Self)) {
        let is_withheld = self.withheld.last().is_some_and(|(keys, _)| {
            self.keys.starts_with(keys)
                && self.part.is_none_or(|part| {
                    self.reader.parts[part].spot.keys.len() < keys.len() && keys.len() == self.keys.len()
                })
        });
        if self.part.is_some() && !is_withheld {
            return inside(self);
        }
        self.define(mechanism, &self.dotted(), PartKind::Setting, |walk, _| inside(walk));
    }

    /// Redacts all that is in a value.
    pub fn values(&mut self, node: &Node, role: Role) {
        if node.is_scalar() {
            return self.scalar(node, role);
        }
        let words = node.texts();
        if role == Role::Plain && words.len() == node.children.len() && words.iter().any(|word| word.starts_with('-')) {
            return self.command_words(node);
        }
        self.children(
            node,
            |walk, _, child| if role == Role::Plain { walk.visit(child, role) } else { walk.values(child, role) },
        );
    }

    /// A list of texts that are the words of one command.
    pub fn command_words(&mut self, list: &Node) {
        let workspace = self.reader.workspace;
        let mapped: Vec<String> = list
            .children
            .values()
            .map(|word| workspace.with_sandbox_paths(word.scalar.as_str().unwrap_or_default()))
            .collect();
        let mut words =
            workspace.secrets.words(&mapped.iter().map(String::as_str).collect::<Vec<_>>(), false).into_iter();
        self.children(list, |walk, _, item| match words.next() {
            Some(word) if item.scalar.is_string() => walk.put_redacted(item, word),
            _ => walk.values(item, Role::Plain),
        });
    }

    fn scalar(&mut self, node: &Node, role: Role) {
        let (workspace, raw) = (self.reader.workspace, &self.text[node.span.clone()]);
        let Some(text) = node.scalar.as_str() else {
            let is_public = if matches!(role, Role::Plain | Role::Prose) {
                raw.len() < 12 || raw.contains(['.', ':', '-']) || !looks_secret(raw)
            } else {
                is_plain_value(self.key(), raw)
            };
            if raw.contains(|c: char| c.is_ascii_digit()) && !is_public {
                self.put(node, json!(1));
            }
            return;
        };

        let is_sentence = || {
            let is_list = self.keys.iter().rev().take(2).any(|key| keys::LIST.is_match(key));
            (text.split_whitespace().count() > 3 && !is_list || text.trim().contains('\n'))
                && !RULE_OR_PATH.is_match(text)
        };
        let is_item = self.key().parse::<usize>().is_ok();
        let look = |stand_in: String| match text.split_once("://") {
            Some((scheme @ ("http" | "https"), _)) => format!("{scheme}://{stand_in}.invalid"),
            _ if text.starts_with('/') => format!("/{stand_in}"),
            _ if is_item && ASSIGNMENT.is_match(text) => {
                format!("{}={stand_in}", workspace.secrets.tokens(text.split('=').next().unwrap_or_default()))
            }
            _ => stand_in,
        };
        match role {
            _ if text.is_empty() => {}
            Role::Values | Role::Marked(_) if is_plain_value(self.key(), text) => {}
            Role::Marked(part) => {
                let references = self.reader.references(text, part);
                self.put(node, look(marker(part).to_string()) + &references);
            }
            Role::Secret | Role::Values => self.put(node, look(workspace.secrets.stand_in(text))),
            _ if self.names_missing_file(text) => self.put_redacted(node, workspace.redact(text)),
            Role::Prose => self.prose(node, ""),
            // Some clients run such a value. In a list, it is a pattern that excludes.
            _ if text.starts_with('!') && !is_item => self.put(node, workspace.secrets.stand_in(text)),
            _ if FILE_REFERENCE.is_match(text) || is_sentence() => self.prose(node, ""),
            _ => {
                self.reader.keep_folder(self.found, text);
                self.put_redacted(node, workspace.redact(text));
            }
        }
    }

    /// Whether a text only refers to a file nearby that is not there. The copy keeps such a reference.
    pub fn names_missing_file(&self, text: &str) -> bool {
        let name = FILE_REFERENCE.captures(text).filter(|found| found[0] == *text && !found[1].starts_with(['~', '/']));
        name.is_some_and(|name| !self.found.path.with_file_name(&name[1]).exists())
    }

    /// Filler in the place of a text, starting with `first`.
    pub fn prose(&mut self, node: &Node, first: &str) {
        let raw = &self.text[node.span.clone()];
        let filler = skeleton(
            raw.strip_prefix('r').filter(|_| self.syntax == Syntax::Starlark).unwrap_or(raw),
            matches!(self.syntax, Syntax::Yaml | Syntax::Markdown),
        );
        self.splices.push((node.span.clone(), starting_with(&filler, first)));
        self.replaced += 1;
    }

    /// A variable that a file sets for the client and what it starts.
    pub fn variable(&mut self, name: &str, node: &Node) {
        let is_plain = node.scalar.as_str().is_none_or(|value| value.is_empty() || is_plain_value(name, value));
        if let Some(reason) = self.reader.withheld_variable(name, is_plain) {
            self.withhold(&reason);
        }
        if matches!(self.found.standing, Standing::Own | Standing::State) {
            self.reader.set_by_files.insert(name.to_owned());
        }
        self.define(Mechanism::Settings, &format!("env.{}", self.key()), PartKind::Setting, |walk, id| {
            walk.values(node, Role::Marked(id))
        });
    }
}
