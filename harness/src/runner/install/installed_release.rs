//! Which release of a client is installed on this machine, on any system. Only files are read: the client is not run.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use semver::Version;

use super::locate::MODULES;
use super::wheel::entries;
use super::{npm, shim, updates};
use crate::spec::client::Client;

/// The folders that installers put between the client's name and its version.
const BETWEEN: [&str; 4] = ["versions", "releases", "standalone", "packages"];
/// How much of a program is searched for its version, and how much at a time.
const MAX_PROGRAM_BYTES: u64 = 1 << 30;
const CHUNK_BYTES: u64 = 1 << 20;
/// Longer than the text around any version.
const OVERLAP_BYTES: usize = 512;

#[derive(Debug)]
pub struct InstalledRelease {
    /// The command as `PATH` has it.
    command: PathBuf,
    version: Version,
    /// The newer release that the copy has downloaded, and that the user therefore runs.
    update: Option<Version>,
}

impl InstalledRelease {
    /// The release that the user runs.
    pub fn release(&self) -> &Version {
        self.update.as_ref().unwrap_or(&self.version)
    }
}

impl fmt::Display for InstalledRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is installed at {}", self.version, self.command.display())?;
        self.update.iter().try_for_each(|update| write!(f, ", and has updated itself to {update}"))
    }
}

pub fn find(client: &Client) -> Result<InstalledRelease> {
    let find = || {
        let (command, program) = shim::resolve(client)?;
        let version = version_of(client, &program)?;
        Ok(InstalledRelease { update: updates::newer_than(client, &version), command, version })
    };
    find().map_err(|error: anyhow::Error| {
        anyhow!("{error:#}\nName the release instead, as {0}@VERSION or {0}@latest.", client.id)
    })
}

/// Changes when the installed copy is replaced, also behind a shim, or updates itself. `None` if there is no copy.
pub fn stamp(client: &Client) -> Option<String> {
    let (_, program) = shim::resolve(client).ok()?;
    let (facts, update) = (program.metadata().ok()?, updates::newer_than(client, &Version::new(0, 0, 0)));
    Some(format!("{:?}", (&program, facts.len(), facts.modified().ok(), in_npm_package(client, &program), update)))
}

/// `program` is a real path, past every link and shim.
fn version_of(client: &Client, program: &Path) -> Result<Version> {
    let found =
        in_npm_package(client, program).or_else(|| in_wheel(client, program)).or_else(|| in_path(client, program));
    found.or_else(|| in_program(client, program)).with_context(|| {
        format!(
            "cannot tell which release {} is without running it: it lies in no package that says",
            program.display()
        )
    })
}

fn in_npm_package(client: &Client, program: &Path) -> Option<Version> {
    let package = Path::new(MODULES).join(client.package.as_ref()?.npm.as_ref()?);
    let folder = program.ancestors().find(|folder| folder.ends_with(&package))?;
    npm::manifest(folder).ok()?["version"].as_str()?.parse().ok()
}

/// The name of the wheel's `.dist-info` folder, in the Python environment that the program belongs to.
fn in_wheel(client: &Client, program: &Path) -> Option<Version> {
    let normal = |name: &str| name.to_lowercase().replace(['-', '.'], "_");
    let project = normal(client.package.as_ref()?.pypi.as_ref()?);
    let version = |folder: PathBuf| {
        let (name, version) = folder.file_name()?.to_str()?.strip_suffix(".dist-info")?.split_once('-')?;
        (normal(name) == project).then(|| version.parse::<Version>().ok())
    };
    let in_environment = |command: &Path| {
        let prefix = command.parent()?.parent()?;
        let folders = entries(&prefix.join("lib")).chain([prefix.join("Lib"), prefix.into()]);
        let found = folders.flat_map(|folder| entries(&folder.join("site-packages"))).filter_map(version);
        // Two releases under one prefix belong to two Pythons, and nothing here says which of them runs.
        let mut found = BTreeSet::from_iter(found);
        found.pop_first().filter(|_| found.is_empty())?
    };
    in_environment(program).or_else(|| in_environment(&python_of_launcher(program)?))
}

