//! The site's `search.js`, run by Node, gives the same results as the search of `show`.

use std::fs;

use assert_cmd::Command;
use serde_json::{Value, json};
use whichwins::present::search::Index;
use whichwins::spec::client::Clients;
use whichwins::spec::scenario;

use crate::common::{checkout, json_lines};

const ODD_QUERIES: &str = "
codex
VS Code and Claude Code mcp
hooks commands
mcp/user-vs-project codex@0.147.0
mcp/no-such-question
*/every-scope skills/*
`~/.claude/skills/mine/SKILL.md`
/home/me/.codex/config.toml HOME/.gemini
claude md @import a@b@c
enableAllSomethingServers allow/deny
${VAR:-default} Bash(rm *) --add-dir -p
constructor __proto__ toString
how to bake bread
hooks continue
do hooks continue to run in Pi
pi's rules on a raspberry pi
vibe coding with kilo code
the
?! . / // - ~ * ** 2.1.229
İstanbul ΟΔΟΣ naïve 設定 𝒽ooks hooks\u{a0}off hooks\u{feff}off 🙂";

/// Queries made from the catalogue's own words: whole questions, ids, and short runs with typos and other endings.
fn queries(scenarios: &[scenario::Scenario]) -> Vec<String> {
    let mut queries = Vec::from_iter(ODD_QUERIES.lines().map(String::from));
    queries.push("which hooks run? ".repeat(50));
    for (number, scenario) in scenarios.iter().enumerate() {
        let words = Vec::from_iter(scenario.question.split(' ').skip(number % 5).take(2 + number % 3));
        let mut letters = Vec::from_iter(words.join(" ").chars());
        let run = String::from_iter(&letters);
        if letters.len() > 2 {
            let at = number % (letters.len() - 1);
            match number % 3 {
                0 => letters.swap(at, at + 1),
                1 => letters[at] = 'e',
                _ => drop(letters.remove(at)),
            }
        }
        let ending = ["s", "ed", "ing", "ation"][number % 4];
        let id_words = scenario.id.replace(['/', '-'], " ");
        queries.extend([
            scenario.question.clone(),
            scenario.id.clone(),
            String::from_iter(letters),
            run + ending,
            id_words,
        ]);
    }
    // Each word that people may type, from the vocabulary's lists.
    let vocabulary = fs::read_to_string(checkout("harness/src/present/search/vocabulary.toml")).unwrap();
    queries.extend(vocabulary.split(',').map(String::from));
    queries
}

#[test]
fn the_browser_and_show_agree_on_every_query() {
    let clients = Clients::load(&[]).unwrap();
    let scenarios = scenario::from_paths(&[checkout("scenarios")], &clients.ids()).unwrap();
    let index = Index::new(&Vec::from_iter(&scenarios), &Vec::from_iter(clients.all()));
    let queries = queries(&scenarios);
    let script = format!(
        "globalThis.searchIndex = {};\n{}\nfor (const query of {}) console.log(JSON.stringify(searchQuestions(query)));",
        index.to_json(),
        fs::read_to_string(checkout("harness/src/present/site/assets/search.js")).unwrap(),
        json!(queries)
    );
    let node = Command::new("node").write_stdin(script).assert().success();
    let in_browser: Vec<Value> = json_lines(&node.get_output().stdout);
    assert_eq!(in_browser.len(), queries.len());
    for (query, in_browser) in queries.iter().zip(in_browser) {
        let in_show = index.search(query);
        assert!(!in_show.ids.is_empty(), "{query:?} ends in a blank");
        assert_eq!(json!(in_show), in_browser, "{query:?}");
    }
}
