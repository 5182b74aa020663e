//! How much each term weighs in each question: the term-frequency half of BM25F.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Serialize;

use super::analyzer::Analyzer;
use super::document::Document;
use super::words::split;
use crate::spec::scenario::Mode;

/// How much a term counts in each field. In the wording of a question of average length, it counts 1.
const MECHANISM: f64 = 1.2;
const ID: f64 = 1.0;
const REPO_POWER: f64 = 0.6;
const ANSWER: f64 = 0.3;
const PLACE: f64 = 0.2;
const KEY: f64 = 0.35;
const CANDIDATE: f64 = 0.3;
const PART_OF_KEY: f64 = 0.05;
/// BM25's `k1`: how soon more of the same term stops counting.
const SATURATION: f64 = 1.2;
/// BM25's `b`: how much a long question dilutes its terms.
const LENGTH_EFFECT: f64 = 0.5;

/// A question by its position, the term's weight there in hundredths, and whether the match is *literal*:
/// in the question's wording, id, candidates or places.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Posting(pub usize, pub u32, pub bool);

/// The ways to analyze a text.
#[derive(Clone, Copy)]
enum Reading {
    Prose,
    Name,
    Parts,
    Id,
}

/// Numbers the terms, and analyzes each distinct text once, because most words, places and keys are in many questions.
struct Terms<'a> {
    analyzer: &'a mut Analyzer,
    numbers: IndexSet<String>,
    /// For each way of reading.
    analyzed: [HashMap<&'a str, Vec<usize>>; 4],
}

impl<'a> Terms<'a> {
    fn of(&mut self, reading: Reading, text: &'a str) -> &[usize] {
        self.analyzed[reading as usize].entry(text).or_insert_with(|| {
            let terms = match reading {
                Reading::Prose => self.analyzer.prose(text),
                Reading::Name => self.analyzer.place(text),
                Reading::Parts => self.analyzer.parts_of(text),
                Reading::Id => self.analyzer.id(text),
            };
            terms.into_iter().map(|term| self.numbers.insert_full(term).0).collect()
        })
    }
}

/// A term's occurrences in one question.
#[derive(Clone, Copy)]
struct Occurrences {
    question: usize,
    frequency: f64,
    literal: bool,
    last_field: usize,
}

/// Of two questions that match equally well, the more general is the likelier to be wanted.
fn generality(document: &Document) -> f64 {
    let factors =
        [(document.overview, 1.15), (document.reach <= 1, 0.9), (document.scenario.mode != Mode::Headless, 0.85)];
    factors.into_iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product()
}

pub fn postings(documents: &[Document], analyzer: &mut Analyzer) -> HashMap<String, Vec<Posting>> {
    let mut terms = Terms { analyzer, numbers: IndexSet::new(), analyzed: Default::default() };
    let length = |document: &'_ Document| document.scenario.question.split_whitespace().count() as f64;
    let average = (documents.iter().map(length).sum::<f64>() / documents.len() as f64).max(1.0);
    let mut found = Vec::<Vec<Occurrences>>::new();
    for (question, document) in documents.iter().enumerate() {
        let scenario = document.scenario;
        let dilution = 1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length(document) / average;
        // The texts of each field, how they are read, their weight, and whether a match there is literal.
        let fields = [
            (&vec![scenario.question.as_str()], Reading::Prose, 1.0 / dilution, true),
            (&vec![document.mechanism.as_str()], Reading::Name, MECHANISM, true),
            (&vec![scenario.id.as_str()], Reading::Id, ID, true),
            (&Vec::from_iter(scenario.candidates.keys().map(String::as_str)), Reading::Prose, CANDIDATE, true),
            (&document.places, Reading::Name, PLACE, true),
            (&document.keys, Reading::Name, KEY, false),
            (&document.keys, Reading::Parts, PART_OF_KEY, false),
            (&document.powers, Reading::Prose, REPO_POWER, false),
            // Word by word: pairs of words would make the index much larger for little gain.
            (&Vec::from_iter(document.answers.iter().copied().flat_map(split)), Reading::Prose, ANSWER, false),
            // However it is worded, the overview of a mechanism is about the order of its scopes.
            (&Vec::from_iter(document.overview.then_some("order")), Reading::Name, 1.0, false),
        ];
        for (field, (texts, reading, weight, literal)) in fields.into_iter().enumerate() {
            for text in texts {
                for &term in terms.of(reading, text) {
                    found.resize_with(found.len().max(term + 1), Vec::new);
                    match found[term].last_mut().filter(|last| last.question == question) {
                        // A term counts once in a field: a file that eight clients share is no better a match for that.
                        Some(last) if last.last_field == field => {}
                        Some(last) => {
                            (last.frequency, last.last_field) = (last.frequency + weight, field);
                            last.literal |= literal;
                        }
                        None => {
                            found[term].push(Occurrences { question, frequency: weight, literal, last_field: field })
                        }
                    }
                }
            }
        }
    }
    let generality = Vec::from_iter(documents.iter().map(generality));
    let posting = |Occurrences { question, frequency, literal, .. }| {
        let weight = generality[question] * frequency * (SATURATION + 1.0) / (frequency + SATURATION);
        Posting(question, (100.0 * weight).ceil() as u32, literal)
    };
    terms.numbers.into_iter().zip(found).map(|(term, list)| (term, list.into_iter().map(posting).collect())).collect()
}
