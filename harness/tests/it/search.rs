//! What queries find among the project's own questions. `tests/real/search.rs` compares the site's search.

use std::sync::LazyLock;

use globset::Glob;
use whichwins::present::search::{Index, SearchResult};
use whichwins::spec::client::Clients;
use whichwins::spec::scenario::{self, Scenario};

use crate::common::checkout;

static CATALOGUE: LazyLock<(Vec<Scenario>, Index)> = LazyLock::new(|| {
    let clients = Clients::load(&[]).unwrap();
    let scenarios = scenario::from_paths(&[checkout("scenarios")], &clients.ids()).unwrap();
    let index = Index::new(&Vec::from_iter(&scenarios), &Vec::from_iter(clients.all()));
    (scenarios, index)
});

fn search(query: &str) -> SearchResult {
    CATALOGUE.1.search(query)
}

#[test]
fn natural_queries_have_a_right_question_in_the_first_three() {
    let cases = [
        ("hooks not running", "hooks/{every-scope,untrusted,unreviewed,from-subfolder}"),
        ("settings.local.json ignored", "{permissions/*local*,settings/every-scope}"),
        ("env var precedence", "settings/{env-same-variable,every-scope}"),
        ("does deny beat allow", "permissions/*{allow*deny,deny*allow}"),
        ("token leak", "mcp/{merge-authorization,untrusted-token}"),
        ("monorepo", "*/{from-subfolder,nested*}"),
        ("can a repo override managed policy", "{hooks/project-disables,hooks/managed-only,mcp/connector-project-*}"),
        ("does opencode use claude skills", "skills/*-claude-folder"),
        ("`disableAllHooks`", "hooks/project-disables"),
        ("does Codex read `AGENTS.md`?", "instructions/agents-md"),
        ("claude md and agents md both", "instructions/agents-md-beside-claude-md"),
        ("~/.claude/skills/mine/SKILL.md", "skills/user-claude-folder"),
        ("--add-dir", "skills/add-dir"),
        ("subagnet precedance", "agents/every-scope"),
        ("worktr", "mcp/worktree"),
        // "Hook", "command" and "rule" are mechanisms, and here they must not hide the permissions.
        ("can a hook block a command", "permissions/hook-block-vs-allow"),
        ("deny rule in a subdirectory", "permissions/from-subfolder"),
    ];
    let missed = cases.into_iter().filter_map(|(query, right)| {
        let (result, right) = (search(query), Glob::new(right).unwrap().compile_matcher());
        let first = Vec::from_iter(result.ids.into_iter().take(3));
        (result.near || !first.iter().any(|id| right.is_match(id))).then_some((query, first))
    });
    assert_eq!(Vec::from_iter(missed), []);
}

#[test]
fn every_question_is_first_for_its_id_and_in_the_first_three_for_its_wording() {
    for Scenario { id, question, .. } in &CATALOGUE.0 {
        assert_eq!(search(id).ids[0], *id);
        let result = search(question);
        assert!(!result.near && result.ids.iter().take(3).any(|found| found == id), "{id}: {result:?}");
    }
}

#[test]
fn mechanisms_clients_and_id_patterns_are_filters() {
    let ids = |keep: &dyn Fn(&Scenario) -> bool| {
        Vec::from_iter(CATALOGUE.0.iter().filter(|scenario| keep(scenario)).map(|scenario| scenario.id.clone()))
    };
    let sorted = |query| {
        let mut ids = search(query).ids;
        ids.sort();
        ids
    };
    assert_eq!(sorted("subagent"), ids(&|scenario| scenario.id.starts_with("agents/")));
    assert_eq!(sorted("*/every-scope"), ids(&|scenario| scenario.id.contains("/every-scope")));
    assert_eq!(sorted("hooks Codex CLI"), ids(&|found| found.id.starts_with("hooks/") && found.applies_to("codex")));
    let untrusted = sorted("mcp untrusted");
    assert!(untrusted.iter().all(|id| id.starts_with("mcp/")), "{untrusted:?}");
    let literal = ids(&|scenario| scenario.id.starts_with("mcp/") && scenario.question.contains("untrusted"));
    assert!(literal.len() > 3 && literal.iter().all(|id| untrusted.contains(id)), "{untrusted:?}");
    assert_eq!(search("VS Code, claude@2.1.229 and CLAUDE.md").clients, ["vscode", "claude"]);
}

#[test]
fn an_everyday_word_names_a_client_only_where_it_is_meant_to() {
    let cases: [(&str, &[&str]); 15] = [
        ("continue", &["continue"]),
        ("untrusted pi", &["pi"]),
        ("mcp pi continue@1.5.47", &["pi", "continue"]),
        ("does continue read AGENTS.md", &["continue"]),
        ("why is my rule ignored in pi", &["pi"]),
        ("pi doesn't load my skills", &["pi"]),
        ("which hooks will Continue run", &["continue"]),
        ("Continue CLI and Kilo Code", &["continue", "kilo"]),
        ("does claude continue if a server crashes", &["claude"]),
        ("Continue after a malformed file", &[]),
        ("do hooks continue to run", &[]),
        ("hook continues", &[]),
        ("claude --continue", &["claude"]),
        ("mcp server on a Raspberry Pi", &[]),
        ("vibe coding rules", &[]),
    ];
    let folder = tempfile::tempdir().unwrap();
    let files = ["continue", "pi", "kilo", "vibe"].map(|id| {
        let path = folder.path().join(format!("{id}.toml"));
        std::fs::write(
            &path,
            format!("id = '{id}'\nname = '{id}'\nexecutable = 'x'\nheadless = ['{{{{ prompt }}}}', '{{{{ args }}}}']"),
        )
        .unwrap();
        path
    });
    let clients = Clients::load(&files).unwrap();
    let index = Index::new(&Vec::from_iter(&CATALOGUE.0), &Vec::from_iter(clients.all()));
    for (query, clients) in cases {
        assert_eq!(index.search(query).clients, clients, "{query}");
    }
}

#[test]
fn a_query_about_something_else_is_offered_the_overview_of_each_mechanism() {
    for query in ["how to bake bread", "weather", "設定"] {
        let result = search(query);
        assert!(result.near && result.notes[0].starts_with("No question mentions"), "{query}: {result:?}");
        assert!(result.ids.contains(&"mcp/every-scope".into()) && result.ids.len() < 12, "{query}: {result:?}");
    }
}
