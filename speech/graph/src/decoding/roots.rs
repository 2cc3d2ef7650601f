//! The non-emitting states of the graph: each history of the grammar, in every context of phones that it can be entered with.
//!
//! They are found before anything is expanded, so that one piece of the graph can name the states of another.

use super::arcs::Arc;
use super::grammar::Grammar;
use super::phone_graph::Vocabulary;
use primitives::{Buckets, PhoneId};
use std::ops::Range;

/// How a history was entered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Context {
    pub after_pause: bool,
    /// The last phone, which has not been expanded yet.
    pub centre: PhoneId,
    /// The one before it.
    pub left: PhoneId,
}

/// The end of a pronunciation.
#[derive(Clone, Copy, Default)]
struct Ending {
    /// `None` in a word of one phone.
    before_last: Option<PhoneId>,
    last: PhoneId,
}

/// A sorted set for each history, in one array.
pub(super) struct Sets<T> {
    items: Vec<T>,
    ranges: Vec<Range<u32>>,
}

impl<T: Copy + Ord> Sets<T> {
    /// Each set has what `add_own` appends for its history, and the sets of the `longer` histories that back off to it.
    fn gather(num_histories: usize, longer: &Buckets<u32>, mut add_own: impl FnMut(usize, &mut Vec<T>)) -> Self {
        let mut sets = Self { items: Vec::new(), ranges: vec![0..0; num_histories] };
        let mut set = Vec::new();
        for history in (0..num_histories).rev() {
            add_own(history, &mut set);
            for &longer in longer.get(history) {
                set.extend_from_slice(sets.get(longer));
            }
            set.sort_unstable();
            set.dedup();
            let start = sets.items.len() as u32;
            sets.items.append(&mut set);
            sets.ranges[history] = start..sets.items.len() as u32;
        }
        sets
    }

    pub fn get(&self, history: u32) -> &[T] {
        let Range { start, end } = self.ranges[history as usize];
        &self.items[start as usize..end as usize]
    }
}

/// The roots are numbered as their contexts lie in the array.
pub(super) type Roots = Sets<Context>;

/// Those with which an utterance starts: with a pause, and without.
pub(super) fn first_contexts(pause: PhoneId) -> [Context; 2] {
    let left = PhoneId::EDGE;
    [Context { after_pause: true, centre: pause, left }, Context { after_pause: false, centre: left, left }]
}

impl Roots {
    /// `reversed` is [`Grammar::reversed`].
    pub fn new(grammar: &Grammar, reversed: &Buckets<Arc>, vocabulary: &Vocabulary<'_>) -> Self {
        let (num_histories, start, pause) = (grammar.num_states(), grammar.start.to as usize, vocabulary.pause);
        let backoffs = grammar.backoffs.iter().zip(0..).filter_map(|(arc, history)| Some(((*arc)?.to, history)));
        let longer = Buckets::new(num_histories, backoffs);
        let of_word = |word: u32| {
            vocabulary.pronunciations(word).iter().map(move |pronunciation| {
                let (&last, before) = pronunciation.phones.split_last().expect("a vocabulary has been checked");
                (word, Ending { before_last: before.last().copied(), last })
            })
        };
        let num_words = vocabulary.num_words();
        let endings = Buckets::new(num_words + 1, (1..=num_words as u32).flat_map(of_word));
        let by_word = |history: usize| reversed.get(history).chunk_by(|a, b| a.word == b.word);

        let last_phones = Sets::gather(num_histories, &longer, |history, set| {
            set.extend((history == start).then_some(PhoneId::EDGE));
            set.extend(by_word(history).flat_map(|arcs| endings.get(arcs[0].word as usize)).map(|ending| ending.last));
        });
        Self::gather(num_histories, &longer, |history, set| {
            if history == start {
                set.extend(first_contexts(pause));
            }
            for arcs in by_word(history) {
                for &Ending { before_last, last } in endings.get(arcs[0].word as usize) {
                    set.push(Context { after_pause: true, centre: pause, left: last });
                    let after = |left| Context { after_pause: false, centre: last, left };
                    set.push(after(before_last.unwrap_or(pause)));
                    if before_last.is_none() {
                        set.extend(arcs.iter().flat_map(|arc| last_phones.get(arc.to)).copied().map(after));
                    }
                }
            }
        })
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// The number of a root.
    pub fn index(&self, history: u32, context: Context) -> u32 {
        let within = self.get(history).binary_search(&context).expect("every context has been foreseen");
        self.ranges[history as usize].start + within as u32
    }
}
