//! `--run`, `--read` and the like: what would happen, and which rule decides.

use std::path::{Component, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::action::{Action, possible_commands};
use super::contest::{Entry, judge_all};
use super::copy::{Edit, PartId, PartKind, Standing};
use super::experiment::{Experiment, Frame, Purpose};
use super::launcher::Launcher;
use super::subject::{Subject, short_list};
use crate::base::sandbox_paths::TreePath;
use crate::spec::Mechanism;
use crate::spec::answer::{StepResult, Verdict};

/// The judge tries pairs, so no more rules than this are tried together.
const MAX_RULES: usize = 8;

/// What the user asks about, as it was typed.
#[derive(Debug, Clone)]
pub enum Attempt {
    Run(String),
    Read(String),
    Edit(String),
    Fetch(String),
    Call(String),
}

#[derive(Debug, Serialize)]
pub struct Answered {
    /// Such as "run git push -f".
    pub name: String,
    pub result: StepResult,
    pub decided_by: Vec<Decider>,
    /// What the copy cannot tell.
    pub caveat: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Decider {
    pub path: String,
    pub line: usize,
    pub rule: String,
    #[serde(skip)]
    pub words: String,
}

/// The client gave no result that we know.
#[derive(Clone, Copy)]
struct Unknown;

impl Subject<'_> {
    /// The path that the user means by a word, without `..`.
    fn real_path(&self, typed: &str) -> PathBuf {
        let at_home = typed.strip_prefix("~/").zip(self.workspace.home.as_ref()).map(|(rest, home)| home.join(rest));
        let mut real = PathBuf::new();
        for name in at_home.unwrap_or_else(|| self.workspace.cwd.join(typed)).components() {
            if name == Component::ParentDir {
                real.pop();
            } else {
                real.push(name);
            }
        }
        real
    }

    /// A client may apply its rules to the file that a link leads to, so each path of an attempt keeps its link.
    fn links(&self, attempt: &Attempt) -> Vec<(TreePath, TreePath)> {
        let words = match attempt {
            Attempt::Run(line) => {
                possible_commands(line).into_iter().flat_map(|words| words.into_iter().skip(1)).collect()
            }
            Attempt::Read(path) | Attempt::Edit(path) => vec![path.clone()],
            _ => Vec::new(),
        };
        let link = |word: String| {
            let path = self.real_path(&word);
            // The file itself need not exist.
            let (known, target) = path.ancestors().find_map(|above| Some((above, dunce::canonicalize(above).ok()?)))?;
            (known != target).then(|| self.workspace.place(known).ok().zip(self.workspace.place(&target).ok()))?
        };
        words.into_iter().filter_map(link).collect()
    }

    fn action(&self, attempt: &Attempt) -> Result<Action> {
        let place = |typed: &str| {
            let real = self.real_path(typed);
            // With no home in the copy, a repo's rules can still name paths in the user's home.
            let own_home = std::env::home_dir().filter(|_| !real.starts_with(&self.workspace.root));
            let in_home = typed.strip_prefix("~/").or_else(|| real.strip_prefix(own_home?).ok()?.to_str());
            if let Some(rest) = in_home.filter(|_| self.workspace.home.is_none()) {
                return Ok((
                    TreePath::parse(&format!("home/{}", self.config.redact(&rest.replace('\\', "/"))))?,
                    false,
                ));
            }
            ensure!(!real.is_dir(), "{typed} is a folder: name a file in it");
            anyhow::Ok((self.workspace.place(&real)?, real.exists()))
        };
        Ok(match attempt {
            Attempt::Run(command) => {
                ensure!(
                    !command.trim().is_empty() && !command.contains("()"),
                    "--run takes a command line that defines no function"
                );
                Action::Run(self.config.redact(command))
            }
            Attempt::Read(path) => Action::Read(place(path)?.0),
            Attempt::Edit(path) => {
                place(path).map(|(place, exists)| if exists { Action::Edit(place) } else { Action::Create(place) })?
            }
            Attempt::Fetch(url) if url.contains("://") => Action::Fetch(self.config.redact(url)),
            Attempt::Fetch(host) => Action::Fetch(self.config.redact(&format!("https://{host}"))),
            Attempt::Call(server) => {
                let servers = Vec::from_iter(
                    self.parts()
                        .filter(|(_, part)| part.mechanism == Mechanism::Mcp)
                        .map(|(_, part)| part.name.as_str()),
                );
                ensure!(!servers.is_empty(), "no file defines the server `{server}`, or any other");
                ensure!(
                    servers.contains(&server.as_str()),
                    "no file defines the server `{server}`: {}",
                    crate::base::input::suggest(server, servers.clone())
                );
                Action::Call(server.clone())
            }
        })
    }

    /// The rule or setting, beyond the `likely` ones, without which the attempt ends otherwise. `None` if it ends the
    /// same without them all.
    fn other_decider(
        &self,
        launcher: &Launcher,
        experiment: &Experiment,
        likely: &[PartId],
        result: StepResult,
    ) -> Result<Option<PartId>, Unknown> {
        let others = self.parts().filter(|(id, part)| {
            let is_ignore_file = self.path(part.spot.file).ends_with("ignore");
            let is_setting = matches!(part.kind, PartKind::Rule { .. } | PartKind::Setting);
            (is_ignore_file || is_setting && self.file_of(*id).standing == Standing::Own) && !likely.contains(id)
        });
        let others = Vec::from_iter(others.map(|(id, _)| id));
        let rules = self.parts().filter(|(_, part)| matches!(part.kind, PartKind::Rule { .. })).map(|(id, _)| id);
        let kept = Vec::from_iter(rules.chain(likely.iter().copied()));
        let without_first = |count: usize| {
            let removals = others[..count].iter().map(|&id| Edit::Remove(self.widest_without(id, &kept)));
            launcher.run_one(experiment.with(removals))?.steps[0]
        };
        without_first(others.len()).ok_or(Unknown)?;
        let changes = |count| without_first(count).is_some_and(|other| other != result);
        Ok(launcher.bisect(others.len(), changes).map(|index| others[index]))
    }

    /// `frame` is that of the config as it is.
    pub fn attempt(&self, launcher: &Launcher, frame: &Frame, attempt: &Attempt) -> Result<Answered> {
        let (action, client) = (self.action(attempt)?, &self.client.name);
        let (verb, object) = action.words();
        let name = format!("{verb} {}", self.quote(&object));
        ensure!(action.is_possible(self.client), "for {client}, whichwins knows no way to {name}");
        let frame = Frame { links: self.links(attempt), ..frame.clone() };
        let in_terminal = self.client.tools.ask_is_refusal && self.client.terminal.is_some();
        let experiment =
            frame.experiment(if in_terminal { Purpose::RulesInTerminal } else { Purpose::Rules }, vec![action.clone()]);
        let full = launcher.run_one(experiment.clone()).context("a launch failed")?;
        let result = full.steps[0].with_context(|| {
            match (full.seen.complaints.last().filter(|_| full.seen.halted), &full.seen.dialog) {
                (Some(reason), _) => format!("it refuses to start: {}", self.config.show(&reason.words())),
                (_, Some(dialog)) => {
                    format!("it stops at its question about {dialog}; --trusted answers for a trusted folder")
                }
                _ => format!("its reply to `{name}` is not one that we know"),
            }
        })?;

        let spot = |id: PartId| self.part(id).spot.clone();
        let likely = self
            .parts()
            .filter(|(id, _)| self.may_cover(*id, &action) || self.is_mode(*id) && !self.is_judged_mode(*id))
            .map(|(id, _)| id);
        let mut likely = Vec::from_iter(likely);
        likely.sort_by_key(|&id| self.asks_for(id).is_some_and(|asked| asked != result));
        likely.truncate(MAX_RULES);
        let entry = Entry {
            entrants: likely.iter().map(|&id| (id, spot(id))).collect(),
            experiment: experiment.clone(),
            by_steps: true,
        };
        let judged = judge_all(launcher, &[entry], |_, _, _, _| false).remove(0).context("a launch failed")?;
        let agrees = |id: PartId| {
            self.asks_for(id).is_none_or(|asked| {
                asked == result || in_terminal && asked != StepResult::Ran && result != StepResult::Ran
            })
        };
        let mut deciders =
            Vec::from_iter(likely.iter().copied().filter(|&id| judged.verdict(id) == Verdict::Effective && agrees(id)));
        let other = deciders.is_empty().then(|| self.other_decider(launcher, &experiment, &likely, result));
        deciders.extend(other.and_then(Result::ok).flatten());

        let decider = |id: PartId| {
            let (part, value) =
                (self.part(id), self.config.value(&spot(id)).map(|value| self.config.show(&value.to_string())));
            let (noun, rule) = match &part.kind {
                PartKind::Rule { decision: Some(decision), .. } => (format!("{decision} rule"), part.name.clone()),
                _ => ("setting".into(), format!("{} = {}", part.name, value.unwrap_or_default())),
            };
            let words = format!("the {noun} `{rule}` at {}", self.at(&part.spot));
            Decider {
                path: self.file_of(id).path.to_string_lossy().into_owned(),
                line: self.config.line(&part.spot),
                rule,
                words,
            }
        };
        let is_gate = |name: &str| {
            ["pretool", "beforetool", "permission"].iter().any(|event| super::spelling::plain(name).starts_with(event))
        };
        let hooks = self.parts().filter(|(id, part)| {
            part.mechanism == Mechanism::Hooks && is_gate(&part.name) && full.seen.was_started(*id)
        });
        let hooks = Some(short_list(hooks.map(|(id, _)| self.named(id)))).filter(|hooks| !hooks.is_empty());
        let mode =
            self.parts().find(|(id, _)| self.is_judged_mode(*id) && result == StepResult::Asked && deciders.is_empty());
        let is_loaded =
            |server: &String| self.parts().any(|(id, part)| part.name == *server && full.seen.was_started(id));
        let is_missing = matches!(&action, Action::Call(server) if !is_loaded(server));
        let caveats = [
            matches!(other, Some(Err(Unknown))).then(|| {
                "Another setting of yours may decide it all the same: without your settings, we got no answer."
                    .to_owned()
            }),
            is_missing.then(|| "The client does not start that server, and --all says why.".to_owned()),
            hooks.map(|hooks| format!("Your own code in {hooks} runs first, and may decide otherwise.")),
            mode.map(|(id, _)| format!("Where {} counts, a model decides in your place.", self.named(id))),
        ];
        let caveat = caveats.into_iter().flatten().reduce(|first, second| format!("{first} {second}"));
        Ok(Answered { name, result, decided_by: deciders.into_iter().map(decider).collect(), caveat })
    }
}
