//! `show` on a small made-up table, with no client and no sandbox.

use std::fs;

use serde_json::json;

use crate::common::json_lines;
use crate::made_up::{MadeUp, TWO_SCOPES, loses, wins};

const NOTES: &str = "question = 'Are my notes read?'\nmechanism = 'instructions'\ncandidates.project.scope = 'project'";

fn table() -> MadeUp {
    let table = MadeUp::new(&[("mcp/two", TWO_SCOPES), ("instructions/notes", NOTES)]);
    table.store("codex@1.0.0", "mcp/two", loses("project", "user"));
    table.store("codex@1.2.0", "mcp/two", loses("user", "project"));
    table.store("claude@2.0.0", "mcp/two", loses("user", "project"));
    table.store("codex@1.0.0", "instructions/notes", wins("project"));
    table.store("claude@2.0.0", "instructions/notes", wins("project"));
    table
}

/// The exit status, the output and the errors.
fn show(table: &MadeUp, words: &[&str]) -> (i32, String, String) {
    let output = table.command("show").env("PATH", "").args(words).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// Each answer as `client@version scenario`.
fn found(table: &MadeUp, words: &[&str]) -> Vec<String> {
    let (_, lines, _) = show(table, &[words, &["--format=json"]].concat());
    let name = |line: serde_json::Value| format!("{}@{} {}", line["client"], line["version"], line["scenario"]);
    json_lines(lines.as_bytes()).into_iter().map(|line| name(line).replace('"', "")).collect()
}

#[test]
fn gives_the_newest_answer_with_its_files_and_version() {
    let (status, text, errors) = show(&table(), &["mcp", "codex"]);
    assert_eq!((status, errors.as_str()), (0, ""));
    let expected = "\
Which server runs? (mcp/two)
  codex 1.2.0  The repo's server wins. It overrides yours.
               - The repo's server is used: .codex/config.toml
               - Your server is overridden by the repo's: ~/.codex/config.toml
";
    assert_eq!(text, expected);
}

#[test]
fn words_match_files_questions_mechanisms_and_clients() {
    let table = table();
    // Only Codex keeps the project's instructions there, and only its older version was asked.
    assert_eq!(found(&table, &["agents.md"]), ["codex@1.0.0 instructions/notes"]);
    assert_eq!(found(&table, &["~/.claude.json"]), ["claude@2.0.0 mcp/two"]);
    assert_eq!(found(&table, &["Does Claude Code read CLAUDE.md?"]), ["claude@2.0.0 instructions/notes"]);
    assert_eq!(found(&table, &["instruction", "CLAUDE"]), ["claude@2.0.0 instructions/notes"]);
    assert_eq!(found(&table, &[]).len(), 4);
}

#[test]
fn a_version_is_answered_by_itself_or_an_older_one_and_never_a_newer() {
    let table = table();
    assert_eq!(found(&table, &["mcp", "codex@1.0.0", "codex@latest"]), ["codex@1.0.0 mcp/two", "codex@1.2.0 mcp/two"]);
    let (status, lines, errors) = show(&table, &["mcp", "codex@1.1.0", "--format=json"]);
    let line = &json_lines(lines.as_bytes())[0];
    assert_eq!((status, &line["version"], &line["ladder"]), (0, &json!("1.0.0"), &json!(["user", "project"])));
    assert!(errors.contains("codex@1.1.0 is not stored"), "{errors}");
    for (word, cause) in
        [("codex@0.9.0", "oldest stored"), ("gemini", "no version of gemini"), ("codx@1.0.0", "`codex`")]
    {
        let (status, text, errors) = show(&table, &[word]);
        assert!(status == 2 && text.is_empty() && errors.contains(cause), "{word}: {errors}");
    }
}

#[test]
fn an_edited_scenario_has_no_answer_but_a_reworded_one_does() {
    let table = table();
    table.write("mcp/two", &TWO_SCOPES.replace("Which server runs?", "Who runs?"));
    assert_eq!(found(&table, &["mcp", "codex"]), ["codex@1.2.0 mcp/two"]);

    table.write("mcp/two", &format!("trusted = false\n{TWO_SCOPES}"));
    let (status, text, errors) = show(&table, &["mcp", "codex"]);
    assert!(status == 2 && text.contains("edited since 1.2.0") && !text.contains("wins"), "{text}");
    assert!(errors.contains("observe codex@1.2.0 --only mcp/two"), "{errors}");
    assert_eq!(found(&table, &["codex"]), ["codex@1.0.0 instructions/notes"]);

    table.store("codex@1.0.0", "mcp/two", wins("user"));
    assert_eq!(found(&table, &["mcp", "codex"]), ["codex@1.0.0 mcp/two"]);
}

#[test]
fn a_typo_is_corrected_and_the_correction_is_named() {
    let (status, text, errors) = show(&table(), &["ntoes"]);
    assert!(status == 0 && text.starts_with("Are my notes read?"), "{text}");
    assert_eq!(errors, "Searched for \"notes\" in place of \"ntoes\".\n");
}

#[test]
fn no_good_match_prints_no_answer_and_offers_the_nearest_questions() {
    let table = table();
    let (server, notes) = ("- Which server runs? (mcp/two)", "- Are my notes read? (instructions/notes)");
    for (words, offered) in [
        ("xylophone", [true, true]),
        ("hooks", [true, true]),
        ("mcp xylophone", [true, false]),
        ("mcp/no-such-one", [true, false]),
    ] {
        for format in ["--format=table", "--format=json"] {
            let (status, text, errors) = show(&table, &[words, format]);
            assert_eq!((status, text.as_str()), (2, ""), "{words}");
            assert_eq!([server, notes].map(|title| errors.contains(title)), offered, "{words}: {errors}");
        }
    }
}

#[test]
fn a_json_line_has_the_plain_answer() {
    let table = table();
    let wording = "[[answers]]\nwhen.effective = ['project']\nshort = 'yes'\nsays = 'The model gets every scribble.'";
    table.write("instructions/notes", &format!("{NOTES}\n{wording}"));
    let line = |word| json_lines(show(&table, &[word, "codex", "--format=json"]).1.as_bytes()).remove(0);
    // The words of an answer find its question, too.
    let (worded, unworded) = (line("scribbles"), line("mcp"));
    assert_eq!((&worded["short"], &worded["summary"]), (&json!("yes"), &json!("Yes. The model gets every scribble.")));
    assert_eq!(unworded.get("short"), Some(&json!(null)));
}

#[test]
fn a_terminal_gets_the_best_three_matches_and_json_gets_all() {
    let table = MadeUp::new(&[]);
    for id in (10..22).map(|number| format!("mcp/q{number}")) {
        table.write(&id, TWO_SCOPES);
        table.store("codex@1.0.0", &id, loses("user", "project"));
    }
    let answers = |words: &[&str]| show(&table, words).1.matches("codex 1.0.0").count();
    assert_eq!([answers(&["server"]), answers(&["server", "--all"]), answers(&["mcp"])], [3, 12, 12]);
    assert!(show(&table, &["server"]).1.ends_with("  - Which server runs? (mcp/q19)\n  and 2 more\n"));
    assert_eq!(found(&table, &["server"]).len(), 12);
}

#[test]
fn older_snapshots_are_read_only_when_needed_and_a_broken_one_is_named() {
    let table = table();
    fs::write(table.path("snapshots/codex/1.0.0.json"), "{\"format\": 1, \"cli").unwrap();
    assert_eq!(found(&table, &["mcp", "codex"]), ["codex@1.2.0 mcp/two"]);
    let (status, _, errors) = show(&table, &["notes", "codex"]);
    assert!(status == 2 && errors.replace('\\', "/").contains("codex/1.0.0.json"), "{errors}");
}
