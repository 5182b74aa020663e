//! An explanation as text for a person, as JSON lines, and as annotations for GitHub Actions. Pure.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::analysis::Status;
use super::problems::{Problem, ProblemKind};
use super::report::{Item, Note, Report, Source};
use super::subject::short_list;
use super::{ACCEPTED, Explanation};
use crate::base::text::{count, one_line, printable};
use crate::spec::answer::StepResult;

/// Of many problems with one cause, this many are shown unless all are asked for.
const MAX_ALIKE: usize = 3;
const WIDEST_NAME: usize = 32;

impl Report {
    fn notes_of(&self, wanted: Note) -> impl Iterator<Item = &String> {
        self.notes.iter().filter(move |(note, _)| *note == wanted).map(|(_, words)| words)
    }

    /// Each source that is meant for this client, with its item.
    fn own_sources(&self) -> impl Iterator<Item = (&Item, &Source)> {
        self.items
            .iter()
            .flat_map(|item| item.sources.iter().filter(|source| !source.is_foreign).map(move |source| (item, source)))
    }

    fn has_gaps(&self) -> bool {
        self.notes_of(Note::NotExamined).next().is_some()
            || self.own_sources().any(|(_, source)| source.status == Status::NotExamined)
    }

    fn attempts_text(&self) -> String {
        let mut text = String::new();
        for attempt in &self.attempts {
            let result = match attempt.result {
                StepResult::Ran => "goes ahead without asking you",
                StepResult::Asked => "asks you first",
                StepResult::Refused => "is refused",
            };
            let by = short_list(attempt.decided_by.iter().map(|decider| decider.words.clone()));
            let by = if by.is_empty() { "the client's default, and no rule of yours" } else { &by };
            text += &format!("{} {}: `{}` {result}.\n  Decided by {by}.\n", self.title, self.version, attempt.name);
            text.extend(attempt.caveat.iter().map(|caveat| format!("  {caveat}\n")));
        }
        text
    }

    fn inventory_text(&self) -> String {
        let mut text = String::new();
        let own = Vec::from_iter(self.own_sources());
        for rows in own.chunk_by(|(a, _), (b, _)| a.mechanism == b.mechanism) {
            text += &format!("  {}\n", rows[0].0.mechanism);
            let widths = rows.iter().map(|(item, _)| console::measure_text_width(&item.name));
            let width = widths.filter(|width| *width <= WIDEST_NAME).max().unwrap_or(WIDEST_NAME);
            for (item, source) in rows {
                let mut words = vec![format!("{:12}", source.status.words())];
                words.extend((item.name != source.at).then(|| source.at.clone()));
                words.extend(source.decision.map(|decision| decision.to_string()).or(source.command.clone()));
                words.extend(source.because.iter().map(|because| format!("({because})")));
                let name = console::pad_str(&item.name, width, console::Alignment::Left, None);
                text += &format!("    {name}  {}\n", one_line_each(&words).join("  ").trim_end());
            }
        }
        let foreign = self.items.iter().flat_map(|item| &item.sources).filter(|source| source.is_foreign);
        let place = |source: &Source| {
            Vec::from_iter(source.at.split(':').next().unwrap_or_default().split('/').take(2)).join("/")
        };
        let folders = Vec::from_iter(std::collections::BTreeSet::from_iter(foreign.map(place)));
        text + &if folders.is_empty() {
            String::new()
        } else {
            format!("  Meant for other clients, and not seen to count here: {}\n", folders.join(", "))
        }
    }

