//! What would run: servers, hooks and other programs. The probe takes the place of each.

use serde_json::{Value, json};

use super::document::Node;
use super::keys::{self, ADDRESS, COMMAND, matches};
use super::walk::{Role, Walk};
use super::{PartId, PartKind, Spot, marker};
use crate::base::sandbox_paths::{self, PROBE};
use crate::base::template::Vars;
use crate::base::text::one_line;
use crate::spec::Mechanism;
use crate::spec::scenario::Kind;

/// The folders of the probe's other names: one for servers, and one for programs that end at once.
pub const SERVER_PROGRAMS: &str = "/etc/whichwins/server/";
pub const OTHER_PROGRAMS: &str = "/etc/whichwins/once/";

pattern! {
    /// How a path, a flag or a package starts.
    WORD_START = r"^([/~$%@-]|\.\.?[/\\]|[A-Za-z]:[/\\])";
    /// People put the token itself where a variable's name belongs, so only this is taken for a name.
    VARIABLE_NAME = r"^[A-Z][A-Z0-9]*(_[A-Z0-9]+)+$|^[A-Z]{2,12}$";
    SCRIPT = r"\.(sh|py|js|mjs|ts)$";
}

/// A server's or a policy's command or address.
#[derive(Debug, Default)]
pub struct Target {
    pub words: Vec<String>,
    pub address: Option<String>,
}

/// The value of a key in a table, or in a table such as `transport` inside it.
fn field<'n>(table: &'n Node, is_wanted: &dyn Fn(&str) -> bool) -> Option<&'n Node> {
    let own = |table: &'n Node| {
        table.children.iter().find(|(key, value)| is_wanted(key) && !value.is_table()).map(|(_, value)| value)
    };
    own(table).or_else(|| ["transport", "command"].iter().find_map(|key| own(table.get(key)?)))
}

fn has_target(table: &Node) -> bool {
    field(table, &|key| COMMAND.is_match(key) || ADDRESS.is_match(key)).is_some()
}

pub fn has_servers(table: &Node) -> bool {
    table.children.values().any(has_target)
}

fn command_line(table: &Node) -> Vec<&str> {
    let words = [field(table, &|key| COMMAND.is_match(key)), field(table, &|key| key == "args")];
    words.into_iter().flatten().flat_map(Node::texts).collect()
}

impl Walk<'_, '_> {
    /// A table or list of servers. Under a client's own key, a table with no command or address is one too.
    pub fn servers(&mut self, node: &Node, is_own: bool) {
        self.children(node, |walk, key, child| {
            let policies = &walk.reader.keys.policies;
            let is_policy = |key: &String| {
                policies.iter().any(|pattern| matches(pattern, &[&walk.keys[..], std::slice::from_ref(key)].concat()))
            };
            let is_container = walk.reader.keys.servers.iter().any(|own| own == key) || keys::SERVERS.is_match(key);
            if !child.is_table() || child.children.keys().any(is_policy) {
                walk.visit(child, Role::Plain);
            } else if !has_target(child) && has_servers(child) && (node.is_list || is_container) {
                walk.servers(child, is_own);
            } else if has_target(child) || is_own {
                let name = child
                    .text("name")
                    .or(child.text("uses"))
                    .filter(|_| node.is_list)
                    .map_or(walk.key().to_owned(), |name| walk.shown(name));
                walk.server(&name, child);
            } else {
                walk.visit(child, Role::Plain);
            }
        });
    }

    fn server(&mut self, name: &str, table: &Node) {
        let words = command_line(table);
        let address = field(table, &|key| ADDRESS.is_match(key)).and_then(|node| node.scalar.as_str());
        let transport = field(table, &|key| ["type", "transport"].contains(&key)).and_then(|node| node.scalar.as_str());
        let target = match address.filter(|_| words.is_empty()) {
            Some(address) => vec![self.shown(address)],
            None => self.shown_words(&words),
        };
        if address.is_some_and(|address| address.starts_with("ws")) {
            self.withhold("no probe can be reached over a WebSocket");
        }
        let real =
            Target { words: words.iter().map(ToString::to_string).collect(), address: address.map(str::to_owned) };
        let mut copy = Target::default();
        let id = self.define(Mechanism::Mcp, name, PartKind::Server { target, unset: Vec::new() }, |walk, id| {
            walk.server_fields(table, id, transport, &mut copy);
        });
        self.reader.servers.push((id, real, copy));
        self.reader.definitions.push((id, table.value()));
    }

