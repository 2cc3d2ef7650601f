//! A grammar spelled out in phones (L∘G): a prefix tree for each history, with equal subtrees shared.

use super::arcs::{Arc, EPSILON, push_weights};
use super::grammar::{Grammar, UNIGRAM_STATE};
use super::pool::ListPool;
use crate::{Lexicon, Pronunciation};
use primitives::{PhoneId, WordId};

/// The phone of an arc that takes no time.
pub(super) const NO_PHONE: PhoneId = PhoneId(u32::MAX);

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub(super) struct PhoneArc {
    /// A phone, [`NO_PHONE`], or [`PhoneId::EDGE`] to end the utterance.
    pub phone: PhoneId,
    pub arc: Arc,
}

impl AsMut<Arc> for PhoneArc {
    fn as_mut(&mut self) -> &mut Arc {
        &mut self.arc
    }
}

/// What an arc of a [`PhoneGraph`] leads to.
pub(super) enum Node {
    /// The root of a prefix tree. Every cycle passes through one.
    Root(u32),
    Inner(u32),
}

impl Node {
    /// In an arc's destination, roots are numbered from here and inner nodes from 0.
    const FIRST_ROOT: u32 = 1 << 31;

    pub fn entered_by(arc: Arc) -> Self {
        if arc.to >= Self::FIRST_ROOT { Self::Root(arc.to - Self::FIRST_ROOT) } else { Self::Inner(arc.to) }
    }

    /// A pronunciation may weigh differently after a pause, so each history has two trees.
    fn root(history: u32, after_pause: bool) -> u32 {
        Self::FIRST_ROOT + 2 * history + u32::from(after_pause)
    }
}

/// Each node is the list of its arcs.
#[derive(Default)]
pub(super) struct PhoneGraph {
    pub start: Arc,
    pub roots: ListPool<PhoneArc>,
    pub inner: ListPool<PhoneArc>,
}

/// One pronunciation of a word that may follow a history.
struct Leaf<'a> {
    pronunciation: &'a Pronunciation,
    /// To the optional pause after it.
    arc: Arc,
}

impl Leaf<'_> {
    fn phones(&self) -> &[PhoneId] {
        &self.pronunciation.phones
    }

    /// The arc of its last phone, with all of its weights.
    fn last_arc(&self, after_pause: bool) -> Arc {
        let pronunciation = self.pronunciation;
        let correction = if after_pause { pronunciation.after_pause } else { pronunciation.after_word };
        Arc { log_weight: pronunciation.log_weight + correction + self.arc.log_weight, ..self.arc }
    }
}

impl PhoneGraph {
    /// `words` are the lexicon's ids of the grammar's words, in order.
    pub fn new(grammar: &Grammar, lexicon: &Lexicon, words: &[WordId], pause: PhoneId) -> Self {
        let pauses = lexicon.pauses();
        let mut graph = Self::default();
        graph.start = graph.optional_pause(grammar.start, pause, pauses.log_initial());
        let mut leaves = Vec::new();
        let mut root = Vec::new();
        for (history, &backoff) in grammar.backoffs.iter().enumerate() {
            let arcs = grammar.arcs.get(history);
            leaves.clear();
            for &arc in arcs.iter().filter(|arc| arc.word != EPSILON) {
                for pronunciation in &lexicon.word(words[arc.word as usize - 1]).pronunciations {
                    let arc = graph.optional_pause(arc, pause, pauses.log_after(pronunciation));
                    leaves.push(Leaf { pronunciation, arc });
                }
            }
            leaves.sort_by_key(|leaf| &leaf.pronunciation.phones);
            for after_pause in [false, true] {
                root.clear();
                graph.add_prefix_tree(&leaves, 0, after_pause, &mut root);
                let correction = if after_pause { pauses.end_after_pause } else { pauses.end_after_word };
                for end in arcs.iter().filter(|arc| arc.word == EPSILON) {
                    root.push(PhoneArc { phone: PhoneId::EDGE, arc: Arc::epsilon(0, end.log_weight + correction) });
                }
                if history != UNIGRAM_STATE as usize {
                    let arc = Arc { to: Node::root(backoff.to, after_pause), ..backoff };
                    root.push(PhoneArc { phone: NO_PHONE, arc });
                }
                graph.roots.push(&root);
            }
        }
        graph
    }

    /// `arc`, which leads to a history, led through the choice between a pause and none.
    fn optional_pause(&mut self, arc: Arc, pause: PhoneId, (log_pause, log_no_pause): (f32, f32)) -> Arc {
        let mut choice = [
            PhoneArc { phone: pause, arc: Arc::epsilon(Node::root(arc.to, true), log_pause) },
            PhoneArc { phone: NO_PHONE, arc: Arc::epsilon(Node::root(arc.to, false), log_no_pause) },
        ];
        arc.then(self.intern(&mut choice))
    }

    /// The arc into an inner node that has these arcs.
    fn intern(&mut self, arcs: &mut [PhoneArc]) -> Arc {
        let common = push_weights(arcs);
        Arc { to: self.inner.intern(arcs), ..common }
    }

    /// Appends the arcs for phone `depth` of `leaves`, which are sorted, agree before it, and all have it.
    fn add_prefix_tree(&mut self, leaves: &[Leaf<'_>], depth: usize, after_pause: bool, arcs: &mut Vec<PhoneArc>) {
        for alike in leaves.chunk_by(|a, b| a.phones()[depth] == b.phones()[depth]) {
            let phone = alike[0].phones()[depth];
            let (ending, longer) = alike.split_at(alike.partition_point(|leaf| leaf.phones().len() == depth + 1));
            arcs.extend(ending.iter().map(|leaf| PhoneArc { phone, arc: leaf.last_arc(after_pause) }));
            if !longer.is_empty() {
                let first = arcs.len();
                self.add_prefix_tree(longer, depth + 1, after_pause, arcs);
                let arc = self.intern(&mut arcs[first..]);
                arcs.truncate(first);
                arcs.push(PhoneArc { phone, arc });
            }
        }
    }
}
