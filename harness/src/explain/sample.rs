//! For a permission rule, a call that its author meant it to cover. The client then says whether it does. Pure.

use serde_json::json;

use super::action::{Action, possible_commands};
use super::copy::{PartId, PartKind};
use super::spelling::{nearest, plain};
use super::subject::{Subject, is_inside};
use crate::base::probe_tool;
use crate::base::sandbox_paths::{TreePath, from_root_words};
use crate::base::template::Vars;
use crate::spec::Mechanism;
use crate::spec::client::{Call, Client};
use crate::spec::scenario::Kind;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tool {
    Run,
    Read,
    Edit,
    Create,
    Fetch,
}

/// What clients call these tools, and so what people write, without case or underscores.
const NAMES: [(Tool, &str); 5] = [
    (Tool::Run, "bash shell runshellcommand shelltool terminal exec execute execcommand runcommand sh"),
    (Tool::Read, "read readfile readfiletool view"),
    (Tool::Edit, "edit multiedit editfile edittool replace update patch applypatch strreplace"),
    (Tool::Create, "write writefile writefiletool create createfile"),
    (Tool::Fetch, "webfetch fetch"),
];
/// Programs that do nothing without an operand. A rule that denies one with no operand is meant for more than that.
const NEED_OPERANDS: [&str; 13] =
    ["rm", "curl", "wget", "sudo", "ssh", "scp", "nc", "cat", "chmod", "chown", "dd", "mv", "kill"];
/// A path that starts with one of these folders is meant from the root of the machine.
const SYSTEM_FOLDERS: &str = "bin dev mnt opt private proc root sbin srv sys tmp usr var Library System Users home";

impl Tool {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, names)| names.split(' ').any(|known| known == plain(name))).map(|(tool, _)| *tool)
    }

    /// The client's own name for it.
    pub fn name(self, client: &Client) -> Option<&str> {
        let tools = &client.tools;
        let calls: &[Call] = match self {
            Self::Run => &tools.run,
            Self::Read => &tools.read,
            Self::Edit => &tools.edit,
            Self::Create => &tools.create,
            Self::Fetch => &tools.fetch,
        };
        calls.first().map(|call| call.tool.as_str())
    }
}

/// A text that a glob matches.
fn example(glob: &str) -> String {
    pattern! {
        CHOICE = r"(^|[^$])\{([^,{}]*),[^{}]*\}";
    }
    CHOICE.replace_all(glob, "$1$2").replace("**/", "").replace("**", "*").replace('*', "x")
}

fn command(pattern: &str, decision: Kind) -> Result<String, &'static str> {
    let line = example(&pattern.strip_suffix(":*").map_or(pattern.to_owned(), |start| format!("{start} *")));
    let commands = possible_commands(&line);
    let is_loop = |words: &Vec<String>| ["while", "until", "for", "done", "fi"].contains(&words[0].as_str());
    if line.contains("()")
        || line.contains(['\\', '\n'])
        || shlex::split(&line).is_none()
        || commands.iter().any(is_loop)
    {
        return Err("it is not a plain command line");
    }
    let is_system_program =
        |words: &Vec<String>| words[0].starts_with('/') && TreePath::parse(&from_root_words(&words[0])).is_err();
    if commands.is_empty() || commands.iter().any(is_system_program) {
        return Err("no stub can stand in for its program");
    }
    let lacks_operand =
        NEED_OPERANDS.contains(&commands[0][0].as_str()) && commands[0][1..].iter().all(|word| word.starts_with('-'));
    Ok(if decision == Kind::Deny && lacks_operand && commands[0] == commands[commands.len() - 1] {
        line + " x"
    } else {
        line
    })
}

/// For a prefix that is a list of words and has several words as one: the words that were meant.
pub fn split_words(tool: &str, pattern: &str) -> Option<Vec<String>> {
    let words = shlex::split(pattern.strip_suffix(" *")?).filter(|_| tool.is_empty())?;
    // What follows a flag, as in `bash -c`, really is one word.
    let is_joined =
        words.iter().take_while(|word| !word.starts_with('-') || word.contains(' ')).any(|word| word.contains(' '));
    is_joined.then(|| words.iter().flat_map(|word| word.split_whitespace()).map(str::to_owned).collect())
}

