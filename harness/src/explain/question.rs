//! For each part of the config: the experiment that shows it, what counts as showing, and what could hide it. Pure.

use serde_json::Value;

use super::action::Action;
use super::copy::{Edit, PartId, PartKind, Spot, Standing, marker};
use super::experiment::{Experiment, Frame, Outcome, Purpose};
use super::sample::Tool;
use super::seen::Seen;
use super::subject::{Subject, is_inside};
use crate::base::sandbox_paths::TreePath;
use crate::base::template::Vars;
use crate::layout::Patch;
use crate::spec::Mechanism;
use crate::spec::answer::StepResult;
use crate::spec::client::ModeEffect;
use crate::spec::scenario::{Kind, Scope};

/// The judge tries pairs, so a part is tried against no more than this many others.
const MAX_RIVALS: usize = 6;

/// What shows that a part is in effect.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Proof {
    /// Its marker reaches the model, or its probe is started.
    Marker,
    /// The client reports its value as in effect.
    Report,
    /// The client opens its file. No more can be seen.
    Opened,
    /// The experiment's one step has this result.
    Step(StepResult),
}

#[derive(Debug, Clone)]
pub struct Question {
    pub part: PartId,
    pub proof: Proof,
    pub experiment: Experiment,
    /// The other parts that could hide it.
    pub rivals: Vec<PartId>,
}

fn file_name(path: &Option<TreePath>) -> Option<&str> {
    path.as_ref()?.as_str().rsplit('/').next()
}

/// Whether the client's report has a value. It may have turned a number into a text, or a path into a full one.
fn is_reported(value: &Value, reported: &Value) -> bool {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match (value, reported) {
        (Value::Array(items), Value::Array(all)) => {
            items.iter().all(|item| all.iter().any(|other| is_reported(item, other)))
        }
        (Value::Object(fields), _) => fields.iter().all(|(key, inner)| is_reported(inner, &reported[key])),
        (Value::String(path), Value::String(full)) if full.starts_with('/') => {
            full.ends_with(path.trim_start_matches(['.', '~']))
        }
        _ => text(value) == text(reported) || value.is_number() && value.as_f64() == reported.as_f64(),
    }
}

