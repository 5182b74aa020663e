//! Short hashes of what a plan launches.
//!
//! Stored snapshots hold these hashes, so no key or field name below may ever change. A new field of a
//! layout is added here only where it differs from its default.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::{Content, Layout, Member, NEWEST, Patch, Plan, Turn, version_ranges};
use crate::base::sandbox_paths::TreePath;
use crate::base::text;
use crate::spec::client::Call;
use crate::spec::scenario::FileQuirk;

#[derive(Serialize)]
struct PatchJson<'a> {
    files: &'a [(TreePath, Content)],
    links: &'a [(TreePath, TreePath)],
    env: &'a [(String, String)],
    args: &'a [String],
    before: &'a [Vec<String>],
    saved: &'a [(TreePath, FileQuirk)],
}

#[derive(Serialize)]
struct TreeJson<'a> {
    folders: &'a BTreeSet<TreePath>,
    files: &'a BTreeMap<TreePath, String>,
    links: &'a BTreeMap<TreePath, TreePath>,
}

#[derive(Serialize)]
pub(super) struct LayoutJson<'a> {
    tree: TreeJson<'a>,
    cwd: &'a TreePath,
    env: &'a BTreeMap<String, String>,
    before: &'a [Vec<String>],
    args: &'a [String],
    script: Value,
}

fn patches_json<'a>(member: &'a Member) -> Vec<PatchJson<'a>> {
    let patch = |Patch { files, links, env, args, before, saved, .. }: &'a Patch| PatchJson {
        files,
        links,
        env,
        args,
        before,
        saved,
    };
    member.own.iter().map(patch).collect()
}

fn turn_json(turn: &Turn) -> Value {
    let calls =
        |calls: &[Call]| Value::from_iter(calls.iter().map(|call| json!({"tool": call.tool, "input": call.input})));
    let mut described = json!({"calls": calls(&turn.calls)});
    let optional = [
        ("preparation", json!((!turn.preparation.is_empty()).then(|| calls(&turn.preparation)))),
        ("server", json!(turn.server)),
        ("fills_context", json!(turn.fills_context)),
        ("background", json!(turn.background)),
        ("after_rest", json!(turn.after_rest)),
    ];
    for (key, value) in optional.into_iter().filter(|(_, value)| !value.is_null() && *value != false) {
        described[key] = value;
    }
    described
}

/// The patterns that only serve to read the client are null here. A fingerprint adds those that were used.
pub(super) fn layout_json(Layout { tree, cwd, env, before, args, script, path: _ }: &Layout) -> LayoutJson<'_> {
    let mut turns = json!({"turns": Value::from_iter(script.turns.iter().map(turn_json)), "side_request": null});
    if let Some(typing) = &script.typing {
        turns["typing"] = json!({"prompt": typing.prompt, "awaits_servers": typing.awaits_servers, "screens": null});
    }
    if let Some(report) = &script.report {
        turns["report"] = json!([report.args, report.input, report.settings, report.warning]);
    }
    let tree = TreeJson { folders: &tree.folders, files: &tree.files, links: &tree.links };
    LayoutJson { tree, cwd, env, before, args, script: turns }
}

impl Plan<'_> {
    /// Names the question as it is laid out today. It is the same for every release, and wording does not change it.
    pub fn digest(&self) -> String {
        let is_newest = version_ranges(self.client, &self.version) == version_ranges(self.client, &NEWEST);
        let newest = (!is_newest).then(|| self.for_version(&NEWEST).ok()).flatten();
        let plan = newest.as_ref().unwrap_or(self);
        plan.digest_leaving_out(plan.left_out.keys())
    }

    /// The digest of this release's layout, had these candidates been the ones with no place.
    pub fn digest_leaving_out<'n>(&self, left_out: impl IntoIterator<Item = &'n String>) -> String {
        let members = self.members.iter().map(|member| (member.name, member.needs, patches_json(member)));
        self.hash(Vec::from_iter(members), Some(Vec::from_iter(left_out)))
    }

    /// Changes exactly when a launch of this release would differ, with any of the candidates present.
    pub fn launch_digest(&self) -> String {
        self.hash(Vec::from_iter(self.members.iter().map(|member| (member.name, patches_json(member)))), None)
    }

    fn hash(&self, members: impl Serialize, left_out: Option<Vec<&String>>) -> String {
        let (mechanism, mode, root) = (self.scenario.mechanism, self.scenario.mode, self.client.root);
        let full = self.full.as_ref().map(layout_json);
        match left_out {
            Some(left_out) => text::digest(&(mechanism, mode, root, members, left_out, full)),
            None => text::digest(&(mechanism, mode, root, members, full)),
        }
    }
}
