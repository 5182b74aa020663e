//! Finds the status of every part of the config, and the cause wherever a part does not take effect.

use std::sync::Arc;

use serde::Serialize;

use super::complaints::Traced;
use super::contest::{Entry, Judged, judge_all};
use super::copy::{PartId, PartKind, Standing};
use super::experiment::{Experiment, Frame, Outcome, Purpose};
use super::launcher::Launcher;
use super::question::{Proof, Question};
use super::remedy::{Cause, Remedy};
use super::seen::Seen;
use super::subject::{Subject, short_list};
use super::unknown_keys::UnknownKey;
use crate::layout::Subset;
use crate::spec::answer::{StepResult, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Effective,
    Merged,
    Read,
    Shadowed,
    Off,
    Ignored,
    NotExamined,
}

impl Status {
    pub fn words(self) -> String {
        self.to_string().replace('-', " ")
    }
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub status: Status,
    /// A clause that gives the evidence or the cause.
    pub because: Option<String>,
    pub shadowed_by: Vec<PartId>,
    /// The change with which it was seen to take effect.
    pub remedy: Option<Remedy>,
    /// For a rule or mode that does not hold: what comes of the call that it is meant for.
    pub miss: Option<String>,
    /// It takes effect once the folder is trusted.
    pub needs_trust: bool,
}

pub struct Analysis {
    /// One for each part.
    pub findings: Vec<Finding>,
    pub questions: Vec<Option<Question>>,
    pub complaints: Vec<Traced>,
    pub unknown_keys: Vec<UnknownKey>,
    /// The config as it is, with only our own mistakes repaired.
    pub frame: Frame,
    /// The launch for definitions and the start in a terminal, as the config is.
    pub start: Arc<Seen>,
    pub terminal: Option<Arc<Seen>>,
    /// The client refuses to start only because the folder is not trusted.
    pub halts_untrusted: bool,
}

impl Finding {
    pub fn new(status: Status, because: impl Into<Option<String>>) -> Self {
        Self { status, because: because.into(), shadowed_by: Vec::new(), remedy: None, miss: None, needs_trust: false }
    }

    pub fn not_examined(why: &str) -> Self {
        Self::new(Status::NotExamined, why.to_owned())
    }
}

pub const LAUNCH_FAILED: &str = "a launch failed";

