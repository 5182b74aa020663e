//! Follows a command on `PATH` through version managers' shims and wrapper scripts to the real program.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::locate::{MODULES, head};
use super::wheel;
use super::wrapper::{self, Wrapper};
use crate::base::text;
use crate::spec::client::Client;

/// The version managers that name the file behind a shim with `MANAGER which NAME`.
const MANAGERS: [&str; 7] = ["asdf", "mise", "volta", "nodenv", "proto", "aqua", "pyenv"];
/// Where a tool is not active, this manager's shim runs the next command of that name on `PATH`.
const FALLS_THROUGH: &str = "mise";
const MAX_STEPS: usize = 8;

/// The client's command as `PATH` has it, and the real path of the program that it ends up starting.
pub(super) fn resolve(client: &Client) -> Result<(PathBuf, PathBuf)> {
    let name = &client.executable;
    let command = which::which(name).ok().with_context(|| format!("`{name}` is not on PATH: install it"))?;
    follow(client, &command).map(|program| (command, program))
}

/// The real path of the program that `command` ends up starting.
pub(super) fn follow(client: &Client, command: &Path) -> Result<PathBuf> {
    let mut path = command.to_owned();
    for _ in 0..MAX_STEPS {
        let real = path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
        let script = Some(head(&real)).filter(|text| text.starts_with("#!")).unwrap_or_default();
        let next = match manager_of(&path, &real, &script) {
            Some(manager) => Some(ask_manager(manager, &path, &real)?),
            None => pnpm_target(&real, &script)
                .or_else(|| windows_target(&path))
                .map_or_else(|| wrapper_target(client, &real, &script), |path| Ok(Some(path)))?,
        };
        match next {
            Some(next) => path = next,
            None => return Ok(real),
        }
    }
    bail!("{} leads through more than {MAX_STEPS} shims or wrapper scripts", command.display())
}

/// A shim is a link to the manager's own program, or a script in a `shims` folder that names the manager.
fn manager_of(path: &Path, real: &Path, script: &str) -> Option<&'static str> {
    let real_name = real.file_name().filter(|name| Some(*name) != path.file_name()).unwrap_or_default();
    let in_shims = path.parent().is_some_and(|folder| folder.ends_with("shims"));
    MANAGERS.into_iter().find(|manager| {
        real_name.to_string_lossy().split('-').next() == Some(manager) || in_shims && script.contains(manager)
    })
}

fn ask_manager(manager: &str, shim: &Path, real: &Path) -> Result<PathBuf> {
    let name = shim.file_name().unwrap_or_default();
    let program = which::which(manager).unwrap_or_else(|_| real.with_file_name(manager));
    let output = Command::new(program).arg("which").arg(name).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("{} is a shim of {manager}, which cannot be run", shim.display()))?;
    let named = PathBuf::from(String::from_utf8_lossy(&output.stdout).trim());
    if output.status.success() && named.is_file() {
        return Ok(named);
    }
    let mut others = which::which_all(name)?.filter(|other| other.canonicalize().is_ok_and(|other| other != real));
    others.next().filter(|_| manager == FALLS_THROUGH).with_context(|| {
        let words = text::last_lines(&String::from_utf8_lossy(&output.stderr), 3);
        let message =
            format!("{} is a shim of {manager}, which has no version of it active in this folder", shim.display());
        format!("{message}\n{words}").trim_end().to_owned()
    })
}

/// The file that a script written by pnpm starts. Its older releases only name that file in the `exec` line.
fn pnpm_target(path: &Path, script: &str) -> Option<PathBuf> {
    let declared = script.lines().filter_map(|line| line.strip_prefix("# cmd-shim-target="));
    let quoted =
        script.split('"').filter_map(|word| word.strip_prefix("$basedir/")).filter(|word| word.contains(MODULES));
    declared.chain(quoted).map(|target| path.with_file_name(target)).find(|target| target.is_file())
}

/// The file that a batch file of npm, pnpm or Yarn starts, or the one that the note beside a shim of Scoop names.
fn windows_target(path: &Path) -> Option<PathBuf> {
    let script = match path.extension()?.to_ascii_lowercase().to_str()? {
        "cmd" | "bat" => head(path),
        "exe" => return head(&path.with_extension("shim")).lines().find_map(scoop_target),
        _ => return None,
    };
    let quoted = script.split('"').filter_map(|word| word.strip_prefix("%dp0%").or(word.strip_prefix("%~dp0")));
    let targets = quoted.filter(|word| word.contains(MODULES));
    let beside = |target: &str| target.split('\\').fold(path.with_file_name(""), |path, name| path.join(name));
    targets.map(beside).find(|target| target.is_file())
}

fn scoop_target(line: &str) -> Option<PathBuf> {
    Some(line.trim_start_matches('\u{feff}').strip_prefix("path = ")?.trim().trim_matches('"').into())
}

/// The program behind a wrapper script. `None` means that the script itself is run, inside the sandbox.
fn wrapper_target(client: &Client, path: &Path, script: &str) -> Result<Option<PathBuf>> {
    let is_final = client.installed.is_described() || wheel::is_python_script(script);
    let wrapper = path.parent().and_then(|folder| wrapper::read(script, folder)).filter(|_| !is_final);
    let Some(Wrapper { mut words, variables }) = wrapper else { return Ok(None) };
    if words.len() == 2 && Path::new(&words[0]).ends_with("node") && Path::new(&words[1]).is_file() {
        words.remove(0);
    }
    let target = which::which(&words[0]).ok().or_else(|| Some(PathBuf::from(&words[0])).filter(|path| path.is_file()));
    // A description that names a script, or a client that no registry has, may mean the script with all that it adds.
    if client.package.is_none() || client.executable.contains('/') {
        return Ok(target.filter(|_| words.len() == 1 && variables.is_empty()));
    }
    let (path, program) = (path.display(), &words[0]);
    ensure!(
        words.len() == 1,
        "{path} is a script that starts {program} with arguments of its own, which could change the answers"
    );
    let decides_config = |name: &&String| {
        *name == "HOME"
            || client.config_dir.as_ref().is_some_and(|folder| folder.variable == **name)
            || client.explain.variables.contains(name)
    };
    if let Some(name) = variables.iter().find(decides_config) {
        bail!("{path} is a script that sets {name}, which decides what config {} reads", client.name);
    }
    if !variables.is_empty() {
        crate::note!("{program} is run without the variables that {path} sets: {}", variables.join(", "));
    }
    target.map(Some).with_context(|| format!("{path} is a script that starts {program}, which does not exist"))
}
