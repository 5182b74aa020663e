//! The `trace` table of a description: what is known about the paths that the client tries.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::base::sandbox_paths::TreePath;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct TraceNotes {
    /// The prompt of a traced launch, for a client that only looks for some config when the prompt calls for it.
    pub prompt: Option<String>,
    /// Folders that every traced launch starts with. Unlike a file of a layout, a folder is dated now.
    pub folders: Vec<TreePath>,
    /// Paths that it tries and that are no config, such as its sessions. They are never stored.
    pub noise: PathNotes,
    /// Places in which it looks and that no mechanism of the description has.
    pub other: PathNotes,
    /// Places of the description in which a traced launch does not look.
    pub unseen: PathNotes,
}

/// Sentences, each with the patterns of the paths that it is about.
#[derive(Debug, Default, Deserialize)]
pub struct PathNotes(IndexMap<String, Vec<PathPattern>>);

/// A glob that also matches all that lies below a folder that it matches, unless it ends with a slash.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern {
    text: String,
    glob: Glob,
    /// Compiled when it is first used.
    matcher: OnceLock<GlobMatcher>,
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        if !pattern.starts_with(['*', '{']) {
            TreePath::try_from(pattern.clone())?;
        }
        let glob =
            GlobBuilder::new(pattern.trim_end_matches('/')).literal_separator(true).empty_alternates(true).build();
        glob.map(|glob| Self { text: pattern, glob, matcher: OnceLock::new() }).map_err(|error| error.to_string())
    }
}

impl PathPattern {
    pub fn matches(&self, path: &TreePath) -> bool {
        let levels = if self.text.ends_with('/') { 1 } else { usize::MAX };
        let matcher = self.matcher.get_or_init(|| self.glob.compile_matcher());
        path.ancestors().take(levels).any(|above| matcher.is_match(above.as_str()))
    }
}

impl PathNotes {
    /// The first sentence that is about the path.
    pub fn find(&self, path: &TreePath) -> Option<&str> {
        let found = self.0.iter().find(|(_, patterns)| patterns.iter().any(|pattern| pattern.matches(path)));
        found.map(|(sentence, _)| sentence.as_str())
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.0.values().flatten().map(|pattern| pattern.text.as_str())
    }

    /// The patterns that match none of the paths.
    pub fn unused<'a>(&'a self, paths: &[&TreePath]) -> Vec<&'a str> {
        let unused = self.0.values().flatten().filter(|pattern| !paths.iter().any(|path| pattern.matches(path)));
        unused.map(|pattern| pattern.text.as_str()).collect()
    }
}
