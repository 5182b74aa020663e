//! One thing to try on the copy, and which such experiments can share a launch. Pure.

use std::sync::Arc;

use super::action::Action;
use super::copy::{Edit, Spot};
use super::seen::Seen;
use crate::base::sandbox_paths::TreePath;
use crate::spec::Mechanism;
use crate::spec::answer::StepResult;

/// More steps than this are split over launches, which can run side by side.
const MAX_STEPS: usize = 50;

/// What a launch is for. It chooses the client's set-up, and the files that can be left out.
#[derive(Debug, Clone, PartialEq)]
pub enum Purpose {
    /// Servers, texts and programs, as the client starts.
    Definitions,
    /// Instruction files that load when a file beside them is read.
    Below,
    /// The client's own report, and the model that it asks for.
    Settings,
    Rules,
    /// Every tool is used and approved, so that hooks have their events.
    Hooks,
    /// The start of the terminal interface.
    Terminal,
    /// Steps in the terminal interface, for a client whose headless run reports a question as a refusal.
    RulesInTerminal,
    Invoke(Mechanism, String),
}

/// What all the experiments of one launch have in common.
#[derive(Debug, Clone, PartialEq)]
pub struct Frame {
    pub purpose: Purpose,
    /// The repository is trusted, whatever the user's files say.
    pub trusted: bool,
    /// The edits that end the client's complaints.
    pub repairs: Arc<Vec<Edit>>,
    pub cwd: TreePath,
    pub args: Vec<String>,
    /// The user's links that lead from the paths of the actions.
    pub links: Vec<(TreePath, TreePath)>,
}

impl Frame {
    pub fn experiment(&self, purpose: Purpose, actions: Vec<Action>) -> Experiment {
        Experiment { frame: Self { purpose, ..self.clone() }, edits: Vec::new(), watched: Vec::new(), actions }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Experiment {
    pub frame: Frame,
    pub edits: Vec<Edit>,
    /// What its outcome may depend on. No other experiment's edit may touch these.
    pub watched: Vec<Spot>,
    pub actions: Vec<Action>,
}

#[derive(Debug, Clone)]
pub struct Outcome {
    pub seen: Arc<Seen>,
    /// One for each of the experiment's actions. `None` if the result is not known.
    pub steps: Vec<Option<StepResult>>,
}

impl Spot {
    /// Whether `other` is this spot or lies inside it.
    pub fn holds(&self, other: &Self) -> bool {
        self.file == other.file && other.keys.starts_with(&self.keys)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.holds(other) || other.holds(self)
    }

    pub fn child(&self, key: &str) -> Self {
        Self { file: self.file, keys: [&self.keys[..], &[key.to_owned()]].concat() }
    }

    /// The spot that has the first `depth` of its keys. At depth 0 that is the whole file.
    pub fn above(&self, depth: usize) -> Self {
        Self { file: self.file, keys: self.keys.iter().take(depth).cloned().collect() }
    }
}

impl Edit {
    pub fn touches(&self, watched: &Spot) -> bool {
        match self {
            Self::Remove(spot) | Self::Set(spot, _) | Self::Rename(spot, _) => spot.overlaps(watched),
            Self::Move(file, _) | Self::Resave(file) => *file == watched.file,
            Self::Merge(..) => false,
        }
    }
}

impl Experiment {
    pub fn with(&self, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { edits: self.edits.iter().cloned().chain(edits).collect(), ..self.clone() }
    }

    pub fn watching(mut self, spots: impl IntoIterator<Item = Spot>) -> Self {
        self.watched.extend(spots);
        self
    }

    /// Whether one of these edits, which is not its own, could change its outcome.
    fn is_disturbed_by<'a>(&self, edits: impl IntoIterator<Item = &'a Edit>) -> bool {
        edits.into_iter().any(|edit| self.watched.iter().any(|spot| edit.touches(spot)) && !self.edits.contains(edit))
    }
}

/// Each launch, with the positions of the experiments that share it.
pub fn pack(experiments: &[Experiment]) -> Vec<(Experiment, Vec<usize>)> {
    let mut launches: Vec<(Experiment, Vec<usize>)> = Vec::new();
    for (index, new) in experiments.iter().enumerate() {
        let fits = |(launch, members): &(Experiment, Vec<usize>)| {
            let more = Vec::from_iter(new.actions.iter().filter(|action| !launch.actions.contains(action)));
            let new_edits = Vec::from_iter(new.edits.iter().filter(|edit| !launch.edits.contains(edit)));
            launch.frame == new.frame
                && (more.is_empty() || launch.actions.len() + more.len() <= MAX_STEPS)
                && !more.iter().any(|action| launch.actions.iter().any(|other| action.clashes_with(other)))
                && !new.is_disturbed_by(&launch.edits)
                && (new_edits.is_empty()
                    || !members.iter().any(|&member| experiments[member].is_disturbed_by(new_edits.iter().copied())))
        };
        let Some(position) = launches.iter().position(fits) else {
            launches.push((new.clone(), vec![index]));
            continue;
        };
        let (launch, members) = &mut launches[position];
        for edit in &new.edits {
            launch.edits.extend((!launch.edits.contains(edit)).then(|| edit.clone()));
        }
        for action in &new.actions {
            launch.actions.extend((!launch.actions.contains(action)).then(|| action.clone()));
        }
        members.push(index);
    }
    launches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn experiments_share_a_launch_unless_one_edits_what_the_other_watches() {
        let (repairs, cwd) = (Arc::default(), TreePath::repo());
        let frame = Frame { purpose: Purpose::Rules, trusted: true, repairs, cwd, args: Vec::new(), links: Vec::new() };
        let spot = |key: &str| Spot { file: 0, keys: vec![key.into()] };
        let without = |removed: &str, watched: &str| {
            let experiment = frame.experiment(Purpose::Rules, Vec::new()).watching(watched.split("").map(spot));
            experiment.with(removed.split_terminator(' ').map(|key| Edit::Remove(spot(key))))
        };
        let all = [without("", "ab"), without("", "cb"), without("a", "ab"), without("c", "cb"), without("b", "ab")];
        let members = Vec::from_iter(pack(&all).into_iter().map(|(_, members)| members));
        assert_eq!(members, [vec![0, 1], vec![2, 3], vec![4]]);
    }
}
