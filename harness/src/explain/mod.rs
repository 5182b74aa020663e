//! What wins in the user's own home and repository. `docs/explain.md` is the manual.
//!
//! | Step | Modules |
//! | --- | --- |
//! | The user's files become a redacted copy | `copy`, `subject` |
//! | Each part of the copy gets an experiment | `question`, `sample`, `action`, `experiment` |
//! | Experiments are launched | `launch`, `launcher`, `seen` |
//! | Each part gets a status and a cause | `analysis`, `contest`, `complaints`, `unknown_keys`, `unknown_fields`, `recheck`, `attempt` |
//! | Fixes are proposed, to be tried | `remedy`, `repair`, `spelling` |
//! | The result is told | `problems`, `report`, `compare`, `render`, `emit` |

mod action;
mod analysis;
mod attempt;
mod compare;
mod complaints;
mod contest;
pub mod copy;
mod emit;
mod experiment;
mod launch;
mod launcher;
mod problems;
mod question;
mod recheck;
mod remedy;
mod render;
mod repair;
mod report;
mod sample;
mod seen;
mod spelling;
mod subject;
mod unknown_fields;
mod unknown_keys;

use anyhow::{Context, Result};
use regex::Regex;
use semver::Version;

pub use attempt::Attempt;
pub use copy::{Home, Workspace};
pub use launcher::CACHE_FOLDER;
pub use report::{Note, Report};

use self::compare::Change;
use self::launcher::Launcher;
use self::problems::{Problem, ProblemKind};
use self::subject::Subject;
use crate::base::text::one_line;
use crate::runner::Runner;
use crate::spec::client::{Clients, Target};

/// The file in a repository's root that lists the problems that are accepted, one a line.
pub const ACCEPTED: &str = ".whichwins-accepted";

pub struct Request<'a> {
    pub workspace: &'a Workspace,
    pub clients: &'a Clients,
    pub runner: &'a Runner,
    /// Take the repository as trusted.
    pub trusted: bool,
    pub attempts: &'a [Attempt],
    /// Examine the whole config, and not only the attempts.
    pub whole: bool,
    /// Also write the worst problem as a scenario.
    pub emit: bool,
}

impl Request<'_> {
    /// One client's report, and the scenario if one was asked for.
    pub fn explain(&self, target: &Target) -> Result<(Report, Option<String>)> {
        let workspace = self.workspace.for_one_client();
        let subject = Subject::new(&workspace, target.client, self.clients)?;
        let launcher = Launcher::new(&subject, self.runner, target)?;
        let analysis = self.whole.then(|| subject.analyse(&launcher, self.trusted)).flatten();
        let frame = analysis.as_ref().map_or_else(|| subject.frame(self.trusted), |analysis| analysis.frame.clone());
        let attempts = self.attempts.iter().map(|attempt| subject.attempt(&launcher, &frame, attempt));
        let attempts = Vec::from_iter(
            attempts.filter_map(|answer| answer.map_err(|error| launcher.fail(format!("{error:#}"))).ok()),
        );
        launcher.install_error().map_or(Ok(()), Err)?;

        let mut notes = analysis.as_ref().map(|analysis| subject.notes(analysis)).unwrap_or_default();
        notes.extend(launcher.failures().into_iter().map(|failure| (Note::Inconclusive, failure)));
        let report = Report {
            client: target.client.id.clone(),
            title: target.client.name.clone(),
            version: launcher.version.clone(),
            is_whole: self.whole,
            problems: analysis.as_ref().map(|analysis| subject.problems(analysis)).unwrap_or_default(),
            items: analysis.as_ref().map(|analysis| subject.items(analysis)).unwrap_or_default(),
            attempts,
            notes,
        };
        let scenario = analysis.filter(|_| self.emit).map(|analysis| subject.emit(&analysis, &report.problems));
        Ok((report, scenario.transpose()?))
    }
}

pub struct Explanation {
    reports: Vec<Report>,
    /// Problems of no one client.
    across: Vec<Problem>,
    /// For `--against`: the release that was explained, the other release's report, and what differs.
    upgrades: Vec<(Version, Report, Vec<Change>)>,
    /// The targets that could not be explained at all.
    unexplained: Vec<String>,
}

