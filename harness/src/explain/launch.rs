//! The layout of an experiment: the copy, its edits, and the client's own set-up. Pure.

use std::collections::BTreeMap;

use anyhow::Result;
use semver::Version;

use super::action::{self, Action, STUBS};
use super::copy::{Edit, PartKind, Spot, Standing};
use super::experiment::{Experiment, Purpose};
use super::subject::{Subject, is_inside};
use crate::base::input::Input;
use crate::base::sandbox_paths::{TreePath, from_root_words, resolve};
use crate::layout::{Content, Layout, Plan};
use crate::spec::Mechanism;
use crate::spec::client::Call;
use crate::spec::scenario::{Mode, Scenario, Source};

/// The set-up that approves every hook. The user's own approvals count in its place.
const HOOK_TRUST: &str = "hook-trust";

pattern! {
    /// The settings that could change the screens that we know.
    INTERFACE = r"(?i)^(tui|ui|keybinds|viewMode|verbose|banner|screenReader)(\.|$)|theme$|(vim|editor)_?mode$";
}

impl Subject<'_> {
    /// A scenario with the experiment's mode and steps, and none of its config. Its one candidate is never laid out.
    pub fn scenario(&self, experiment: &Experiment) -> Scenario {
        let frame = &experiment.frame;
        let (mechanism, mode) = match &frame.purpose {
            Purpose::Definitions | Purpose::Below => (Mechanism::Mcp, Mode::Headless),
            Purpose::Settings => (Mechanism::Settings, Mode::Headless),
            Purpose::Rules => (Mechanism::Permissions, Mode::Headless),
            Purpose::Hooks => (Mechanism::Hooks, Mode::Headless),
            Purpose::Terminal => (Mechanism::Mcp, Mode::Interactive),
            Purpose::RulesInTerminal => (Mechanism::Permissions, Mode::Interactive),
            Purpose::Invoke(mechanism, _) => (*mechanism, Mode::Headless),
        };
        let servers = self.parts().filter(|(_, part)| part.mechanism == Mechanism::Mcp).map(|(_, part)| &part.name[..]);
        let servers = Vec::from_iter(servers).join(" ");
        let mut candidate = Source { env: [("SERVERS".into(), servers.clone())].into(), ..Source::default() };
        if let (Purpose::Invoke(_, name), Some(support)) = (&frame.purpose, self.client.mechanisms.get(&mechanism)) {
            candidate = Source { scope: Some(support.places[0].scope), name: Some(name.clone()), ..Source::default() };
        }
        let held_back = self.client.explain.experiments.held_back.as_ref().filter(|_| frame.purpose == Purpose::Rules);
        let has_hook_trust = self.client.setup.iter().any(|setup| setup.name.as_deref() == Some(HOOK_TRUST));
        Scenario {
            mode,
            git: false,
            cwd: frame.cwd.clone(),
            trusted_folder: self.root.clone(),
            args: frame
                .args
                .iter()
                .chain(held_back.into_iter().flat_map(|held_back| &held_back.args))
                .cloned()
                .collect(),
            invoke: candidate.scope.is_some(),
            client_report: frame.purpose == Purpose::Settings,
            steps: experiment.actions.iter().map(Action::step).collect(),
            lift: Vec::from_iter(has_hook_trust.then(|| HOOK_TRUST.to_owned())),
            input: Input::new("explain", &servers),
            ..Scenario::new("explain", mechanism, [("config".to_owned(), candidate)].into())
        }
    }

    /// What a launch for this purpose can do without. An edit of such a file then costs no new launch.
    fn left_out(&self, purpose: &Purpose) -> Vec<Edit> {
        let is_left_out = |id: usize| {
            let part = &self.config.parts[id];
            match (purpose, &part.kind) {
                (Purpose::Definitions | Purpose::Below | Purpose::Invoke(..), _) => false,
                (Purpose::Terminal | Purpose::RulesInTerminal, PartKind::Setting) if INTERFACE.is_match(&part.name) => {
                    true
                }
                (Purpose::Rules | Purpose::RulesInTerminal, PartKind::Setting) => self.is_judged_mode(id),
                // A client may ask whether the user wants another mode.
                (Purpose::Terminal, _) => self.is_mode(id),
                (Purpose::Hooks, PartKind::Rule { .. }) => true,
                (Purpose::Hooks, PartKind::Setting) => self.is_mode(id),
                (_, PartKind::Text { .. }) => part.spot.keys.is_empty() && part.mechanism != Mechanism::Agents,
                _ => false,
            }
        };
        // A skill can bring hooks of its own, and a rule can name a skill.
        let is_needed = |spot: &Spot, name: &str| {
            let mut others = self.config.parts.iter().filter(|other| other.spot != *spot);
            spot.keys.is_empty()
                && others.any(|other| match &other.kind {
                    PartKind::Rule { pattern: Some(pattern), .. } if pattern.starts_with(name) => true,
                    _ => other.spot.file == spot.file,
                })
        };
        let parts = self.parts().filter(|(id, part)| is_left_out(*id) && !is_needed(&part.spot, &part.name));
        parts.map(|(_, part)| Edit::Remove(part.spot.clone())).collect()
    }

    /// `scenario` is the experiment's own.
    pub fn lay_out<'s>(
        &'s self,
        experiment: &Experiment,
        scenario: &'s Scenario,
        version: &Version,
    ) -> Result<(Plan<'s>, Layout)> {
        let Experiment { frame, actions, .. } = experiment;
        let mut plan = Plan::at(scenario, self.client, version)?;
        // The set-up that makes a portable rule visible is needed for the user's rules too.
        plan.tags.extend(scenario.mechanism.is_judged_by_steps().then(|| "portable".to_owned()));
        let has_plugins = self.config.files.iter().any(|file| matches!(file.standing, Standing::Plugin(_)));
        plan.tags.extend(has_plugins.then(|| "scope:plugin".to_owned()));
        let mut untrusted = plan.tags.clone();
        untrusted.remove("trusted");

        let mut edits = [&frame.repairs[..], &experiment.edits, &self.left_out(&frame.purpose)].concat();
        let mut patches = plan.common_patches(version)?;
        for (setup, patch) in plan.setup(version).zip(&mut patches) {
            let files = std::mem::take(&mut patch.files).into_iter();
            edits.extend(
                files
                    .filter(|_| frame.trusted || setup.when.holds(&untrusted))
                    .map(|(path, content)| Edit::Merge(path, content)),
            );
        }
        // The set-up's variables come last, so that the client reaches the stand-in.
        patches.insert(0, self.config.patch(&edits)?);
        let known = BTreeMap::from_iter(patches[0].links.clone());
        patches[0]
            .links
            .extend(frame.links.iter().filter(|(link, _)| resolve(link, &known, true).as_ref() == Some(link)).cloned());
        let tree = plan.assemble(&patches)?.tree;
        for (path, text) in action::files(actions, &frame.cwd) {
            let Ok(path) = TreePath::parse(&from_root_words(&path)) else { continue };
            let is_free = |real: TreePath| {
                !real.ancestors().any(|above| tree.files.contains_key(&above))
                    && !tree.files.keys().chain(&tree.folders).any(|other| is_inside(other, &real))
            };
            if resolve(&path, &tree.links, true).is_some_and(is_free) {
                patches[0].files.push((path, Content::Text(text)));
            }
        }
        let mut layout = plan.assemble(&patches)?;
        layout.path.push(STUBS.into());
        for (turn, action) in layout.script.turns.iter_mut().zip(actions) {
            if let Action::Tool { name, input, .. } = action {
                (turn.calls, turn.paths) = (vec![Call { tool: name.clone(), input: input.clone() }], Vec::new());
            }
        }
        Ok((plan, layout))
    }
}
