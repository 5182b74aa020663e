//! The workflows and the Action pass GitHub's own validator, and their scripts are valid Bash.

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;
use serde_json::Value;

use crate::common::checkout;
use crate::javascript::TOOLS;

/// A YAML file of the checkout.
pub fn yaml(path: impl AsRef<std::path::Path>) -> Value {
    yaml_serde::from_str(&fs::read_to_string(checkout("").join(path)).unwrap()).unwrap()
}

fn files() -> Vec<PathBuf> {
    let workflows = fs::read_dir(checkout(".github/workflows")).unwrap().map(|entry| entry.unwrap().path());
    workflows.chain([checkout("action.yml")]).collect()
}

/// The steps of a workflow's jobs, or of an action.
fn steps(file: &Value) -> impl Iterator<Item = &Value> {
    let jobs = file["jobs"].as_object().into_iter().flat_map(|jobs| jobs.values());
    jobs.chain([&file["runs"]]).filter_map(|job| job["steps"].as_array()).flatten()
}

fn findings(files: &[PathBuf]) -> String {
    let mut node = Command::new("node");
    node.arg(TOOLS.join("sources/harness/tests/javascript/validate-workflows.mjs")).args(files);
    String::from_utf8(node.assert().success().get_output().stdout.clone()).unwrap()
}

#[test]
fn github_s_validator_finds_nothing_and_would_find_a_slip() {
    assert_eq!(findings(&files()), "");

    let folder = tempfile::tempdir().unwrap();
    let slips = [(".github/workflows/releases.yml", "needs.find.", "needs.fnid."), ("action.yml", "shell:", "shel:")];
    let copies = slips.map(|(file, right, wrong)| {
        let copy = folder.path().join(checkout(file).file_name().unwrap());
        fs::write(&copy, fs::read_to_string(checkout(file)).unwrap().replace(right, wrong)).unwrap();
        copy
    });
    crate::fake::says(&findings(&copies), &["fnid", "'shel'"]);
}

#[test]
fn every_script_is_valid_bash_and_has_no_expression_pasted_into_it() {
    for path in files() {
        let file = yaml(&path);
        let scripts = Vec::from_iter(steps(&file).filter_map(|step| step["run"].as_str()));
        assert!(!scripts.is_empty(), "{}", path.display());
        for script in scripts {
            assert!(!script.contains("${{"), "{}: pass the value through `env`:\n{script}", path.display());
            Command::new("bash").arg("-n").write_stdin(script).assert().success();
        }
    }
}

/// What a workflow's own token pushes or opens starts no workflow, except through `workflow_dispatch`.
#[test]
fn the_tests_run_on_every_pull_request_and_the_release_bot_starts_them_on_its_own() {
    let (ci, releases) = (yaml(".github/workflows/ci.yml"), yaml(".github/workflows/releases.yml"));
    assert!(steps(&ci).any(|step| step["run"] == "cargo xtask ci"));
    assert!(["pull_request", "workflow_dispatch"].iter().all(|event| ci["on"].get(event) == Some(&Value::Null)));
    let propose = &releases["jobs"]["propose"];
    let script = propose["steps"].as_array().unwrap().last().unwrap()["run"].as_str().unwrap();
    assert!(script.ends_with("gh workflow run ci.yml --ref \"$BRANCH\"\n"), "{script}");
    assert_eq!(propose["permissions"]["actions"], "write");
}