    fn shown_words(&self, words: &[&str]) -> Vec<String> {
        let workspace = self.reader.workspace;
        let mapped: Vec<String> = words.iter().map(|word| workspace.with_sandbox_paths(word)).collect();
        let redacted = workspace.secrets.words(&mapped.iter().map(String::as_str).collect::<Vec<_>>(), true);
        redacted.iter().map(|word| one_line(&super::show(workspace, word))).collect()
    }

    fn server_fields(&mut self, table: &Node, id: PartId, transport: Option<&str>, copy: &mut Target) {
        self.children(table, |walk, key, value| match key {
            "transport" | "command" if value.is_table() => walk.server_fields(value, id, transport, copy),
            "args" => copy.words.extend(walk.words(value, id, None)),
            _ if COMMAND.is_match(key) => drop(copy.words.splice(..0, walk.words(value, id, Some(SERVER_PROGRAMS)))),
            _ if ADDRESS.is_match(key) => {
                let is_sse =
                    key == "url" && transport.map_or(walk.reader.keys.url_is_sse, |transport| transport == "sse");
                copy.address = walk.address(value, id, if is_sse { "sse" } else { "mcp" });
            }
            _ if keys::VARIABLE_NAMES.is_match(key) => walk.variable_names(value, Some(id)),
            _ if keys::VALUES.is_match(key) => walk.values(value, Role::Marked(id)),
            "cwd" => walk.start_folder(value),
            _ if value.children.keys().any(|key| keys::VALUES.is_match(key)) => {
                walk.server_fields(value, id, transport, copy)
            }
            _ => walk.visit(value, Role::Plain),
        });
    }

    /// A folder that is missing stays so. Any other becomes one that the sandbox has.
    fn start_folder(&mut self, node: &Node) {
        let workspace = self.reader.workspace;
        match node.scalar.as_str() {
            Some(folder)
                if folder.contains(['$', '{'])
                    || workspace.named(&workspace.cwd, folder).is_dir() && !folder.starts_with('~') =>
            {
                self.put(node, ".")
            }
            _ => self.values(node, Role::Plain),
        }
    }

    /// Whether a text is one path, which may have spaces, and not a program with its arguments.
    fn is_one_program(&self, text: &str) -> bool {
        let workspace = self.reader.workspace;
        let is_file = |path| workspace.named(&workspace.cwd, path).is_file();
        let Some((first, rest)) = text.split_once(' ') else { return true };
        let goes_on = !rest.split(' ').any(|word| WORD_START.is_match(word))
            && rest.rsplit(' ').next().is_some_and(|last| last.contains(['/', '\\']));
        is_file(text) || WORD_START.is_match(first) && !is_file(first) && goes_on
    }

    /// Puts the marker in each word of a text or list, and returns the words. With `programs`, the first is the probe.
    fn words(&mut self, node: &Node, id: PartId, mut programs: Option<&str>) -> Vec<String> {
        let mut words = Vec::new();
        let mut word = |walk: &mut Self, node: &Node| {
            let Some(real) = node.scalar.as_str().filter(|real| !real.is_empty()) else {
                return walk.values(node, Role::Secret);
            };
            let references = walk.reader.references(real, id);
            let new = match programs.take() {
                // Some people write the whole command where the program belongs, which only works through a shell.
                Some(folder) if !walk.is_one_program(real) => {
                    format!("{folder}{0} {0}", marker(id))
                }
                Some(folder) => format!("{folder}{}", marker(id)),
                None => format!("{}{references}", marker(id)),
            };
            walk.put(node, new.as_str());
            words.push(new);
        };
        if node.is_list {
            self.children(node, |walk, _, item| word(walk, item))
        } else {
            word(self, node)
        }
        words
    }

