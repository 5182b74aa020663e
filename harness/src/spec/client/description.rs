//! Everything that is particular to a client, as plain data. `docs/clients.md` is the manual.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use semver::VersionReq;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Pattern, When};
use crate::spec::Mechanism;
use crate::spec::scenario::{Approval, Kind, Scope};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Client {
    /// The client's name in targets, scenarios and snapshots.
    pub id: String,
    pub name: String,
    /// The command on `PATH`, or a path from the description's folder. An editor has none.
    #[serde(default)]
    pub executable: String,
    /// For an editor: the driver that runs the editor and reads what it would offer to a model.
    pub driver: Option<Driver>,
    /// The full name of the program that ran, made from the `{{ version }}` and `{{ second_version }}` that it prints.
    pub build: Option<String>,
    /// The built-in scenarios to run on this client, besides those whose `clients` name it. Default: all.
    pub asks: Option<super::Globs>,
    #[serde(default)]
    pub installed: Installed,
    /// The vendor's documentation.
    pub docs: Option<String>,
    pub package: Option<Package>,
    /// Run as uid 0 of the sandbox, for a client that only reads policy files owned by root.
    #[serde(default)]
    pub root: bool,
    /// Let one launch fill `{{ cache }}`, which all later launches then read.
    #[serde(default)]
    pub warm: bool,
    /// A launch spends most of its time waiting, so two can run on each core.
    #[serde(default)]
    pub waits: bool,
    #[serde(default = "version_args")]
    pub version_args: Vec<String>,
    /// The arguments of a headless run, around `{{ prompt }}` and `{{ args }}`.
    pub headless: Vec<String>,
    /// The arguments that replace a typed `/{{ name }}`, if a headless run would send that to the model as text.
    pub slash: Option<Vec<String>>,
    pub terminal: Option<Terminal>,
    #[serde(default)]
    pub setup: Vec<Setup>,
    pub config_dir: Option<ConfigDir>,
    #[serde(default)]
    pub tools: Tools,
    #[serde(default)]
    pub output: Output,
    /// Further values of a request, by name. Each pattern's first group is the value.
    #[serde(default)]
    pub request: BTreeMap<String, Pattern>,
    pub report: Option<ReportCommand>,
    #[serde(default)]
    pub races: Vec<Race>,
    #[serde(default)]
    pub hides: Vec<Hidden>,
    /// The reason to give for each mechanism that the client does not have.
    #[serde(default)]
    pub lacks: BTreeMap<Mechanism, String>,
    #[serde(default)]
    pub gaps: Vec<Gap>,
    #[serde(default)]
    pub mechanisms: BTreeMap<Mechanism, Support>,
    #[serde(default)]
    pub explain: super::Hints,
    #[serde(default)]
    pub trace: super::TraceNotes,
    /// The description as it was written, which is what a runner is sent.
    #[serde(skip)]
    pub text: String,
}

fn version_args() -> Vec<String> {
    vec!["--version".into()]
}

/// The client's terminal interface.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terminal {
    /// The arguments, around `{{ args }}`.
    pub args: Vec<String>,
    pub screens: Screens,
    /// Matches the client's warnings about config on the last screen.
    pub warning: Option<Pattern>,
}

/// Patterns that tell from the text on the screen what the client is waiting for.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Screens {
    /// The empty input line.
    pub ready: Pattern,
    /// The client is still starting, although the input line is there.
    pub busy: Option<Pattern>,
    /// The client has rejected the prompt without asking the model.
    pub declined: Option<Pattern>,
    /// The client's dialogs, each under the name that answers use for that dialog.
    #[serde(default)]
    pub dialogs: IndexMap<String, Pattern>,
}

/// How the client is published, on npm or on PyPI.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pub npm: Option<String>,
    pub pypi: Option<String>,
    /// The version of Python, such as `3.12`, that a release from PyPI is fetched for and runs on.
    pub python: Option<String>,
    /// Where releases keep the program, from `node_modules`. The first that exists is run, and
    /// if none exists, the package's own `bin` is run.
    #[serde(default)]
    pub programs: Vec<String>,
    /// Folders of the package with dependencies of their own, which its install script would fetch.
    #[serde(default)]
    pub nested: Vec<String>,
    /// The Node versions that the client runs on, in place of the package's own `engines`.
    pub node: Option<String>,
}

