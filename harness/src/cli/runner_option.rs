//! `--runner`, which holds for the whole process, and the two commands that a runner carries out for us.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Arg, ArgMatches, Command};
use serde_json::{Value, json};

use super::{cache, doctor};
use crate::runner::remote::protocol::Request;
use crate::runner::remote::{self, VARIABLE};
use crate::runner::sandbox::Sandbox;

const OPTION: &str = "runner";
/// Every command that launches has this option.
const TIME_LIMIT: &str = "time_limit";
/// The other commands that need the machine on which clients are fetched or launched.
const ALSO: [&str; 4] = ["bench", "cache", "doctor", "rejudge"];

pub(super) fn add_to(command: Command) -> Command {
    if !ALSO.contains(&command.get_name()) && !command.get_arguments().any(|option| option.get_id() == TIME_LIMIT) {
        return command;
    }
    let help = format!("Fetch and launch clients through this command, such as 'ssh build-box' [default: ${VARIABLE}]");
    command.arg(Arg::new(OPTION).long(OPTION).value_name("COMMAND").help(help).global(true))
}

/// `given` are the options of the subcommand.
pub(super) fn apply(given: &ArgMatches) -> Result<()> {
    let command = given.try_get_one::<String>(OPTION).ok().flatten().cloned().or(std::env::var(VARIABLE).ok());
    let seconds = given.try_get_one::<NonZeroU32>(TIME_LIMIT).ok().flatten();
    remote::choose(command.as_deref(), seconds.map(|seconds| Duration::from_secs(seconds.get().into())))
}

/// Runs on the runner.
pub fn carry_out(request: Request) -> Result<Value> {
    Ok(match request {
        Request::Examine => json!(doctor::examine(&Sandbox::find())?),
        Request::ListCache => json!(cache::list()?),
        Request::ClearCache(names) => json!(cache::clear(&names)?),
        _ => bail!("this request is no command"),
    })
}
