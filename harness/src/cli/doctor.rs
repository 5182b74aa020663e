//! `doctor`: what is installed, what is missing, and the command that fixes it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Status;
use super::options::print;
use crate::base::text::{last_lines, printable, shell_words};
use crate::runner::install::cache::Cache;
use crate::runner::install::{Install, installed_release, is_fetched_for_runner, release_folder};
use crate::runner::remote::image::Image;
use crate::runner::remote::protocol::Request;
use crate::runner::remote::{self, Remote};
use crate::runner::sandbox::Sandbox;
use crate::spec::client::{Client, Clients, Pins};

/// Say what is installed, what is missing, and the command that fixes it
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The description of a client of your own (repeatable)
    #[arg(long, value_name = "FILE")]
    client_file: Vec<PathBuf>,
    /// First build the container image in which clients are launched where the sandbox cannot run
    #[arg(long)]
    build_image: bool,
    /// The Linux build of whichwins to put in that image [default: the one that came with this copy]
    #[arg(long, value_name = "FILE", requires = "build_image")]
    linux_build: Option<PathBuf>,
}

/// The machine that launches clients: this one, or the runner.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Machine {
    report: String,
    is_ready: bool,
    /// The folders of the pinned releases that its cache holds.
    pins: Vec<String>,
}

fn line(state: &str, subject: &str, detail: &str) -> String {
    format!("{state:8} {subject:9} {}\n", printable(detail).replace('\n', &format!("\n{:19}", "")))
}

pub fn run(args: Args) -> Result<Status> {
    let clients = Clients::load(&args.client_file)?;
    let (mut report, mut sandbox) = (String::new(), Sandbox::find());
    if args.build_image {
        let is_named = remote::chosen().is_some_and(|remote| !remote.is_image());
        ensure!(!is_named, "--build-image is for a machine with no runner: drop --runner or {}", remote::VARIABLE);
        Image::build(args.linux_build.as_deref())?;
        // The new image is examined even where it is not needed.
        sandbox = Ok(Sandbox::Remote(remote::choose_image()));
    } else if let Err(error) = &sandbox
        && Image::find().is_ok()
    {
        let cause = format!("not on this machine: {error:#}");
        report += &line("-", "sandbox", cause.lines().next().unwrap_or_default());
        sandbox = Ok(Sandbox::Remote(remote::choose_image()));
    }
    let machine = match &sandbox {
        Ok(Sandbox::Remote(remote)) => examine_runner(remote),
        _ => examine(&sandbox)?,
    };
    report += &machine.report;
    if let (Err(_), Err(missing)) = (&sandbox, Image::find()) {
        report += &line("-", "runner", &format!("in place of the sandbox, {missing:#}"));
    }
    report.extend(clients.all().map(|client| describe(client, sandbox.as_ref().ok(), &machine)));
    print(&report)?;
    Ok(if machine.is_ready { Status::Done } else { Status::Failed })
}

fn examine_runner(remote: &Remote) -> Machine {
    let examine = || {
        let (greeting, machine) = (remote.greeting()?, remote.call::<Machine>(Request::Examine)?);
        let about =
            format!("{}\n{}, {} cores. There:", shell_words(remote.words()?), greeting.platform, greeting.cores);
        let report = format!("{}{}\n", line("ok", "runner", &about), last_lines(&machine.report, 100));
        anyhow::Ok(Machine { report, ..machine })
    };
    examine().unwrap_or_else(|error| Machine {
        report: line("missing", "runner", &format!("{error:#}")),
        ..Machine::default()
    })
}

pub(super) fn examine(sandbox: &Result<Sandbox>) -> Result<Machine> {
    let (cache, npm) = (Cache::find()?, which::which("npm"));
    let local = sandbox.as_ref().map(Sandbox::local);
    let mut report = match local {
        Ok(local) => local.map(|local| line("ok", "sandbox", local.version())).unwrap_or_default(),
        Err(error) => line("missing", "sandbox", &format!("{error:#}")),
    };
    if let Some(error) = local.ok().flatten().and_then(|local| local.check_nesting().err()) {
        report += &line("limited", "sandbox", &format!("{error:#}"));
    }
    report += &match &npm {
        Ok(path) => line("ok", "npm", &path.display().to_string()),
        Err(_) => line(
            "missing",
            "npm",
            "npm is needed to fetch releases: install Node.js with npm, for instance\n  sudo apt-get install npm",
        ),
    };
    report += &python_line();
    report += &match crate::runner::editors::find_browser() {
        Ok(path) => line("ok", "browser", &path.display().to_string()),
        Err(error) => line("-", "browser", &format!("{error:#}")),
    };
    report += &line("ok", "cache", &cache.root.display().to_string());
    let pins = Pins::get().clients.iter().map(|(id, pin)| format!("{id}-{pin}")).filter(|folder| cache.has(folder));
    Ok(Machine { report, is_ready: sandbox.is_ok() && npm.is_ok(), pins: pins.collect() })
}

/// Only the clients on PyPI need these, so their lack is no failure.
fn python_line() -> String {
    let has_pip =
        || Command::new("python3").args(["-m", "pip", "--version"]).output().is_ok_and(|run| run.status.success());
    match (which::which("uv").is_ok() || has_pip(), which::which("curl").is_ok()) {
        (true, true) => line("ok", "PyPI", "Python clients can be fetched"),
        (true, false) => line("-", "PyPI", "curl is needed to list the releases of a Python client"),
        (false, _) => line("-", "PyPI", "uv or pip is needed to fetch a Python client: install either"),
    }
}

fn describe(client: &Client, sandbox: Option<&Sandbox>, machine: &Machine) -> String {
    let id = &client.id;
    let is_cached = |pin| machine.pins.contains(&release_folder(client, pin));
    let pin = Pins::get().clients.get(id).map_or(String::new(), |pin| match is_cached(pin) {
        true => format!("; the pin, {pin}, is in the cache"),
        false => format!("; `observe {id}@pinned` fetches {pin}"),
    });
    if client.is_editor() {
        return line("-", id, &format!("only run as a fetched release{pin}"));
    }
    let has_runner = matches!(sandbox, Some(Sandbox::Remote(_)));
    if has_runner && !is_fetched_for_runner(client) {
        return line("-", id, &format!("{} is looked for on the runner{pin}", client.executable));
    }
    let Ok(path) = which::which(&client.executable) else {
        return line("-", id, &format!("not on PATH{pin}"));
    };
    let path = path.display();
    let found = sandbox.map(|sandbox| match sandbox {
        Sandbox::Remote(_) => installed_release::find(client).map(|installed| installed.to_string()),
        Sandbox::Local(_) => Install::on_path(client, sandbox).map(|install| {
            let update = install.self_update().map(|update| format!(", which has updated itself to {update}"));
            format!("{} at {path}{}", install.version, update.unwrap_or_default())
        }),
    });
    match found {
        Some(Ok(found)) => line("ok", id, &format!("{found}{pin}")),
        Some(Err(error)) if has_runner => line("found", id, &format!("{path}: {error:#}")),
        Some(Err(error)) => line("broken", id, &format!("{path}: {error:#}")),
        None => line("found", id, &format!("{path}; its version is only asked inside the sandbox")),
    }
}
