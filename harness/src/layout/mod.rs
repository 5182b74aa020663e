//! From a scenario and a client to the exact files, variables and arguments of a launch.
//! All of it is pure: the tree is only ever written inside the sandbox.

mod digest;
mod merge;
mod options;
mod patch;
mod place;
mod plan;
pub mod positive_control;
mod script;
mod tree;
mod variation;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use merge::{Content, deep_merge, has_toml_quirk, saved};
pub use patch::Patch;
pub use place::Placed;
pub use plan::{Member, NEWEST, Plan, Subset, version_ranges};
pub use script::{Script, Turn, Typing};
pub use tree::Tree;
pub use variation::Variation;

/// One launch, with nothing left to decide.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layout {
    pub tree: Tree,
    pub cwd: crate::base::sandbox_paths::TreePath,
    pub env: BTreeMap<String, String>,
    /// Folders in front of the client's `PATH`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<String>,
    /// Argument lists with which the client is run first.
    pub before: Vec<Vec<String>>,
    pub args: Vec<String>,
    pub script: Script,
}

impl Layout {
    /// A run with these arguments in an empty home and repo.
    pub fn bare(args: Vec<String>) -> Self {
        Self {
            tree: Tree::default(),
            cwd: crate::base::sandbox_paths::TreePath::repo(),
            env: BTreeMap::new(),
            path: Vec::new(),
            before: Vec::new(),
            args,
            script: Script::default(),
        }
    }
}
