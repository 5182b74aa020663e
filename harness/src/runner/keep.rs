//! `--keep`: a copy of each launch's tree and raw evidence, for a person to read.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::base::{raw_bytes, text};
use crate::judge::Trial;
use crate::judge::evidence::Evidence;
use crate::layout::{Layout, Plan, Variation};

const SUMMARY: &str = "launch.json";

pub(super) fn prepare(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// `SCENARIO/all`, or `…/with-A+B` for a control.
pub(super) fn name(plan: &Plan, trial: &Trial) -> String {
    let names: Vec<&str> = trial.subset.iter().map(|&index| plan.members[index].name).collect();
    let mut name = match names.join("+") {
        _ if names.len() == plan.members.len() => "all".into(),
        joined if joined.is_empty() => "none".into(),
        joined if joined.len() > 200 => format!("with-{}", text::digest(&joined)),
        joined => format!("with-{joined}"),
    };
    name += match trial.variation {
        Variation::AsWritten => "",
        Variation::Reversed => ".reversed",
        Variation::Without(_) => ".without",
    };
    if trial.run > 0 {
        name += &format!(".{}", trial.run + 1);
    }
    format!("{}/{name}", plan.scenario.id)
}

/// The same launch, which also brings back what the client writes.
pub(super) fn with_written_files(layout: &Layout) -> Layout {
    let mut layout = layout.clone();
    layout.script.keeps_written = true;
    layout
}

pub(super) fn write(folder: &Path, layout: &Layout, evidence: &Evidence) -> Result<()> {
    write_files(folder, layout, evidence).with_context(|| format!("cannot keep the evidence in {}", folder.display()))
}

fn write_files(folder: &Path, layout: &Layout, evidence: &Evidence) -> Result<()> {
    if folder.join(SUMMARY).is_file() {
        fs::remove_dir_all(folder)?;
    }
    let put = |name: &str, text: &str| {
        let path = folder.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, raw_bytes::to_bytes(text)))
    };
    // Links are listed, not made: out here their targets would be this machine's own folders.
    let summary = json!({
        "cwd": layout.cwd, "before": layout.before, "args": layout.args, "env": layout.env, "links": layout.tree.links,
        "exit": evidence.exit, "dialog": evidence.dialog, "records": evidence.records, "turns": evidence.turns,
        "opened": evidence.opened, "report": evidence.report, "seconds": evidence.client_time.as_secs_f64(),
        "written": Vec::from_iter(evidence.written.keys()),
    });
    put(SUMMARY, &format!("{summary:#}\n"))?;
    put("stdout.txt", &evidence.stdout)?;
    put("stderr.txt", &evidence.stderr)?;
    if !evidence.trace.is_empty() {
        put("trace.txt", &evidence.trace)?;
    }
    for (number, request) in (1..).zip(&evidence.requests) {
        let body = serde_json::from_str::<Value>(&request.body).unwrap_or_else(|_| request.body.as_str().into());
        put(&format!("request-{number}.json"), &format!("{:#}\n", json!({"path": request.path, "body": body})))?;
    }
    for (path, text) in evidence.written.iter().filter_map(|(path, text)| Some((path, text.as_ref()?))) {
        put(&format!("written/{path}"), text)?;
    }
    layout.tree.files.iter().try_for_each(|(path, text)| put(&format!("tree/{path}"), text))?;
    Ok(())
}