/// On Windows, pipx and uv put a copy of the command on `PATH`: a small program with a `#!` line inside it.
fn python_of_launcher(program: &Path) -> Option<PathBuf> {
    static LINE: LazyLock<regex::bytes::Regex> =
        LazyLock::new(|| regex::bytes::Regex::new(r#"#!"?([^\x00\r\n"]+pythonw?\.exe)"#).expect("a valid pattern"));
    let mut bytes = Vec::new();
    File::open(program).ok()?.take(CHUNK_BYTES).read_to_end(&mut bytes).ok()?;
    Some(str::from_utf8(&LINE.captures(&bytes)?[1]).ok()?.into())
}

/// A file or folder that is named after the version, under a folder that is named after the client, as in
/// `claude/versions/2.1.3` and `Caskroom/codex/0.9.0`. The version of the Node or Python above a client is not taken.
fn in_path(client: &Client, program: &Path) -> Option<Version> {
    pattern! {
        /// After the version may come Homebrew's revision or build, or the platform.
        NAME = concat!(
            r"^v?([0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z.-]+?)??)",
            r"(?:_[0-9]+|,.*|\.exe|-(?:aarch64|arm64|x86_64|x64|darwin|linux|win32)\b.*)?$",
        );
    }
    let names: Vec<_> = program.iter().rev().map(|name| name.to_string_lossy().to_lowercase()).collect();
    let (place, found) = names.iter().enumerate().find_map(|(place, name)| Some((place, NAME.captures(name)?)))?;
    let owner = names[place + 1..].iter().find(|name| !BETWEEN.contains(&name.as_str()))?;
    let is_clients =
        owner.split(|c: char| !c.is_alphanumeric()).any(|word| word == client.executable || word == client.id);
    found[1].parse().ok().filter(|_| is_clients)
}

/// The version that a single-file program holds in its own bytes, where the description says how to find it.
fn in_program(client: &Client, program: &Path) -> Option<Version> {
    let pattern = regex::bytes::Regex::new(client.installed.version_in_program.as_ref()?.as_str()).ok()?;
    let (mut file, mut bytes) = (File::open(program).ok()?.take(MAX_PROGRAM_BYTES), Vec::new());
    loop {
        let is_last = (&mut file).take(CHUNK_BYTES).read_to_end(&mut bytes).ok()? == 0;
        let next_start = bytes.len().saturating_sub(OVERLAP_BYTES);
        // A match at the very end may be a version that is cut short. It comes again, whole, with the next chunk.
        if let Some(found) = pattern.captures(&bytes).filter(|found| is_last || found.get_match().start() < next_start)
        {
            return str::from_utf8(found.get(1)?.as_bytes()).ok()?.parse().ok();
        }
        if is_last {
            return None;
        }
        bytes.drain(..next_start);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::base::input::Input;
    use crate::spec::client::Clients;

    #[test]
    fn a_version_in_the_path_counts_only_under_the_client_s_own_name() {
        let clients = Clients::load(&[]).unwrap();
        for (id, path, expected) in [
            ("claude", "/Users/me/.local/share/claude/versions/2.1.3", Some("2.1.3")),
            ("claude", "/opt/homebrew/Caskroom/claude-code/2.1.3/claude", Some("2.1.3")),
            ("claude", "/opt/homebrew/Caskroom/claude-code@latest/2.1.3,abc123/claude", Some("2.1.3")),
            ("opencode", "/usr/local/Cellar/opencode/1.2.3_1/bin/opencode", Some("1.2.3")),
            (
                "codex",
                "/Users/me/.codex/packages/standalone/releases/0.9.0-x86_64-apple-darwin/bin/codex",
                Some("0.9.0"),
            ),
            ("codex", "/Users/me/.codex/releases/0.9.0-alpha.2-aarch64-apple-darwin/codex", Some("0.9.0-alpha.2")),
            ("codex", "C:/Users/Me/scoop/apps/Codex/0.9.0/codex.exe", Some("0.9.0")),
            ("codex", "/Users/me/.local/share/mise/installs/aqua-openai-codex/0.9.0/codex", Some("0.9.0")),
            ("claude", "/Users/claude/.nodenv/versions/20.1.0/bin/claude", None),
            ("claude", "/Users/me/.nvm/versions/node/v20.1.0/bin/claude", None),
            ("claude", "/opt/homebrew/Cellar/node/22.1.0/bin/claude", None),
            ("claude", "/opt/homebrew/Caskroom/claude-code/latest/claude", None),
            ("claude", "/Users/me/.local/bin/claude", None),
        ] {
            let found = in_path(clients.get(id).unwrap(), path.as_ref());
            assert_eq!(found.map(|version| version.to_string()).as_deref(), expected, "{path}");
        }
    }

    #[test]
    fn a_version_in_the_program_is_found_wherever_a_chunk_ends() {
        let (clients, folder) = (Clients::load(&[]).unwrap(), tempfile::tempdir().unwrap());
        let (program, text) = (folder.path().join("codex"), b"codex-mcp-client/0.17.456enterprise");
        for before_end in [0, 5, 23, 24, text.len(), OVERLAP_BYTES, OVERLAP_BYTES + 1, CHUNK_BYTES as usize] {
            fs::write(&program, [&vec![0xff; CHUNK_BYTES as usize - before_end], &text[..]].concat()).unwrap();
            assert_eq!(in_program(clients.get("codex").unwrap(), &program), Some(Version::new(0, 17, 456)));
        }
        assert_eq!(in_program(clients.get("claude").unwrap(), &program), None);
    }

    fn write_in(folder: &Path, path: &str, text: &str) -> PathBuf {
        let path = folder.join("José M").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    #[test]
    fn a_python_client_has_the_version_of_its_own_wheel() {
        let description = "id = 'aid'\nname = 'Aid'\nexecutable = 'aid'\nheadless = []\n\
                           package = { pypi = 'aid-chat', python = '3.12' }";
        let (client, folder) = (Client::parse(&Input::new("", description)).unwrap(), tempfile::tempdir().unwrap());
        let write = |path: &str, text: &str| write_in(folder.path(), path, text);
        for wheel in [
            "uv/tools/aid-chat/lib/python3.12/site-packages/aid_chat-0.8.1",
            "uv/tools/aid-chat/lib/python3.12/site-packages/aid_chat_extra-9.9.9",
            "pipx/venvs/aid-chat/Lib/site-packages/Aid_Chat-0.8.2",
            "Roaming/Python/Python312/site-packages/aid_chat-0.8.3",
            ".local/lib/python3.11/site-packages/aid_chat-0.8.4",
            ".local/lib/python3.12/site-packages/aid_chat-0.8.5",
        ] {
            write(&format!("{wheel}.dist-info/RECORD"), "");
        }
        let python = write("pipx/venvs/aid-chat/Scripts/python.exe", "");
        for (command, text, expected) in [
            ("uv/tools/aid-chat/bin/aid", String::new(), Some("0.8.1")),
            ("copied/bin/aid.exe", format!("MZ\0#!\0#!\"{}\"\r\nPK", python.display()), Some("0.8.2")),
            ("Roaming/Python/Python312/Scripts/aid.exe", String::new(), Some("0.8.3")),
            (".local/bin/aid", String::new(), None),
        ] {
            let found = version_of(&client, &write(command, &text));
            assert_eq!(found.ok().map(|version| version.to_string()).as_deref(), expected, "{command}");
        }
    }

    #[test]
    fn the_shims_of_windows_lead_to_the_package() {
        let (clients, folder) = (Clients::load(&[]).unwrap(), tempfile::tempdir().unwrap());
        let write = |path: &str, text: &str| write_in(folder.path(), path, text);
        write("npm/node_modules/@openai/codex/package.json", "\u{feff}{\"version\": \"0.9.1\"}");
        write("npm/node_modules/@openai/codex/bin/codex.js", "");
        write("npm/node.exe", "");
        let scooped = write("scoop/apps/codex/0.9.2/codex.exe", "MZ");
        write("scoop/shims/codex.shim", &format!("path = \"{}\"\r\n", scooped.display()));
        let npm = r#"IF EXIST "%dp0%\node.exe" (SET "_prog=%dp0%\node.exe")
            endLocal & "%_prog%"  "%dp0%\node_modules\@openai\codex\bin\codex.js" %*"#;
        let pnpm = r#"@node  "%~dp0\..\npm\node_modules\@openai\codex\bin\codex.js" %*"#;
        for (command, expected) in [
            (write("npm/codex.cmd", &npm.replace('\n', "\r\n")), Some("0.9.1")),
            (write("pnpm/codex.CMD", pnpm), Some("0.9.1")),
            (write("scoop/shims/codex.exe", "MZ"), Some("0.9.2")),
            (write("bin/codex.cmd", "@npx codex %*"), None),
        ] {
            let codex = clients.get("codex").unwrap();
            let found = version_of(codex, &shim::follow(codex, &command).unwrap());
            assert_eq!(found.ok().map(|version| version.to_string()).as_deref(), expected, "{}", command.display());
        }
    }
}
