mod edits;
mod finding;

use std::fs;
use std::sync::LazyLock;

use proptest::prelude::*;
use serde_json::json;
use tempfile::TempDir;

use super::document::Syntax;
use super::*;
use crate::base::raw_bytes;
use crate::base::text::sha256;
use crate::layout::Content;

static CLIENTS: LazyLock<Clients> = LazyLock::new(|| Clients::load(&[]).unwrap());

/// A folder with a `home` and a `repo`. In a file, `ROOT` is that folder.
struct Desk(TempDir);

impl Desk {
    fn new<S: AsRef<str>>(files: &[(S, S)]) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        let all = files.iter().map(|(path, text)| (path.as_ref(), text.as_ref()));
        for (path, text) in all.chain([("repo/.git/HEAD", ""), ("home/.profile", "")]) {
            let text = text.replace("ROOT", &workspace::slashed(&desk.path("")));
            fs::create_dir_all(desk.path(path).parent().unwrap()).unwrap();
            fs::write(desk.path(path), raw_bytes::to_bytes(&text)).unwrap();
        }
        desk
    }

    fn path(&self, path: &str) -> std::path::PathBuf {
        dunce::canonicalize(self.0.path()).unwrap().join(path)
    }

    fn read_in(&self, client: &str, dir: &str, home: Option<&str>) -> Config {
        let workspace = Workspace::new(&self.path(dir), home.map_or(Home::None, |home| Home::Named(self.path(home))));
        Config::read(&workspace.unwrap(), CLIENTS.get(client).unwrap(), &CLIENTS).unwrap()
    }

    fn read(&self, client: &str) -> Config {
        self.read_in(client, "repo", Some("home"))
    }
}

/// The config of a repository with one file.
fn alone(client: &str, path: &str, text: &str) -> Config {
    Desk::new(&[(format!("repo/{path}").as_str(), text)]).read_in(client, "repo", None)
}

/// The copy of the file whose path ends so.
fn copied(config: &Config, edits: &[Edit], ending: &str) -> String {
    match config.patch(edits).unwrap().files.into_iter().find(|(path, _)| path.as_str().ends_with(ending)) {
        Some((_, Content::Text(text))) => text,
        _ => "no such file".into(),
    }
}

fn names(config: &Config) -> Vec<String> {
    config.parts.iter().map(|part| format!("{} {}", part.mechanism, part.name)).collect()
}

#[test]
fn no_planted_secret_gets_out() {
    let (mut secrets, mut planted) = (Vec::new(), String::new());
    for piece in include_str!("secrets.txt").split_inclusive(['§', '¤']) {
        let letters = [secrets.len() / 26, secrets.len() % 26].map(|digit| char::from(b'a' + digit as u8));
        secrets.push(match piece.ends_with('¤') {
            true => sha256(piece.as_bytes())[..32].to_owned(),
            false => format!("sesa{}o{}a", letters[0], letters[1]),
        });
        planted += &piece.replace(['§', '¤'], secrets.last().unwrap());
    }
    let desk =
        Desk::new(&planted.split("\n== ").skip(1).map(|file| file.split_once('\n').unwrap()).collect::<Vec<_>>());
    let mut seen = String::new();
    for client in ["claude", "codex", "gemini", "opencode"] {
        let config = desk.read(client);
        let everything = config
            .parts
            .iter()
            .filter_map(|part| Some(Edit::Set(part.spot.clone(), config.value(&part.spot)?.clone())));
        let withheld: Vec<Edit> =
            everything.zip(&config.parts).filter(|(_, part)| part.withheld.is_some()).map(|(edit, _)| edit).collect();
        let copy = config.patch(&withheld).unwrap().outline();
        let faults: Vec<_> = config.files.iter().map(|file| &file.fault).collect();
        seen += &format!("{copy}\n{}\n{:#?}\n{faults:?}\n{:?}\n", config.show(&copy), config.parts, config.unexamined);
    }
    let leaks: Vec<&str> = seen.lines().filter(|line| secrets.iter().any(|secret| line.contains(secret))).collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
    assert!(secrets.len() > 100);
    for kept in ["Bash(mysql -u root -p…:*)", "mcp__…__run", "bash(mysql -p… *)", "psql --password …", "env.B"]
    {
        assert!(seen.contains(kept), "{kept}");
    }
}

