//! A real podman container as the runner. No image is pulled: the container's root is a folder that the test makes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Stdio;

use serde_json::json;
use whichwins::base::text::shell_words;
use whichwins::runner::install::cache::Cache;
use whichwins::runner::remote::image::{Engine, Image};
use whichwins::runner::sandbox::install_packages;

use crate::common::whichwins;
use crate::fake::{Behaviour, Fake, Fault, WHICHWINS, ends, running, says, wait_until};
use crate::registry::Registry;

/// podman, with a store of its own, and a root folder that borrows this machine's `/usr`.
struct Podman(Fake);

impl Podman {
    fn new() -> Self {
        if ["podman", "runc"].iter().any(|program| which::which(program).is_err()) {
            install_packages(&["podman", "runc"]).unwrap();
        }
        let folder = Fake::new(&Behaviour::default());
        folder.write("root/etc/passwd", "root:x:0:0::/root:/bin/sh\n");
        fs::create_dir(folder.path("root/tmp")).unwrap();
        for name in ["bin", "sbin", "lib", "lib64"] {
            symlink(Path::new("usr").join(name), folder.path("root").join(name)).unwrap();
        }
        Self(folder)
    }

    /// These options let podman work where it is itself confined, as it is on many CI machines.
    fn command(&self) -> Vec<String> {
        let own = ["root", "runroot", "tmpdir"].map(|name| format!("--{name}={}/{name}", self.0.path("p").display()));
        let plain = "podman --runtime=runc --storage-driver=vfs --cgroup-manager=cgroupfs --events-backend=none";
        plain.split(' ').map(String::from).chain(own).collect()
    }

    /// A script that starts a container as whichwins starts its own image, but with `cache` for a cache and with
    /// `shared` in view. It adds its arguments and all that it is sent to the file `sent`.
    fn runner(&self, cache: &Path, shared: &Path) -> String {
        let mut run = Image { engine: Engine::Podman, tag: String::new() }.words();
        run.retain(|word| !["podman", ""].contains(&word.as_str()));
        let (cache, shared) = (cache.display(), shared.display());
        let options = [
            "--network=none --ulimit=nofile=4096 --ulimit=nproc=4096".split(' ').map(String::from).collect(),
            ["/usr", "/etc/alternatives", "/etc/ld.so.cache"].map(|path| format!("-v={path}:{path}:ro")).to_vec(),
            vec![
                format!("-v={WHICHWINS}:/opt/bin/whichwins:ro"),
                format!("-v={shared}:{shared}"),
                format!("--env=WHICHWINS_CACHE={cache}"),
                format!("--env=PATH=/opt/bin:{shared}/registry/bin:/usr/bin"),
                "--rootfs".into(),
                self.0.path("root").display().to_string(),
            ],
        ];
        let (words, sent) = (shell_words([self.command(), run, options.concat()].concat()), self.0.path("sent"));
        self.0.script("runner", &format!("echo \"$@\" >> {0}\ntee -a {0} | {words} \"$@\"", sent.display()));
        format!("--runner={}", self.0.path("runner").display())
    }

    fn containers(&self) -> String {
        let words = self.command();
        ends(assert_cmd::Command::new(&words[0]).args(&words[1..]).args(["ps", "--all", "--quiet"]), 0).0
    }
}

