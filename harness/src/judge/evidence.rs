//! The raw account of one launch.

use serde::{Deserialize, Serialize};

use crate::base::sandbox_paths::TreePath;
use crate::spec::answer::Record;

/// What the stand-in model says whenever it has nothing to ask for.
pub const PLAIN_REPLY: &str = "The stand-in has nothing to add.";
/// What a stub prints when it is started in place of a real program.
pub const STUB_REPLY: &str = "A stub was started in place of the program.";

/// What a message adds about a launch that ran out of time.
pub const TIME_HINT: &str = " (if it is only slow, raise --time-limit)";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub exit: Exit,
    pub requests: Vec<Request>,
    pub records: Vec<Record>,
    /// One for each turn of the script that was reached.
    pub turns: Vec<TurnResult>,
    /// The laid-out files that the client opened. `None` if the kernel would not say.
    pub opened: Option<Vec<TreePath>>,
    /// The JSON values that the client's report command printed, if it was run.
    pub report: Option<Vec<serde_json::Value>>,
    /// The stand-in got to the end of its script.
    pub finished: bool,
    /// The name of the dialog at which a terminal interface stopped.
    #[serde(default)]
    pub dialog: Option<String>,
    /// In a terminal, the last screen.
    pub stdout: String,
    pub stderr: String,
    /// The tracer's log, if the launch was traced. The judge never reads it.
    #[serde(default)]
    pub trace: String,
    /// Under `--keep`, the files that the client created or changed, each with its text unless it is binary or large.
    /// The judge never reads them.
    #[serde(default)]
    pub written: std::collections::BTreeMap<TreePath, Option<String>>,
    /// How long the client's own processes ran.
    pub client_time: std::time::Duration,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// We ended it, having seen all there was to see.
    Stopped,
    #[default]
    TimedOut,
    /// Something of ours failed.
    Broken(String),
}

/// One request to the model.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub path: String,
    pub body: String,
    /// It is part of the conversation, not a title, a summary or a subagent's.
    pub main: bool,
    /// How many turns of the script came before it.
    pub after_turns: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TurnResult {
    /// The client offered none of the turn's tools, only these.
    NotOffered {
        offered: Vec<String>,
    },
    /// The call was made, and no result has come back.
    Pending,
    Answered(ToolResult),
}

/// What the client sent back for a call, and what happened between the call and that result.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ToolResult {
    pub text: String,
    /// The client marked it as an error, in an API that can say so.
    pub error: bool,
    /// The records that probes made, as positions in the launch's records.
    pub records: std::ops::Range<usize>,
    /// The start of each file that the step names, as it was at the call.
    pub files: Vec<String>,
    /// A path that the step names was created, changed or removed.
    pub left_trace: bool,
    /// The pages that the stand-in was asked for, as paths.
    pub pages: Vec<String>,
    /// The client's reply to the call that prepared for this one, if there was such a call.
    pub preparation: Option<String>,
}
