//! Permission rules, in each of the ways in which clients write them.

use super::PartKind;
use super::document::Node;
use super::walk::{Role, Walk};
use crate::spec::Mechanism;
use crate::spec::scenario::Kind;

/// The keys of a rule in a file of policy that `pattern` does not express.
const CONDITIONS: [&str; 7] =
    ["argsPattern", "commandRegex", "modes", "mcpName", "subagent", "toolAnnotations", "interactive"];

fn decision(word: &str) -> Option<Kind> {
    match word {
        "allow" => Some(Kind::Allow),
        "ask" | "ask_user" | "prompt" => Some(Kind::Ask),
        "deny" | "forbidden" => Some(Kind::Deny),
        _ => None,
    }
}

pub fn is_policy_rule(table: &Node) -> bool {
    table.get("decision").is_some() || table.get("toolName").is_some()
}

/// One word of a prefix. Of several alternatives, it is the first.
fn first_word(word: &Node) -> &str {
    word.all().into_iter().find_map(|node| node.scalar.as_str()).unwrap_or_default()
}

impl Walk<'_, '_> {
    fn rule(&self, decision: Option<Kind>, tool: &str, pattern: Option<String>, conditional: bool) -> PartKind {
        let agent = self.part.filter(|&part| self.reader.parts[part].mechanism == Mechanism::Agents);
        PartKind::Rule { decision, tool: tool.to_owned(), pattern, conditional, agent }
    }

    /// `Tool(pattern)` or `Tool`
    fn tool_rule(&self, decision: Option<Kind>, copy: &str) -> PartKind {
        let split = copy.strip_suffix(')').and_then(|rule| rule.split_once('('));
        self.rule(decision, split.map_or(copy, |(tool, _)| tool), split.map(|(_, pattern)| pattern.into()), false)
    }

    fn define_rule(&mut self, name: &str, real: &str, kind: PartKind, inside: impl FnOnce(&mut Self)) {
        let id = self.define(Mechanism::Permissions, name, kind, |walk, _| inside(walk));
        self.fingerprint(id, real);
    }

    /// `"Bash(git push:*)"` or `"WebSearch"`, or a bare command such as `"git push"`
    pub fn listed_rule(&mut self, decision: Kind, is_bare: bool, node: &Node) {
        let Some(real) = node.scalar.as_str() else {
            return self.setting(Mechanism::Settings, |walk| walk.values(node, Role::Plain));
        };
        let copy = self.reader.workspace.redact(real);
        let kind = match is_bare {
            true => self.rule(
                Some(decision),
                "",
                Some(if copy.ends_with('*') { copy.clone() } else { format!("{copy} *") }),
                false,
            ),
            false => self.tool_rule(Some(decision), &copy),
        };
        self.define_rule(&copy.clone(), real, kind, |walk| walk.put_redacted(node, copy));
    }

    /// `{ "edit": "ask", "bash": { "git push *": "deny" } }`, or one word for every tool.
    pub fn decisions(&mut self, node: &Node) {
        let one = |walk: &mut Self, tool: (&str, &str), pattern: Option<&str>, word: &Node| {
            if word.children.is_empty() && !word.is_scalar() {
                return walk.setting(Mechanism::Settings, |_| {});
            }
            let copy = pattern.map(|_| walk.key().to_owned());
            let spelt = |tool: &str, pattern: Option<&str>| {
                pattern.map_or(tool.to_owned(), |pattern| format!("{tool}({pattern})"))
            };
            let kind = walk.rule(word.scalar.as_str().and_then(decision), tool.1, copy.clone(), false);
            walk.define_rule(&spelt(tool.1, copy.as_deref()), &spelt(tool.0, pattern), kind, |walk| {
                walk.values(word, Role::Plain)
            });
        };
        if !node.is_table() || node.children.is_empty() {
            return one(self, ("*", "*"), None, node);
        }
        self.children(node, |walk, real, rules| {
            let tool = walk.key().to_owned();
            match rules.is_table() && !rules.children.is_empty() {
                false if rules.is_list => walk.visit(rules, Role::Plain),
                true => walk.children(rules, |walk, pattern, word| one(walk, (real, &tool), Some(pattern), word)),
                false => one(walk, (real, &tool), None, rules),
            }
        });
    }

