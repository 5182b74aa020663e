//! Looking a query up in the index. `site/assets/search.js` does the same, function for function: change both.

use std::cmp::Reverse;

use serde::Serialize;

use super::index::{Index, Question};
use super::postings::Posting;
use super::vocabulary::{USUAL_CAUSES, Vocabulary};
use super::words::{normalize, parts, runs, split};

/// A match is dropped if its score is under this percentage of the best, unless it has every word literally.
const CUT_OFF: u64 = 55;
/// The most matches that are kept for their score alone.
const MOST_MATCHES: usize = 20;
/// How many questions are offered when none matches well.
const MOST_NEAR: usize = 5;
/// How much each part of a query counts, in per cent: a word, two words in the question's own order, and a symptom.
const WORD: u64 = 100;
const PAIR: u64 = 20;
const SYMPTOM: u64 = 25;
/// The same for a client's name, and for that name beside another client's.
const CLIENT: u64 = 10;
const TWO_CLIENTS: u64 = 50;
/// What the score of a question of a named mechanism is multiplied by, in per cent.
const NAMED_MECHANISM: u64 = 120;
/// A longer query is cut here, so that a pasted page does not take long.
const MOST_CHARACTERS: usize = 500;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SearchResult {
    /// The ids of the questions, best match first.
    pub ids: Vec<String>,
    /// The ids of the clients that the query names.
    pub clients: Vec<String>,
    /// False if the query names only clients. `ids` is then in no order of relevance.
    pub ranked: bool,
    /// The query holds only filters (clients, mechanisms and ids), so all the matches are equally wanted.
    pub only_filters: bool,
    /// Nothing matches well, so `ids` holds the nearest questions, or else the overview of each mechanism.
    pub near: bool,
    /// Sentences about words that were corrected or not found.
    pub notes: Vec<String>,
}

/// A query, word by word.
#[derive(Default)]
struct Reading {
    /// The term of each known word, filler included.
    terms: Vec<String>,
    /// The same with phrases joined and filler left out.
    sequence: Vec<String>,
    /// The ids of the named clients.
    clients: Vec<String>,
    mechanisms: Vec<String>,
    /// The terms that name neither a client nor a mechanism, and that find some question.
    subjects: Vec<String>,
    /// The words that are ids, parts of ids, or globs of ids.
    id_patterns: Vec<String>,
    /// The words that find no question.
    unknown: Vec<String>,
    notes: Vec<String>,
}

/// How well one question matches.
struct Match<'a> {
    question: &'a Question,
    score: u64,
    /// Whether it has any of the subjects in some form.
    has_subject: bool,
    /// How many of the subjects it has literally.
    literal_subjects: usize,
    /// The terms that have added to its score. Two words for one idea do not both count on the same term.
    credited: Vec<&'a str>,
}