    /// What is no address in the user's file is none in the copy.
    fn address(&mut self, node: &Node, id: PartId, route: &str) -> Option<String> {
        let Some(real) = node.scalar.as_str().filter(|real| !real.is_empty()) else {
            self.values(node, Role::Secret);
            return None;
        };
        self.reader.references(real, id);
        let new = match real.contains("://") || real.starts_with(['$', '{']) {
            true => format!("http://{}/{route}/{}/{}", sandbox_paths::ADDRESS, sandbox_paths::MARKED, marker(id)),
            false => marker(id).to_string(),
        };
        self.put(node, new.as_str());
        Some(new)
    }

    /// The names of variables, whose values the client passes on to a `server`.
    pub fn variable_names(&mut self, node: &Node, server: Option<PartId>) {
        let Some(real) = node.scalar.as_str() else {
            return match node.is_scalar() {
                true => self.values(node, Role::Secret),
                false => self.children(node, |walk, key, child| {
                    if key == "source" { walk.values(child, Role::Plain) } else { walk.variable_names(child, server) }
                }),
            };
        };
        let secrets = &self.reader.workspace.secrets;
        let name = if VARIABLE_NAME.is_match(real) { secrets.tokens(real) } else { secrets.stand_in(real) };
        if let Some(part) = server {
            // A list only says which variables to pass on if they are set.
            let is_needed = self.key().parse::<usize>().is_err() && self.key() != "name";
            self.reader.uses.push(super::variables::Use {
                part,
                real: real.to_owned(),
                name: name.clone(),
                is_needed,
                is_named: true,
            });
        }
        self.put(node, name);
    }

    /// A policy on servers. Its commands and addresses match nothing until the servers are known.
    pub fn policy(&mut self, node: &Node) {
        self.children(node, |walk, key, child| {
            let (key, texts) = (key.to_lowercase(), child.texts());
            if !key.ends_with("command") && !key.ends_with("url") {
                return if child.is_scalar() { walk.values(child, Role::Plain) } else { walk.policy(child) };
            }
            let real = match key.ends_with("url") {
                true => Target { address: texts.first().map(ToString::to_string), ..Target::default() },
                false => Target { words: texts.iter().map(ToString::to_string).collect(), address: None },
            };
            walk.reader.policies.push((walk.spot(), real));
            walk.values(child, Role::Secret);
        });
    }

    /// A setting that names a program, which the client may expect to print `output`.
    pub fn program(&mut self, node: &Node, output: &str) {
        let command = self.shown_words(&node.texts()).join(" ");
        self.define(Mechanism::Settings, &self.dotted(), PartKind::Program { command }, |walk, id| {
            walk.run_once(node, id, output, false)
        });
    }

    fn run_once(&mut self, node: &Node, id: PartId, output: &str, has_args: bool) {
        if node.scalar.as_str().is_none_or(str::is_empty) || has_args {
            return drop(self.words(node, id, Some(OTHER_PROGRAMS)));
        }
        let then = if output.is_empty() { String::new() } else { format!("; echo {output}") };
        self.put(node, format!("{PROBE} --once {}{then}", marker(id)));
    }

    /// A hook that is a program of its own: the client's simplest hook takes its place.
    pub fn script(&mut self) {
        let hooks = self.reader.client.mechanisms.get(&Mechanism::Hooks);
        let shape = hooks.and_then(|hooks| hooks.shapes.get(&Kind::Start)?.as_str()).unwrap_or_default();
        let name = self.reader.workspace.short(&self.found.path);
        let kind = PartKind::Hook { event: None, matcher: None, command: name.clone() };
        self.define(Mechanism::Hooks, &name, kind, |walk, id| {
            walk.splices.push((0..walk.text.len(), Vars::common().with("marker", marker(id).to_string()).text(shape)));
        });
    }

