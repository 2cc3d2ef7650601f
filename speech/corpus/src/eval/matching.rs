//! Pairing the labels that two sequences have in common.

use primitives::edit_distance::{Pair, align};
use std::ops::Range;

/// The most labels that are paired by their longest runs: those of a minute's phones. That takes cubic time at worst,
/// and in a long recording may pair a sentence with its repetition elsewhere.
const MOST_BY_RUNS: usize = 600;

/// The places of two equal labels, in the reference and in the result.
pub(super) type Match = [usize; 2];

/// The start and the length of the longest run that the two ranges have in common. Of several, it is the first in the
/// reference, and then in the result.
fn longest_run(reference: &[&str], result: &[&str], [rows, columns]: &[Range<usize>; 2]) -> (Match, usize) {
    let mut longest = ([0, 0], 0);
    let mut lengths = vec![0; columns.len()];
    for row in rows.clone() {
        let mut diagonal = 0;
        for (length, column) in lengths.iter_mut().zip(columns.clone()) {
            let own = if reference[row] == result[column] { diagonal + 1 } else { 0 };
            diagonal = std::mem::replace(length, own);
            if own > longest.1 {
                longest = ([row + 1 - own, column + 1 - own], own);
            }
        }
    }
    longest
}

/// Takes the longest common run, and then does the same on each side of it (Ratcliff and Obershelp, as in Python's
/// `difflib`).
fn by_runs(reference: &[&str], result: &[&str]) -> Vec<Match> {
    let mut matches = Vec::new();
    let mut open = vec![[0..reference.len(), 0..result.len()]];
    while let Some(ranges) = open.pop() {
        let ([row, column], length) = longest_run(reference, result, &ranges);
        if length > 0 {
            let [rows, columns] = ranges;
            matches.extend((0..length).map(|step| [row + step, column + step]));
            open.push([rows.start..row, columns.start..column]);
            open.push([row + length..rows.end, column + length..columns.end]);
        }
    }
    matches
}

/// The labels that are partners, in any order.
pub(super) fn matches(reference: &[&str], result: &[&str]) -> Vec<Match> {
    if reference.len().max(result.len()) <= MOST_BY_RUNS {
        return by_runs(reference, result);
    }
    let equal =
        |pair| if let Pair::Match { reference, hypothesis } = pair { Some([reference, hypothesis]) } else { None };
    align(reference, result).into_iter().filter_map(equal).collect()
}
