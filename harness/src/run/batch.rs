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

use super::rider::{MAX_DEFINITIONS, Rider};
use crate::facts::Reading;
use crate::layout::{Layout, Member, Placed, Plan, Subset};
use crate::marker::Marker;
use crate::scenario::Source;

const SENTINEL: &str = "sentinel";

static SUFFIX: LazyLock<Regex> = LazyLock::new(|| Regex::new("wwq([0-9]{2})").expect("a valid pattern"));

fn suffix(slot: usize) -> String {
    format!("wwq{slot:02}")
}

/// The layouts of one launch. The one at index `i` has slot `i + 1`; the sentinels have slot 0.
pub(super) struct Batch<T> {
    pub(super) riders: Vec<(T, Rider)>,
    places: Vec<Source>,
    names: BTreeSet<String>,
    definitions: usize,
}

/// Puts each rider in the first launch of its group that has room for it.
pub(super) fn batches<T>(riders: Vec<(T, Rider)>) -> Vec<Batch<T>> {
    let mut groups: IndexMap<String, Vec<Batch<T>>> = IndexMap::new();
    for (item, rider) in riders {
        let batches = groups.entry(rider.group.clone()).or_default();
        let index = batches.iter().position(|batch| batch.has_room_for(&rider)).unwrap_or_else(|| {
            batches.push(Batch { riders: Vec::new(), places: Vec::new(), names: BTreeSet::new(), definitions: 0 });
            batches.len() - 1
        });
        batches[index].add(item, rider);
    }
    groups.into_values().flatten().collect()
}

impl<T> Batch<T> {
    fn has_room_for(&self, rider: &Rider) -> bool {
        self.definitions + rider.places.len() <= MAX_DEFINITIONS && self.names.is_disjoint(&rider.names)
    }

    fn add(&mut self, item: T, rider: Rider) {
        for place in &rider.places {
            if !self.places.contains(place) {
                self.places.push(place.clone());
            }
        }
        self.names.extend(rider.names.iter().cloned());
        self.definitions += rider.places.len();
        self.riders.push((item, rider));
    }

    /// `trials` are the riders' plans and subsets, in order.
    pub(super) fn layout(&self, trials: &[(&Plan, &Subset)], version: &Version) -> Result<Layout> {
        let lead = trials[0].0;
        let mut patches = lead.common_patches(version)?;
        for ((slot, (plan, subset)), (_, rider)) in (1..).zip(trials).zip(&self.riders) {
            let suffix = if rider.names.is_empty() { suffix(slot) } else { String::new() };
            for (position, &index) in subset.iter().enumerate() {
                patches.extend(plan.patches(&plan.members[index], Some(Marker::new(slot, position)), &suffix)?);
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
        let shown: BTreeSet<Marker> = reading.offered().collect();
        let sentinel_shows = |place: &Source| {
            let position = self.places.iter().position(|known| known == place);
            position.is_some_and(|position| shown.contains(&Marker::new(0, position)))
        };
        // A warning must name the definitions of one layout, or nobody can say whose it is.
        let owner = |warning: &String| {
            let slots: BTreeSet<&str> = SUFFIX.find_iter(warning).map(|found| found.as_str()).collect();
            slots.first().filter(|_| slots.len() == 1 && !warning.contains(SENTINEL)).map(ToString::to_string)
        };
        let owners: Vec<String> = reading.warnings.iter().map(owner).collect::<Option<_>>()?;
        let warned = owners.contains(&suffix(index + 1));
        let share = Reading { warnings: Vec::new(), ..reading.of_slot(index + 1) };
        // Where nothing of a layout is left, a client may say or do what it does not in company.
        let own: BTreeSet<Marker> = share.offered().collect();
        // A server that started and was not offered may only have been slow in such a crowd.
        let mut started = share.records.iter().flat_map(|record| Marker::find(&record.to_json()));
        let on_time = started.all(|marker| own.contains(&marker));
        let whole = reading.halt.is_none() && self.riders[index].1.places.iter().all(sentinel_shows);
        (whole && !own.is_empty() && on_time && !warned).then_some(share)
    }
}