    /// Hooks in any client's arrangement: under their event or naming it, in groups or flat.
    pub fn hooks(&mut self, node: &Node, event: Option<&Spot>, matcher: Option<&Spot>) {
        let own = |key: &str| {
            node.get(key).map(|_| Spot { file: self.file, keys: [&self.keys[..], &[key.to_owned()]].concat() })
        };
        let typed = own("type").filter(|_| event.is_none() && node.text("type") != Some("command"));
        let (own_event, own_matcher) = (own("event").or(typed), own("matcher").or(own("match")));
        let (event, matcher) = (own_event.as_ref().or(event), own_matcher.as_ref().or(matcher));
        let is_hook = has_target(node) || node.text("type").is_some() && node.get("hooks").is_none();
        if is_hook || node.scalar.is_string() && event.is_some() {
            let key = event.and_then(|event| Some(event.keys.last()?.as_str()));
            let name = if own_event.is_some() { key.and_then(|key| node.text(key)) } else { key };
            return self.hook(node, &self.shown(name.unwrap_or("hooks")), event, matcher);
        }
        if node.children.is_empty() {
            return self.setting(Mechanism::Settings, |walk| walk.values(node, Role::Plain));
        }
        self.children(node, |walk, key, child| match key {
            "matcher" | "event" if child.is_scalar() && node.get("hooks").is_some() => walk.values(child, Role::Plain),
            _ if node.is_list || key == "hooks" || key == "hook" => walk.hooks(child, event, matcher),
            _ if event.is_none() && (keys::EVENT.is_match(key) || child.all().into_iter().any(has_target)) => {
                walk.hooks(child, Some(&walk.spot()), matcher)
            }
            _ => walk.visit(child, Role::Plain),
        });
    }

    fn hook(&mut self, node: &Node, event_name: &str, event: Option<&Spot>, matcher: Option<&Spot>) {
        let words = if node.is_scalar() { node.texts() } else { command_line(node) };
        let address = field(node, &|key| ADDRESS.is_match(key)).and_then(|node| node.scalar.as_str());
        let command = self.shown_words(&address.map_or(words.clone(), |address| vec![address])).join(" ");
        if words.is_empty() && node.get("prompt").is_some() {
            self.withhold("it would ask a model");
        }
        // The name has the program and its script without their folders.
        let mut short = shlex::split(&command).unwrap_or_else(|| vec![command.clone()]);
        for (index, word) in short.iter_mut().enumerate().take(2).filter(|_| address.is_none()) {
            if (index == 0 || SCRIPT.is_match(word)) && !word.contains([' ', '=']) {
                *word = word.rsplit('/').next().unwrap_or_default().to_owned();
            }
        }
        let short = if short.is_empty() { "(not a command)".into() } else { short.join(" ") };
        let name = format!("{event_name}: {}", console::truncate_str(&short, 80, super::secret::MASK));
        let kind = PartKind::Hook { event: event.cloned(), matcher: matcher.cloned(), command };
        let id = self.define(Mechanism::Hooks, &name, kind, |walk, id| {
            if node.is_scalar() {
                walk.run_once(node, id, "", false);
            }
            walk.children(node, |walk, key, value| match key {
                "args" => drop(walk.words(value, id, None)),
                "cwd" => walk.start_folder(value),
                _ if COMMAND.is_match(key) => walk.run_once(value, id, "", node.get("args").is_some()),
                _ if ADDRESS.is_match(key) => drop(walk.address(value, id, "mcp")),
                _ => walk.visit(value, Role::Plain),
            });
        });
        self.reader.definitions.push((id, node.value()));
        if let Some(real) = words.first().or(address.as_ref()) {
            self.fingerprint(id, real);
        }
    }
}

impl Target {
    /// What a policy that names `self` has to name in the copy, to match a server there if it matches the real one.
    pub fn matching(&self, is_list: bool, real: &Self, copy: &Self) -> Option<Value> {
        match (&self.address, &real.address) {
            (Some(pattern), Some(address)) => keys::fits(pattern, address).then(|| json!(copy.address)),
            _ if self.words.is_empty() => None,
            _ if is_list => (self.words == real.words).then(|| json!(copy.words)),
            _ => (self.words.first() == real.words.first()).then(|| json!(copy.words.first())),
        }
    }
}
