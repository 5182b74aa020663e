//! The fake client of `examples/fake_client`, installed in a folder with scenarios and snapshots of its own.

#[path = "../../examples/fake_client/behaviour.rs"]
mod behaviour;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use assert_cmd::Command;
pub use behaviour::{Behaviour, Fault, Trap};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{checkout, json_lines};

pub const WHICHWINS: &str = env!("CARGO_BIN_EXE_whichwins");

/// Every scope that it has, in its usual order: strongest first.
pub const SCOPES: [&str; 5] = ["managed", "local", "project", "user", "system"];

/// `cargo test` builds the example, but `cargo test --test it` does not.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(WHICHWINS).parent().unwrap();
    let program = folder.join("examples/fake_client");
    let changed = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let sources = ["main.rs", "behaviour.rs"].map(|name| checkout("harness/examples/fake_client").join(name));
    if sources.iter().any(|source| changed(source) > changed(&program)) {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--example=fake_client", "--target-dir"]).arg(folder.parent().unwrap());
        cargo.args(folder.ends_with("release").then_some("--release"));
        // These are cargo's words to this test, and a build script that watches them would run again.
        for (name, _) in std::env::vars_os() {
            let ours = ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];
            if ours.iter().any(|start| name.to_string_lossy().starts_with(start)) {
                cargo.env_remove(name);
            }
        }
        assert!(cargo.status().unwrap().success(), "cannot build the fake client");
    }
    program
});

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            version: "1.0.0".into(),
            order: SCOPES.map(String::from).into(),
            races: false,
            traps: Vec::new(),
            fault: None,
            trigger: None,
        }
    }
}

impl Behaviour {
    /// Reads these scopes, strongest first.
    pub fn ordered(order: &[&str]) -> Self {
        Self { order: order.iter().map(ToString::to_string).collect(), ..Self::default() }
    }

    /// Commits `fault` in every launch but the one that asks for its version.
    pub fn faulty(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }

    /// Makes `package` the npm package `fake`, behaving so. It must be in a `node_modules`.
    pub fn install(&self, package: &Path) {
        fs::create_dir_all(package).unwrap();
        if !package.join("fake").exists() {
            fs::copy(&*PROGRAM, package.join("fake")).unwrap();
        }
        let manifest = json!({"name": "fake", "version": self.version, "bin": "fake"});
        fs::write(package.join("package.json"), manifest.to_string()).unwrap();
        fs::write(package.join(behaviour::FILE), json!(self).to_string()).unwrap();
    }
}

/// A scenario with one server name in each of `scopes`, whose candidates are named after them.
pub fn contest(scopes: &[&str]) -> String {
    let candidates: String = scopes.iter().map(|scope| format!("candidates.{scope}.scope = '{scope}'\n")).collect();
    format!("question = 'Which one runs?'\nmechanism = 'mcp'\n{candidates}")
}

/// A contest in which every definition has this name.
pub fn named(name: &str, scopes: &[&str]) -> String {
    let names = scopes.iter().map(|scope| format!("candidates.{scope}.name = '{name}'\n"));
    std::iter::once(contest(scopes)).chain(names).collect()
}

/// A folder with `client.toml`, the program, `scenarios/` and, once written, `snapshots/` and `cache/`.
pub struct Fake {
    folder: TempDir,
}

impl Fake {
    /// It starts with one scenario, `mcp/two`: user against project.
    pub fn new(behaviour: &Behaviour) -> Self {
        let fake = Self { folder: tempfile::tempdir().unwrap() };
        fake.write("client.toml", include_str!("../../examples/fake_client/client.toml"));
        fake.scenario("mcp/two", &contest(&["user", "project"]));
        fake.behave(behaviour);
        fake
    }

    /// Changes the installed copy. No digest changes with it.
    pub fn behave(&self, behaviour: &Behaviour) {
        behaviour.install(&self.path("node_modules/fake"));
    }

