//! Launches the simplest layout of each mechanism. If that shows nothing, no absence can be believed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::install::Install;
use super::launcher::Launcher;
use crate::judge::{Failure, Observation, Trial};
use crate::layout::positive_control::{self, Control};
use crate::layout::{Plan, Subset};
use crate::spec::answer::Facts;
use crate::spec::scenario::{Scenario, Step};

/// For each control: whether it shows, or why it cannot run.
pub(super) struct PositiveControls(BTreeMap<Control, Result<bool, Failure>>);

/// The controls that a plan rests on. A missing tool only counts as a refusal if such a tool is seen to be offered
/// at all: a shell under an allow rule, or the tool of a server in its simplest layout.
fn needed_by(plan: &Plan) -> Vec<Control> {
    let has_step = |is_wanted: fn(&Step) -> bool| !plan.members.is_empty() && plan.scenario.steps.iter().any(is_wanted);
    let needs_shell = plan.client.tools.withheld && has_step(|step| matches!(step, Step::Run(_)));
    let needs_server = has_step(|step| matches!(step, Step::Call(_)));
    let others = plan.client.mechanisms.keys().copied().filter(|&other| other != plan.scenario.mechanism);
    let others = others.filter(|other| needs_shell && other.is_judged_by_steps() || needs_server && other.is_server());
    Control::under(plan).into_iter().chain(others.map(Control::plain)).collect()
}

impl PositiveControls {
    /// Whether a control that the plan rests on showed nothing.
    pub(super) fn is_blind(&self, plan: &Plan) -> Result<bool, Failure> {
        let shown = needed_by(plan).into_iter().filter_map(|control| self.0.get(&control).cloned());
        Ok(shown.collect::<Result<Vec<bool>, _>>()?.contains(&false))
    }
}

pub(super) fn run(launcher: &mut Launcher, install: &Install, plans: &[Plan]) -> Result<PositiveControls> {
    let client = install.client;
    let controls: BTreeSet<Control> = plans.iter().flat_map(needed_by).collect();
    let scenarios: Vec<(Control, Scenario)> = controls
        .into_iter()
        .filter_map(|control| Some((control, control.scenario(client).or_else(|| positive_control::any(client))?)))
        .collect();
    let plans = scenarios.iter().map(|(_, scenario)| Plan::at(scenario, client, &install.version));
    let plans: Vec<Plan> = plans.collect::<Result<_>>()?;
    let asks: Vec<_> = plans.iter().flat_map(each_alone).collect();
    let mut observations = launcher.launch_all(&asks).into_iter();

    let mut found = BTreeMap::new();
    for ((control, scenario), plan) in scenarios.iter().zip(&plans) {
        let own: Vec<_> = observations.by_ref().take(plan.members.len()).collect();
        let shows = own.into_iter().collect::<Result<Vec<Observation>, _>>().and_then(|own| match own.as_slice() {
            // The simplest layout leaves the user nothing to answer, so a dialog means that our set-up has a gap.
            [Observation { facts: Facts { dialog: Some(name), .. }, .. }, ..] => {
                Err(Failure { cause: format!("the client stops at its `{name}` dialog"), last_words: String::new() })
            }
            [first, ..] if first.halted => check_health(launcher, install).map(|()| false),
            [allowed, denied] if scenario.mechanism.is_judged_by_steps() => {
                Ok(allowed.facts.steps != denied.facts.steps)
            }
            own => Ok(own.iter().any(|observation| !observation.shown.is_empty())),
        });
        let context =
            |failure: Failure| Failure { cause: format!("in the simplest layout, {}", failure.cause), ..failure };
        found.insert(*control, shows.map_err(context));
    }
    Ok(PositiveControls(found))
}

fn each_alone<'a>(plan: &'a Plan<'a>) -> Vec<(&'a Plan<'a>, Trial)> {
    plan.all().into_iter().map(|index| (plan, Trial::of(Subset::from([index])))).collect()
}

/// Tells a release that lacks one mechanism from a client that we cannot launch at all.
fn check_health(launcher: &mut Launcher, install: &Install) -> Result<(), Failure> {
    let failure = |last_words| Failure { cause: "the client exits before it reaches the stand-in".into(), last_words };
    let scenario = positive_control::any(install.client).ok_or_else(|| failure(String::new()))?;
    let plan = Plan::at(&scenario, install.client, &install.version).map_err(|error| failure(error.to_string()))?;
    let asks = each_alone(&plan);
    launcher.launch_all(&asks).into_iter().zip(&asks).try_for_each(|(observation, (plan, trial))| match observation? {
        Observation { halted: true, .. } => Err(failure(launcher.last_words(plan, trial))),
        _ => Ok(()),
    })
}
