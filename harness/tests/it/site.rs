//! `publish`, on a small made-up table and on the project's own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use regex::Regex;
use serde_json::{Value, json};
use whichwins::judge::reasons;
use whichwins::spec::answer::{Outcome, Verdict};

use crate::common::{checkout, whichwins};
use crate::made_up::{MadeUp, TWO_SCOPES, loses, only, wins};
use crate::site_sample::{self, AGENTS, HOSTILE, ODD_ID, files, ignored, sample};

fn publish(table: &MadeUp, out: &str) -> BTreeMap<String, String> {
    site_sample::publish(table, out, &[])
}

/// The words of a page, with a single space wherever a block ends.
fn words(page: &str) -> String {
    let spaced = Regex::new("</(td|th|li|div|p|h.)>").unwrap().replace_all(page, " ");
    Regex::new("<[^>]*>").unwrap().replace_all(&spaced, "").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(page: &str, expected: &str) {
    assert!(words(page).contains(expected), "{expected:?} is not in: {}", words(page));
}

fn refusal(table: &MadeUp, args: &[&str]) -> String {
    String::from_utf8(table.command("publish").args(args).assert().code(2).get_output().stderr.clone()).unwrap()
}

fn data(site: &BTreeMap<String, String>) -> Value {
    let [data, schema] =
        ["table.json", "table.schema.json"].map(|name| serde_json::from_str::<Value>(&site[name]).unwrap());
    jsonschema::validate(&schema, &data).unwrap();
    let wrong = site["table.json"].replacen("\"outcome\":\"", "\"outcome\":\"not ", 1);
    assert!(!jsonschema::is_valid(&schema, &serde_json::from_str(&wrong).unwrap()));
    data
}

fn question<'a>(data: &'a Value, id: &str) -> &'a Value {
    data["questions"].as_array().unwrap().iter().find(|question| question["id"] == id).unwrap()
}

#[test]
fn the_data_passes_its_schema_and_has_ranges_of_versions_that_ran() {
    let data = data(&publish(&sample(), "out"));
    let ranges = question(&data, "instructions/agents")["clients"]["claude"]["ranges"].as_array().unwrap();
    let ranges: Vec<_> =
        ranges.iter().map(|range| json!([range["short"], range["summary"], range["versions"]])).collect();
    assert_eq!(
        ranges,
        [json!(["no", "No. It is ignored.", ["1.0.0"]]), json!(["yes", "Yes. It is read.", ["1.5.0", "1.10.0"]])]
    );
    assert_eq!(question(&data, "hooks/untrusted")["clients"]["claude"]["short"], "yes");
    assert_eq!(question(&data, "mcp/two")["clients"]["claude"].get("short"), Some(&Value::Null));
    assert_eq!(question(&data, "mcp/two")["clients"]["claude"]["disagrees_with"], json!(["mcp/two-list"]));
    let statuses: Vec<_> = data["claims"].as_array().unwrap().iter().map(|claim| &claim["status"]).collect();
    assert_eq!(statuses, ["holds", "does-not-hold", "holds"]);
}

#[test]
fn an_edited_scenario_shows_no_old_answer() {
    let table = sample();
    table.write("instructions/agents", &format!("git = false\n{AGENTS}"));
    let site = publish(&table, "out");
    let cell = question(&data(&site), "instructions/agents")["clients"]["claude"].clone();
    assert_eq!((&cell["current"], &cell["ranges"]), (&Value::Null, &json!([])));
    assert!(site["table.md"].contains("| Is `AGENTS.md` read? | **Not measured.** The scenario was edited"));
    assert!(!site["changes.atom"].contains("AGENTS.md"));
}

#[test]
fn a_version_on_which_we_began_to_see_is_no_change() {
    let table = sample();
    let mut unseen = only(Outcome::NotObserved, "file", Verdict::NotObserved);
    unseen.reasons.insert("file".into(), reasons::BLIND.into());
    table.store("codex@0.9.0", "instructions/agents", unseen);
    let site = publish(&table, "out");
    let cell = question(&data(&site), "instructions/agents")["clients"]["codex"].clone();
    assert_eq!((cell["ranges"].as_array().unwrap().len(), &cell["changes"]), (2, &json!([])));
    assert!(!site["clients/codex.atom"].contains("<entry>"));
    assert!(site["table.md"].contains("| **Yes.** It is read. | **No.**"));
}