/// What else the sandbox must see of an installed copy that consists of several files.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Installed {
    /// A whole folder to show, relative to the folder of the real program: `.`, `..` and so on.
    pub folder: Option<std::path::PathBuf>,
    /// Further files and folders, each shown as `/opt/mounts/NAME`.
    pub mounts: IndexMap<String, std::path::PathBuf>,
    /// The words in front of the program, in place of its `#!` line.
    pub interpreter: Vec<String>,
    /// Files and folders that its installer puts around the program, from the program's folder.
    /// Those that exist are shown at the same place relative to the program.
    pub neighbours: Vec<std::path::PathBuf>,
    /// Commands of this machine that a copy with none of its `neighbours` uses in their place.
    pub borrows: Vec<String>,
    pub updates: Option<Updates>,
    /// Finds the version in the bytes of a single-file program, as its first group. It is used with a runner, when
    /// no package or folder around the program names the version.
    pub version_in_program: Option<Pattern>,
}

impl Installed {
    /// Whether the description says how to run the copy, so that whichwins need not find out.
    pub fn is_described(&self) -> bool {
        self.folder.is_some() || !self.mounts.is_empty() || !self.interpreter.is_empty()
    }
}

/// Where an installed copy keeps the newer releases that it downloads and then runs in its own place.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Updates {
    /// Each starts with `~` or with a variable, such as `$XDG_CACHE_HOME`.
    pub folders: Vec<String>,
    /// The folders inside each of those that hold a folder for each version.
    pub platforms: Vec<String>,
    /// The file in a version's folder without which the client passes that version over.
    pub entry: String,
    /// Variables of the user's, each with the value that makes it run the installed version after all.
    #[serde(default)]
    pub unless: BTreeMap<String, String>,
}

/// Files, variables and arguments. A file is a text, or a table that is written as JSON, TOML or YAML.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Extras {
    pub files: IndexMap<String, Value>,
    pub env: IndexMap<String, String>,
    pub args: Vec<String>,
    /// Argument lists with which the client is run first.
    pub before: Vec<Vec<String>>,
}

/// Files, variables or arguments that the measurement needs, and the reason for them.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setup {
    pub why: String,
    /// The name by which a scenario can `lift` it.
    pub name: Option<String>,
    /// How this set-up could change an answer.
    pub risk: Option<String>,
    #[serde(default)]
    pub when: When,
    pub versions: Option<VersionReq>,
    /// The client needs these files to reach the stand-in model, so `baseline = false` keeps them.
    #[serde(default)]
    pub essential: bool,
    pub add: Extras,
}

/// The variable that moves the user's config folder.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConfigDir {
    pub variable: String,
    /// Each usual path, with its new path relative to the folder that the variable names.
    pub moves: IndexMap<crate::base::sandbox_paths::TreePath, String>,
}

/// The tool calls by which a model reads a file or runs a command. The first call whose tool is offered is made.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Tools {
    /// The client offers the model no tools at all.
    pub none: bool,
    pub read: Vec<Call>,
    pub run: Vec<Call>,
    /// Replaces `{{ old }}`, the whole text of a file, with `{{ new }}`.
    pub edit: Vec<Call>,
    /// Writes `{{ new }}` to a file that is missing or empty.
    pub create: Vec<Call>,
    /// The client only edits a file that the model has read, so a read goes before each edit.
    pub reads_before_edit: bool,
    pub fetch: Vec<Call>,
    /// Calls `{{ tool }}` on `{{ server }}`. Only needed where that tool is not offered under a name made of the two.
    pub call: Vec<Call>,
    /// For a client that holds MCP tools back: the search that brings `{{ tool }}` out.
    pub search: Vec<Call>,
    /// For a client that shows the model only the names of skills: the calls that load the skill `{{ name }}`, one for
    /// each name that the client may give it. All are made.
    pub skill: Vec<Call>,
    /// For a client that wants the model to end its work with a tool: that call.
    pub finish: Vec<Call>,
    /// The names of other tools that the client offers. A missing tool is only a refusal if a known tool is offered.
    pub others: Vec<String>,
    /// The client marks every failed call with the model API's error flag, so an unmarked result means success.
    pub flags_success: bool,
    /// The client can refuse a call by not offering the tool. Otherwise a missing tool makes the run inconclusive.
    pub withheld: bool,
    /// In a headless run, the client reports a call that needs approval in the same words as a denied call.
    pub ask_is_refusal: bool,
}

