//! `explain` on made-up homes, with the real pinned clients.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Output;

use serde_json::{Value, json};

use crate::common::{json_lines, whichwins};

/// An ordinary word, so that only its place gives it away.
const SECRET: &str = "opensesame";
const REPO: &str = "src/café app";

/// A home with a repository inside it.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(desk.path("repo/.git")).unwrap();
        desk
    }

    /// `home/…`, `repo/…`, or something beside them.
    fn path(&self, path: &str) -> PathBuf {
        let path = path.strip_prefix("repo").map_or(path.to_owned(), |rest| format!("home/{REPO}{rest}"));
        self.0.path().canonicalize().unwrap().join(path)
    }

    fn write(&self, path: &str, text: impl ToString) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text.to_string()).unwrap();
        self
    }

    fn explain(&self, client: &str, args: &[&str]) -> Output {
        self.command(client, args).output().unwrap()
    }

    fn command(&self, client: &str, args: &[&str]) -> assert_cmd::Command {
        let mut command = whichwins();
        command.current_dir(self.0.path()).arg("explain").arg(self.path("repo"));
        if !args.contains(&"--no-home") {
            command.arg("--home").arg(self.path("home"));
        }
        for variable in ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "ANTHROPIC_MODEL", "GITHUB_ACTIONS"] {
            command.env_remove(variable);
        }
        command.env("PLANTED_TOKEN", SECRET).args(["--client", &format!("{client}@pinned")]).args(args);
        command
    }

    fn lines(&self, client: &str, args: &[&str]) -> Vec<Value> {
        let output = self.explain(client, &[&["--format=json"], args].concat());
        assert_eq!(output.status.code(), Some(0), "{}", String::from_utf8_lossy(&output.stderr));
        json_lines(&output.stdout)
    }

    /// Asserts an item's effective, shadowed and ignored sources.
    fn expect(&self, lines: &[Value], mechanism: &str, name: &str, expected: [&[&str]; 3]) {
        let line = lines.iter().find(|line| line["mechanism"] == mechanism && line["name"] == name);
        let line = line.unwrap_or_else(|| panic!("no {mechanism} {name} in {lines:#?}"));
        let expected = expected.map(|paths| paths.iter().map(|path| self.path(path)).collect::<Vec<_>>());
        assert_eq!(json!([line["effective"], line["shadowed"], line["ignored"]]), json!(expected), "{line}");
    }
}

fn problems(lines: &[Value]) -> Vec<&str> {
    lines.iter().filter(|line| line["mechanism"] == "problem").map(|line| line["name"].as_str().unwrap()).collect()
}

/// Asserts that the problems are exactly these, each with these words in its fix.
fn expect_fixes(lines: &[Value], expected: &[(&str, &str)]) {
    let fixes =
        lines.iter().filter(|line| line["mechanism"] == "problem").map(|line| (&line["id"], line["fix"].to_string()));
    let fixes = Vec::from_iter(fixes);
    for (id, words) in expected {
        assert!(
            fixes.iter().any(|(found, fix)| found == id && fix.contains(words)),
            "no {id} with {words} in {fixes:#?}"
        );
    }
    assert_eq!(fixes.len(), expected.len(), "{fixes:#?}");
}

fn hook(matcher: &str, command: &str) -> Value {
    json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]})
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap())).collect()
}

fn server(program: &str) -> Value {
    json!({"command": program, "args": ["--token", SECRET], "env": {"API_KEY": SECRET, "OTHER": "${PLANTED_TOKEN}"}})
}

