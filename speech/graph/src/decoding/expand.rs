//! Context expansion: from a graph of phones to one of tied states (H∘C∘L∘G).
//!
//! A phone's states depend on the phone after it, so they are laid down one arc late. A [`Context`] is a node
//! of the phone graph with the last two phones, of which the second has not been expanded yet. A back-off arc
//! carries both along, which keeps contexts exact. The HMMs that leave a context form a prefix tree, and a
//! state is made only if none with the same pdf and the same future exists.
//!
//! The unit of that sharing is a *run*: consecutive tied states of an HMM that are entered only at the first, and left
//! only for the next run. In a left-to-right HMM each state is a run.

use super::arcs::{Arc, EPSILON, push_weights};
use super::phone_graph::{NO_PHONE, Node, PhoneArc, PhoneGraph};
use super::pool::ListPool;
use crate::{PhoneHmm, TransitionModel};
use hmm_core::sparse::{Graph, GraphBuilder};
use primitives::{PhoneId, StateId};
use rustc_hash::FxHashMap;

/// A node of the phone graph, as reached by two particular phones.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Context {
    node: u32,
    left: PhoneId,
    /// The phone whose right context the node's arcs give.
    centre: PhoneId,
}

/// An HMM that leaves a context, and an arc that follows it.
#[derive(Clone, Copy)]
struct Branch {
    hmm: u32,
    arc: Arc,
}

pub(super) struct Expander<'a> {
    phones: &'a PhoneGraph,
    transition_model: &'a TransitionModel,
    log_weights: &'a [f32],
    builder: GraphBuilder,
    /// By state of the graph that emits.
    tied_states: Vec<u32>,
    /// Each a list of tied states.
    runs: ListPool<u32>,
    /// Each a list of runs.
    hmms: ListPool<u32>,
    hmm_of_triphone: FxHashMap<[PhoneId; 3], u32>,
    /// The instances of runs in the graph. Each is an arc to the run's number, and then the arcs out of it.
    instances: ListPool<Arc>,
    /// By instance, its first state in the graph.
    first_states: Vec<u32>,
    /// For each context at an inner node, the arcs into the first states of its HMMs.
    entry_arcs: ListPool<Arc>,
    entry_arcs_of: FxHashMap<Context, u32>,
    /// For each context at a root, a non-emitting state.
    root_states: FxHashMap<Context, StateId>,
    /// Those of them that have no arcs yet.
    pending: Vec<(Context, StateId)>,
    /// The recursion returns its arcs on this stack.
    arcs: Vec<Arc>,
    branches: Vec<Branch>,
}

/// Whether every path through `hmm` enters `state`, and stays among the states from there on.
fn starts_run(hmm: &PhoneHmm, state: u32) -> bool {
    let respects = |from: u32, to: u32| if from < state { to <= state } else { to >= state };
    hmm.iter().zip(0..).all(|(source, from)| source.arcs.iter().all(|&(to, _)| respects(from, to)))
}

impl<'a> Expander<'a> {
    /// `log_weights` are by transition id.
    pub fn expand(
        phones: &'a PhoneGraph,
        transition_model: &'a TransitionModel,
        log_weights: &'a [f32],
    ) -> (GraphBuilder, Vec<u32>) {
        let mut expander = Self {
            phones,
            transition_model,
            log_weights,
            builder: GraphBuilder::default(),
            tied_states: Vec::new(),
            runs: ListPool::default(),
            hmms: ListPool::default(),
            hmm_of_triphone: FxHashMap::default(),
            instances: ListPool::default(),
            first_states: Vec::new(),
            entry_arcs: ListPool::default(),
            entry_arcs_of: FxHashMap::default(),
            root_states: FxHashMap::default(),
            pending: Vec::new(),
            arcs: Vec::new(),
            branches: Vec::new(),
        };
        expander.follow(phones.start, PhoneId::EDGE, PhoneId::EDGE);
        expander.connect(Graph::START);
        while let Some((context, state)) = expander.pending.pop() {
            expander.expand_node(phones.roots.get(context.node), context.left, context.centre);
            expander.connect(state);
        }
        (expander.builder, expander.tied_states)
    }

    /// Gives all the arcs on the stack to a non-emitting state.
    fn connect(&mut self, from: StateId) {
        for arc in self.arcs.drain(..) {
            self.builder.add_arc(from, StateId(arc.to), arc.log_weight, arc.word);
        }
    }