    /// Replaces a part of its description.
    pub fn describe(&self, old: &str, new: &str) {
        let text = fs::read_to_string(self.path("client.toml")).unwrap();
        says(&text, &[old]);
        self.write("client.toml", &text.replace(old, new));
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn scenario(&self, id: &str, text: &str) {
        self.write(&format!("scenarios/{id}.toml"), text);
    }

    /// `START ARGS` in this folder, on its client, scenarios, snapshots and cache. `start` ends with our program.
    pub fn process(&self, start: &[&str], args: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new(start[0]);
        command.args(&start[1..]).args(args).current_dir(self.path(""));
        command.args(["--client-file=client.toml", "--scenarios=scenarios", "--snapshots=snapshots"]);
        command.env("WHICHWINS_CACHE", self.path("cache")).env_remove("GITHUB_STEP_SUMMARY");
        command
    }

    /// `whichwins ARGS`, likewise.
    pub fn command(&self, args: &[&str]) -> Command {
        Command::from_std(self.process(&[WHICHWINS], args))
    }

    /// The same as an ordinary user, who is given this folder if we are root.
    pub fn unprivileged(&self, args: &[&str]) -> Command {
        if !rustix::process::geteuid().is_root() {
            return self.command(args);
        }
        const NOBODY: u32 = 65534;
        let program = self.path("whichwins");
        // Copied by another process: a file that this one holds open as a test forks cannot be run.
        Command::new("cp").arg(WHICHWINS).arg(&program).assert().success();
        for entry in walkdir::WalkDir::new(self.path("")) {
            std::os::unix::fs::lchown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut command = self.process(&[program.to_str().unwrap()], args);
        command.uid(NOBODY).gid(NOBODY);
        Command::from_std(command)
    }

    /// Writes an executable shell script.
    pub fn script(&self, relative: &str, body: &str) {
        self.write(relative, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The usual `PATH` with one of this folder's own in front.
    pub fn path_with(&self, relative: &str) -> String {
        format!("{}:{}", self.path(relative).display(), std::env::var("PATH").unwrap())
    }

    /// The lines of an `observe` that succeeds.
    pub fn observe(&self, options: &[&str]) -> Vec<Value> {
        let run = self.command(&["observe", "fake", "--format=json"]).args(options).assert().success();
        json_lines(&run.get_output().stdout)
    }

    /// The text of a stored snapshot.
    pub fn snapshot(&self, version: &str) -> String {
        fs::read_to_string(self.path(&format!("snapshots/fake/{version}.json"))).unwrap()
    }
}

/// The command lines of the processes that run this fake's own copy of the program.
pub fn running(fake: &Fake) -> Vec<String> {
    let identity = |path| fs::metadata(path).map(|file| (file.dev(), file.ino())).ok();
    let program = identity(fake.path("node_modules/fake/fake"));
    let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let own = processes.filter(|process| identity(process.join("exe")) == program);
    own.filter_map(|process| fs::read_to_string(process.join("cmdline")).ok()).collect()
}

#[track_caller]
pub fn wait_until(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(40), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// What a run printed on standard output and standard error, once it has ended with `code`.
pub fn ends(command: &mut Command, code: i32) -> (String, String) {
    let output = command.assert().code(code).get_output().clone();
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// How many launches a run made, from the "N launches in …" line of its standard error.
pub fn launches(stderr: &str) -> isize {
    let count = |line: &str| line.split_once(" launch")?.0.parse().ok();
    stderr.lines().find_map(count).unwrap_or_else(|| panic!("no count of launches in:\n{stderr}"))
}

#[track_caller]
pub fn says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

#[test]
fn the_fake_does_as_it_is_told() {
    let fake = Fake::new(&Behaviour { version: "2.3.4".into(), ..Behaviour::ordered(&["user", "project"]) });
    let http = "candidates.project.kind = 'http'\nsteps = [{ run = '{{ probe }} --once step' }]\n";
    fake.scenario("mcp/web", &(contest(&["user", "project"]) + http));
    for line in fake.observe(&[]) {
        assert_eq!((&line["version"], &line["ladder"]), (&json!("2.3.4"), &json!(["user", "project"])), "{line}");
    }
    assert!(fake.snapshot("2.3.4").contains(r#""steps":["ran"]"#));
    fake.behave(&Behaviour::faulty(Fault::Crash));
    fake.command(&["observe"]).assert().code(2);
}
