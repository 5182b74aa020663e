//! Several layouts in one launch, each under names of its own.
//!
//! One file can hide another whole, and one bad entry can take its neighbours down. So every place
//! gets a sentinel definition, and a layout's share is only believed if all of its sentinels show.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use regex::Regex;
use semver::Version;

use super::Cause;
use crate::facts::Reading;
use crate::judge::{Contest, Trial};
use crate::layout::{Layout, Member, Patch, Placed, Plan, Subset};
use crate::marker::{MAX_SLOTS, Marker};
use crate::scenario::{Fields, Kind, Mechanism, Mode, Source};
use crate::text;

/// Clients defer or cut long lists of tools and skills, so a launch stays well short of that.
const MAX_DEFINITIONS: usize = 40;
const _: () = assert!(MAX_DEFINITIONS < MAX_SLOTS);
const SENTINEL: &str = "sentinel";

static SUFFIX: LazyLock<Regex> = LazyLock::new(|| Regex::new("wwq([0-9]{2})").expect("a valid pattern"));

fn suffix(slot: usize) -> String {
    format!("wwq{slot:02}")
}

/// With whom a layout may share.
#[derive(Clone, Copy)]
pub(super) enum Company {
    /// Any that has the same flags, variables, trust and start folder.
    Any,
    /// Only those that also write to exactly the same places.
    SamePlaces,
}

/// A layout that can share a launch.
pub(super) struct Rider {
    /// Equal for those that can share with each other.
    group: String,
    /// Each place that it writes to, as a plain definition there.
    places: Vec<Source>,
}

/// Whether a member is a well-formed definition that is known by its name and its marker alone.
fn is_plain(member: &Member, mechanism: Mechanism) -> bool {
    let (source, Fields { command, args, url, text, extra, .. }) = (member.source, &member.source.fields);
    let usual_args = args.as_ref().is_none_or(|args| args[0] == "{{ marker }}" && !args.to_string().contains("--"));
    member.placed.is_some_and(|placed| placed.mechanism == mechanism && placed.kind != Kind::Off)
        && usual_args
        && source.omit.is_empty()
        && [command, url, text].iter().all(|field| field.is_none())
        && extra.is_none()
        && source.saved.is_none()
        && source.approval.is_none()
}

/// What in a layout rules sharing out. Nothing raw is ever renamed.
fn hindrance(plan: &Plan, trial: &Trial) -> Option<Cause> {
    let scenario = plan.scenario;
    let members = || trial.subset.iter().map(|&index| &plan.members[index]);
    let bare = scenario.given.is_empty()
        && scenario.files.is_empty()
        && scenario.args.is_empty()
        && scenario.env.keys().all(|name| name.starts_with("PROBE_"));
    let named = matches!(scenario.mechanism, Mechanism::Mcp | Mechanism::Skills | Mechanism::Agents);
    let passive = scenario.steps.is_empty() && scenario.prompt.is_none() && !scenario.invoke;
    [
        (Cause::Mode, scenario.mode != Mode::Headless),
        (Cause::Repeat, trial.run > 0 || Contest::of(plan, false).runs > 1),
        (Cause::Raw, !bare || members().any(|member| member.source.has_bytes())),
        (Cause::OneAnswer, !(named && passive)),
        (Cause::Quirk, !members().all(|member| is_plain(member, scenario.mechanism))),
        (Cause::NoCompany, !(1..MAX_DEFINITIONS).contains(&trial.subset.len())),
    ]
    .into_iter()
    .find_map(|(cause, holds)| holds.then_some(cause))
}

impl Rider {
    /// Fails with the cause if the layout must be launched alone.
    pub(super) fn new(plan: &Plan, trial: &Trial, version: &Version, company: Company) -> Result<Self, Cause> {
        hindrance(plan, trial).map_or(Ok(()), Err)?;
        let scenario = plan.scenario;
        let members = || trial.subset.iter().map(|&index| &plan.members[index]);
        let patches: Vec<Patch> = members().flat_map(|member| member.own.clone()).collect();
        // A definition that travels in a flag or a variable would change the flags themselves.
        let marked = |word: &String| !Marker::find(word).is_empty();
        if patches.iter().any(|patch| patch.args.iter().chain(patch.env.iter().map(|(_, value)| value)).any(marked)) {
            return Err(Cause::NoCompany);
        }
        let place = |member: &Member| {
            let Source { scope, dir, file, unmoved, .. } = member.source.clone();
            Source { scope, dir, file, unmoved, ..Source::default() }
        };
        let places: Vec<Source> = members().map(place).collect();
        let preparations: BTreeSet<String> = patches.iter().filter(|patch| patch.once).map(Patch::outline).collect();
        let written: BTreeSet<String> = match company {
            // A policy file tends to shut out all others, so it is not mixed in on the off chance.
            Company::Any => patches
                .iter()
                .flat_map(|patch| &patch.files)
                .filter(|file| file.0.root() == "etc")
                .map(|_| "etc".into())
                .collect(),
            Company::SamePlaces => places.iter().map(text::digest).collect(),
        };
        let setting = plan.layout(&Subset::new(), version).map_err(|_| Cause::NoCompany)?;
        let preparations: Vec<_> = preparations.into_iter().filter(|outline| !outline.is_empty()).collect();
        Ok(Self { group: text::digest(&(setting, scenario.mechanism, preparations, written)), places })
    }
}