/// Patterns for reading the client's output.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Output {
    /// A tool result that the client only gives for a command that was started, such as one with an exit status.
    pub ran: Option<Pattern>,
    /// The result of a fetch that was let through, and then found no network.
    pub unreachable: Option<Pattern>,
    /// A tool result that means a person would have had to approve the call.
    pub asked: Option<Pattern>,
    /// A tool result that means a rule or hook refused the call.
    pub refused: Option<Pattern>,
    /// A tool result that means whichwins got in the way, as when the client's sandbox cannot start inside ours.
    pub broken: Option<Pattern>,
    /// The client's warnings about config, on standard error.
    pub warning: Option<Pattern>,
    /// Lines to leave out of warnings and messages, because the client always prints them.
    pub noise: Option<Pattern>,
    /// A request that offers tools but is not part of the conversation, such as a warm-up.
    pub side_request: Option<Pattern>,
}

/// Layouts whose answer is known to vary from launch to launch.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Race {
    pub when: When,
    /// Matches the path or text of a file of some candidate.
    pub source: Pattern,
    pub runs: usize,
}

/// Candidates that cannot show in the way that whichwins launches the client.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hidden {
    pub when: When,
    /// Matches a line with the path of one of the candidate's files, followed by its text.
    pub source: Pattern,
    pub reason: String,
}

/// The reason to give for a scope with no place, where "the client has no such scope" would be misleading.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gap {
    pub mechanisms: Vec<Mechanism>,
    pub scopes: Vec<Scope>,
    pub reason: String,
}

/// Where and how the client keeps the definitions of one mechanism.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Support {
    /// The keys above a definition in its file.
    #[serde(default)]
    pub at: Vec<String>,
    /// A definition of each kind.
    #[serde(default)]
    pub shapes: BTreeMap<Kind, Value>,
    /// Where each scope is. The first place is the mechanism's positive control.
    pub places: Vec<Place>,
    pub invoke: Option<Invoke>,
    pub list: Option<Listing>,
    /// The command that shows the one definition called `{{ name }}`.
    pub get: Option<Listing>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub scope: Scope,
    /// The releases that have this place. Default: all.
    pub versions: Option<VersionReq>,
    /// The kinds that go here. Default: those that have a shape.
    #[serde(default)]
    pub kinds: Vec<Kind>,
    pub file: Option<String>,
    /// Replaces the mechanism's `at`.
    pub at: Option<Vec<String>>,
    /// Replaces the mechanism's shape.
    pub shape: Option<Value>,
    /// A flag that takes the definition as `dotted.key=value`, in TOML.
    pub assign: Option<String>,
    /// What else makes the client read this place. `{{ json }}` is the definition.
    #[serde(default)]
    pub add: Extras,
    /// How the client remembers the user's answer about a definition here. `{{ sha256 }}` is of its text.
    #[serde(default)]
    pub approvals: BTreeMap<Approval, Extras>,
    /// The user's answer if a scenario gives no `approval`.
    pub assume: Option<Approval>,
}

/// How a skill, command or subagent called `{{ name }}` is used.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Invoke {
    pub prompt: Option<String>,
    pub args: Vec<String>,
    pub calls: Vec<Call>,
    /// Matches a result that means a subagent was started in the background.
    pub background: Option<Pattern>,
}

/// The client's own listing command.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    /// The arguments, around `{{ args }}`.
    pub args: Vec<String>,
    /// Matches each entry of the output.
    pub entry: Pattern,
    /// Matches an entry that is shown as not in effect.
    pub inactive: Option<Pattern>,
    /// Matches the client's warnings about config, on standard output or standard error.
    pub warning: Option<Pattern>,
}

/// One tool call, as a model makes it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub tool: String,
    pub input: Value,
}

/// The part of whichwins that runs an editor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Driver {
    Vscode,
    Cursor,
}

/// How the client is asked for its own report of its settings. It answers in JSON values on standard output.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportCommand {
    /// The arguments, around `{{ args }}`.
    pub args: Vec<String>,
    /// The only flags of a launch that this command takes, each with one value. Default: all.
    pub takes: Option<Vec<String>>,
    /// The lines that it is sent. `{{ cwd }}` is the start folder.
    #[serde(default)]
    pub input: Vec<String>,
    /// A JSON pointer to the settings in effect.
    pub settings: String,
    /// A JSON pointer to a warning about the config.
    pub warning: Option<String>,
}
