//! `--runner`, with a script that stands for ssh: it gives its words to a shell with another home, `PATH` and cache.
//! `tests/real/runner.rs` uses podman.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use assert_cmd::Command;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::json;

use crate::common::{json_lines, whichwins};
use crate::fake::{Behaviour, Fake, Fault, WHICHWINS, contest, ends, named, running, says, wait_until};
use crate::registry::Registry;

/// Writes the script `ssh` of `fake`, and returns the runner's words. `around` is its last line, in which `there`
/// is the far side.
fn runner(fake: &Fake, around: &str) -> String {
    fs::create_dir_all(fake.path("far/bin")).unwrap();
    let _ = symlink(WHICHWINS, fake.path("far/bin/whichwins"));
    let far = format!(
        "HOME={0}/far WHICHWINS_CACHE={0}/far/cache PATH={0}/far/bin:{0}/registry/bin:/usr/bin:/bin",
        fake.path("").display()
    );
    let there = format!("there() (cd /; exec env -i {far} sh -c \"echo \\$\\$ > ~/pid; exec $words\")");
    fake.script("my bin/ssh", &format!("PATH=/usr/bin:/bin\nwords=$*\n{there}\n{around}"));
    format!("'{}'", fake.path("my bin/ssh").display())
}

fn far_pid(fake: &Fake) -> Pid {
    Pid::from_raw(fs::read_to_string(fake.path("far/pid")).unwrap().trim().parse().unwrap()).unwrap()
}

fn has_ended(pid: Pid) -> bool {
    fs::read_link(format!("/proc/{}/exe", pid.as_raw_nonzero())).is_err()
}

