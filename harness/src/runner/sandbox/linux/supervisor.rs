//! The inside of the sandbox: lays out the tree, serves the stand-in and the probes, runs the client.

use std::fs::File;
use std::io::Write;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;
use std::time::Instant as Clock;

use anyhow::{Context, Result, ensure};
use rustix::fs::{CWD, Mode, OFlags};
use tokio::net::unix::pipe::Receiver;
use tokio::time::Instant;

use super::{Job, opened, process, report, terminal, tree, written};
use crate::base::sandbox_paths;
use crate::judge::evidence::{Evidence, Exit};
use crate::runner::probe::{self, Recorder};
use crate::runner::standin::{StandIn, account};

/// Reads a job from standard input and writes its evidence to standard output.
pub fn supervise() -> Result<ExitCode> {
    // The supervisor writes to /etc and ends every process that it can see, so it must never run on the host.
    let confined = std::process::id() == 2 && std::env::current_exe()?.as_os_str() == sandbox_paths::BINARY;
    ensure!(confined, "the supervisor only runs inside the sandbox");
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    let job: Job = serde_json::from_str(&line)?;
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(2);
    });
    let evidence = super::runtime()?.block_on(observe(&job));
    let evidence =
        evidence.unwrap_or_else(|error| Evidence { exit: Exit::Broken(format!("{error:#}")), ..Evidence::default() });
    std::io::stdout().write_all(&serde_json::to_vec(&evidence)?)?;
    Ok(ExitCode::SUCCESS)
}

async fn observe(job: &Job) -> Result<Evidence> {
    let deadline = Instant::now() + job.time_limit;
    tree::lay_out(&job.layout.tree)?;
    let recorder = listen_to_probes()?;
    let standin = StandIn::new(job.layout.script.clone(), recorder.clone());
    let routes = probe::routes(recorder.clone()).merge(standin.routes());
    account::serve(&job.layout.tree, routes.clone()).await?;
    let listener = tokio::net::TcpListener::bind(sandbox_paths::ADDRESS).await?;
    let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
    tokio::spawn(async { axum::serve(listener, routes).await });

    let at_start = job.layout.script.keeps_written.then(written::Files::now);
    let started = Clock::now();
    for args in &job.layout.before {
        let evidence = run(job, args, deadline).await?;
        if evidence.exit != Exit::Code(0) {
            let cause = format!("the client failed at `{}`, before the launch", args.join(" "));
            return Ok(Evidence { exit: Exit::Broken(cause), ..evidence });
        }
        recorder.take();
    }
    let watch = opened::Watch::start(&job.layout.tree);
    let launch = async {
        match &job.layout.script.typing {
            Some(typing) => terminal::run(job, typing, &standin, &recorder, deadline).await,
            None => run(job, &job.layout.args, deadline).await,
        }
    };
    let mut fault = standin.conversation().fault.subscribe();
    let evidence = tokio::select! {
        evidence = launch => evidence?,
        _ = fault.wait_for(Option::is_some) => Evidence::default(),
    };
    process::end_all();
    let mut evidence = {
        let mut conversation = standin.conversation();
        let finished = *conversation.finished.borrow();
        Evidence {
            exit: conversation.fault.send_replace(None).map_or(evidence.exit, Exit::Broken),
            requests: std::mem::take(&mut conversation.requests),
            turns: std::mem::take(&mut conversation.turns),
            records: recorder.take(),
            opened: watch.and_then(opened::Watch::opened),
            written: at_start.as_ref().map(written::Files::written_since).unwrap_or_default(),
            finished,
            trace: trace_log()?,
            ..evidence
        }
    };
    // The report comes last, so that nothing it does can change what the launch showed.
    if let Some(command) = job.layout.script.report.as_ref().filter(|_| !evidence.requests.is_empty()) {
        match report::ask(job, command, deadline).await {
            Ok(values) => evidence.report = Some(values),
            Err(error) if matches!(evidence.exit, Exit::Code(_)) => evidence.exit = Exit::Broken(format!("{error:#}")),
            Err(_) => {}
        }
    }
    Ok(Evidence { client_time: started.elapsed(), ..evidence })
}

/// Empty unless the launch was traced.
fn trace_log() -> Result<String> {
    const MAX_BYTES: u64 = 128 << 20;
    let Some(log) = std::fs::symlink_metadata(sandbox_paths::TRACE).ok().filter(|log| log.is_file()) else {
        return Ok(String::new());
    };
    ensure!(log.len() <= MAX_BYTES, "the trace is longer than {} MiB", MAX_BYTES >> 20);
    Ok(String::from_utf8_lossy(&std::fs::read(sandbox_paths::TRACE)?).into_owned())
}

fn listen_to_probes() -> Result<Arc<Recorder>> {
    rustix::fs::mkfifoat(CWD, sandbox_paths::RECORDS, Mode::from_raw_mode(0o644))?;
    // Opened for writing too, so that it does not end when the last probe does.
    let pipe =
        rustix::fs::open(sandbox_paths::RECORDS, OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    let readiness = Receiver::from_owned_fd(pipe.try_clone()?)?;
    let recorder = Arc::new(Recorder::new(File::from(pipe)));
    let reader = recorder.clone();
    tokio::spawn(async move {
        // A full pipe would hold a probe up, so it is emptied whenever there is something in it.
        while readiness.readable().await.is_ok() {
            let _ = readiness.try_io(|| {
                reader.catch_up();
                Err::<(), _>(std::io::ErrorKind::WouldBlock.into())
            });
        }
    });
    Ok(recorder)
}

/// Runs the client with no terminal until it exits or the deadline passes.
async fn run(job: &Job, args: &[String], deadline: Instant) -> Result<Evidence> {
    let mut child = process::client(job, args, false)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()
        .with_context(|| format!("cannot start {}", job.command[0]))?;
    let (stdout, stderr) = (process::collect(child.stdout.take()), process::collect(child.stderr.take()));
    let wait = async {
        let status = tokio::time::timeout_at(deadline, child.wait()).await;
        if status.is_ok() {
            process::settle().await;
        }
        process::end_all();
        status.map_or(Ok(Exit::TimedOut), |status| status.map(process::exit))
    };
    let (exit, stdout, stderr) = tokio::join!(wait, stdout, stderr);
    Ok(Evidence { exit: exit?, stdout, stderr, ..Evidence::default() })
}