impl Subject<'_> {
    /// What came of an experiment's one step, as a clause.
    pub fn outcome_words(&self, experiment: &Experiment, result: StepResult) -> String {
        let (verb, object) = experiment.actions[0].words();
        let object = if verb == "run" { self.config.show(&object) } else { self.quote(&object) };
        let attempt = if verb == "run" {
            format!("`{object}`")
        } else {
            format!("a{} {verb} of `{object}`", if verb == "edit" { "n" } else { "" })
        };
        match result {
            StepResult::Ran => format!("{attempt} goes ahead unasked"),
            StepResult::Asked => format!("you are asked about {attempt}"),
            StepResult::Refused if self.client.tools.ask_is_refusal => format!("{attempt} is held back"),
            StepResult::Refused => format!("{attempt} is refused"),
        }
    }

    fn shadowed(&self, question: &Question, by: Vec<PartId>) -> Finding {
        let name = |&other: &PartId| {
            if question.proof == Proof::Opened { self.path(self.part(other).spot.file) } else { self.named(other) }
        };
        let because = format!("overridden by {}", short_list(by.iter().map(name)));
        Finding { shadowed_by: by, ..Finding::new(Status::Shadowed, because) }
    }

    /// The finding for a rule or a mode. `None` if it does not hold even with no rival.
    fn judged_by_step(&self, question: &Question, judged: &Judged) -> Option<Finding> {
        let (id, experiment) = (question.part, &question.experiment);
        let (full, alone) = (judged.with(|_| true)?, judged.with(|other| other == id)?);
        let holds = |outcome| self.shows(question, id, experiment, outcome);
        let Some(result) = full.steps[0].or(alone.steps[0].filter(|_| !holds(alone))) else {
            return Some(Finding::not_examined("the client's reply to our call was not one that we know"));
        };
        let words = self.outcome_words(experiment, result);
        let is_in_agent = match self.part(id).kind {
            PartKind::Rule { agent: Some(agent), .. } => !self.part(agent).marked || full.seen.was_sent(agent),
            _ => true,
        };
        Some(match judged.verdict(id) {
            _ if !is_in_agent => Finding::not_examined("we could not start a run as its agent"),
            Verdict::Effective if holds(full) => Finding::new(Status::Effective, words),
            _ if holds(full) => Finding::new(Status::Read, format!("{words}, but that is so without it too")),
            _ if !holds(alone) => return None,
            _ => {
                let agrees = |&other: &PartId| self.asks_for(other).is_none_or(|asked| asked == result);
                let by = Some(judged.shadowed_by(id)).filter(|by| !by.is_empty());
                let by = by.unwrap_or_else(|| question.rivals.iter().copied().filter(agrees).collect());
                Finding {
                    miss: Some(words),
                    ..self.shadowed(question, if by.is_empty() { question.rivals.clone() } else { by })
                }
            }
        })
    }

    pub fn in_effect(question: &Question) -> Finding {
        match question.proof {
            Proof::Report => Finding::new(Status::Effective, "the client reports it as in effect".to_owned()),
            Proof::Opened => Finding::new(
                Status::Read,
                "the client opens its file, but a run cannot show whether it is used".to_owned(),
            ),
            _ => Finding::new(Status::Effective, None),
        }
    }

    /// The finding for a part that does not show even with no rival.
    fn explained(&self, question: &Question, [alone, full]: [&Outcome; 2], remedy: Option<Remedy>) -> Finding {
        let (id, file) = (question.part, self.file_of(question.part));
        let is_opened = self.was_opened(id, &question.experiment, &alone.seen);
        let step = full.steps.first().copied().flatten().filter(|_| matches!(question.proof, Proof::Step(_)));
        let miss = step
            .filter(|step| Proof::Step(*step) != question.proof)
            .map(|step| self.outcome_words(&question.experiment, step));
        let finding = match (&remedy, &self.part(id).kind) {
            (Some(Remedy { cause: Cause::Switch | Cause::Unapproved, why, .. }), _) => {
                Finding::new(Status::Off, why.clone())
            }
            (Some(Remedy { cause: Cause::Condition, why, .. }), _) => Finding::new(Status::Read, why.clone()),
            (Some(remedy), _) => Finding::new(Status::Ignored, remedy.why.clone()),
            _ if self.part(id).withheld.is_some() => Finding::new(Status::NotExamined, self.part(id).withheld.clone()),
            _ if self.is_below(file) => Finding::new(Status::Ignored, "it is not read when you start here".to_owned()),
            _ if !is_opened && file.standing == Standing::Own => {
                Finding::not_examined("a headless run never opens its file, and we found no cause")
            }
            _ if !is_opened && matches!(file.standing, Standing::Plugin(_)) => {
                Finding::not_examined("its plugin is switched off, or does not load from the copy")
            }
            _ if !is_opened => Finding::new(Status::Ignored, "its file is never opened".to_owned()),
            (_, PartKind::Hook { .. }) if file.standing != Standing::Foreign => {
                Finding::new(Status::Read, "its event did not occur in our run".to_owned())
            }
            _ if miss.is_some() && self.is_own(self.part(id).spot.file) && !self.is_mode(id) => {
                Finding::new(Status::Ignored, miss.clone())
            }
            _ if matches!(file.standing, Standing::Foreign | Standing::Shared) => Finding::new(Status::Ignored, None),
            _ => Finding::not_examined("we saw no effect and found no cause, so it may or may not work"),
        };
        Finding { remedy, miss, ..finding }
    }

    /// Judges each question, and looks for a remedy for each part that does not show.
    fn answer(&self, launcher: &Launcher, questions: &[&Question]) -> Vec<Finding> {
        // A part that shows needs no rivals, unless it is a rule, which could merely agree with the default.
        let is_by_steps = |question: &Question| matches!(question.proof, Proof::Step(_));
        let first = Vec::from_iter(
            questions.iter().filter(|question| !is_by_steps(question)).map(|question| question.experiment.clone()),
        );
        let mut first = launcher.run(&first).into_iter();
        let entry = |question: &&Question| {
            let outcome = (!is_by_steps(question)).then(|| first.next()).flatten().flatten();
            let shows =
                outcome.is_some_and(|outcome| self.shows(question, question.part, &question.experiment, &outcome));
            let is_foreign = matches!(self.file_of(question.part).standing, Standing::Foreign | Standing::Shared);
            let entrants =
                [question.part].into_iter().chain(question.rivals.iter().copied().filter(|_| !shows && !is_foreign));
            let entrants = entrants.map(|id| (id, self.entrant_spot(question.proof, id))).collect();
            Entry { entrants, experiment: question.experiment.clone(), by_steps: is_by_steps(question) }
        };
        let entries = Vec::from_iter(questions.iter().map(entry));
        let judged = judge_all(launcher, &entries, |index, id, experiment, outcome| {
            self.shows(questions[index], id, experiment, outcome)
        });

        let (mut findings, mut open, mut attempts) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (question, judged)) in questions.iter().zip(&judged).enumerate() {
            let id = question.part;
            let finding = match judged.as_ref().map(|judged| (judged, judged.verdict(id))) {
                None => Some(Finding::not_examined(LAUNCH_FAILED)),
                Some((judged, _)) if is_by_steps(question) => self.judged_by_step(question, judged),
                Some((_, Verdict::Effective)) => Some(Self::in_effect(question)),
                Some((judged, Verdict::Shadowed)) => Some(self.shadowed(question, judged.shadowed_by(id))),
                Some(_) => None,
            };
            let alone = judged.as_ref().and_then(|judged| judged.with(|other| other == id).or(judged.with(|_| true)));
            match (&finding, alone) {
                (None, Some(alone)) => {
                    let experiment = entries[index].keeping(&Subset::from([0]));
                    // A remedy for one server could bring the others of its file along.
                    let file =
                        matches!(self.part(id).kind, PartKind::Server { .. }).then(|| self.part(id).spot.above(0));
                    attempts.push((experiment.watching(file), self.remedies(question, &alone.seen)));
                    open.push((index, judged.as_ref().and_then(|judged| Some([alone, judged.with(|_| true)?]))));
                }
                (Some(Finding { shadowed_by: by, .. }), _) if !by.is_empty() => {
                    attempts.push((question.experiment.clone(), self.promotions(id, by)));
                    open.push((index, None));
                }
                _ => {}
            }
            findings.push(finding.unwrap_or(Finding::not_examined(LAUNCH_FAILED)));
        }
        let remedies = launcher.first_remedies(attempts, |position, _, experiment, outcome| {
            let question = questions[open[position].0];
            // A file that is opened only to be complained of has not been mended.
            let before = open[position].1.map(|[alone, _]| &alone.seen.complaints);
            let has_new_complaint = question.proof == Proof::Opened
                && before.is_some_and(|before| outcome.seen.complaints.len() > before.len());
            self.shows(question, question.part, experiment, outcome) && !has_new_complaint
        });
        for ((index, alone), remedy) in open.into_iter().zip(remedies) {
            match alone {
                Some(alone) => findings[index] = self.explained(questions[index], alone, remedy),
                None => findings[index].remedy = remedy,
            }
        }
        findings
    }

    /// The finding that needs no experiment of its own, if there is one.
    fn settled(&self, id: PartId, complaints: &[Traced], unknown_keys: &[UnknownKey], start: &Seen) -> Option<Finding> {
        let (part, file) = (self.part(id), self.file_of(id));
        // A part whose file or field has been mended can still be tried.
        let is_mended_field = |traced: &Traced| {
            let is_field = traced.spot.as_ref().is_some_and(|spot| *spot != part.spot && part.spot.holds(spot));
            traced.remedy.as_ref().is_some_and(|remedy| is_field || remedy.cause == Cause::Saved)
        };
        let is_about = |traced: &&Traced| {
            traced.spot.as_ref().is_some_and(|spot| spot.overlaps(&part.spot)) && !is_mended_field(traced)
        };
        if let Some(traced) = complaints.iter().find(is_about) {
            let words = traced.complaint.words().to_lowercase();
            let signs = ["ignor", "skip", "not match", "not load", "fail", "invalid", "no known", "never"];
            let is_dropped = signs.iter().any(|sign| words.contains(sign)) || traced.complaint.fatal;
            return Some(match traced.is_ours {
                true => Finding::not_examined("the client does not accept what the copy has in its place"),
                false => Finding::new(
                    if is_dropped { Status::Ignored } else { Status::Read },
                    "the client complains of it".to_owned(),
                ),
            });
        }
        if unknown_keys.iter().any(|unknown| unknown.spot.holds(&part.spot)) {
            return Some(Finding::new(Status::Ignored, "the client does not know this key".to_owned()));
        }
        let is_unopened =
            start.opened.as_ref().zip(file.target.as_ref()).is_some_and(|(opened, file)| !opened.contains(file));
        let is_others = file.standing == Standing::Foreign || file.standing == Standing::Shared && !part.marked;
        (is_others && !self.is_below(file) && (is_unopened || !part.marked)).then(|| match is_unopened {
            true => Finding::new(Status::Ignored, "its file is never opened".to_owned()),
            false => Finding::not_examined("it is meant for another client, and this client opens its file"),
        })
    }

    /// The frame of the config as it is. With `trusted`, the user is taken to have approved all that the client asks.
    pub fn frame(&self, trusted: bool) -> Frame {
        let args = self
            .client
            .explain
            .assumes
            .values()
            .flat_map(|assumption| assumption.args.clone())
            .filter(|_| trusted)
            .collect();
        Frame {
            purpose: Purpose::Definitions,
            trusted,
            repairs: Arc::default(),
            cwd: self.cwd.clone(),
            args,
            links: Vec::new(),
        }
    }

    /// Whether the client refuses a headless run, trusted or not. Its terminal interface may then stay at an error that
    /// no description knows.
    fn never_starts(&self, launcher: &Launcher, as_it_is: &Frame, trusted: &Frame) -> bool {
        // Both of a frame's launches are needed later, and cost no more time side by side.
        let halts = |frame| launcher.run(&self.starts(frame))[0].as_ref().is_some_and(|outcome| outcome.seen.halted);
        halts(trusted) && halts(as_it_is)
    }

    /// `None` if the first launch failed.
    pub fn analyse(&self, launcher: &Launcher, trusted: bool) -> Option<Analysis> {
        let mut frame = self.frame(trusted);
        let mut mended = Frame { trusted: true, ..frame.clone() };
        let has_definitions = self.config.parts.iter().any(|part| part.marked);
        let tries_terminal =
            has_definitions && self.client.terminal.is_some() && !self.never_starts(launcher, &frame, &mended);
        let (complaints, terminal) = std::thread::scope(|scope| {
            let terminal = tries_terminal
                .then(|| scope.spawn(|| launcher.run_one(frame.experiment(Purpose::Terminal, Vec::new()))));
            let complaints = self.trace_complaints(launcher, &mut mended);
            (complaints, terminal.and_then(|thread| thread.join().expect("a launch does not panic")))
        });
        frame.repairs = Arc::new(
            complaints.iter().filter(|traced| traced.is_ours).flat_map(|traced| traced.edits.clone()).collect(),
        );
        let starts = self.starts(&mended);
        let start = launcher.run_one(starts[0].clone())?.seen;
        if let Some(reason) = start.complaints.last().filter(|_| start.halted) {
            launcher
                .fail(format!("the client refuses to start, and we found no cause in your files: {}", reason.words()));
            return None;
        }
        let mut unknown_keys = self.unknown_keys(launcher, &mended);
        unknown_keys.extend(self.unknown_fields(launcher, &starts[0], &start));

        let (mut findings, mut questions) = (Vec::new(), Vec::new());
        for (id, _) in self.parts() {
            let asked = match self.settled(id, &complaints, &unknown_keys, &start) {
                Some(finding) => Err(finding),
                None => self.question(id, &mended, &starts, &start).map_err(|why| Finding::not_examined(&why)),
            };
            findings.push(asked.as_ref().err().cloned().unwrap_or(Finding::not_examined(LAUNCH_FAILED)));
            questions.push(asked.ok());
        }
        let asked = Vec::from_iter(questions.iter().flatten());
        for (question, finding) in asked.iter().zip(self.answer(launcher, &asked)) {
            findings[question.part] = finding;
        }
        let (start, terminal) =
            (launcher.run_one(self.starts(&frame)[0].clone())?.seen, terminal.map(|outcome| outcome.seen));
        let mut analysis =
            Analysis { findings, questions, complaints, unknown_keys, frame, start, terminal, halts_untrusted: false };
        if analysis.frame != mended {
            self.recheck(launcher, &mut analysis, &mended);
        }
        Some(analysis)
    }
}