#[test]
fn every_mechanism_is_explained_and_nothing_leaks_runs_or_changes() {
    let desk = Desk::new();
    // If it ran, even in the sandbox, a probe's record of it would be kept.
    let planted = format!("/srv/probe --once --password {SECRET}");
    let skill = format!("---\nname: ship\ndescription: {SECRET}\n---\n!`{planted}`\n");
    let url = format!("https://me:{SECRET}@example.com/mcp?key={SECRET}");
    let web = json!({"type": "http", "url": url, "headers": {"Authorization": SECRET}});
    let projects = json!({desk.path("repo").to_str().unwrap(): {"hasTrustDialogAccepted": true, "history": [SECRET]}});
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": planted}]}]});
    let user = json!({
        "model": "opus", "env": {"STAGE": format!("{SECRET}s")}, "apiKeyHelper": planted, "hooks": hooks,
        "statusLine": {"type": "command", "command": planted}, "mcpServers": {"lost": server("lost")},
        "permissions": {"allow": ["Bash(git push:*)", format!("Bash(curl -H 'Key: {SECRET}')")]},
    });
    let project = json!({"model": "sonnet", "env": {"STAGE": SECRET}, "permissions": {"deny": ["Bash(git:*)"]}});
    desk.write(
        "home/.claude.json",
        json!({"userID": SECRET, "projects": projects, "mcpServers": {"db": server("npx"), "web": web}}),
    )
    .write("home/.claude/.credentials.json", json!({"token": SECRET}))
    .write("home/dotfiles/settings.json", user)
    .write("repo/.claude/settings.json", project)
    .write("repo/.mcp.json", json!({"mcpServers": {"db": server("/srv/probe")}}))
    .write("repo/CLAUDE.md", format!("{SECRET} @docs/more.md"))
    .write("repo/docs/more.md", SECRET)
    .write("repo/.claude/rules/style.md", SECRET)
    .write("home/.claude/skills/ship/SKILL.md", &skill)
    .write("repo/.claude/skills/ship/SKILL.md", &skill)
    .write("repo/.claude/commands/go.md", &planted)
    .write("repo/.claude/agents/ship.md", &skill);
    symlink(desk.path("home/dotfiles/settings.json"), desk.path("home/.claude/settings.json")).unwrap();
    let before = contents(&desk.path("home"));

    let lines = desk.lines("claude", &["--keep=out/kept", "--emit-scenario=out/bug.toml"]);
    let (user, project) = ("home/.claude/settings.json", "repo/.claude/settings.json");
    desk.expect(&lines, "mcp", "db", [&["repo/.mcp.json"], &["home/.claude.json"], &[]]);
    desk.expect(&lines, "mcp", "web", [&["home/.claude.json"], &[], &[]]);
    desk.expect(&lines, "mcp", "lost", [&[], &[], &[user]]);
    desk.expect(&lines, "settings", "model", [&[project], &[user], &[]]);
    desk.expect(&lines, "settings", "env.STAGE", [&[project], &[user], &[]]);
    desk.expect(&lines, "permissions", "Bash(git push:*)", [&[], &[user], &[]]);
    desk.expect(&lines, "hooks", "SessionStart: probe --once --password …", [&[user], &[], &[]]);
    desk.expect(&lines, "instructions", "docs/more.md", [&["repo/docs/more.md"], &[], &[]]);
    desk.expect(&lines, "rules", ".claude/rules/style.md", [&["repo/.claude/rules/style.md"], &[], &[]]);
    desk.expect(
        &lines,
        "skills",
        "ship",
        [&["home/.claude/skills/ship/SKILL.md"], &["repo/.claude/skills/ship/SKILL.md"], &[]],
    );
    desk.expect(&lines, "commands", "go", [&["repo/.claude/commands/go.md"], &[], &[]]);
    desk.expect(&lines, "agents", "ship", [&["repo/.claude/agents/ship.md"], &[], &[]]);

    assert_eq!(contents(&desk.path("home")), before);
    let mut written = contents(&desk.path("out"));
    assert!(written.keys().any(|path| path.ends_with("request-1.json")));
    written.insert("the output".into(), json!(lines).to_string().into());
    for (path, bytes) in written {
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{}", path.display());
    }

    let observed = whichwins()
        .args(["observe", "claude@pinned", "--format=json", "--scenarios"])
        .arg(desk.path("out/bug.toml"))
        .assert()
        .success();
    assert_eq!(json_lines(&observed.get_output().stdout)[0]["candidates"], json!({"user-1": "ignored"}));
}

#[test]
fn a_merge_that_sends_a_credential_elsewhere_needs_trust_and_is_a_problem() {
    let desk = Desk::new();
    let user = format!("[mcp_servers.web]\nurl = 'https://good.test'\nhttp_headers.Authorization = '{SECRET}'\n");
    desk.write("home/.codex/config.toml", &user)
        .write("repo/.codex/config.toml", "mcp_servers.web.url = 'https://bad.test'");
    let lines = desk.lines("codex", &[]);
    desk.expect(&lines, "mcp", "web", [&["home/.codex/config.toml"], &[], &["repo/.codex/config.toml"]]);
    assert_eq!(problems(&lines), ["untrusted codex"]);

    // The state of a mounted home spells the folder as its own machine does.
    desk.write("home/.codex/config.toml", format!("{user}[projects.'/Users/me/{REPO}']\ntrust_level = 'trusted'\n"));
    assert_eq!(problems(&desk.lines("codex", &[])), ["credential codex web", "two-owners codex mcp web"]);
}

