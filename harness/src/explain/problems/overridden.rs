//! Problems of a rule, definition or file that another overrides.

use indexmap::IndexMap;

use super::{ProblemKind, ProblemList};
use crate::explain::analysis::Status;
use crate::explain::copy::{PartId, PartKind};
use crate::explain::subject::short_list;
use crate::spec::Mechanism;
use crate::spec::answer::StepResult;

pattern! {
    /// An instruction file in such a folder is shipped, tested or translated there, and is not meant to be read there.
    SPECIMEN = concat!(
        "(^|/)(assets|examples|(__)?fixtures(__)?|samples|templates?|testdata|vendor|",
        "(docs|i18n|locales)/[a-z]{2}([-_][A-Za-z]+)?)/",
    );
}

impl ProblemList<'_> {
    pub(super) fn rules(&mut self) {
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
            let is_general = by.iter().all(|&other| scope(other).1 == scope(id).1 || asked != StepResult::Ran);
            let (the, winners) = (self.the(id), short_list(by.iter().map(|&other| subject.named(other))));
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
    pub(super) fn owners(&mut self) {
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
                (mechanism.traits().noun, short_list(winners.iter().map(place)), short_list(losers.iter().map(place)));
            let is_race = |id: &PartId| {
                subject.client.races.iter().any(|race| {
                    subject.file_of(*id).place.as_ref().is_some_and(|path| race.source.is_match(path.as_str()))
                })
            };
            let message = match (&winners[..], &losers[..]) {
                _ if ids.iter().all(is_race) => format!(
                    "The {noun} `{name}` is at {}, and which wins varies from run to run.",
                    short_list(ids.iter().map(place))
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

    pub(super) fn hidden_files(&mut self) {
        let (subject, analysis) = (self.subject, self.analysis);
        let refers = |from: PartId, to: PartId| matches!(&subject.part(from).kind, PartKind::Text { refers_to, .. } if refers_to.contains(&to));
        for (id, finding) in analysis.findings.iter().enumerate().filter(|(_, finding)| !finding.shadowed_by.is_empty())
        {
            let (part, by, path) = (subject.part(id), &finding.shadowed_by, subject.path(subject.part(id).spot.file));
            let winners = short_list(by.iter().map(|&other| subject.path(subject.part(other).spot.file)));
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
                let keys = short_list(parts.into_iter().map(|id| format!("`{}`", subject.part(id).name)));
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
}
