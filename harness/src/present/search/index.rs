//! The search index: the questions, the words that find them, and how much each word counts.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use serde_json::{Value, json};

use super::analyzer::Analyzer;
use super::document::{self, Document};
use super::postings::{Posting, postings};
use super::vocabulary::{RELATED, Vocabulary};
use crate::spec::client::Client;
use crate::spec::scenario::Scenario;

/// A mechanism's name says much about what is wanted, however many questions the mechanism has.
const LEAST_RARITY_OF_MECHANISM: f64 = 2.0;

#[derive(Debug, Serialize)]
pub struct Question {
    pub id: String,
    pub mechanism: String,
    /// The clients that are asked it.
    pub clients: Vec<String>,
    pub overview: bool,
}

pub struct Index {
    /// By mechanism, and then by id.
    pub(super) questions: Vec<Question>,
    /// The term of each known word.
    pub(super) words: HashMap<String, String>,
    pub(super) postings: HashMap<String, Vec<Posting>>,
    /// The other terms that a term finds, and how much each counts.
    pub(super) synonyms: HashMap<String, Vec<(String, f64)>>,
    /// The id of the client that a term names.
    pub(super) clients: BTreeMap<String, String>,
    pub(super) filler: BTreeSet<String>,
    pub(super) symptoms: BTreeSet<String>,
}

impl Index {
    pub fn new(scenarios: &[&Scenario], clients: &[&Client]) -> Self {
        let (documents, mut analyzer) = (document::all(scenarios, clients), Analyzer::new(clients));
        let postings = postings(&documents, &mut analyzer);
        let question = |Document { scenario, mechanism, clients, overview, .. }| Question {
            id: scenario.id.clone(),
            mechanism,
            clients,
            overview,
        };
        let questions: Vec<Question> = documents.into_iter().map(question).collect();

        let mut synonyms = HashMap::<String, Vec<(String, f64)>>::new();
        for (typed, found, weight) in Vocabulary::get().rules() {
            let found = found.into_iter().map(|text| analyzer.phrase(text)).filter(|term| postings.contains_key(term));
            let found = Vec::from_iter(found.map(|term| (term, weight)));
            typed.into_iter().for_each(|text| synonyms.entry(analyzer.phrase(text)).or_default().extend(found.clone()));
        }
        // Many questions say "an instruction file" where a user says CLAUDE.md.
        for (file, found) in postings.iter().filter(|(term, _)| term.contains('.') && !term.contains(' ')) {
            if let Some(mechanism) = usual_mechanism(found, &questions) {
                synonyms.entry(file.clone()).or_default().push((mechanism.into(), RELATED));
            }
        }
        let mut names = BTreeMap::new();
        for client in clients {
            let name = client.name.split('(').next().unwrap_or_default();
            let terms = [analyzer.phrase(name), client.id.clone(), format!("{} cli", client.id)];
            names.extend(terms.map(|term| (term, client.id.clone())));
        }
        let symptoms = Vocabulary::get().symptoms.split_whitespace().map(|word| analyzer.term(word)).collect();
        let filler = analyzer.filler.iter().map(|&word| word.to_owned()).collect();
        Self { questions, words: analyzer.words, postings, synonyms, clients: names, filler, symptoms }
    }

    pub(super) fn is_mechanism(&self, term: &str) -> bool {
        self.questions.iter().any(|question| question.overview && question.mechanism == term)
    }

    /// The terms that a typed term finds, itself first, each with its weight in hundredths.
    ///
    /// A rare word for a common idea says no more than the idea does, so the weights follow the rarity of all
    /// these terms together.
    pub(super) fn alternatives<'a>(&'a self, term: &str) -> Vec<(&'a str, u32)> {
        let own = self.postings.get_key_value(term).map(|(own, _)| (own.as_str(), 1.0));
        let others = self.synonyms.get(term).into_iter().flatten().map(|(other, weight)| (other.as_str(), *weight));
        let all = Vec::from_iter(own.into_iter().chain(others.filter(|(other, _)| *other != term)));
        let together = self.rarity(&all);
        let weigh = |&(other, weight): &(&'a str, f64)| {
            let alone = self.rarity(&[(other, 1.0)]);
            let rarity = if other == term { (alone + together) / 2.0 } else { together.min(alone) };
            let least = if self.is_mechanism(other) { LEAST_RARITY_OF_MECHANISM } else { 0.0 };
            (other, (100.0 * weight * rarity.max(least)).ceil() as u32)
        };
        all.iter().map(weigh).collect()
    }

    /// BM25's inverse document frequency. A question that holds a term only in passing counts as part of a document.
    fn rarity(&self, terms: &[(&str, f64)]) -> f64 {
        let mut shares = BTreeMap::<usize, f64>::new();
        for (term, factor) in terms {
            for &Posting(question, weight, _) in &self.postings[*term] {
                let share = shares.entry(question).or_default();
                *share = share.max((factor * f64::from(weight) / 100.0).min(1.0));
            }
        }
        let (all, holding) = (self.questions.len() as f64, shares.values().sum::<f64>());
        (1.0 + (all - holding + 0.5) / (holding + 0.5)).ln()
    }

    /// The index as `search.js` reads it. Maps are sorted lists of pairs, because any word can be a key.
    pub fn to_json(&self) -> Value {
        let terms = BTreeSet::from_iter(self.postings.keys().chain(self.synonyms.keys()));
        json!({
            "questions": self.questions,
            "words": Vec::from_iter(BTreeMap::from_iter(&self.words)),
            "postings": Vec::from_iter(BTreeMap::from_iter(&self.postings)),
            "alternatives": Vec::from_iter(terms.into_iter().map(|term| (term, self.alternatives(term)))),
            "phrases": BTreeSet::from_iter(self.synonyms.keys().filter(|term| term.contains(' '))),
            "clients": Vec::from_iter(&self.clients),
            "filler": self.filler,
            "everyday": Vocabulary::get().everyday,
            "symptoms": self.symptoms,
            "endings": Vocabulary::get().endings,
        })
    }
}

/// The mechanism of at least three in four of these questions, if they are enough to tell.
fn usual_mechanism<'a>(found: &[Posting], questions: &'a [Question]) -> Option<&'a str> {
    let mechanisms = Vec::from_iter(found.iter().map(|posting| questions[posting.0].mechanism.as_str()));
    let most = mechanisms.chunk_by(PartialEq::eq).max_by_key(|same| same.len())?;
    (most.len() >= 5 && 4 * most.len() >= 3 * found.len()).then_some(most[0])
}
