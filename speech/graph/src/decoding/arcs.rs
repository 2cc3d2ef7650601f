//! The arcs that every step of building a decoding graph works with, and weight pushing.

use std::hash::{Hash, Hasher};

/// The word label of an arc that has none.
pub(super) const EPSILON: u32 = 0;

/// An arc without its source state.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Arc {
    pub to: u32,
    pub log_weight: f32,
    /// A word, counted from 1, or [`EPSILON`].
    pub word: u32,
}

impl Hash for Arc {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.to.hash(hasher);
        self.log_weight.to_bits().hash(hasher);
        self.word.hash(hasher);
    }
}

impl AsMut<Arc> for Arc {
    fn as_mut(&mut self) -> &mut Arc {
        self
    }
}

impl Arc {
    /// An arc with no word.
    pub fn epsilon(to: u32, log_weight: f32) -> Self {
        Self { to, log_weight, word: EPSILON }
    }

    /// This arc and then `next`, as one. At most one of them has a word.
    pub fn then(self, next: Self) -> Self {
        debug_assert!(self.word == EPSILON || next.word == EPSILON);
        Self { to: next.to, log_weight: self.log_weight + next.log_weight, word: self.word | next.word }
    }
}

/// Weight and label pushing. Takes out of a state's arcs, and returns, what can move to the arc into that state: the
/// best weight, and the word if all have the same. That lets a beam see weights early, and makes more states equal.
pub(super) fn push_weights(arcs: &mut [impl AsMut<Arc>]) -> Arc {
    let Some((first, rest)) = arcs.split_first_mut() else { return Arc::default() };
    let mut common = *first.as_mut();
    for arc in rest.iter_mut().map(AsMut::as_mut) {
        common.log_weight = common.log_weight.max(arc.log_weight);
        if arc.word != common.word {
            common.word = EPSILON;
        }
    }
    for arc in arcs.iter_mut().map(AsMut::as_mut) {
        arc.log_weight -= common.log_weight;
        arc.word -= common.word;
    }
    common
}