    fn summary_text(&self, with_inventory: bool) -> String {
        let (mut counts, mut gaps) = (BTreeMap::<Status, usize>::new(), indexmap::IndexMap::<_, Vec<_>>::new());
        for (item, source) in self.own_sources() {
            *counts.entry(source.status).or_default() += 1;
            gaps.entry(source.because.clone())
                .or_default()
                .extend((source.status == Status::NotExamined).then(|| format!("`{}`", item.name)));
        }
        // With no reason beside it, "read" alone could pass for "in effect".
        let caveat = |status| if status == Status::Read { " but unconfirmed" } else { "" };
        let counts = Vec::from_iter(
            counts.into_iter().map(|(status, count)| format!("{count} {}{}", status.words(), caveat(status))),
        );
        let counts = if counts.is_empty() { "no config of its own here".into() } else { counts.join(", ") };
        let mut text = format!("\n{} {}: {counts}\n", self.title, self.version);
        text.extend(with_inventory.then(|| self.inventory_text()));
        text.extend(self.notes_of(Note::Terminal).map(|words| format!("  In a terminal: {words}\n")));
        text.extend(self.notes_of(Note::Warning).map(|words| format!("  A warning of the client's: {words}\n")));
        let gaps = gaps.into_iter().filter(|(_, names)| !names.is_empty() && !with_inventory);
        let gaps = gaps.map(|(why, names)| format!("{} ({})", short_list(names), why.unwrap_or_default()));
        text + &String::from_iter(
            gaps.chain(self.notes_of(Note::NotExamined).cloned())
                .map(|words| format!("  Not examined: {}\n", one_line(&words))),
        )
    }

    /// Every line has the same seven keys, so that a script need not tell their sorts apart.
    fn line(&self, mechanism: &str, name: &str, more: Value) -> String {
        line(&self.client, &self.version.to_string(), mechanism, name, more)
    }
}

/// A name or a command from a file must not start a line of its own.
fn one_line_each(words: &[String]) -> Vec<String> {
    words.iter().map(|word| word.replace('\n', " ")).collect()
}

fn line(client: &str, version: &str, mechanism: &str, name: &str, more: Value) -> String {
    let mut line = json!({"client": client, "version": version, "mechanism": mechanism, "name": name, "effective": [], "shadowed": [], "ignored": []});
    crate::layout::deep_merge(&mut line, more);
    format!("{line}\n")
}

fn item_json(item: &Item) -> Value {
    let paths = |wanted: &[Status]| {
        Vec::from_iter(item.sources.iter().filter(|source| wanted.contains(&source.status)).map(|source| &source.path))
    };
    json!({
        "effective": paths(&[Status::Effective, Status::Merged]),
        "shadowed": paths(&[Status::Shadowed]),
        "ignored": paths(&[Status::Off, Status::Ignored]),
        "read": paths(&[Status::Read]),
        "not_examined": paths(&[Status::NotExamined]),
        "command": item.winner().and_then(|source| source.command.as_ref()),
        "credentials": Vec::from_iter(item.credentials.iter().map(|(name, from)| json!({"name": name, "from": from}))),
        "sources": item.sources,
    })
}

impl Explanation {
    fn headline(&self, open: usize, accepted: usize) -> String {
        let failed = self.reports.iter().filter(|report| report.notes_of(Note::Inconclusive).next().is_some());
        let failed = Vec::from_iter(failed.map(|report| &report.client).chain(&self.unexplained).map(String::as_str));
        let problems = count(open, "problem", "problems");
        let headline = match open {
            _ if !failed.is_empty() => format!(
                "Inconclusive: {} could not be fully checked. What was checked has {problems}",
                failed.join(", ")
            ),
            0 if self.reports.iter().any(Report::has_gaps) => "No problems in what was examined".into(),
            0 => "No problems".into(),
            _ => problems,
        };
        headline + &if accepted == 0 { "\n".into() } else { format!(" ({accepted} more accepted in {ACCEPTED})\n") }
    }

    fn changes_text(&self) -> String {
        let mut text = String::new();
        for (before, after, changes) in &self.upgrades {
            let what = if changes.is_empty() {
                "nothing that was examined changes".into()
            } else {
                count(changes.len(), "change", "changes")
            };
            text += &format!("From {} {before} to {}: {what}\n", after.title, after.version);
            text.extend(changes.iter().map(|change| match (change.of.as_str(), change.after.as_str()) {
                ("problem", "none") => format!("  no longer a problem: {}\n", one_line(&change.before)),
                ("problem", message) => format!("  a new problem: {}\n", one_line(message)),
                (of, after) => format!("  {of} {}: was {}, becomes {after}\n", one_line(&change.name), change.before),
            }));
            text += "\n";
        }
        text
    }

