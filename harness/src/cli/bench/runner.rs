//! Whole commands through a runner, against the same commands on this machine.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::base::text::{last_lines, shell_words};
use crate::cli::Status;
use crate::cli::options::{Selection, print};
use crate::present::report::table;
use crate::runner::install::Install;
use crate::runner::remote::Remote;
use crate::runner::sandbox::Sandbox;
use crate::spec::client::Target;

const HEADER: [&str; 5] = ["Command", "Here", "Through the runner", "Ratio", "Output"];
/// Whose turn it is: 0 is this machine, and 1 the runner. Neither always goes first, so a change of load hits both.
const TURNS: [usize; 6] = [0, 1, 1, 0, 0, 1];

/// One command, and what it has taken and printed so far.
struct Row {
    name: String,
    words: Vec<String>,
    times: [Vec<Duration>; 2],
    outputs: Vec<Vec<u8>>,
}

impl Row {
    fn run(&mut self, side: usize, runner: &str) -> Result<()> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(&self.words).arg(format!("--runner={runner}")).env_remove("GITHUB_STEP_SUMMARY");
        let (started, output) = (Instant::now(), command.stdin(Stdio::null()).output()?);
        self.times[side].push(started.elapsed());
        let done = output.status.code().is_some_and(|code| code < Status::Failed as i32);
        ensure!(done, "`{}` failed:\n{}", self.name, last_lines(&String::from_utf8_lossy(&output.stderr), 5));
        self.outputs.push(output.stdout);
        Ok(())
    }

    fn is_same(&self) -> bool {
        self.outputs.iter().all(|output| *output == self.outputs[0])
    }

    fn cells(&self) -> Vec<String> {
        let [here, there] = self.times.clone().map(|mut times| {
            times.sort();
            times[times.len() / 2].as_secs_f64()
        });
        let (ratio, output) = (format!("{:.2}×", there / here), if self.is_same() { "the same" } else { "differs" });
        vec![self.name.clone(), format!("{here:.1} s"), format!("{there:.1} s"), ratio, output.into()]
    }
}

/// `observe` and `verify` for each target, and `bisect` if the targets are two releases of one client.
fn rows(targets: &[Target], selection: &Selection, folder: &Path) -> Vec<Row> {
    let only = selection.only.iter().map(|glob| format!("--only={glob}"));
    let options: Vec<String> = selection.words().into_iter().chain(only).collect();
    let row = |words: Vec<String>, snapshots: &str| Row {
        name: words.join(" "),
        words: [words, options.clone(), vec![format!("--snapshots={}", folder.join(snapshots).display())]].concat(),
        times: Default::default(),
        outputs: Vec::new(),
    };
    let mut rows = Vec::new();
    for target in targets {
        rows.extend(["observe", "verify"].map(|command| row(vec![command.into(), target.to_string()], "observed")));
    }
    if let [from, to] = targets
        && from.client.id == to.client.id
    {
        rows.push(row(vec!["bisect".into(), from.to_string(), to.to_string()], "bisected"));
    }
    rows
}

pub(super) fn compare(remote: &'static Remote, targets: &[Target], selection: &Selection) -> Result<Status> {
    let here = Sandbox::set_up_here().context("a runner is timed against this machine's own sandbox")?;
    // Fetching the targets is not timed. A release that `bisect` fetches slows one turn, which the median leaves out.
    for sandbox in [here, Sandbox::Remote(remote)] {
        targets.iter().try_for_each(|target| Install::prepare(target, &sandbox).map(drop))?;
    }
    let (folder, runners) = (tempfile::tempdir()?, [String::new(), shell_words(remote.words()?)]);
    let stores = folder.path().join("stores");
    let mut rows = rows(targets, selection, &stores);
    for (index, target) in targets.iter().enumerate().filter(|(_, target)| !target.client.is_editor()) {
        let mut words = super::explain::uncached(target, &folder.path().join(index.to_string()))?;
        words.extend(selection.client_file.iter().map(|file| format!("--client-file={}", file.display())));
        rows.push(Row { name: format!("explain {target}"), words, times: Default::default(), outputs: Vec::new() });
    }
    for side in TURNS {
        std::fs::create_dir(&stores)?;
        rows.iter_mut().try_for_each(|row| row.run(side, &runners[side]))?;
        std::fs::remove_dir_all(&stores)?;
    }
    print(&table::render(&HEADER.map(String::from), rows.iter().map(Row::cells), &[]))?;
    Ok(if rows.iter().all(Row::is_same) { Status::Done } else { Status::Differs })
}
