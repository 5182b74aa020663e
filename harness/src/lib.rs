//! Measures which config wins in AI coding clients, by running the real clients in a sandbox.
//!
//! Each module is a layer that uses only those listed before it: [`base`], [`spec`], [`layout`], [`judge`],
//! [`store`], [`runner`], [`explain`], [`present`], [`cli`]. The command line is the stable interface; this
//! library exists for the binary, `cargo xtask` and the tests.

#[macro_use]
pub mod base;
pub mod cli;
pub mod explain;
pub mod judge;
pub mod layout;
pub mod present;
pub mod runner;
pub mod spec;
pub mod store;

use std::process::ExitCode;

use runner::sandbox;
pub use spec::catalogue::Catalogue;

/// The whole program. Inside a sandbox the same binary is also the supervisor, each probe and an
/// editor's driver.
pub fn main(catalogue: &Catalogue) -> ExitCode {
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    let status = match args.next().as_deref() {
        Some(sandbox::SUPERVISOR) => sandbox::supervise(),
        Some(sandbox::ATTACH) => sandbox::attach(args),
        // The kernel puts the path of the probe's own file next.
        #[cfg(target_os = "linux")]
        Some(sandbox::PROBE) => runner::probe::main(args.skip(1).collect()),
        #[cfg(target_os = "linux")]
        Some(runner::editors::DRIVER) => Ok(runner::editors::main(args.collect())),
        Some(runner::remote::SERVE) => runner::remote::serve(cli::carry_out),
        _ => cli::run(catalogue),
    };
    status.unwrap_or_else(|error| {
        cli::report_error(&error);
        ExitCode::from(cli::Status::Failed as u8)
    })
}
