//! A scenario as it applies to one version of one client.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use semver::Version;

use super::place::{self, Placed, client_vars, scenario_vars};
use super::{Layout, Patch, Script, Tree, Variation};
use crate::base::input::Fault;
use crate::base::marker::Marker;
use crate::base::sandbox_paths::{self, TreePath};

use crate::spec::client::{Client, Listing, Setup, Support};
use crate::spec::scenario::{FileQuirk, Kind, Mode, Scenario, Source, Step};

/// The members that are laid out, by their index in [`Plan::members`].
pub type Subset = BTreeSet<usize>;

/// Stands for the newest release. What a description says only of older releases does not apply to it.
pub const NEWEST: Version = Version::new(u64::MAX, 0, 0);

/// Whether a release is in each version range of a description. Releases that agree in this get the same plans.
pub fn version_ranges(client: &Client, version: &Version) -> Vec<bool> {
    let places = client.mechanisms.values().flat_map(|support| &support.places).map(|place| &place.versions);
    let ranges = client.setup.iter().map(|setup| &setup.versions).chain(places).flatten();
    ranges.map(|range| range.matches(version)).collect()
}

/// A source that the client has a place for.
#[derive(Debug)]
pub struct Member<'a> {
    pub name: &'a str,
    pub source: &'a Source,
    /// `None` for a raw source.
    pub placed: Option<Placed<'a>>,
    /// The names that its control must keep.
    pub needs: &'a [String],
    /// What a candidate adds when it is alone.
    pub own: Vec<Patch>,
}

#[derive(Debug)]
pub struct Plan<'a> {
    pub scenario: &'a Scenario,
    pub client: &'a Client,
    pub version: Version,
    /// The candidates that are laid out, as written.
    pub members: Vec<Member<'a>>,
    /// The other candidates, each with the reason.
    pub left_out: BTreeMap<String, String>,
    /// Why the question does not apply, if it does not.
    pub inapplicable: Option<String>,
    /// What the conditions in a client's description are tested against.
    pub tags: BTreeSet<String>,
    /// The launch with the thing in question missing, if the scenario describes one.
    pub negative_control: Option<Variation>,
    given: Vec<Member<'a>>,
    moves: Vec<(TreePath, TreePath)>,
    /// The layout with every member.
    pub(super) full: Option<Layout>,
}

impl<'a> Member<'a> {
    fn new(plan: &Plan<'a>, name: &'a str, written: &'a Source) -> Result<Self, String> {
        let client = plan.client;
        let source = written.for_client(&client.id).ok_or_else(|| format!("it is not written for {}", client.name))?;
        source.skip.clone().map_or(Ok(()), Err)?;
        Ok(Self {
            name,
            source,
            placed: Placed::find(client, &plan.version, plan.scenario, source)?,
            needs: &written.needs,
            own: Vec::new(),
        })
    }

    /// Whether it carries a marker at all.
    pub fn is_marked(&self) -> bool {
        let word = Marker::new(0, 0).to_string();
        self.source.saved != Some(FileQuirk::Empty) && self.own.iter().any(|patch| patch.outline().contains(&word))
    }
}

impl<'a> Plan<'a> {
    /// The plan for the client's newest release. Fails if the scenario cannot be laid out faithfully.
    pub fn new(scenario: &'a Scenario, client: &'a Client) -> Result<Self> {
        Self::at(scenario, client, &NEWEST)
    }

    /// The same scenario, as it applies to another release.
    pub fn for_version(&self, version: &Version) -> Result<Self> {
        Self::at(self.scenario, self.client, version)
    }

    pub fn at(scenario: &'a Scenario, client: &'a Client, version: &Version) -> Result<Self> {
        let mut plan = Self {
            scenario,
            client,
            version: version.clone(),
            negative_control: None,
            members: Vec::new(),
            left_out: BTreeMap::new(),
            inapplicable: None,
            tags: BTreeSet::new(),
            given: Vec::new(),
            moves: Vec::new(),
            full: None,
        };
        plan.choose_members();
        plan.tags = plan.find_tags();
        plan.moves = plan.find_moves();
        if let Some(reason) = plan.obstacle() {
            plan.left_out.extend(plan.members.drain(..).map(|member| (member.name.into(), reason.clone())));
            plan.inapplicable = Some(reason);
        } else if plan.support().is_none() {
            plan.inapplicable = Some(place::lacks(client, scenario.mechanism));
        }
        if !plan.members.is_empty() {
            plan.lay_out().map_err(|error| plan.blame(&error))?;
        }
        Ok(plan)
    }

