//! The changes that could make a part take effect. Each is only a guess until the client has been tried on it. Pure.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::copy::{Edit, FileFault, Part, PartId, PartKind, Spot, Standing, marker};
use super::experiment::{Experiment, Purpose};
use super::question::Question;
use super::seen::Seen;
use super::subject::{Subject, is_inside, listed, nested};
use crate::base::sandbox_paths::TreePath;
use crate::base::template::Vars;
use crate::layout::Content;
use crate::spec::Mechanism;
use crate::spec::answer::StepResult;
use crate::spec::scenario::Kind;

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

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Whether a key is named as one that turns things on or off.
pub(super) fn is_switch(key: &str) -> bool {
    static SWITCH: LazyLock<Regex> =
        LazyLock::new(|| pattern("(?i)abled?|exclu|den(y|ied)|allow|only|override|trust(_level|Dialog)|file_?names?"));
    SWITCH.is_match(key)
}

/// The words by which a switch's key says that it is about a mechanism.
fn topic(mechanism: Mechanism) -> &'static [&'static str] {
    match mechanism {
        Mechanism::Mcp => &["mcp"],
        Mechanism::Hooks => &["hook"],
        Mechanism::Permissions => &["permissionrules"],
        Mechanism::Instructions | Mechanism::Rules => &["md", "context", "doc"],
        Mechanism::Skills | Mechanism::Commands => &["skill", "command"],
        Mechanism::Agents => &["agent"],
        Mechanism::Settings => &[],
    }
}

