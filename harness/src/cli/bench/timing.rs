//! Times this program as a user starts it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::base::text;
use crate::cli::Status;
use crate::cli::options::Selection;

/// Writes one file of a command's input.
pub(super) fn write(path: &Path, text: &str) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text))
}

pub(super) fn milliseconds(time: Duration) -> String {
    format!("{} ms", time.as_millis())
}

/// How many times `longer` is `shorter`, as a table's cell.
pub(super) fn ratio(longer: Duration, shorter: Duration) -> String {
    format!("{:.1}×", longer.div_duration_f64(shorter))
}

/// The median of `runs` in `folder`, from the start of the process to its end.
pub(super) fn median_time(runs: usize, folder: &Path, words: &[String], selection: &Selection) -> Result<Duration> {
    let mut command = Command::new(std::env::current_exe()?);
    command.current_dir(folder).args(words).env_remove("GITHUB_STEP_SUMMARY");
    for file in &selection.client_file {
        command.arg("--client-file").arg(std::path::absolute(file)?);
    }
    let mut times = Vec::new();
    for _ in 0..runs {
        let (started, output) = (Instant::now(), command.output()?);
        times.push(started.elapsed());
        let done = output.status.code().is_some_and(|code| code < Status::Failed as i32);
        let said = || text::last_lines(&String::from_utf8_lossy(&output.stderr), 5);
        ensure!(done, "`{}` failed:\n{}", text::shell_words(words), said());
    }
    times.sort();
    Ok(times[runs / 2])
}
