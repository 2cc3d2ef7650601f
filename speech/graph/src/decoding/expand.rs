//! From a graph of phones to one of tied states.
//!
//! A phone's states depend on the phone after it, so they are laid down one edge late: a *place* is a node
//! of the phone graph with the last two phones, of which the second has not been heard yet. A back-off arc
//! carries both along, which keeps contexts exact. The HMMs that leave a place form a prefix tree, and a
//! state is made only if none with the same density and the same future exists.

use super::phone_graph::{Edge, Node, PhoneGraph};
use super::ways::{Lists, Way, factor};
use crate::{PhoneHmm, TransitionModel};
use hmm_core::sparse::{Graph, GraphBuilder};
use primitives::{PhoneId, StateId};
use rustc_hash::FxHashMap;

/// A node, the phone before last, and the last.
type Place = (u32, PhoneId, PhoneId);

/// A way on from a place, after the HMM that has this number.
#[derive(Clone, Copy)]
struct Branch {
    hmm: u32,
    way: Way,
}

pub(super) struct Expander<'a> {
    phones: &'a PhoneGraph,
    transition_model: &'a TransitionModel,
    log_weights: &'a [f32],
    builder: GraphBuilder,
    /// Runs of tied states that are entered only at their first, and left only for the next run.
    runs: Lists<u32>,
    /// HMMs as lists of runs.
    shapes: Lists<u32>,
    shape_of: FxHashMap<[PhoneId; 3], u32>,
    /// The copies of runs: a way to the run's number, and then the ways out.
    copies: Lists<Way>,
    first_states: Vec<u32>,
    /// The ways into inner places.
    entries: Lists<Way>,
    entries_of: FxHashMap<Place, u32>,
    /// The non-emitting states of places at roots, and those of them that have no arcs yet.
    junctions: FxHashMap<Place, StateId>,
    open: Vec<(Place, StateId)>,
    /// Stacks for the recursion.
    ways: Vec<Way>,
    branches: Vec<Branch>,
}

/// Whether every path through `hmm` enters `state`, and stays among the states from there on.
fn is_gate(hmm: &PhoneHmm, state: u32) -> bool {
    let keeps = |from: u32, to: u32| if from < state { to <= state } else { to >= state };
    hmm.iter().zip(0..).all(|(shape, from)| shape.arcs.iter().all(|arc| keeps(from, arc.0)))
}

impl<'a> Expander<'a> {
    /// `log_weights` are by transition id.
    pub fn expand(
        phones: &'a PhoneGraph,
        transition_model: &'a TransitionModel,
        log_weights: &'a [f32],
    ) -> GraphBuilder {
        let mut expander = Self {
            phones,
            transition_model,
            log_weights,
            builder: GraphBuilder::default(),
            runs: Lists::default(),
            shapes: Lists::default(),
            shape_of: FxHashMap::default(),
            copies: Lists::default(),
            first_states: Vec::new(),
            entries: Lists::default(),
            entries_of: FxHashMap::default(),
            junctions: FxHashMap::default(),
            open: Vec::new(),
            ways: Vec::new(),
            branches: Vec::new(),
        };
        expander.enter(phones.start, PhoneId::EDGE, PhoneId::EDGE);
        expander.connect(Graph::START);
        while let Some(((root, left, phone), state)) = expander.open.pop() {
            expander.leave(phones.roots.get(root), left, phone);
            expander.connect(state);
        }
        expander.builder
    }

    /// Makes all the ways on the stack arcs of a non-emitting state.
    fn connect(&mut self, from: StateId) {
        self.ways.drain(..).for_each(|way| self.builder.add_arc(from, StateId(way.to), way.log_weight, way.word));
    }

