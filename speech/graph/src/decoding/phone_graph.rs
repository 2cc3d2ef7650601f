//! A grammar spelled out in phones (L∘G): a prefix tree for each history, with equal subtrees shared.
//!
//! Where only one word is left in a tree, it joins that word's *tail*: a chain of its phones that leads to the next history.

use super::arcs::{Arc, EPSILON, push_weights};
use super::grammar::Grammar;
use super::pool::ListPool;
use crate::lexicon::MAX_WORD_PHONES;
use crate::{Error, Pauses, PhoneSet, Pronunciation, Word};
use primitives::PhoneId;
use rustc_hash::FxHashMap;

/// The phone of an arc that takes no time.
pub(super) const NO_PHONE: PhoneId = PhoneId(u32::MAX);

/// The pronunciations of a grammar's words, which count from 1.
pub(super) struct Vocabulary<'a> {
    words: Vec<&'a [Pronunciation]>,
    /// Later words leave no label in the graph.
    pub num_labels: u32,
    pub pauses: Pauses,
    pub pause: PhoneId,
}

impl<'a> Vocabulary<'a> {
    pub fn new(words: &[&'a Word], pauses: Pauses, phones: &PhoneSet) -> Result<Self, Error> {
        let is_usable = |pronunciation: &Pronunciation| {
            (1..=MAX_WORD_PHONES).contains(&pronunciation.phones.len())
                && pronunciation.phones.iter().all(|&phone| phones.contains(phone))
        };
        if let Some(Word { spelling, .. }) = words.iter().find(|word| !word.pronunciations.iter().all(is_usable)) {
            return Err(Error::Lexicon(format!(
                "{spelling:?} needs from 1 to {MAX_WORD_PHONES} of the model's phones"
            )));
        }
        let words: Vec<_> = words.iter().map(|word| word.pronunciations.as_slice()).collect();
        Ok(Self { num_labels: words.len() as u32, words, pauses, pause: phones.pause() })
    }

    pub fn add_unlabelled(&mut self, pronunciations: &'a [Pronunciation]) -> u32 {
        self.words.push(pronunciations);
        self.words.len() as u32
    }

    pub fn num_words(&self) -> usize {
        self.words.len()
    }

    pub fn pronunciations(&self, word: u32) -> &'a [Pronunciation] {
        self.words[word as usize - 1]
    }
}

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
    /// The root of a prefix tree. Every cycle passes through one. A pronunciation may weigh differently after a pause, so
    /// each history has two trees.
    Root {
        history: u32,
        after_pause: bool,
    },
    Inner(u32),
}

impl Node {
    /// In an arc's destination, roots are numbered from here and inner nodes from 0.
    const FIRST_ROOT: u32 = 1 << 31;

    pub fn entered_by(arc: Arc) -> Self {
        match arc.to.checked_sub(Self::FIRST_ROOT) {
            Some(root) => Self::Root { history: root / 2, after_pause: root % 2 == 1 },
            None => Self::Inner(arc.to),
        }
    }

    fn root(history: u32, after_pause: bool) -> u32 {
        Self::FIRST_ROOT + 2 * history + u32::from(after_pause)
    }
}

/// One pronunciation of a word that may follow a history.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    pronunciation: &'a Pronunciation,
    /// To the node of its tail that follows its first phone. Those that follow its other phones come next.
    arc: Arc,
}

impl Leaf<'_> {
    pub fn phones(&self) -> &[PhoneId] {
        &self.pronunciation.phones
    }

    /// The arc of phone `depth` into its tail, with all of its weights.
    pub fn arc(&self, depth: usize, after_pause: bool) -> Arc {
        let pronunciation = self.pronunciation;
        let correction = if after_pause { pronunciation.after_pause } else { pronunciation.after_word };
        let log_weight = pronunciation.log_weight + correction + self.arc.log_weight;
        Arc { to: self.arc.to + depth as u32, log_weight, word: self.arc.word }
    }
}

/// The inner nodes of some histories' trees, each as the list of its arcs.
pub(super) struct PhoneGraph<'a> {
    vocabulary: &'a Vocabulary<'a>,
    base: Option<&'a Self>,
    pub inner: ListPool<'a, PhoneArc>,
    /// By a word and the history that it leads to, the first node of the tails of its pronunciations.
    tails: FxHashMap<(u32, u32), u32>,
}

