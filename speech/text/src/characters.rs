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
const PUNCTUATION: &str = ".,;:!?\"()…“”„«»‹›¿¡–—―。，、！？；：（）「」『』《》・،؟।";
/// Those that are read aloud, besides those of currencies.
const SIGNS: &str = "&%+=@#§¶°×÷±≤≥≈≠‰√∞©℃℉№";
/// Letters that are not a plainer one with an accent, and how English writes them.
const LIGATURES: [(char, &str); 9] =
    [('ß', "ss"), ('æ', "ae"), ('œ', "oe"), ('ø', "o"), ('ł', "l"), ('đ', "d"), ('ð', "d"), ('þ', "th"), ('ı', "i")];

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

pub(crate) fn is_punctuation(c: char) -> bool {
    class(c) == Class::Punctuation
}

pub(crate) fn is_currency(c: char) -> bool {
    matches!(c, '$' | '¢'..='¥' | '฿' | '₠'..='₿' | '￠' | '￡' | '￥')
}

/// Whether a mark stands for a word, as `&`, `%` and `$` do.
pub(crate) fn is_sign(c: char) -> bool {
    let narrow = if ('！'..='～').contains(&c) { c.nfkc().next().unwrap_or(c) } else { c };
    is_currency(narrow) || SIGNS.contains(narrow)
}

pub(crate) fn is_dash(c: char) -> bool {
    matches!(c, '-' | '−' | TYPOGRAPHIC_HYPHEN..='―')
}

/// A note of music or an emoji, which stands for a sound if for anything.
pub(crate) fn is_pictograph(c: char) -> bool {
    matches!(c, '♩'..='♬' | '☺' | '❤' | '\u{1f300}'..='\u{1faff}')
}

/// Whether a letter is of a script that puts no spaces between words: Thai, Lao, Burmese, Khmer, kana or Chinese characters.
pub(crate) fn is_unspaced(c: char) -> bool {
    let is_of_script = matches!(c,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '々'..='〇' | '\u{3040}'..='\u{30ff}'
        | '\u{31f0}'..='\u{31ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}'
        | '\u{20000}'..='\u{323af}');
    is_of_script && is_letter(c)
}

/// Whether a text has letters, and none of them in lower case.
pub(crate) fn is_capitals(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

/// A spelling with ordinary apostrophes and hyphens, and without ligatures or invisible marks.
pub fn plain_typography(spelling: &str) -> String {
    let plain = |c| match c {
        TYPOGRAPHIC_HYPHEN => '-',
        _ if is_apostrophe(c) => '\'',
        _ => c,
    };
    // Most spellings need none of Unicode's tables, and a lexicon folds all of its own as it loads.
    if spelling.is_ascii() {
        return if spelling.contains('`') { spelling.chars().map(plain).collect() } else { spelling.into() };
    }
    let visible = spelling.nfkc().filter(|c| ![SOFT_HYPHEN, ZERO_WIDTH_SPACE, BYTE_ORDER_MARK].contains(c));
    visible.map(plain).collect()
}

/// A spelling without letter case or typography.
pub fn fold(spelling: &str) -> String {
    let mut plain = plain_typography(spelling);
    if plain.is_ascii() {
        plain.make_ascii_lowercase();
        return plain;
    }
    // Turkish. Unicode's own lower case keeps the dot as an accent.
    plain.replace('İ', "i").to_lowercase()
}

/// A spelling [folded](fold) and without accents, as an English lexicon has it.
pub fn unaccented(spelling: &str) -> String {
    let mut plain = String::new();
    for c in fold(spelling).nfd().filter(|&c| !is_combining_mark(c)) {
        match LIGATURES.iter().find(|&&(ligature, _)| ligature == c) {
            Some((_, letters)) => plain.push_str(letters),
            None => plain.push(c),
        }
    }
    plain
}

/// The characters by which two texts are compared: all but spaces and punctuation, each [folded](fold).
pub fn plain_characters(text: &str) -> impl Iterator<Item = String> {
    let visible = text.nfc().filter(|&c| !c.is_whitespace() && !is_punctuation(c));
    visible.map(|c| fold(c.encode_utf8(&mut [0; 4]))).filter(|folded| !folded.is_empty())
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
            ("İki", "iki"),
            ("I\u{307}ki", "iki"),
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
    fn english_spellings_have_no_accents() {
        assert_eq!(unaccented("José Strauß, Łódź, Ærø"), "jose strauss, lodz, aero");
    }

    #[test]
    fn every_punctuation_mark_breaks_words() {
        assert!(PUNCTUATION.chars().all(|c| class(c) == Class::Punctuation && is_word_break(c)));
    }
}
