//! Finds a client's program, and the least around it that the sandbox must be given.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::wheel::Wheel;
use super::{npm, platform, shim};
use crate::runner::sandbox::Program;
use crate::spec::client::Client;

pub(super) const MODULES: &str = "node_modules";
/// Where the client's files appear in the sandbox.
pub(super) const CLIENT_FOLDER: &str = "/opt/client";
/// Where the commands that it borrows from this machine appear.
const BORROWED_FOLDER: &str = "/opt/borrowed";
/// More than any shim or wrapper script has.
const HEAD_BYTES: u64 = 64 << 10;

#[derive(Debug, Default)]
pub(super) struct Location {
    /// The real path of the program.
    pub file: PathBuf,
    /// The files and folders to mount. One of them is the program, or holds it.
    mounts: Vec<PathBuf>,
    /// Commands of this machine to put on the sandbox's `PATH`.
    borrowed: Vec<PathBuf>,
    /// The Node versions that the program runs on, if it is JavaScript.
    pub node_range: Option<String>,
    /// Where the Node that it was installed with would be.
    pub preferred_node: Option<PathBuf>,
    /// The wheel that the program is a command of. It brings its own mounts.
    pub wheel: Option<Wheel>,
}

impl Location {
    pub fn of_wheel(wheel: Wheel, file: PathBuf) -> Self {
        Self { file, wheel: Some(wheel), ..Self::default() }
    }

    /// The program as the sandbox sees it. The mounts keep their places relative to each other.
    pub fn program(&self, client: &Client) -> Program {
        let holds_all = |folder: &&Path| self.mounts.iter().all(|mount| mount.starts_with(folder) && mount != folder);
        let base = self.file.ancestors().find(holds_all).unwrap_or("/".as_ref());
        let inside = |path: &Path| {
            // A file such as `snap` serves many commands by the name that it is called by. Under its own
            // name it would print its own version, and be taken for the client.
            let is_lone_binary = self.mounts == [self.file.as_path()] && head(path).starts_with(ELF);
            let command = Path::new(&client.executable).file_name().filter(|_| is_lone_binary).map(Path::new);
            format!("{CLIENT_FOLDER}/{}", command.or(path.strip_prefix(base).ok()).unwrap_or(path).display())
        };
        let borrowed = self.borrowed.iter().map(|command| {
            (command.clone(), format!("{BORROWED_FOLDER}/{}", command.file_name().unwrap_or_default().display()))
        });
        Program {
            mounts: self.mounts.iter().map(|mount| (mount.clone(), inside(mount))).chain(borrowed).collect(),
            command: vec![inside(&self.file)],
            path: self.borrowed.first().map(|_| BORROWED_FOLDER.to_owned()).into_iter().collect(),
            root: client.root,
            ..Program::default()
        }
    }
}

/// The name of the client's command, without the folder that a description may give.
pub(super) fn command_name(client: &Client) -> &str {
    client.executable.rsplit('/').next().unwrap_or_default()
}

/// The first bytes of a native program.
const ELF: &str = "\x7fELF";

/// The start of a file, as text.
pub(super) fn head(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

fn is_javascript(path: &Path) -> bool {
    let by_name =
        path.extension().is_some_and(|extension| ["js", "mjs", "cjs"].iter().any(|known| extension == *known));
    by_name || head(path).lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("node"))
}

/// The copy that the user has installed.
pub(super) fn on_path(client: &Client) -> Result<Location> {
    let (command, file) = shim::resolve(client)?;
    if let Some(wheel) = Wheel::installed(&file).filter(|_| !client.installed.is_described()) {
        return Ok(Location::of_wheel(wheel, file));
    }
    let package = client.package.as_ref().and_then(|package| Some(Path::new(MODULES).join(package.npm.as_ref()?)));
    let location = match package.and_then(|package| file.ancestors().find(|folder| folder.ends_with(&package))) {
        Some(package) => in_package(client, package)?,
        None => outside_package(client, file)?,
    };
    Ok(Location { preferred_node: Some(command.with_file_name("node")), ..location })
}

