//! What the keys of a document mean, as the clients' descriptions have it.

use serde_json::Value;

use crate::spec::Mechanism;
use crate::spec::client::{Client, Clients, Support};
use crate::spec::scenario::Kind;

pattern! {
    /// Under these, a table with a command or an address is a server, whichever client it is meant for.
    pub SERVERS = r"(?i-u)^(mcp[_-]?|context_)?(servers?)?$";
    pub COMMAND = r"^(command|cmd|bash|powershell|commandWindows|windows|linux|osx)$";
    pub ADDRESS = r"^(url|httpUrl|serverUrl|uri)$";
    pub PROGRAM = r"(?i-u)(command(_?prefix)?|cmd|helper|program|executable|shell_?path|^(script|exec|run|editor|pager))$";
    /// Tables of variables, headers or parameters.
    pub VALUES = r"(?i-u)^((set[_-]|extra[_-]?)?envs?|environment|query_params|[a-z_]*headers)$";
    /// Keys whose texts are the names of variables.
    pub VARIABLE_NAMES = r"^(bearer_token_env_var|env_http_headers|env_vars|env_keys?|envKey|apiKeyEnv|api_key_env(_var)?|allowedEnvVars)$";
    pub PROSE = r"(?i-u)(description|prompt|template|instructions|message|justification|comment|hint|when[_-]to[_-]use|announcements|^//|^rules?|^attribution|^author|^owner|email)$";
    /// Lists of tools or paths, which may be written as one text with spaces.
    pub LIST = r"(?i-u)(tools|skills|paths|globs|applyTo|matcher|^if)$";
    pub EVENT = r"^([A-Z]|pre|post|session|before|after|on[A-Z_]|stop)";
    /// Variables that would change how any client or its shell starts.
    pub STEERING = r"^(PATH|SHELL|HOME|USER|PWD|(BASH_)?ENV|ZDOTDIR|TE?MP(DIR)?|LD_[A-Z_]+|NODE_(OPTIONS|EXTRA_CA_CERTS)|SSL_CERT_[A-Z]+|XDG_[A-Z_]+|GIT_(DIR|WORK_TREE)|(?i-u:(https?|all|no)_proxy))$";
    /// Variables that a client fills in by itself.
    pub FILLED_IN = r"(PLUGIN_ROOT|PLUGIN_DATA|PROJECT_DIR)$|^(workspace|extension|userHome|pathSeparator)";
}

/// Whether a text fits a pattern in which `*` is any run of characters.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}

/// Whether `keys` are those of a dotted pattern, as far as both go.
pub fn agrees(pattern: &str, keys: &[String]) -> bool {
    pattern.split('.').zip(keys).all(|(wanted, key)| fits(wanted, key))
}

pub fn matches(pattern: &str, keys: &[String]) -> bool {
    agrees(pattern, keys) && pattern.split('.').count() == keys.len()
}

pub fn look_up<'p, T: Copy + 'p>(table: impl IntoIterator<Item = (&'p String, &'p T)>, keys: &[String]) -> Option<T> {
    table.into_iter().find(|(pattern, _)| matches(pattern, keys)).map(|(_, meaning)| *meaning)
}

fn dotted(keys: &[String]) -> String {
    keys.iter().map(|key| if key.contains("{{") { "*" } else { key }).collect::<Vec<_>>().join(".")
}

/// The keys of the first text in `shape` that holds a marker.
fn marked_keys(shape: &Value) -> Option<Vec<String>> {
    match shape {
        Value::String(text) if text.contains("{{ marker }}") => Some(Vec::new()),
        Value::Object(fields) => {
            fields.iter().find_map(|(key, inner)| Some([vec![key.clone()], marked_keys(inner)?].concat()))
        }
        _ => None,
    }
}

/// The keys of the list in `shape` whose item is a rule on a command, and that item.
fn rule_list(shape: &Value) -> Option<(Vec<String>, &str)> {
    match shape {
        Value::Array(items) if items.first()?.is_string() => Some((Vec::new(), items[0].as_str()?)),
        Value::Array(items) => rule_list(&items[0]).map(|(keys, rule)| ([vec!["*".into()], keys].concat(), rule)),
        _ => shape
            .as_object()?
            .iter()
            .find_map(|(key, inner)| rule_list(inner).map(|(keys, rule)| ([vec![key.clone()], keys].concat(), rule))),
    }
}

/// One client may read another's file, so most of this comes from all descriptions.
#[derive(Debug, Default)]
pub struct Keys {
    /// The last key above the servers.
    pub servers: Vec<String>,
    /// Lists of rules, each with its decision and whether its rules are bare commands.
    pub rules: indexmap::IndexMap<String, (Kind, bool)>,
    pub tables: indexmap::IndexMap<String, Mechanism>,
    pub programs: Vec<(String, String)>,
    pub policies: Vec<String>,
    /// The keys of a variable that the client passes on.
    pub variables: Vec<String>,
    /// The variable that names a model.
    pub model_variable: Option<String>,
    /// A `url` with no `type` is a server on the older transport.
    pub url_is_sse: bool,
}

impl Keys {
    fn add_rule_lists(&mut self, support: &Support) {
        let usual = support.shapes.iter().map(|(kind, shape)| (*kind, &support.at, shape));
        let own = support
            .places
            .iter()
            .filter_map(|place| Some((*place.kinds.first()?, place.at.as_ref()?, place.shape.as_ref()?)));
        for (decision, at, shape) in usual.chain(own) {
            if let Some((keys, rule)) = rule_list(shape) {
                self.rules.insert(dotted(&[&at[..], &keys].concat()), (decision, rule.starts_with("{{")));
            }
        }
    }
    pub fn of(client: &Client, clients: &Clients) -> Self {
        let mut keys = Self::default();
        for client in clients.all() {
            let hints = &client.explain;
            keys.rules.extend(hints.rules.iter().map(|(key, decision)| (key.clone(), (*decision, false))));
            keys.tables.extend(hints.tables.clone());
            keys.programs.extend(hints.programs.clone());
            keys.policies.extend(hints.policies.clone());
            for (&mechanism, support) in &client.mechanisms {
                let own =
                    support.places.iter().filter(|place| place.file.is_some()).filter_map(|place| place.at.as_ref());
                let ats = own
                    .chain([&support.at])
                    .filter(|at| at.len() > 1 && at.last().is_some_and(|last| last.contains("{{ name")));
                match mechanism {
                    Mechanism::Mcp => {
                        keys.servers.extend(ats.map(|at| at[at.len() - 2].clone()));
                        keys.servers.extend(support.at.last().filter(|last| !last.contains("{{")).cloned());
                    }
                    Mechanism::Permissions => keys.add_rule_lists(support),
                    _ if mechanism.traits().has_body => keys.tables.extend(ats.map(|at| (dotted(at), mechanism))),
                    _ => {}
                }
                keys.variables.extend(support.shapes.get(&Kind::Env).and_then(marked_keys).map(|at| dotted(&at)));
            }
        }
        let settings = client.mechanisms.get(&Mechanism::Settings).into_iter().flat_map(|support| &support.places);
        let model = settings
            .flat_map(|place| &place.add.env)
            .find(|(name, value)| !name.contains("{{") && *value == "{{ marker }}");
        keys.model_variable = model.map(|(name, _)| name.clone());
        let sse = client.mechanisms.get(&Mechanism::Mcp).and_then(|support| support.shapes.get(&Kind::Sse));
        keys.url_is_sse = sse
            .is_some_and(|shape| shape.get("url").is_some() && shape.get("type").or(shape.get("transport")).is_none());
        keys
    }
}
