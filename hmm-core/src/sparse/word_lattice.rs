//! Lattices of words, and their best paths.

use primitives::{Buckets, StateId};
use std::cmp::Ordering;
use std::collections::{BinaryHeap, HashSet};

/// The frames for which a path stays in one emitting state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Visit {
    /// The graph's state.
    pub state: StateId,
    /// At least one.
    pub frames: u32,
}

/// A word and a stretch of a path. A graph may put a word's label anywhere, so the two need not coincide.
#[derive(Clone, Debug, PartialEq)]
pub struct WordArc {
    /// The lattice's state that it leaves,
    pub from: u32,
    /// and the later one that it enters.
    pub to: u32,
    /// A label of the graph; 0 on an arc that ends a search.
    pub word: u32,
    /// The sum of the graph's log-weights along the stretch.
    pub log_weight: f64,
    /// The sum of its frames' log-likelihoods, as the search was given them.
    pub log_likelihood: f64,
    /// The states of those frames.
    pub visits: Vec<Visit>,
    /// The state of the frame after them, if the search had one.
    pub next: Option<StateId>,
}

/// A sequence of words, with the sums over its best path.
#[derive(Clone, Debug, PartialEq)]
pub struct Sentence {
    /// Labels of the graph.
    pub words: Vec<u32>,
    /// See [`WordArc::log_weight`].
    pub log_weight: f64,
    /// See [`WordArc::log_likelihood`].
    pub log_likelihood: f64,
}

/// Sequences of words, as the paths from state 0 to the end. The default has only the empty sequence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WordLattice {
    pub(super) arcs: Vec<WordArc>,
    pub(super) end: u32,
}

/// A path that follows another up to some state, leaves it there, and then takes the best way to the end.
struct Detour {
    /// How much it is behind the best path.
    behind: f64,
    /// The other path, among those that have been taken.
    parent: usize,
    /// Which of that path's detours this is, the best first.
    rank: usize,
}

impl Ord for Detour {
    fn cmp(&self, other: &Self) -> Ordering {
        other.behind.total_cmp(&self.behind).then(other.parent.cmp(&self.parent))
    }
}

impl PartialOrd for Detour {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Detour {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Detour {}

/// A path that has been taken.
struct Taken {
    behind: f64,
    /// Its arcs that are not the best from their states, in order.
    sidetracks: Vec<u32>,
}

/// The best way from each state to the end, and what every other arc loses to it (Eppstein, 1998).
struct Ranking<'a> {
    lattice: &'a WordLattice,
    /// By state.
    best_arc: Vec<u32>,
    /// By state, the others.
    sidetracks: Buckets<u32>,
    /// By arc.
    losses: Vec<f64>,
}

impl<'a> Ranking<'a> {
    fn new(lattice: &'a WordLattice) -> Self {
        let end = lattice.end as usize;
        let mut onward = vec![f64::NEG_INFINITY; end + 1];
        onward[end] = 0.0;
        let mut best_arc = vec![0; end];
        let through = |arc: &WordArc, onward: &[f64]| arc.log_weight + arc.log_likelihood + onward[arc.to as usize];
        for (index, arc) in lattice.arcs.iter().enumerate().rev() {
            if through(arc, &onward) >= onward[arc.from as usize] {
                onward[arc.from as usize] = through(arc, &onward);
                best_arc[arc.from as usize] = index as u32;
            }
        }
        let losses = lattice.arcs.iter().map(|arc| onward[arc.from as usize] - through(arc, &onward)).collect();
        let by_state = lattice.arcs.iter().map(|arc| arc.from).zip(0u32..);
        let sidetracks = Buckets::new(end, by_state.filter(|&(from, arc)| best_arc[from as usize] != arc));
        Self { lattice, best_arc, sidetracks, losses }
    }

    /// The path from `state` that takes the best arc wherever none of `sidetracks` is due.
    fn arcs(&self, mut state: u32, sidetracks: &[u32]) -> impl Iterator<Item = &'a WordArc> {
        let arcs = &self.lattice.arcs;
        let mut sidetracks = sidetracks.iter().peekable();
        std::iter::from_fn(move || {
            let best = self.best_arc.get(state as usize)?;
            let arc = &arcs[*sidetracks.next_if(|&&arc| arcs[arc as usize].from == state).unwrap_or(best) as usize];
            state = arc.to;
            Some(arc)
        })
    }

    /// Of the arcs that leave `path` after its last sidetrack, that which has `rank` others before it.
    fn sidetrack(&self, path: &Taken, rank: usize) -> Option<u32> {
        let start = path.sidetracks.last().map_or(0, |&last| self.lattice.arcs[last as usize].to);
        let others = self.arcs(start, &[]).flat_map(|arc| self.sidetracks.get(arc.from as usize));
        let mut others: Vec<_> = others.copied().collect();
        let by_loss = |a: &u32, b: &u32| self.losses[*a as usize].total_cmp(&self.losses[*b as usize]).then(a.cmp(b));
        (rank < others.len()).then(|| *others.select_nth_unstable_by(rank, by_loss).1)
    }

    fn detour(&self, taken: &[Taken], parent: usize, rank: usize) -> Option<Detour> {
        let arc = self.sidetrack(&taken[parent], rank)?;
        Some(Detour { behind: taken[parent].behind + self.losses[arc as usize], parent, rank })
    }

    fn sentence(&self, path: &Taken) -> Sentence {
        let mut sentence = Sentence { words: Vec::new(), log_weight: 0.0, log_likelihood: 0.0 };
        for arc in self.arcs(0, &path.sidetracks) {
            sentence.words.extend(Some(arc.word).filter(|&word| word != 0));
            sentence.log_weight += arc.log_weight;
            sentence.log_likelihood += arc.log_likelihood;
        }
        sentence
    }
}

impl WordLattice {
    /// Its arcs, in the order of the states that they leave.
    pub fn arcs(&self) -> &[WordArc] {
        &self.arcs
    }

    /// The last state, at which every path ends.
    pub fn end(&self) -> u32 {
        self.end
    }

    /// Lets each of its sequences go on with each of `later`'s.
    pub fn append(&mut self, later: Self) {
        let first = self.end;
        self.arcs.extend(later.arcs.into_iter().map(|arc| WordArc {
            from: first + arc.from,
            to: first + arc.to,
            ..arc
        }));
        self.end += later.end;
    }

    /// Its distinct sequences of words, the best first. Each takes time in proportion to its length.
    pub fn sentences(&self) -> impl Iterator<Item = Sentence> {
        let ranking = Ranking::new(self);
        let mut taken = Vec::<Taken>::new();
        let mut detours = BinaryHeap::<Detour>::new();
        let paths = std::iter::from_fn(move || {
            let mut path = Taken { behind: 0.0, sidetracks: Vec::new() };
            if !taken.is_empty() {
                let Detour { behind, parent, rank } = detours.pop()?;
                path = Taken { behind, sidetracks: taken[parent].sidetracks.clone() };
                path.sidetracks.extend(ranking.sidetrack(&taken[parent], rank));
                detours.extend(ranking.detour(&taken, parent, rank + 1));
            }
            let sentence = ranking.sentence(&path);
            taken.push(path);
            detours.extend(ranking.detour(&taken, taken.len() - 1, 0));
            Some(sentence)
        });
        // Where two lattices were joined, a word may belong to either.
        let mut seen = HashSet::new();
        paths.filter(move |sentence| seen.insert(sentence.words.clone()))
    }
}
