//! What is likely a mistake, each with its place and its fix. Pure.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde::Serialize;

use super::analysis::{Analysis, Finding, Status};
use super::copy::{FileFault, PartId, PartKind, Spot, Standing, marker};
use super::remedy::{Cause, Remedy};
use super::subject::{Subject, listed};
use crate::base::text::one_line;
use crate::spec::Mechanism;
use crate::spec::answer::StepResult;

/// An instruction file in such a folder is shipped, tested or translated there, and is not meant to be read there.
static SPECIMEN: LazyLock<Regex> = LazyLock::new(|| {
    let folders = "assets|examples|(__)?fixtures(__)?|samples|templates?|testdata|vendor";
    Regex::new(&format!("(^|/)({folders}|(docs|i18n|locales)/[a-z]{{2}}([-_][A-Za-z]+)?)/")).expect("a valid pattern")
});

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

struct Finder<'a> {
    subject: &'a Subject<'a>,
    analysis: &'a Analysis,
    found: Vec<Problem>,
}

fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    String::from_iter(letters.next().into_iter().flat_map(char::to_uppercase).chain(letters))
}

impl Finder<'_> {
    /// If the id is taken, `detail` tells this problem from the earlier one.
    fn add(
        &mut self,
        kind: ProblemKind,
        (name, detail): (&str, &str),
        spot: Option<&Spot>,
        (message, fix): (String, String),
        about: Vec<PartId>,
    ) {
        let subject = self.subject;
        let mut problem = Problem::new(kind, &format!("{} {name}", subject.client.id), message, fix);
        let taken = |id: &str| self.found.iter().any(|other| other.id == id);
        let further = (2..).map(|count| format!("{} ({detail} {count})", problem.id));
        let mut ids = [problem.id.clone(), format!("{} ({detail})", problem.id)].into_iter().chain(further);
        problem.id = one_line(&ids.find(|id| !taken(id)).expect("the ids never end"));
        problem.path = spot.map(|spot| subject.config.files[spot.file].path.to_string_lossy().into_owned());
        problem.line = spot.map(|spot| subject.config.line(spot));
        problem.is_unprotected = about
            .iter()
            .take(if kind == ProblemKind::Shadowed { 1 } else { about.len() })
            .any(|&id| subject.asks_for(id).is_some_and(|asked| asked != StepResult::Ran));
        problem.fingerprint =
            about.first().filter(|&&id| name == self.identity(id)).and_then(|&id| subject.part(id).fingerprint.clone());
        self.found.push(Problem { about, ..problem });
    }

    /// A part in an id. A name that leaves something out is followed by a hash of the real text.
    fn identity(&self, id: PartId) -> String {
        let part = self.subject.part(id);
        let hash = part.fingerprint.as_ref().filter(|_| part.name.contains('…'));
        format!("{} {}{}", part.mechanism, part.name, hash.map_or(String::new(), |hash| format!(" #{hash}")))
    }

    fn add_for(&mut self, kind: ProblemKind, id: PartId, words: (String, String), others: &[PartId]) {
        let spot = &self.subject.part(id).spot;
        self.add(
            kind,
            (&self.identity(id), &self.subject.path(spot.file)),
            Some(spot),
            words,
            [&[id], others].concat(),
        );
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

    fn complaints(&mut self) {
        let (subject, client) = (self.subject, &self.subject.client.name);
        for traced in self.analysis.complaints.iter().filter(|traced| !traced.is_ours) {
            let Some(spot) = traced
                .spot
                .as_ref()
                .filter(|spot| !matches!(subject.config.files[spot.file].standing, Standing::Plugin(_)))
            else {
                continue;
            };
            let (file, path, parts) =
                (&subject.config.files[spot.file], subject.path(spot.file), subject.parts_at(spot));
            let words = console::truncate_str(
                &subject.quote(traced.complaint.words().trim_start_matches("warning: ")),
                420,
                "…",
            )
            .into_owned();
            let (what, detail, own_fix) = match (&file.fault, &traced.remedy, &parts[..]) {
                (Some(FileFault::Syntax { line, .. }), ..) => (
                    format!("the syntax error at line {line} of {path}"),
                    "malformed".into(),
                    format!("correct {path}:{line}"),
                ),
                (_, Some(Remedy { cause: Cause::Saved, why, .. }), _) => {
                    (format!("how the file is saved ({why})"), "saved".into(), String::new())
                }
                (_, _, [id]) if subject.part(*id).spot == *spot => {
                    (subject.named(*id), subject.part(*id).name.clone(), String::new())
                }
                _ if spot.keys.is_empty() => (path.clone(), "file".into(), String::new()),
                _ => (format!("`{}` at {}", subject.key(spot), subject.at(spot)), subject.key(spot), String::new()),
            };
            let usual = Some(own_fix)
                .filter(|fix| !fix.is_empty())
                .unwrap_or(format!("correct {} as the message says", subject.at(spot)));
            let does = if traced.complaint.fatal { "refuses to start because of" } else { "complains of" };
            let words = (
                format!("{client} {does} {what}. It says: {words}"),
                traced.remedy.as_ref().map_or(usual, |remedy| remedy.fix.clone()),
            );
            match parts[..] {
                [id] if !traced.complaint.fatal && subject.part(id).spot.holds(spot) && file.fault.is_none() => {
                    self.add(ProblemKind::Skipped, (&self.identity(id), &detail), Some(spot), words, parts)
                }
                _ => self.add(ProblemKind::Rejected, (&path, &detail), Some(spot), words, parts),
            }
            if let (Some(FileFault::Syntax { line, .. }), Some(problem)) = (&file.fault, self.found.last_mut()) {
                problem.line = Some(*line);
            }
        }
    }

    fn faulty_files(&mut self) {
        let subject = self.subject;
        for (index, file) in subject.config.files.iter().enumerate().filter(|(index, _)| subject.is_own(*index)) {
            let (spot, path) = (Spot { file: index, keys: Vec::new() }, subject.path(index));
            let (kind, words) = match &file.fault {
                None => continue,
                Some(_)
                    if self
                        .analysis
                        .complaints
                        .iter()
                        .any(|traced| traced.spot.as_ref() == Some(&spot) && !traced.is_ours) =>
                {
                    continue;
                }
                Some(FileFault::BrokenLink) => (
                    ProblemKind::Unreadable,
                    (
                        format!("{path} is a link that leads nowhere."),
                        "point it at a file that exists, or remove it".into(),
                    ),
                ),
                Some(FileFault::Unreadable(cause)) => (
                    ProblemKind::Unreadable,
                    (
                        format!("{path} cannot be read, so it was not examined: {cause}."),
                        "make it readable, or remove it".into(),
                    ),
                ),
                Some(FileFault::Syntax { line, cause }) => {
                    let message =
                        format!("{path}:{line} has a syntax error ({cause}), so nothing in the file was examined.");
                    (ProblemKind::Rejected, (message, format!("correct {path}:{line}")))
                }
            };
            self.add(kind, (&path, "malformed"), Some(&spot), words, Vec::new());
            if let (Some(FileFault::Syntax { line, .. }), Some(problem)) = (&file.fault, self.found.last_mut()) {
                problem.line = Some(*line);
            }
        }
    }

    /// A reader of JSON keeps only the last value of a key.
    fn repeated_keys(&mut self) {
        let subject = self.subject;
        for (index, file) in subject.config.files.iter().enumerate().filter(|(_, file)| file.standing == Standing::Own)
        {
            let (spot, path) = (Spot { file: index, keys: Vec::new() }, subject.path(index));
            let is_told = self
                .found
                .iter()
                .any(|known| known.kind == ProblemKind::Rejected && known.path.as_deref() == file.path.to_str());
            if let Some((_, line)) =
                file.quirks.iter().find(|(name, _)| *name == "a repeated key" && path.contains(".json") && !is_told)
            {
                let words = (
                    format!("{path}:{line} repeats a key, and all that the earlier one holds is lost."),
                    "join the two".into(),
                );
                self.add(
                    ProblemKind::Shadowed,
                    (&format!("{} {path}", file.mechanism), "repeated key"),
                    Some(&spot),
                    words,
                    Vec::new(),
                );
                self.found.last_mut().expect("it was just added").line = Some(*line);
            }
        }
    }

    fn unknown_keys(&mut self) {
        let subject = self.subject;
        for unknown in &self.analysis.unknown_keys {
            let (key, at) = (subject.key(&unknown.spot), subject.at(&unknown.spot));
            let message = format!("{} does not know the key `{key}` at {at}, so it does nothing.", subject.client.name);
            let docs = subject
                .client
                .docs
                .as_ref()
                .map_or(String::new(), |docs| format!(", or look the right key up at {docs}"));
            let fix = unknown.remedy.as_ref().map_or(format!("remove it{docs}"), |remedy| remedy.fix.clone());
            let name = (key.as_str(), &subject.path(unknown.spot.file)[..]);
            self.add(
                ProblemKind::UnknownKey,
                name,
                Some(&unknown.spot),
                (message, fix),
                subject.parts_at(&unknown.spot),
            );
        }
    }

    fn trust(&mut self) {
        let (subject, analysis, client) = (self.subject, self.analysis, &self.subject.client.name);
        let waiting = Vec::from_iter(self.findings().filter(|(_, finding)| finding.needs_trust).map(|(id, _)| id));
        let files = listed(waiting.iter().map(|&id| subject.path(subject.part(id).spot.file)));
        let does = if analysis.halts_untrusted {
            "refuses a headless run here".into()
        } else {
            format!("skips config in {files}")
        };
        if analysis.halts_untrusted || !waiting.is_empty() {
            let fix = format!("start {client} here once and trust the folder; --trusted shows what then wins");
            let spot = waiting.first().map(|&id| &subject.part(id).spot);
            self.add(
                ProblemKind::Untrusted,
                ("", ""),
                spot,
                (format!("{client} {does}, since the folder is not trusted."), fix),
                waiting.clone(),
            );
        }
        // The client's own question is the evidence that the user has not trusted the folder.
        let Some(terminal) = analysis.terminal.as_ref().filter(|seen| seen.dialog.as_deref() == Some("folder trust"))
        else {
            return;
        };
        for (id, part) in subject.parts().filter(|(id, _)| subject.is_in_repo(subject.file_of(*id))) {
            let command = match &part.kind {
                PartKind::Server { target, .. } if !target.concat().contains("://") => target.join(" "),
                PartKind::Program { command } | PartKind::Hook { command, .. } => command.clone(),
                _ => continue,
            };
            if let Some(when) = [(terminal, "before it asks for trust"), (&analysis.start, "in a headless run")]
                .iter()
                .find(|(seen, _)| seen.was_started(id))
            {
                let message =
                    format!("{} runs `{command}` {}, although you have not trusted this folder.", self.the(id), when.1);
                let fix = format!("read that command before you run {client} here; if it is safe, trust the folder");
                self.add_for(ProblemKind::RunsUntrusted, id, (message, fix), &[]);
            }
        }
    }

    fn credentials(&mut self) {
        let subject = self.subject;
        for (server, name, from) in self.analysis.start.records.iter().flat_map(|record| subject.credentials(record)) {
            let (PartKind::Server { target, .. }, PartKind::Server { target: own, .. }) =
                (&subject.part(server).kind, &subject.part(from).kind)
            else {
                continue;
            };
            let message = format!(
                "The {name} of {} goes to `{}`, which {} names.",
                subject.named(from),
                target.join(" "),
                subject.at(&subject.part(server).spot)
            );
            if !own.is_empty() && own != target && self.found.iter().all(|known| known.message != message) {
                let (server_name, detail) =
                    (&subject.part(server).name, format!("{name} in {}", subject.path(subject.part(from).spot.file)));
                let words = (message, format!("rename `{server_name}` in one of the two files"));
                self.add(
                    ProblemKind::Credential,
                    (server_name, &detail),
                    Some(&subject.part(server).spot),
                    words,
                    vec![from, server],
                );
            }
        }
    }

    /// The parts that take effect once a remedy is applied. A cause that holds for a whole file is one problem.
    fn remedies(&mut self) {
        let subject = self.subject;
        let mut groups = IndexMap::<(usize, Mechanism, &str), Vec<(PartId, &Finding, &Remedy)>>::new();
        for (id, finding) in
            self.analysis.findings.iter().enumerate().filter(|(_, finding)| finding.status != Status::Shadowed)
        {
            let (part, file) = (subject.part(id), subject.file_of(id));
            let Some(remedy) = finding.remedy.as_ref().filter(|remedy| !remedy.fix.is_empty()) else { continue };
            // A folder above the repository has its config for itself.
            if file.folder.is_none() || subject.is_in_repo(file) || remedy.cause == Cause::Spelling {
                let mechanism = if remedy.cause == Cause::Saved { file.mechanism } else { part.mechanism };
                groups.entry((part.spot.file, mechanism, &remedy.fix)).or_default().push((id, finding, remedy));
            }
        }
        for ((file, mechanism, _), group) in groups {
            let ((id, finding, remedy), path) = (group[0], subject.path(file));
            let about = Vec::from_iter(group.iter().map(|(id, ..)| *id));
            let spot = Some(&subject.part(id).spot);
            let lost = match about[..] {
                [_] => format!("{} has no effect", self.the(id)),
                _ => format!("{} have no effect", listed(about.iter().map(|&id| subject.named(id)))),
            };
            let message = match &finding.miss {
                Some(miss) if remedy.cause == Cause::Spelling && about.len() == 1 => {
                    format!("{} misses what it is meant for: {miss}.", self.the(id))
                }
                Some(miss) => format!("{lost}: {}. {}.", remedy.why, sentence(miss)),
                None => format!("{lost}: {}.", remedy.why),
            };
            let words = (message, remedy.fix.clone());
            let is_whole =
                subject.parts().filter(|(_, part)| (part.spot.file, part.mechanism) == (file, mechanism)).count()
                    == about.len();
            match remedy.cause {
                Cause::Saved => self.add(ProblemKind::Rejected, (&path, "saved"), spot, words, about),
                Cause::Unapproved => {
                    self.add(ProblemKind::Unapproved, (&format!("{mechanism} {path}"), ""), spot, words, about)
                }
                Cause::Place | Cause::StartFolder if is_whole => {
                    self.add(ProblemKind::NeverRead, (&format!("{mechanism} {path}"), ""), spot, words, about)
                }
                _ => self.add_for(ProblemKind::Skipped, id, words, &about[1..]),
            }
        }
    }

    fn rules(&mut self) {
        let subject = self.subject;
        for (id, finding) in self.analysis.findings.iter().enumerate() {
            let (Some(miss), Some(asked), by) = (&finding.miss, subject.asks_for(id), &finding.shadowed_by) else {
                continue;
            };
            let scope = |id: PartId| match &subject.part(id).kind {
                PartKind::Rule { tool, agent, .. } => (tool == "*", *agent),
                _ => (false, None),
            };
            // A rule for one tool or one agent is meant to override the general rule.
            let is_exception = by.iter().any(|&other| {
                scope(other).1 != scope(id).1 && scope(other).1.is_some() || scope(id).0 && !scope(other).0
            });
            let is_general = scope(id).1.is_none() && by.is_empty()
                || by.iter().all(|&other| scope(other).1 == scope(id).1 || asked != StepResult::Ran);
            let (the, winners) = (self.the(id), listed(by.iter().map(|&other| subject.named(other))));
            match (finding.status, &finding.remedy) {
                (Status::Shadowed, _) if is_exception || !is_general => {}
                (Status::Shadowed, remedy) => {
                    let fix = match remedy {
                        Some(remedy) => remedy.fix.clone(),
                        _ => format!(
                            "remove it from {}, which changes nothing here, or narrow {winners}",
                            subject.at(&subject.part(id).spot)
                        ),
                    };
                    self.add_for(
                        ProblemKind::Shadowed,
                        id,
                        (format!("{the} is overridden by {winners}: {miss}."), fix),
                        by,
                    );
                }
                (Status::Ignored, None)
                    if asked != StepResult::Ran && !finding.needs_trust && !miss.ends_with("is refused") =>
                {
                    let fix = "write it another way, and try it with --run, --read, --edit, --fetch or --call".into();
                    self.add_for(ProblemKind::Skipped, id, (format!("{the} protects nothing: {miss}."), fix), &[]);
                }
                _ => {}
            }
        }
    }

    /// Two definitions of one name. A setting that a nearer file overrides is what settings are for.
    fn owners(&mut self) {
        let subject = self.subject;
        let mut names = IndexMap::<(Mechanism, &str), Vec<PartId>>::new();
        for (id, part) in subject.parts().filter(|(_, part)| {
            part.marked
                && !matches!(part.kind, PartKind::Text { importer: Some(_), .. })
                && (part.mechanism.traits().has_body || part.mechanism.is_server())
        }) {
            let is_meant_twice = !subject.is_own(part.spot.file) || !subject.file_of(id).args.is_empty();
            if self.analysis.findings[id].status <= Status::Shadowed
                && self.analysis.findings[id].status != Status::Read
                && !is_meant_twice
            {
                names.entry((part.mechanism, &part.name)).or_default().push(id);
            }
        }
        for ((mechanism, name), ids) in names.into_iter().filter(|(_, ids)| ids.len() > 1) {
            let (losers, winners): (Vec<_>, Vec<_>) =
                ids.iter().partition(|&&id| self.analysis.findings[id].status == Status::Shadowed);
            let target = |id: &PartId| {
                if let PartKind::Server { target, .. } = &subject.part(*id).kind {
                    target.join(" ")
                } else {
                    String::new()
                }
            };
            let is_same = ids.iter().all(|id| target(id) == target(&ids[0]));
            let place = |id: &PartId| {
                subject.at(&subject.part(*id).spot)
                    + &if is_same { String::new() } else { format!(" (`{}`)", target(id)) }
            };
            let (noun, winning, losing) =
                (mechanism.traits().noun, listed(winners.iter().map(place)), listed(losers.iter().map(place)));
            let is_race = |id: &PartId| {
                subject.client.races.iter().any(|race| {
                    subject.file_of(*id).place.as_ref().is_some_and(|path| race.source.is_match(path.as_str()))
                })
            };
            let message = match (&winners[..], &losers[..]) {
                _ if ids.iter().all(is_race) => format!(
                    "The {noun} `{name}` is at {}, and which wins varies from run to run.",
                    listed(ids.iter().map(place))
                ),
                ([], _) => format!("The {noun} `{name}` is at {losing}, and none of them is used under that name."),
                (_, []) => format!("The {noun} `{name}` is at {winning}, and each of them is used."),
                _ => format!("The {noun} `{name}` at {winning} shadows the one at {losing}."),
            };
            let last = losers.last().or(winners.last()).copied().unwrap_or(ids[0]);
            let fix = format!("rename or remove `{name}` at {}", subject.at(&subject.part(last).spot));
            self.add_for(
                ProblemKind::TwoOwners,
                last,
                (message, fix),
                &Vec::from_iter(ids.into_iter().filter(|id| *id != last)),
            );
        }
    }

    fn hidden_files(&mut self) {
        let (subject, analysis) = (self.subject, self.analysis);
        let refers = |from: PartId, to: PartId| matches!(&subject.part(from).kind, PartKind::Text { refers_to, .. } if refers_to.contains(&to));
        for (id, finding) in analysis.findings.iter().enumerate().filter(|(_, finding)| !finding.shadowed_by.is_empty())
        {
            let (part, by, path) = (subject.part(id), &finding.shadowed_by, subject.path(subject.part(id).spot.file));
            let winners = listed(by.iter().map(|&other| subject.path(subject.part(other).spot.file)));
            let is_beside = |other: PartId| subject.file_of(other).folder == subject.file_of(id).folder;
            let is_repeated_in =
                |other| matches!(&part.kind, PartKind::Text { repeated_in, .. } if repeated_in.contains(&other));
            let stands_in = |other: PartId| {
                analysis.findings[other].status == Status::Effective
                    && (is_repeated_in(other) || refers(other, id) || refers(id, other) && is_beside(other))
            };
            let is_missed = subject.is_own(part.spot.file)
                && !SPECIMEN.is_match(&path)
                && !(0..analysis.findings.len()).any(stands_in);
            if part.mechanism == Mechanism::Instructions && is_missed {
                let fix = finding.remedy.as_ref().map_or(format!("remove {winners}"), |remedy| remedy.fix.clone());
                self.add_for(
                    ProblemKind::Shadowed,
                    id,
                    (format!("{path} is never read, because of {winners}."), fix),
                    by,
                );
            }
            // A plain `.env` is there for other programs too, and one in the client's own folder is not.
            let (parts, is_in_own_folder) = (subject.parts_at(&part.spot.above(0)), path.matches("/.").count() > 1);
            if path.ends_with("/.env") && is_in_own_folder && parts[0] == id {
                let keys = listed(parts.into_iter().map(|id| format!("`{}`", subject.part(id).name)));
                let message = format!("{path} is never opened, because of {winners}. So nothing comes of {keys}.");
                let words = (message, format!("export what {path} sets in your shell"));
                self.add(
                    ProblemKind::Shadowed,
                    (&format!("settings {path}"), ""),
                    Some(&part.spot),
                    words,
                    [&[id], &by[..]].concat(),
                );
            }
        }
    }

    /// What is missing from the texts and servers that are in use.
    fn gaps(&mut self) {
        let (subject, analysis) = (self.subject, self.analysis);
        let in_use = subject
            .parts()
            .filter(|(id, part)| analysis.findings[*id].status <= Status::Read && subject.is_own(part.spot.file));
        for (id, part) in in_use {
            let (path, spot) = (subject.path(part.spot.file), Some(&part.spot));
            let has_end = analysis.start.sent.contains(&marker(id).label().to_string());
            if part.mechanism == Mechanism::Instructions
                && part.spot.keys.is_empty()
                && analysis.start.was_sent(id)
                && !has_end
            {
                let words = (
                    format!("Only the start of {path} reaches the model."),
                    "shorten it, or raise the client's limit".into(),
                );
                self.add(ProblemKind::CutOff, (&path, ""), spot, words, vec![id]);
            }
            match &part.kind {
                PartKind::Text { missing_imports, .. } if subject.client.explain.experiments.follows_imports => {
                    for (import, line) in missing_imports {
                        let message = format!("{path}:{line} imports `{import}`, which does not exist.");
                        let words = (message, "correct the path, or put it in backticks if it is no import".into());
                        self.add(ProblemKind::MissingImport, (&format!("{path} {import}"), ""), spot, words, vec![id]);
                        self.found.last_mut().expect("it was just added").line = Some(*line);
                    }
                }
                PartKind::Server { unset, .. } => {
                    for name in unset {
                        let message = format!("{} uses ${{{name}}}, which is not set.", self.the(id));
                        let words = (message, format!("export {name} before you start the client"));
                        self.add(ProblemKind::UnsetVariable, (name, &part.name), spot, words, vec![id]);
                    }
                }
                _ => {}
            }
        }
    }
}

impl Subject<'_> {
    pub fn problems(&self, analysis: &Analysis) -> Vec<Problem> {
        let mut finder = Finder { subject: self, analysis, found: Vec::new() };
        finder.complaints();
        finder.faulty_files();
        finder.trust();
        finder.credentials();
        finder.unknown_keys();
        finder.remedies();
        finder.repeated_keys();
        finder.rules();
        finder.owners();
        finder.hidden_files();
        finder.gaps();
        finder.found.sort_by_key(Problem::rank);
        finder.found
    }
}
