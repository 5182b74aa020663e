//! Regular expressions and globs in client descriptions.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use globset::{Glob, GlobMatcher};
use regex::Regex;
use serde::{Deserialize, Serialize};

thread_local! {
    static KNOWN_VALID: Cell<bool> = const { Cell::new(false) };
}

/// Runs `parse` on a text whose patterns are known to be valid. Each is then only compiled if it is used, which
/// few are in a command that launches nothing.
pub(super) fn with_valid_patterns<T>(parse: impl FnOnce() -> T) -> T {
    KNOWN_VALID.set(true);
    let parsed = parse();
    KNOWN_VALID.set(false);
    parsed
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    source: String,
    regex: Arc<OnceLock<Regex>>,
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, regex::Error> {
        let regex = if KNOWN_VALID.get() { OnceLock::new() } else { Regex::new(&source)?.into() };
        Ok(Self { source, regex: regex.into() })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.source
    }
}

impl std::ops::Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.regex.get_or_init(|| Regex::new(&self.source).expect("the pattern is known to be valid"))
    }
}

impl Pattern {
    /// Whether there is a pattern, and it matches.
    pub fn finds(pattern: &Option<Self>, text: &str) -> bool {
        pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
    }
}

/// Patterns on scenario ids, as `--only` takes them.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs(pub Vec<GlobMatcher>);

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(globs: Vec<String>) -> Result<Self, globset::Error> {
        globs.iter().map(|glob| Ok(Glob::new(glob)?.compile_matcher())).collect::<Result<_, _>>().map(Self)
    }
}