    fn lay_out(&mut self) -> Result<()> {
        for index in 0..self.members.len() {
            self.members[index].own = self.patches(&self.members[index], Some(Marker::new(0, 0)), "")?;
        }
        self.full = Some(self.layout(&self.all(), &self.version)?);
        self.negative_control = self.find_negative_control()?;
        self.check_called_servers()?;
        Ok(())
    }

    /// A call to a server that nothing defines would look like a refusal.
    fn check_called_servers(&self) -> Result<()> {
        let called = self
            .scenario
            .steps
            .iter()
            .filter_map(|step| if let Step::Call(server) = step { Some(server) } else { None });
        for server in called {
            let config = self.full.as_ref().map(|full| (&full.tree.files, &full.env, &full.args, &full.before));
            ensure!(
                serde_json::json!(config).to_string().contains(server),
                "no file or flag defines the server `{server}` that a step calls"
            );
        }
        Ok(())
    }

    fn choose_members(&mut self) {
        let (scenario, client) = (self.scenario, self.client);
        for (name, source) in &scenario.candidates {
            match Member::new(self, name, source) {
                Ok(member) => self.members.push(member),
                Err(reason) => drop(self.left_out.insert(name.clone(), reason)),
            }
        }
        let orphan = |member: &Member, left_out: &BTreeMap<String, String>| {
            member.needs.iter().find_map(|name| left_out.get(name).cloned())
        };
        while let Some((index, reason)) =
            self.members.iter().enumerate().find_map(|(index, member)| Some((index, orphan(member, &self.left_out)?)))
        {
            self.left_out.insert(self.members.remove(index).name.into(), reason);
        }
        for (name, source) in scenario.given.iter().filter(|(_, source)| source.for_client(&client.id).is_some()) {
            match Member::new(self, name, source) {
                Ok(member) => self.given.push(member),
                Err(reason) => self.inapplicable = Some(reason),
            }
        }
    }

    /// Why nothing at all can be launched.
    fn obstacle(&self) -> Option<String> {
        let (scenario, client) = (self.scenario, self.client);
        let (name, mechanism) = (&client.name, scenario.mechanism);
        let unable = |what: &str| Some(format!("for {name}, whichwins knows no way to {what}"));
        let has_setup = |part: &String| client.setup.iter().any(|setup| setup.name.as_ref() == Some(part));
        if self.support().is_none() && (self.is_portable() || self.members.is_empty()) {
            Some(place::lacks(client, mechanism))
        } else if let Some(reason) = scenario.requires.iter().find_map(|name| self.left_out.get(name)) {
            Some(reason.clone())
        } else if let Some(reason) = self.missing_rule() {
            Some(reason.clone())
        } else if self.members.is_empty() {
            scenario.candidates.keys().find_map(|name| self.left_out.get(name).cloned())
        } else if scenario.mode == Mode::List && self.listing().is_none() {
            let noun = mechanism.traits().noun;
            unable(&if scenario.get.is_some() {
                format!("look up a single {noun}")
            } else {
                format!("list its {noun}s")
            })
        } else if scenario.mode == Mode::Interactive && client.terminal.is_none() {
            unable("drive its terminal interface")
        } else if self.invokes() && self.support().is_none_or(|support| support.invoke.is_none()) {
            unable(&format!("invoke its {mechanism}"))
        } else if scenario.config_dir.is_some() && client.config_dir.is_none() {
            unable("move its config folder")
        } else if self.script(&Tree::default()).turns.iter().any(|turn| turn.calls.is_empty() && turn.server.is_none())
        {
            unable("take these steps")
        } else if let Some(part) = scenario.lift.iter().find(|part| !has_setup(part)) {
            unable(&format!("lift a set-up called `{part}`"))
        } else {
            self.inapplicable.clone()
        }
    }