impl Subject<'_> {
    /// Saving the file without its quirks.
    pub fn resaved(&self, file: usize) -> Option<Remedy> {
        let (path, quirks) = (self.path(file), &self.config.files[file].quirks);
        // Windows line endings are seldom the cause, so they are only named where there is nothing else.
        let quirks = Vec::from_iter(quirks.iter().filter(|(name, _)| quirks.len() == 1 || !name.contains("CRLF")));
        let names = listed(quirks.iter().map(|(name, _)| (*name).to_owned()));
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

    /// Moving a part, or the value at a spot around it, to each of the client's own places.
    pub fn moves(&self, id: PartId, spot: &Spot) -> Vec<Remedy> {
        let (part, file, from) = (self.part(id), self.file_of(id), self.path(spot.file));
        let (client, folder) = (&self.client.name, file.folder.as_ref().unwrap_or(&self.root));
        let why = match part.kind {
            PartKind::Server { .. } | PartKind::Rule { .. } | PartKind::Hook { .. } => {
                format!("{client} takes no {}s from that file", part.mechanism.traits().noun)
            }
            _ => format!("{client} does not take it from there"),
        };
        let mut moves = Vec::new();
        if let Standing::NearMiss(meant) = &file.standing {
            let to = self.short(meant);
            // The right file may be there already, and must not be overwritten.
            let is_whole = spot.keys.is_empty() && !self.workspace.real(meant).exists();
            let moved = (
                vec![Edit::Move(spot.file, meant.clone())],
                format!("move {}{from} to {to}", if is_whole { "" } else { "the content of " }),
            );
            // A text does not become TOML by being renamed, nor the other way round.
            let is_other_format = spot.keys.is_empty() && from.ends_with(".toml") != to.ends_with(".toml");
            let rewritten = self.shape(part.mechanism, Kind::Text).filter(|_| is_other_format).map(|shape| {
                let vars = Vars::common().with("name", part.name.as_str()).with("description", marker(id).to_string());
                let content = vars.with("text", marker(id).label().to_string()).value(shape).into();
                (
                    vec![Edit::Remove(spot.clone()), Edit::Merge(meant.clone(), content)],
                    format!("write it as {to}, in that file's own format"),
                )
            });
            let (edits, fix) = rewritten.unwrap_or(moved);
            moves.push(Remedy::new(Cause::Place, edits, why.clone(), fix));
        }
        let mechanism = if self.is_mode(id) { Mechanism::Settings } else { part.mechanism };
        let stem = from.rsplit('/').next().and_then(|name| name.split('.').find(|piece| !piece.is_empty()));
        let name = stem.filter(|_| !mechanism.is_server() && !mechanism.traits().has_body).unwrap_or(&part.name);
        let places = self.nearer_scopes(id).iter().filter_map(|&scope| self.own_place(mechanism, scope, folder, name));
        for (place, at) in places.filter(|(place, _)| Some(place) != file.place.as_ref()) {
            let (to, verb) = (self.short(&place), if self.is_own(spot.file) { "move" } else { "add" });
            if spot.keys.is_empty() {
                let is_free = self.config.files.iter().all(|other| other.place.as_ref() != Some(&place));
                let is_same_kind = place.as_str().rsplit('.').next() == from.rsplit('.').next();
                let fix = if self.is_own(spot.file) && mechanism != Mechanism::Instructions {
                    format!("move {from} to {to}")
                } else {
                    format!("make {to} a copy of {from}, or a link to it")
                };
                let fits = is_free
                    && is_same_kind
                    && (place.root() != "home" || !self.is_in_repo(file) || is_inside(&place, &self.root));
                moves.extend(fits.then(|| Remedy::new(Cause::Place, [Edit::Move(spot.file, place)], why.clone(), fix)));
                continue;
            }
            let (keys, values) = match (&part.kind, self.config.value(spot)) {
                (PartKind::Server { .. }, Some(value)) if *spot == part.spot => {
                    (&at, vec![Some(value.clone()), self.usual_server(id)])
                }
                (_, value) => (&spot.keys, vec![value.cloned()]),
            };
            for (index, value) in values.into_iter().enumerate().filter_map(|(index, value)| Some((index, value?))) {
                let how = if index == 0 {
                    String::new()
                } else {
                    format!(", with the keys {}", super::repair::keys_of(&value))
                };
                let under = if keys == &spot.keys {
                    String::new()
                } else {
                    format!(" under `{}`", self.config.show(&keys[..keys.len() - 1].join(".")))
                };
                let reach =
                    if self.is_in_repo(file) && to.starts_with('~') { ", if you want it in every repo" } else { "" };
                let edits = [Edit::Remove(spot.clone()), Edit::Merge(place.clone(), nested(keys, value).into())];
                moves.push(Remedy::new(
                    Cause::Place,
                    edits,
                    why.clone(),
                    format!("{verb} it to {to}{under}{how}{reach}"),
                ));
            }
        }
        moves
    }

    /// Taking away each field or setting that could turn a part off, or limit it.
    fn switches(&self, id: PartId) -> Vec<Remedy> {
        const MAX_SWITCHES: usize = 6;
        static CONDITION: LazyLock<Regex> =
            LazyLock::new(|| pattern("^(paths|globs|applyTo|if|mode|hidden|disable-model-invocation)$"));
        let part = self.part(id);
        let without = |cause, spot: Spot, verb: &str| {
            let why = format!("`{}` at {} {verb}", self.key(&spot), self.at(&spot));
            Remedy::new(cause, [Edit::Remove(spot)], why, String::new())
        };
        let fields =
            self.config.value(&part.spot).and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys());
        let own = fields.filter_map(|key| match CONDITION.is_match(key) {
            true => Some(without(Cause::Condition, part.spot.child(key), "limits when it applies")),
            false => is_switch(key).then(|| without(Cause::Switch, part.spot.child(key), "turns it off")),
        });
        let names_it =
            |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == part.name);
        let others = self.parts().filter(|(other, switch)| {
            let (key, value) =
                (switch.name.to_lowercase(), self.config.value(&switch.spot).map(Value::to_string).unwrap_or_default());
            let is_on_topic = topic(part.mechanism).iter().any(|word| key.contains(word)) && is_switch(&key);
            *other != id
                && match switch.kind {
                    PartKind::Setting => {
                        is_on_topic
                            || part.mechanism != Mechanism::Settings && (names_it(&switch.name) || names_it(&value))
                    }
                    PartKind::Rule { .. } => part.mechanism.traits().has_body && names_it(&switch.name),
                    _ => !switch.marked && (switch.mechanism, &switch.name) == (part.mechanism, &part.name),
                }
        });
        let others = others.map(|(_, switch)| without(Cause::Switch, switch.spot.clone(), "turns it off"));
        // A skill's folder may hold settings of its own.
        let folder = self
            .file_of(id)
            .place
            .as_ref()
            .and_then(|place| place.ancestors().nth(1))
            .filter(|_| part.mechanism == Mechanism::Skills);
        let is_beside = |other: PartId| {
            self.file_of(other)
                .place
                .as_ref()
                .zip(folder.as_ref())
                .is_some_and(|(place, folder)| is_inside(place, folder))
        };
        let beside = self.parts().filter(|(other, switch)| {
            matches!(switch.kind, PartKind::Setting) && is_switch(&switch.name) && is_beside(*other)
        });
        let beside = beside.map(|(_, switch)| without(Cause::Condition, switch.spot.clone(), "limits when it applies"));
        own.chain(beside.chain(others).take(MAX_SWITCHES)).collect()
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

    /// The remedies for a file that the client never opens.
    fn ways_in(&self, id: PartId) -> Vec<Remedy> {
        let (file_id, file, client) = (self.part(id).spot.file, self.file_of(id), &self.client.name);
        let start_there =
            file.folder.clone().filter(|folder| *folder != self.cwd && !self.is_below(file)).map(|folder| {
                let shown = if folder == self.root { "the repository's root".into() } else { self.short(&folder) };
                let why = format!("{client} only reads that file when it is started in {shown}");
                Remedy {
                    cwd: Some(folder),
                    ..Remedy::new(Cause::StartFolder, [], why, format!("start {client} in {shown}"))
                }
            });
        let unlinked =
            file.place.clone().filter(|_| file.place != file.target && file.standing == Standing::Own).map(|place| {
                let (why, fix) = (
                    format!("{client} does not follow the link to it"),
                    format!("put the file itself at {}", self.path(file_id)),
                );
                Remedy::new(Cause::Place, [Edit::Move(file_id, place)], why, fix)
            });
        start_there.into_iter().chain(unlinked).collect()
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

    /// The ways to have a hidden instruction file read through a file with the winner's name, in its own folder.
    fn inclusions(&self, id: PartId, winner: PartId) -> Option<Vec<Remedy>> {
        let (folder, name) = self.file_of(id).place.as_ref()?.as_str().rsplit_once('/')?;
        let beside =
            TreePath::parse(&format!("{folder}/{}", self.file_of(winner).place.as_ref()?.as_str().rsplit('/').next()?))
                .ok()?;
        let (from, to) = (self.path(self.part(id).spot.file), self.short(&beside));
        let add = |text: String, fix| {
            Remedy::new(
                Cause::Place,
                [Edit::Merge(beside.clone(), Content::Text(format!("\n{text}\n")))],
                String::new(),
                fix,
            )
        };
        let import = self
            .client
            .explain
            .experiments
            .follows_imports
            .then(|| add(format!("@{name}"), format!("put the line `@{name}` in {to}")));
        Some(
            import
                .into_iter()
                .chain([add(marker(id).to_string(), format!("move the text of {from} to {to}"))])
                .collect(),
        )
    }

    /// The changes that could let a part win over those that hide it. None of them removes a deny rule.
    pub fn promotions(&self, id: PartId, by: &[PartId]) -> Vec<Remedy> {
        if self.part(id).mechanism == Mechanism::Instructions && self.is_own(self.part(id).spot.file) {
            return self.inclusions(id, by[0]).unwrap_or_default();
        }
        let is_deny =
            |&other: &PartId| matches!(self.part(other).kind, PartKind::Rule { decision: Some(Kind::Deny), .. });
        if self.asks_for(id).is_none_or(|asked| asked == StepResult::Ran) || by.iter().any(is_deny) {
            return Vec::new();
        }
        let (part, winners) = (self.part(id), listed(by.iter().map(|&other| self.named(other))));
        let remedy = |edits: Vec<Edit>, fix: String| Remedy::new(Cause::Spelling, edits, String::new(), fix);
        let (mut remedies, value) = (Vec::new(), self.config.value(&part.spot).cloned().unwrap_or_default());
        let (above, key) = (part.spot.above(part.spot.keys.len().saturating_sub(1)), part.spot.keys.last());
        if let Some((Value::Object(mut rules), key)) = self.config.value(&above).cloned().zip(key) {
            rules.shift_remove(key);
            rules.insert(key.clone(), value.clone());
            remedies.push(remedy(vec![Edit::Set(above, rules.into())], format!("put it after {winners}")));
        }
        if value["priority"].is_number() {
            let fix = format!("give it a higher `priority` than {winners}");
            remedies.push(remedy(vec![Edit::Set(part.spot.child("priority"), json!(999))], fix));
        }
        let removals = by.iter().map(|&other| Edit::Remove(self.part(other).spot.clone())).collect();
        remedies.into_iter().chain([remedy(removals, format!("remove {winners}"))]).collect()
    }
}