    /// Pushes the ways to the states with which `phone` can begin, between `left` and what `way` leads to.
    fn enter(&mut self, way: Way, left: PhoneId, phone: PhoneId) {
        match Node::of(way) {
            Node::Root(root) => {
                let state = *self.junctions.entry((root, left, phone)).or_insert_with_key(|&place| {
                    let state = self.builder.add_state(None);
                    self.open.push((place, state));
                    state
                });
                self.ways.push(Way { to: state.0, ..way });
            }
            Node::Inner(node) => {
                let first = self.ways.len();
                if let Some(&known) = self.entries_of.get(&(node, left, phone)) {
                    self.ways.extend_from_slice(self.entries.get(known));
                } else {
                    self.leave(self.phones.inner.get(node), left, phone);
                    self.entries_of.insert((node, left, phone), self.entries.push(&self.ways[first..]));
                }
                self.ways[first..].iter_mut().for_each(|entry| *entry = way.then(*entry));
            }
        }
    }

    /// Pushes the ways to the states with which `phone` can begin, between `left` and `edges`.
    fn leave(&mut self, edges: &[Edge], left: PhoneId, phone: PhoneId) {
        let first_branch = self.branches.len();
        for edge in edges {
            let first_way = self.ways.len();
            match edge.phone {
                Edge::NOTHING => self.enter(edge.way, left, phone),
                PhoneId::EDGE => self.ways.push(Way { to: Graph::END.0, ..edge.way }),
                right => self.enter(edge.way, phone, right),
            }
            if edge.phone != Edge::NOTHING && phone != PhoneId::EDGE {
                let hmm = self.shape([left, phone, edge.phone]);
                self.branches.extend(self.ways.drain(first_way..).map(|way| Branch { hmm, way }));
            }
        }
        self.branches[first_branch..].sort_by_key(|branch| self.shapes.get(branch.hmm));
        self.grow(first_branch, self.branches.len(), 0);
        self.branches.truncate(first_branch);
    }

    fn shape(&mut self, triphone: [PhoneId; 3]) -> u32 {
        *self.shape_of.entry(triphone).or_insert_with(|| {
            let hmm = self.transition_model.topology().hmm(triphone[1]);
            let tied: Vec<_> =
                (0..hmm.len() as u32).map(|state| self.transition_model.state_in_context(triphone, state)).collect();
            let runs = tied.chunk_by(|_, &next| !is_gate(hmm, self.transition_model.states()[next as usize].state));
            self.shapes.push(&runs.map(|run| self.runs.share(run)).collect::<Vec<_>>())
        })
    }

    /// Pushes the ways to run `depth` of the branches from `start` to `end`, which agree in the runs before it.
    fn grow(&mut self, mut start: usize, end: usize, depth: usize) {
        while start < end {
            let run_of = |branch: &Branch| self.shapes.get(branch.hmm).get(depth).copied();
            let Some(run) = run_of(&self.branches[start]) else {
                return self.ways.extend(self.branches[start..end].iter().map(|branch| branch.way));
            };
            let alike = self.branches[start..end].iter().take_while(|branch| run_of(branch) == Some(run)).count();
            let first = self.ways.len();
            self.ways.push(Way::new(run, 0.0));
            self.grow(start, start + alike, depth + 1);
            let way = self.copy(first);
            self.ways.truncate(first);
            self.ways.push(way);
            start += alike;
        }
    }

    /// The way to a copy of the run that the stack names at `first`, whose ways out are the rest of the stack.
    fn copy(&mut self, first: usize) -> Way {
        let common = factor(&mut self.ways[first + 1..], |way| way);
        let copy = self.copies.share(&self.ways[first..]) as usize;
        if copy == self.first_states.len() {
            let (run, entry) = (self.runs.get(self.ways[first].to), self.builder.num_states() as u32);
            let offset = self.transition_model.states()[run[0] as usize].state;
            self.first_states.push(entry);
            for &tied in run {
                let from = self.builder.add_state(Some(self.transition_model.states()[tied as usize].pdf));
                for (id, to) in self.transition_model.transitions(tied) {
                    let log_weight = self.log_weights[id.index()];
                    match to.map(|to| to - offset).filter(|&to| (to as usize) < run.len()) {
                        Some(to) => self.builder.add_arc(from, StateId(entry + to), log_weight, 0),
                        None => self.ways[first + 1..].iter().for_each(|way| {
                            self.builder.add_arc(from, StateId(way.to), log_weight + way.log_weight, way.word);
                        }),
                    }
                }
            }
        }
        Way { to: self.first_states[copy], ..common }
    }
}