    /// Why a rule or switch under test was left out, if no other candidate of its kind remains. The steps would
    /// still have a result, and that result would pass for the effect of the missing rule.
    fn missing_rule(&self) -> Option<&String> {
        let kind = |written: &Source| {
            let source = written.for_client(&self.client.id).unwrap_or(written);
            let mechanism = source.mechanism.unwrap_or(self.scenario.mechanism);
            let kind = source.scope.map(|_| source.kind.unwrap_or(mechanism.traits().kinds[0]));
            let is_rule = mechanism.is_judged_by_steps() || matches!(kind, Some(Kind::Allow | Kind::Block | Kind::Off));
            is_rule.then_some((mechanism, kind))
        };
        let candidates = &self.scenario.candidates;
        let remaining: Vec<_> = self.members.iter().map(|member| kind(&candidates[member.name])).collect();
        // What a raw rule asks for is not known, so no other candidate stands in for it.
        let is_missing =
            |source: &Source| kind(source).is_some_and(|rule| rule.1.is_none() || !remaining.contains(&Some(rule)));
        let missing = candidates.iter().filter(|(_, source)| is_missing(source));
        missing.filter_map(|(name, _)| self.left_out.get(name)).next()
    }

    fn find_tags(&self) -> BTreeSet<String> {
        let scenario = self.scenario;
        let sources = || self.given.iter().chain(&self.members).map(|member| member.source);
        let mut files = scenario.files.keys().chain(sources().flat_map(|source| source.files.keys()));
        let flags = [
            ("account", files.any(|path| path.as_str().starts_with(sandbox_paths::ACCOUNT_FILES))),
            ("trusted", scenario.trusted),
            ("portable", self.is_portable()),
            ("invoke", self.invokes()),
            ("steps", !scenario.steps.is_empty()),
            ("run", scenario.steps.iter().any(|step| matches!(step, Step::Run(_)))),
            ("edit", scenario.steps.iter().any(|step| matches!(step, Step::Edit(_)))),
            ("fetch", scenario.steps.iter().any(|step| matches!(step, Step::Fetch(_)))),
            ("call", scenario.steps.iter().any(|step| matches!(step, Step::Call(_)))),
            ("compact", scenario.steps.iter().any(|step| matches!(step, Step::Compact(_)))),
            ("approvals", sources().any(|source| source.approval.is_some())),
        ];
        let args = scenario.args.iter().chain(sources().flat_map(|source| &source.args));
        let words = [scenario.mechanism.to_string(), scenario.mode.to_string()];
        (flags.into_iter().filter(|(_, set)| *set).map(|(tag, _)| tag.to_owned()))
            .chain(words)
            .chain(sources().filter_map(|source| source.scope).map(|scope| format!("scope:{scope}")))
            .chain(sources().filter_map(|source| source.mechanism).map(|other| format!("with:{other}")))
            .chain(args.filter_map(|arg| arg.split('=').next()).map(|flag| format!("arg:{flag}")))
            .collect()
    }

    /// Where the user's files go when a portable scenario moves the config folder.
    fn find_moves(&self) -> Vec<(TreePath, TreePath)> {
        let moved = || {
            let config = self.client.config_dir.as_ref().filter(|_| self.is_portable())?;
            let value = self.background().ok()?.env.into_iter().rfind(|(name, _)| *name == config.variable)?.1;
            let folder = sandbox_paths::from_root_words(&value);
            let to = |(from, to): (&TreePath, &String)| {
                Some((from.clone(), TreePath::parse(&format!("{folder}/{to}")).ok()?))
            };
            config.moves.iter().map(to).collect::<Option<Vec<_>>>()
        };
        moved().unwrap_or_default()
    }

    /// Points at the file that an error of the layout names.
    fn blame(&self, error: &anyhow::Error) -> anyhow::Error {
        let cause = format!("for {}, {error:#}", self.client.id);
        let path = cause.split('`').nth(1).unwrap_or_default();
        let writes = |source: &Source| source.files.keys().any(|file| file.as_str() == path);
        let keys = match self.members.iter().rfind(|member| writes(member.source)) {
            Some(member) => vec!["candidates", member.name, "files", path],
            None if writes(&self.scenario.background()) => vec!["files", path],
            None => vec!["candidates"],
        };
        let help = if cause.contains("several writers") {
            "give the file one writer; `baseline = false` leaves out the client's own baseline files"
        } else {
            "give each path one use"
        };
        self.scenario.input.error(&Fault::new(&keys, &cause, help))
    }

    pub fn is_portable(&self) -> bool {
        self.members.iter().any(|member| member.placed.is_some())
    }