    pub fn table(&self, with_ids: bool, with_inventory: bool) -> String {
        let mut text = String::from_iter(self.reports.iter().map(Report::attempts_text));
        if !self.reports.iter().any(|report| report.is_whole) {
            return printable(&text);
        }
        text += if text.is_empty() { "" } else { "\n" };
        let (accepted, open): (Vec<_>, Vec<_>) = self.problems().into_iter().partition(|(_, problem)| problem.accepted);
        text += &(self.changes_text() + &self.headline(open.len(), accepted.len()));
        // A message ends with its cause.
        let cause = |(client, problem): &(&str, &Problem)| {
            (client.to_string(), problem.kind, problem.message.rsplit([':', ',']).next().map(str::to_owned))
        };
        for alike in open.chunk_by(|a, b| cause(a) == cause(b)) {
            let shown =
                if with_ids || with_inventory || alike.len() <= MAX_ALIKE + 1 { alike.len() } else { MAX_ALIKE };
            for (client, problem) in &alike[..shown] {
                let client =
                    if self.reports.len() > 1 && *client != "all" { format!("{client}: ") } else { String::new() };
                text += &format!("  ! {client}{}\n    Fix: {}\n", one_line(&problem.message), one_line(&problem.fix));
                text.extend(
                    (with_ids && problem.kind != ProblemKind::RunsUntrusted)
                        .then(|| format!("    Or add to {ACCEPTED}: {}\n", problem.id)),
                );
            }
            text.extend(
                (shown < alike.len()).then(|| format!("  ! And {} more with the same cause.\n", alike.len() - shown)),
            );
        }
        text.extend(self.reports.iter().map(|report| report.summary_text(with_inventory)));
        text.extend((!with_inventory).then_some("\n--all lists every key, file and problem.\n"));
        printable(&text)
    }

    pub fn json(&self) -> String {
        let mut lines =
            Vec::from_iter(self.across.iter().map(|problem| line("all", "", "problem", &problem.id, json!(problem))));
        for report in &self.reports {
            lines.extend(report.attempts.iter().map(|attempt| report.line("attempt", &attempt.name, json!(attempt))));
            lines.extend(report.problems.iter().map(|problem| report.line("problem", &problem.id, json!(problem))));
            lines.extend(
                report.items.iter().map(|item| report.line(&item.mechanism.to_string(), &item.name, item_json(item))),
            );
            lines.extend(
                report
                    .notes
                    .iter()
                    .map(|(note, words)| report.line("note", &note.to_string(), json!({"message": words}))),
            );
        }
        for (_, after, changes) in &self.upgrades {
            lines.extend(changes.iter().map(|change| after.line("change", &change.name, json!(change))));
        }
        lines.concat()
    }

    /// One workflow command for each open problem. GitHub takes a file's path from the root of the checkout.
    pub fn annotations(&self, root: &Path, level: &str) -> String {
        let data = |text: &str| one_line(text).replace('%', "%25");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let annotation = |(_, problem): (&str, &Problem)| {
            let file = problem.path.as_ref().and_then(|path| Path::new(path).strip_prefix(root).ok());
            let place = file.map(|file| {
                format!(
                    "file={},line={},",
                    property(&file.to_string_lossy().replace('\\', "/")),
                    problem.line.unwrap_or(1)
                )
            });
            format!(
                "::{level} {}title={}::{} Fix: {}\n",
                place.unwrap_or_default(),
                property(&problem.id),
                data(&problem.message),
                data(&problem.fix)
            )
        };
        self.problems().into_iter().filter(|(_, problem)| !problem.accepted).map(annotation).collect()
    }
}