impl<'a> PhoneGraph<'a> {
    /// It uses the tails of `base` where it can.
    pub fn new(vocabulary: &'a Vocabulary<'a>, base: Option<&'a Self>) -> Self {
        Self { vocabulary, base, inner: ListPool::new(base.map(|base| &base.inner)), tails: FxHashMap::default() }
    }

    /// Appends the pronunciations of a grammar's arc.
    pub fn add_leaves(&mut self, arc: Arc, leaves: &mut Vec<Leaf<'a>>) {
        let key = (arc.word, arc.to);
        let known = self.base.and_then(|base| base.tails.get(&key)).or_else(|| self.tails.get(&key)).copied();
        let mut node = known.unwrap_or_else(|| *self.tails.entry(key).or_insert(self.inner.next_id()));
        for pronunciation in self.vocabulary.pronunciations(arc.word) {
            let (log_pause, log_no_pause) = self.vocabulary.pauses.log_after(pronunciation);
            let mut choice = [
                PhoneArc { phone: self.vocabulary.pause, arc: Arc::epsilon(Node::root(arc.to, true), log_pause) },
                PhoneArc { phone: NO_PHONE, arc: Arc::epsilon(Node::root(arc.to, false), log_no_pause) },
            ];
            let common = push_weights(&mut choice);
            if known.is_none() {
                for (&phone, next) in pronunciation.phones[1..].iter().zip(node + 1..) {
                    self.inner.push(&[PhoneArc { phone, arc: Arc::epsilon(next, 0.0) }]);
                }
                self.inner.push(&choice);
            }
            leaves.push(Leaf { pronunciation, arc: arc.then(Arc { to: node, ..common }) });
            node += pronunciation.phones.len() as u32;
        }
    }

    /// Replaces `leaves` with those of a history, sorted.
    pub fn set_leaves(&mut self, grammar: &Grammar, history: u32, leaves: &mut Vec<Leaf<'a>>) {
        leaves.clear();
        for &arc in grammar.arcs.get(history as usize).iter().filter(|arc| arc.word != EPSILON) {
            self.add_leaves(arc, leaves);
        }
        leaves.sort_by_key(|leaf| &leaf.pronunciation.phones);
    }

    /// Replaces `arcs` with those of a root of the history that has these `leaves`.
    pub fn set_root(
        &mut self,
        grammar: &Grammar,
        history: u32,
        leaves: &[Leaf<'_>],
        after_pause: bool,
        arcs: &mut Vec<PhoneArc>,
    ) {
        arcs.clear();
        self.add_prefix_tree(leaves, 0, after_pause, arcs);
        let pauses = self.vocabulary.pauses;
        let correction = if after_pause { pauses.end_after_pause } else { pauses.end_after_word };
        for end in grammar.arcs.get(history as usize).iter().filter(|arc| arc.word == EPSILON) {
            arcs.push(PhoneArc { phone: PhoneId::EDGE, arc: Arc::epsilon(0, end.log_weight + correction) });
        }
        if let Some(backoff) = grammar.backoffs[history as usize] {
            arcs.push(PhoneArc { phone: NO_PHONE, arc: Arc { to: Node::root(backoff.to, after_pause), ..backoff } });
        }
    }

    /// Appends the arcs for phone `depth` of `leaves`, which are sorted, agree before it, and all have it.
    fn add_prefix_tree(&mut self, leaves: &[Leaf<'_>], depth: usize, after_pause: bool, arcs: &mut Vec<PhoneArc>) {
        for alike in leaves.chunk_by(|a, b| a.phones()[depth] == b.phones()[depth]) {
            let phone = alike[0].phones()[depth];
            let ending = alike.partition_point(|leaf| leaf.phones().len() == depth + 1);
            let (alone, longer) = alike.split_at(if ending + 1 == alike.len() { alike.len() } else { ending });
            arcs.extend(alone.iter().map(|leaf| PhoneArc { phone, arc: leaf.arc(depth, after_pause) }));
            if !longer.is_empty() {
                let first = arcs.len();
                self.add_prefix_tree(longer, depth + 1, after_pause, arcs);
                let common = push_weights(&mut arcs[first..]);
                let to = self.inner.intern(&arcs[first..], None);
                arcs.truncate(first);
                arcs.push(PhoneArc { phone, arc: Arc { to, ..common } });
            }
        }
    }
}
