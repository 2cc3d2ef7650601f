//! Transcripts as people type them, to words.

use super::{Lexicon, Units};
use primitives::WordId;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// A word of a transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// As the transcript spells it, less any punctuation that was not part of the word.
    pub text: &'a str,
    /// Its entry, if the lexicon has one.
    pub word: Option<WordId>,
}

const APOSTROPHES: [char; 5] = ['\'', '’', '‘', 'ʼ', '`'];

/// A spelling without letter case or typography.
pub fn fold(spelling: &str) -> String {
    let plain = |c| if APOSTROPHES.contains(&c) { '\'' } else { c };
    if spelling.is_ascii() {
        return spelling.chars().map(|c| plain(c.to_ascii_lowercase())).collect();
    }
    let visible = spelling.nfkc().filter(|c| !matches!(c, '\u{ad}' | '\u{200b}' | '\u{feff}'));
    visible.map(|c| if c == '‐' { '-' } else { plain(c) }).collect::<String>().to_lowercase()
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c)
}

/// Whether a character stands between two words. Joiners and soft hyphens belong to the word that they are in.
fn separates(c: char) -> bool {
    !(is_letter(c) || APOSTROPHES.contains(&c) || matches!(c, '\u{ad}' | '\u{200c}' | '\u{200d}'))
}

/// `[noise]`, `<laugh>` or `{cough}`: a sound, and not a word to be spelled out.
fn is_note(text: &str) -> bool {
    [('[', ']'), ('<', '>'), ('{', '}')].iter().any(|&(open, close)| text.starts_with(open) && text.ends_with(close))
}

impl Units {
    /// The base phones of a word.
    pub fn spell(self, word: &str) -> Vec<String> {
        if self == Self::Phones {
            return vec![word.into()];
        }
        let mut letters = Vec::<String>::new();
        for c in fold(word).chars().filter(|&c| is_letter(c)) {
            match letters.last_mut() {
                Some(letter) if is_combining_mark(c) && !c.is_alphabetic() => letter.push(c),
                _ => letters.push(c.into()),
            }
        }
        letters
    }
}

impl Lexicon {
    /// Splits a transcript into words.
    ///
    /// What stands between spaces is looked up as it is, since a colon or an apostrophe can be a letter.
    /// Failing that, punctuation comes off its ends, as little as will find an entry; then it is split at
    /// hyphens and the like; then at an apostrophe, if the lexicon has both halves.
    pub fn tokenize<'a>(&self, transcript: &'a str) -> Vec<Token<'a>> {
        let mut tokens = Vec::new();
        for text in transcript.split_whitespace() {
            match self.find(text) {
                None if self.units() != Some(Units::Phones) => self.split(text, &mut tokens),
                word => tokens.push(Token { text, word }),
            }
        }
        tokens
    }

    /// The entry for `text` with the least punctuation taken off its ends, or else `text` without any.
    fn trimmed<'a>(&self, text: &'a str) -> Option<Token<'a>> {
        const MARKS_TRIED: usize = 3;
        let start = text.find(is_letter)?;
        let end = text.trim_end_matches(|c| !is_letter(c)).len();
        let starts = text[..start].char_indices().rev().take(MARKS_TRIED).map(|(at, _)| at).chain([start]);
        let ends = text[end..].char_indices().take(MARKS_TRIED).map(|(at, c)| end + at + c.len_utf8()).chain([end]);
        let mut cuts: Vec<_> = starts.flat_map(|start| ends.clone().map(move |end| &text[start..end])).collect();
        cuts.sort_by_key(|cut| std::cmp::Reverse(cut.len()));
        let known = |text| self.find(text).map(Some).or(is_note(text).then_some(None)).map(|word| Token { text, word });
        cuts.into_iter().find_map(known).or(Some(Token { text: &text[start..end], word: None }))
    }

    fn split<'a>(&self, text: &'a str, tokens: &mut Vec<Token<'a>>) {
        let Some(whole) = self.trimmed(text) else { return };
        if whole.word.is_some() || is_note(whole.text) || !whole.text.contains(char::is_alphabetic) {
            return tokens.push(whole);
        }
        for part in text.split(separates).filter_map(|part| self.trimmed(part)) {
            let apostrophe = part.text.char_indices().find(|(_, c)| part.word.is_none() && APOSTROPHES.contains(c));
            let halves = apostrophe.into_iter().flat_map(|(at, c)| [at, at + c.len_utf8()]).map(|at| {
                let (first, second) = part.text.split_at(at);
                [first, second].map(|text| Token { text, word: self.find(text) })
            });
            match halves.into_iter().find(|halves| halves.iter().all(|half| half.word.is_some())) {
                Some(halves) => tokens.extend(halves),
                None => tokens.push(part),
            }
        }
    }

    /// The spelling under which an unknown token could be given a pronunciation; `None` for known words and
    /// for notes such as `[noise]`.
    pub fn new_spelling(&self, token: &Token<'_>) -> Option<String> {
        let exact = self.units() == Some(Units::Phones);
        let spelling = || if exact { token.text.nfc().collect() } else { fold(token.text) };
        (token.word.is_none() && !is_note(token.text)).then(spelling)
    }
}