/// A program that is not in the client's own npm package.
fn outside_package(client: &Client, file: PathBuf) -> Result<Location> {
    let (installed, folder) = (&client.installed, file.with_file_name(""));
    let manifest = file.ancestors().skip(1).take(4).find_map(|folder| npm::manifest(folder).ok());
    let needs_node = is_javascript(&file) && installed.interpreter.is_empty();
    let node_range = needs_node.then(|| node_range(client, &manifest.unwrap_or_default()));
    let own = match &installed.folder {
        Some(described) => mountable(&folder.join(described))?,
        None => dependency_root(&file).unwrap_or(&file).to_owned(),
    };
    ensure!(file.starts_with(&own), "`installed.folder` is {}, which does not hold {}", own.display(), file.display());

    let mut mounts = vec![own];
    for neighbour in installed.neighbours.iter().map(|path| folder.join(path)).filter(|path| path.exists()) {
        mountable(&neighbour)?;
        // If the neighbour is a link, the program still looks for it under the link's name.
        let place = neighbour.with_file_name("").canonicalize()?.join(neighbour.file_name().unwrap_or_default());
        mounts.extend((!place.starts_with(&mounts[0])).then_some(place));
    }
    let borrows = installed.borrows.iter().filter(|_| mounts == [file.as_path()]);
    let borrowed = borrows.filter_map(|name| which::which(name).ok()).collect();
    Ok(Location { file, mounts, borrowed, node_range, ..Location::default() })
}

/// The program of an npm package, which is often in a dependency made for this platform.
pub(super) fn in_package(client: &Client, package: &Path) -> Result<Location> {
    let (manifest, vars, nested) = (npm::manifest(package)?, platform::vars(), package.join(MODULES));
    let folders: Vec<&Path> =
        std::iter::once(&*nested).chain(package.ancestors().filter(|folder| folder.ends_with(MODULES))).collect();
    let listed = client.package.iter().flat_map(|package| &package.programs);
    let listed = listed.flat_map(|program| folders.iter().map(|folder| folder.join(vars.text(program))));
    let bin = manifest["bin"].as_str().or(manifest["bin"][&client.executable].as_str()).map(|bin| package.join(bin));
    let file = listed.chain(bin).find(|path| path.is_file());
    let missing = |what: &str| {
        let (name, listed) = (manifest["name"].as_str().unwrap_or("the package"), "`package.programs`");
        format!("{name} {what}, and has none of the description's {listed}: give the program's path there")
    };
    let file =
        file.with_context(|| missing(&format!("has no `bin` called `{}`", client.executable)))?.canonicalize()?;
    let node_range = is_javascript(&file).then(|| node_range(client, &manifest));
    ensure!(
        node_range.is_some() || [ELF, "#!"].iter().any(|start| head(&file).starts_with(start)),
        missing("has only a placeholder as its `bin`")
    );
    let mounts = vec![dependency_root(&file).unwrap_or(&file).to_owned()];
    Ok(Location { file, mounts, node_range, ..Location::default() })
}

/// The folder that holds all of a package's dependencies: the topmost `node_modules` above it, or
/// pnpm's folder of linked packages (`.pnpm`, or `links` in a versioned store such as `store/v11`).
fn dependency_root(path: &Path) -> Option<&Path> {
    let is_store = |folder: &Path| Some(folder.file_name()?.to_str()?.strip_prefix('v')?.parse::<u32>().is_ok());
    let is_links = |folder: &Path| folder.ends_with("links") && folder.parent().and_then(is_store) == Some(true);
    let modules = path.ancestors().find(|folder| folder.ends_with(MODULES))?;
    modules
        .ancestors()
        .filter(|folder| folder.ends_with(MODULES) || folder.ends_with(".pnpm") || is_links(folder))
        .last()
}

fn node_range(client: &Client, manifest: &serde_json::Value) -> String {
    let described = client.package.as_ref().and_then(|package| package.node.as_deref());
    described.or(manifest["engines"]["node"].as_str()).unwrap_or("*").to_owned()
}

/// Adds the `mounts` and the `interpreter` that the description gives an installed copy.
pub(super) fn add_described_mounts(client: &Client, program: &mut Program) -> Result<()> {
    for (name, path) in &client.installed.mounts {
        let path = mountable(path).with_context(|| format!("cannot mount `{name}`"))?;
        program.mounts.push((path, format!("/opt/mounts/{name}")));
    }
    program.command.splice(..0, client.installed.interpreter.clone());
    Ok(())
}

/// The real path of a file or folder that is to be mounted. One that holds the user's home is refused.
pub fn mountable(path: &Path) -> Result<PathBuf> {
    let real = path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    ensure!(
        real.parent().is_some() && !home.is_some_and(|home| home.starts_with(&real)),
        "{} holds your home folder, which no client is shown: name a folder that holds only the program",
        real.display()
    );
    Ok(real)
}