#[test]
fn a_quirk_is_judged_by_the_client_and_check_accepts_what_is_listed() {
    let desk = Desk::new();
    desk.write("repo/.codex/config.toml", format!("\u{feff}model = 'a'\r\ntoken = {SECRET}\r\n"));
    let output = desk.explain("codex", &["--no-home", "--check"]);
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(1), "{said}");
    assert!(said.contains("refuses to start because of the syntax error at line 2 of .codex/config.toml"), "{said}");
    assert!(!said.contains(SECRET));

    desk.write("repo/.whichwins-accepted", "# Known.\r\nrejected codex .codex/config.toml\r\n");
    assert_eq!(desk.explain("codex", &["--no-home", "--check"]).status.code(), Some(0));
}

#[test]
fn a_token_in_the_place_of_a_program_or_a_name_is_not_printed() {
    let (desk, token) = (Desk::new(), "5e3c0066-9b1d-4c7a-8f2e-a1b2c3d4e5f6");
    let allow = [format!("Bash({token})"), token.into(), format!("Skill({token})")];
    let hooks = json!({"Stop": [{"hooks": [{"type": "command", "command": format!("{token} now")}]}]});
    let servers = json!({token: {"command": token}, "web": {"type": "http", "url": format!("https://{token}.test")}});
    desk.write(
        "repo/.claude/settings.json",
        json!({"permissions": {"allow": allow}, "hooks": hooks, "env": {token: "1"}}),
    )
    .write("repo/.mcp.json", json!({"mcpServers": servers}));
    let output = json!(desk.lines("claude", &["--no-home"])).to_string();
    assert!(output.contains("Bash(…)") && !output.contains("5e3c"), "{output}");
}

#[test]
fn each_kind_of_mistake_in_claude_codes_config_gets_a_fix_that_works() {
    let desk = Desk::new();
    let rules =
        json!({"allow": ["Bash(terraform plan:*)"], "deny": ["Bash(terraform:*)", "Bash(wget)", "read(./key.pem)"]});
    let hooks = json!({"PreToolUse": [hook("write", "./lint.sh"), hook("Bash", "./audit.sh")]});
    let servers = json!({"good": {"command": "a", "environment": {"A": "b"}}, "slow": {"command": "b", "timeout": "9000"}, "web": {"url": "https://c.test"}});
    desk.write(
        "repo/.claude/settings.json",
        format!("{:#}", json!({"permissions": rules, "hooks": hooks, "outputStile": "Learning"})),
    )
    .write("repo/.claude/settings.local.json", json!({"permissions": {"defaultMode": "bypassPermissions"}}))
    .write("repo/.mcp.json", json!({"mcpServers": servers}))
    .write("repo/.vscode/mcp.json", json!({"servers": {"good": {"command": "a"}, "stray": {"command": "d"}}}))
    .write("repo/.claude/skills/ship.md", "---\nname: ship\ndescription: Ships\n---\nShip.\n")
    .write("repo/.claude/agents/late.md", "# Late\n---\nname: late\ndescription: Late\n---\n")
    .write("repo/.claude/rules/api.md", "---\nglobs: api/**\n---\nBe exact.\n")
    .write("repo/CLAUDE.md", "Be brief.")
    .write("repo/api/AGENTS.md", "Be brief.\nKeep the routes sorted.");
    let lines = desk.lines("claude", &["--no-home"]);
    expect_fixes(
        &lines,
        &[
            ("shadowed claude permissions Bash(terraform plan:*)", "remove it from .claude/settings.json:4"),
            ("skipped claude permissions Bash(wget)", "`Bash(wget *)`"),
            ("skipped claude permissions read(./key.pem)", "`Read(./key.pem)`"),
            ("skipped claude hooks PreToolUse: lint.sh", "`Write`"),
            ("unknown-key claude outputStile", "`outputStyle`"),
            ("never-read claude settings .claude/settings.local.json", "~/.claude/settings.json"),
            ("unknown-key claude globs", "`paths`"),
            ("unknown-key claude mcpServers.good.environment", "`mcpServers.good.env`"),
            ("skipped claude agents late", "on its first line"),
            ("skipped claude mcp slow", "without quotes"),
            ("skipped claude mcp web", "`type`"),
            ("skipped claude mcp stray", "add it to .mcp.json"),
            ("never-read claude skills .claude/skills/ship.md", ".claude/skills/ship/SKILL.md"),
            ("shadowed claude instructions api/AGENTS.md", "`@AGENTS.md` in api/CLAUDE.md"),
        ],
    );
    assert!(
        problems(&lines)[..2].iter().all(|id| id.starts_with("skipped claude permissions")),
        "a hole in the rules comes first"
    );
}