#[test]
fn verify_and_bisect_say_the_same_through_a_container_and_a_kill_leaves_no_container() {
    let behaviour = |patch| match patch {
        0..2 => Behaviour::ordered(&["project", "user"]),
        2..4 => Behaviour::ordered(&["user", "project"]),
        _ => Behaviour::faulty(Fault::Hang),
    };
    let [here, there] = [(); 2].map(|()| Registry::new(5, |patch| Some(behaviour(patch))));
    let podman = Podman::new();
    let runner = podman.runner(&there.0.path("far-cache"), &there.0.path(""));
    for (args, code) in [
        (&["observe", "fake@1.0.0"][..], 0),
        (&["verify", "fake@1.0.3"], 1),
        (&["bisect", "fake@1.0.0", "fake@1.0.3"], 0),
    ] {
        assert_eq!(ends(there.0.command(args).arg(&runner), code).0, ends(&mut here.command(args), code).0);
    }
    assert_eq!(there.0.snapshot("1.0.2"), here.0.snapshot("1.0.2"));
    assert_eq!(podman.containers(), "");

    let mut command = there.0.process(&[WHICHWINS], &["observe", "fake@1.0.4", &runner]);
    let mut run = command.stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| running(&there.0).iter().any(|line| !line.is_empty() && !line.contains("--version")));
    run.kill().and_then(|()| run.wait()).unwrap();
    wait_until(|| running(&there.0).is_empty() && podman.containers().is_empty());
}

#[test]
fn a_real_client_is_explained_the_same_through_a_container_and_no_secret_crosses() {
    const SECRET: &str = "Planted5ecret";
    let desk = Fake::new(&Behaviour::default());
    let secret = |place: &str| format!("{SECRET}{place}");
    let server =
        json!({"command": secret("Command"), "args": ["--token", secret("Arg")], "env": {"KEY": secret("Env")}});
    let web = json!({"type": "http", "url": format!("https://me:{SECRET}@example.com/{SECRET}?key={SECRET}"),
        "headers": {"Authorization": format!("Bearer {SECRET}")}});
    let state = json!({"primaryApiKey": secret("Key"), "oauthAccount": {"emailAddress": secret("Mail")},
        "mcpServers": {"db": server, "web": web}});
    let hook = json!([{"hooks": [{"type": "command", "command": format!("notify --key {SECRET}")}]}]);
    let settings = json!({"env": {"TOKEN": secret("Token")}, "apiKeyHelper": format!("echo {SECRET}"),
        "hooks": {"SessionStart": hook}});
    for (path, text) in [
        ("home/.claude.json", state.to_string()),
        ("home/.claude/settings.json", settings.to_string()),
        ("home/.claude/.credentials.json", json!({"accessToken": secret("Login")}).to_string()),
        ("home/.claude/CLAUDE.md", format!("The password is {SECRET}.")),
        ("home/.ssh/id_ed25519", secret("Ssh")),
        ("home/app/.git/HEAD", "ref: refs/heads/main\n".into()),
        ("home/app/.git/config", format!("[remote \"origin\"]\nurl = https://me:{SECRET}@example.com/app\n")),
        ("home/app/.env", format!("API_KEY={SECRET}")),
        ("home/app/.mcp.json", json!({"mcpServers": {"db": server}}).to_string()),
    ] {
        desk.write(path, &text);
    }
    let (podman, cache) = (Podman::new(), Cache::find().unwrap().root);
    let runner = podman.runner(&cache, &cache);
    let run = |args: &[&str]| {
        let mut command = whichwins();
        command.current_dir(desk.path("")).env("ANTHROPIC_API_KEY", SECRET).args(args).arg("--format=json");
        command
    };
    let explain = ["explain", "home/app", "--home=home", "--trusted", "--client=claude@pinned"];
    let observe = ["observe", "claude@pinned", "--only=mcp/every-scope", "--snapshots=snapshots"];
    for args in [&explain[..], &observe] {
        // This run also fetches the release, which the container has no network to do.
        let local = ends(&mut run(args), 0).0;
        // A cache of its own, so that nothing is answered from what the local run left.
        assert_eq!(ends(run(args).arg(&runner).env("WHICHWINS_CACHE", desk.path("cache")), 0).0, local);
    }

    let sent = fs::read_to_string(podman.0.path("sent")).unwrap();
    says(&sent, &["whichwins __serve", "/.mcp.json", "home/.claude/CLAUDE.md", "SessionStart", "Authorization"]);
    for private in [SECRET, desk.path("").to_str().unwrap()] {
        assert!(!sent.to_lowercase().contains(&private.to_lowercase()), "{private} was sent to the runner");
    }
}
