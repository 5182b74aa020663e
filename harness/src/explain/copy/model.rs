//! The files of a copy, the parts that they define, and the edits that can be tried on them.

use std::path::PathBuf;

use serde_json::Value;

use crate::base::marker::{MAX_CANDIDATES, Marker};
use crate::base::sandbox_paths::TreePath;
use crate::layout::Content;
use crate::spec::Mechanism;
use crate::spec::scenario::Kind;

/// An index into [`Config::files`](super::Config::files).
pub type FileId = usize;
/// An index into [`Config::parts`](super::Config::parts).
pub type PartId = usize;

/// The marker of a part. An instruction text also ends with its `label()`, and a skill, command or subagent has the
/// marker in its description and the label in its body.
pub fn marker(part: PartId) -> Marker {
    Marker::new(part / MAX_CANDIDATES, part % MAX_CANDIDATES)
}

#[derive(Debug)]
pub struct File {
    /// The path under which it was found, before any link is followed. A variable of the user's shell is `$NAME`.
    pub path: PathBuf,
    /// That path in the sandbox. `None` for a variable.
    pub place: Option<TreePath>,
    /// Where its bytes are in the sandbox, once links are followed. Two names of one file have the same target.
    pub target: Option<TreePath>,
    /// The project folder that it belongs to, such as the folder that holds `.claude`. `None` for a file of the user's
    /// or an administrator's.
    pub folder: Option<TreePath>,
    /// The mechanism of the place in which it was found.
    pub mechanism: Mechanism,
    pub standing: Standing,
    /// The arguments without which the client does not read it, as for a profile.
    pub args: Vec<String>,
    /// A file with a fault has no parts. A file with a syntax error is in the copy, with the same error.
    pub fault: Option<FileFault>,
    /// How it is saved, where a strict reader could object, each with its line: "a byte-order mark", "a comment",
    /// "a trailing comma", "bytes that are not UTF-8", "a blank line before the front matter" and so on.
    pub quirks: Vec<(&'static str, usize)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Standing {
    /// It is in a place where this client looks, or a file there names it.
    Own,
    /// It mostly holds the client's own state, such as trust and approvals. Only the keys that matter are copied.
    State,
    /// It seems meant for this client, and is almost in this place.
    NearMiss(TreePath),
    /// People expect every client to read it, such as `.mcp.json` or `AGENTS.md`, and it is not this client's own.
    Shared,
    /// It is meant for another client.
    Foreign,
    /// It belongs to the installed plugin of this name.
    Plugin(String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum FileFault {
    /// The file, or a folder on the way to it, is a link that leads nowhere or in a circle.
    BrokenLink,
    /// The file or folder cannot be read, or is past a limit, for this reason.
    Unreadable(String),
    Syntax {
        line: usize,
        /// What the parser expected. It quotes nothing of the file.
        cause: String,
    },
}

/// A value in a file. A position in a list is its number. With no keys, it is the whole file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub file: FileId,
    pub keys: Vec<String>,
}

/// One thing that a file defines. Every value of a file is inside some part.
#[derive(Debug)]
pub struct Part {
    pub spot: Spot,
    pub mechanism: Mechanism,
    /// Safe to print. A server's, skill's, command's or subagent's name; a setting's dotted key; a rule as it is
    /// written; `EVENT: command` for a hook; the short path of an instruction or rule file.
    pub name: String,
    pub kind: PartKind,
    /// The copy holds its [`marker`].
    pub marked: bool,
    /// Why it was left out of the copy, as the rest of "Not examined: …".
    pub withheld: Option<String>,
    /// Six hex digits of the hash of a rule's or hook's real text. They tell apart names that leave something out.
    pub fingerprint: Option<String>,
}

#[derive(Debug)]
pub enum PartKind {
    /// Its program or address is the probe's, with its marker. So are the values of its variables and headers.
    Server {
        /// The real command line or address, with `…` for each secret. Empty if it only changes some fields.
        target: Vec<String>,
        /// The variables that it uses and nothing sets. The copy sets them all the same.
        unset: Vec<String>,
    },
    /// A key whose value is not a table. It is `marked` if it is a variable whose value was replaced.
    Setting,
    /// A setting that names a program, such as a helper that fetches a key. The probe is in its place.
    Program {
        /// The real command line, with `…` for each secret.
        command: String,
    },
    Rule {
        /// `Allow`, `Ask` or `Deny`. `None` for a word that means none of them.
        decision: Option<Kind>,
        /// As written, such as `Bash`, `bash`, `edit` or `mcp__db__query`. Empty in a file of rules on commands.
        tool: String,
        /// As it is in the copy. A prefix of a command ends with ` *`. `None` for a rule on the whole tool.
        pattern: Option<String>,
        /// It has a condition that `pattern` does not express, such as a regular expression.
        conditional: bool,
        /// The subagent or primary agent that it belongs to.
        agent: Option<PartId>,
    },
    /// The probe is in the place of its command or script.
    Hook {
        /// Where its event is named, and where its matcher is.
        event: Option<Spot>,
        matcher: Option<Spot>,
        /// The real command line, with `…` for each secret.
        command: String,
    },
    /// An instruction or rule file, a skill, a command or a subagent, as a file or as a table in a file of settings.
    Text {
        /// The text that imports it, if it is only found that way.
        importer: Option<PartId>,
        /// The other instruction texts that it imports, or names in its prose.
        refers_to: Vec<PartId>,
        /// The other instruction texts that hold at least four fifths of its lines.
        repeated_in: Vec<PartId>,
        /// Each import that looks like a path to a file and leads nowhere, with its line.
        missing_imports: Vec<(String, usize)>,
    },
}

/// A change to the copy. None of them tidies away a quirk, except `Resave`.
#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    /// Takes a value or a whole file away. An edit inside what is taken away does nothing.
    Remove(Spot),
    /// Replaces a value, or adds it under a new last key. A text gets front matter if it has none.
    Set(Spot, Value),
    /// Gives the last key of the spot another name.
    Rename(Spot, String),
    /// Puts the file somewhere else.
    Move(FileId, TreePath),
    /// Saves the file without its quirks. Front matter that does not parse gets quotes around its values.
    Resave(FileId),
    /// Adds to the file at this path, or makes that file. Tables merge, lists are joined, a new key comes last, and a
    /// text is added at the end. A file with a syntax error stays as it is.
    Merge(TreePath, Content),
}
