//! All that was found for one client, in the user's own terms. Pure.

use indexmap::IndexMap;
use semver::Version;
use serde::Serialize;

use super::analysis::{Analysis, Status};
use super::attempt::Answered;
use super::copy::{FileFault, Part, PartId, PartKind, Standing};
use super::problems::Problem;
use super::remedy::is_switch;
use super::subject::{Subject, short_list};
use crate::spec::Mechanism;
use crate::spec::scenario::Kind;

pub struct Report {
    pub client: String,
    pub title: String,
    pub version: Version,
    /// The whole config was examined, and not only the attempts.
    pub is_whole: bool,
    pub problems: Vec<Problem>,
    pub items: Vec<Item>,
    pub attempts: Vec<Answered>,
    pub notes: Vec<(Note, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Note {
    Terminal,
    Warning,
    NotExamined,
    Inconclusive,
}

/// One name, with each place that defines it.
pub struct Item {
    pub mechanism: Mechanism,
    pub name: String,
    pub sources: Vec<Source>,
    /// Each variable or header whose value comes from another file, with that file.
    pub credentials: Vec<(String, String)>,
}

#[derive(Serialize)]
pub struct Source {
    pub path: String,
    pub key: String,
    pub line: usize,
    pub status: Status,
    pub because: Option<String>,
    pub decision: Option<Kind>,
    pub command: Option<String>,
    /// The short `file:line`.
    #[serde(skip)]
    pub at: String,
    /// It is meant for another client, and this client takes nothing from it.
    #[serde(skip)]
    pub is_foreign: bool,
    /// A server's command line or address.
    #[serde(skip)]
    pub target: Vec<String>,
}

impl Item {
    pub fn winner(&self) -> Option<&Source> {
        self.sources.iter().find(|source| source.status == Status::Effective)
    }
}

impl Subject<'_> {
    fn source(&self, id: PartId, analysis: &Analysis) -> Source {
        let (part, file, finding) = (self.part(id), self.file_of(id), &analysis.findings[id]);
        let (mut decision, mut target, mut command) = (None, Vec::new(), None);
        match &part.kind {
            PartKind::Rule { decision: own, .. } => decision = *own,
            PartKind::Server { target: own, .. } => (target, command) = (own.clone(), Some(own.join(" "))),
            PartKind::Program { command: own } => command = Some(own.clone()),
            _ => {}
        }
        let with_flags = (!file.args.is_empty() && finding.status <= Status::Read)
            .then(|| format!("with {}", self.config.show(&file.args.join(" "))));
        let is_assumed = analysis.frame.trusted && finding.status == Status::Effective && file.folder.is_some();
        let assumed = self
            .client
            .explain
            .assumes
            .get(&part.mechanism)
            .filter(|assumed| is_assumed || assumed.args.is_empty() && finding.status == Status::Effective);
        Source {
            path: file.path.to_string_lossy().into_owned(),
            key: self.key(&part.spot),
            line: self.config.line(&part.spot),
            status: finding.status,
            because: with_flags.or(finding.because.clone()).or(assumed.map(|assumed| assumed.note.clone())),
            decision,
            command: command.filter(|command| !command.is_empty()),
            at: self.at(&part.spot),
            is_foreign: matches!(file.standing, Standing::Foreign | Standing::Shared)
                && finding.status >= Status::Ignored
                && finding.remedy.is_none(),
            target,
        }
    }

    pub fn items(&self, analysis: &Analysis) -> Vec<Item> {
        let mut sources = Vec::from_iter(self.parts().map(|(id, _)| self.source(id, analysis)));
        let mut credentials = IndexMap::<PartId, Vec<(String, String)>>::new();
        for (server, name, from) in analysis.start.records.iter().flat_map(|record| self.credentials(record)) {
            let credential = (name, sources[from].path.clone());
            if from != server && !credentials.entry(server).or_default().contains(&credential) {
                credentials[&server].push(credential);
            }
        }
        for record in &analysis.start.records {
            let servers = self.servers_in(&record.to_json());
            let Some((&server, others)) = servers.split_first() else { continue };
            for other in others.iter().copied().filter(|&other| self.part(other).name == self.part(server).name) {
                (sources[other].status, sources[other].because) =
                    (Status::Merged, Some(format!("merged into {}", self.named(server))));
            }
        }
        let mut items = IndexMap::<(Mechanism, String), Item>::new();
        let mut add = |mechanism, name: String, source, credentials: Vec<_>| {
            let new = || Item { mechanism, name: name.clone(), sources: Vec::new(), credentials: Vec::new() };
            let item = items.entry((mechanism, name.clone())).or_insert_with(new);
            item.sources.push(source);
            item.credentials.extend(credentials);
        };
        // A client's own records, and a plugin's, are listed as whole files.
        let is_listed = |id: PartId| match (&self.file_of(id).standing, self.part(id)) {
            (Standing::Plugin(_), Part { kind: PartKind::Setting, .. }) => false,
            (Standing::State, Part { kind: PartKind::Setting, name, .. }) => {
                is_switch(name) || name.starts_with("env.")
            }
            _ => true,
        };
        for ((id, part), source) in self.parts().zip(sources).filter(|((id, _), _)| is_listed(*id)) {
            add(part.mechanism, part.name.clone(), source, credentials.shift_remove(&id).unwrap_or_default());
        }
        // A file that defines nothing is accounted for too.
        let with_parts = std::collections::BTreeSet::from_iter(
            self.parts().filter(|(id, _)| is_listed(*id)).map(|(_, part)| part.spot.file),
        );
        for (index, file) in self.config.files.iter().enumerate().filter(|(index, _)| !with_parts.contains(index)) {
            let is_twin =
                |id: &PartId| file.target.is_some() && self.file_of(*id).target == file.target && is_listed(*id);
            let opened = analysis.start.opened.as_ref().zip(file.target.as_ref());
            let (status, because) = match (&file.fault, (0..self.config.parts.len()).find(is_twin)) {
                (Some(FileFault::BrokenLink), _) => (Status::Ignored, "it is a link that leads nowhere".into()),
                (Some(FileFault::Unreadable(cause)), _) => (Status::NotExamined, cause.clone()),
                (Some(FileFault::Syntax { line, .. }), _) => {
                    (Status::NotExamined, format!("it has a syntax error at line {line}"))
                }
                (None, Some(twin)) => (
                    analysis.findings[twin].status,
                    format!("it is the same file as {}", self.path(self.part(twin).spot.file)),
                ),
                _ if opened.is_some_and(|(opened, file)| opened.contains(file)) => {
                    (Status::Read, "it is opened, and defines nothing of its own".into())
                }
                _ => (Status::Ignored, "it is not opened, and defines nothing of its own".into()),
            };
            let (path, at, is_foreign) = (
                file.path.to_string_lossy().into_owned(),
                self.path(index),
                matches!(file.standing, Standing::Foreign | Standing::Shared),
            );
            let source = Source {
                path,
                key: String::new(),
                line: 1,
                status,
                because: Some(because),
                decision: None,
                command: None,
                at,
                is_foreign,
                target: Vec::new(),
            };
            add(file.mechanism, self.path(index), source, Vec::new());
        }
        let mut items = Vec::from_iter(items.into_values());
        items.iter_mut().for_each(|item| item.sources.sort_by_key(|source| source.status));
        items.sort_by_key(|item| item.mechanism);
        items
    }

    pub fn notes(&self, analysis: &Analysis) -> Vec<(Note, String)> {
        let terminal = analysis.terminal.iter().filter(|seen| !seen.halted).map(|seen| {
            let loads = |id: PartId| matches!(self.part(id).kind, PartKind::Server { .. } | PartKind::Text { .. });
            let only = |here: &super::seen::Seen, there: &super::seen::Seen| {
                short_list(
                    self.parts()
                        .filter(|(id, _)| {
                            loads(*id) && here.was_sent(*id) && !there.was_sent(*id) && !there.was_started(*id)
                        })
                        .map(|(id, _)| self.named(id)),
                )
            };
            match (&seen.dialog, only(seen, &analysis.start), only(&analysis.start, seen)) {
                (Some(dialog), ..) => format!("the client starts with a question about {dialog}"),
                (_, more, fewer) if more.is_empty() && fewer.is_empty() => {
                    "the same servers and texts load as in a headless run".into()
                }
                (_, more, fewer) if fewer.is_empty() => format!("the client also loads {more}"),
                (_, more, fewer) if more.is_empty() => format!("the client does not load {fewer}"),
                (_, more, fewer) => format!("the client also loads {more}, and does not load {fewer}"),
            }
        });
        let is_nobodys = |traced: &&super::complaints::Traced| {
            !traced.is_ours
                && traced
                    .spot
                    .as_ref()
                    .is_none_or(|spot| matches!(self.config.files[spot.file].standing, Standing::Plugin(_)))
        };
        let warnings =
            analysis.complaints.iter().filter(is_nobodys).map(|traced| self.quote(&traced.complaint.words()));
        let notes = terminal.map(|words| (Note::Terminal, words)).chain(warnings.map(|words| (Note::Warning, words)));
        notes.chain(self.config.unexamined.iter().map(|words| (Note::NotExamined, words.clone()))).collect()
    }
}