#[test]
fn a_change_that_keeps_the_yes_or_no_is_marked_as_one_of_detail() {
    let table = sample();
    let answers = "[{ when.effective = ['user'], short = 'yes', says = 'Yours.' }, \
        { when.effective = ['project'], short = 'yes', says = 'Not yours.' }]";
    table.write("mcp/two", &format!("{TWO_SCOPES}answers = {answers}"));
    table.store("codex@1.0.1", "mcp/two", loses("user", "project"));
    assert!(publish(&table, "out")["table.md"].contains("**Yes.** Not yours. (Details changed in 1.0.1"));
}

#[test]
fn a_release_with_no_date_says_so_and_is_never_dated_1970() {
    let table = sample();
    table.store("codex@1.1.0", "instructions/agents", ignored("file"));
    let site = publish(&table, "out");
    assert!(site["clients/codex.atom"].contains("The date of this release is not recorded."));
    assert_says(&site["changes.html"], "1.1.0 date not recorded");
    assert!(site.values().all(|text| !text.contains("1970-")));
    let site = site_sample::publish(&table, "out", &["--updated=2026-12-01T13:00:00+01:00"]);
    assert_eq!(site["clients/codex.atom"].matches("<updated>2026-12-01T12:00:00Z</updated>").count(), 2);
}

#[test]
fn only_a_plain_web_address_is_published() {
    let table = sample();
    for url in
        ["example.org", "javascript:alert(1)", "https://", "https://a.test/?b", "https://me:pw@a.test", "https://a b"]
    {
        for option in ["--base-url", "--source-url"] {
            assert!(refusal(&table, &["--out=out", option, url]).contains("write it like https://"), "{url}");
        }
    }
    let site = site_sample::publish(&table, "out", &["--source-url=https://example.org/whichwins"]);
    assert_says(&site["about.html"], "cargo install --git https://example.org/whichwins whichwins");
}

#[test]
fn what_a_repo_can_do_keeps_yes_no_and_unknown_apart() {
    let site = publish(&sample(), "out");
    assert_says(
        &site["repo.html"],
        "Claude Code 1.10.0 Risk Yes. Hooks. Codex CLI 1.0.0 Not seen. Tried in 1 question. Gemini CLI 1.0.0 Not measured",
    );
}

#[test]
fn a_file_counts_as_read_or_ignored_only_on_ordinary_evidence() {
    let table = sample();
    let file = "mechanism = 'instructions'\ncandidates.file.files.'repo/AGENTS.md' = '{{ marker }}'";
    let own = "mechanism = 'instructions'\ncandidates.file.scope = 'project'";
    // Gemini reads AGENTS.md when a setting tells it to, and Codex ignores it in an untrusted folder.
    table.write("instructions/told", &format!("question = 'Told?'\nenv.NAME = 'AGENTS.md'\n{file}"));
    table.write("instructions/untrusted", &format!("question = 'Untrusted?'\ntrusted = false\n{file}"));
    table.write("instructions/own", &format!("question = 'Own?'\n{own}"));
    for target in ["codex@1.0.0", "gemini@1.0.0"] {
        table.store(target, "instructions/told", wins("file"));
        table.store(target, "instructions/own", wins("file"));
    }
    let named = format!("question = 'Named?'\n{file}\ncandidates.file.files.'repo/names.json' = 'AGENTS.md'");
    table.write("instructions/named", &named);
    table.store("gemini@1.0.0", "instructions/named", wins("file"));
    table.store("codex@1.0.0", "instructions/untrusted", ignored("file"));
    let site = publish(&table, "out");
    assert_says(&site["moving/codex/gemini.html"], "Gemini CLI reads instead AGENTS.md Instructions GEMINI.md");
    assert_says(
        &site["moving/codex/gemini.html"],
        "is known to read ~/.codex/config.toml MCP servers ~/.gemini/settings.json",
    );
    assert_says(
        &site["moving/claude/codex.html"],
        "Conditions AGENTS.md Instructions Ignored when the folder is not trusted",
    );
    assert_says(&site["moving/gemini/codex.html"], "Codex CLI reads 0 and ignores 0, with 3 not measured.");
    assert_says(&site["clients/gemini.html"], "Takes no Instructions from AGENTS.md");
    assert_says(&site["clients/codex.html"], "1~/.codex/config.toml Your own config 2.codex/config.toml");
    assert_says(&site["clients/codex.html"], "No place is measured for: Hooks");
}

