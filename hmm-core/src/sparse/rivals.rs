//! The paths that lost where two met in one state. They are all that a lattice has more than the back-pointers.
//!
//! The search only lists them, under their state. Few turn out to lead anywhere, so it is left to a sweep back in time
//! to find the entries of the history that those few run into.

use super::path::{Link, Token};
use super::{ArcId, Graph};
use primitives::StateId;

/// Where a step in time starts. Its entries are those of the non-emitting states before a frame, and then those of the
/// states that emit it, so no two have the same state.
#[derive(Clone, Copy, Debug)]
struct StepStart {
    entry: usize,
    rival: usize,
}

/// A rival that is within the width.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kept {
    /// Among all the rivals.
    index: usize,
    pub link: Link,
    /// The entry of the path that it lost to,
    pub to: u32,
    /// and by how much.
    pub behind: f32,
}

#[derive(Debug, Default)]
pub(super) struct Rivals {
    rivals: Vec<Token>,
    steps: Vec<StepStart>,
    width: f32,
}

/// One step's live entries by state, in a hash table. Steps come last first, so a later step's entry is an empty slot.
struct LiveEntries {
    slots: Vec<(StateId, u32)>,
    /// Where the present step's entries end.
    end: u32,
}

impl LiveEntries {
    fn new(most: usize) -> Self {
        Self { slots: vec![(Graph::START, u32::MAX); (2 * most + 1).next_power_of_two()], end: 0 }
    }

    /// The slot that has `state`, or else the one where it belongs.
    #[inline(always)]
    fn slot(&self, state: StateId) -> usize {
        let mask = self.slots.len() - 1;
        let mut at = (u64::from(state.0).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize & mask;
        while self.slots[at].1 < self.end && self.slots[at].0 != state {
            at = (at + 1) & mask;
        }
        at
    }

    fn insert(&mut self, state: StateId, entry: usize) {
        let at = self.slot(state);
        self.slots[at] = (state, entry as u32);
    }

    #[inline(always)]
    fn get(&self, state: StateId) -> Option<u32> {
        Some(self.slots[self.slot(state)].1).filter(|&entry| entry < self.end)
    }
}

impl Rivals {
    pub fn clear(&mut self, width: f32) {
        self.rivals.clear();
        self.steps.clear();
        self.width = width;
    }

    pub fn len(&self) -> usize {
        self.rivals.len()
    }

    pub fn width(&self) -> f32 {
        self.width
    }

    /// Makes the width less, unless it is nothing already.
    pub fn narrow(&mut self) -> bool {
        let can_narrow = self.width > 0.0;
        self.width = super::lattice::narrower(self.width);
        can_narrow
    }

    pub fn start_step(&mut self, first_entry: usize) {
        self.steps.push(StepStart { entry: first_entry, rival: self.rivals.len() });
    }

    #[inline(always)]
    pub fn extend(&mut self, rivals: impl IntoIterator<Item = Token>) {
        self.rivals.extend(rivals);
    }

    fn first_undecided(&self) -> usize {
        self.steps.last().map_or(0, |newest| newest.rival)
    }

    /// The entries that the newest step's rivals come from. While a search goes on, their winners have no entries yet.
    pub fn undecided(&self) -> impl Iterator<Item = u32> {
        self.rivals[self.first_undecided()..].iter().map(|rival| rival.link.before)
    }

    /// Finds the rivals whose best paths are within the width, last first, and lowers the `slack` of the entries that
    /// they lead back to. The newest step counts only if the search `is_finished`.
    pub fn sweep(
        &self,
        links: &[(Link, f32)],
        slack: &mut [f32],
        graph: &Graph,
        offsets: &[f32],
        is_finished: bool,
    ) -> Vec<Kept> {
        let end = is_finished.then_some(StepStart { entry: links.len(), rival: self.rivals.len() });
        let starts: Vec<_> = self.steps.iter().copied().chain(end).collect();
        let mut live = LiveEntries::new(starts.windows(2).map(|step| step[1].entry - step[0].entry).max().unwrap_or(0));
        let arc_into = |entry: usize| graph.arc(ArcId(links[entry].0.arc));
        let mut kept = Vec::new();
        for (frame, step) in starts.windows(2).enumerate().rev() {
            let entries = step[0].entry..step[1].entry;
            live.end = entries.end as u32;
            for (entry, _) in entries.clone().zip(&slack[entries.clone()]).filter(|(_, slack)| slack.is_finite()) {
                live.insert(arc_into(entry).to, entry);
            }
            // All that leaves a state is listed after all that enters it, so a winner's slack is final by now.
            for index in (step[0].rival..step[1].rival).rev() {
                let Token { state, link, score } = self.rivals[index];
                let Some(to) = live.get(state) else { continue };
                let offset = if arc_into(to as usize).pdf().is_some() { offsets[frame] } else { 0.0 };
                let behind = (links[to as usize].1 - (score - offset)).max(0.0);
                let own_slack = slack[to as usize] + behind;
                if own_slack >= self.width {
                    continue;
                }
                kept.push(Kept { index, link, to, behind });
                let mut at = link.before as usize;
                while own_slack < slack[at] {
                    if at >= entries.start {
                        live.insert(arc_into(at).to, at);
                    }
                    slack[at] = own_slack;
                    at = links[at].0.before as usize;
                }
            }
        }
        kept
    }

    /// Drops all but the rivals that a sweep has `kept` and the undecided ones, after the entries have `moved`.
    pub fn keep(&mut self, kept: &[Kept], moved: &[u32]) {
        let indices: Vec<_> = kept.iter().rev().map(|it| it.index).chain(self.first_undecided()..self.len()).collect();
        for (new, &old) in indices.iter().enumerate() {
            self.rivals[new] = self.rivals[old];
            self.rivals[new].link.before = moved[self.rivals[new].link.before as usize];
        }
        self.rivals.truncate(indices.len());
        for step in &mut self.steps {
            step.entry = moved[step.entry] as usize;
            step.rival = indices.partition_point(|&index| index < step.rival);
        }
    }
}