impl Subject<'_> {
    fn sample_path(&self, id: PartId, pattern: &str) -> Result<TreePath, &'static str> {
        if pattern.starts_with('!') || pattern.contains(['[', '?', '\\']) {
            return Err("its pattern is not a plain glob");
        }
        let path = example(pattern).replace("${HOME}", "~").replace("$HOME", "~");
        let from_root = format!("/{}", path.trim_start_matches('/'));
        let is_system = SYSTEM_FOLDERS.split(' ').any(|folder| from_root.split('/').nth(1) == Some(folder));
        let project = self.file_of(id).folder.as_ref().filter(|folder| is_inside(folder, &self.root));
        let spelt = match TreePath::parse(&from_root_words(&from_root)) {
            Ok(absolute) if path.starts_with('/') => absolute.to_string(),
            _ if path.starts_with("//") || path.starts_with('/') && is_system && project.is_none() => {
                return Err("its path is outside the folders of the copy");
            }
            _ if path.starts_with('/') => format!("{}{path}", project.unwrap_or(&self.root)),
            _ => path.strip_prefix('~').map_or(format!("{}/{path}", self.cwd), |rest| format!("home{rest}")),
        };
        let found = TreePath::parse(&spelt).map_err(|_| "its path leaves the folders of the copy")?;
        let known = self.config.files.iter().filter_map(|file| file.place.as_ref()).chain([&self.cwd]);
        let is_folder = path.ends_with('/')
            || spelt.ends_with("/.git")
            || found == self.cwd
            || known.into_iter().any(|other| *other != found && is_inside(other, &found));
        Ok(if is_folder { TreePath::parse(&format!("{found}/x")).unwrap_or(found) } else { found })
    }

    /// The server that a rule or matcher on MCP tools is meant for, and the tool if it names one.
    pub fn server_tool(&self, written: &str) -> Option<(&str, Option<String>)> {
        let rest =
            written.strip_prefix("mcp").filter(|rest| rest.starts_with('_')).unwrap_or(written).trim_start_matches('_');
        let servers = Vec::from_iter(
            self.parts().filter(|(_, part)| part.mechanism == Mechanism::Mcp).map(|(_, part)| part.name.as_str()),
        );
        let (server, tool) = rest.split_once("__").unwrap_or((rest, ""));
        let by_prefix = || servers.iter().find_map(|name| Some((*name, rest.strip_prefix(name)?.strip_prefix('_')?)));
        let exact = servers.iter().find(|name| **name == server).map(|name| (*name, tool));
        let (server, tool) = exact.or_else(|| by_prefix().filter(|_| tool.is_empty())).or_else(|| {
            let alike = servers.iter().copied().filter(|name| plain(name) == plain(server));
            Some((nearest(server, alike)?, tool))
        })?;
        Some((server, Some(example(&tool.replace(".*", "*"))).filter(|tool| !tool.is_empty() && tool != "x")))
    }

    /// The name under which the client offers a server's tool, if its description says.
    pub fn offered_name(&self, server: &str, tool: &str) -> Option<String> {
        let template = self.client.explain.experiments.server_tool.as_ref()?;
        Some(Vars::common().with("server", server).with("tool", tool).text(template))
    }

    /// The error finishes "Not examined: …".
    pub fn sample(&self, id: PartId) -> Result<Action, &'static str> {
        let PartKind::Rule { decision, tool, pattern, conditional, .. } = &self.part(id).kind else { return Err("") };
        let decision = decision.ok_or("it does not say allow, ask or deny")?;
        if *conditional {
            return Err("it has a condition, such as a regular expression, for which we cannot make up a call");
        }
        let own_call = self.client.explain.experiments.calls.iter().find(|call| plain(&call.tool) == plain(tool));
        let kind = if tool.is_empty() || tool == "*" { Some(Tool::Run) } else { Tool::named(tool) };
        let (is_whole_tool, pattern) = (pattern.is_none(), pattern.as_deref().unwrap_or("*"));
        let action = match (own_call, kind) {
            (Some(call), _) => {
                let wanted = example(pattern.trim_end_matches(":*").trim_end_matches(" *"));
                let input = Vars::common().with("pattern", wanted).with("cwd", self.cwd.absolute()).value(&call.input);
                Action::Tool { name: call.tool.clone(), input, probe_tool: None }
            }
            (_, Some(Tool::Run)) => {
                let meant = split_words(tool, pattern).map(|words| words.join(" ") + " *");
                Action::Run(command(meant.as_deref().unwrap_or(pattern), decision)?)
            }
            (_, Some(Tool::Read)) => Action::Read(self.sample_path(id, pattern)?),
            (_, Some(Tool::Edit)) if is_whole_tool => Action::Edit(self.sample_path(id, "x.txt")?),
            (_, Some(Tool::Edit | Tool::Create)) => Action::Create(self.sample_path(id, pattern)?),
            (_, Some(Tool::Fetch)) => {
                let address = example(pattern.trim_start_matches("domain:"));
                let address = if address == "x" { "example.com".into() } else { address };
                Action::Fetch(if address.contains("://") { address } else { format!("https://{address}/") })
            }
            (None, None) => {
                let unknown = if tool.starts_with("mcp") {
                    "its server is not in these files"
                } else {
                    "we know no call of its tool"
                };
                let (server, own_tool) = self.server_tool(tool).ok_or(unknown)?;
                match (self.offered_name(server, own_tool.as_deref().unwrap_or(probe_tool::NAME)), own_tool) {
                    (Some(name), probe_tool) => Action::Tool { name, input: json!({}), probe_tool },
                    (None, None) => Action::Call(server.into()),
                    (None, Some(_)) => return Err("we know no call of its tool"),
                }
            }
        };
        if action.is_possible(self.client) { Ok(action) } else { Err("we know no call of its tool") }
    }

    /// Whether a rule could apply to an action. It errs towards yes, since only the client decides.
    pub fn may_cover(&self, id: PartId, action: &Action) -> bool {
        let PartKind::Rule { tool, pattern, .. } = &self.part(id).kind else { return false };
        let has_words = |pattern: &str, text: &str| {
            let pattern = example(&pattern.replace('*', " "));
            pattern
                .split(|c: char| !c.is_alphanumeric())
                .all(|word| text.contains(word) || ["domain", "HOME"].contains(&word))
        };
        let text = action.words().1;
        let is_of_tool = match (action, if tool.is_empty() { Some(Tool::Run) } else { Tool::named(tool) }) {
            _ if tool == "*" => true,
            (Action::Run(_), Some(Tool::Run)) | (Action::Fetch(_), Some(Tool::Fetch)) => true,
            (Action::Read(_), Some(Tool::Read)) => true,
            (Action::Edit(_) | Action::Create(_), Some(Tool::Edit | Tool::Create)) => true,
            // Some clients hold a command or an edit to the rules on the paths that it names.
            (Action::Run(_) | Action::Edit(_) | Action::Create(_), Some(Tool::Read | Tool::Edit)) => {
                pattern.as_ref().is_some_and(|pattern| pattern.contains(char::is_alphanumeric))
            }
            (Action::Tool { name, .. }, _) => has_words(tool, name),
            (Action::Call(server), None) => tool.contains(server) || tool.starts_with("mcp") && tool.ends_with("__*"),
            _ => false,
        };
        let text = if let Action::Tool { input, .. } = action { input.to_string() } else { text };
        is_of_tool && pattern.as_ref().is_none_or(|pattern| has_words(pattern, &text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_what_the_rule_is_meant_for_and_never_a_loop() {
        let denied = |pattern| command(pattern, Kind::Deny);
        assert_eq!(denied("git push:*").unwrap(), "git push x");
        assert_eq!(denied("git {push,pull} * --force").unwrap(), "git push x --force");
        assert_eq!(denied("git push").unwrap(), "git push");
        assert_eq!(denied("rm -rf").unwrap(), "rm -rf x");
        for unsafe_line in [":(){ :|:& };:", "while true:*", "/bin/rm:*", "echo 'a"] {
            assert!(denied(unsafe_line).is_err(), "{unsafe_line}");
        }
    }
}