    /// `{ toolName = "run_shell_command", commandPrefix = "git push", decision = "deny" }`
    pub fn policy_rule(&mut self, table: &Node) {
        if table.get("pattern").is_some_and(|pattern| pattern.is_list) {
            return self.prefix_rule(table);
        }
        let workspace = self.reader.workspace;
        let fields = |walk: &mut Self| {
            walk.children(table, |walk, key, value| match key {
                "pattern" | "commandPrefix" | "commandRegex" | "argsPattern" => walk.commands(value),
                _ => walk.visit(value, Role::Plain),
            });
        };
        if let Some(real) = table.text("pattern") {
            let copy = workspace.redact(real);
            return self.define_rule(
                &copy,
                real,
                self.tool_rule(table.text("decision").and_then(decision), &copy),
                fields,
            );
        }
        let texts = |key| {
            table
                .get(key)
                .map_or(Vec::new(), Node::texts)
                .into_iter()
                .map(|text| workspace.redact(text.trim_end()))
                .collect::<Vec<_>>()
        };
        let (tools, prefixes) = (texts("toolName"), texts("commandPrefix"));
        let expression = table.text("commandRegex").or(table.text("argsPattern"));
        let shell = self.reader.client.tools.run.first().map_or("", |call| &call.tool);
        let tool = if tools.is_empty() && (!prefixes.is_empty() || table.get("commandRegex").is_some()) {
            shell.to_owned()
        } else {
            tools.join(", ")
        };
        let (name, real) = match expression {
            Some(expression) => (format!("{tool}({})", workspace.redact(expression)), table.value().to_string()),
            None if prefixes.is_empty() => (tool.clone(), format!("{tool}[]")),
            None => (
                format!("{tool}({})", prefixes.join(", ")),
                format!("{tool}{}", table.children["commandPrefix"].value()),
            ),
        };
        let conditional = CONDITIONS.iter().any(|key| table.get(key).is_some());
        let pattern = prefixes.first().map(|prefix| format!("{prefix} *"));
        let kind =
            self.rule(table.text("decision").and_then(decision), tools.first().unwrap_or(&tool), pattern, conditional);
        self.define_rule(&name, &real, kind, fields);
    }

    /// Commands, however long: each a text, or a list of words.
    fn commands(&mut self, node: &Node) {
        match node.scalar.as_str() {
            Some(command) => self.put_redacted(node, self.reader.workspace.redact(command)),
            None if node.is_list => {
                self.children(
                    node,
                    |walk, _, item| if item.is_list { walk.command_words(item) } else { walk.commands(item) },
                )
            }
            None => self.values(node, Role::Plain),
        }
    }

    /// `prefix_rule(pattern = ["git", "push"], decision = "forbidden")`, or the same as a table.
    pub fn prefix_rule(&mut self, call: &Node) {
        let Some(pattern) = call.get("pattern") else {
            return self.setting(Mechanism::Settings, |walk| walk.values(call, Role::Plain));
        };
        let workspace = self.reader.workspace;
        let mapped: Vec<String> =
            pattern.children.values().map(|word| workspace.with_sandbox_paths(first_word(word))).collect();
        let words = workspace.secrets.words(&mapped.iter().map(String::as_str).collect::<Vec<_>>(), false);
        let prefix = crate::base::text::shell_words(&words);
        let kind = self.rule(
            call.text("decision").map_or(Some(Kind::Allow), decision),
            "",
            Some(format!("{prefix} *")),
            false,
        );
        self.define_rule(&prefix, &pattern.value().to_string(), kind, |walk| {
            let (keys, before) = (walk.keys.clone(), walk.replaced);
            walk.children(call, |walk, key, value| match key {
                "pattern" if value.is_list => {
                    let mut words = words.iter().zip(&mapped);
                    walk.children(value, |walk, _, word| match words.next() {
                        Some((copy, _)) if word.scalar.is_string() => walk.put_redacted(word, copy.clone()),
                        Some((copy, real)) if copy != real => walk.values(word, Role::Secret),
                        _ => walk.values(word, Role::Plain),
                    });
                }
                "match" | "not_match" => walk.commands(value),
                _ => walk.visit(value, Role::Plain),
            });
            // The client checks each example against the pattern, and a secret may be cut differently in the two.
            if walk.replaced > before + usize::from(call.get("justification").is_some()) {
                for key in ["match", "not_match"] {
                    walk.withheld.push(([&keys[..], &[key.to_owned()]].concat(), "it holds a secret".into()));
                }
            }
        });
    }
}