/// Releases 1.0.0 to 1.0.5, whose order changes in 1.0.3.
fn registry() -> Registry {
    let order = |patch| if patch < 3 { ["project", "user"] } else { ["user", "project"] };
    let registry = Registry::new(6, |patch| Some(Behaviour::ordered(&order(patch))));
    registry.0.write("registry/dist-tags.json", r#"{"latest": "1.0.5"}"#);
    registry.0.write("registry/config.json", "{}");
    registry
}

#[test]
fn each_command_prints_and_stores_the_same_with_no_npm_or_sandbox_on_this_side() {
    let (here, there) = (registry(), registry());
    let runner = runner(&there.0, "there");
    for (args, code) in [
        (&["observe", "fake@1.0.0", "--format=json"][..], 0),
        (&["verify", "fake@latest"], 1),
        (&["bisect", "fake@1.0.0", "fake@latest", "--format=json"], 0),
        (&["sweep", "fake", "--since=1.0.4"], 0),
    ] {
        let remote = ends(there.0.command(args).env("WHICHWINS_RUNNER", &runner).env("PATH", "/nowhere"), code).0;
        assert_eq!(remote, ends(&mut here.command(args), code).0, "{args:?}");
    }
    for version in ["1.0.0", "1.0.3", "1.0.5"] {
        assert_eq!(there.0.snapshot(version), here.0.snapshot(version));
    }
    assert!(!there.0.path("cache").exists());
    let timed = ends(&mut there.0.command(&["bench", "fake", "--runner", &runner]), 0).0;
    assert_eq!(timed.matches("the same").count(), 3, "{timed}");

    let ask = |args: &[&str]| {
        let mut command = whichwins();
        ends(command.current_dir(there.0.path("")).args(args).args(["--runner", &runner]), 0).0
    };
    let trace = ["where", "fake@1.0.0", "--observe", "--client-file=client.toml", "--snapshots=snapshots"];
    says(&ask(&trace), &["project.json"]);
    says(&ask(&["doctor"]), &["ok       runner", "bubblewrap", "registry/bin/npm", "far/cache"]);
    says(&ask(&["cache", "clear", "fake@1.0.0"]), &["removed 1 folder"]);
    let listed = ask(&["cache"]);
    assert!(listed.contains("fake-1.0.5") && !listed.contains("fake-1.0.0"), "{listed}");
}

#[test]
fn the_installed_release_is_read_from_its_files_and_fetched() {
    let Registry(fake) = registry();
    fake.describe("./node_modules/fake/fake", "fake");
    fake.write("npm/node_modules/fake/package.json", r#"{"version": "1.0.1"}"#);
    // What npm writes on Windows, and what Homebrew and a native installer leave on a Mac.
    fake.script("npm/fake", "exec \"$basedir/node_modules/fake/fake.exe\" \"$@\"");
    let runner = runner(&fake, "there");
    for (bin, program, version) in [
        ("npm", "npm/node_modules/fake/fake.exe", Some("1.0.1")),
        ("homebrew/bin", "homebrew/Caskroom/fake-cli/1.0.2/fake", Some("1.0.2")),
        ("Users/me/.local/bin", "Users/me/.local/share/fake/versions/1.0.4", Some("1.0.4")),
        ("other/bin", "other/Cellar/node/1.0.3/bin/fake", None),
    ] {
        fake.script(program, &format!(": > {}", fake.path("was-run").display()));
        fs::create_dir_all(fake.path(bin)).unwrap();
        let _ = symlink(fake.path(program), fake.path(bin).join("fake"));
        let mut command = fake.command(&["observe", "--format=json", "--runner", &runner]);
        let (lines, said) = ends(command.env("PATH", fake.path(bin)), if version.is_some() { 0 } else { 2 });
        if version.is_some() {
            assert_eq!(json_lines(lines.as_bytes())[0]["version"], json!(version));
            assert_eq!(said.matches("Linux build").count(), 1, "{said}");
        } else {
            says(&said, &["cannot tell which release", "fake@VERSION"]);
        }
    }
    assert!(!fake.path("was-run").exists());
}

#[test]
fn a_runner_that_misbehaves_is_named_and_nothing_is_stored() {
    let fake = Fake::new(&Behaviour::default());
    let greeting = "there < /dev/null";
    for (around, cause) in [
        (r"printf 'Welcome to \033[2Jbox\n'; cat > sent", "such as a login banner: \"Welcome to box\""),
        ("there | sed -u '1s/ [^ ]*/ 0.0.9/'", "another version of whichwins: 0.0.9 there"),
        ("echo \"error: unrecognized subcommand '$2'\" >&2; exit 2", "an older version of whichwins"),
        (r"there | sed -u 's/$/\r/'", "Take `-t` out"),
        ("echo 'sh: whichwins: not found' >&2; exit 127", "must be on the runner's PATH"),
        (greeting, "podman and Docker need `-i`"),
        ("exec sleep 600", "did not start there within 5 s"),
        (&format!("{greeting}; exec sleep 600"), "has not answered for 5 s"),
        (&format!("{greeting}; echo 'You have mail.'; cat > /dev/null"), "no reply: \"You have mail.\""),
        (&format!("{greeting}; exec cat /dev/zero"), "past the limit of 256 MiB"),
        ("there | sed -u 's/\"version\":\"1.0.0\"/\"version\":\"..\"/'", "no reply"),
    ] {
        let (_, said) = ends(&mut fake.command(&["observe", "--time-limit=5", "--runner", &runner(&fake, around)]), 2);
        says(&said, &[cause]);
        assert!(!said.contains('\x1b') && !fake.path("snapshots").exists(), "{said}");
    }
    assert_eq!(fs::read_to_string(fake.path("sent")).unwrap(), "", "nothing is sent to a stranger");
    for (words, cause) in [("no-such-program box", "`no-such-program` is not on PATH"), ("ssh 'box", "unclosed quote")]
    {
        says(&ends(&mut fake.command(&["observe", "--runner", words]), 2).1, &[cause]);
    }
    let escape = r#"there | sed -u 's|"written":{|&"home/..\\\\\\\\out":"x","home/in":"x"|'"#;
    ends(&mut fake.command(&["observe", "--keep=kept", "--runner", &runner(&fake, escape)]), 0);
    assert_eq!(fs::read_dir(fake.path("kept/fake@1.0.0/mcp/two/all/written/home")).unwrap().count(), 1);
    // An empty command sets the variable aside, and a command that launches nothing starts no runner.
    ends(fake.command(&["observe", "--runner="]).env("WHICHWINS_RUNNER", "no-such-program"), 0);
    ends(fake.command(&["show"]).env("WHICHWINS_RUNNER", "no-such-program"), 0);
}

#[test]
fn whichever_side_is_ended_the_finished_answers_are_kept_and_nothing_is_left_running() {
    for (is_runner, signal) in [(true, Signal::KILL), (false, Signal::INT), (false, Signal::KILL)] {
        let fake = Fake::new(&Behaviour { trigger: Some("slow".into()), ..Behaviour::faulty(Fault::Hang) });
        fake.scenario("mcp/two", &contest(&["user"]));
        fake.scenario("mcp/unfinished", &named("slow", &["user"]));
        let args = ["observe", "--keep=kept", "--jobs=1", "--runner", &runner(&fake, "there")];
        // A shell's background job inherits a SIGINT that is ignored.
        let mut command = fake.process(&["env", "--default-signal=INT", WHICHWINS], &args);
        let run = command.stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0).spawn().unwrap();
        wait_until(|| fake.path("kept/fake@1.0.0/mcp/two/all").exists() && !running(&fake).is_empty());
        let (near, far) = (Pid::from_child(&run), far_pid(&fake));
        match is_runner {
            false if signal == Signal::INT => kill_process_group(near, signal),
            _ => kill_process(if is_runner { far } else { near }, signal),
        }
        .unwrap();
        let output = run.wait_with_output().unwrap();
        wait_until(|| running(&fake).is_empty() && has_ended(far));
        if is_runner {
            assert_eq!(output.status.code(), Some(2));
            says(&String::from_utf8_lossy(&output.stderr), &["the runner ended during the run"]);
        }
        if is_runner || signal == Signal::INT {
            let stored = fake.snapshot("1.0.0");
            assert!(stored.contains("mcp/two") && !stored.contains("unfinished"), "{stored}");
        }
    }
}

#[test]
fn a_bisect_that_loses_its_runner_stops_there_and_goes_on_when_it_is_run_again() {
    let Registry(fake) = registry();
    let runner = runner(&fake, "there");
    let npm = fake.path("registry/bin/npm");
    fake.script("far/bin/npm", &format!("[ \"$2\" = fake@1.0.3 ] && kill -KILL $PPID\nexec {} \"$@\"", npm.display()));
    let bisect = |code| ends(&mut fake.command(&["bisect", "fake@1.0.0", "fake@1.0.5", "--runner", &runner]), code);
    let (printed, said) = bisect(2);
    assert!(printed.is_empty() && !said.contains("skipping"), "{printed}{said}");
    says(&said, &["the runner ended during the run"]);

    fs::remove_file(fake.path("far/bin/npm")).unwrap();
    let (printed, said) = bisect(0);
    assert!(printed.contains("1.0.3") && !said.contains("asking fake@1.0.5"), "{printed}{said}");
}

#[test]
fn a_fetch_ends_with_the_command_that_asked_for_it() {
    let fake = Fake::new(&Behaviour::default());
    let runner = runner(&fake, "there");
    fake.script("far/bin/npm", "echo $$ > ~/new; mv ~/new ~/pid; : > ~/fetching; exec sleep 600");
    let mut run = fake.process(&[WHICHWINS], &["observe", "fake@1.0.0", "--runner", &runner]).spawn().unwrap();
    wait_until(|| fake.path("far/fetching").exists());
    run.kill().and_then(|()| run.wait()).unwrap();
    wait_until(|| has_ended(far_pid(&fake)));
}

/// Stands in for a container engine whose image holds this build.
const ENGINE: &str = r#"echo "$*" >> engine.log
case $1 in
  build) grep -q '^FROM ' Containerfile && test -s whichwins;;
  run) while [ "$1" != whichwins ]; do shift; done; exec "my bin/ssh" "$@";;