#[test]
fn what_is_harmless_keeps_its_bytes() {
    let text = r#"{ "tui":"fullscreen", "unknown": [1, null, {"a": 2.50}], "model": "claude-sonnet-4-5-20250929", "tui": 1,
        "env": {"MAX_THINKING_TOKENS": "32000", "DEBUG": "1"}, "permisions": {"deny": ["Bash(git push -f origin main)"]},
        "permissions": {"allow": ["Bash(gh auth:*)", "Bash(mkdir -p out)", "Bash(find . -print)", "Edit(/docs/**)",
        "Bash(npx db-mcp@1.0.0 --no-auth x)", "Bash(curl http://localhost:3000/@fs)", "Bash(run --token $TOKEN)",],},}"#;
    let text = format!("\u{feff}{}", text.replacen(r#""tui":"fullscreen""#, r#""tui":0"#, 1).replace('\n', "\r\n"));
    let config = alone("claude", ".claude/settings.json", &text);
    assert_eq!(copied(&config, &[], "settings.json"), text);
    let quirks = [("a byte-order mark", 1), ("CRLF line endings", 1), ("a trailing comma", 4), ("a repeated key", 1)];
    assert_eq!(config.files[0].quirks, quirks);
    assert_eq!(config.line(&config.parts.last().unwrap().spot), 4);
}

#[test]
fn paths_go_into_the_sandbox_and_come_back() {
    let rules = r#"{"permissions": {"deny": ["Read(/ROOT/home/a/**)", "Read(ROOT/home/a)", "Read(//var/log/*)", "Bash(/bin/rm)"]}}"#;
    let desk = Desk::new(&[("home/.claude/settings.json", rules)]);
    let (config, root) = (desk.read("claude"), workspace::slashed(&desk.path("")));
    let deny =
        json!(["Read(//home/user/a/**)", "Read(/home/user/a)", "Read(//projects/top/var/log/*)", "Bash(/bin/rm)"]);
    assert_eq!(config.sources[0].value["permissions"]["deny"], deny);
    assert!(
        config.parts.iter().all(|part| rules.replace("ROOT", &root).contains(&format!("\"{}\"", part.name))),
        "{:?}",
        names(&config)
    );
    let typed = format!("cat {root}/repo/a");
    assert_eq!(config.show(&config.redact(&typed)), typed);
    assert_eq!(config.workspace.real(&config.workspace.place(&desk.path("repo/a")).unwrap()), desk.path("repo/a"));
}

#[test]
fn other_encodings_and_syntax_errors_are_kept() {
    let latin = format!("# caf{}\n", raw_bytes::character(0xE9));
    assert_eq!(
        raw_bytes::to_bytes(&copied(&alone("codex", ".codex/config.toml", &latin), &[], ".toml")),
        b"# xxx\xe9\n"
    );
    let wide = b"\xff\xfe{\0}\0";
    let config = alone("claude", ".mcp.json", &raw_bytes::to_text(wide));
    assert_eq!(raw_bytes::to_bytes(&copied(&config, &[], ".json")), wide);
    assert_eq!(copied(&config, &[Edit::Resave(0)], ".json"), "{}\n");
    for (path, text) in [
        (".mcp.json", "{\"a\": true, \"b\": \"\\n\\u00e9\", \"c\": 1.5e3,\n\"d\": 2 \"e\": 0}"),
        (".mcp.json", "{\"a\": 10,\n\"b\": \"C:\\Users\"}"),
        (".mcp.json", "{\"a\": 1,\n\"b\": \"x\ty\"}"),
        (".codex/config.toml", "ab = 1\nab = 2\ncd = 3"),
        (".codex/config.toml", "[a.b]\nc = oops"),
        (".codex/rules/a.rules", "prefix_rule(pattern = [\"a\"]\n decision = \"allow\")"),
    ] {
        let config = alone("codex", path, text);
        assert!(matches!(config.files[0].fault, Some(FileFault::Syntax { line: 2, .. })), "{text}");
        assert_eq!(alone("codex", path, &copied(&config, &[], path)).files[0].fault, config.files[0].fault, "{text}");
        assert!(config.parts.is_empty());
    }
}

#[test]
fn a_wrong_server_stays_wrong() {
    let servers = json!({"a": {"command": ["npx", "x"]}, "b": {"command": "npx x", "args": "y"}, "c": {"url": "h.example", "timeout": "30000"}});
    let config = alone("claude", ".mcp.json", &json!({"mcpServers": servers}).to_string());
    let program = |part| format!("/etc/whichwins/server/{}", marker(part));
    let expected = json!({
        "a": {"command": [program(0), "wwm00x000"]},
        "b": {"command": program(1) + " wwm00x001", "args": "wwm00x001"},
        "c": {"url": "wwm00x002", "timeout": "30000"},
    });
    assert_eq!(config.sources[0].value["mcpServers"], expected);
}

#[test]
fn every_variable_of_a_server_is_set_in_the_copy() {
    let servers =
        r#"{"mcpServers": {"a": {"url": "${MADE_UP_URL}", "headers": {"A": "${FROM_FILE}", "B": "${MADE_UP_B:-b}"}}}}"#;
    let desk = Desk::new(&[("repo/.mcp.json", servers), ("home/.claude.json", r#"{"env": {"FROM_FILE": "x"}}"#)]);
    let unset = |config: &Config| match &config.parts.last().unwrap().kind {
        PartKind::Server { unset, .. } => unset.clone(),
        other => panic!("{other:?}"),
    };
    let config = desk.read("claude");
    assert_eq!(unset(&config), ["MADE_UP_URL"]);
    assert_eq!(config.patch(&[]).unwrap().env, [("MADE_UP_URL".into(), "set".into())]);
    assert_eq!(unset(&desk.read_in("claude", "repo", None)), [""; 0]);
}

#[test]
fn a_program_is_replaced_with_no_hint_that_names_it() {
    let text = "lint-cmd: [mine]\ntest-cmd: mine\nshellCommandPrefix: mine\nshellPath: mine\nany: '!mine'\nlsp: {a: {command: [mine]}}\n";
    let copy = copied(&alone("claude", ".claude/settings.yaml", text), &[], ".yaml");
    assert!(copy.starts_with("lint-cmd: [\"/etc/whichwins/once/") && !copy.contains("mine"), "{copy}");
}

#[test]
fn a_path_with_spaces_is_one_program() {
    let programs = ["./My Own App.app/bin/x", r"C:\Program Files (x86)\x.exe"];
    let commands = ["npx -y a/b", r"node C:\x.js", "/bin/tool ./x", "uv run a/b.py", "./tool serve"];
    for command in programs.iter().chain(&commands) {
        let config = alone("claude", ".mcp.json", &json!({"mcpServers": {"a": {"command": command}}}).to_string());
        let copy = config.value(&config.parts[0].spot).unwrap()["command"].to_string();
        assert_eq!(copy.contains(' '), commands.contains(command), "{command}");
    }
}

#[test]
fn definitions_under_the_wrong_key_are_still_parts() {
    for (path, text, part) in [
        (".mcp.json", r#"{"db": {"command": "x"}}"#, "mcp db"),
        (".mcp.json", r#"{"mcp": {"servers": {"db": {"url": "https://h.example"}}}}"#, "mcp db"),
        (".claude/settings.json", r#"{"mcpServer": {"db": {"command": "x"}}}"#, "mcp db"),
        (".mcp.yaml", "mcpServers:\n- name: db\n  command: x\n", "mcp db"),
        (".claude/settings.json", r#"{"hook": {"Stop": [{"command": "./a/b.sh"}]}}"#, "hooks Stop: b.sh"),
        (".claude/settings.json", r#"{"hooks": [{"event": "Stop", "command": "b"}]}"#, "hooks Stop: b"),
        (".claude/hooks.json", r#"{"Stop": "b"}"#, "hooks Stop: b"),
    ] {
        let config = alone("claude", path, text);
        assert_eq!(names(&config), [part]);
        assert!(config.parts[0].marked && copied(&config, &[], path).contains("wwm00x000"), "{text}");
    }
}

#[test]
fn a_description_alone_says_where_a_new_clients_definitions_are() {
    let description = r#"
        id = "new"
        name = "New"
        executable = "new"
        headless = []
        [mechanisms.permissions]
        at = ["tools", "bash"]
        shapes.deny = { denylist = ["{{ command }}"] }
        places = [{ scope = "project", file = "{{ dir }}/.new/config.yaml", add.files."home/models.json".id = "m" }]
        [mechanisms.agents]
        shapes.text = ""
        places = [{ scope = "project", file = "{{ dir }}/.new/agents/{{ name }}.yaml" }]"#;
    let settings = "tools: {bash: {denylist: [git push]}}\n\
        permission: {rules: [{decision: ask, pattern: Bash(rm *)}]}\n\
        hooks: [{type: pre_tool, command: a}]\n\
        mcp_servers: [{name: db, url: 'https://h.example', requestOptions: {headers: {A: b}}}]";
    let files = [
        ("new.toml", description),
        ("repo/.new/config.yaml", settings),
        ("repo/.new/agents/a.yaml", "---\nname: a\n---\nLook."),
    ];
    let desk = Desk::new(&files);
    let (clients, workspace) =
        (Clients::load(&[desk.path("new.toml")]).unwrap(), Workspace::new(&desk.path("repo"), Home::None).unwrap());
    let config = Config::read(&workspace, clients.get("new").unwrap(), &clients).unwrap();
    assert_eq!(
        names(&config),
        ["permissions git push", "permissions Bash(rm *)", "hooks pre_tool: a", "mcp db", "agents a"]
    );
    assert!(matches!(&config.parts[0].kind, PartKind::Rule { pattern: Some(pattern), .. } if pattern == "git push *"));
    assert_eq!(config.value(&config.parts[3].spot).unwrap()["requestOptions"]["headers"]["A"], "wwm00x003");
}

#[test]
fn a_text_keeps_its_length_its_imports_and_whether_its_front_matter_parses() {
    let text = format!("@a.md `@b.md` @gone.md @me\n{}", "Größe 中 words\n".repeat(9));
    let desk = Desk::new(&[
        ("repo/CLAUDE.md", text.as_str()),
        ("repo/a.md", "A"),
        ("repo/b.md", "B"),
        (
            "repo/.claude/agents/x.md",
            "---\nname: y\ndescription: Use it when: asked to\ntools: Read, Grep, Glob, Bash\n---\n",
        ),
    ]);
    let config = desk.read("claude");
    assert_eq!(names(&config), ["instructions CLAUDE.md", "agents y", "instructions a.md"]);
    let copy = copied(&config, &[], "CLAUDE.md");
    assert!(copy.starts_with("wwm00x000\n@a.md `xxxxx` @gone.md") && copy.ends_with("\nwwd00x000\n"), "{copy}");
    assert_eq!((copy.len(), copy.chars().count()), (text.len(), text.chars().count()));
    assert!(
        matches!(&config.parts[0].kind, PartKind::Text { refers_to, missing_imports, .. } if *refers_to == [2] && *missing_imports == [("gone.md".into(), 1)])
    );
    let agent = |description| format!("---\nname: y\ndescription: {description}\ntools: Read, Grep, Glob, Bash\n---\n");
    assert_eq!(copied(&config, &[], "x.md"), agent("wwm00x001nn: nnnnn nn"));
    assert_eq!(copied(&config, &[Edit::Resave(1)], "x.md"), agent("\"wwm00x001nn: nnnnn nn\""));
}

#[test]
fn a_text_is_repeated_in_one_that_holds_most_of_its_lines() {
    let files = [("repo/CLAUDE.md", "a\nb\nc\nd\ne\nf\ng\n"), ("repo/AGENTS.md", "z\r\n\r\na\r\nb\r\nc\r\nd\r\n")];
    let config = Desk::new(&files).read("claude");
    let repeated_in = |part: &Part| match &part.kind {
        PartKind::Text { repeated_in, .. } => repeated_in.clone(),
        other => panic!("{other:?}"),
    };
    assert_eq!(Vec::from_iter(config.parts.iter().map(repeated_in)), [vec![], vec![0]]);
}

#[test]
fn a_policy_matches_the_servers_that_it_matched() {
    let policy = r#"{"allowedMcpServers": [{"serverUrl": "https://*.example/*"}, {"serverCommand": ["db", "x"]}]}"#;
    let servers = r#"{"mcpServers": {"a": {"url": "https://a.example/"}, "b": {"url": "https://b.example/"},
        "c": {"command": "db", "args": ["x"]}, "d": {"command": "db", "args": ["y"]}}}"#;
    let config = Desk::new(&[("home/.claude/settings.json", policy), ("repo/.mcp.json", servers)]).read("claude");
    let servers = &config.sources[1].value["mcpServers"];
    let command = [&servers["c"]["command"], &servers["c"]["args"][0]];
    let expected =
        json!([{"serverUrl": servers["a"]["url"]}, {"serverCommand": command}, {"serverUrl": servers["b"]["url"]}]);
    assert_eq!(config.sources[0].value["allowedMcpServers"], expected);
}

#[test]
fn an_approval_holds_for_the_copy_only_if_it_holds_for_the_real_text() {
    // Codex 0.177.4 gave these hashes for the first hook of each event.
    let reviewed = "[hooks.state]\n\
        'ROOT/home/.codex/hooks.json:session_start:0:0'.trusted_hash = 'sha256:86486d20a611abadc200b48df2daf078c6bc7754e068b83728d526282f6564d8'\n\
        'ROOT/home/.codex/hooks.json:stop:0:0'.trusted_hash = 'sha256:c75a850480544f28d4a0e3e73be3b2659a93058c0746b3a82ad494187e86ecbc'\n";
    for (command, holds) in [("a b", true), ("changed", false)] {
        let group =
            |matcher, command| json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]);
        let hooks = json!({"hooks": {"SessionStart": group("startup", command), "Stop": group("x", "a")}}).to_string();
        let config =
            Desk::new(&[("home/.codex/config.toml", reviewed), ("home/.codex/hooks.json", &hooks)]).read("codex");
        let hash = |event, part, matcher| {
            let hook = format!(
                r#"{{"async":false,"command":"/srv/probe --once {}","timeout":600,"type":"command"}}"#,
                marker(part)
            );
            sha256(format!(r#"{{"event_name":"{event}","hooks":[{hook}]{matcher}}}"#).as_bytes())
        };
        let copy = copied(&config, &[], "config.toml");
        assert_eq!(copy.contains(&hash("session_start", 2, r#","matcher":"startup""#)), holds, "{copy}");
        assert!(
            copy.contains(&hash("stop", 3, "")) && copy.contains("\"/home/user/.codex/hooks.json:stop:0:0\""),
            "{copy}"
        );
    }
    let agent = "---\nname: a\ndescription: Looks\n---\nLook.";
    for (text, holds) in [(agent, true), ("other", false)] {
        let approvals = json!({"ROOT/repo": {"a": sha256(text.as_bytes())}}).to_string();
        let config = Desk::new(&[
            ("home/.gemini/acknowledgments/agents.json", approvals.as_str()),
            ("repo/.gemini/agents/a.md", agent),
        ])
        .read("gemini");
        assert_eq!(
            copied(&config, &[], "agents.json").contains(&sha256(copied(&config, &[], "a.md").as_bytes())),
            holds
        );
    }
}

fn documents() -> impl Strategy<Value = Value> {
    let key = || {
        prop::sample::select(vec![
            "mcpServers",
            "hooks",
            "Stop",
            "command",
            "args",
            "env",
            "url",
            "description",
            "token",
            "a b",
            "permission",
            "allow",
            "/x",
        ])
    };
    let text = r#"(-p|--token |/etc/|https://|é|\n|\\|"|'|: |#|\*|\$\{A\}|[a-f0-9]{1,12}| ){0,6}"#;
    let scalar = prop_oneof![4 => text.prop_map(Value::from), 1 => any::<i32>().prop_map(Value::from), 1 => any::<bool>().prop_map(Value::from)];
    let table = move |inner| prop::collection::vec((key(), inner), 0..4).prop_map(Value::from_iter);
    table(scalar.prop_recursive(4, 40, 4, move |inner| prop_oneof![1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), 3 => table(inner.boxed())]).boxed())
}

fn shape(value: &Value) -> Value {
    match value {
        Value::Object(fields) => json!({"table": Value::from_iter(fields.values().map(shape))}),
        Value::Array(items) => items.iter().map(shape).collect(),
        _ => json!([value.is_string(), value.is_number()]),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn redaction_keeps_validity_types_and_lines(document in documents()) {
        let files = [
            ("repo/.claude/settings.json", format!("{document:#}")),
            ("repo/.claude/settings.toml", toml::to_string_pretty(&document).unwrap()),
            ("repo/.claude/settings.yaml", yaml_serde::to_string(&document).unwrap()),
        ];
        let config = Desk::new(&files.clone().map(|(path, text)| (path.to_owned(), text))).read_in("claude", "repo", None);
        for ((_, text), source) in files.iter().zip(&config.sources) {
            let real = source.syntax.parse(text).unwrap().root;
            prop_assert_eq!(shape(&source.value), shape(&real.value()), "{}\n{}", text, source.text);
            let lines = |text: &str, root: &document::Node| Vec::from_iter(root.all().iter().map(|node| text[..node.statement.start].matches('\n').count()));
            prop_assert_eq!(lines(&source.text, &source.root), lines(text, &real), "{}\n{}", text, source.text);
        }
        for (id, part) in config.parts.iter().enumerate() {
            let path = config.files[part.spot.file].path.file_name().unwrap().to_str().unwrap();
            let without = copied(&config, &[Edit::Remove(part.spot.clone())], path);
            let syntax: Syntax = config.sources[part.spot.file].syntax;
            prop_assert!(syntax.parse(&without).is_ok(), "{:?}\n{}", part.spot, without);
            let copy = copied(&config, &[], path);
            prop_assert_eq!(copy.contains(&marker(id).to_string()), part.marked, "{:?}\n{}", part, copy);
        }
    }
}
