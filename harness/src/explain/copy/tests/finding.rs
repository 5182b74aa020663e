use super::*;

fn standings(config: &Config) -> Vec<String> {
    let line = |file: &File| match (&file.fault, &file.standing) {
        (Some(fault), _) => format!("{} {fault:?}", config.workspace.short(&file.path)),
        (_, Standing::NearMiss(right)) => format!("{} for {right}", config.workspace.short(&file.path)),
        (_, standing) => format!("{} {standing:?}", config.workspace.short(&file.path)),
    };
    let mut lines: Vec<String> = config.files.iter().map(line).collect();
    lines.sort();
    lines
}

#[cfg(target_os = "linux")]
#[test]
fn each_file_has_its_standing() {
    let expected = [
        ".claude/agent/a.md for repo/.claude/agents/a.md",
        ".claude/mcp.json for repo/.mcp.json",
        ".claude/settings.jsonc for repo/.claude/settings.json",
        ".claude/skills/b.md for repo/.claude/skills/b/SKILL.md",
        ".claude/skills/c/skill.md for repo/.claude/skills/c/SKILL.md",
        ".claude/skills/d/SKILL.md Own",
        ".cursor/mcp.json Shared",
        "GEMINI.md Foreign",
        "claude.md for repo/CLAUDE.md",
        "pkg/a/AGENTS.md Own",
    ];
    let unseen =
        [".claude/skills/README.md", ".claude/skills/d/notes.md", "built/CLAUDE.md", "pkg/b/.git", "pkg/b/CLAUDE.md"];
    let paths = expected.iter().map(|line| line.split(' ').next().unwrap()).chain(unseen);
    let files =
        paths.map(|path| (format!("repo/{path}"), String::new())).chain([("repo/.gitignore".into(), "built/".into())]);
    assert_eq!(standings(&Desk::new(&files.collect::<Vec<_>>()).read_in("claude", "repo", None)), expected);
}

