//! The texts by which one question is found.
//!
//! They come from the scenario and the clients' descriptions alone, so building an index reads no snapshot.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde_json::Value;

use crate::spec::answer::RepoPower;
use crate::spec::client::{Client, Place};
use crate::spec::scenario::{Mode, Scenario, Source};

pub struct Document<'a> {
    pub scenario: &'a Scenario,
    pub mechanism: String,
    /// The ids of the clients that are asked the question.
    pub clients: Vec<String>,
    /// How many of these clients have enough of the candidates to compare them.
    pub reach: usize,
    /// Of its mechanism's questions, this one compares the most scopes.
    pub overview: bool,
    /// The sentences in which the scenario words each possible answer, and its names for the candidates.
    pub answers: Vec<&'a str>,
    /// What its possible answers show that a repo can do.
    pub powers: Vec<&'a str>,
    /// The paths, variables and flags of its sources, on any client.
    pub places: Vec<&'a str>,
    /// The config keys in those sources.
    pub keys: Vec<&'a str>,
}

/// The document of each scenario, by mechanism and then by id.
pub fn all<'a>(scenarios: &[&'a Scenario], clients: &[&'a Client]) -> Vec<Document<'a>> {
    let mut documents: Vec<_> = scenarios.par_iter().map(|scenario| Document::new(scenario, clients)).collect();
    documents.sort_by_key(|document| (document.scenario.mechanism, &document.scenario.id));
    for section in documents.chunk_by_mut(|a, b| a.mechanism == b.mechanism) {
        let broadest = section.iter_mut().rev().max_by_key(|Document { scenario, reach, .. }| {
            let scopes = BTreeSet::from_iter(scenario.candidates.values().filter_map(|source| source.scope));
            (scenario.mode == Mode::Headless, scopes.len(), *reach)
        });
        broadest.into_iter().for_each(|document| document.overview = true);
    }
    documents
}

fn power_words(power: RepoPower) -> &'static str {
    match power {
        RepoPower::Run => "repo runs code",
        RepoPower::Read => "repo injects text",
        RepoPower::Send => "repo leaks data",
        RepoPower::OverrideUser => "repo overrides user",
        RepoPower::OverrideAdmin => "repo overrides managed policy",
    }
}

impl<'a> Document<'a> {
    fn new(scenario: &'a Scenario, clients: &[&'a Client]) -> Self {
        let asked = Vec::from_iter(clients.iter().copied().filter(|client| client.is_asked(scenario)));
        let wordings = scenario.answers.iter().flat_map(|wording| wording.lead.iter().chain(&wording.says));
        let powers = scenario.answers.iter().flat_map(|wording| &wording.repo_can).map(|power| power_words(*power));
        let mut document = Self {
            scenario,
            mechanism: scenario.mechanism.to_string(),
            clients: asked.iter().map(|client| client.id.clone()).collect(),
            reach: 0,
            overview: false,
            powers: powers.collect(),
            answers: wordings.chain(scenario.labels.values()).map(String::as_str).collect(),
            places: Vec::new(),
            keys: Vec::new(),
        };
        document.add_flags(&scenario.args);
        document.places.extend(scenario.env.keys().map(String::as_str));
        scenario.files.values().for_each(|text| document.add_keys_of_text(text));
        let written = || scenario.candidates.values().chain(scenario.given.values());
        written().flat_map(|source| source.on.values().chain([source])).for_each(|source| document.add_source(source));
        for client in &asked {
            let sources = written().filter_map(|source| source.for_client(&client.id));
            let sources = sources.filter(|source| source.skip.is_none());
            let present =
                sources.filter(|source| document.add_places(client, source) || source.scope.is_none()).count();
            document.reach += usize::from(present >= written().count().min(2));
        }
        if scenario.config_dir.is_some() {
            document
                .places
                .extend(asked.iter().filter_map(|client| Some(client.config_dir.as_ref()?.variable.as_str())));
        }
        for names in [&mut document.places, &mut document.keys] {
            names.sort_unstable();
            names.dedup();
        }
        document
    }

    /// What the scenario itself spells out.
    fn add_source(&mut self, source: &'a Source) {
        let paths = source.files.keys().chain(source.links.keys()).chain(&source.file);
        self.places.extend(paths.map(|path| path.as_str()).chain(source.env.keys().map(String::as_str)));
        self.add_flags(&source.args);
        source.files.values().for_each(|text| self.add_keys_of_text(text));
        self.keys.extend(source.fields.extra.iter().flatten().map(|(key, _)| key.as_str()));
    }

    /// What a client's description adds to a portable source. False if the client has no place for it.
    fn add_places(&mut self, client: &'a Client, source: &Source) -> bool {
        let mechanism = source.mechanism.unwrap_or(self.scenario.mechanism);
        let Some(support) = client.mechanisms.get(&mechanism) else { return false };
        let kind = source.kind.unwrap_or(mechanism.traits().kinds[0]);
        let takes_kind = |place: &Place| match place.kinds.as_slice() {
            [] => support.shapes.contains_key(&kind),
            kinds => kinds.contains(&kind),
        };
        // Where a file moved between releases, each of its places counts.
        let places = support.places.iter().filter(|place| Some(place.scope) == source.scope && takes_kind(place));
        for place in places.clone() {
            self.places.extend(place.file.as_deref().filter(|_| source.file.is_none()));
            self.places.extend(place.assign.iter().chain(place.add.env.keys()).map(String::as_str));
            self.add_flags(&place.add.args);
            self.keys.extend(place.at.as_ref().unwrap_or(&support.at).iter().map(String::as_str));
            place
                .shape
                .as_ref()
                .or(support.shapes.get(&kind))
                .into_iter()
                .for_each(|shape| self.add_keys_of_value(shape));
            if let Some(approval) = source.approval.and_then(|approval| place.approvals.get(&approval)) {
                self.places.extend(approval.files.keys().map(String::as_str));
                approval.files.values().for_each(|content| self.add_keys_of_value(content));
            }
        }
        places.count() > 0
    }

    fn add_flags(&mut self, args: &'a [String]) {
        self.places.extend(args.iter().filter(|arg| arg.starts_with('-')).filter_map(|flag| flag.split('=').next()));
    }

    fn add_keys_of_value(&mut self, value: &'a Value) {
        match value {
            Value::Object(fields) => {
                self.keys.extend(fields.keys().map(String::as_str));
                fields.values().for_each(|inner| self.add_keys_of_value(inner));
            }
            Value::Array(items) => items.iter().for_each(|inner| self.add_keys_of_value(inner)),
            Value::String(text) => self.add_keys_of_text(text),
            _ => {}
        }
    }

    /// The keys of JSON, TOML or YAML. The text is not parsed, because many scenarios break it on purpose.
    fn add_keys_of_text(&mut self, text: &'a str) {
        pattern! {
            KEY = r#"[A-Za-z][A-Za-z0-9_.-]*"? ?[:=\]]"#;
        }
        if text.contains([':', '=']) {
            self.keys.extend(KEY.find_iter(text).map(|key| key.as_str().trim_end_matches(['"', ' ', ':', '=', ']'])));
        }
    }
}