/// The layouts of one launch. The one at index `i` has slot `i + 1`; the sentinels have slot 0.
pub(super) struct Batch<T> {
    pub(super) riders: Vec<(T, Rider)>,
    places: Vec<Source>,
}

pub(super) fn batches<T>(riders: Vec<(T, Rider)>) -> Vec<Batch<T>> {
    let mut groups: IndexMap<String, Vec<Batch<T>>> = IndexMap::new();
    for (item, rider) in riders {
        let batches = groups.entry(rider.group.clone()).or_default();
        let size = |batch: &Batch<T>| batch.riders.iter().map(|(_, rider)| rider.places.len()).sum::<usize>();
        if batches.last().is_none_or(|batch| size(batch) + rider.places.len() > MAX_DEFINITIONS) {
            batches.push(Batch { riders: Vec::new(), places: Vec::new() });
        }
        let batch = batches.last_mut().expect("one was just added");
        for place in &rider.places {
            if !batch.places.contains(place) {
                batch.places.push(place.clone());
            }
        }
        batch.riders.push((item, rider));
    }
    groups.into_values().flatten().collect()
}

impl<T> Batch<T> {
    /// `trials` are the riders' plans and subsets, in order.
    pub(super) fn layout(&self, trials: &[(&Plan, &Subset)], version: &Version) -> Result<Layout> {
        let lead = trials[0].0;
        let mut patches = lead.common_patches(version)?;
        for (slot, (plan, subset)) in (1..).zip(trials) {
            for (position, &index) in subset.iter().enumerate() {
                patches.extend(plan.patches(&plan.members[index], Some(Marker::new(slot, position)), &suffix(slot))?);
            }
        }
        // Last in their files, so that a client that stops at a bad entry or at a limit loses them too.
        for (position, source) in self.places.iter().enumerate() {
            let placed = Placed::find(lead.client, lead.scenario, source).map_err(anyhow::Error::msg)?;
            let sentinel = Member { name: SENTINEL, source, placed, needs: &[], own: Vec::new() };
            patches.extend(lead.patches(
                &sentinel,
                Some(Marker::new(0, position)),
                &format!("zz{SENTINEL}{position}"),
            )?);
        }
        let layout = lead.assemble(&patches)?;
        // A place with room for one definition would keep only its sentinel, and the rest would look ignored.
        let markers = |layout: &Layout| Marker::find(&serde_json::json!(layout).to_string());
        let kept = markers(&layout);
        for (slot, (plan, subset)) in (1..).zip(trials) {
            let alone = markers(&plan.layout(subset, version)?);
            ensure!(alone.into_iter().all(|marker| kept.contains(&Marker { slot, ..marker })), "a definition is lost");
        }
        Ok(layout)
    }

    /// What the rider at `index` would have shown alone, or `None` if this launch cannot tell.
    pub(super) fn share_of(&self, reading: &Reading, index: usize) -> Option<Reading> {
        let sentinel_shows = |place: &Source| {
            let position = self.places.iter().position(|known| known == place);
            reading.sent.iter().any(|(marker, _)| marker.slot == 0 && Some(marker.position) == position)
        };
        // A warning must name the definitions of one layout, or nobody can say whose it is.
        let owner = |warning: &String| {
            let slots: BTreeSet<&str> = SUFFIX.find_iter(warning).map(|found| found.as_str()).collect();
            slots.first().filter(|_| slots.len() == 1 && !warning.contains(SENTINEL)).map(ToString::to_string)
        };
        let owners: Vec<String> = reading.warnings.iter().map(owner).collect::<Option<_>>()?;
        let warned = owners.contains(&suffix(index + 1));
        let share = Reading { warnings: Vec::new(), ..reading.of_slot(index + 1) };
        // A server that started and was not offered may only have been slow in such a crowd.
        let mut started = share.records.iter().flat_map(|record| Marker::find(&record.to_json()));
        let on_time = started.all(|marker| share.sent.iter().any(|(sent, _)| *sent == marker));
        let whole = reading.halt.is_none() && self.riders[index].1.places.iter().all(sentinel_shows);
        (whole && on_time && !warned).then_some(share)
    }
}
