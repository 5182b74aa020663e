//! A small made-up table for the tests of `publish`, with and without a browser.

use std::collections::BTreeMap;
use std::fs;
use std::path::{MAIN_SEPARATOR, Path};

use serde_json::{Value, json};
use walkdir::WalkDir;
use whichwins::spec::answer::{Answer, Outcome, Verdict};

use crate::made_up::{MadeUp, TWO_SCOPES, loses, only, wins};

pub const HOSTILE: &str = "<img src=x onerror=alert(1)></script> **bold** [a](http://x.test) `b` | c &amp; \"d\" ]]>";
pub const ODD_ID: &str = "mcp/odd #1 é?%41";
pub const AGENTS: &str = "\
question = 'Is `AGENTS.md` read?'
mechanism = 'instructions'
candidates.file.files.'repo/AGENTS.md' = '{{ marker }}'
answers = [
  { when.effective = ['file'], short = 'yes', says = 'It is read.' },
  { when.ignored = ['file'], short = 'no', says = 'It is ignored.', meaning = 'caution' },
]
";
const UNTRUSTED: &str = "\
question = 'Does the hook of an untrusted repo run?'
mechanism = 'hooks'
trusted = false
candidates.project.scope = 'project'
answers = [
  { when.effective = ['project'], short = 'yes', says = 'It runs.', meaning = 'risk', repo_can = ['run'] },
  { when.ignored = ['project'], short = 'no', says = 'It does not run.', meaning = 'safe' },
]
";

pub fn ignored(name: &str) -> Answer {
    only(Outcome::Ignored, name, Verdict::Ignored)
}

pub fn sample() -> MadeUp {
    let text = json!(HOSTILE);
    let odd = format!(
        "question = {text}\nmechanism = 'mcp'\nreport = 'https://x.test/\"><img>'\ncandidates.user.scope = 'user'\n\
        files.'repo/<i>.md' = {text}"
    );
    let list = format!("mode = 'list'\n{TWO_SCOPES}");
    let table = MadeUp::new(&[
        ("mcp/two", TWO_SCOPES),
        ("mcp/two-list", &list),
        ("instructions/agents", AGENTS),
        ("hooks/untrusted", UNTRUSTED),
        (ODD_ID, &odd),
    ]);
    for target in ["claude@1.0.0", "gemini@1.0.0"] {
        table.store(target, "instructions/agents", ignored("file"));
    }
    for target in ["claude@1.5.0", "claude@1.10.0", "codex@1.0.0"] {
        table.store(target, "instructions/agents", wins("file"));
    }
    table.store("claude@1.10.0", "hooks/untrusted", wins("project"));
    table.store("codex@1.0.0", "hooks/untrusted", ignored("project"));
    table.store("claude@1.10.0", "mcp/two", loses("user", "project"));
    table.store("codex@1.0.0", "mcp/two", loses("project", "user"));
    table.store("gemini@1.0.0", "mcp/two", loses("user", "project"));
    table.store("claude@1.10.0", "mcp/two-list", loses("project", "user"));
    let mut rejected = only(Outcome::Rejected, "user", Verdict::Blocking);
    rejected.facts.message = Some(format!("{HOSTILE}\n# heading \u{1b}]0; \u{7} \u{202e}"));
    rejected.controls = serde_json::from_value(json!([{"present": [], "shown": []}])).unwrap();
    table.store("claude@1.0.0", ODD_ID, wins("user"));
    table.store("claude@1.10.0", ODD_ID, rejected);
    set_date(&table, "claude/1.5.0", "2026-02-01");
    set_date(&table, "claude/1.10.0", "2026-09-30");
    set_places(&table, "claude/1.5.0", &["repo/OLD.md"]);
    set_places(&table, "claude/1.10.0", &["repo/AGENTS.md", "repo/<img src=x>.md"]);
    let claims = format!(
        "source = {{ title = {text}, url = 'javascript:alert(1)', docs = true }}\n\
        claims.order = {{ says = {text}, clients = ['claude', 'codex'], expect.'mcp/two'.order = ['project', 'user'] }}\n\
        claims.unread = {{ says = 'Unread.', clients = ['claude'], version = '1.0.0', releases = '<1.5', \
        expect.'instructions/agents'.ignored = ['file'] }}"
    );
    fs::write(table.path("claims.toml"), claims).unwrap();
    table
}

/// Records the release date of the snapshot `CLIENT/VERSION`.
pub fn set_date(table: &MadeUp, snapshot: &str, date: &str) {
    set_field(table, snapshot, "released", date.into());
}

fn set_places(table: &MadeUp, snapshot: &str, paths: &[&str]) {
    let paths = Value::from_iter(paths.iter().map(|path| (*path, json!(["repo"]))));
    set_field(table, snapshot, "places", json!({"digest": "made-up", "noise": [], "paths": paths}));
}

fn set_field(table: &MadeUp, snapshot: &str, key: &str, value: Value) {
    let path = table.path(&format!("snapshots/{snapshot}.json"));
    let mut snapshot: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    snapshot[key] = value;
    fs::write(path, snapshot.to_string()).unwrap();
}

/// Every file under a folder, by its path there.
pub fn files(folder: &Path) -> BTreeMap<String, String> {
    let entries = WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().replace(MAIN_SEPARATOR, "/");
    entries.map(|entry| (name(entry.path()), fs::read_to_string(entry.path()).unwrap())).collect()
}

pub fn publish(table: &MadeUp, out: &str, args: &[&str]) -> BTreeMap<String, String> {
    let mut command = table.command("publish");
    command.env("PATH", "").args(["--claims=claims.toml", "--out", out]).args(args).assert().success();
    files(&table.path(out))
}
