//! Matches recognised words to a transcript: first all the runs that agree, and then the weightiest of them that are in order.

use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A symbol that matches nothing, not even itself.
pub(super) const NO_WORD: u32 = u32::MAX;

/// Words that agree: `len` of them from a place in what was recognised, and from one in the transcript.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Run {
    pub recognised: usize,
    pub written: usize,
    pub len: usize,
}

/// A phrase that the transcript has more often than this says nothing about the place.
const MOST_OCCURRENCES: usize = 256;

/// The runs of `least` words or more, as long as they can be, but for those whose recognised words lie inside a longer one's.
pub(super) fn runs(recognised: &[u32], written: &[u32], least: usize) -> Vec<Run> {
    let mut places = FxHashMap::<&[u32], Vec<usize>>::default();
    for phrase in recognised.windows(least).filter(|phrase| !phrase.contains(&NO_WORD)) {
        places.entry(phrase).or_default();
    }
    for (place, phrase) in written.windows(least).enumerate() {
        if let Some(places) = places.get_mut(phrase) {
            places.push(place);
        }
    }
    let agree = |(a, b): &(&u32, &u32)| a == b && **a != NO_WORD;
    let (mut runs, mut covered) = (Vec::new(), 0);
    for (start, phrase) in recognised.windows(least).enumerate() {
        let Some(places) = places.get(phrase).filter(|places| places.len() <= MOST_OCCURRENCES) else { continue };
        let is_new =
            |&&place: &&usize| start == 0 || place == 0 || !agree(&(&recognised[start - 1], &written[place - 1]));
        let run = |&place: &usize| Run {
            recognised: start,
            written: place,
            len: recognised[start..].iter().zip(&written[place..]).take_while(agree).count(),
        };
        let found: Vec<_> = places.iter().filter(is_new).map(run).collect();
        let longest = found.iter().map(|run| run.len).max().unwrap_or(0);
        if start + longest > covered {
            covered = start + longest;
            runs.extend(found.into_iter().filter(|run| run.len == longest));
        }
    }
    runs
}

/// The words of `runs` that are in the same order on both sides and have the greatest sum of `weights`, as runs again. The
/// weights are positive, and by recognised word.
pub(super) fn in_order(runs: &[Run], weights: &[f32]) -> Vec<Run> {
    let mut pairs: Vec<_> =
        runs.iter().flat_map(|run| (0..run.len).map(|at| (run.recognised + at, run.written + at))).collect();
    // This order keeps one recognised word from being used twice.
    pairs.sort_unstable_by_key(|&(recognised, written)| (recognised, std::cmp::Reverse(written)));
    // By the written word that it ends at, the weight and the last pair of each chain that no earlier one outweighs.
    let mut chains = BTreeMap::<usize, (f64, usize)>::new();
    let mut before = Vec::with_capacity(pairs.len());
    for (index, &(recognised, written)) in pairs.iter().enumerate() {
        let extended = chains.range(..written).next_back().map(|(_, &chain)| chain);
        before.push(extended.map(|(_, last)| last));
        let weight = extended.map_or(0.0, |(weight, _)| weight) + f64::from(weights[recognised]);
        if chains.get(&written).is_some_and(|&(other, _)| other >= weight) {
            continue;
        }
        while let Some((&later, _)) = chains.range(written..).next().filter(|(_, (other, _))| *other <= weight) {
            chains.remove(&later);
        }
        chains.insert(written, (weight, index));
    }
    let last = chains.last_key_value().map(|(_, &(_, last))| last);
    let mut chain: Vec<_> = std::iter::successors(last, |&index| before[index]).map(|index| pairs[index]).collect();
    chain.reverse();
    let runs = chain.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b);
    runs.map(|run| Run { recognised: run[0].0, written: run[0].1, len: run.len() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use primitives::hash::scramble;

    #[test]
    fn runs_agree_and_cannot_be_made_longer() {
        let written = [1, 2, 3, 4, 5, 2, 3, 4, 9, NO_WORD, 7, 8, 1, 2, 3, 4, 5];
        let recognised = [6, 1, 2, 3, 4, 5, 0, 4, 9, NO_WORD, 7, 8, 1];
        let run = |recognised, written, len| Run { recognised, written, len };
        assert_eq!(runs(&recognised, &written, 3), [run(1, 0, 5), run(1, 12, 5), run(10, 10, 3)]);
    }

    #[test]
    fn the_chain_weighs_as_much_as_the_best_of_all_subsets() {
        for seed in 0..50 {
            let pick = |at: u64| (scramble(100 * seed + at) % 8) as usize;
            let words: Vec<_> =
                (0..10).map(|at| Run { recognised: pick(2 * at), written: pick(2 * at + 1), len: 1 }).collect();
            let is_ordered = |subset: &u32| {
                let chosen = || words.iter().enumerate().filter(|(at, _)| subset >> at & 1 == 1);
                let precedes = |a: &Run, b: &Run| a.recognised < b.recognised && a.written < b.written;
                chosen().all(|(i, a)| chosen().all(|(j, b)| i == j || precedes(a, b) || precedes(b, a)))
            };
            let weights: Vec<_> = (20..28).map(|at| 1.0 + pick(at) as f32).collect();
            let weigh =
                |subset: u32| (0..10).filter(|at| subset >> at & 1 == 1).map(|at| weights[words[at].recognised]).sum();
            let best = (0..1u32 << 10).filter(is_ordered).map(weigh).fold(0.0, f32::max);
            let chain = in_order(&words, &weights);
            assert_eq!(chain.iter().flat_map(|run| &weights[run.recognised..][..run.len]).sum::<f32>(), best);
        }
    }
}