#[test]
fn markup_stays_text_in_every_format() {
    let site = publish(&sample(), "out");
    for (name, text) in site.iter().filter(|(name, _)| !name.ends_with(".json") && !name.ends_with(".js")) {
        for raw in ["<img src=x", "\"><img>", "<i>", "]]>", "href=\"javascript:", "\u{1b}", "\u{7}", "\u{202e}"] {
            assert!(!text.contains(raw), "{name} has {raw:?}");
        }
    }
    let escaped = r#"| &lt;img src=x onerror=alert(1)&gt;&lt;/script&gt; \*\*bold\*\* \[a\](http\://x.test) `b` \| c &amp;amp; "d" \]\]&gt; |"#;
    assert!(site["table.md"].contains(escaped), "{}", site["table.md"]);
    assert_eq!(question(&data(&site), ODD_ID)["question"], HOSTILE);
}

#[test]
fn it_gives_the_same_bytes_and_removes_only_its_own() {
    let table = sample();
    assert_eq!(publish(&table, "out"), publish(&table, "elsewhere/deep"));
    let theirs = ["CNAME", "questions/mcp/mine.html", "questions/mcp/two-list.html"];
    theirs.iter().for_each(|name| fs::write(table.path(&format!("out/{name}")), "mine").unwrap());
    for id in ["mcp/two-list", ODD_ID] {
        fs::remove_file(table.path(&format!("scenarios/{id}.toml"))).unwrap();
    }
    let mut expected = publish(&table, "fresh");
    expected.extend(theirs.map(|name| (name.into(), "mine".into())));
    assert_eq!(publish(&table, "out"), expected);
}

