//! Problems of trust: what waits for it, what runs without it, and where credentials go.

use super::{ProblemKind, ProblemList};
use crate::explain::copy::PartKind;
use crate::explain::subject::short_list;

impl ProblemList<'_> {
    pub(super) fn trust(&mut self) {
        let (subject, analysis, client) = (self.subject, self.analysis, &self.subject.client.name);
        let waiting = Vec::from_iter(self.findings().filter(|(_, finding)| finding.needs_trust).map(|(id, _)| id));
        let files = short_list(waiting.iter().map(|&id| subject.path(subject.part(id).spot.file)));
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

    pub(super) fn credentials(&mut self) {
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
}
