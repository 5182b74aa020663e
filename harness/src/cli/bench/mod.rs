//! `bench`: what sharing launches saves, and how long the other commands take.

mod clients;
mod commands;
mod explain;
mod runner;
mod timing;

use anyhow::Result;

use super::Status;
use super::options::{self, Selection};
use crate::spec::catalogue::Catalogue;

/// Time `verify` and `observe` against one launch at a time, and the other commands
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  whichwins bench claude@pinned --only 'mcp/*'   one client, one mechanism
  whichwins bench --skip clients                 only the commands that run no client
  whichwins bench claude@pinned --runner CMD     whole commands through a runner, against this machine

Nothing is stored. The exit status is 1 if sharing launches changes any answer.")]
pub struct Args {
    /// claude (the copy on PATH), claude@2.1.229, claude@latest or claude@pinned
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Leave a part of the benchmark out (repeatable)
    #[arg(long, value_enum)]
    skip: Vec<Part>,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// All that launches a client
    Clients,
    /// Only `explain`
    Explain,
    /// The commands that run no client
    Commands,
}

pub fn run(Args { targets, selection, skip }: Args, catalogue: &Catalogue) -> Result<Status> {
    let (known, is_timed) = (selection.clients()?, |part| !skip.contains(&part));
    if let Some(remote) = crate::runner::remote::chosen().filter(|_| is_timed(Part::Clients)) {
        return runner::compare(remote, &options::targets(&targets, &known)?, &selection);
    }
    let mut status = Status::Done;
    if is_timed(Part::Clients) {
        let scenarios = selection.scenarios(catalogue, &known)?;
        for target in options::targets(&targets, &known)? {
            let compared = clients::compare(&target, &scenarios)?;
            if compared != Status::Failed && is_timed(Part::Explain) {
                options::print(&explain::time(&target, &selection)?)?;
            }
            status = status.max(compared);
        }
    }
    if is_timed(Part::Commands) {
        let scenarios = selection.unfiltered().scenarios(catalogue, &known)?;
        options::print(&commands::time(&selection, &scenarios, &selection.store(catalogue)?)?)?;
    }
    Ok(status)
}
