//! `cargo xtask COMMAND`: whichwins on this checkout's scenarios and snapshots, and the checks `ci` and `cross`.

mod cross;

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use whichwins::Catalogue;
use whichwins::cli::report_error;

use self::cross::Targets;

/// Cargo leaves the test target `real` out unless it is named, even with `--all-targets`.
const LINTS: [&str; 3] = [
    "fmt --all --check",
    "clippy --locked --workspace --all-targets -- --deny warnings",
    "clippy --locked --workspace --test real -- --deny warnings",
];
const TESTS: [&str; 2] = ["test --locked --workspace", "test --locked --workspace --test real"];

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    let status = match args.next().as_deref() {
        Some("ci") => ci(),
        Some("cross") => cross(&Vec::from_iter(args)),
        _ => return whichwins::main(&Catalogue::Checkout(root().to_owned())),
    };
    status.unwrap_or_else(|error| {
        report_error(&error);
        ExitCode::FAILURE
    })
}

/// A machine with no standard library for another system still passes, and the last lines name that system.
fn ci() -> Result<ExitCode> {
    if let Err(error) =
        whichwins::runner::sandbox::Sandbox::set_up_here().and_then(|_| whichwins::runner::trace::install_strace())
    {
        report_error(&error);
        return Ok(ExitCode::from(2));
    }
    // Getting a standard library can keep one core busy for half a minute.
    let targets = std::thread::scope(|scope| {
        let finding = scope.spawn(Targets::find);
        LINTS.into_iter().try_for_each(|lint| run(&mut cargo(lint)))?;
        finding.join().expect("finding the targets does not panic")
    })?;
    targets.check(&[])?;
    TESTS.into_iter().try_for_each(|tests| run(&mut cargo(tests)))?;
    targets.unchecked.iter().for_each(|sentence| eprintln!("warning: {sentence}"));
    Ok(ExitCode::SUCCESS)
}

/// The check of other systems alone. Here a system that cannot be checked is a failure.
fn cross(clippy_args: &[String]) -> Result<ExitCode> {
    let targets = Targets::find()?;
    targets.check(clippy_args)?;
    targets.unchecked.iter().for_each(|sentence| eprintln!("error: {sentence}"));
    Ok(ExitCode::from(if targets.unchecked.is_empty() { 0 } else { 2 }))
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

fn cargo(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(words.split(' ')).current_dir(root());
    command
}

fn run(cargo: &mut Command) -> Result<()> {
    let words = Vec::from_iter(cargo.get_args().map(|word| word.to_string_lossy())).join(" ");
    eprintln!("cargo {words}");
    ensure!(cargo.status().context("cannot run cargo")?.success(), "`cargo {words}` failed");
    Ok(())
}
