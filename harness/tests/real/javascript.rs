//! Every JavaScript file under `harness/` and `npm/` passes the type checker and the linter.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use walkdir::WalkDir;
use whichwins::runner::install::npm;

use crate::common::checkout;

/// The tools are installed away from the checkout, and the sources are copied to where they can find them: `sources/`.
pub static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("javascript");
    let (root, sources) = (checkout(""), folder.join("sources"));
    let _ = fs::remove_dir_all(&sources);
    let is_script = |path: &Path| path.extension().is_some_and(|end| ["js", "mjs", "cjs"].iter().any(|js| end == *js));
    let files = ["harness", "npm"].into_iter().flat_map(|name| WalkDir::new(root.join(name))).map(Result::unwrap);
    for file in files.filter(|file| is_script(file.path())) {
        let copy = sources.join(file.path().strip_prefix(&root).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file.path(), copy).unwrap();
    }
    for name in ["package.json", "tsconfig.json", "eslint.config.mjs"] {
        fs::copy(root.join("harness/tests/javascript").join(name), folder.join(name)).unwrap();
    }
    npm::run(&folder, &["install", "--prefix=.", "--include=dev", "--no-audit", "--no-fund"]).unwrap();
    folder
});

#[test]
fn the_javascript_is_typed_and_linted() {
    assert!(TOOLS.join("sources/harness/src/runner/editors/vscode/extension.js").is_file());
    for (tool, args) in [("tsc", &[][..]), ("eslint", &["--max-warnings=0", "sources"])] {
        let mut command = Command::new(TOOLS.join("node_modules/.bin").join(tool));
        let output = command.args(args).current_dir(&*TOOLS).output().unwrap();
        let said = [output.stdout, output.stderr].concat();
        assert!(output.status.success(), "{tool}, with sources/ for the checkout:\n{}", String::from_utf8_lossy(&said));
    }
}
