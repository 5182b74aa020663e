//! The changes that could make a part take effect. Each is only a guess until the client has been tried on it. Pure.

mod moves;
mod promotions;
mod switches;

use serde_json::Value;

pub use self::switches::is_switch;
use super::copy::{Edit, FileFault, Part, PartId, PartKind, Standing, marker};
use super::experiment::{Experiment, Purpose};
use super::question::Question;
use super::seen::Seen;
use super::subject::{Subject, short_list};
use crate::base::sandbox_paths::TreePath;
use crate::layout::Content;
use crate::spec::Mechanism;

/// A client may leave descriptions out once it has at least this many.
const CROWD: usize = 10;

/// What was in the way, if the remedy works.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    /// A setting turns it off, as someone intended.
    Switch,
    /// It only applies at times, as someone intended.
    Condition,
    /// Another entry of its file takes it down.
    Neighbour,
    /// The user has not approved it.
    Unapproved,
    /// The client is started in another folder.
    StartFolder,
    /// How its file is saved.
    Saved,
    Place,
    /// How it is written.
    Spelling,
}

#[derive(Debug, Clone)]
pub struct Remedy {
    pub cause: Cause,
    pub edits: Vec<Edit>,
    pub cwd: Option<TreePath>,
    pub purpose: Option<Purpose>,
    pub args: Vec<String>,
    /// The cause, as a clause that could follow "because".
    pub why: String,
    pub fix: String,
}

impl Remedy {
    pub fn new(cause: Cause, edits: impl IntoIterator<Item = Edit>, why: String, fix: String) -> Self {
        Self { cause, edits: edits.into_iter().collect(), cwd: None, purpose: None, args: Vec::new(), why, fix }
    }

    pub fn applied_to(&self, experiment: &Experiment) -> Experiment {
        let mut experiment = experiment.with(self.edits.clone());
        experiment.frame.cwd = self.cwd.clone().unwrap_or(experiment.frame.cwd);
        experiment.frame.purpose = self.purpose.clone().unwrap_or(experiment.frame.purpose);
        experiment.frame.args.extend(self.args.iter().cloned());
        experiment
    }
}

