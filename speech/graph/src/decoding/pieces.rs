//! Divides a grammar among threads, so that little of the sharing between its histories is lost.
//!
//! Histories that end in the same word lead to the same longer ones, and those that end in the same phones give their words
//! the same left context, so such histories go together. The tails that more than one piece still needs are expanded
//! first, as a *base* that all of them read. Neither the pieces nor the graph depend on the number of threads.

use super::arcs::Arc;
use super::assembly::{Assembly, Built};
use super::expand::{Expander, Piece, Sources};
use super::grammar::{Grammar, UNIGRAM_STATE};
use super::phone_graph::Vocabulary;
use super::roots::Roots;
use super::runs::{Runs, Triphones};
use crate::{Scales, TransitionModel};
use primitives::Buckets;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// A piece has about so many arcs of the grammar. Its tables then fit a cache, and few states are made twice.
pub(super) const ARCS: usize = 16_000;

/// The histories of each piece. Those that nothing enters are in none.
fn divide(Sources { grammar, roots, .. }: &Sources<'_>, piece_arcs: usize) -> Vec<Vec<u32>> {
    // By history, the shortest that it backs off to, short of the empty one.
    let mut shortest = Vec::with_capacity(grammar.num_states());
    for (backoff, history) in grammar.backoffs.iter().zip(0..) {
        let shorter = backoff.filter(|arc| arc.to != UNIGRAM_STATE);
        shortest.push(shorter.map_or(history, |arc| shortest[arc.to as usize]));
    }
    let entered = (0..grammar.num_states() as u32).filter(|&history| !roots.get(history).is_empty());
    let groups = Buckets::new(shortest.len(), entered.clone().map(|history| (shortest[history as usize], history)));
    let mut firsts: Vec<_> = entered.filter(|&history| shortest[history as usize] == history).collect();
    // The empty history takes longest, so it goes first.
    firsts.sort_by_cached_key(|&first| (first != UNIGRAM_STATE, roots.get(first)[0]));

    let mut pieces = Vec::<Vec<u32>>::new();
    let mut arcs = 0;
    for group in firsts.into_iter().map(|first| groups.get(first as usize)) {
        match pieces.last_mut().filter(|_| arcs < piece_arcs) {
            Some(piece) => piece.extend_from_slice(group),
            None => {
                pieces.push(group.to_vec());
                arcs = 0;
            }
        }
        arcs += group.iter().map(|&history| grammar.arcs.get(history as usize).len()).sum::<usize>();
    }
    pieces
}

/// An arc for each word and next history that several pieces have. `reversed` is [`Grammar::reversed`].
fn shared_arcs(grammar: &Grammar, reversed: &Buckets<Arc>, pieces: &[Vec<u32>]) -> Vec<Arc> {
    let mut piece_of = vec![0u32; grammar.num_states()];
    for (histories, piece) in pieces.iter().zip(0..) {
        histories.iter().for_each(|&history| piece_of[history as usize] = piece);
    }
    let mut shared = Vec::new();
    let mut entering = Vec::new();
    for to in (0..grammar.num_states()).filter(|&to| reversed.get(to).len() > 1) {
        entering.clear();
        entering.extend(reversed.get(to).iter().map(|arc| (arc.word, piece_of[arc.to as usize])));
        entering.sort_unstable_by_key(|&(word, _)| word);
        let words = entering.chunk_by(|a, b| a.0 == b.0).filter(|arcs| arcs.iter().any(|arc| arc.1 != arcs[0].1));
        shared.extend(words.map(|arcs| Arc { to: to as u32, log_weight: 0.0, word: arcs[0].0 }));
    }
    shared
}

/// Takes pieces as they are finished, and assembles them in their order.
struct Queue<'a> {
    assembly: Assembly,
    waiting: BTreeMap<usize, Piece<'a>>,
    next: usize,
}

impl<'a> Queue<'a> {
    fn add(&mut self, sources: &Sources<'_>, index: usize, piece: Piece<'a>) {
        self.waiting.insert(index, piece);
        while let Some(piece) = self.waiting.remove(&self.next) {
            self.assembly.add(sources, &piece);
            self.next += 1;
        }
    }
}

fn assemble(
    grammar: Grammar,
    vocabulary: &Vocabulary<'_>,
    model: &TransitionModel,
    scales: Scales,
    piece_arcs: usize,
) -> Assembly {
    let reversed = grammar.reversed();
    let roots = Roots::new(&grammar, &reversed, vocabulary);
    let sources = &Sources { grammar, vocabulary, roots, runs: Runs::new(model, scales) };
    let pieces = divide(sources, piece_arcs);
    let mut assembly = Assembly::new(sources);
    // Aligning builds many small graphs, on threads that are busy already.
    if let [histories] = &pieces[..] {
        assembly.add(sources, &Expander::new(sources, &mut Triphones::new(model), None).trees(histories));
        return assembly;
    }
    let shared = shared_arcs(&sources.grammar, &reversed, &pieces);
    drop(reversed);
    let base = Expander::new(sources, &mut Triphones::new(model), None).tails(&shared);
    assembly.add(sources, &base);
    let queue = Mutex::new(Queue { assembly, waiting: BTreeMap::new(), next: 0 });
    pieces.iter().enumerate().par_bridge().for_each_init(
        || Triphones::new(model),
        |triphones, (index, histories)| {
            let piece = Expander::new(sources, triphones, Some(&base)).trees(histories);
            queue.lock().unwrap_or_else(PoisonError::into_inner).add(sources, index, piece);
        },
    );
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).assembly
}

/// The graph of a grammar, from pieces of about `piece_arcs`.
pub(super) fn build(
    grammar: Grammar,
    vocabulary: &Vocabulary<'_>,
    model: &TransitionModel,
    scales: Scales,
    piece_arcs: usize,
) -> Built {
    assemble(grammar, vocabulary, model, scales, piece_arcs).finish()
}
