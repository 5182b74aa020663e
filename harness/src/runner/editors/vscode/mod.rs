//! VS Code's real workbench: code-server, a headless browser, and an extension of ours.
//!
//! The extension takes the place of a chat provider. It sends a chat message, which makes VS Code
//! start its MCP servers, and reports the tools that come with the message.

use std::fs;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::{Notify, mpsc};

use super::ADDRESS;
use super::drive::{Editor, hand_over, run_to_end, serve};
use crate::base::sandbox_paths;

const SERVER: &str = "127.0.0.1:18082";
const EXTENSIONS: &str = "/tmp/extensions";
const EXTENSION: [(&str, &str); 2] =
    [("package.json", include_str!("extension.json")), ("extension.js", include_str!("extension.js"))];
const PAGE: &str = include_str!("page.mjs");

const BROWSER_FLAGS: [&str; 9] = [
    "--headless",
    // It is inside our sandbox, where it cannot make one of its own.
    "--no-sandbox",
    "--disable-gpu",
    // Fewer processes start sooner.
    "--no-zygote",
    "--in-process-gpu",
    // Nothing runs twice, so no time goes into code that would be faster the next time.
    "--v8-cache-options=none",
    "--js-flags=--no-opt --no-maglev --min-semi-space-size=64 --initial-old-space-size=512",
    // Without a debugging port, a headless browser exits once the page has loaded.
    "--remote-debugging-port=0",
    "--user-data-dir=/tmp/browser",
];

/// The arguments that the driver handles itself. They stand for what a user chooses in the window.
#[derive(Debug, Default, PartialEq)]
struct Choices {
    workspace: Option<String>,
    profile: Option<String>,
    switched_off: Vec<String>,
    /// Report the settings in effect, and not the tools.
    settings: bool,
    /// All other arguments are code-server's.
    server: Vec<String>,
}

impl Choices {
    fn of(args: &[String]) -> Self {
        let mut choices = Self::default();
        for arg in args {
            match arg.split_once('=') {
                Some(("--workspace", file)) => choices.workspace = Some(file.into()),
                Some(("--profile", name)) => choices.profile = Some(name.into()),
                Some(("--switch-off", id)) => choices.switched_off.push(id.into()),
                Some(("--report", "settings")) => choices.settings = true,
                _ => choices.server.push(arg.clone()),
            }
        }
        choices
    }

    /// The page that puts the choices into the browser's storage, and then opens the workbench.
    fn page(&self, folder: &str) -> String {
        let profile = self.profile.as_ref().map(|name| {
            let path = format!("{}/.local/share/code-server/User/profiles/{name}", sandbox_paths::HOME);
            json!({"name": name, "location": {"$mid": 1, "scheme": "vscode-remote", "path": path}})
        });
        let open = self.workspace.as_ref().map_or_else(|| json!({"folder": folder}), |file| json!({"workspace": file}));
        let choices = json!({"open": open, "profile": profile, "switchedOff": self.switched_off});
        let choices = choices.to_string().replace('<', r"\u003c");
        format!("<script id=choices type=application/json>{choices}</script><script type=module>{PAGE}</script>")
    }
}

pub(super) async fn drive(editor: Editor) -> Result<ExitCode> {
    let (browser, args) = editor.args.split_first().context("the driver was given no browser")?;
    let choices = Choices::of(args);
    let mut server = Command::new(&editor.node);
    server.arg(&editor.entry).args(&choices.server);
    if args == ["--version"] {
        return run_to_end(&mut server).await;
    }
    install_extension().context("cannot install the extension")?;
    let (report, mut reports) = mpsc::unbounded_channel();
    let page = Html(choices.page(&std::env::var("PWD")?));
    // The page says when the workbench has started its parts, and the extension waits for that.
    let started = Arc::new(Notify::new());
    let awaited = started.clone();
    let routes = Router::new()
        .route("/", get(page))
        .route("/started", post(async move || started.notify_one()).get(async move || awaited.notified().await))
        .route("/report", post(async move |Json(found): Json<Value>| drop(report.send(found))));
    serve(routes).await?;

    server.args(["--bind-addr", SERVER, "--extensions-dir", EXTENSIONS]);
    let mut server = server.spawn().context("cannot start code-server")?;
    let watch = async {
        while tokio::net::TcpStream::connect(SERVER).await.is_err() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        // Through code-server's proxy, our page shares the workbench's storage.
        let (_, port) = ADDRESS.split_once(':').expect("it has a port");
        let mut browser = Command::new(browser);
        browser.args(BROWSER_FLAGS).arg(format!("http://{SERVER}/proxy/{port}/")).arg("--enable-logging=stderr");
        let status = browser.status().await.context("cannot start the browser")?;
        bail!("the browser ended ({status})")
    };
    let mut report = tokio::select! {
        Some(report) = reports.recv() => report,
        status = server.wait() => bail!("code-server ended ({})", status?),
        failure = watch => return failure,
    };
    if let Some(error) = report["error"].as_str() {
        bail!("the extension failed: {error}");
    }
    // A settings file can hold a server's definition, and with it a marker that is not on offer.
    let part = if choices.settings { "settings" } else { "mcp" };
    hand_over(&json!({part: report[part].take()})).map(|()| ExitCode::SUCCESS)
}

fn install_extension() -> std::io::Result<()> {
    let folder = format!("{EXTENSIONS}/driver");
    fs::create_dir_all(&folder)?;
    EXTENSION.iter().try_for_each(|(name, text)| fs::write(format!("{folder}/{name}"), text))?;
    // An application-scoped extension is present in every profile.
    let installed = json!([{
        "identifier": {"id": "whichwins.driver"},
        "version": "1.0.0",
        "location": {"$mid": 1, "scheme": "file", "path": folder},
        "relativeLocation": "driver",
        "metadata": {"isApplicationScoped": true},
    }]);
    fs::write(format!("{EXTENSIONS}/extensions.json"), installed.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_stays_text_in_the_page() {
        let choices = Choices::of(&["--profile=</script>".into(), "--auth=none".into()]);
        assert_eq!(choices.server, ["--auth=none"]);
        assert_eq!(choices.page("/projects/repo").matches("</script>").count(), 2);
    }
}
