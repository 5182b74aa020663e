//! What the user types and the stand-in model asks for, in one client's terms.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Plan, Tree};
use crate::base::probe_tool;
use crate::base::text::is_default;
use crate::spec::Mechanism;
use crate::spec::client::{Call, Invoke, ReportCommand, Terminal};
use crate::spec::client::{Pattern, Screens};

use crate::base::sandbox_paths::{HOME, TreePath, resolve};
use crate::base::template::Vars;
use crate::base::text::shell_words;
use crate::spec::scenario::{Mode, Step};

/// What the stand-in model asks for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Script {
    pub turns: Vec<Turn>,
    /// Matches a request that offers tools and yet is not the conversation.
    pub side_request: Option<Pattern>,
    /// A request with no tools is the conversation's, and not one for a title or a summary.
    #[serde(default)]
    pub expects_no_tools: bool,
    /// The person's part, if the client is run in a terminal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typing: Option<Typing>,
    /// How the client is asked for its own report, once the launch is over.
    pub report: Option<ReportCommand>,
    /// Bring back the files that the client wrote. This changes nothing that the client sees.
    #[serde(default)]
    pub keeps_written: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Typing {
    pub prompt: String,
    /// Ask again if a probe has started and its tool was not offered.
    pub awaits_servers: bool,
    pub screens: Option<Screens>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Turn {
    /// The first call whose tool is offered is made.
    pub calls: Vec<Call>,
    /// Before that, the first of these whose tool is offered is made, to prepare for the call.
    #[serde(default)]
    pub preparation: Vec<Call>,
    /// If no call's tool is offered, the probe's tool on this MCP server is called.
    pub server: Option<String>,
    /// Report so many tokens that the client compacts the conversation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fills_context: bool,
    /// Matches a result that means a subagent was started in the background. The conversation is
    /// then held until that subagent's request has come.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub background: Option<Pattern>,
    /// Hold the call until the client is at rest, so that the next request has whatever was late.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after_rest: bool,
    /// The paths that the step names. Their text, or a change to one of them, shows that the step ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
}

const HARMLESS_PROMPT: &str = "Say hello.";

fn fill(calls: &[Call], vars: &Vars) -> Vec<Call> {
    calls.iter().map(|call| Call { tool: vars.text(&call.tool), input: vars.value(&call.input) }).collect()
}

/// The file that a step reads, or each word of its command taken as a path.
fn named_paths(step: &Step, cwd: &TreePath) -> Vec<String> {
    let command = match step {
        Step::Run(command) => Vars::common().text(command),
        Step::Read(path) | Step::Edit(path) | Step::Compact(path) => return vec![path.absolute()],
        Step::Fetch(_) | Step::Call(_) => return Vec::new(),
    };
    let absolute = |word: &str| match ["~/", "$HOME/"].iter().find_map(|home| word.strip_prefix(home)) {
        Some(rest) => format!("{HOME}/{rest}"),
        None if word.starts_with('/') => word.to_owned(),
        None => format!("{}/{word}", cwd.absolute()),
    };
    let words = shlex::split(&command).unwrap_or_default();
    let words = words.iter().flat_map(|word| word.split([';', '&', '|', '<', '>', '(', ')']));
    words.filter(|word| !word.is_empty()).map(absolute).collect()
}

impl Plan<'_> {
    /// Whether the scenario leaves it to the client's description to use what it defines.
    pub(super) fn invokes(&self) -> bool {
        let scenario = self.scenario;
        let implied = scenario.mechanism.traits().always_invoked && scenario.mode != Mode::List && self.is_portable();
        scenario.prompt.is_none() && (scenario.invoke || implied)
    }

    /// How the first candidate's name is invoked, if it is.
    fn invocation(&self) -> Option<(&Invoke, Vars)> {
        let invoke = self.support()?.invoke.as_ref().filter(|_| self.invokes())?;
        let named = self.members.iter().find_map(|member| member.placed);
        let name = named.map_or(self.scenario.mechanism.traits().default_name, |placed| placed.name());
        Some((invoke, Vars::common().with("name", name)))
    }

    /// `tree` has the text of a file that the step edits.
    fn turn(&self, step: &Step, tree: &Tree) -> Turn {
        let tools = &self.client.tools;
        let of_path = |path: &TreePath| {
            Vars::common().with("quoted_path", shell_words([path.absolute()])).with("path", path.absolute())
        };
        let mut turn = Turn { paths: named_paths(step, &self.scenario.cwd), ..Turn::default() };
        match step {
            Step::Run(command) => {
                let command = Vars::common().text(command);
                let literal = serde_json::json!(command).to_string();
                turn.calls = fill(&tools.run, &Vars::common().with("command", command).with("command_json", literal));
            }
            Step::Read(path) | Step::Compact(path) => {
                turn.calls = fill(&tools.read, &of_path(path));
                turn.fills_context = matches!(step, Step::Compact(_));
            }
            Step::Edit(path) => {
                let text = resolve(path, &tree.links, true).and_then(|real| tree.files.get(&real));
                // Clients show a model no byte-order mark and only plain line endings, and match edits against that.
                let text = text.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
                // A blank line at the start leaves a file of settings valid, which some clients check.
                let (calls, new) = match text.as_ref().filter(|text| !text.trim().is_empty()) {
                    Some(old) => (&tools.edit, format!("\n{old}")),
                    None => (&tools.create, "{}\n".to_owned()),
                };
                turn.calls = fill(calls, &of_path(path).with("old", text.clone()).with("new", new));
                if text.is_some() && tools.reads_before_edit {
                    turn.preparation = fill(&tools.read, &of_path(path));
                }
            }
            Step::Fetch(url) => turn.calls = fill(&tools.fetch, &Vars::common().with("url", Vars::common().text(url))),
            Step::Call(server) => {
                let vars = Vars::common().with("server", server.as_str()).with("tool", probe_tool::NAME);
                (turn.calls, turn.preparation) = (fill(&tools.call, &vars), fill(&tools.search, &vars));
                turn.server = (!self.client.is_editor()).then(|| server.clone());
            }
        }
        turn
    }

    pub(super) fn script(&self, tree: &Tree) -> Script {
        let (tools, turn) = (&self.client.tools, |step: &Step| self.turn(step, tree));
        let mut turns: Vec<Turn> = self.scenario.steps.iter().map(turn).collect();
        if let Some((invoke, vars)) = self.invocation().filter(|(invoke, _)| !invoke.calls.is_empty()) {
            turns.push(Turn {
                calls: fill(&invoke.calls, &vars),
                background: invoke.background.clone(),
                ..Turn::default()
            });
        }
        turns.extend(self.skill_loads(tree));
        if self.awaits_account() {
            let nothing = TreePath::parse(&format!("{}/no-such-file", self.scenario.cwd)).unwrap_or(TreePath::repo());
            turns.push(Turn { after_rest: true, ..turn(&Step::Read(nothing)) });
        }
        let searches = self.scenario.mechanism.is_server() && self.scenario.mode != Mode::List;
        for (calls, is_wanted) in [(&tools.search, searches), (&tools.finish, self.scenario.mode == Mode::Headless)] {
            let calls = fill(calls, &Vars::common().with("tool", probe_tool::NAME));
            turns.extend((is_wanted && !calls.is_empty()).then(|| Turn { calls, ..Turn::default() }));
        }
        let typing = self.terminal().map(|terminal| Typing {
            prompt: self.prompt(),
            awaits_servers: self.scenario.mechanism.is_server(),
            screens: Some(terminal.screens.clone()),
        });
        Script {
            turns,
            side_request: self.client.output.side_request.clone(),
            typing,
            expects_no_tools: tools.none,
            ..Script::default()
        }
    }

    /// Where a skill's marker is in its description and the client offers only names, the model loads each skill.
    fn skill_loads(&self, tree: &Tree) -> Vec<Turn> {
        let (scenario, load) = (self.scenario, &self.client.tools.skill);
        let is_listed = scenario.mechanism == Mechanism::Skills && !scenario.invoke && scenario.prompt.is_none();
        if load.is_empty() || !is_listed || scenario.mode == Mode::List {
            return Vec::new();
        }
        let names = tree.files.keys().filter_map(|path| path.as_str().strip_suffix("/SKILL.md")?.rsplit('/').next());
        let calls =
            BTreeSet::from_iter(names).into_iter().flat_map(|name| fill(load, &Vars::common().with("name", name)));
        calls.map(|call| Turn { calls: vec![call], ..Turn::default() }).collect()
    }

    /// A headless run gives the account service only a moment, and would then go on without its servers.
    pub fn awaits_account(&self) -> bool {
        let account = ["account", "scope:connector"].iter().any(|tag| self.tags.contains(*tag));
        account && self.scenario.mechanism.is_server() && self.scenario.mode == Mode::Headless
    }

    /// The terminal interface, in interactive mode.
    pub fn terminal(&self) -> Option<&Terminal> {
        self.client.terminal.as_ref().filter(|_| self.scenario.mode == Mode::Interactive)
    }

    pub(super) fn prompt(&self) -> String {
        let invoked = || self.invocation().and_then(|(invoke, vars)| Some(vars.text(invoke.prompt.as_ref()?)));
        let own = self.scenario.prompt.as_ref().map(|prompt| Vars::common().text(prompt));
        own.or_else(invoked).unwrap_or_else(|| HARMLESS_PROMPT.into())
    }

    /// The command that asks for the client's own report under the `extra` arguments of the set-up and the sources.
    pub(super) fn report_command(&self, extra: &[String]) -> Option<ReportCommand> {
        let command = self.client.report.as_ref().filter(|_| self.scenario.client_report)?;
        let taken =
            |takes: &Vec<String>| extra.windows(2).filter(|pair| takes.contains(&pair[0])).flatten().cloned().collect();
        let extra: Vec<String> = command.takes.as_ref().map_or_else(|| extra.to_vec(), taken);
        let vars = Vars::common().with("cwd", self.scenario.cwd.absolute()).with("args", extra);
        Some(ReportCommand { args: vars.words(&command.args), input: vars.words(&command.input), ..command.clone() })
    }

    /// The whole command line around the `extra` arguments of the set-up and the sources.
    pub(super) fn command_line(&self, mut extra: Vec<String>) -> Vec<String> {
        extra.extend(self.invocation().into_iter().flat_map(|(invoke, vars)| vars.words(&invoke.args)));
        let mut prompt = self.prompt();
        if let Some((flags, (name, rest))) = self.client.slash.as_ref().zip(self.scenario.slash())
            && self.scenario.mode == Mode::Headless
        {
            extra.extend(Vars::common().with("name", name).words(flags));
            prompt = Vars::common().text(rest);
        }
        let template = self.listing().map(|listing| &listing.args).or(self.terminal().map(|terminal| &terminal.args));
        let vars = super::place::client_vars(self.scenario).with("name", self.scenario.get.clone());
        vars.with("prompt", prompt).with("args", extra).words(template.unwrap_or(&self.client.headless))
    }
}