#[test]
fn it_writes_nothing_where_a_file_of_someone_else_is_in_the_way() {
    let table = sample();
    for (name, text) in [("index.html", "mine"), ("published.json", r#"{"../claims.toml": "0000000000000000"}"#)] {
        let out = table.path(&format!("with-{name}"));
        fs::create_dir(&out).unwrap();
        fs::write(out.join(name), text).unwrap();
        assert!(
            refusal(&table, &["--out", out.to_str().unwrap()])
                .contains(&format!("{}{name} ", std::path::MAIN_SEPARATOR))
        );
        assert_eq!(files(&out), [(name.into(), text.into())].into());
    }
    assert!(refusal(&table, &["--out=claims.toml"]).contains("is a file"));
    fs::remove_dir_all(table.path("snapshots")).unwrap();
    assert!(refusal(&table, &["--out=out"]).contains("holds no answer"));
}

#[test]
fn many_clients_get_a_row_each_and_add_one_page_each() {
    let table = MadeUp::new(&[("mcp/two", TWO_SCOPES)]);
    let ids = ["claude", "codex", "gemini", "copilot", "opencode", "qwen", "vscode", "cursor", "droid"];
    for id in ids {
        table.store(&format!("{id}@1.0.0"), "mcp/two", wins(if id == "droid" { "user" } else { "project" }));
    }
    fs::write(table.path("ours.md"), "<!-- whichwins rows: mcp/two --><!-- end of whichwins rows -->").unwrap();
    table.command("publish").args(["--out=out", "--rows-in=ours.md"]).assert().success();
    let (rows, site) = (fs::read_to_string(table.path("ours.md")).unwrap(), files(&table.path("out")));
    assert!(rows.contains("| Client | Which server runs? |\n| --- | --- |\n| Claude Code 1.0.0 | "), "{rows}");
    assert_eq!(rows.lines().filter(|line| line.starts_with('|')).count(), 2 + ids.len());
    let answers = Vec::from_iter(site["table.md"].lines().filter(|line| line.contains("**")));
    assert!(matches!(answers[..], [most, one] if most.contains("; Codex CLI") && one.starts_with("| Droid 1.0.0 |")));

    assert_eq!(site.keys().filter(|path| path.starts_with("moving/")).count(), 8 * 7 + ids.len());
    assert!(site["moving.html"].contains("moving/claude/cursor.html"));
    assert!(site["moving.html"].contains("moving/claude.html#droid"));
    assert_says(&site["moving/claude.html"], "To Droid Of 1 place where Claude Code reads config");
}

#[test]
fn rows_between_comments_are_refreshed_and_the_rest_is_kept() {
    let table = sample();
    let file = |rows: &str| {
        format!(
            "\u{feff}# Ours\n<!-- whichwins rows: instructions/agents -->{rows}<!-- end of whichwins rows -->\nMore.\n"
        )
        .replace('\n', "\r\n")
    };
    fs::write(table.path("ours.md"), file("\nstale\n")).unwrap();
    table.command("publish").args(["--out=out", "--rows-in=ours.md"]).assert().success();
    let rows = "\n\n| Question | Claude Code 1.10.0 | Codex CLI 1.0.0 | Gemini CLI 1.0.0 |\n| --- | --- | --- | --- |\n\
        | Is `AGENTS.md` read? | **Yes.** It is read. (Changed between 1.0.0 and 1.5.0) | **Yes.** It is read. \
        | **No.** It is ignored. |\n\n";
    assert_eq!(fs::read_to_string(table.path("ours.md")).unwrap(), file(rows));
    table.store("claude@1.0.1", "instructions/agents", wins("file"));
    assert!(publish(&table, "out")["table.md"].contains("| **Yes.** It is read. (Changed in 1.0.1) |"));
    assert!(refusal(&table, &["--out=out", "--rows-in=claims.toml"]).contains("each table needs"));
}

#[test]
fn the_projects_table_is_valid_has_no_broken_link_and_is_what_the_readme_shows() {
    let folder = tempfile::tempdir().unwrap();
    let (out, readme) = (folder.path().join("out"), folder.path().join("README.md"));
    fs::copy(checkout("README.md"), &readme).unwrap();
    whichwins().arg("publish").arg("--out").arg(&out).arg("--rows-in").arg(&readme).assert().success();

    let site = files(&out);
    data(&site);
    let links = Regex::new(r##" (?:href|src)="([^":#?]*)(?:\?[^"#]*)?(?:#([^"]*))?""##).unwrap();
    let mut targets = BTreeSet::new();
    for (name, text) in site.iter().filter(|(name, _)| name.ends_with(".html") || name.ends_with(".atom")) {
        for link in links.captures_iter(text) {
            let file = if link[1].is_empty() { name } else { link[1].trim_start_matches("../") };
            assert!(
                link[1].is_empty() || link[1].matches("../").count() == name.matches('/').count(),
                "{name}: {file}"
            );
            targets.insert((file.to_owned(), link.get(2).map(|anchor| format!(" id=\"{}\"", anchor.as_str()))));
        }
    }
    for (file, anchor) in &targets {
        assert!(site.get(file).is_some_and(|text| text.contains(anchor.as_deref().unwrap_or(""))), "{file} {anchor:?}");
    }
    assert!(
        site.keys().filter(|name| name.ends_with(".html")).all(|name| targets.iter().any(|(file, _)| file == name))
    );

    let [fresh, committed] = [readme, checkout("README.md")].map(|path| fs::read_to_string(path).unwrap());
    assert!(
        fresh == committed,
        "the README's rows are stale: cargo xtask publish --out target/site --rows-in README.md"
    );
}
