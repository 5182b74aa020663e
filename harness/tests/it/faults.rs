//! Whatever goes wrong ends in a clear message or the right answer, with nothing lost or left running.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use assert_cmd::Command;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::json;

use crate::common::json_lines;
use crate::fake::{Behaviour, Fake, Fault, SCOPES, WHICHWINS, contest, ends, running, says, wait_until};

/// A fake that has stored one answer, and that answer's file.
fn with_an_answer() -> (Fake, String) {
    let fake = Fake::new(&Behaviour::default());
    fake.observe(&[]);
    let stored = fake.snapshot("1.0.0");
    (fake, stored)
}

fn is_answered_despite(fault: Fault) {
    let fake = Fake::new(&Behaviour::faulty(fault));
    fake.scenario("mcp/two", &contest(&["user"]));
    let line = &fake.observe(&[])[0];
    assert_eq!((&line["outcome"], &line["reached_model"]), (&json!("sole"), &json!(["user"])));
    assert_eq!(running(&fake), [""; 0]);
}

#[test]
fn a_client_that_floods_its_output() {
    is_answered_despite(Fault::Flood);
}

#[test]
fn a_client_that_forks_a_daemon() {
    is_answered_despite(Fault::Daemon);
}

#[test]
fn a_client_that_fills_its_temp_folder() {
    is_answered_despite(Fault::FillTemp);
}

#[test]
fn a_client_that_hangs_is_ended() {
    let fake = Fake::new(&Behaviour::faulty(Fault::Hang));
    says(&ends(&mut fake.command(&["observe", "--time-limit=1"]), 2).1, &["ran out of time"]);
    assert_eq!(running(&fake), [""; 0]);
}

#[test]
fn ctrl_c_or_a_kill_in_a_launch_leaves_nothing() {
    let (fake, stored) = with_an_answer();
    fake.behave(&Behaviour::faulty(Fault::Hang));
    fs::create_dir(fake.path("tmp")).unwrap();
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        // A shell's background job inherits a SIGINT that is ignored.
        let mut command = fake.process(&["env", "--default-signal=INT", WHICHWINS], &["observe"]);
        let mut run = command.env("TMPDIR", fake.path("tmp")).process_group(0).spawn().unwrap();
        wait_until(|| running(&fake).iter().any(|line| !line.is_empty() && !line.contains("--version")));
        let pid = Pid::from_child(&run);
        if signal == Signal::INT { kill_process_group(pid, signal) } else { kill_process(pid, signal) }.unwrap();
        assert!(!run.wait().unwrap().success());
        wait_until(|| running(&fake).is_empty());
        assert_eq!(fs::read_dir(fake.path("tmp")).unwrap().count(), 0);
        assert_eq!(fake.snapshot("1.0.0"), stored);
    }
}

#[test]
fn ctrl_c_keeps_the_answers_that_had_finished() {
    let fake = Fake::new(&Behaviour { trigger: Some("slow".into()), ..Behaviour::faulty(Fault::Hang) });
    fake.scenario("mcp/two", &contest(&["user"]));
    fake.scenario("mcp/unfinished", &(contest(&["user"]) + "candidates.user.name = 'slow'"));
    let mut command =
        fake.process(&["env", "--default-signal=INT", WHICHWINS], &["observe", "--keep=kept", "--jobs=1"]);
    let run = command.stdout(Stdio::piped()).process_group(0).spawn().unwrap();
    wait_until(|| fake.path("kept/fake@1.0.0/mcp/two/all").exists());
    kill_process_group(Pid::from_child(&run), Signal::INT).unwrap();
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(Signal::INT.as_raw()));
    says(&String::from_utf8_lossy(&output.stdout), &["mcp/two"]);
    let stored = fake.snapshot("1.0.0");
    assert!(stored.contains("mcp/two") && !stored.contains("unfinished"), "{stored}");
}

/// `observe`, with more to store than a file may hold. Unless `trap` says otherwise, the kernel kills it mid-write.
fn cramped(fake: &Fake, trap: &str) -> std::process::Command {
    fake.scenario("mcp/more", &contest(&SCOPES));
    fake.process(&["sh", "-c", &format!("{trap} ulimit -c 0; ulimit -f 2; exec \"$@\""), "sh", WHICHWINS], &["observe"])
}

fn files(fake: &Fake) -> usize {
    fs::read_dir(fake.path("snapshots/fake")).unwrap().count()
}

#[test]
fn a_death_in_the_middle_of_a_write_loses_nothing() {
    let (fake, stored) = with_an_answer();
    assert_eq!(cramped(&fake, "").output().unwrap().status.signal(), Some(Signal::XFSZ.as_raw()));
    assert_eq!((fake.snapshot("1.0.0"), files(&fake)), (stored, 2));
    fake.observe(&[]);
    says(&fake.snapshot("1.0.0"), &["mcp/more", "mcp/two"]);
    assert_eq!(files(&fake), 1);
}

