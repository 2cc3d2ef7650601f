//! From a lattice of states to one of words, in which each sequence of words has one path: its best.
//!
//! This is the subset construction, with pruning (Povey and others, 2012). A state of the result stands for all the
//! nodes that some words lead to, each with the best way there. An arc takes over the steps that all those ways share,
//! so its weights are exactly those of its own frames, and two states are the same only if what is left of the ways is.

use super::lattice::{Lattice, Step, narrower};
use super::word_lattice::{Visit, WordArc, WordLattice};
use super::{ArcId, Graph};
use primitives::Buckets;
use std::collections::BTreeMap;

/// A rival is made to lose by at least this much, so that no rounding in a later program puts it before the best path.
const LEAST_DEFEAT: f32 = 1e-3;
/// The construction may follow so many times the steps that it has, before it starts again with a narrower lattice.
const MOST_WORK: usize = 400;
const NO_STEP: u32 = u32::MAX;

fn cost(step: &Step) -> f32 {
    if step.is_rival { step.behind.max(LEAST_DEFEAT) } else { 0.0 }
}

/// Where some words lead. Subsets are ordered so that each comes before those that follow from it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Subset {
    /// In order of their nodes.
    ways: Vec<Way>,
    /// The node at which all the ways start: the first, or one at which a visit to an emitting state starts.
    anchor: u32,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    node: u32,
    steps: Vec<u32>,
}

/// What is known of a subset that has not been expanded yet.
struct Pending {
    /// How much the best path through it is behind the best of all.
    slack: f32,
    /// The arcs into it.
    arcs: Vec<usize>,
}

/// The best way from the present subset to a node, without another word.
#[derive(Clone, Copy)]
struct Reached {
    cost: f32,
    /// [`NO_STEP`] if the way is the subset's own.
    last_step: u32,
}

/// The best way into a node by an arc with a word, or with none at the end.
struct Exit {
    word: u32,
    node: u32,
    /// The cost of the way, and of the best from there to the end.
    total: f32,
    last_step: u32,
}

struct Determiniser<'a> {
    lattice: &'a Lattice,
    graph: &'a Graph,
    width: f32,
    steps: Vec<Step>,
    /// By step, its label.
    words: Vec<u32>,
    /// By node, its steps.
    leaving: Buckets<u32>,
    /// By node. The cost is infinite between expansions.
    reached: Vec<Reached>,
    work: usize,
}

impl Lattice {
    /// The best path for each sequence of words that is less than `width` behind the best, and whatever those paths make
    /// up between them. A word is a label of `graph` other than 0. The work is bounded by a multiple of this lattice's
    /// size, and the width is narrowed if that is not enough.
    pub fn words(&self, graph: &Graph, width: f32) -> WordLattice {
        let mut width = width.min(self.width);
        loop {
            if let Some(lattice) = Determiniser::new(self, graph, width).run() {
                return lattice;
            }
            width = narrower(width);
        }
    }
}

impl<'a> Determiniser<'a> {
    fn new(lattice: &'a Lattice, graph: &'a Graph, width: f32) -> Self {
        let steps = lattice.steps_within(width);
        let nodes = lattice.nodes.len();
        Self {
            lattice,
            graph,
            width,
            words: steps.iter().map(|step| graph.label(step.arc)).collect(),
            leaving: Buckets::new(nodes, steps.iter().map(|step| step.from).zip(0u32..)),
            reached: vec![Reached { cost: f32::INFINITY, last_step: NO_STEP }; nodes],
            steps,
            work: 0,
        }
    }

    /// `None` if it takes too long.
    fn run(mut self) -> Option<WordLattice> {
        let start = Subset { ways: vec![Way { node: 0, steps: Vec::new() }], anchor: 0 };
        let mut pending = BTreeMap::from([(start, Pending { slack: 0.0, arcs: Vec::new() })]);
        let mut arcs = Vec::<WordArc>::new();
        let mut last_arcs = Vec::new();
        let mut state = 0;
        let width = self.width;
        while let Some((subset, Pending { slack, arcs: entering })) = pending.pop_first() {
            entering.into_iter().for_each(|arc| arcs[arc].to = state);
            let exits = self.exits(&subset);
            if self.work > MOST_WORK * self.steps.len() && width > 0.0 {
                return None;
            }
            let least = |exits: &[Exit]| exits.iter().map(|exit| exit.total).fold(f32::INFINITY, f32::min);
            let best = least(&exits);
            for own in exits.chunk_by(|a, b| a.word == b.word) {
                let own_best = least(own);
                let slack = slack + (own_best - best);
                if slack > width {
                    continue;
                }
                let near = own.iter().filter(|exit| exit.total - own_best <= width);
                let ways: Vec<_> = near.map(|exit| self.way(&subset, exit)).collect();
                if own[0].word == 0 {
                    last_arcs.push(arcs.len());
                    arcs.push(self.arc(state, 0, subset.anchor, &ways[0].steps));
                    continue;
                }
                let (shared, next) = self.split(subset.anchor, ways);
                let next = pending.entry(next).or_insert(Pending { slack, arcs: Vec::new() });
                next.slack = next.slack.min(slack);
                next.arcs.push(arcs.len());
                arcs.push(self.arc(state, own[0].word, subset.anchor, &shared));
            }
            state += 1;
        }
        last_arcs.into_iter().for_each(|arc| arcs[arc].to = state);
        Some(WordLattice { arcs, end: state })
    }

