//! The language of queries, from `vocabulary.toml`.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// `vocabulary.toml` explains each field.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    pub filler: String,
    pub everyday: Everyday,
    pub idioms: Vec<String>,
    pub symptoms: String,
    causes: String,
    pub endings: Vec<(String, String)>,
    synonyms: Vec<String>,
    related: Vec<(String, String)>,
}

/// How to tell a client's id, such as `continue`, from the everyday word.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Everyday {
    pub preceded_by: String,
    pub followed_by: String,
    pub phrases: Vec<String>,
}

/// How much a synonym counts, and how much a related word, where the typed word counts 1.
const SYNONYM: f64 = 0.9;
pub const RELATED: f64 = 0.7;

/// The term that finds all the `causes`.
pub const USUAL_CAUSES: &str = "usual-causes";

impl Vocabulary {
    pub fn get() -> &'static Self {
        static VOCABULARY: LazyLock<Vocabulary> =
            LazyLock::new(|| toml::from_str(include_str!("vocabulary.toml")).expect("the vocabulary is tested"));
        &VOCABULARY
    }

    /// Each rule: the phrases that people type, the phrases that these also find, and how much those count.
    pub fn rules(&self) -> impl Iterator<Item = (Vec<&str>, Vec<&str>, f64)> {
        fn phrases(list: &str) -> Vec<&str> {
            list.split(',').map(str::trim).collect()
        }
        let synonyms = self.synonyms.iter().map(|list| (phrases(list), phrases(list), SYNONYM));
        let related = self.related.iter().map(|(typed, found)| (phrases(typed), phrases(found), RELATED));
        synonyms.chain(related).chain([(vec![USUAL_CAUSES], phrases(&self.causes), 1.0)])
    }
}
