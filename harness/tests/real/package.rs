//! The npm package, the GitHub Action and the pre-commit hooks, used away from the checkout with no Rust on `PATH`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use whichwins::runner::install::npm;

use crate::common::{checkout, json_lines};
use crate::fake::{WHICHWINS, says};
use crate::workflows::yaml;

/// A folder with a package, a repo to work in, and a `PATH` that has few programs.
struct Machine(TempDir);

impl Machine {
    /// Its package carries `binary` for `system`. Like a workflow's artifact, the file has no executable bit at first.
    fn new(system: &str, binary: &[u8]) -> Self {
        let machine = Self(tempfile::Builder::new().prefix("café ").tempdir().unwrap());
        for folder in ["tools", "repo/.git"] {
            fs::create_dir_all(machine.path(folder)).unwrap();
        }
        for tool in ["node", "npm", "bwrap", "strace", "git", "bash", "xargs", "printf"] {
            symlink(which::which(tool).unwrap(), machine.path("tools").join(tool)).unwrap();
        }
        fs::write(machine.path("binary"), binary).unwrap();
        let mut pack = machine.command("node");
        ends(pack.arg(checkout("npm/pack.mjs")).args(["..", &format!("{system}=../binary")]), 0);
        assert!(machine.package().is_file(), "npm/package.json must have the version of harness/Cargo.toml");
        machine
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn package(&self) -> PathBuf {
        self.path(concat!("whichwins-", env!("CARGO_PKG_VERSION"), ".tgz"))
    }

    /// A command in the repo. Its `PATH` is the tools, and the folders that the Action has added.
    fn command(&self, program: &str) -> Command {
        let added = fs::read_to_string(self.path("added-path")).unwrap_or_default();
        let path = std::env::join_paths(added.lines().map(PathBuf::from).chain([self.path("tools")])).unwrap();
        let mut command = Command::new(program);
        command.current_dir(self.path("repo")).env("PATH", path).env_remove("GITHUB_STEP_SUMMARY");
        command.env("XDG_DATA_HOME", self.path("data")).env("npm_config_cache", self.path("npm-cache"));
        command
    }

    /// Runs the scripts of `action.yml` as a runner does, up to the first that fails. Gives its status and output.
    fn action(&self, inputs: &Value) -> (i32, String) {
        let action = yaml("action.yml");
        let input = |name: &str| inputs.get(name).unwrap_or(&action["inputs"][name]["default"]).as_str().unwrap();
        let value = |text: &Value| input(text.as_str().unwrap().replace("${{ inputs.", "").trim_end_matches(" }}"));
        let holds = |term: &str| match Vec::from_iter(term.split([' ', '.']))[..] {
            ["inputs", name, operator, "''"] => input(name).is_empty() == (operator == "=="),
            _ => panic!("this test cannot judge `{term}`"),
        };
        let mut last = (0, String::new());
        for step in action["runs"]["steps"].as_array().unwrap() {
            if last.0 != 0 || step["if"].as_str().is_some_and(|condition| !condition.split(" && ").all(holds)) {
                continue;
            }
            let mut bash = self.command("bash");
            bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"].as_str().unwrap()]);
            bash.envs([("RUNNER_OS", "Linux"), ("RUNNER_ENVIRONMENT", "self-hosted")]);
            bash.env("RUNNER_TEMP", self.path("temp")).env("GITHUB_PATH", self.path("added-path"));
            bash.envs(step["env"].as_object().into_iter().flatten().map(|(name, text)| (name, value(text))));
            bash.current_dir(self.path("repo").join(step.get("working-directory").map_or(".", value)));
            last = run(&mut bash);
        }
        last
    }

    fn install(self) -> Self {
        let (status, said) = self.action(&json!({"package": self.package(), "args": ""}));
        assert_eq!(status, 0, "{said}");
        self
    }

    /// With a shell script in place of the binary.
    fn with_script(script: &str) -> Self {
        Self::new(&this_system(), format!("#!/bin/sh\n{script}\n").as_bytes()).install()
    }

    /// The command of a pre-commit hook, with `args` as a repo's config would give them.
    fn hook(&self, id: &str, args: &str) -> Command {
        let hooks = yaml(".pre-commit-hooks.yaml");
        let hook = hooks.as_array().unwrap().iter().find(|hook| hook["id"] == id).unwrap();
        let (program, entry) = hook["entry"].as_str().unwrap().split_once(' ').unwrap();
        let mut command = self.command(program);
        command.args(entry.split(' ')).args(args.split(' '));
        command
    }
}

fn this_system() -> String {
    format!("linux-{}", npm::arch())
}

fn run(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// What the command printed on stdout, given that it exits with `status`.
fn ends(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{stdout}{stderr}");
    stdout
}

#[test]
fn the_package_explains_shows_and_observes_and_serves_the_action_and_the_hooks() {
    let machine = Machine::new(&this_system(), &fs::read(WHICHWINS).unwrap()).install();
    for rust in ["cargo", "rustc"] {
        ends(machine.command("bash").args(["-c", &format!("command -v {rust}")]), 1);
    }
    for args in ["show mcp/user-vs-project claude@pinned", "observe claude@pinned --only=mcp/user-vs-project"] {
        let lines = ends(machine.command("whichwins").args(args.split(' ')).arg("--format=json"), 0);
        assert_eq!(json_lines(lines.as_bytes())[0]["ladder"], json!(["project", "user"]), "{args}");
    }

    let on_claude = "--client=claude@pinned --no-home";
    fs::write(machine.path("repo/CLAUDE.md"), "Be brief.\n").unwrap();
    says(&ends(&mut machine.hook("whichwins-explain", on_claude), 0), &["No problems", "1 effective"]);
    fs::write(machine.path("repo/AGENTS.md"), "Be thorough.\n").unwrap();
    let (status, said) =
        machine.action(&json!({"package": machine.package(), "args": format!("explain --check {on_claude}")}));
    assert!(status == 1 && said.contains("AGENTS.md"), "{said}");

    let claim =
        "[claims.ours]\nsays = 'Ours'\nclients = ['claude']\nexpect.'mcp/user-vs-project'.order = ['user', 'project']";
    fs::write(machine.path("repo/claims.toml"), claim).unwrap();
    says(&ends(&mut machine.hook("whichwins-claims", "--claims claims.toml"), 1), &["DOES NOT HOLD"]);
}

#[test]
fn arguments_input_and_exit_statuses_pass_through_the_action_and_the_launcher() {
    let machine = Machine::with_script(
        r#"status=$1; shift; read -r line; printf '[%s]' "$@" "$line" "${PWD##*/}"; exit "$status""#,
    );
    fs::write(machine.path("input"), "typed\n").unwrap();
    for status in [0, 1, 2, 130] {
        let mut command = machine.command("whichwins");
        command.args([&status.to_string(), "a b", "", "--help"]).stdin(fs::File::open(machine.path("input")).unwrap());
        assert_eq!(ends(&mut command, status), "[a b][][--help][typed][repo]");
    }
    let action =
        |args| machine.action(&json!({"package": machine.package(), "args": args, "working-directory": ".git"}));
    assert_eq!(action("2 'a b' *\n$HOME;"), (2, "[a b][*][$HOME;][][.git]".into()));
    let (status, said) = action("0 'unclosed");
    assert!(status != 0 && said.contains("quote"), "{said}");
}

#[test]
fn a_signal_reaches_the_binary_and_the_launcher_ends_as_the_binary_does() {
    // The script says that it has got the signal, and then either ends by that signal or exits.
    let machine = Machine::with_script(
        r#"trap "echo stored; trap - $1; $2" "$1"; echo ready; while :; do /bin/sleep 0.05; done"#,
    );
    for (name, signal) in [("INT", Signal::INT), ("TERM", Signal::TERM), ("HUP", Signal::HUP)] {
        for (then, expected) in
            [(format!("kill -{name} $$"), (None, Some(signal.as_raw()))), ("exit 3".into(), (Some(3), None))]
        {
            let mut launcher = machine.command("whichwins").args([name, &then]).stdout(Stdio::piped()).spawn().unwrap();
            let mut lines = BufReader::new(launcher.stdout.take().unwrap()).lines().map(Result::unwrap);
            assert_eq!(lines.next().unwrap(), "ready");
            kill_process(Pid::from_child(&launcher), signal).unwrap();
            let status = launcher.wait().unwrap();
            assert_eq!((status.code(), status.signal()), expected, "{name}");
            assert_eq!(Vec::from_iter(lines), ["stored"]);
        }
    }
}

#[test]
fn a_binary_that_is_missing_or_cannot_start_is_an_error_with_its_cause() {
    let machine = Machine::new("darwin-arm64", b"").install();
    let (status, said) = run(&mut machine.command("whichwins"));
    assert!(status == 2 && said.contains(&format!("no binary for {}, only for darwin-arm64", this_system())), "{said}");

    let programs = machine.path("temp/whichwins/lib/node_modules/whichwins/programs");
    fs::rename(programs.join("darwin-arm64"), programs.join(this_system())).unwrap();
    let program = Path::new(&this_system()).join("whichwins");
    fs::set_permissions(programs.join(program), fs::Permissions::from_mode(0o644)).unwrap();
    let (status, said) = run(&mut machine.command("whichwins"));
    assert!(status == 2 && said.contains("cannot start") && said.contains("EACCES"), "{said}");
}