/// Whether a line of the accepted file is about a problem.
fn accepts(line: &str, problem: &Problem) -> bool {
    pattern! {
        ID = r"^(.*?)(?: #([0-9a-f]{6}))?( \([^()]*\))?( #.*)?$";
    }
    let Some(found) = ID.captures(line).filter(|_| line.contains('…') && !line.starts_with('…')) else {
        return line.strip_prefix(&problem.id).is_some_and(|rest| rest.is_empty() || rest.starts_with(" #"));
    };
    // `…` stands for any words. A hash of the real text then says which rule or hook is meant.
    let (words, detail) = (
        Vec::from_iter(found[1].split('…').map(regex::escape)).join(".*"),
        found.get(3).map_or("", |detail| detail.as_str()),
    );
    let is_named = Regex::new(&format!("^{words}( #[0-9a-f]{{6}})?{}$", regex::escape(detail)))
        .is_ok_and(|words| words.is_match(&problem.id));
    is_named && found.get(2).is_none_or(|hash| problem.fingerprint.as_deref() == Some(hash.as_str()))
}

impl Explanation {
    pub fn new(
        workspace: &Workspace,
        reports: Vec<Report>,
        against: Vec<Report>,
        unexplained: Vec<String>,
    ) -> Result<Self> {
        let path = workspace.root.join(ACCEPTED);
        let list = if path.is_file() { std::fs::read(&path) } else { Ok(Vec::new()) };
        let list = list.with_context(|| format!("cannot read {}", path.display()))?;
        let lines = Vec::from_iter(String::from_utf8_lossy(&list).trim_start_matches('\u{feff}').lines().map(one_line));
        let upgrade = |after: Report| {
            let before = reports.iter().find(|report| report.client == after.client)?;
            let is_sound = |report: &Report| report.notes.iter().all(|(note, _)| *note != Note::Inconclusive);
            let changes = (is_sound(before) && is_sound(&after)).then(|| compare::changes(before, &after))?;
            Some((before.version.clone(), after, changes))
        };
        let upgrades = against.into_iter().filter_map(upgrade).collect();
        let mut all = Self { across: compare::different_commands(&reports), reports, upgrades, unexplained };
        for problem in all.reports.iter_mut().flat_map(|report| &mut report.problems).chain(&mut all.across) {
            // The list is the repository's own, so it cannot vouch for that repository.
            problem.accepted =
                problem.kind != ProblemKind::RunsUntrusted && lines.iter().any(|line| accepts(line, problem));
        }
        Ok(all)
    }

    /// Each problem with its client, the worst first.
    fn problems(&self) -> Vec<(&str, &Problem)> {
        let own = self
            .reports
            .iter()
            .flat_map(|report| report.problems.iter().map(|problem| (report.client.as_str(), problem)));
        let mut all = Vec::from_iter(own.chain(self.across.iter().map(|problem| ("all", problem))));
        all.sort_by_key(|(_, problem)| problem.rank());
        all
    }

    pub fn has_open_problem(&self) -> bool {
        self.problems().iter().any(|(_, problem)| !problem.accepted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_accepts_its_own_id_with_a_comment_or_by_the_hash_of_a_rule() {
        let problem =
            Problem::new(ProblemKind::Shadowed, "claude permissions Bash(aws s3 ls:*)", String::new(), String::new());
        let problem = Problem { fingerprint: Some("48e67a".into()), ..problem };
        let accepted = |rest: &str| accepts(&format!("shadowed claude permissions {rest}"), &problem);
        for line in ["Bash(aws s3 ls:*)", "Bash(aws s3 ls:*) # known", "Bash(aws …:*)", "Bash(aws …:*) #48e67a # known"]
        {
            assert!(accepted(line), "{line}");
        }
        for line in ["Bash(aws s3 ls:*) (.claude/settings.json)", "Bash(aws …:*) #48e67b", "Bash(gh …:*)", "Bash(aws"]
        {
            assert!(!accepted(line), "{line}");
        }
    }
}