impl Subject<'_> {
    /// Saving the file without its quirks.
    pub fn resaved(&self, file: usize) -> Option<Remedy> {
        let (path, quirks) = (self.path(file), &self.config.files[file].quirks);
        // Windows line endings are seldom the cause, so they are only named where there is nothing else.
        let quirks = Vec::from_iter(quirks.iter().filter(|(name, _)| quirks.len() == 1 || !name.contains("CRLF")));
        let names = short_list(quirks.iter().map(|(name, _)| (*name).to_owned()));
        let (_, line) =
            quirks.first().filter(|_| !matches!(self.config.files[file].fault, Some(FileFault::Syntax { .. })))?;
        let fix = match names.as_str() {
            "no content" => format!("delete {path}, or write {{}} in it"),
            _ if names.contains("does not parse") => {
                format!("in the front matter of {path}, give each key once, with its value in quotes")
            }
            _ if names.contains("UTF") => format!("save {path} as UTF-8"),
            _ => format!("save {path} without {names}"),
        };
        Some(Remedy::new(Cause::Saved, [Edit::Resave(file)], format!("{path}:{line} has {names}"), fix))
    }

    /// Whether a part is in a file that people expect every client to read, and this client has nothing in its place.
    fn is_missed(&self, id: PartId, seen: &Seen) -> bool {
        let (part, file) = (self.part(id), self.file_of(id));
        let stands_in = |(other, twin): (PartId, &Part)| {
            twin.mechanism == part.mechanism
                && match part.mechanism {
                    Mechanism::Mcp => twin.name == part.name && self.is_own(twin.spot.file),
                    _ => self.file_of(other).folder == file.folder && seen.was_sent(other),
                }
        };
        file.standing == Standing::Shared && part.marked && !self.is_below(file) && !self.parts().any(stands_in)
    }

    /// Other ways to write a part. One bad server can take a whole file down, so each is tried with the others away.
    fn rewritings(&self, id: PartId) -> Vec<Remedy> {
        let spot = &self.part(id).spot;
        let is_neighbour = |other: &&Part| {
            [other, self.part(id)].iter().all(|part| part.mechanism.is_server())
                && other.spot.file == spot.file
                && other.spot != *spot
        };
        let alone =
            Vec::from_iter(self.config.parts.iter().filter(is_neighbour).map(|other| Edit::Remove(other.spot.clone())));
        let why = format!("another server in {} is invalid", self.path(spot.file));
        let unchanged = (!alone.is_empty()).then(|| Remedy::new(Cause::Neighbour, [], why, String::new()));
        let all = unchanged.into_iter().chain(self.repairs(id, spot, ""));
        all.map(|remedy| Remedy { edits: [alone.clone(), remedy.edits].concat(), ..remedy }).collect()
    }

    /// The remedies for a part that does not show even with no rival. `seen` is that launch. Causes that are no mistake
    /// come first, so that they cannot pass for one.
    pub fn remedies(&self, question: &Question, seen: &Seen) -> Vec<Remedy> {
        let (id, part, file) = (question.part, self.part(question.part), self.file_of(question.part));
        if let Standing::Plugin(plugin) = &file.standing {
            return if part.marked { self.plugin_repairs(plugin) } else { Vec::new() };
        }
        // A file such as `mcp.json` may be another program's, and repeat a server that this client has.
        let is_in_own_file = |(other, twin): (PartId, &Part)| {
            (twin.mechanism, &twin.name) == (Mechanism::Mcp, &part.name)
                && self.file_of(other).standing == Standing::Own
        };
        let is_repeat = matches!(file.standing, Standing::NearMiss(_))
            && part.mechanism.is_server()
            && self.parts().any(is_in_own_file);
        if !self.is_own(part.spot.file) || part.withheld.is_some() || is_repeat {
            return if self.is_missed(id, seen) { self.moves(id, &part.spot) } else { Vec::new() };
        }
        if let PartKind::Text { importer: Some(importer), .. } = part.kind
            && let Some(place) = self.file_of(importer).place.clone().filter(|_| seen.was_sent(importer))
            && part.mechanism == Mechanism::Instructions
        {
            let (text, from) = (Content::Text(format!("\n{}\n", marker(id))), self.path(self.part(importer).spot.file));
            let why = format!("{} does not follow its import in {from}", self.client.name);
            let copied =
                Remedy::new(Cause::Place, [Edit::Merge(place, text)], why, format!("copy its text into {from}"));
            return self.switches(id).into_iter().chain([copied]).collect();
        }
        let (is_opened, mut remedies) = (self.was_opened(id, &question.experiment, seen), Vec::new());
        let crowd = self.parts().filter(|(other, text)| text.mechanism.traits().has_body && seen.was_sent(*other));
        let crowd = Vec::from_iter(crowd.map(|(_, text)| Edit::Remove(text.spot.clone())));
        if part.mechanism.traits().has_body && is_opened && crowd.len() >= CROWD {
            let why = "with so many others, the model is not given its description".into();
            remedies.push(Remedy::new(Cause::Condition, crowd, why, String::new()));
        }
        remedies.extend(self.switches(id));
        let field = |key: &str| self.config.value(&part.spot.child(key)).and_then(Value::as_bool);
        if field("enabled") == Some(false) || field("disabled") == Some(true) {
            return remedies;
        }
        remedies.extend(if is_opened { Vec::from_iter(self.resaved(part.spot.file)) } else { self.ways_in(id) });

        let mut edited = Vec::new();
        let approval = self.client.explain.assumes.get(&part.mechanism).map_or(&[][..], |assumed| &assumed.args);
        let approval =
            Vec::from_iter(approval.iter().filter(|arg| !question.experiment.frame.args.contains(arg)).cloned());
        if !approval.is_empty() {
            let fix = format!("start {} in a terminal, and approve it", self.client.name);
            edited.push(Remedy::new(Cause::Unapproved, [], "you have not approved it as it is now".into(), fix));
        }
        edited.extend(if is_opened { self.rewritings(id) } else { Vec::new() });
        // A rule or hook in a file of the client's that is opened is where it belongs.
        let is_in_place = is_opened
            && file.standing == Standing::Own
            && matches!(part.kind, PartKind::Rule { .. } | PartKind::Hook { .. });
        if !is_in_place && !self.is_below(file) && !matches!(part.kind, PartKind::Text { importer: Some(_), .. }) {
            let whole = if let PartKind::Hook { event: Some(event), .. } = &part.kind { event } else { &part.spot };
            edited.extend(self.moves(id, whole));
        }
        let can_call = self.client.mechanisms.get(&part.mechanism).is_some_and(|support| support.invoke.is_some());
        if part.mechanism.traits().typed_as_slash && can_call && is_opened {
            let why = "the model is not told of it, and it works when you call it".into();
            let purpose = Some(Purpose::Invoke(part.mechanism, part.name.clone()));
            edited.push(Remedy { purpose, ..Remedy::new(Cause::Condition, [], why, String::new()) });
        }
        // An approval holds for a definition as it is, so an edited definition needs ours.
        remedies
            .into_iter()
            .chain(edited.into_iter().map(|remedy| Remedy { args: approval.clone(), ..remedy }))
            .collect()
    }
}