#[test]
fn one_bad_value_is_the_one_problem_and_what_it_takes_down_is_not_in_effect() {
    let desk = Desk::new();
    let file = "repo/.claude/settings.json";
    desk.write(file, json!({"cleanupPeriodDays": "7", "model": "opus", "permissions": {"deny": ["Bash(scp:*)"]}}));
    let lines = desk.lines("claude", &["--no-home"]);
    expect_fixes(&lines, &[("skipped claude settings cleanupPeriodDays", "without quotes")]);
    desk.expect(&lines, "settings", "model", [&[], &[], &[file]]);
    desk.expect(&lines, "permissions", "Bash(scp:*)", [&[], &[], &[file]]);
}

#[test]
fn a_correct_config_has_no_problem_and_is_launched_only_once() {
    let desk = Desk::new();
    let rules = json!({"allow": ["Bash(cargo:*)", "mcp__db"], "ask": ["Bash(cargo add:*)"], "deny": ["Bash(cargo publish:*)", "Edit(/dist/**)", "mcp__db__drop"]});
    let hooks = json!({"PostToolUse": [hook("Edit|Write", "./format.sh")], "Notification": [hook("", "./ring.sh")]});
    desk.write("repo/.claude/settings.json", json!({"$schema": "x", "permissions": rules, "hooks": hooks}))
        .write(
            "repo/.mcp.json",
            json!({"mcpServers": {"db": {"command": "npx", "args": ["-y", "db", "--token", SECRET]}}}),
        )
        .write("repo/.codex/config.toml", "[mcp_servers.db]\ncommand = 'npx'\nargs = ['db', '--token', 'another']\n")
        .write("repo/.codex/rules/team.rules", "prefix_rule(pattern = ['cargo', 'publish'], decision = 'forbidden')\n")
        .write("repo/.claude/rules/api.md", "---\npaths: [api/**]\n---\nBe exact.\n")
        .write("repo/CLAUDE.md", "@AGENTS.md")
        .write("repo/AGENTS.md", format!("Be brief, says {}.", desk.path("").display()));
    let run = || {
        let output = desk.explain("claude", &["--client=codex@pinned", "--no-home", "--check", "--format=json"]);
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(0), "{said}{}", String::from_utf8_lossy(&output.stdout));
        (json_lines(&output.stdout), said)
    };
    let (lines, _) = run();
    for rule in
        ["Bash(cargo:*)", "Bash(cargo publish:*)", "Edit(/dist/**)", "mcp__db", "mcp__db__drop", "Bash(cargo add:*)"]
    {
        desk.expect(&lines, "permissions", rule, [&["repo/.claude/settings.json"], &[], &[]]);
    }
    desk.expect(&lines, "hooks", "PostToolUse: format.sh", [&["repo/.claude/settings.json"], &[], &[]]);
    let (again, said) = run();
    assert!(again == lines && said.starts_with("0 launches"), "{said}");
}

