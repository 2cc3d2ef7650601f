//! A grammar spelled out in phones: a prefix tree for each history, with equal subtrees shared.

use super::grammar::Grammar;
use super::ways::{Lists, Way, factor};
use crate::{Lexicon, Pronunciation};
use primitives::{PhoneId, WordId};

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub(super) struct Edge {
    /// [`PhoneId::EDGE`] ends the utterance, and [`Edge::NOTHING`] is not heard.
    pub phone: PhoneId,
    pub way: Way,
}

impl Edge {
    pub const NOTHING: PhoneId = PhoneId(u32::MAX);
}

/// What a [`Way`] of a [`PhoneGraph`] leads to.
pub(super) enum Node {
    /// The root of a tree. Every cycle passes through one.
    Root(u32),
    Inner(u32),
}

impl Node {
    const ROOT: u32 = 1 << 31;

    pub fn of(way: Way) -> Self {
        if way.to >= Self::ROOT { Self::Root(way.to - Self::ROOT) } else { Self::Inner(way.to) }
    }

    /// A pronunciation may weigh differently after a pause, so each history has two trees.
    fn root(history: u32, after_pause: bool) -> u32 {
        Self::ROOT + 2 * history + u32::from(after_pause)
    }
}

#[derive(Default)]
pub(super) struct PhoneGraph {
    pub start: Way,
    pub roots: Lists<Edge>,
    pub inner: Lists<Edge>,
}

/// One pronunciation of a word that may follow a history.
struct Leaf<'a> {
    pronunciation: &'a Pronunciation,
    /// To the gap after it.
    way: Way,
}

impl PhoneGraph {
    /// `words` are the entries of the grammar's words, in order.
    pub fn new(grammar: &Grammar, lexicon: &Lexicon, words: &[WordId], pause: PhoneId) -> Self {
        let (mut graph, pauses) = (Self::default(), lexicon.pauses());
        let (mut leaves, mut edges) = (Vec::new(), Vec::new());
        graph.start = graph.gap(grammar.start, pause, (pauses.initial.ln(), (1.0 - pauses.initial).ln()));
        for (history, &backoff) in grammar.backoffs.iter().enumerate() {
            let ways = grammar.ways.get(history);
            leaves.clear();
            for &way in ways.iter().filter(|way| way.word != 0) {
                for pronunciation in &lexicon.word(words[way.word as usize - 1]).pronunciations {
                    let way = graph.gap(way, pause, lexicon.log_pause_after(pronunciation));
                    leaves.push(Leaf { pronunciation, way });
                }
            }
            leaves.sort_by_key(|leaf| &leaf.pronunciation.phones);
            for after_pause in [false, true] {
                edges.clear();
                graph.branch(&leaves, 0, after_pause, &mut edges);
                let end = if after_pause { pauses.end_after_pause } else { pauses.end_after_word };
                let ends = ways.iter().filter(|way| way.word == 0);
                edges.extend(ends.map(|way| Edge { phone: PhoneId::EDGE, way: Way::new(0, way.log_weight + end) }));
                let way = Way { to: Node::root(backoff.to, after_pause), ..backoff };
                edges.extend((history != 0).then_some(Edge { phone: Edge::NOTHING, way }));
                graph.roots.push(&edges);
            }
        }
        graph
    }

    /// `way`, which leads to a history, by way of the choice between a pause and none.
    fn gap(&mut self, way: Way, pause: PhoneId, (with, without): (f32, f32)) -> Way {
        let mut edges = [
            Edge { phone: pause, way: Way::new(Node::root(way.to, true), with) },
            Edge { phone: Edge::NOTHING, way: Way::new(Node::root(way.to, false), without) },
        ];
        way.then(self.node(&mut edges))
    }

    fn node(&mut self, edges: &mut [Edge]) -> Way {
        let common = factor(edges, |edge| &mut edge.way);
        Way { to: self.inner.share(edges), ..common }
    }

    /// Appends the edges for phone `depth` of `leaves`, which are sorted, agree before it, and all have it.
    fn branch(&mut self, leaves: &[Leaf<'_>], depth: usize, after_pause: bool, edges: &mut Vec<Edge>) {
        for alike in leaves.chunk_by(|a, b| a.pronunciation.phones[depth] == b.pronunciation.phones[depth]) {
            let phone = alike[0].pronunciation.phones[depth];
            let (ending, longer) =
                alike.split_at(alike.partition_point(|leaf| leaf.pronunciation.phones.len() == depth + 1));
            edges.extend(ending.iter().map(|Leaf { pronunciation, way }| {
                let before = if after_pause { pronunciation.after_pause } else { pronunciation.after_word };
                Edge { phone, way: Way::new(0, pronunciation.log_weight + before).then(*way) }
            }));
            if !longer.is_empty() {
                let first = edges.len();
                self.branch(longer, depth + 1, after_pause, edges);
                let way = self.node(&mut edges[first..]);
                edges.truncate(first);
                edges.push(Edge { phone, way });
            }
        }
    }
}