impl Subject<'_> {
    /// The two launches that show most of the config, and in which the client complains of it.
    pub fn starts(&self, frame: &Frame) -> [Experiment; 2] {
        // Clients run `ls` unasked, and its stub prints the variables that the config sets.
        let list = Some(Action::Run("ls -d .".into())).filter(|action| action.is_possible(self.client));
        let has_variables = self.parts().any(|(_, part)| part.marked && matches!(part.kind, PartKind::Setting));
        let settings = frame.experiment(Purpose::Settings, Vec::new());
        [
            frame.experiment(Purpose::Definitions, Vec::from_iter(list.filter(|_| has_variables))),
            settings.with(self.parts().flat_map(|(id, _)| self.mark_model(id)).flatten()),
        ]
    }

    /// For a part that chooses the model, the edits that make its marker the model's name.
    fn mark_model(&self, id: PartId) -> Option<Vec<Edit>> {
        let (part, file, support) =
            (self.part(id), self.file_of(id), self.client.mechanisms.get(&Mechanism::Settings)?);
        let vars = Vars::common().with("marker", marker(id).to_string());
        let mut shape = vars.value(support.shapes.get(&Kind::Model)?);
        let is_marked = |name: &Value| name.as_str().is_some_and(|name| name.contains(&marker(id).to_string()));
        let Some(place) = file.place.clone() else {
            let mut variables =
                support.places.iter().filter(|place| place.add.env.len() == 1).flat_map(|place| &place.add.env);
            let (_, template) = variables.find(|(name, _)| file.path.as_os_str() == format!("${name}").as_str())?;
            return Some(vec![Edit::Set(part.spot.clone(), vars.text(template).into())]);
        };
        // The report compares real values, and a marker is only needed where there is no report.
        if self.client.report.is_some() && part.withheld.is_none() || !matches!(part.kind, PartKind::Setting) {
            return None;
        }
        let (last, above) = part.spot.keys.split_last()?;
        let holder = above.iter().try_fold(&mut shape, |value, key| value.get_mut(key))?;
        let name = holder.as_object_mut()?.shift_remove(last).filter(is_marked)?;
        // The rest of the shape, and the files that go with it, tell the client of a model of that name.
        let further = Patch::of_extras(&support.places[0].add, &vars).ok()?.files;
        let rest = [(place, shape.into())].into_iter().chain(further).map(|(path, content)| Edit::Merge(path, content));
        Some([Edit::Set(part.spot.clone(), name)].into_iter().chain(rest).collect())
    }

    /// The steps in which a hook of any tool has its event.
    pub fn hook_actions(&self) -> Vec<Action> {
        let path = |name: &str| TreePath::parse(&format!("{}/{name}", self.cwd)).unwrap_or(self.cwd.clone());
        let (old, new) = (path("old.txt"), path("new.txt"));
        let usual = [Action::Run("make x".into()), Action::Read(old.clone()), Action::Edit(old), Action::Create(new)];
        let matchers = self.parts().filter_map(|(_, part)| match &part.kind {
            PartKind::Hook { matcher, .. } => self.config.value(matcher.as_ref()?)?.as_str(),
            _ => None,
        });
        let mut actions = Vec::from(usual);
        for word in matchers.flat_map(|matcher| matcher.split(['|', ','])).map(str::trim) {
            let of_server = self.server_tool(word).map(|(server, _)| Action::Call(server.into()));
            let fetch = word.to_lowercase().contains("fetch").then(|| Action::Fetch("https://example.com/".into()));
            actions.extend(of_server.or(fetch).filter(|action| !actions.contains(action)));
        }
        actions.retain(|action| action.is_possible(self.client));
        actions
    }

    fn others(&self, id: PartId, is_rival: impl Fn(PartId) -> bool) -> Vec<PartId> {
        (0..self.config.parts.len()).filter(|&other| other != id && is_rival(other)).take(MAX_RIVALS).collect()
    }

    fn namesakes(&self, id: PartId) -> Vec<PartId> {
        let key = |id| (self.part(id).mechanism, &self.part(id).name);
        let is_loaded =
            |other| self.file_of(other).args.is_empty() || self.file_of(other).args == self.file_of(id).args;
        let is_named_file = |id| matches!(self.part(id).kind, PartKind::Text { importer: Some(_), .. });
        self.others(id, |other| key(other) == key(id) && !is_named_file(other) && is_loaded(other))
    }

    /// The result that a rule asks for, as a headless run reports it.
    pub fn asks_for(&self, id: PartId) -> Option<StepResult> {
        let PartKind::Rule { decision, .. } = self.part(id).kind else { return None };
        Some(match decision? {
            Kind::Allow => StepResult::Ran,
            Kind::Ask if !self.client.tools.ask_is_refusal => StepResult::Asked,
            _ => StepResult::Refused,
        })
    }

    fn removals(&self, is_removed: impl Fn(PartId) -> bool) -> Vec<Edit> {
        self.parts().filter(|(id, _)| is_removed(*id)).map(|(_, part)| Edit::Remove(part.spot.clone())).collect()
    }

    /// A rule is tried in the default mode, against the rules that ask for something else.
    fn rule_question(&self, id: PartId, frame: &Frame) -> Result<Question, String> {
        let (action, hints) = (self.sample(id)?, &self.client.explain.experiments);
        let PartKind::Rule { decision, agent, .. } = self.part(id).kind else { return Err(String::new()) };
        let is_rival = |other| {
            matches!(self.part(other).kind, PartKind::Rule { decision: theirs, agent: owner, .. }
                if theirs != decision && (agent.is_none() || owner.is_none() || owner == agent))
                && self.may_cover(other, &action)
        };
        let rivals = self.others(id, is_rival);
        let mut experiment =
            frame.experiment(Purpose::Rules, vec![action]).with(self.removals(|other| self.is_mode(other)));
        // Such a client reports its default, a question, as a refusal. A deny rule then needs something to hold back.
        if self.client.tools.ask_is_refusal && decision == Some(Kind::Deny) {
            experiment.frame.args.extend(hints.allow_all.iter().cloned());
        }
        if let Some(agent) = agent.map(|agent| self.part(agent)) {
            if hints.as_agent.is_empty()
                || self.config.value(&agent.spot.child("mode")).is_some_and(|mode| mode == "subagent")
            {
                return Err("it only holds inside a subagent".into());
            }
            experiment.frame.args.extend(Vars::common().with("name", agent.name.as_str()).words(&hints.as_agent));
        }
        Ok(Question { part: id, proof: Proof::Step(self.asks_for(id).ok_or("")?), experiment, rivals })
    }

    /// A mode is tried as a rule is, since a client may report a mode that it does not keep.
    fn mode_question(&self, id: PartId, frame: &Frame) -> Option<Question> {
        let part = self.part(id);
        let effects = self.client.explain.experiments.modes.get(&part.name)?;
        let (action, result) = match effects.get(self.config.value(&part.spot)?.as_str()?)? {
            ModeEffect::Run(result) => (Action::Run("deploy x".into()), *result),
            ModeEffect::Edit(result) => {
                (Action::Create(TreePath::parse(&format!("{}/new.txt", self.cwd)).ok()?), *result)
            }
        };
        let rules = self.removals(|other| self.may_cover(other, &action));
        let rivals = self.namesakes(id).into_iter().filter(|&other| !self.is_judged_mode(other)).collect();
        let experiment = frame.experiment(Purpose::Rules, vec![action]).with(rules);
        Some(Question { part: id, proof: Proof::Step(result), experiment, rivals })
    }

    /// `start` is what the launch for definitions showed. The error finishes "Not examined: …".
    pub fn question(
        &self,
        id: PartId,
        frame: &Frame,
        starts: &[Experiment; 2],
        start: &Seen,
    ) -> Result<Question, String> {
        let (part, file, [definitions, settings]) = (self.part(id), self.file_of(id), starts);
        let ask = |proof, experiment: &Experiment, rivals| Question {
            part: id,
            proof,
            experiment: experiment.clone(),
            rivals,
        };
        // A report is made without the arguments that a profile needs.
        let is_reported = self.client.report.is_some()
            && file.args.is_empty()
            && file.mechanism == Mechanism::Settings
            && file.place.is_some()
            && file_name(&file.place) != Some(".env")
            && file.standing != Standing::State;
        let mode = self.mode_question(id, frame);
        let mut question = match &part.kind {
            _ if self.mark_model(id).is_some() => {
                ask(Proof::Marker, settings, self.others(id, |other| self.mark_model(other).is_some()))
            }
            _ if part.withheld.is_some() => return Err(part.withheld.clone().unwrap_or_default()),
            PartKind::Rule { tool, .. } => {
                let server = self.server_tool(tool).filter(|_| Tool::named(tool).is_none()).map(|(server, _)| server);
                let is_loaded =
                    |server: &str| self.parts().any(|(other, part)| part.name == server && start.was_started(other));
                if server.is_some_and(|server| !is_loaded(server)) {
                    return Err("its server is not loaded".into());
                }
                self.rule_question(id, frame)?
            }
            PartKind::Hook { .. } if part.marked => {
                let mut experiment = frame.experiment(Purpose::Hooks, self.hook_actions());
                experiment.frame.args.extend(self.client.explain.experiments.allow_all.iter().cloned());
                ask(Proof::Marker, if start.was_started(id) { definitions } else { &experiment }, Vec::new())
            }
            PartKind::Server { .. } if part.marked => ask(Proof::Marker, definitions, self.namesakes(id)),
            // The entry that names this file is what the model is told of.
            PartKind::Text { importer: Some(_), .. } if part.mechanism.traits().has_body => {
                ask(Proof::Opened, definitions, Vec::new())
            }
            PartKind::Text { .. } if part.marked && file.standing != Standing::State => {
                self.text_question(id, frame, definitions, start)
            }
            _ if mode.is_some() => mode.ok_or("")?,
            _ if is_reported => ask(Proof::Report, settings, self.namesakes(id)),
            _ if [id].iter().chain(&self.namesakes(id)).any(|&one| start.was_sent(one) || start.was_started(one)) => {
                ask(Proof::Marker, definitions, self.namesakes(id))
            }
            _ => {
                // Of several files of one name, such as `.env`, a client may open only the first.
                let is_first_of_twin = |other: PartId| {
                    let (spot, twin) = (&self.part(other).spot, self.file_of(other));
                    let is_first = other == 0 || self.part(other - 1).spot.file != spot.file;
                    is_first && spot.file != part.spot.file && file_name(&twin.place) == file_name(&file.place)
                };
                ask(Proof::Opened, definitions, self.others(id, is_first_of_twin))
            }
        };
        question.experiment.frame.args.extend(file.args.iter().cloned());
        let entrants = [id].into_iter().chain(question.rivals.clone());
        question.experiment =
            question.experiment.watching(entrants.map(|entrant| self.entrant_spot(question.proof, entrant)));
        Ok(question)
    }

    fn text_question(&self, id: PartId, frame: &Frame, definitions: &Experiment, start: &Seen) -> Question {
        let (part, file) = (self.part(id), self.file_of(id));
        let mut question =
            Question { part: id, proof: Proof::Marker, experiment: definitions.clone(), rivals: self.namesakes(id) };
        let of_mechanism = || self.parts().filter(|(_, other)| other.mechanism == part.mechanism);
        match part.mechanism {
            Mechanism::Instructions => {
                // A file of another name can hide it, from its own folder or from above.
                question.rivals = self.others(id, |other| {
                    let theirs = self.file_of(other);
                    let is_above = match (&file.folder, &theirs.folder) {
                        (Some(own), Some(above)) => is_inside(own, above),
                        (own, theirs) => own == theirs,
                    };
                    matches!(self.part(other).kind, PartKind::Text { importer: None, .. })
                        && self.part(other).mechanism == part.mechanism
                        && file_name(&theirs.place) != file_name(&file.place)
                        && is_above
                        && (start.was_sent(other) || self.is_below(theirs))
                });
                let beside = file.folder.as_ref().filter(|_| self.is_below(file) && !start.was_sent(id));
                let read = beside.and_then(|folder| TreePath::parse(&format!("{folder}/x.txt")).ok()).map(Action::Read);
                if let Some(read) = read.filter(|read| read.is_possible(self.client)) {
                    question.experiment = frame.experiment(Purpose::Below, vec![read]);
                }
            }
            // This client does not tell the model of its commands, so a command has to be called. One call makes the
            // client open them all, and only a name that is defined twice gets a call of its own.
            Mechanism::Commands
                if self.is_own(part.spot.file) && !of_mechanism().any(|(other, _)| start.was_sent(other)) =>
            {
                let first =
                    of_mechanism().find(|(_, other)| self.is_own(other.spot.file)).map_or(part, |(_, first)| first);
                let called = if question.rivals.is_empty() { &first.name } else { &part.name };
                question.proof = if *called == part.name { Proof::Marker } else { Proof::Opened };
                question.experiment = frame.experiment(Purpose::Invoke(part.mechanism, called.clone()), Vec::new());
            }
            _ => {}
        }
        question
    }

    /// What is taken away to see whether a part matters.
    pub fn entrant_spot(&self, proof: Proof, id: PartId) -> Spot {
        let spot = &self.part(id).spot;
        if proof == Proof::Opened { spot.above(0) } else { spot.clone() }
    }

    /// Whether the client opened a part's file, or the place to which the experiment has moved the part.
    pub fn was_opened(&self, id: PartId, experiment: &Experiment, seen: &Seen) -> bool {
        let (Some(opened), Some(target)) = (&seen.opened, &self.file_of(id).target) else { return true };
        let is_moved = |edit: &Edit| match edit {
            Edit::Move(file, to) => *file == self.part(id).spot.file && opened.contains(to),
            Edit::Merge(to, _) => {
                experiment.edits.contains(&Edit::Remove(self.part(id).spot.clone())) && opened.contains(to)
            }
            _ => false,
        };
        opened.contains(target) || experiment.edits.iter().any(is_moved)
    }

    /// Whether a part, which is the question's own or a rival, is seen to be in effect.
    pub fn shows(&self, question: &Question, id: PartId, experiment: &Experiment, outcome: &Outcome) -> bool {
        let (part, seen) = (self.part(id), &*outcome.seen);
        !seen.halted
            && match question.proof {
                // A server whose tools are filtered out has still won, unless another of its name is offered.
                Proof::Marker => {
                    let entrants = || question.rivals.iter().chain([&question.part]);
                    seen.was_sent(id) || seen.was_started(id) && !entrants().any(|&other| seen.was_sent(other))
                }
                Proof::Report => {
                    let both = self.config.value(&part.spot).zip(seen.reported(&part.spot.keys));
                    both.is_some_and(|(value, reported)| is_reported(value, reported))
                        && self.was_opened(id, experiment, seen)
                }
                Proof::Opened => self.was_opened(id, experiment, seen),
                Proof::Step(result) => outcome.steps == [Some(result)] && self.was_opened(id, experiment, seen),
            }
    }

    /// The scopes to which a part could be moved, nearest first.
    pub fn nearer_scopes(&self, id: PartId) -> &'static [Scope] {
        if self.is_in_repo(self.file_of(id)) { &[Scope::Project, Scope::Local, Scope::User] } else { &[Scope::User] }
    }
}
