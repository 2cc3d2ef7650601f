//! What each character is to a word. All rules of punctuation and typography stand here.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const SOFT_HYPHEN: char = '\u{ad}';
const ZERO_WIDTH_SPACE: char = '\u{200b}';
const ZERO_WIDTH_NON_JOINER: char = '\u{200c}';
const ZERO_WIDTH_JOINER: char = '\u{200d}';
const TYPOGRAPHIC_HYPHEN: char = '\u{2010}';
const BYTE_ORDER_MARK: char = '\u{feff}';

const APOSTROPHES: [char; 5] = ['\'', '’', '‘', 'ʼ', '`'];
const PUNCTUATION: &str = ".,;:!?\"()…“”„«»‹›¿¡–—。，、！？；：،؟।";
const NOTE_BRACKETS: [(char, char); 3] = [('[', ']'), ('<', '>'), ('{', '}')];

#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// A letter, a digit or a combining mark.
    Letter,
    /// Holds together the letters on its two sides: an apostrophe, a soft hyphen or a zero-width joiner.
    Joiner,
    /// Belongs to the sentence, so two words that differ only by it at their ends are the same.
    Punctuation,
    /// Anything else. It may tell two words apart, as in `th-`, `$5` and `c++`.
    Symbol,
}

fn class(c: char) -> Class {
    if c.is_alphanumeric() || is_combining_mark(c) {
        Class::Letter
    } else if is_apostrophe(c) || [SOFT_HYPHEN, ZERO_WIDTH_NON_JOINER, ZERO_WIDTH_JOINER].contains(&c) {
        Class::Joiner
    } else if PUNCTUATION.contains(c) {
        Class::Punctuation
    } else {
        Class::Symbol
    }
}

pub(crate) fn is_letter(c: char) -> bool {
    class(c) == Class::Letter
}

pub(crate) fn is_apostrophe(c: char) -> bool {
    APOSTROPHES.contains(&c)
}

/// Whether a character between two letters ends one word and starts another.
pub(crate) fn is_word_break(c: char) -> bool {
    matches!(class(c), Class::Punctuation | Class::Symbol)
}

/// `[noise]`, `<laugh>` or `{cough}`: a sound, and not a word to be spelled out.
pub(crate) fn is_note(text: &str) -> bool {
    NOTE_BRACKETS.iter().any(|&(open, close)| text.starts_with(open) && text.ends_with(close))
}

/// A spelling without letter case or typography.
pub fn fold(spelling: &str) -> String {
    let plain = |c| match c {
        TYPOGRAPHIC_HYPHEN => '-',
        _ if is_apostrophe(c) => '\'',
        _ => c,
    };
    // Most spellings need none of Unicode's tables, and a lexicon folds all of its own as it loads.
    if spelling.is_ascii() {
        return spelling.chars().map(|c| plain(c.to_ascii_lowercase())).collect();
    }
    let visible = spelling.nfkc().filter(|c| ![SOFT_HYPHEN, ZERO_WIDTH_SPACE, BYTE_ORDER_MARK].contains(c));
    visible.map(plain).collect::<String>().to_lowercase()
}

/// What stands between the spaces of a text, [folded](fold) and without punctuation at its ends: the words by which
/// two texts are compared.
pub fn plain_words(text: &str) -> impl Iterator<Item = String> {
    let bare = text.split_whitespace().map(|word| word.trim_matches(|c| class(c) == Class::Punctuation));
    bare.map(fold).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_removes_case_and_typography_and_keeps_accents() {
        let cases = [
            ("DON`T", "don't"),
            ("Don’t", "don't"),
            ("CAFE\u{301}", "café"),
            ("ﬁ\u{ad}ne", "fine"),
            ("\u{feff}Ｘ\u{2011}ray", "x-ray"),
        ];
        for (typed, folded) in cases {
            assert_eq!(fold(typed), folded);
        }
    }

    #[test]
    fn plain_words_lose_punctuation_and_keep_symbols() {
        let words: Vec<_> = plain_words("“Well, it’s — (th-) $5 'em… <unk>. 好。").collect();
        assert_eq!(words, ["well", "it's", "th-", "$5", "'em", "<unk>", "好"]);
    }

    #[test]
    fn every_punctuation_mark_breaks_words() {
        assert!(PUNCTUATION.chars().all(|c| class(c) == Class::Punctuation && is_word_break(c)));
    }
}
