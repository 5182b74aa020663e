//! `--emit-scenario`: the part of the copy that one problem needs, as a scenario. Pure.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::action;
use super::analysis::Analysis;
use super::copy::{Edit, Part, PartId, PartKind, Spot, Standing, marker};
use super::problems::{Problem, ProblemKind};
use super::subject::Subject;
use crate::base::marker::Marker;
use crate::base::sandbox_paths::from_root_words;
use crate::layout::{Content, Patch};
use crate::spec::Mechanism;
use crate::spec::scenario::Step;

/// More candidates than this make a report that nobody reads.
const MAX_CANDIDATES: usize = 8;

/// A patch's files, with `{{ marker }}` for the markers of `own` and a plain word for all others.
fn files(patch: &Patch, own: &[PartId]) -> Map<String, Value> {
    let word =
        |found: Marker| if own.iter().any(|&id| marker(id) == found) { "{{ marker }}" } else { "unmarked0" }.to_owned();
    let text =
        |content: &Content| if let Content::Text(text) = content { Marker::replace(text, word) } else { String::new() };
    patch.files.iter().map(|(path, content)| (path.to_string(), text(content).into())).collect()
}

impl Subject<'_> {
    /// The copy with only these parts, and the files that tell the client of the repository and the user's approvals.
    fn cut_down(&self, kept: &[PartId], whole_file: Option<usize>) -> Result<Patch> {
        let is_kept = |file: usize| whole_file == Some(file) || kept.iter().any(|&id| self.part(id).spot.file == file);
        let files = (0..self.config.files.len())
            .filter(|&file| !is_kept(file) && self.config.files[file].standing != Standing::State);
        let is_needed = |(id, part): &(PartId, &Part)| {
            kept.iter().any(|&other| part.spot.overlaps(&self.part(other).spot))
                || self.file_of(*id).standing == Standing::State && matches!(part.kind, PartKind::Setting)
        };
        let needed = Vec::from_iter(self.parts().filter(is_needed).map(|(id, _)| id));
        let parts =
            (0..self.config.parts.len()).filter(|id| !needed.contains(id)).map(|id| self.widest_without(id, &needed));
        self.config
            .patch(&Vec::from_iter(files.map(|file| Spot { file, keys: Vec::new() }).chain(parts).map(Edit::Remove)))
    }

    /// It asks about the worst problem that a scenario can hold, or else about the first definition.
    pub fn emit(&self, analysis: &Analysis, problems: &[Problem]) -> Result<String> {
        let is_in_files = |problem: &&Problem| problem.about.iter().all(|&id| self.file_of(id).target.is_some());
        let problem = problems.iter().filter(|problem| problem.kind != ProblemKind::Unreadable).find(is_in_files);
        let first = || Vec::from_iter(self.parts().find(|(_, part)| self.is_own(part.spot.file)).map(|(id, _)| id));
        let mut about = problem.map_or_else(first, |problem| problem.about.clone());
        about.truncate(MAX_CANDIDATES);
        let named =
            |problem: &Problem| self.config.files.iter().position(|file| problem.path.as_deref() == file.path.to_str());
        let whole_file = problem.filter(|_| about.is_empty()).and_then(named);
        let file = about
            .first()
            .map(|&id| self.part(id).spot.file)
            .or(whole_file)
            .context("there is no config to write a scenario about")?;
        let question = about.iter().find_map(|&id| analysis.questions[id].as_ref());
        let mut actions = question.map(|question| question.experiment.actions.clone()).unwrap_or_default();
        actions.extend(about.iter().filter(|_| question.is_none()).find_map(|&id| self.sample(id).ok()));
        actions.retain(|action| !matches!(action, action::Action::Tool { .. }));
        let mechanism = match about.first() {
            Some(&id) if self.is_mode(id) => Mechanism::Permissions,
            Some(&id) => self.part(id).mechanism,
            None => self.config.files[file].mechanism,
        };
        let mechanism =
            if mechanism.is_judged_by_steps() && actions.is_empty() { Mechanism::Settings } else { mechanism };

        // A file with a quirk cannot have several writers, so all that is kept of it is one candidate.
        let is_joined = |a: PartId, b: PartId| {
            a == b || self.part(a).spot.file == self.part(b).spot.file && !self.file_of(a).quirks.is_empty()
        };
        let mut groups =
            Vec::from_iter(about.iter().map(|&a| Vec::from_iter(about.iter().copied().filter(|&b| is_joined(a, b)))));
        groups.dedup();
        groups.extend(whole_file.map(|_| Vec::new()));
        let all = self.cut_down(&about, whole_file)?;
        let (mut background, mut candidates) = (files(&all, &[]), Map::new());
        for group in groups {
            let own = &self.config.files[group.first().map_or(file, |&id| self.part(id).spot.file)];
            let path =
                own.target.as_ref().context("a variable of your shell cannot be written as a scenario")?.to_string();
            let text = files(&self.cut_down(&group, whole_file)?, &group)
                .remove(&path)
                .with_context(|| format!("{path} is not in the copy"))?;
            background.remove(&path);
            let name = format!("{}-{}", if own.folder.is_some() { "project" } else { "user" }, candidates.len() + 1);
            candidates.insert(name, json!({"files": {path: text}}));
        }
        let needed = action::files(&actions, &self.cwd);
        let path = needed
            .keys()
            .any(|path| path.starts_with(action::STUBS))
            .then(|| ("PATH".to_owned(), json!(format!("{}:/usr/bin:/bin", action::STUBS))));
        background.extend(
            needed
                .into_iter()
                .map(|(path, text)| (from_root_words(&path), text.into()))
                .filter(|(path, _)| !files(&all, &[]).contains_key(path)),
        );
        Ok(toml::to_string(&json!({
            "question": "Which of these take effect?",
            "mechanism": mechanism,
            "clients": [self.client.id],
            "cwd": self.cwd,
            "git": false,
            "trusted": analysis.frame.trusted || !about.iter().any(|&id| analysis.findings[id].needs_trust),
            "trusted_folder": self.root,
            "client_report": mechanism == Mechanism::Settings && self.client.report.is_some(),
            "steps": Vec::<Step>::from_iter(actions.iter().map(action::Action::step)),
            "args": question.map(|question| question.experiment.frame.args.clone()).unwrap_or_default(),
            "env": Map::from_iter(path),
            "links": Map::from_iter(all.links.iter().map(|(link, target)| (link.to_string(), json!(target)))),
            "files": background,
            "candidates": candidates,
        }))?)
    }
}
