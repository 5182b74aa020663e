//! Problems of a part that has no effect as it is, or only some.

use indexmap::IndexMap;

use super::{ProblemKind, ProblemList};
use crate::base::text::capitalised;
use crate::explain::analysis::{Finding, Status};
use crate::explain::copy::{PartId, PartKind, marker};
use crate::explain::remedy::{Cause, Remedy};
use crate::explain::subject::short_list;
use crate::spec::Mechanism;

impl ProblemList<'_> {
    /// The parts that take effect once a remedy is applied. A cause that holds for a whole file is one problem.
    pub(super) fn remedies(&mut self) {
        let subject = self.subject;
        let mut groups = IndexMap::<(usize, Mechanism, &str), Vec<(PartId, &Finding, &Remedy)>>::new();
        for (id, finding) in
            self.analysis.findings.iter().enumerate().filter(|(_, finding)| finding.status != Status::Shadowed)
        {
            let (part, file) = (subject.part(id), subject.file_of(id));
            let Some(remedy) = finding.remedy.as_ref().filter(|remedy| !remedy.fix.is_empty()) else { continue };
            // A README among definitions is for people, and nobody misses it where the client does not look.
            let is_readme = file.path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
            if is_readme && part.mechanism.traits().file_per_name && remedy.cause == Cause::Place {
                continue;
            }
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
                _ => format!("{} have no effect", short_list(about.iter().map(|&id| subject.named(id)))),
            };
            let message = match &finding.miss {
                Some(miss) if remedy.cause == Cause::Spelling && about.len() == 1 => {
                    format!("{} misses what it is meant for: {miss}.", self.the(id))
                }
                Some(miss) => format!("{lost}: {}. {}.", remedy.why, capitalised(miss)),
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
            };
        }
    }

    /// What is missing from the texts and servers that are in use.
    pub(super) fn gaps(&mut self) {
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
                        self.add(
                            ProblemKind::MissingImport,
                            (&format!("{path} {import}"), ""),
                            spot,
                            words,
                            vec![id],
                        )
                        .line = Some(*line);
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
