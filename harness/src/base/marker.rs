//! The words by which candidates are recognised. All have one length, so none is part of another.

use std::fmt;

use regex::Captures;

/// How many candidates one layout can tell apart.
pub const MAX_CANDIDATES: usize = 1000;
/// How many layouts one launch can tell apart.
pub const MAX_SLOTS: usize = 100;

/// What stands in a background definition where a candidate would have its marker.
pub const UNMARKED: &str = "unmarked";

pattern! {
    PATTERN = "ww([md])([0-9]{2})x([0-9]{3})";
}

/// A marker depends only on a position, so equal layouts of different scenarios have equal bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Marker {
    /// Which of the layouts in a shared launch it belongs to; 0 in a launch of its own.
    pub slot: usize,
    /// The candidate's position among those that are laid out.
    pub position: usize,
    /// A second marker, for the description of something whose body carries the first.
    pub label: bool,
}

impl Marker {
    pub fn new(slot: usize, position: usize) -> Self {
        Self { slot, position, label: false }
    }

    pub fn label(self) -> Self {
        Self { label: true, ..self }
    }

    fn captured(found: &Captures) -> Self {
        let number = |group: usize| found[group].parse().expect("the pattern matched digits");
        Self { slot: number(2), position: number(3), label: &found[1] == "d" }
    }

    /// The distinct markers in `text`, in the order of their first appearance.
    pub fn find(text: &str) -> Vec<Self> {
        let mut seen = std::collections::BTreeSet::new();
        PATTERN.captures_iter(text).map(|found| Self::captured(&found)).filter(|marker| seen.insert(*marker)).collect()
    }

    pub fn replace(text: &str, with: impl Fn(Self) -> String) -> String {
        PATTERN.replace_all(text, |found: &Captures| with(Self::captured(found))).into_owned()
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ww{}{:02}x{:03}", if self.label { 'd' } else { 'm' }, self.slot, self.position)
    }
}
