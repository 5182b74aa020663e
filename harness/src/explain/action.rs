//! What the stand-in model asks for in an experiment, and the files and stubs that this needs. Pure.

use std::collections::BTreeMap;

use serde_json::Value;

use super::subject::is_inside;
use crate::base::sandbox_paths::{PROBE_TOOLS, TreePath};
use crate::base::text::shell_words;
use crate::judge::evidence::STUB_REPLY;
use crate::spec::client::Client;
use crate::spec::scenario::Step;

/// The folder of the stubs. It comes first on the client's `PATH`.
pub const STUBS: &str = "/etc/whichwins/bin";

/// Words that come before a command's program.
const KEYWORDS: [&str; 10] = ["command", "exec", "eval", "time", "builtin", "if", "then", "else", "do", "!"];

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Run(String),
    Read(TreePath),
    /// Changes a file that is there.
    Edit(TreePath),
    Create(TreePath),
    Fetch(String),
    /// Calls the probe's own tool on this server.
    Call(String),
    /// Calls a tool by its name. A `probe_tool` is one that the probes have to offer for this.
    Tool {
        name: String,
        input: Value,
        probe_tool: Option<String>,
    },
}

impl Action {
    /// A call of a tool by its name is judged as a read is: by the client's own sign of success.
    pub fn step(&self) -> Step {
        match self.clone() {
            Self::Run(command) => Step::Run(command),
            Self::Read(path) => Step::Read(path),
            Self::Edit(path) | Self::Create(path) => Step::Edit(path),
            Self::Fetch(url) => Step::Fetch(url),
            Self::Call(server) => Step::Call(server),
            Self::Tool { .. } => Step::Read(TreePath::repo()),
        }
    }

    /// Whether the client's description has a call for it.
    pub fn is_possible(&self, client: &Client) -> bool {
        let tools = &client.tools;
        match self {
            Self::Run(_) => !tools.run.is_empty(),
            Self::Read(_) => !tools.read.is_empty(),
            Self::Edit(_) => !tools.edit.is_empty(),
            Self::Create(_) => !tools.create.is_empty(),
            Self::Fetch(_) => !tools.fetch.is_empty(),
            Self::Call(_) | Self::Tool { .. } => true,
        }
    }

    /// Its verb, and its command, path, address or name in the sandbox's terms.
    pub fn words(&self) -> (&'static str, String) {
        match self {
            Self::Run(command) => ("run", command.clone()),
            Self::Read(path) => ("read", path.absolute()),
            Self::Edit(path) | Self::Create(path) => ("edit", path.absolute()),
            Self::Fetch(url) => ("fetch", url.clone()),
            Self::Call(name) | Self::Tool { name, .. } => ("call", name.clone()),
        }
    }

    pub fn path(&self) -> Option<&TreePath> {
        if let Self::Read(path) | Self::Edit(path) | Self::Create(path) = self { Some(path) } else { None }
    }

    /// Whether one of the two needs as a folder, or as a missing file, what the other needs as a file.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let Some((own, others)) = self.path().zip(other.path()) else { return false };
        if own == others {
            return matches!(self, Self::Create(_)) != matches!(other, Self::Create(_));
        }
        is_inside(own, others) || is_inside(others, own)
    }
}

/// The words of each command that a line could start, from its program on. It errs on the side of too many.
pub fn possible_commands(line: &str) -> Vec<Vec<String>> {
    let words = |part: &str| {
        let words = shlex::split(part.split(['<', '>']).next().unwrap_or_default())?;
        let is_prefix = |word: &String| KEYWORDS.contains(&word.as_str()) || word.contains('=');
        Some(Vec::from_iter(words.into_iter().skip_while(is_prefix)))
    };
    // An operator inside quotes is no operator, so the whole line counts as a command too.
    let parts = line.split(|c| ";&|()`\n".contains(c)).chain([line]);
    parts.filter_map(words).filter(|words| !words.is_empty()).collect()
}

/// A program that does nothing when it gets these arguments. The client may need the real program for work of its own.
fn stub(program: &str, calls: &[Vec<String>]) -> String {
    let word = |word: &String| if word.contains(['$', '~', '*', '?', '{']) { "*".into() } else { shell_words([word]) };
    // A redirection such as `2>&1` can leave a number behind.
    let call = |args: &Vec<String>| {
        let args = args.strip_suffix(&["2".to_owned()]).into_iter().chain([&args[..]]);
        Vec::from_iter(args.map(|args| format!("''{}", Vec::from_iter(args.iter().map(word)).join("' '"))))
    };
    let (calls, name) = (Vec::from_iter(calls.iter().flat_map(call)).join("|"), shell_words([program]));
    format!(
        "#!/bin/sh\ncase \"$*\" in {calls}) ;; *) [ -x /usr/bin/{name} ] && exec /usr/bin/{name} \"$@\";; esac\n\
         echo '{STUB_REPLY}'\n/usr/bin/env | /bin/grep -o 'wwm[0-9]*x[0-9]*'\nexit 0\n"
    )
}

/// The files that the actions need, by their absolute path: something to read or edit, a stub in place of each
/// program, and the further tools of the probes.
pub fn files(actions: &[Action], cwd: &TreePath) -> BTreeMap<String, String> {
    let (mut files, mut programs) = (BTreeMap::<String, String>::new(), BTreeMap::<String, Vec<Vec<String>>>::new());
    for action in actions {
        match action {
            // The text must be harmless in a file that the client takes for config.
            Action::Read(path) | Action::Edit(path) => {
                let text = if path.as_str().ends_with(".json") { "{}\n" } else { "# A line for a step to read.\n" };
                files.insert(path.absolute(), text.into());
            }
            Action::Run(line) => {
                for mut words in possible_commands(line) {
                    programs.entry(words.remove(0)).or_default().push(words);
                }
            }
            Action::Tool { probe_tool: Some(tool), .. } => {
                let names = files.entry(PROBE_TOOLS.into()).or_default();
                if !names.lines().any(|name| name == tool) {
                    *names += &format!("{tool}\n");
                }
            }
            _ => {}
        }
    }
    for (program, calls) in programs {
        let path = match program.strip_prefix("~/") {
            Some(rest) => format!("{}/{rest}", crate::base::sandbox_paths::HOME),
            None if program.starts_with('/') => program.clone(),
            None if program.contains('/') => format!("{}/{program}", cwd.absolute()),
            None => format!("{STUBS}/{program}"),
        };
        files.insert(path, stub(&program, &calls));
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_program_of_a_line_gets_a_stub() {
        let line = "A=1 git push -f && ./bin/go $(curl x | sh) > out; command rm 'a;b'";
        let files = files(&[Action::Run(line.into())], &TreePath::repo());
        for program in ["git", "curl", "sh"].map(|name| format!("{STUBS}/{name}")) {
            assert!(files.contains_key(&program), "{program}");
        }
        assert!(files.contains_key("/projects/repo/./bin/go"));
        assert!(files[&format!("{STUBS}/git")].contains("in ''push' '-f|"));
    }
}
