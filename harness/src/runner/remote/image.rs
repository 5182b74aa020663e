//! Our own container image, which is the runner where the sandbox cannot run and the user has named no other.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::protocol::BUILD;
use crate::base::{progress, text};
use crate::runner::install::cache::Cache;
use crate::runner::install::npm;

const CONTAINERFILE: &str = include_str!("../../../Containerfile");
const NAME: &str = "localhost/whichwins-runner";
/// It holds the fetched clients.
const VOLUME: &str = "whichwins-cache";
/// The file in the cache that names the engine and the image that the user has agreed to. Without that file, no
/// engine is run.
const RECORD: &str = "runner-image";

pub(super) const DOES_NOT_START: &str = "\
Check that the container engine is running: `podman machine start`, or start Docker Desktop.
If the image has been removed, `whichwins doctor --build-image` builds it again.";

#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Engine {
    Podman,
    Docker,
}

impl Engine {
    /// The first that is on `PATH`.
    pub fn find() -> Option<Self> {
        [Self::Podman, Self::Docker].into_iter().find(|engine| which::which(engine.to_string()).is_ok())
    }

    /// Runs the engine, with its output on our standard error.
    fn run(self, args: &[&str], folder: &Path) -> Result<()> {
        let mut command = Command::new(which::which(self.to_string())?);
        let status = command.args(args).current_dir(folder).stdin(Stdio::null()).stdout(std::io::stderr()).status()?;
        ensure!(status.success(), "`{self} {}` failed ({status})", args[0]);
        Ok(())
    }
}

#[derive(Debug, PartialEq)]
pub struct Image {
    pub engine: Engine,
    pub tag: String,
}

/// The tag of the image that suits this build of whichwins.
fn tag() -> String {
    format!("{NAME}:{BUILD}-{}", &text::digest(&CONTAINERFILE.replace('\r', ""))[..8])
}

fn record() -> Result<PathBuf> {
    Ok(Cache::find()?.root.join(RECORD))
}

/// The Linux build of `program`. The npm package has the build for each system in a folder of its own, side by side.
fn linux_build(program: &Path, os: &str) -> Result<PathBuf> {
    if os == "linux" {
        return Ok(program.to_owned());
    }
    let folder = program.ancestors().nth(2).unwrap_or(program);
    Some(folder.join(format!("linux-{}", npm::arch())).join("whichwins")).filter(|file| file.is_file()).context(
        "the image needs a Linux build of whichwins, and this copy came without one: \
         use the npm package, or name such a build with `whichwins doctor --build-image --linux-build FILE`",
    )
}

impl Image {
    /// The image that was last built, which may be of another version of whichwins.
    fn recorded() -> Option<Self> {
        let text = fs::read_to_string(record().ok()?).ok()?;
        let (engine, tag) = text.trim().split_once(' ').filter(|(_, tag)| tag.starts_with(NAME))?;
        Some(Self { engine: engine.parse().ok()?, tag: tag.into() })
    }

    /// The error says how to get one.
    pub fn find() -> Result<Self> {
        let recorded = Self::recorded();
        let state = if recorded.is_some() { "was built for another version of whichwins" } else { "is not built yet" };
        recorded.filter(|image| image.tag == tag()).with_context(|| match Engine::find() {
            Some(engine) => format!(
                "clients can be launched in a {engine} container, but its image {state}. To build it, run:\n  \
                 whichwins doctor --build-image"
            ),
            None => "launching a client here needs podman or Docker: install either, and then run:\n  \
                     whichwins doctor --build-image"
                .into(),
        })
    }

    /// Like [`Self::find`], but at a terminal it offers to build the image.
    pub fn find_or_offer() -> Result<Self> {
        Self::find().or_else(|missing| {
            let offer = |engine| {
                format!(
                    "The sandbox cannot run on this machine, so clients are launched in a {engine} container.\n\
                     Its image is Debian with Node.js and Python, and takes a few minutes to build. Build it now?"
                )
            };
            match Engine::find() {
                Some(engine) if progress::user_agrees(&offer(engine)) => Self::build(None),
                _ => Err(missing),
            }
        })
    }

    /// Builds the image around `program`, or else around the Linux build that came with this one.
    pub fn build(program: Option<&Path>) -> Result<Self> {
        let engine = Engine::find().context("building the image needs podman or Docker: install either")?;
        let own = || linux_build(&std::env::current_exe()?.canonicalize()?, std::env::consts::OS);
        let (program, folder) = (program.map_or_else(own, |program| Ok(program.into()))?, tempfile::tempdir()?);
        let bytes = fs::read(&program).with_context(|| format!("cannot read {}", program.display()))?;
        ensure!(bytes.starts_with(b"\x7fELF"), "{} is not a Linux program", program.display());
        fs::write(folder.path().join("whichwins"), bytes)?;
        fs::write(folder.path().join("Containerfile"), CONTAINERFILE)?;

        let image = Self { engine, tag: tag() };
        crate::note!("building {} with {engine}", image.tag);
        let built = engine.run(&["build", "--file=Containerfile", "--tag", &image.tag, "."], folder.path());
        built.context("cannot build the image")?;
        if let Some(old) = Self::recorded().filter(|old| *old != image) {
            // It may be gone already, or in use.
            let _ = old.engine.run(&["rmi", &old.tag], folder.path());
        }
        let record = record()?;
        let written = fs::create_dir_all(record.with_file_name(""));
        let written = written.and_then(|()| fs::write(&record, format!("{engine} {}\n", image.tag)));
        written.with_context(|| format!("cannot write {}", record.display()))?;
        Ok(image)
    }

    /// The words that start a program in a new container. It is given no folder of this machine.
    pub fn words(&self) -> Vec<String> {
        let (engine, volume) = (self.engine.to_string(), format!("--volume={VOLUME}:/cache"));
        // The engine would otherwise keep a copy of all that the runner sends.
        let run = [&engine, "run", "--rm", "--interactive", "--pull=never", "--log-driver=none", &volume];
        // Bubblewrap makes namespaces and mounts a /proc of its own, which each of these defaults forbids.
        let unmask = if self.engine == Engine::Podman { "unmask=ALL" } else { "systempaths=unconfined" };
        let allowed = ["seccomp=unconfined", "apparmor=unconfined", "label=disable", unmask];
        let allowed = allowed.map(|option| format!("--security-opt={option}"));
        run.map(String::from).into_iter().chain(allowed).chain([self.tag.clone()]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_another_system_the_linux_build_comes_from_the_npm_package() {
        let package = tempfile::tempdir().unwrap();
        let own = package.path().join("programs/darwin-arm64/whichwins");
        assert!(linux_build(&own, "macos").unwrap_err().to_string().contains("--linux-build"));
        let linux = package.path().join(format!("programs/linux-{}/whichwins", npm::arch()));
        fs::create_dir_all(linux.parent().unwrap()).unwrap();
        fs::write(&linux, "").unwrap();
        assert_eq!(linux_build(&own, "macos").unwrap(), linux);
        assert_eq!(linux_build(&own, "linux").unwrap(), own);
    }
}