#[test]
fn files_that_settings_name_are_read() {
    let config = Desk::new(&[
        (
            "repo/.codex/config.toml",
            "project_doc_fallback_filenames = ['TEAM.md']\n[agents.scout]\nconfig_file = 'x/y.toml'",
        ),
        ("repo/.codex/x/y.toml", "developer_instructions = 'Look.'"),
        ("repo/TEAM.md", "Team."),
        ("home/.codex/work.config.toml", ""),
        ("home/.codex/plugins/cache/shop/kit/1.0/.codex-plugin/plugin.json", r#"{"skills": "./more"}"#),
        ("home/.codex/plugins/cache/shop/kit/1.0/more/a/SKILL.md", "A."),
    ])
    .read("codex");
    assert!(
        names(&config).ends_with(&["agents y", "instructions TEAM.md", "skills a"].map(String::from)),
        "{:?}",
        names(&config)
    );
    assert_eq!(config.files[1].args, ["--profile", "work"]);
    assert_eq!(config.files.last().unwrap().standing, Standing::Plugin("kit@shop".into()));
}

#[test]
fn an_installed_plugin_has_its_definitions_and_its_misplaced_ones() {
    let config = Desk::new(&[
        (
            "home/.claude/plugins/installed_plugins.json",
            r#"{"plugins": {"kit@shop": [{"installPath": "ROOT/home/kit"}]}}"#,
        ),
        ("home/kit/agents/a.md", "A."),
        ("home/kit/.claude-plugin/agents/b.md", "B."),
        ("home/kit/scripts/c.md", "C."),
        ("home/kit/plugin.json", "{}"),
    ])
    .read("claude");
    let expected = [
        "~/.claude/plugins/installed_plugins.json State",
        "~/kit/.claude-plugin/agents/b.md for home/kit/agents/b.md",
        "~/kit/agents/a.md Plugin(\"kit@shop\")",
        "~/kit/plugin.json for home/kit/.claude-plugin/plugin.json",
    ];
    assert_eq!(standings(&config), expected);
}

#[test]
fn a_plugin_of_a_local_marketplace_is_read_from_its_source() {
    for (shop, read) in [("shop", "home/shop/source/agents/a.md"), (".claude/plugins/shop", "home/cache/agents/a.md")] {
        let config = Desk::new(&[
            (
                "home/.claude/plugins/installed_plugins.json",
                r#"{"plugins": {"kit@shop": [{"installPath": "ROOT/home/cache"}]}}"#,
            ),
            (
                "home/.claude/plugins/known_marketplaces.json",
                &format!(r#"{{"shop": {{"installLocation": "ROOT/home/{shop}"}}}}"#),
            ),
            (
                &format!("home/{shop}/.claude-plugin/marketplace.json"),
                r#"{"plugins": [{"name": "kit", "source": "./source"}]}"#,
            ),
            (&format!("home/{shop}/source/agents/a.md"), "New."),
            ("home/cache/agents/a.md", "Old."),
        ])
        .read("claude");
        assert_eq!(config.files.len(), 4);
        assert_eq!(config.files[3].place.as_ref().unwrap().as_str(), read);
    }
}

#[test]
fn a_worktree_of_a_bare_repository_is_one_in_the_copy() {
    let desk = Desk::new(&[("main.git/worktrees/x/HEAD", ""), ("tree/.git", "gitdir: ../main.git/worktrees/x\n")]);
    let config = desk.read_in("claude", "tree", None);
    assert_eq!(copied(&config, &[], "repo/.git"), "gitdir: /projects/main.git/worktrees/repo\n");
    assert!(copied(&config, &[], "main.git/config").contains("bare = true"));
}

#[test]
fn a_macs_and_a_pcs_places_are_mapped() {
    for (sign, home, managed) in
        [("Library", "/Users/me", "Library/Application Support"), ("AppData", r"C:\\Users\\me", "Program Files")]
    {
        let state =
            format!(r#"{{"projects": {{"{home}/app": {{"hasTrustDialogAccepted": true}}, "{home}/other": {{}}}}}}"#);
        let config = Desk::new(&[
            (format!("Users/me/{sign}/x"), String::new()),
            ("Users/me/.claude.json".into(), state),
            ("Users/me/app/claude.md".into(), "Rules.".into()),
            (format!("{managed}/ClaudeCode/managed-settings.json"), "{}".into()),
            ("Library/Managed Preferences/com.anthropic.claudecode.plist".into(), String::new()),
        ])
        .read_in("claude", "Users/me/app", Some("Users/me"));
        let places: Vec<&str> = config.files.iter().map(|file| file.target.as_ref().unwrap().as_str()).collect();
        assert_eq!(places, ["home/.claude.json", "etc/claude-code/managed-settings.json", "home/app/CLAUDE.md"]);
        assert_eq!(config.sources[0].value, json!({"projects": {"/home/user/app": {"hasTrustDialogAccepted": true}}}));
        assert!(config.unexamined[0].starts_with("the policy in a macOS profile"));
        assert_eq!(config.unexamined.iter().any(|note| note.contains("registry")), sign == "AppData" || cfg!(windows));
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_not_into_secrets_pipes_or_huge_files() {
    let huge = " ".repeat((4 << 20) + 1);
    let desk = Desk::new(&[
        ("repo/AGENTS.md", "Rules."),
        ("repo/.claude/commands/huge.md", &huge),
        ("repo/.claude/settings.local.json", &format!("{}{}", "[".repeat(200), "]".repeat(200))),
        ("home/vault.json", "{}"),
        ("home/.ssh/id_rsa", "key"),
        ("home/dotfiles/settings.json", "{}"),
        ("home/.claude/x", ""),
    ]);
    let vault = desk.path("home/vault.json");
    for (link, target) in [
        ("repo/CLAUDE.md", "AGENTS.md"),
        ("repo/CLAUDE.local.md", "../home/.ssh/id_rsa"),
        ("repo/.mcp.json", vault.to_str().unwrap()),
        ("repo/.claude/skills", "skills"),
        ("home/.claude/settings.json", "/Users/me/dotfiles/settings.json"),
    ] {
        std::os::unix::fs::symlink(target, desk.path(link)).unwrap();
    }
    assert!(
        std::process::Command::new("mkfifo").arg(desk.path("repo/.claude/settings.json")).status().unwrap().success()
    );
    let config = desk.read("claude");
    let expected = [
        ".claude/commands/huge.md Unreadable(\"it is larger than the limit of 4 MiB\")",
        ".claude/settings.json Unreadable(\"it is not a plain file\")",
        ".claude/settings.local.json Unreadable(\"it is nested past the limit of 100 levels\")",
        ".claude/skills BrokenLink",
        ".mcp.json Unreadable(\"it leads out of the repository\")",
        "AGENTS.md Own",
        "CLAUDE.local.md Unreadable(\"it leads to a file that may hold credentials\")",
        "CLAUDE.md Own",
        "~/.claude/settings.json Own",
    ];
    assert_eq!(standings(&config), expected);
    assert_eq!(names(&config), ["instructions CLAUDE.md"]);
    assert_eq!(copied(&config, &[], "home/dotfiles/settings.json"), "{}");
}
