//! Context expansion: from a graph of phones to one of tied states (H∘C∘L∘G).
//!
//! A phone's states depend on the phone after it, so they are laid down one arc late. A [`Visit`] is a node
//! of the phone graph with the last two phones, of which the second has not been expanded yet. A back-off arc
//! carries both along, which keeps contexts exact. The HMMs that leave a node form a prefix tree of [runs](super::runs), and
//! an *instance* of a run is made only if none with the same future exists.

use super::arcs::{Arc, push_weights};
use super::grammar::Grammar;
use super::phone_graph::{NO_PHONE, Node, PhoneArc, PhoneGraph, Vocabulary};
use super::pool::ListPool;
use super::roots::{Context, Roots};
use super::runs::{Runs, Triphones};
use primitives::PhoneId;
use rustc_hash::FxHashMap;

/// In the destination of a piece's arc, roots are numbered from here and instances from 0.
pub(super) const FIRST_ROOT: u32 = 1 << 31;
/// The destination that ends the utterance.
pub(super) const END: u32 = u32::MAX;

/// What every piece is expanded from.
pub(super) struct Sources<'a> {
    pub grammar: Grammar,
    pub vocabulary: &'a Vocabulary<'a>,
    pub roots: Roots,
    pub runs: Runs,
}

/// An inner node of the phone graph, as reached by two particular phones.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Visit {
    node: u32,
    left: PhoneId,
    /// The phone whose right context the node's arcs give.
    centre: PhoneId,
}

/// A part of the graph. Its instances may lead to those of a base, which was expanded before.
pub(super) struct Piece<'a> {
    base: Option<&'a Self>,
    phones: PhoneGraph<'a>,
    /// Each has an arc to the number of each of its tied states, and then the arcs out of it.
    pub instances: ListPool<'a, Arc>,
    /// The numbers of its roots, and the arcs of each.
    pub roots: Vec<u32>,
    pub root_arcs: ListPool<'a, Arc>,
    /// For each visit, the arcs into the first states of its HMMs.
    entry_arcs: ListPool<'a, Arc>,
    /// By its own node, the first visit with its list of entry arcs. Most nodes have no other.
    first_visits: Vec<Option<(Visit, u32)>>,
    other_visits: FxHashMap<Visit, u32>,
}

impl<'a> Piece<'a> {
    fn new(vocabulary: &'a Vocabulary<'a>, base: Option<&'a Self>) -> Self {
        Self {
            base,
            phones: PhoneGraph::new(vocabulary, base.map(|base| &base.phones)),
            instances: ListPool::new(base.map(|base| &base.instances)),
            roots: Vec::new(),
            root_arcs: ListPool::new(None),
            entry_arcs: ListPool::new(base.map(|base| &base.entry_arcs)),
            first_visits: Vec::new(),
            other_visits: FxHashMap::default(),
        }
    }

    fn entry_arcs(&self, visit: Visit) -> Option<&[Arc]> {
        let in_base = self.base.filter(|_| visit.node < self.phones.inner.first_id());
        let owner = in_base.unwrap_or(self);
        let (first, list) = (*owner.first_visits.get((visit.node - owner.phones.inner.first_id()) as usize)?)?;
        let list = if first == visit { list } else { *self.other_visits.get(&visit)? };
        Some(self.entry_arcs.get(list))
    }

    fn remember(&mut self, visit: Visit, arcs: &[Arc]) {
        let list = self.entry_arcs.push(arcs);
        let nodes = &self.phones.inner;
        self.first_visits.resize((nodes.next_id() - nodes.first_id()) as usize, None);
        match visit.node.checked_sub(nodes.first_id()).map(|index| &mut self.first_visits[index as usize]) {
            Some(first @ None) => *first = Some((visit, list)),
            _ => drop(self.other_visits.insert(visit, list)),
        }
    }
}

/// An HMM that leaves a node.
#[derive(Clone, Copy)]
struct Branch {
    /// Where its tied states start.
    hmm: u32,
    /// The range of the arcs that follow it.
    first_exit: usize,
    end_exit: usize,
}

pub(super) struct Expander<'a, 'b> {
    sources: &'a Sources<'a>,
    triphones: &'b mut Triphones<'a>,
    piece: Piece<'a>,
    /// The recursion returns its arcs on this stack.
    arcs: Vec<Arc>,
    /// The stacks of the nodes that are being expanded.
    branches: Vec<Branch>,
    exits: Vec<Arc>,
}

impl<'a, 'b> Expander<'a, 'b> {
    pub fn new(sources: &'a Sources<'a>, triphones: &'b mut Triphones<'a>, base: Option<&'a Piece<'a>>) -> Self {
        let piece = Piece::new(sources.vocabulary, base);
        Self { sources, triphones, piece, arcs: Vec::new(), branches: Vec::new(), exits: Vec::new() }
    }

