use super::*;
use crate::hash::scramble;

/// The best of all alignments, tried one by one.
fn enumerated(reference: &[u64], hypothesis: &[u64]) -> Edits {
    let (Some(said), Some(heard)) = (reference.first(), hypothesis.first()) else {
        return Edits { substitutions: 0, deletions: reference.len(), insertions: hypothesis.len() };
    };
    let mut paired = enumerated(&reference[1..], &hypothesis[1..]);
    paired.substitutions += usize::from(said != heard);
    let mut deleted = enumerated(&reference[1..], hypothesis);
    deleted.deletions += 1;
    let mut inserted = enumerated(reference, &hypothesis[1..]);
    inserted.insertions += 1;
    [paired, deleted, inserted].into_iter().min_by_key(|edits| (edits.total(), edits.substitutions)).unwrap()
}

/// The edits and the substitutions, by the textbook's whole table.
fn tabulated(reference: &[u64], hypothesis: &[u64]) -> (usize, usize) {
    let mut above: Vec<_> = (0..=hypothesis.len()).map(|col| (col, 0)).collect();
    for (row, said) in reference.iter().enumerate() {
        let mut cells = vec![(row + 1, 0)];
        for (col, heard) in hypothesis.iter().enumerate() {
            let differs = usize::from(said != heard);
            let paired = (above[col].0 + differs, above[col].1 + differs);
            let gap = above[col + 1].min(cells[col]);
            cells.push(paired.min((gap.0 + 1, gap.1)));
        }
        above = cells;
    }
    above[hypothesis.len()]
}

/// The edits of [`align`], once its pairs are seen to be in order, complete and rightly named.
#[track_caller]
fn aligned(said: &[u64], heard: &[u64]) -> Edits {
    let mut edits = Edits::default();
    let mut rows = Vec::new();
    let mut cols = Vec::new();
    for pair in align(said, heard) {
        match pair {
            Pair::Match { reference, hypothesis } | Pair::Substitution { reference, hypothesis } => {
                let differs = said[reference] != heard[hypothesis];
                assert_eq!(differs, matches!(pair, Pair::Substitution { .. }));
                edits.substitutions += usize::from(differs);
                rows.push(reference);
                cols.push(hypothesis);
            }
            Pair::Deletion { reference } => {
                edits.deletions += 1;
                rows.push(reference);
            }
            Pair::Insertion { hypothesis } => {
                edits.insertions += 1;
                cols.push(hypothesis);
            }
        }
    }
    assert!(rows.into_iter().eq(0..said.len()) && cols.into_iter().eq(0..heard.len()));
    edits
}

fn text(seed: u64, length: u64, vocabulary: u64) -> Vec<u64> {
    (0..length).map(|position| scramble(scramble(seed) ^ position) % vocabulary).collect()
}

/// About one word in `every` is dropped, changed or doubled.
fn garbled(words: &[u64], every: u64) -> Vec<u64> {
    let mut heard = Vec::new();
    for (&word, position) in words.iter().zip(0..) {
        match scramble(position) % (3 * every) {
            0 => {}
            1 => heard.push(word + 1),
            2 => heard.extend([word, word]),
            _ => heard.push(word),
        }
    }
    heard
}

#[test]
fn short_sequences_get_the_best_of_all_alignments() {
    let digits = |length, number: u64| (0..length).map(|digit| number / 3u64.pow(digit) % 3).collect();
    let all: Vec<Vec<u64>> = (0..=4).flat_map(|length| (0..3u64.pow(length)).map(move |n| digits(length, n))).collect();
    for said in &all {
        for heard in &all {
            let best = enumerated(said, heard);
            assert_eq!(Edits::between(said, heard), best, "{said:?} {heard:?}");
            assert_eq!(aligned(said, heard), best, "{said:?} {heard:?}");
        }
    }
}

#[test]
fn sequences_of_several_strips_match_the_whole_table() {
    for vocabulary in [2, 30, 100_000] {
        let said = text(1, 3300, vocabulary);
        let other = text(2, 3100, vocabulary);
        let hypotheses = [
            garbled(&said, 50),
            garbled(&said, 3),
            // The best path strays far from the corners' diagonals, and comes back.
            [&said[1300..], &other[..1300]].concat(),
            garbled(&[&said[..500], &said[2200..]].concat(), 10),
            other[..7].to_vec(),
            other,
        ];
        for heard in &hypotheses {
            for (said, heard) in [(&said, heard), (heard, &said)] {
                let edits = Edits::between(said, heard);
                assert_eq!((edits.total(), edits.substitutions), tabulated(said, heard));
                assert_eq!(aligned(said, heard), edits);
            }
        }
    }
}

#[test]
fn scores_beyond_32_bits_are_exact() {
    let said: Vec<u64> = (0..100_000).collect();
    let kept = said.iter().filter(|&&word| word % 1000 != 500);
    let heard: Vec<u64> = kept.map(|&word| if word % 100 == 7 { u64::MAX } else { word }).collect();
    assert_eq!(aligned(&said, &heard), Edits { substitutions: 1000, deletions: 100, insertions: 0 });
}