esac"#;

#[test]
fn where_the_sandbox_cannot_run_the_image_is_used_once_the_user_has_built_it() {
    for (engine, option) in [("podman", "unmask=ALL"), ("docker", "systempaths=unconfined")] {
        let fake = Fake::new(&Behaviour::default());
        runner(&fake, "there");
        fake.script("bin/bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
        fake.script(&format!("bin/{engine}"), &format!("PATH=/usr/bin:/bin\n{ENGINE}"));
        let run = |mut command: Command, code| {
            command.current_dir(fake.path("")).env("PATH", fake.path("bin")).env("WHICHWINS_CACHE", fake.path("cache"));
            let (stdout, stderr) = ends(&mut command, code);
            stdout + &stderr
        };
        let plain = |args: &[&str]| {
            let mut command = whichwins();
            command.args(args);
            command
        };
        let offer = [&format!("a {engine} container"), "whichwins doctor --build-image"];
        says(&run(fake.command(&["observe"]), 2), &offer);
        says(&run(plain(&["doctor"]), 2), &offer);
        assert!(!fake.path("engine.log").exists(), "the engine is not run unasked");

        says(&run(plain(&["doctor", "--build-image", "--linux-build=client.toml"]), 2), &["not a Linux program"]);
        says(&run(plain(&["doctor", "--build-image"]), 0), &["ok       runner"]);
        says(&run(fake.command(&["observe"]), 0), &["mcp/two"]);
        says(&run(plain(&["cache"]), 0), &["far/cache"]);
        says(&fs::read_to_string(fake.path("engine.log")).unwrap(), &["--volume=whichwins-cache:/cache", option]);

        fake.write("cache/runner-image", &format!("{engine} localhost/whichwins-runner:0.0.9"));
        says(&run(fake.command(&["observe"]), 2), &["built for another version of whichwins"]);
    }
}
