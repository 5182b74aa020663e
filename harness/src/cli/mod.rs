//! The command line.

mod bench;
mod bisect;
mod cache;
mod claims;
mod diff;
mod doctor;
mod explain;
mod observe;
mod options;
mod places;
mod publish;
mod rejudge;
mod release_runner;
mod run;
mod run_report;
mod runner_option;
mod show;
mod sweep;
mod verify;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub use runner_option::carry_out;

use crate::spec::catalogue::Catalogue;
use crate::spec::scenario::Scenario;

/// Measures which config wins in AI coding clients, by running the real clients in a sandbox.
#[derive(Debug, Parser)]
#[command(
    name = "whichwins",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  whichwins explain                                what wins in this repo, and why
  whichwins show AGENTS.md                         look the stored answers up
  whichwins observe claude@pinned --only 'mcp/*'   measure Claude Code's MCP precedence
  whichwins doctor                                 what is missing on this machine

Exit status: 0 done; 1 something differs; 2 bad input, a missing prerequisite, or a run that could not be judged."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Explain(explain::Args),
    Show(show::Args),
    Where(places::Args),
    Observe(observe::Args),
    Verify(verify::Args),
    Diff(diff::Args),
    Changes(diff::ChangesArgs),
    Bisect(bisect::Args),
    Sweep(sweep::Args),
    Rejudge(rejudge::Args),
    Claims(claims::Args),
    Cache(cache::Args),
    Publish(publish::Args),
    Run(run::Args),
    Doctor(doctor::Args),
    Bench(bench::Args),
    /// Print the JSON Schema of scenario files, for editors
    Schema,
}

/// The exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    Differs = 1,
    Failed = 2,
}

fn dispatch(command: Command, catalogue: &Catalogue) -> Result<Status> {
    match command {
        Command::Explain(args) => explain::run(args),
        Command::Show(args) => show::run(args, catalogue),
        Command::Where(args) => places::run(args, catalogue),
        Command::Observe(args) => observe::run(args, catalogue),
        Command::Verify(args) => verify::run(args, catalogue),
        Command::Diff(args) => diff::run(args, catalogue),
        Command::Changes(args) => diff::changes(args, catalogue),
        Command::Bisect(args) => bisect::run(args, catalogue),
        Command::Sweep(args) => sweep::run(args, catalogue),
        Command::Rejudge(args) => rejudge::run(args, catalogue),
        Command::Claims(args) => claims::run(args, catalogue),
        Command::Cache(args) => cache::run(args),
        Command::Publish(args) => publish::run(args, catalogue),
        Command::Run(args) => run::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Bench(args) => bench::run(args, catalogue),
        Command::Schema => options::print(&Scenario::schema()).map(|()| Status::Done),
    }
}

pub fn run(catalogue: &Catalogue) -> Result<ExitCode> {
    let name = std::ffi::OsString::from(catalogue.program());
    let command = Cli::command().mut_subcommands(runner_option::add_to);
    let matches = command.get_matches_from(std::iter::once(name).chain(std::env::args_os().skip(1)));
    matches.subcommand().map_or(Ok(()), |(_, given)| runner_option::apply(given))?;
    let status = crate::runner::remote::finish(dispatch(Cli::from_arg_matches(&matches)?.command, catalogue));
    crate::base::progress::clear();
    crate::base::interrupt::finish();
    Ok(ExitCode::from(status? as u8))
}

pub fn report_error(error: &anyhow::Error) {
    crate::note!("error: {error:#}");
}
