//! Problems of a file or key that the client cannot read, complains of or does not know.

use super::{ProblemKind, ProblemList};
use crate::explain::copy::{FileFault, Spot, Standing};
use crate::explain::remedy::{Cause, Remedy};

impl ProblemList<'_> {
    pub(super) fn complaints(&mut self) {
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
            };
        }
    }

    pub(super) fn faulty_files(&mut self) {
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
        }
    }

    /// A reader of JSON keeps only the last value of a key.
    pub(super) fn repeated_keys(&mut self) {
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
                )
                .line = Some(*line);
            }
        }
    }

    pub(super) fn unknown_keys(&mut self) {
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
}
