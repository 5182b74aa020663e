//! What every driver does inside the sandbox.

use std::io::{Read, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::process::Command;

use super::{ADDRESS, cursor, vscode};
use crate::base::sandbox_paths;
use crate::spec::client::Driver;

/// The exit status of a failed driver. The judge reads it as a crash, and so never as the editor's answer.
const OUR_FAILURE: u8 = 255;

/// The command line that starts the editor.
pub(super) struct Editor {
    pub node: String,
    pub entry: String,
    pub args: Vec<String>,
}

/// `args` are the words of [`Driver::wrap`], and then those of the layout.
pub fn main(args: Vec<String>) -> ExitCode {
    drive(args).unwrap_or_else(|error| {
        eprintln!("the driver failed: {error:#}");
        ExitCode::from(OUR_FAILURE)
    })
}

fn drive(args: Vec<String>) -> Result<ExitCode> {
    ensure!(std::env::current_exe()?.as_os_str() == sandbox_paths::BINARY, "a driver only runs inside the sandbox");
    let [driver, node, entry, args @ ..] = args.as_slice() else { anyhow::bail!("it was given no editor") };
    let editor = Editor { node: node.clone(), entry: entry.clone(), args: args.to_vec() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    match serde_json::from_value(driver.as_str().into())? {
        Driver::Vscode => runtime.block_on(vscode::drive(editor)),
        Driver::Cursor => runtime.block_on(cursor::drive(editor)),
    }
}

pub(super) async fn serve(routes: axum::Router) -> Result<()> {
    let listener = tokio::net::TcpListener::bind(ADDRESS).await?;
    tokio::spawn(async { axum::serve(listener, routes).await });
    Ok(())
}

/// Runs a process to its end, and passes its status on.
pub(super) async fn run_to_end(command: &mut Command) -> Result<ExitCode> {
    let status = command.status().await.context("cannot start the editor")?;
    Ok(ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(OUR_FAILURE)))
}

/// Sends what the editor offers to the stand-in model. Each key of `offer` becomes a part of the request.
pub(super) fn hand_over(offer: &Value) -> Result<()> {
    let (body, mut reply) = (offer.to_string(), String::new());
    let mut standin = std::net::TcpStream::connect(sandbox_paths::ADDRESS)?;
    let head = format!("POST /offered/chat/completions HTTP/1.0\r\ncontent-length: {}\r\n\r\n", body.len());
    standin.write_all((head + &body).as_bytes())?;
    standin.read_to_string(&mut reply)?;
    ensure!(reply.starts_with("HTTP/1.0 200"), "the stand-in did not take the editor's offer");
    Ok(())
}
