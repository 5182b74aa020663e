//! The fixed places and addresses inside every sandbox, and the scenario paths that name them.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::input::suggest;

pub const HOME: &str = "/home/user";
pub const PARENT: &str = "/projects";
pub const REPO: &str = "/projects/repo";
/// This program.
pub const BINARY: &str = "/opt/whichwins";
/// What `{{ probe }}` stands for. Some clients refuse a command under a world-writable folder.
pub const PROBE: &str = "/srv/probe";
/// As the first argument of a probe, or in its address after `/mcp/` or `/sse/`, this word makes it record every
/// variable or header that holds a marker.
pub const MARKED: &str = "all-marked";
/// The pipe that probes write their records to. A client's own sandbox may make every file
/// read-only and cut the network, but a pipe can still be written.
pub const RECORDS: &str = "/tmp/.probe-records";
/// A file with the names of further tools that every probe offers, one a line.
pub const PROBE_TOOLS: &str = "/etc/whichwins/tools";
/// The log of a traced launch.
pub const TRACE: &str = "/run/trace";
/// What a client unpacks or compiles once, and every later launch only reads.
pub const CACHE: &str = "/opt/cache";
/// The stand-in model and the HTTP probes. Each sandbox has a loopback of its own.
pub const ADDRESS: &str = "127.0.0.1:18080";
/// The HTTPS proxy that stands in for a vendor's account service.
pub const ACCOUNT_PROXY: &str = "127.0.0.1:18081";
/// The certificate by which a client trusts that proxy. Each launch makes its own.
pub const ACCOUNT_CERTIFICATE: &str = "/run/stand-in-account-service.pem";
/// The file `HOST/PATH.json` in this folder is what that proxy answers to a GET of `https://HOST/PATH`.
pub const ACCOUNT_FILES: &str = "etc/stand-in-account/";

/// Root words and their folders. `repo` comes before the folder that holds it.
const ROOTS: [(&str, &str); 4] = [("repo", REPO), ("home", HOME), ("parent", PARENT), ("etc", "/etc")];
const MAX_DEPTH: usize = 64;
const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 2048;

/// A path that starts with `home`, `repo`, `parent` or `etc` and stays there.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^(home|repo|parent|etc)(/|$)"))]
pub struct TreePath(String);

impl TryFrom<String> for TreePath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let mut names: Vec<&str> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let root = if path.starts_with('/') { "/" } else { names.first().copied().unwrap_or_default() };
        if names.contains(&"..") {
            return Err(format!(
                "the path `{path}` can leave its root by `..`; write it from home/, repo/, parent/ or etc/"
            ));
        }
        if !ROOTS.iter().any(|(word, _)| *word == root) {
            let help = suggest(root, ROOTS.map(|(word, _)| word));
            return Err(format!("the path `{path}` does not start with a root; {help}"));
        }
        if path.chars().any(char::is_control) {
            return Err(format!("the path {path:?} holds a control character; remove it"));
        }
        if names.len() > MAX_DEPTH
            || path.len() > MAX_PATH_BYTES
            || names.iter().any(|name| name.len() > MAX_NAME_BYTES)
        {
            return Err(format!(
                "a path has a limit of {MAX_DEPTH} levels, {MAX_PATH_BYTES} bytes, and {MAX_NAME_BYTES} bytes a name"
            ));
        }
        if names.starts_with(&["parent", "repo"]) {
            names.remove(0);
        }
        Ok(Self(names.join("/")))
    }
}

impl TreePath {
    pub fn parse(path: &str) -> anyhow::Result<Self> {
        Self::try_from(path.to_owned()).map_err(anyhow::Error::msg)
    }

    pub fn repo() -> Self {
        Self("repo".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn root(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(root, _)| root)
    }

    pub fn is_root(&self) -> bool {
        self.root() == self.0
    }

    /// Where the path is inside the sandbox.
    pub fn absolute(&self) -> String {
        let (word, folder) = ROOTS.iter().find(|(word, _)| *word == self.root()).expect("checked when parsed");
        format!("{folder}{}", &self.0[word.len()..])
    }

    /// This path, then each folder above it up to its root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.as_str()), |path| Some(path.rsplit_once('/')?.0))
            .map(|path| Self(path.to_owned()))
    }

    /// Where this path is once `from`, which is it or a folder above it, has moved to `to`.
    pub fn moved(&self, from: &Self, to: &Self) -> Option<Self> {
        let rest = self.0.strip_prefix(&from.0)?;
        (rest.is_empty() || rest.starts_with('/')).then(|| Self::parse(&format!("{to}{rest}")).ok())?
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `text` with each sandbox path written from its root word.
pub fn from_root_words(text: &str) -> String {
    pattern! {
        PATHS = &format!(r"(^|[^A-Za-z0-9_.}}-])({})([A-Za-z0-9_-]*)", ROOTS.map(|(_, folder)| folder).join("|"));
    }
    let shorten = |found: &regex::Captures| {
        let (_, [before, folder, tail]) = found.extract();
        match ROOTS.iter().find(|root| root.1 == folder) {
            Some((word, _)) if tail.is_empty() => format!("{before}{word}"),
            Some(("repo", _)) => format!("{before}parent/repo{tail}"),
            _ => found[0].to_owned(),
        }
    };
    PATHS.replace_all(text, shorten).into_owned()
}

/// As many links as Linux follows.
const MAX_HOPS: usize = 40;

/// Where `path` really is, following a link at its very end only if `last`. `None` in a loop.
pub fn resolve(path: &TreePath, links: &BTreeMap<TreePath, TreePath>, last: bool) -> Option<TreePath> {
    let mut path = path.clone();
    if links.is_empty() {
        return Some(path);
    }
    for _ in 0..MAX_HOPS {
        match path.ancestors().skip(usize::from(!last)).filter(|above| links.contains_key(above)).last() {
            Some(link) => path = path.moved(&link, &links[&link])?,
            None => return Some(path),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_normalised_and_stay_in_their_root() {
        assert_eq!(TreePath::parse("parent/repo/./a//b").unwrap().absolute(), "/projects/repo/a/b");
        for bad in ["repo/../x", "/etc/passwd", "~/x", "", "repo/a\nb"] {
            assert!(TreePath::parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn only_whole_roots_become_words() {
        assert_eq!(
            from_root_words("/projects/repo/a --x=/home/user /projects/repo-b /usr/etc /etcetera"),
            "repo/a --x=home parent/repo-b /usr/etc /etcetera"
        );
    }
}
