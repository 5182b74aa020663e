//! `{{ probe }}`: the probe as a command.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rmcp::ServiceExt;

use super::Probe;
use crate::base::marker::Marker;
use crate::base::sandbox_paths;
use crate::spec::answer::Record;

pub fn main(args: Vec<String>) -> Result<ExitCode> {
    let status = ["--crash", "--once"].into_iter().find(|flag| args.iter().any(|arg| arg == flag));
    let all_marked = args.first().is_some_and(|first| first == sandbox_paths::MARKED);
    let env: BTreeMap<String, String> = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
        .filter(|(name, value)| {
            name.starts_with("PROBE_") || all_marked && name != "_" && !Marker::find(value).is_empty()
        })
        .collect();
    let cwd = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
    let record = Record::Command { args, cwd, env };
    send(&record).context("cannot record the launch")?;
    match status {
        Some("--crash") => Ok(ExitCode::FAILURE),
        Some(_) => Ok(ExitCode::SUCCESS),
        None => serve(record),
    }
}

fn send(record: &Record) -> std::io::Result<()> {
    let mut pipe = File::options().write(true).open(sandbox_paths::RECORDS)?;
    // A long line is not written in one piece, so probes take turns.
    pipe.lock()?;
    pipe.write_all(format!("{}\n", record.to_json()).as_bytes())
}

fn serve(record: Record) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        Probe { record: Some(record) }.serve(rmcp::transport::stdio()).await?.waiting().await?;
        anyhow::Ok(())
    });
    // The read of standard input cannot be cancelled.
    runtime.shutdown_background();
    served.map(|()| ExitCode::SUCCESS)
}