/// Whether the pieces of `pattern` between its stars are in `id`, in order.
fn id_matches(id: &str, pattern: &str) -> bool {
    let id = id.to_lowercase();
    pattern.split('*').try_fold(id.as_str(), |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

impl Index {
    /// The questions that match, among those that are asked of the clients that the query names.
    pub fn search(&self, query: &str) -> SearchResult {
        let query = String::from_iter(query.chars().take(MOST_CHARACTERS));
        let reading = self.read(&query);
        let found = self.select(self.score(&reading), &reading);
        let Reading { clients, mechanisms, subjects, id_patterns, unknown, notes, .. } = &reading;

        let understood = subjects.len() + id_patterns.len();
        let near = found.is_empty()
            || id_patterns.is_empty() && self.looks_like_an_id(&query)
            || !unknown.is_empty() && (understood == 0 || unknown.len() > understood + mechanisms.len());
        let mut questions = Vec::from_iter(found.into_iter().map(|found| found.question));
        if near && (questions.is_empty() || understood + mechanisms.len() == 0) {
            questions = self.questions.iter().filter(|question| question.overview).collect();
        } else if near {
            questions.truncate(MOST_NEAR);
        }
        SearchResult {
            ids: questions.into_iter().map(|question| question.id.clone()).collect(),
            clients: clients.clone(),
            ranked: near || understood + mechanisms.len() > 0,
            only_filters: subjects.is_empty() && unknown.is_empty(),
            near,
            notes: notes.clone(),
        }
    }

    /// How well each question matches.
    fn score<'a>(&'a self, reading: &Reading) -> Vec<Match<'a>> {
        let Reading { terms, sequence, clients, mechanisms, subjects, .. } = reading;
        let unscored =
            |question| Match { question, score: 0, has_subject: false, literal_subjects: 0, credited: Vec::new() };
        let mut matches = Vec::from_iter(self.questions.iter().map(unscored));
        mechanisms.iter().for_each(|term| self.add_scores(&mut matches, term, WORD, false));
        subjects.iter().for_each(|term| self.add_scores(&mut matches, term, WORD, true));
        sequence.windows(2).for_each(|pair| self.add_scores(&mut matches, &pair.join(" "), PAIR, false));
        let client_share = if clients.len() > 1 { TWO_CLIENTS } else { CLIENT };
        clients.iter().for_each(|term| self.add_scores(&mut matches, term, client_share, false));
        if terms.iter().any(|term| self.symptoms.contains(term)) {
            self.add_scores(&mut matches, USUAL_CAUSES, SYMPTOM, false);
        }
        // A query that names two clients often asks whether one reads the files of the other.
        if clients.len() > 1 {
            self.add_scores(&mut matches, "other client", TWO_CLIENTS, false);
        }
        for found in &mut matches {
            found.score *= if mechanisms.contains(&found.question.mechanism) { NAMED_MECHANISM } else { 100 };
        }
        matches
    }

    /// The matches that pass the query's filters, best first, without the weak ones.
    fn select<'a>(&self, mut matches: Vec<Match<'a>>, reading: &Reading) -> Vec<Match<'a>> {
        let Reading { terms, clients, mechanisms, subjects, id_patterns, .. } = reading;
        matches.retain(|Match { question, .. }| {
            (clients.is_empty() || question.clients.iter().any(|id| clients.contains(id)))
                && (id_patterns.is_empty() || id_patterns.iter().any(|pattern| id_matches(&question.id, pattern)))
        });
        if subjects.is_empty() && mechanisms.is_empty() && id_patterns.is_empty() {
            return matches;
        }
        let is_named = |found: &Match| mechanisms.contains(&found.question.mechanism);
        let has_subject = |found: &Match| subjects.is_empty() || found.has_subject;
        let is_literal =
            |found: &Match| found.literal_subjects == subjects.len() && (mechanisms.is_empty() || is_named(found));
        // "Hook" or "command" may be an ordinary word. Beside other words, it is a filter only in a query of bare
        // keywords, and only if a question of that mechanism has them all.
        let is_keywords = !terms.iter().any(|term| self.filler.contains(term));
        if !mechanisms.is_empty() && (subjects.is_empty() || is_keywords && matches.iter().any(is_literal)) {
            matches.retain(|found| is_named(found) && has_subject(found));
        } else {
            matches.retain(|found| is_named(found) || has_subject(found));
        }
        let is_exact = |found: &Match| id_patterns.contains(&found.question.id.to_lowercase());
        matches.sort_by_key(|found| Reverse((is_exact(found), found.score, found.question.overview)));
        let best = matches.first().map_or(0, |found| found.score);
        let is_strong = |rank: usize, found: &Match| rank < MOST_MATCHES && found.score * 100 >= best * CUT_OFF;
        let kept = matches.into_iter().enumerate().filter(|(rank, found)| is_literal(found) || is_strong(*rank, found));
        kept.map(|(_, found)| found).collect()
    }

    /// Adds to each question the score of the best of the term's alternatives there.
    fn add_scores<'a>(&'a self, matches: &mut [Match<'a>], term: &str, share: u64, is_subject: bool) {
        let mut best = vec![(0, ""); matches.len()];
        for (alternative, term_weight) in self.alternatives(term) {
            for &Posting(question, weight, literal) in &self.postings[alternative] {
                let (found, score) = (&mut matches[question], u64::from(term_weight) * u64::from(weight));
                found.has_subject |= is_subject;
                found.literal_subjects += usize::from(is_subject && literal && alternative == term);
                if score > best[question].0 && !found.credited.contains(&alternative) {
                    best[question] = (score, alternative);
                }
            }
        }
        for (found, (score, alternative)) in matches.iter_mut().zip(best) {
            found.score += score * share;
            found.credited.push(alternative);
        }
    }

    /// Whether the query, clients aside, is one word such as `mcp/no-such-question`.
    fn looks_like_an_id(&self, query: &str) -> bool {
        let words = Vec::from_iter(typed_words(query).map(normalize).filter(|word| !self.clients.contains_key(word)));
        let [word] = words.as_slice() else { return false };
        !word.contains('.')
            && self.questions.iter().any(|question| word.starts_with(&format!("{}/", question.mechanism)))
    }

    /// The word of the query that gave a term.
    fn spelling(&self, term: &str, query: &str) -> Option<&String> {
        let known = split(query).filter_map(|word| self.words.get_key_value(&normalize(word)));
        known.filter(|(_, found)| *found == term).map(|(word, _)| word).next()
    }

    fn read(&self, query: &str) -> Reading {
        let typed = Vec::from_iter(typed_words(query));
        let (mut reading, mut words) = (Reading::default(), typed.iter().copied().enumerate().peekable());
        while let Some((at, word)) = words.next() {
            let lower = word.to_lowercase();
            let is_id = |question: &Question| match lower.contains(['/', '*']) {
                true => id_matches(&question.id, &lower),
                false => lower.contains(['-', '_']) && question.id.to_lowercase() == lower,
            };
            // "claude md" is `CLAUDE.md`.
            let file = words.peek().and_then(|(_, next)| self.words.get(&format!("{lower}.{}", normalize(next))));
            if let Some(term) = file {
                reading.terms.push(term.clone());
                words.next();
            } else if self.questions.iter().any(is_id) {
                reading.id_patterns.push(lower);
            } else if self.everyday_word_names_client(&typed, at) {
                reading.terms.push(format!("{lower} cli"));
            } else {
                self.read_word(word, &mut reading);
            }
        }
        reading.sequence = self.join_phrases(&reading.terms);
        for term in &reading.sequence {
            let (list, item) = match self.clients.get(term) {
                Some(id) => (&mut reading.clients, id),
                None if self.is_mechanism(term) => (&mut reading.mechanisms, term),
                None if !self.alternatives(term).is_empty() => (&mut reading.subjects, term),
                None => (&mut reading.unknown, self.spelling(term, query).unwrap_or(term)),
            };
            if !list.contains(item) {
                list.push(item.clone());
            }
        }
        if !reading.unknown.is_empty() {
            reading.notes.push(format!("No question mentions \"{}\".", reading.unknown.join("\" or \"")));
        }
        reading
    }

    /// Whether the word at this position is an id such as `continue`, and is not meant as the everyday word.
    fn everyday_word_names_client(&self, typed: &[&str], at: usize) -> bool {
        let lower = Vec::from_iter(typed.iter().map(|word| word.to_lowercase()));
        let (word, everyday) = (&lower[at], &Vocabulary::get().everyday);
        let (previous, next) = (lower[..at].last().map_or("", |word| word), lower.get(at + 1).map_or("", |word| word));
        let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
        let is_keywords = lower.iter().all(|word| !self.filler.contains(word) || self.clients.contains_key(word));
        self.filler.contains(word)
            && self.clients.contains_key(word)
            && [format!("{previous} {word}"), format!("{word} {next}")]
                .iter()
                .all(|two| !everyday.phrases.contains(two))
            && (is_keywords
                || at > 0 && typed[at] != word
                || is_in(&everyday.preceded_by, previous)
                || is_in(&everyday.followed_by, next))
    }

    /// Tries the word itself, another form of it, a part of its path, a correction, and at last its parts.
    fn read_word(&self, word: &str, reading: &mut Reading) {
        let (lower, parts) = (normalize(word), parts(word));
        let known_subpath = || {
            runs(&lower, "/").iter().filter(|path| path.contains('/')).find_map(|path| self.words.get(path)).cloned()
        };
        if let Some(term) = self.words.get(&lower).cloned().or_else(|| self.inflected(&lower)).or_else(known_subpath) {
            reading.terms.push(term);
        } else if !lower.contains(char::is_alphabetic) || word.chars().count() == 1 {
            // A version or a stray letter says nothing.
        } else if word.contains('/') {
            word.split('/').for_each(|segment| self.read_word(segment, reading));
        } else if let Some(correction) = self.correction(&lower) {
            reading.notes.push(format!("Searched for \"{correction}\" in place of \"{word}\"."));
            reading.terms.push(self.words[correction].clone());
        } else if parts != [word] {
            parts.into_iter().for_each(|part| self.read_word(part, reading));
        } else if !reading.unknown.contains(&lower) {
            reading.unknown.push(lower);
        }
    }

    /// The term of a word that is a known word or stem with another ending.
    fn inflected(&self, word: &str) -> Option<String> {
        Vocabulary::get().endings.iter().find_map(|(ending, replacement)| {
            let base =
                Some(word.strip_suffix(ending)?.to_owned() + replacement).filter(|base| base.chars().count() >= 3)?;
            let is_term = self.postings.contains_key(&base) || self.synonyms.contains_key(&base);
            self.words.get(&base).cloned().or(is_term.then_some(base))
        })
    }

    /// The nearest known word with the same first letter. Completing a word counts as a little less than one typo.
    fn correction(&self, word: &str) -> Option<&String> {
        let length = word.chars().count();
        let typos = usize::from(length >= 4) + usize::from(length >= 8 && !word.contains('.'));
        let cost = |known: &String| {
            let known_length = known.chars().count();
            if length >= 3 && known.starts_with(word) {
                return Some((known_length - length).min(9));
            }
            // In a short word, one other letter usually makes another word: "bake" is not "bare".
            let other_letter = length <= 5 && known_length == length && word.chars().any(|c| !known.contains(c));
            let distance =
                (known_length.abs_diff(length) <= typos && !other_letter).then(|| strsim::osa_distance(word, known))?;
            // A missing letter is the commonest typo.
            (distance <= typos).then_some(10 * distance + usize::from(known_length <= length))
        };
        let candidates = self.words.keys().filter(|known| known.chars().next() == word.chars().next());
        let costs =
            candidates.filter(|known| !self.filler.contains(*known)).filter_map(|known| Some((cost(known)?, known)));
        costs.min().map(|(_, known)| known)
    }

    /// The terms, with each phrase of the vocabulary and each client's name as one term, and with no filler.
    fn join_phrases(&self, mut terms: &[String]) -> Vec<String> {
        let mut joined = Vec::new();
        while !terms.is_empty() {
            let is_phrase = |length: &usize| {
                let phrase = terms[..*length].join(" ");
                self.synonyms.contains_key(&phrase) || self.clients.contains_key(&phrase)
            };
            let length = (2..=terms.len().min(3)).rev().find(is_phrase).unwrap_or(1);
            joined.push(terms[..length].join(" "));
            terms = &terms[length..];
        }
        joined.retain(|term| !self.filler.contains(term));
        joined
    }
}

/// The words of a query, without the version in `claude@2.1.229`.
fn typed_words(query: &str) -> impl Iterator<Item = &str> {
    query.split_whitespace().flat_map(|word| match word.split_once('@') {
        Some((client, _)) if client.ends_with(char::is_alphanumeric) => split(client),
        _ => split(word),
    })
}