    /// Pushes the arcs to the states with which `centre` can begin, between `left` and what `arc` leads to.
    fn follow(&mut self, arc: Arc, left: PhoneId, centre: PhoneId) {
        match Node::entered_by(arc) {
            Node::Root(node) => {
                let context = Context { node, left, centre };
                let state = *self.root_states.entry(context).or_insert_with(|| {
                    let state = self.builder.add_state(None);
                    self.pending.push((context, state));
                    state
                });
                self.arcs.push(Arc { to: state.0, ..arc });
            }
            Node::Inner(node) => {
                let context = Context { node, left, centre };
                let first = self.arcs.len();
                if let Some(&known) = self.entry_arcs_of.get(&context) {
                    self.arcs.extend_from_slice(self.entry_arcs.get(known));
                } else {
                    self.expand_node(self.phones.inner.get(node), left, centre);
                    self.entry_arcs_of.insert(context, self.entry_arcs.push(&self.arcs[first..]));
                }
                for entry in &mut self.arcs[first..] {
                    *entry = arc.then(*entry);
                }
            }
        }
    }

    /// Pushes the arcs to the states with which `centre` can begin, between `left` and the phones of `node`.
    fn expand_node(&mut self, node: &[PhoneArc], left: PhoneId, centre: PhoneId) {
        let first_branch = self.branches.len();
        for &PhoneArc { phone: right, arc } in node {
            let first_arc = self.arcs.len();
            match right {
                NO_PHONE => self.follow(arc, left, centre),
                PhoneId::EDGE => self.arcs.push(Arc { to: Graph::END.0, ..arc }),
                _ => self.follow(arc, centre, right),
            }
            if right != NO_PHONE && centre != PhoneId::EDGE {
                let hmm = self.hmm([left, centre, right]);
                self.branches.extend(self.arcs.drain(first_arc..).map(|arc| Branch { hmm, arc }));
            }
        }
        self.branches[first_branch..].sort_by_key(|branch| self.hmms.get(branch.hmm));
        self.add_prefix_tree(first_branch, self.branches.len(), 0);
        self.branches.truncate(first_branch);
    }

    /// The number of a triphone's HMM.
    fn hmm(&mut self, triphone: [PhoneId; 3]) -> u32 {
        let model = self.transition_model;
        *self.hmm_of_triphone.entry(triphone).or_insert_with(|| {
            let hmm = model.topology().hmm(triphone[1]);
            let tied: Vec<_> = (0..hmm.len() as u32).map(|state| model.state_in_context(triphone, state)).collect();
            let runs = tied.chunk_by(|_, &next| !starts_run(hmm, model.states()[next as usize].state));
            let runs: Vec<_> = runs.map(|run| self.runs.intern(run)).collect();
            self.hmms.push(&runs)
        })
    }

    /// Pushes the arcs to run `depth` of the branches from `start` to `end`, which agree in the runs before it.
    fn add_prefix_tree(&mut self, mut start: usize, end: usize, depth: usize) {
        while start < end {
            let branches = &self.branches[start..end];
            let run_of = |branch: &Branch| self.hmms.get(branch.hmm).get(depth).copied();
            let Some(run) = run_of(&branches[0]) else {
                self.arcs.extend(branches.iter().map(|branch| branch.arc));
                return;
            };
            let alike = branches.iter().take_while(|branch| run_of(branch) == Some(run)).count();
            let first = self.arcs.len();
            self.arcs.push(Arc::epsilon(run, 0.0));
            self.add_prefix_tree(start, start + alike, depth + 1);
            let arc = self.instantiate(first);
            self.arcs.truncate(first);
            self.arcs.push(arc);
            start += alike;
        }
    }

    /// The arc into an instance of the run that the stack names at `first`, whose exits are the rest of the stack.
    fn instantiate(&mut self, first: usize) -> Arc {
        let common = push_weights(&mut self.arcs[first + 1..]);
        let instance = self.instances.intern(&self.arcs[first..]) as usize;
        if instance == self.first_states.len() {
            self.add_states(first);
        }
        Arc { to: self.first_states[instance], ..common }
    }

    /// Adds a new instance's states and arcs to the graph.
    fn add_states(&mut self, first: usize) {
        let run = self.runs.get(self.arcs[first].to);
        let exits = &self.arcs[first + 1..];
        let tied_states = self.transition_model.states();
        let first_hmm_state = tied_states[run[0] as usize].state;
        let first_state = self.builder.num_states() as u32;
        self.first_states.push(first_state);
        self.tied_states.resize(first_state as usize, 0);
        self.tied_states.extend(run);
        for &tied in run {
            let from = self.builder.add_state(Some(tied_states[tied as usize].pdf));
            for (transition, to) in self.transition_model.transitions(tied) {
                let log_weight = self.log_weights[transition.index()];
                let within_run = to.map(|to| to - first_hmm_state).filter(|&to| (to as usize) < run.len());
                if let Some(to) = within_run {
                    self.builder.add_arc(from, StateId(first_state + to), log_weight, EPSILON);
                } else {
                    for exit in exits {
                        self.builder.add_arc(from, StateId(exit.to), log_weight + exit.log_weight, exit.word);
                    }
                }
            }
        }
    }
}