    /// All that can follow `subset`, by word and then by node.
    fn exits(&mut self, subset: &Subset) -> Vec<Exit> {
        for way in &subset.ways {
            let cost = way.steps.iter().map(|&step| cost(&self.steps[step as usize])).sum();
            self.reached[way.node as usize] = Reached { cost, last_step: NO_STEP };
        }
        let mut exits = Vec::new();
        let mut last = subset.ways[subset.ways.len() - 1].node;
        let mut node = subset.ways[0].node;
        while node <= last {
            let Reached { cost: so_far, last_step } = self.reached[node as usize];
            if so_far.is_finite() {
                self.reached[node as usize].cost = f32::INFINITY;
                if node as usize == self.reached.len() - 1 {
                    exits.push(Exit { word: 0, node, total: so_far, last_step });
                }
                for &index in self.leaving.get(node as usize) {
                    let step = &self.steps[index as usize];
                    let (word, cost) = (self.words[index as usize], so_far + cost(step));
                    if word != 0 {
                        let total = cost + self.lattice.nodes[step.to as usize].slack;
                        exits.push(Exit { word, node: step.to, total, last_step: index });
                    } else if cost < self.reached[step.to as usize].cost {
                        self.reached[step.to as usize] = Reached { cost, last_step: index };
                        last = last.max(step.to);
                    }
                    self.work += 1;
                }
            }
            node += 1;
        }
        exits.sort_by(|a, b| (a.word, a.node).cmp(&(b.word, b.node)).then(a.total.total_cmp(&b.total)));
        exits.dedup_by_key(|exit| (exit.word, exit.node));
        exits
    }

    /// The way from the anchor of `subset`, which is the last that was expanded, to one of its exits.
    fn way(&mut self, subset: &Subset, exit: &Exit) -> Way {
        let (mut steps, mut node, mut step) = (Vec::new(), exit.node, exit.last_step);
        while step != NO_STEP {
            steps.push(step);
            node = self.steps[step as usize].from;
            step = self.reached[node as usize].last_step;
        }
        let own = subset.ways.partition_point(|way| way.node < node);
        steps.extend(subset.ways[own].steps.iter().rev());
        steps.reverse();
        self.work += steps.len();
        Way { node: exit.node, steps }
    }

    fn is_self_loop(&self, step: &Step) -> bool {
        self.lattice.nodes[step.from as usize].state == self.lattice.nodes[step.to as usize].state
    }

    /// The steps that all `ways` from `anchor` share, up to the start of a visit, and the subset of what is left.
    fn split(&self, anchor: u32, mut ways: Vec<Way>) -> (Vec<u32>, Subset) {
        let first = &ways[0].steps;
        let agreeing = |way: &Way| way.steps.iter().zip(first).take_while(|(a, b)| a == b).count();
        let common = ways.iter().map(agreeing).min().unwrap_or(0);
        let starts_visit = |&step: &u32| {
            let step = &self.steps[step as usize];
            self.graph.arc(step.arc).pdf().is_some() && !self.is_self_loop(step)
        };
        let shared = first[..first[..common].iter().rposition(starts_visit).map_or(0, |last| last + 1)].to_vec();
        for way in &mut ways {
            way.steps.drain(..shared.len());
        }
        let anchor = shared.last().map_or(anchor, |&last| self.steps[last as usize].to);
        (shared, Subset { ways, anchor })
    }

    /// The arc that takes `steps` from `anchor`. With a word, it leaves the frame of its last node to the next arc.
    fn arc(&self, from: u32, word: u32, anchor: u32, steps: &[u32]) -> WordArc {
        let steps = steps.iter().map(|&step| &self.steps[step as usize]);
        let weight = |arc: ArcId| self.graph.arc(arc).log_weight;
        let log_weight: f64 = steps.clone().map(|step| f64::from(weight(step.arc) + (step.behind - cost(step)))).sum();
        let entered = steps.map(|step| (step.to, self.is_self_loop(step)));
        let nodes = [(anchor, false)].into_iter().chain(entered);
        let nodes = nodes.map(|(node, is_loop)| (self.lattice.nodes[node as usize], is_loop));
        let mut frames: Vec<_> = nodes.filter(|(node, _)| self.graph.pdf(node.state).is_some()).collect();
        let next = frames.pop_if(|_| word != 0).map(|(node, _)| node.state);
        let log_likelihood: f64 = frames.iter().map(|(node, _)| f64::from(node.log_likelihood)).sum();
        let visits = frames.chunk_by(|_, &(_, is_loop)| is_loop);
        let visits = visits.map(|visit| Visit { state: visit[0].0.state, frames: visit.len() as u32 }).collect();
        WordArc { from, to: 0, word, log_weight, log_likelihood, visits, next }
    }
}
