//! What is likely a mistake, each with its place and its fix. Pure.

mod files;
mod ineffective;
mod overridden;
mod trust;

use serde::Serialize;

use super::analysis::{Analysis, Finding};
use super::copy::{FileFault, PartId, PartKind, Spot};
use super::subject::Subject;
use crate::base::text::one_line;
use crate::spec::answer::StepResult;

/// The worst comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum ProblemKind {
    RunsUntrusted,
    Credential,
    Rejected,
    Unreadable,
    Untrusted,
    Unapproved,
    Skipped,
    NeverRead,
    UnknownKey,
    TwoOwners,
    Shadowed,
    UnsetVariable,
    CutOff,
    MissingImport,
    DifferentCommands,
}

#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    /// The line that accepts it: its kind, its client and what it is about.
    pub id: String,
    pub message: String,
    pub fix: String,
    pub accepted: bool,
    pub path: Option<String>,
    pub line: Option<usize>,
    #[serde(skip)]
    pub kind: ProblemKind,
    /// A rule that should hold something back does not.
    #[serde(skip)]
    pub is_unprotected: bool,
    #[serde(skip)]
    pub about: Vec<PartId>,
    /// The hash of the real text of the rule or hook that its id names.
    #[serde(skip)]
    pub fingerprint: Option<String>,
}

impl Problem {
    pub fn new(kind: ProblemKind, subject: &str, message: String, fix: String) -> Self {
        let id = one_line(&format!("{kind} {subject}"));
        Self {
            id,
            message,
            fix,
            accepted: false,
            path: None,
            line: None,
            kind,
            is_unprotected: false,
            about: Vec::new(),
            fingerprint: None,
        }
    }

    /// Lower is worse.
    pub fn rank(&self) -> (bool, ProblemKind) {
        (self.kind > ProblemKind::Rejected && !self.is_unprotected, self.kind)
    }
}

struct ProblemList<'a> {
    subject: &'a Subject<'a>,
    analysis: &'a Analysis,
    found: Vec<Problem>,
}

impl ProblemList<'_> {
    /// If the id is taken, `detail` tells this problem from the earlier one.
    fn add(
        &mut self,
        kind: ProblemKind,
        (name, detail): (&str, &str),
        spot: Option<&Spot>,
        (message, fix): (String, String),
        about: Vec<PartId>,
    ) -> &mut Problem {
        let subject = self.subject;
        let mut problem = Problem::new(kind, &format!("{} {name}", subject.client.id), message, fix);
        let taken = |id: &str| self.found.iter().any(|other| other.id == id);
        let further = (2..).map(|count| format!("{} ({detail} {count})", problem.id));
        let mut ids = [problem.id.clone(), format!("{} ({detail})", problem.id)].into_iter().chain(further);
        problem.id = one_line(&ids.find(|id| !taken(id)).expect("the ids never end"));
        problem.path = spot.map(|spot| subject.config.files[spot.file].path.to_string_lossy().into_owned());
        problem.line = spot.map(|spot| match subject.config.files[spot.file].fault {
            Some(FileFault::Syntax { line, .. }) => line,
            _ => subject.config.line(spot),
        });
        problem.is_unprotected = about
            .iter()
            .take(if kind == ProblemKind::Shadowed { 1 } else { about.len() })
            .any(|&id| subject.asks_for(id).is_some_and(|asked| asked != StepResult::Ran));
        problem.fingerprint =
            about.first().filter(|&&id| name == self.identity(id)).and_then(|&id| subject.part(id).fingerprint.clone());
        self.found.push(Problem { about, ..problem });
        self.found.last_mut().expect("it was just added")
    }

    /// A part in an id. A name that leaves something out is followed by a hash of the real text.
    fn identity(&self, id: PartId) -> String {
        let part = self.subject.part(id);
        let hash = part.fingerprint.as_ref().filter(|_| part.name.contains('…'));
        format!("{} {}{}", part.mechanism, part.name, hash.map_or(String::new(), |hash| format!(" #{hash}")))
    }

    fn add_for(&mut self, kind: ProblemKind, id: PartId, words: (String, String), others: &[PartId]) -> &mut Problem {
        let spot = &self.subject.part(id).spot;
        self.add(kind, (&self.identity(id), &self.subject.path(spot.file)), Some(spot), words, [&[id], others].concat())
    }

    fn findings(&self) -> impl Iterator<Item = (PartId, &Finding)> + use<'_> {
        self.analysis.findings.iter().enumerate()
    }

    /// "The server `db` at .mcp.json:3".
    fn the(&self, id: PartId) -> String {
        let (subject, part) = (self.subject, self.subject.part(id));
        let noun = match &part.kind {
            PartKind::Rule { decision: Some(decision), .. } => format!("{decision} rule"),
            _ => part.mechanism.traits().noun.to_owned(),
        };
        format!("The {noun} {}", subject.named(id))
    }
}

impl Subject<'_> {
    pub fn problems(&self, analysis: &Analysis) -> Vec<Problem> {
        let mut list = ProblemList { subject: self, analysis, found: Vec::new() };
        list.complaints();
        list.faulty_files();
        list.trust();
        list.credentials();
        list.unknown_keys();
        list.remedies();
        list.repeated_keys();
        list.rules();
        list.owners();
        list.hidden_files();
        list.gaps();
        list.found.sort_by_key(Problem::rank);
        list.found
    }
}