#[test]
fn a_disk_with_no_room_loses_nothing() {
    let (fake, stored) = with_an_answer();
    let (stdout, stderr) = ends(&mut Command::from_std(cramped(&fake, "trap '' XFSZ;")), 2);
    says(&stderr, &["cannot write snapshots/fake/1.0.0.json"]);
    says(&stdout, &["mcp/more", "administrator's"]);
    assert_eq!((fake.snapshot("1.0.0"), files(&fake)), (stored, 1));

    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let output = fake.process(&[WHICHWINS], &["observe"]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    says(str::from_utf8(&output.stderr).unwrap(), &["standard output", "No space left"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let fake = Fake::new(&Behaviour::default());
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = fake.process(&[WHICHWINS], &["observe"]);
    assert!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
    says(&fake.snapshot("1.0.0"), &["mcp/two"]);
}

#[test]
fn runs_at_once_keep_each_other_s_answers() {
    let fake = Fake::new(&Behaviour::default());
    SCOPES.iter().for_each(|scope| fake.scenario(&format!("mcp/{scope}"), &contest(&[scope])));
    // Held here until all of them wait for it, so that their writes do collide.
    fs::create_dir_all(fake.path("snapshots/fake")).unwrap();
    let lock = fs::File::open(fake.path("snapshots/fake")).unwrap();
    lock.lock().unwrap();
    let runs = SCOPES.map(|scope| {
        let mut command = fake.process(&[WHICHWINS], &["observe", &format!("--only=mcp/{scope}")]);
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    });
    let folder = fake.path("snapshots/fake").canonicalize().unwrap();
    let waits = |run: &std::process::Child| {
        let mut open = fs::read_dir(format!("/proc/{}/fd", run.id())).unwrap().flatten();
        open.any(|file| fs::read_link(file.path()).is_ok_and(|path| path == folder))
    };
    wait_until(|| runs.iter().all(waits));
    lock.unlock().unwrap();
    for mut run in runs {
        assert!(run.wait().unwrap().success());
    }
    for scope in SCOPES {
        says(&fake.snapshot("1.0.0"), &[&format!("\"mcp/{scope}\"")]);
    }
}

#[test]
fn far_more_jobs_than_cores_give_the_same_answers() {
    let fake = Fake::new(&Behaviour::default());
    (2..=5).for_each(|count| fake.scenario(&format!("mcp/first-{count}"), &contest(&SCOPES[..count])));
    let jobs = format!("--jobs={}", 16 * whichwins::runner::Pool::cores());
    let (stdout, stderr) = ends(&mut fake.command(&["observe", "--format=json", "--isolated", &jobs]), 0);
    says(&stderr, &["launches at a time"]);
    assert_eq!(json_lines(stdout.as_bytes()), fake.observe(&["--jobs=1"]));
}

#[test]
fn a_registry_that_is_down_is_named_and_nothing_is_cached() {
    let (fake, stored) = with_an_answer();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (target, cause) in [("fake@1.0.0", "cannot fetch fake@1.0.0"), ("fake@latest", "cannot look up fake")] {
        let mut command = fake.command(&["observe", target]);
        command.env_clear().env("PATH", std::env::var("PATH").unwrap()).env("HOME", fake.path("home"));
        command.env("WHICHWINS_CACHE", fake.path("cache")).env("npm_config_fetch_retries", "0");
        command.env("npm_config_registry", format!("http://{closed}/")).env("npm_config_noproxy", "127.0.0.1");
        says(&ends(&mut command, 2).1, &[cause, "ECONNREFUSED"]);
    }
    assert!(!fake.path("cache/fake-1.0.0").exists());
    assert_eq!(fake.snapshot("1.0.0"), stored);
}

#[test]
fn a_half_finished_install_is_done_again_and_once() {
    let fake = Fake::new(&Behaviour::default());
    let observe = || {
        let mut command = fake.process(&[WHICHWINS], &["observe", "fake@1.0.0"]);
        command.env("PATH", fake.path_with("bin")).env("FOLDER", fake.path(""));
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    fake.script("bin/npm", r#"cp -R "$FOLDER/node_modules" . && : > node_modules/fake/fake && kill -9 $PPID"#);
    assert_eq!(observe().wait().unwrap().signal(), Some(9));
    assert!(!fake.path("cache/fake-1.0.0").exists());

    fake.script(
        "bin/npm",
        r#"case " $* " in *" install "*) cp -R "$FOLDER/node_modules" . && echo fetched >> "$FOLDER/log";; esac"#,
    );
    for mut run in [observe(), observe()] {
        assert!(run.wait().unwrap().success());
    }
    assert_eq!(fs::read_to_string(fake.path("log")).unwrap(), "fetched\n");
    assert!(!fake.path("cache/.partial/fake-1.0.0").exists());
    says(&fake.snapshot("1.0.0"), &[r#""ladder": ["project","user"]"#]);
}
