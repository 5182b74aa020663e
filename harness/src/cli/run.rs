//! `run`: a client with the user's own arguments, such as `--help`, in the sandbox.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Status;
use super::options::{Launching, print};
use crate::base::text::printable;
use crate::judge::evidence::{Exit, TIME_HINT};
use crate::layout::Layout;
use crate::runner::install::{Install, control_layout, ending};
use crate::spec::client::{Clients, Target};

/// Run a client in the sandbox with your own arguments, and print its output
#[derive(Debug, clap::Args)]
#[command(after_help = "\
The client gets the files and variables of its simplest launch, so it can reach the stand-in model.
It gets no arguments but yours, no terminal and no network. Nothing that it writes is kept.

Examples:
  whichwins run claude@pinned -- --help
  whichwins run mine@1.2.3 --client-file mine.toml -- mcp list")]
pub struct Args {
    /// claude (the copy on PATH), claude@2.1.229, claude@latest or claude@pinned
    target: String,
    /// The description of a client of your own (repeatable)
    #[arg(long, value_name = "FILE")]
    client_file: Vec<PathBuf>,
    /// Seconds after which the client is ended [default: 60]
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<NonZeroU32>,
    /// The client's arguments
    #[arg(last = true)]
    arguments: Vec<String>,
}

pub fn run(args: Args) -> Result<Status> {
    let clients = Clients::load(&args.client_file)?;
    let target = Target::parse(&args.target, &clients)?;
    let client = target.client;
    ensure!(!client.is_editor(), "{} is an editor, and only terminal clients take arguments", client.id);
    let runner = Launching { time_limit: args.time_limit, ..Launching::default() }.runner()?;
    let install = Install::prepare(&target, &runner.sandbox)?;
    let Layout { tree, env, .. } = control_layout(client, &install.version)?;
    let layout = Layout { tree, env, ..Layout::bare(args.arguments) };
    let evidence = runner.sandbox.launch(&install.program, &layout, runner.options.time_limit);
    print(&printable(&evidence.stdout))?;
    if !evidence.stderr.trim().is_empty() {
        crate::note!("{}", printable(evidence.stderr.trim_end()));
    }
    let hint = if evidence.exit == Exit::TimedOut { TIME_HINT } else { "" };
    ensure!(evidence.exit == Exit::Code(0), "{} {}{hint}", client.name, ending(&evidence.exit));
    Ok(Status::Done)
}
