//! A client that was installed from a wheel, by us or by pipx, `uv tool` or pip, as the sandbox runs it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::cache::{Cache, Lease};
use super::locate::{self, CLIENT_FOLDER};
use super::python::{self, Python};
use crate::base::text;
use crate::runner::sandbox::{Program, Sandbox};

#[derive(Debug)]
pub(super) struct Wheel {
    /// The command that starts the client.
    command: PathBuf,
    /// All of the wheel's commands, since one may start another.
    commands: Vec<PathBuf>,
    /// The folder that holds the client and its dependencies.
    packages: PathBuf,
    /// The version of Python that they are for, such as `3.12`.
    python: String,
}

pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether a file starts with a `#!` line for Python, or with the lines of shell that installers write in its place.
pub(super) fn is_python_script(head: &str) -> bool {
    let mut lines = head.lines();
    lines.next().is_some_and(|line| line.starts_with("#!") && line.contains("python"))
        || lines.next().is_some_and(|line| line.starts_with("'''exec' ") && line.contains("python"))
}

impl Wheel {
    /// The wheel in `packages` whose list of files has `command`, which is a real path.
    pub fn in_folder(packages: &Path, python: &str, command: &Path) -> Option<Self> {
        let commands_of = |metadata: PathBuf| {
            let record = fs::read_to_string(metadata.join("RECORD")).ok()?;
            let files = record.lines().filter_map(|line| line.split(',').next());
            let files = files.filter(|file| file.trim_start_matches("../").starts_with("bin/"));
            let files = files.filter_map(|file| packages.join(file).canonicalize().ok());
            Some(files.filter(|file| file.parent() == command.parent()).collect::<Vec<_>>())
        };
        let commands = entries(packages).filter_map(commands_of).find(|all| all.iter().any(|one| one == command))?;
        Some(Self { command: command.into(), commands, packages: packages.into(), python: python.into() })
    }

    /// The wheel that put `command` in the `bin` of a virtual environment, or of any folder that is laid out like one.
    /// A copy under /usr is not looked for, since the sandbox runs it as it is.
    pub fn installed(command: &Path) -> Option<Self> {
        let prefix = command.parent()?.parent().filter(|prefix| !prefix.starts_with("/usr"))?;
        entries(&prefix.join("lib")).find_map(|folder| {
            let python = folder.file_name()?.to_str()?.strip_prefix("python")?;
            Self::in_folder(&folder.join("site-packages"), python, command)
        })
    }

    /// Makes `program` run this client. Returns the build of Python, and the leases of the cache folders that are used.
    /// `cache_name` starts the name of the folder that gets the commands.
    pub fn add_to(
        &self,
        program: &mut Program,
        sandbox: &Sandbox,
        cache: &Cache,
        cache_name: &str,
    ) -> Result<(String, Vec<Lease>)> {
        let version = &self.python;
        let python = Python::find(sandbox, cache, Some(self.command.with_file_name("python")), version)?;
        let stamps = self.commands.iter().map(|file| Ok((file, fs::metadata(file)?.modified()?)));
        let key = text::digest(&stamps.collect::<Result<Vec<_>>>()?);
        let lease = cache.lease(&format!("{cache_name}+{key}"), |folder| self.write_environment(folder))?;
        program.mounts.extend(python.mounts);
        program.mounts.extend([
            (locate::mountable(&self.packages)?, format!("{}/lib/python{version}/site-packages", python::FOLDER)),
            (lease.folder.join("pyvenv.cfg"), format!("{}/pyvenv.cfg", python::FOLDER)),
            (lease.folder.join("bin"), CLIENT_FOLDER.into()),
        ]);
        program.command = vec![format!("{CLIENT_FOLDER}/{}", self.command.file_name().unwrap_or_default().display())];
        Ok((python.build, python.lease.into_iter().chain([lease]).collect()))
    }

    /// Writes the file that makes the sandbox's Python a virtual environment, and commands that start that Python.
    fn write_environment(&self, folder: &Path) -> Result<()> {
        let settings = format!("home = {}/bin\ninclude-system-site-packages = false\n", python::FOLDER);
        fs::write(folder.join("pyvenv.cfg"), settings)?;
        fs::create_dir(folder.join("bin"))?;
        for command in &self.commands {
            let copy = folder.join("bin").join(command.file_name().unwrap_or_default());
            fs::copy(command, &copy).with_context(|| format!("cannot copy {}", command.display()))?;
            if is_python_script(&locate::head(command)) {
                // To Python, the old `#!` line is a comment, and an installer's lines of shell are a string.
                let first_line = format!("#!{}\n", python::command(&self.python));
                fs::write(copy, [first_line.into_bytes(), fs::read(command)?].concat())?;
            }
        }
        Ok(())
    }
}
