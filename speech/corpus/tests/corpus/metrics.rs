//! Word and boundary errors, against enumeration and against sums done on paper.

use crate::Folder;
use senone_corpus::BoundaryErrors;
use senone_corpus::wer::{Matching, Score, Texts};

/// The edit distance by its recursive definition.
fn distance(said: &[&str], heard: &[&str]) -> usize {
    let (Some(first_said), Some(first_heard)) = (said.first(), heard.first()) else { return said.len() + heard.len() };
    let paired = distance(&said[1..], &heard[1..]) + usize::from(first_said != first_heard);
    paired.min(1 + distance(&said[1..], heard)).min(1 + distance(said, &heard[1..]))
}

#[test]
fn the_word_error_rate_is_the_summed_distance_over_the_reference_words() {
    let sentence = |seed: u64| {
        let bits = xxhash_rust::xxh3::xxh3_64(&seed.to_le_bytes());
        (0..bits % 6).map(|at| ["a", "b", "c", "d"][(bits >> (8 + 2 * at)) as usize % 4]).collect::<Vec<_>>()
    };
    let texts =
        |ids: std::ops::Range<u64>, salt| ids.map(|id| (format!("u{id:03}"), sentence(id + salt).join(" "))).collect();
    let (references, hypotheses): (Texts, Texts) = (texts(0..200, 0), texts(10..205, 1000));
    let score = Score::new(&references, &hypotheses, Matching::Plain);

    let errors_of = |id: u64| distance(&sentence(id), &if id < 10 { Vec::new() } else { sentence(id + 1000) });
    let errors: usize = (0..200).map(errors_of).sum();
    let words: usize = (0..200).map(|id| sentence(id).len()).sum();
    assert_eq!((score.edits.total(), score.words), (errors, words));
    assert_eq!(score.percent(), 100.0 * errors as f64 / words as f64);
    assert_eq!(score.wrong_utterances, (0..200).filter(|&id| errors_of(id) > 0).count());
    assert_eq!((score.without_hypothesis.len(), score.without_reference.len()), (10, 5));
}

#[test]
fn boundaries_count_once_and_every_utterance_is_accounted_for() {
    let folder = Folder::new();
    // The boundaries of u are at 1.0, 1.1 and 1.3, and after a pause at 2.0 and 2.2.
    folder.put("reference", "u 1 1.0 0.1 a\nu 1 1.1 0.2 b\nu 1 2.0 0.2 c\nlost 1 0 1 a\n");
    // They are found 10 ms late, 25 ms early, on time, 40 ms late and 5 ms late.
    let result = "u 1 1.01 0.065 a\nu 1 1.075 0.225 b\nu 1 2.04 0.165 c\nnew 1 0 1 a\n";
    folder.put("result", result);
    let errors = BoundaryErrors::of_files(&folder.path("reference"), &folder.path("result")).unwrap();
    assert_eq!([errors.utterances, errors.without_reference, errors.without_result], [1; 3]);
    let errors = errors.deviations;
    for (found, expected) in [(errors.mean_ms, 16.0), (errors.signed_ms, 6.0), (errors.within_25ms, 80.0)] {
        assert!((found - expected).abs() < 1e-9, "{errors:?}");
    }
    folder.put("result", "new 1 0 1 a\n");
    BoundaryErrors::of_files(&folder.path("reference"), &folder.path("result")).unwrap_err();
}
