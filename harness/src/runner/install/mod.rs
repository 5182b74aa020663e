//! Turns a target, such as `claude` or `claude@2.1.229`, into a program that the sandbox can run.
//! `docs/installs.md` is the manual.

pub mod cache;
mod fetch;
pub mod installed_release;
mod inventory;
mod locate;
pub mod node;
pub mod npm;
mod on_runner;
mod platform;
mod pypi;
mod python;
pub mod releases;
mod shim;
mod tool;
mod updates;
mod uv;
mod wheel;
mod wrapper;

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use semver::Version;

use self::cache::{Cache, Lease};
use self::locate::Location;
pub use self::locate::mountable;
use self::node::Node;
pub use self::on_runner::is_fetched_for_runner;
use crate::base::template::Vars;
use crate::base::{sandbox_paths, text};
use crate::judge::evidence::Exit;
use crate::layout::{Layout, Plan, positive_control};
use crate::runner::sandbox::{Program, Sandbox, TIME_LIMIT};
use crate::spec::client::{Client, Target, Wanted};

/// A launch that fills the warm cache compiles all that the client loads, which takes several times as long.
const WARM_TIME_LIMIT: std::time::Duration = TIME_LIMIT.saturating_mul(5);

/// One version of a client, ready to run.
#[derive(Debug)]
pub struct Install<'a> {
    pub client: &'a Client,
    pub version: Version,
    /// The exact name of the build, if the client's description says how to form one.
    pub build: Option<String>,
    /// The day on which the registry published it, as `2026-01-31`. Unknown for an installed copy.
    pub released: Option<String>,
    pub program: Program,
    /// They keep the cache folders that the program uses from being removed.
    pub(super) leases: Vec<Lease>,
}

/// The name of a release's folder in the cache.
pub fn release_folder(client: &Client, version: &Version) -> String {
    format!("{}-{version}", client.id)
}

impl<'a> Install<'a> {
    /// Finds or fetches the target, and asks it, inside the sandbox, for its version.
    pub fn prepare(target: &Target<'a>, sandbox: &Sandbox) -> Result<Self> {
        let mut install = Self::on_demand(target, sandbox)?;
        if let Some(release) = &install.program.on_runner {
            install.released = release.prepare()?.released.clone();
        }
        Ok(install)
    }

    /// The same, but a runner is left alone until the first launch if the version is known without it. Then
    /// `released` is not known, and a release that cannot be fetched makes each launch fail.
    pub fn on_demand(target: &Target<'a>, sandbox: &Sandbox) -> Result<Self> {
        if let Sandbox::Remote(remote) = sandbox {
            return on_runner::install(target, remote);
        }
        let client = target.client;
        match &target.wanted {
            Wanted::Exactly(version) => Self::fetched(client, version, sandbox),
            Wanted::Latest => Self::fetched(client, &releases::latest_allowed(client)?, sandbox),
            Wanted::Installed => {
                let installed = Self::on_path(client, sandbox)?;
                let Some(update) = installed.self_update() else { return Ok(installed) };
                let said =
                    format!("the installed {} {} has updated itself to {update}", client.name, installed.version);
                crate::note!("{said}, so that release is run");
                Self::fetched(client, &update, sandbox).with_context(|| format!("{said}, which cannot be run here"))
            }
        }
    }

    /// The copy that the user has installed, without any update that it has downloaded since.
    pub fn on_path(client: &'a Client, sandbox: &Sandbox) -> Result<Self> {
        let id = &client.id;
        ensure!(!client.is_editor(), "{id} is only run as a fetched release, never from PATH: name {id}@pinned");
        let prepare = || {
            let location = locate::on_path(client)?;
            let mut program = location.program(client);
            locate::add_described_mounts(client, &mut program)?;
            Self::complete(client, &location, program, id, sandbox)
        };
        prepare().map_err(|error| match client.package {
            Some(_) => anyhow!("{error:#}\nTo run a fetched release instead, name {id}@VERSION or {id}@latest."),
            None => error,
        })
    }

    /// The newer release that this installed copy has downloaded, and that the user therefore runs.
    pub fn self_update(&self) -> Option<Version> {
        updates::newer_than(self.client, &self.version)
    }

    fn fetched(client: &'a Client, version: &Version, sandbox: &Sandbox) -> Result<Self> {
        let (id, lease) = (&client.id, fetch::release(client, version)?);
        let prepare = || {
            let location = fetch::locate(client, &lease.folder)?;
            Self::complete(client, &location, location.program(client), &release_folder(client, version), sandbox)
        };
        let mut install = prepare().map_err(|error| match lease.is_new {
            true => error,
            false => anyhow!(
                "{error:#}\nIf the cached copy is damaged, run `whichwins cache clear {id}@{version}` to fetch it again."
            ),
        })?;
        ensure!(install.version == *version, "the release {id}@{version} calls itself {}", install.version);
        install.released = releases::cached_date(&lease.folder, releases::source(client)?, version);
        install.leases.push(lease);
        Ok(install)
    }

