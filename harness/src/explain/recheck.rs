//! The config is examined in a trusted folder, with the client's complaints repaired. This takes both away again, so
//! that each status is that of the config as it really is.

use serde_json::Value;

use super::analysis::{Analysis, Finding, LAUNCH_FAILED, Status};
use super::experiment::{Experiment, Frame};
use super::launcher::Launcher;
use super::question::{Proof, Question};
use super::seen::Seen;
use super::subject::Subject;

impl Subject<'_> {
    /// Whether a part could fare otherwise as the config is. Each rule costs a step, so one that the client still
    /// reports is not tried again. `settings` is the launch for settings, as the config is.
    fn is_doubtful(&self, question: &Question, analysis: &Analysis, settings: &Seen) -> bool {
        let (spot, file) = (&self.part(question.part).spot, self.file_of(question.part));
        let mut repaired =
            analysis.complaints.iter().filter(|traced| !traced.is_ours).filter_map(|traced| traced.spot.as_ref());
        let list = settings.reported(&spot.keys[..spot.keys.len().saturating_sub(1)]).and_then(Value::as_array);
        let is_reported = list.zip(self.config.value(spot)).is_some_and(|(list, rule)| list.contains(rule));
        analysis.findings[question.part].status <= Status::Shadowed
            && (!matches!(question.proof, Proof::Step(_))
                || settings.halted
                || !analysis.frame.trusted && file.folder.is_some()
                || repaired.any(|other| other.file == spot.file) && !is_reported)
    }

    /// Whether each part shows with the trust and the repairs of `frame`. `None` where a launch failed.
    fn show_in(
        &self,
        launcher: &Launcher,
        frame: &Frame,
        questions: &[&Question],
        findings: &[Finding],
    ) -> Vec<Option<bool>> {
        let within = |question: &&Question| {
            let frame =
                Frame { trusted: frame.trusted, repairs: frame.repairs.clone(), ..question.experiment.frame.clone() };
            Experiment { frame, ..question.experiment.clone() }
        };
        let experiments = Vec::from_iter(questions.iter().map(within));
        let outcomes = launcher.run(&experiments).into_iter().zip(questions.iter().zip(&experiments));
        Vec::from_iter(outcomes.map(|(outcome, (question, experiment))| {
            let (id, outcome) = (question.part, outcome?);
            // What was only seen to be read is still read if its file is opened.
            let was_read = findings[id].status == Status::Read && !matches!(question.proof, Proof::Step(_));
            let is_read = was_read && !outcome.seen.halted && self.was_opened(id, experiment, &outcome.seen);
            Some(is_read || self.shows(question, id, experiment, &outcome))
        }))
    }

    /// `mended` is the frame in which the findings were made.
    pub fn recheck(&self, launcher: &Launcher, analysis: &mut Analysis, mended: &Frame) {
        let trusted = Frame { trusted: true, ..analysis.frame.clone() };
        let starts = launcher.run(&[&analysis.frame, &trusted].map(|frame| self.starts(frame)[1].clone()));
        let [Some(as_it_is), Some(once_trusted)] = &starts[..] else { return };
        analysis.halts_untrusted = as_it_is.seen.halted && !once_trusted.seen.halted;

        let doubtful = analysis.questions.iter().flatten();
        let doubtful = Vec::from_iter(doubtful.filter(|question| self.is_doubtful(question, analysis, &as_it_is.seen)));
        let as_it_is = self.show_in(launcher, &analysis.frame, &doubtful, &analysis.findings);
        let once_trusted = match trusted == *mended {
            true => vec![Some(true); doubtful.len()],
            false => self.show_in(launcher, &trusted, &doubtful, &analysis.findings),
        };
        for ((question, shows), once_trusted) in doubtful.into_iter().zip(as_it_is).zip(once_trusted) {
            let ignored = |why: &str| Finding::new(Status::Ignored, why.to_owned());
            let finding = &mut analysis.findings[question.part];
            *finding = match (finding.status, shows) {
                (_, None) => Finding::not_examined(LAUNCH_FAILED),
                (Status::Shadowed, Some(true)) => Self::in_effect(question),
                (Status::Shadowed, _) | (_, Some(true)) => continue,
                _ if once_trusted == Some(true) => {
                    Finding { needs_trust: true, ..ignored("the folder is not trusted") }
                }
                _ => ignored("it only counts once what the client complains of is mended"),
            };
        }
    }
}
