//! The places of a layout as a user would write them.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::pattern::compile;
use crate::base::sandbox_paths::ACCOUNT_FILES;

/// Names that our scenarios and descriptions made up, as patterns, and what stands for each in a user's path.
const FIXTURES: [(&str, &str); 13] = [
    (r"^home/(shop/kit|loose)\b", "PLUGIN"),
    (r"^home/moved\b", "CONFIG_DIR"),
    (r"^(home/added|parent/other)\b", "OTHER_FOLDER"),
    (r"^parent/tree\b", "WORKTREE"),
    (r"^home/(sdk-options|extension-servers)\.json$", "an extension's code"),
    (r"^repo/pkg/app\b", "repo/SUBFOLDER/SUBFOLDER"),
    (r"^repo/(pkg|web)\b", "repo/SUBFOLDER"),
    (r"/(kit|plug)([./])", "/PLUGIN$2"),
    (r"/work(\.config\.toml|/mcp\.json|/settings\.json)$", "/PROFILE$1"),
    (r"/team/ship\b", "/SUBFOLDER/NAME"),
    (r"/(ship|a|b|one|two|three|four|always|team)([./]|$)", "/NAME$2"),
    (r"/(\d+)-team\.json$", "/$1-NAME.json"),
    (r"^\$PROBE_\w+$", "an environment variable"),
];

pattern! {
    /// A file that exists only to be named by a flag.
    FLAG_FILE = "^home/(flag-|roles/)";
}

/// A scenario's path with its root word spelt as a user would: `~/…`, `/etc/…`, or from the repo's root.
pub fn without_root_word(path: &str) -> String {
    match path.split_once('/').unwrap_or((path, "")) {
        ("repo", "") => "the repo's root".into(),
        ("home", "") => "your home folder".into(),
        ("parent", "") => "the folder above the repo".into(),
        ("repo", rest) => rest.into(),
        ("home", rest) => format!("~/{rest}"),
        ("parent", rest) => format!("../{rest}"),
        ("etc", _) => format!("/{path}"),
        _ => path.into(),
    }
}

/// One of an entry's `sources`, or any path of a scenario, as a user would write it: `~/.codex/config.toml`,
/// `/etc/codex/config.toml`, `.claude/skills/NAME/SKILL.md`. Capitals stand for a name of the user's choice.
pub fn user_path(place: &str) -> String {
    static PATTERNS: LazyLock<[(Regex, &str); FIXTURES.len()]> =
        LazyLock::new(|| FIXTURES.map(|(pattern, name)| (compile(pattern), name)));
    if let Some(address) = place.strip_prefix(ACCOUNT_FILES) {
        return format!("your account at {}", address.split('/').next().unwrap_or_default());
    }
    if FLAG_FILE.is_match(place) {
        return "a file named by a flag".into();
    }
    let general = |place: String, (pattern, name): &(Regex, &str)| pattern.replace(&place, *name).into_owned();
    without_root_word(&PATTERNS.iter().fold(place.into(), general))
}

/// All the places of one candidate, each once. A flag stands for the file that it names.
pub fn user_places(places: &[String]) -> Vec<String> {
    let has_flag = places.iter().any(|place| place.starts_with('-'));
    let places = places.iter().filter(|place| !(has_flag && FLAG_FILE.is_match(place)));
    Vec::from_iter(indexmap::IndexSet::<String>::from_iter(places.map(|place| user_path(place))))
}