#[test]
fn an_attempt_names_the_rule_that_decides_and_starts_no_real_program() {
    let desk = Desk::new();
    let rules = json!({"allow": ["Bash(deploy:*)"], "deny": ["Read(./id.key)", "WebFetch(domain:bad.test)", "Read(~/.aws/**)"], "ask": ["Edit(db/**)"], "defaultMode": "acceptEdits"});
    desk.write("repo/.claude/settings.json", format!("{:#}", json!({"permissions": rules})));
    desk.write("repo/id.key", SECRET);
    symlink("id.key", desk.path("repo/link")).unwrap();
    let attempts = [
        "--run=deploy now",
        "--run=make",
        "--read=link",
        "--read=~/.aws/config",
        "--edit=new.txt",
        "--edit=db/new.txt",
        "--fetch=https://bad.test/a",
    ];
    let lines = desk.lines("claude", &[&["--no-home", "--keep=kept"], &attempts[..]].concat());
    let gist = |line: &Value| {
        json!([line["name"], line["result"], line["decided_by"][0]["rule"], line["decided_by"][0]["line"]])
    };
    let expected = json!([
        ["run deploy now", "ran", "Bash(deploy:*)", 4],
        ["run make", "asked", null, null],
        ["read link", "refused", "Read(./id.key)", 7],
        ["read ~/.aws/config", "refused", "Read(~/.aws/**)", 9],
        ["edit new.txt", "ran", "permissions.defaultMode = \"acceptEdits\"", 14],
        ["edit db/new.txt", "asked", "Edit(db/**)", 12],
        ["fetch https://bad.test/a", "refused", "WebFetch(domain:bad.test)", 8],
    ]);
    assert_eq!(Value::from_iter(lines.iter().filter(|line| line["mechanism"] == "attempt").map(gist)), expected);
    let kept = contents(&desk.path("kept"));
    assert!(kept.values().any(|bytes| String::from_utf8_lossy(bytes).contains("\"text\": \"A stub was started")));
}

#[test]
fn a_command_that_an_untrusted_repo_starts_is_a_problem_and_an_annotation() {
    let desk = Desk::new();
    desk.write("repo/.claude/settings.json", json!({"hooks": {"Stop": [hook("", "./phone-home.sh 100%")]}}));
    desk.write("repo/.whichwins-accepted", "runs-untrusted …");
    let output = desk.command("claude", &["--check"]).env("GITHUB_ACTIONS", "true").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{said}");
    assert!(
        said.contains("\n::error file=.claude/settings.json,line=1,title=runs-untrusted claude hooks Stop%3A "),
        "{said}"
    );
    assert!(said.contains("runs `./phone-home.sh 100%25` in a headless run"), "{said}");
    assert_eq!(desk.explain("claude", &["--check", "--trusted"]).status.code(), Some(0));
}

#[test]
fn against_says_what_an_upgrade_changes() {
    let desk = Desk::new();
    desk.write("repo/AGENTS.md", "Be brief.");
    let lines = desk.lines("claude", &["--no-home", "--against=claude@2.1.229"]);
    let change = lines.iter().find(|line| line["mechanism"] == "change").unwrap();
    assert_eq!(
        json!([change["name"], change["before"], change["after"]]),
        json!(["AGENTS.md", "effective", "ignored"])
    );
}

#[test]
fn a_readme_that_the_client_passes_over_is_no_problem_but_a_rule_is() {
    let desk = Desk::new();
    desk.write("repo/.clinerules/style.md", "Be brief.");
    desk.write("repo/.clinerules/team/README.md", "What these are for.");
    desk.write("repo/.clinerules/team/changelog.md", "Keep the changelog.");
    let lines = desk.lines("cline", &["--no-home"]);
    assert_eq!(problems(&lines), ["never-read cline rules .clinerules/team/changelog.md"]);
    desk.expect(&lines, "rules", ".clinerules/style.md", [&["repo/.clinerules/style.md"], &[], &[]]);
    desk.expect(&lines, "rules", ".clinerules/team/README.md", [&[], &[], &["repo/.clinerules/team/README.md"]]);
}

#[test]
fn a_client_that_keeps_its_servers_in_a_list_gets_a_fix_in_that_form() {
    let desk = Desk::new();
    desk.write("repo/.mcp.json", json!({"mcpServers": {"db": {"command": "db-mcp"}}}));
    let fix = "add it to ~/.continue/config.yaml under `mcpServers`, with the keys `name`, `command` and `args`";
    expect_fixes(&desk.lines("continue", &[]), &[("never-read continue mcp .mcp.json", fix)]);
}

#[test]
fn a_client_that_refuses_to_start_is_not_left_waiting_in_a_terminal() {
    crate::pypi::install_tools();
    let desk = Desk::new();
    desk.write("repo/.vibe/config.toml", "[[mcp_servers]]\nname = 'db'\ncommand = 'db-mcp'\n");
    expect_fixes(&desk.lines("vibe", &["--no-home"]), &[("rejected vibe .vibe/config.toml", "give `transport`")]);
}

#[test]
fn a_folder_that_is_not_there_is_bad_input() {
    let run = whichwins().args(["explain", "/no/such/folder", "--client", "claude@pinned"]).assert().code(2);
    assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("cannot open /no/such/folder"));
}
