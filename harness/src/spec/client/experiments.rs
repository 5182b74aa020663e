//! What `explain` needs to know of a client to try a user's config on it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Call, Pattern};
use crate::spec::answer::StepResult;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ExperimentHints {
    /// The client's settings, as dotted keys. A key also stands for all keys below it. A key that is not listed is
    /// tried before it is called unknown, so the list need not be complete.
    pub keys: Vec<String>,
    /// Keys that people write in place of one of those, each with the right key.
    pub misnamed: BTreeMap<String, String>,
    /// For each setting that chooses a permission mode, what each value should do to an edit or a command.
    pub modes: BTreeMap<String, BTreeMap<String, ModeEffect>>,
    /// The modes in which a model judges each call. That model would be the stand-in, so rules are tried without them.
    pub judged_modes: Vec<String>,
    /// A call of each further tool that a rule can name. `{{ pattern }}` is what the rule asks for.
    pub calls: Vec<Call>,
    /// The name under which `{{ tool }}` of `{{ server }}` is offered.
    pub server_tool: Option<String>,
    /// The arguments that approve every call that no rule denies.
    pub allow_all: Vec<String>,
    /// The arguments that start a run as the agent `{{ name }}`.
    pub as_agent: Vec<String>,
    /// The client puts the file in place of an `@path` in its instructions.
    pub follows_imports: bool,
    /// The result of a command that was started, whatever its exit status.
    pub started: Option<Pattern>,
    /// For a client with many ways to say that a call needs approval: how it lists the calls that it held back.
    pub held_back: Option<HeldBack>,
    /// Warnings about config that name no file and that `output.warning` does not match.
    pub warning: Option<Pattern>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeldBack {
    /// The arguments with which it prints JSON on standard output.
    pub args: Vec<String>,
    /// A JSON pointer to the list. Each entry has a call's input as one of its values.
    pub list: String,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ModeEffect {
    Edit(StepResult),
    Run(StepResult),
}