    /// The piece that has the tails of some arcs of the grammar, whole, as they are after a pause.
    pub fn tails(mut self, arcs: &[Arc]) -> Piece<'a> {
        let mut leaves = Vec::new();
        for &arc in arcs {
            self.piece.phones.add_leaves(arc, &mut leaves);
            for leaf in leaves.drain(..) {
                self.follow(leaf.arc(0, true), self.sources.vocabulary.pause, leaf.phones()[0]);
                self.arcs.clear();
            }
        }
        self.piece
    }

    /// The piece that leads from the roots of some histories to the next roots.
    pub fn trees(mut self, histories: &[u32]) -> Piece<'a> {
        let Sources { grammar, roots, .. } = self.sources;
        let mut leaves = Vec::new();
        let mut root = Vec::new();
        for &history in histories {
            self.piece.phones.set_leaves(grammar, history, &mut leaves);
            for contexts in roots.get(history).chunk_by(|a, b| a.after_pause == b.after_pause) {
                self.piece.phones.set_root(grammar, history, &leaves, contexts[0].after_pause, &mut root);
                for &context in contexts {
                    let first_branch = self.branches.len();
                    for &arc in &root {
                        self.add_branch(arc, context.left, context.centre);
                    }
                    self.merge_branches(first_branch, context.centre);
                    self.piece.roots.push(roots.index(history, context));
                    self.piece.root_arcs.push(&self.arcs);
                    self.arcs.clear();
                }
            }
        }
        self.piece
    }

    /// Pushes the arcs to the states with which `centre` can begin, between `left` and what `arc` leads to.
    fn follow(&mut self, arc: Arc, left: PhoneId, centre: PhoneId) {
        match Node::entered_by(arc) {
            Node::Root { history, after_pause } => {
                let root = self.sources.roots.index(history, Context { after_pause, centre, left });
                self.arcs.push(Arc { to: FIRST_ROOT + root, ..arc });
            }
            Node::Inner(node) => {
                let visit = Visit { node, left, centre };
                if let Some(known) = self.piece.entry_arcs(visit) {
                    return self.arcs.extend(known.iter().map(|&entry| arc.then(entry)));
                }
                let (first_arc, first_branch) = (self.arcs.len(), self.branches.len());
                for index in 0..self.piece.phones.inner.get(node).len() {
                    self.add_branch(self.piece.phones.inner.get(node)[index], left, centre);
                }
                self.merge_branches(first_branch, centre);
                self.piece.remember(visit, &self.arcs[first_arc..]);
                for entry in &mut self.arcs[first_arc..] {
                    *entry = arc.then(*entry);
                }
            }
        }
    }

    /// Follows one arc of a node. If that gives `centre` its right context, the result is a branch; else it is arcs.
    fn add_branch(&mut self, PhoneArc { phone: right, arc }: PhoneArc, left: PhoneId, centre: PhoneId) {
        let first_arc = self.arcs.len();
        match right {
            NO_PHONE => self.follow(arc, left, centre),
            PhoneId::EDGE => self.arcs.push(Arc { to: END, ..arc }),
            _ => self.follow(arc, centre, right),
        }
        if right != NO_PHONE && centre != PhoneId::EDGE {
            let (hmm, first_exit) = (self.triphones.start([left, centre, right]), self.exits.len());
            self.exits.extend(self.arcs.drain(first_arc..));
            self.branches.push(Branch { hmm, first_exit, end_exit: self.exits.len() });
        }
    }

    /// Turns the branches of `phone` from `first` on into a prefix tree, and pushes the arcs into it.
    fn merge_branches(&mut self, first: usize, phone: PhoneId) {
        let Some(&Branch { first_exit, .. }) = self.branches.get(first) else { return };
        let num_states = self.triphones.num_states(phone);
        let tied_states = &self.triphones.tied_states;
        self.branches[first..].sort_by_key(|branch| &tied_states[branch.hmm as usize..][..num_states]);
        self.add_prefix_tree(first, self.branches.len(), 0, num_states);
        self.branches.truncate(first);
        self.exits.truncate(first_exit);
    }

    /// Pushes the arcs to state `depth` of the branches from `start` to `end`, which agree in the states before it.
    fn add_prefix_tree(&mut self, mut start: usize, end: usize, depth: usize, num_states: usize) {
        if depth == num_states {
            for branch in &self.branches[start..end] {
                self.arcs.extend(self.exits[branch.first_exit..branch.end_exit].iter().copied());
            }
            return;
        }
        while start < end {
            let from_depth = |branch: &Branch| &self.triphones.tied_states[branch.hmm as usize + depth..];
            let run = from_depth(&self.branches[start]);
            let run = &run[..self.sources.runs.length(run[0])];
            let has_run = |branch: &&Branch| from_depth(branch).iter().zip(run).all(|(a, b)| a == b);
            let alike = 1 + self.branches[start + 1..end].iter().take_while(has_run).count();
            let (first, length) = (self.arcs.len(), run.len());
            self.arcs.extend(run.iter().map(|&tied| Arc::epsilon(tied, 0.0)));
            self.add_prefix_tree(start, start + alike, depth + length, num_states);

            let exits = &mut self.arcs[first + length..];
            let common = push_weights(exits);
            let newest = exits.iter().map(|exit| exit.to).filter(|&to| to < FIRST_ROOT).max();
            let to = self.piece.instances.intern(&self.arcs[first..], newest);
            self.arcs.truncate(first);
            self.arcs.push(Arc { to, ..common });
            start += alike;
        }
    }
}