    pub fn support(&self) -> Option<&'a Support> {
        self.client.mechanisms.get(&self.scenario.mechanism)
    }

    /// The listing command, in list mode.
    pub fn listing(&self) -> Option<&'a Listing> {
        let support = self.support()?;
        let listing = if self.scenario.get.is_some() { &support.get } else { &support.list };
        listing.as_ref().filter(|_| self.scenario.mode == Mode::List)
    }

    pub fn all(&self) -> Subset {
        (0..self.members.len()).collect()
    }

    /// The parts of the client's set-up that this scenario gets.
    pub fn setup(&self, version: &Version) -> impl Iterator<Item = &'a Setup> {
        let suits = move |setup: &&Setup| setup.versions.as_ref().is_none_or(|versions| versions.matches(version));
        let is_kept = |setup: &&Setup| setup.name.as_ref().is_none_or(|name| !self.scenario.lift.contains(name));
        self.client.setup.iter().filter(|setup| setup.when.holds(&self.tags)).filter(suits).filter(is_kept)
    }

    fn background(&self) -> Result<Patch> {
        let mut patch = Patch::of_source(&self.scenario.background(), &scenario_vars(None))?;
        if let (Some(folder), Some(config)) = (&self.scenario.config_dir, &self.client.config_dir) {
            patch.env.push((config.variable.clone(), folder.absolute()));
        }
        Ok(patch)
    }

    /// What is there whichever candidates are: the set-up, the background and the given sources.
    pub fn common_patches(&self, version: &Version) -> Result<Vec<Patch>> {
        let background = self.background()?;
        let (vars, mut patches) = (client_vars(self.scenario), Vec::new());
        for setup in self.setup(version) {
            let mut patch = Patch::of_extras(&setup.add, &vars)?.moved(&self.moves);
            if !self.scenario.baseline {
                let written = |path: &TreePath| {
                    self.scenario.files.contains_key(path)
                        || self.members.iter().any(|member| member.source.files.contains_key(path))
                };
                patch.files.retain(|(path, _)| setup.essential && !written(path));
            }
            patches.push(patch);
        }
        patches.push(background);
        for given in &self.given {
            patches.extend(self.patches(given, None, "")?);
        }
        Ok(patches)
    }

    /// What one member adds, with `suffix` after the name of a portable definition.
    pub fn patches(&self, member: &Member, marker: Option<Marker>, suffix: &str) -> Result<Vec<Patch>> {
        let mut patches = Vec::new();
        if let Some(placed) = member.placed {
            let moves = if member.source.unmoved { &[][..] } else { &self.moves };
            let placed = placed.patches(self.scenario, marker, &format!("{}{suffix}", placed.name()))?;
            patches.extend(placed.into_iter().map(|patch| patch.moved(moves)));
        }
        patches.push(Patch::of_source(member.source, &scenario_vars(marker))?);
        Ok(patches)
    }

    /// A text of the full layout, with each marker as its candidate's `<name>`.
    pub fn with_names(&self, text: &str) -> String {
        Marker::replace(text, |marker| {
            self.members.get(marker.position).map_or(marker.to_string(), |member| format!("<{}>", member.name))
        })
    }

    pub fn layout(&self, subset: &Subset, version: &Version) -> Result<Layout> {
        let (common, mut later) = (self.common_patches(version)?, Vec::new());
        for (position, &index) in subset.iter().enumerate().skip(1) {
            later.extend(self.patches(&self.members[index], Some(Marker::new(0, position)), "")?);
        }
        let first = subset.first().into_iter().flat_map(|&index| &self.members[index].own);
        let mut layout = self.assemble(common.iter().chain(first).chain(&later))?;
        layout.script.report.take_if(|_| subset.len() < self.members.len());
        Ok(layout)
    }

    /// The launch that has these patches, in this order.
    pub fn assemble<'p>(&self, patches: impl IntoIterator<Item = &'p Patch>) -> Result<Layout> {
        let (wanted, mut patches) = (patches.into_iter().filter(|patch| !patch.is_empty()), Vec::new());
        for patch in wanted {
            if !(patch.once && patches.contains(&patch)) {
                patches.push(patch);
            }
        }
        let tree = Tree::build(&patches, &self.scenario.cwd, self.scenario.git)?;
        let extra: Vec<String> = patches.iter().flat_map(|patch| patch.args.clone()).collect();
        Ok(Layout {
            script: Script { report: self.report_command(&extra), ..self.script(&tree) },
            tree,
            cwd: self.scenario.cwd.clone(),
            env: patches.iter().flat_map(|patch| patch.env.clone()).collect(),
            path: Vec::new(),
            before: patches.iter().flat_map(|patch| patch.before.clone()).collect(),
            args: self.command_line(extra),
        })
    }
}
