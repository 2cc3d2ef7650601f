//! Transcripts as people type them, to words.

use crate::characters::{is_apostrophe, is_letter, is_note, is_word_break};
use primitives::WordId;
use std::cmp::Reverse;
use std::ops::Range;

/// The most marks at one end of a word that may be part of its entry, as the dots of `um...` are. It bounds the
/// look-ups for a word, however long a row of marks is.
const MAX_MARKS_KEPT: usize = 3;

/// A word of a transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// As the transcript spells it, less any punctuation that was not part of the word.
    pub text: &'a str,
    /// Where `text` starts in the transcript, in bytes.
    pub offset: usize,
    /// Its entry, if the vocabulary has one.
    pub word: Option<WordId>,
}

impl Token<'_> {
    /// Its bytes in the transcript.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }

    /// Whether it is in brackets, as `[noise]`, `<laugh>` and `{cough}` are: a sound, and not a word to be spelled out.
    pub fn is_note(&self) -> bool {
        is_note(self.text)
    }
}

/// Splits a transcript into words. `find` gives the entry of a spelling, if there is one.
///
/// What stands between spaces is looked up as it is, since a colon or an apostrophe can be a letter. Failing that,
/// marks come off its ends, as few as will find an entry; then it is split at hyphens and the like; then at an
/// apostrophe, if both halves have entries.
pub fn tokenize(transcript: &str, find: impl Fn(&str) -> Option<WordId>) -> Vec<Token<'_>> {
    let tokenizer = Tokenizer { transcript, find };
    let mut tokens = Vec::new();
    for text in transcript.split_whitespace() {
        tokenizer.push_words(text, &mut tokens);
    }
    tokens
}

/// A token for all that stands between two spaces.
pub(crate) fn split_at_spaces(transcript: &str, find: impl Fn(&str) -> Option<WordId>) -> Vec<Token<'_>> {
    let tokenizer = Tokenizer { transcript, find };
    transcript.split_whitespace().map(|text| tokenizer.look_up(text)).collect()
}

/// Every `text` that its methods take is a slice of `transcript`.
struct Tokenizer<'a, F> {
    transcript: &'a str,
    find: F,
}

impl<'a, F: Fn(&str) -> Option<WordId>> Tokenizer<'a, F> {
    fn look_up(&self, text: &'a str) -> Token<'a> {
        let offset = text.as_ptr().addr() - self.transcript.as_ptr().addr();
        Token { text, offset, word: (self.find)(text) }
    }

    /// Appends the words of what stands between two spaces.
    fn push_words(&self, text: &'a str, tokens: &mut Vec<Token<'a>>) {
        let as_typed = self.look_up(text);
        if as_typed.word.is_some() {
            return tokens.push(as_typed);
        }
        let Some(trimmed) = self.trim(text) else { return };
        let is_number = !trimmed.text.contains(char::is_alphabetic);
        if trimmed.word.is_some() || trimmed.is_note() || is_number {
            return tokens.push(trimmed);
        }
        for part in text.split(is_word_break).filter_map(|part| self.trim(part)) {
            match self.split_clitic(part) {
                Some(halves) => tokens.extend(halves),
                None => tokens.push(part),
            }
        }
    }

    /// The entry or note that is left of `text` with the fewest marks taken off its ends, or else `text` without any.
    /// `None` if it is nothing but marks.
    fn trim(&self, text: &'a str) -> Option<Token<'a>> {
        let first_letter = text.find(is_letter)?;
        let letters_end = text.trim_end_matches(|c| !is_letter(c)).len();
        let marks_before = text[..first_letter].char_indices().rev().take(MAX_MARKS_KEPT);
        let marks_after = text[letters_end..].char_indices().take(MAX_MARKS_KEPT);
        let starts = marks_before.map(|(at, _)| at).chain([first_letter]);
        let ends = marks_after.map(|(at, mark)| letters_end + at + mark.len_utf8()).chain([letters_end]);
        let mut candidates: Vec<_> = starts.flat_map(|start| ends.clone().map(move |end| &text[start..end])).collect();
        candidates.sort_by_key(|candidate| Reverse(candidate.len()));
        let mut tokens = candidates.into_iter().map(|candidate| self.look_up(candidate));
        let found = tokens.find(|token| token.word.is_some() || token.is_note());
        Some(found.unwrap_or_else(|| self.look_up(&text[first_letter..letters_end])))
    }

    /// An unknown word as two known ones, cut before or after its first apostrophe: `john` `'s`, or `l'` `homme`.
    fn split_clitic(&self, token: Token<'a>) -> Option<[Token<'a>; 2]> {
        if token.word.is_some() {
            return None;
        }
        let (at, apostrophe) = token.text.char_indices().find(|&(_, c)| is_apostrophe(c))?;
        let halves_at = |cut| {
            let (first, second) = token.text.split_at(cut);
            [self.look_up(first), self.look_up(second)]
        };
        let cuts = [at, at + apostrophe.len_utf8()];
        cuts.into_iter().map(halves_at).find(|halves| halves.iter().all(|half| half.word.is_some()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fold;
    use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

    const VOCABULARY: [&str; 9] = ["a", "a:", "'s", "l'", "é", "um...", "x-ray", "x", "&"];

    fn find(text: &str) -> Option<WordId> {
        VOCABULARY.iter().position(|word| *word == fold(text)).map(WordId::from_index)
    }

    #[test]
    fn tokens_are_placed_in_their_transcript() {
        let cases = [
            ("a  a,\r\n(a:)", "0:a 3:a 8:a:"),
            ("É’s l'é", "0:É 2:’s 7:l' 9:é"),
            ("X-ray x-a Um...!", "0:X-ray 6:x 8:a 10:Um..."),
            ("& % [x-y]. -3.14, 'new'", "0:& 4:[x-y]? 12:3.14? 19:new?"),
        ];
        let describe = |token: Token| format!("{}:{}{}", token.offset, token.text, token.word.map_or("?", |_| ""));
        for (transcript, expected) in cases {
            let found: Vec<_> = tokenize(transcript, find).into_iter().map(describe).collect();
            assert_eq!(found.join(" "), expected);
        }
    }

    #[test]
    fn tokens_are_in_order_and_hold_every_letter() {
        let alphabet: Vec<char> = "axlsé7  '’-:.[]&\u{ad}\u{301}好。".chars().collect();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for _ in 0..5_000 {
            let transcript: String = (0..12).map(|_| alphabet[rng.random_range(0..alphabet.len())]).collect();
            let mut end = 0;
            for token in tokenize(&transcript, find) {
                assert_eq!(&transcript[token.range()], token.text);
                assert!(!transcript[end..token.offset].contains(is_letter), "{transcript:?}");
                end = token.range().end;
            }
            assert!(!transcript[end..].contains(is_letter), "{transcript:?}");
        }
    }
}
