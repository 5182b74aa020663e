//! The ways in which a runner is lost, and what to tell the user about each.

use std::fmt;
use std::process::ExitStatus;
use std::time::Duration;

use super::protocol::{BUILD, MAX_LINE_BYTES, Stranger};

const SAME_BUILD: &str = "Install the same version of whichwins on both sides.";

#[derive(Debug, Clone)]
pub enum Loss {
    /// The user has named no runner, and our own image is not built.
    NoImage(String),
    /// The command itself could not be started.
    NotStarted(String),
    /// With the start of its first line.
    Stranger(Stranger, String),
    /// `words` is the end of its standard error. It has no `status` if it had to be killed.
    Ended {
        status: Option<ExitStatus>,
        words: String,
        was_working: bool,
    },
    Silent {
        greeted: bool,
        patience: Duration,
    },
    /// It is alive, but one launch has gone far past its time limit.
    Overdue(Duration),
    /// With the start of a line that is no reply.
    Garbled(String),
    TooLong,
    Interrupted,
}

impl Loss {
    fn has_older_whichwins(&self) -> bool {
        matches!(self, Self::Ended { words, was_working: false, .. } if words.contains("unrecognized subcommand"))
    }

    /// What the user can do about it.
    pub fn advice(&self) -> &'static str {
        match self {
            _ if self.has_older_whichwins() => SAME_BUILD,
            Self::NoImage(_) => "Or name a Linux machine that has whichwins, as in --runner 'ssh build-box'.",
            Self::NotStarted(_) => "A runner is the words that start a program on Linux, such as `ssh build-box`.",
            Self::Stranger(Stranger::Build(_), _) => SAME_BUILD,
            Self::Stranger(Stranger::Terminal, _) => "Take `-t` out of the runner's command.",
            Self::Stranger(Stranger::Banner, _) | Self::Garbled(_) | Self::TooLong => {
                "Only whichwins may write to the runner's standard output. \
                 Make a login banner or a shell's start-up file print only at a terminal, or to standard error."
            }
            Self::Ended { status: Some(status), was_working: false, .. } if status.success() => {
                "The command must start the program that is named after it, and pass standard input on: \
                 podman and Docker need `-i`, and ssh must not have `-n`."
            }
            Self::Ended { was_working: false, .. } => {
                "The same command, followed by `whichwins --version`, must work: whichwins must be on the runner's PATH."
            }
            Self::Silent { greeted: false, .. } => {
                "The same command, followed by `whichwins --version`, must work without asking anything. \
                 A longer --time-limit gives it more time."
            }
            Self::Ended { .. } | Self::Silent { .. } | Self::Overdue(_) | Self::Interrupted => {
                "What had been answered by then is kept. Run the command again for the rest."
            }
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            _ if self.has_older_whichwins() => write!(f, "the runner has an older version of whichwins than {BUILD}"),
            Self::NoImage(cause) => write!(f, "{cause}"),
            Self::NotStarted(cause) => write!(f, "cannot start the runner: {cause}"),
            Self::Stranger(Stranger::Build(build), _) => {
                write!(f, "the runner has another version of whichwins: {build} there, and {BUILD} here")
            }
            Self::Stranger(Stranger::Terminal, _) => write!(f, "the runner is behind a terminal, which changes bytes"),
            Self::Stranger(Stranger::Banner, line) => {
                write!(f, "the runner printed something before whichwins started, such as a login banner: {line:?}")
            }
            Self::Ended { status, was_working, .. } => {
                let when = if *was_working { "during the run" } else { "before it had answered" };
                match status {
                    Some(status) => write!(f, "the runner ended {when} ({status})"),
                    None => write!(f, "the runner closed its output {when}"),
                }
            }
            Self::Silent { greeted: true, patience } => {
                write!(f, "the runner hangs: it has not answered for {} s", patience.as_secs())
            }
            Self::Silent { greeted: false, patience } => {
                write!(f, "the runner hangs: whichwins did not start there within {} s", patience.as_secs())
            }
            Self::Overdue(time) => write!(f, "the runner has not answered a launch in {} s", time.as_secs()),
            Self::Garbled(line) => write!(f, "the runner printed something that is no reply: {line:?}"),
            Self::TooLong => write!(f, "the runner sent a line past the limit of {} MiB", MAX_LINE_BYTES >> 20),
            Self::Interrupted => write!(f, "the run was interrupted"),
        }
    }
}

impl std::error::Error for Loss {}