    /// Adds Node or Python, the editor's driver and the warm cache as the client needs them, and asks for the version.
    /// `cache_name` starts the name of the warm cache's folder.
    fn complete(
        client: &'a Client,
        location: &Location,
        mut program: Program,
        cache_name: &str,
        sandbox: &Sandbox,
    ) -> Result<Self> {
        let (cache, mut leases, mut runtime) = (Cache::find()?, Vec::new(), None);
        if let Some(range) = &location.node_range {
            let node = Node::find(sandbox, &cache, location.preferred_node.clone(), range)?;
            node.add_to(&mut program);
            program.command.insert(0, node::NODE.into());
            runtime = Some(node.version.to_string());
            leases.extend(node.lease);
        }
        if let Some(wheel) = &location.wheel {
            let (python, used) = wheel.add_to(&mut program, sandbox, &cache, cache_name)?;
            runtime = Some(python);
            leases.extend(used);
        }
        if let Some(driver) = client.driver {
            driver.wrap(&mut program)?;
        }
        if client.warm {
            let file = std::fs::metadata(&location.file)?;
            let key = text::digest(&(&location.file, file.len(), file.modified().ok(), runtime));
            let lease =
                cache.lease(&format!("{cache_name}+{key}"), |folder| warm(client, &program, sandbox, folder))?;
            program.mounts.push((lease.folder.clone(), sandbox_paths::CACHE.into()));
            leases.push(lease);
        }
        let (version, build) = ask_version(client, &program, sandbox)?;
        Ok(Self { client, version, build, released: None, program, leases })
    }
}

/// The layout of one of the client's positive controls, which holds nothing of any scenario.
pub fn control_layout(client: &Client, version: &Version) -> Result<Layout> {
    let Some(scenario) = positive_control::any(client) else { return Ok(Layout::bare(vec![])) };
    let plan = Plan::new(&scenario, client)?;
    plan.layout(&plan.all(), version)
}

/// Lets the client unpack or compile itself into `folder`. No other launch can write outside the sandbox.
fn warm(client: &Client, program: &Program, sandbox: &Sandbox, folder: &Path) -> Result<()> {
    let program = Program { cache_to_fill: Some(folder.to_owned()), ..program.clone() };
    let (version, _) = ask_version(client, &program, sandbox)?;
    let evidence = sandbox.launch(&program, &control_layout(client, &version)?, WARM_TIME_LIMIT);
    ensure!(matches!(evidence.exit, Exit::Code(_)), "{} {} in its first launch", client.name, ending(&evidence.exit));
    Ok(())
}

/// How a launch ended, as the rest of a sentence about the client.
pub fn ending(exit: &Exit) -> String {
    match exit {
        Exit::Code(code) => format!("exited with status {code}"),
        Exit::Signal(signal) => format!("was ended by signal {signal}"),
        Exit::TimedOut => "ran out of time".into(),
        Exit::Stopped => "was stopped".into(),
        Exit::Broken(cause) => format!("could not be launched ({cause})"),
    }
}

/// The version that the client prints, and the name of its build.
fn ask_version(client: &Client, program: &Program, sandbox: &Sandbox) -> Result<(Version, Option<String>)> {
    pattern! {
        VERSION = r"[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?";
    }
    let env = control_layout(client, &crate::layout::NEWEST)?.env;
    let limit = if program.cache_to_fill.is_some() { WARM_TIME_LIMIT } else { TIME_LIMIT };
    let evidence = sandbox.launch(program, &Layout { env, ..Layout::bare(client.version_args.clone()) }, limit);
    let read = |output: &String| {
        let mut numbers = VERSION.find_iter(output).map(|found| found.as_str());
        let (version, second) = (numbers.next()?, numbers.next());
        let vars = Vars::common().with("version", version).with("second_version", second);
        Some((version.parse().ok()?, client.build.as_ref().map(|build| vars.text(build))))
    };
    let found = [&evidence.stdout, &evidence.stderr].into_iter().find_map(read);
    found.filter(|_| evidence.exit == Exit::Code(0)).with_context(|| {
        let (ending, output) = (ending(&evidence.exit), format!("{}\n{}", evidence.stdout, evidence.stderr));
        let message =
            format!("{} gave no version in the sandbox: it {ending}\n{}", client.name, text::last_lines(&output, 8));
        let misses_file =
            ["no such file", "not found", "cannot"].iter().any(|sign| message.to_lowercase().contains(sign));
        let hint =
            "\nIf it needs a file outside /usr, name that file under [installed] in a description (--client-file).";
        format!("{}{}", message.trim_end(), if misses_file { hint } else { "" })
    })
}
