//! Words in scripts that put no spaces between them.
//!
//! Of all the ways to cut a text, the best leaves the fewest letters outside the vocabulary's words, and then has the fewest
//! words. Among equals the last word is the longest, which in Chinese is right more often than the first.

use crate::Vocabulary;
use crate::characters::{is_letter, is_unspaced};
use unicode_normalization::char::is_combining_mark;

/// No word has more clusters. It bounds the time, whatever the vocabulary holds.
const LONGEST_WORD: usize = 40;

/// Whether a word may end between two characters. Other scripts' runs stay whole, for the tokenizer to read.
fn may_cut(before: char, after: char) -> bool {
    let is_leading_vowel = matches!(before, 'เ'..='ไ' | 'ເ'..='ໄ');
    let is_trailing = is_combining_mark(after) || "ะาำๅະາຳゃゅょャュョﾞﾟ".contains(after);
    (is_unspaced(before) || is_unspaced(after)) && !is_leading_vowel && !is_trailing
}

/// The best way to cut the text up to some cluster.
#[derive(Clone, Copy)]
struct Path {
    /// The letters in no word, and the words.
    cost: (usize, usize),
    /// The cluster at which its last piece starts.
    start: usize,
    is_word: bool,
}

/// The pieces of `text`, in order: words of the vocabulary, and what lies between them in each script.
pub(crate) fn split<'a>(text: &'a str, vocabulary: &(impl Vocabulary + ?Sized)) -> Vec<&'a str> {
    let pairs = text.chars().zip(text.char_indices().skip(1));
    let inner = pairs.filter(|&(before, (_, after))| may_cut(before, after)).map(|(_, (at, _))| at);
    let cuts: Vec<_> = [0].into_iter().chain(inner).chain([text.len()]).collect();

    let mut best = vec![Path { cost: (usize::MAX, 0), start: 0, is_word: false }; cuts.len()];
    best[0].cost = (0, 0);
    for start in 0..cuts.len() - 1 {
        let (unknown, words) = best[start].cost;
        let mut offer = |end: usize, cost, is_word| {
            if cost < best[end].cost {
                best[end] = Path { cost, start, is_word };
            }
        };
        for end in (start + 1..cuts.len()).take(LONGEST_WORD) {
            let piece = &text[cuts[start]..cuts[end]];
            if !vocabulary.has_prefix(piece) {
                break;
            }
            if vocabulary.find(piece).is_some() {
                offer(end, (unknown, words + 1), true);
            }
        }
        let letters = text[cuts[start]..cuts[start + 1]].matches(is_letter).count();
        offer(start + 1, (unknown + letters, words + 1), false);
    }

    let is_unknown_cluster = |end: usize| !best[end].is_word && text[cuts[end - 1]..cuts[end]].contains(is_unspaced);
    let mut pieces = Vec::new();
    let mut end = cuts.len() - 1;
    while end > 0 {
        let mut start = best[end].start;
        while start > 0 && is_unknown_cluster(end) && is_unknown_cluster(start) {
            start -= 1;
        }
        pieces.push(&text[cuts[start]..cuts[end]]);
        end = start;
    }
    pieces.reverse();
    pieces
}
