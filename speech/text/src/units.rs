//! Pronunciations where there is no lexicon.

use crate::characters::{fold, is_letter, is_punctuation};
use crate::{Token, Tokenizer, Vocabulary};
use serde::{Deserialize, Serialize};
use unicode_normalization::char::is_combining_mark;

/// What stands in for a lexicon where there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    /// Each letter of a word is a phone.
    Letters,
    /// The transcripts are phones with spaces between them.
    Phones,
}

impl Units {
    /// The base phones of a word.
    pub fn spell(self, word: &str) -> Vec<String> {
        match self {
            Self::Letters => letters(word),
            Self::Phones => vec![word.into()],
        }
    }

    /// As [`Tokenizer::tokenize`]. Any character may be part of a phone's symbol, so only spaces separate phones. Where
    /// that finds none, braces, slashes and punctuation come off, as in `{HH AY1}, | …`.
    pub fn tokenize<'a>(self, text: &'a str, tokenizer: &Tokenizer<'_, impl Vocabulary + ?Sized>) -> Vec<Token<'a>> {
        if self == Self::Letters {
            return tokenizer.tokenize(text);
        }
        let look_up = |symbol| Token::new(text, symbol, tokenizer.find(symbol));
        let phone = |symbol: &'a str| {
            let bare = symbol.trim_matches(|c| is_punctuation(c) || "{}[]/|#_-'ˈˌ".contains(c));
            let found = [symbol, bare].into_iter().map(look_up).find(|token| token.word.is_some());
            found.or_else(|| (!bare.is_empty()).then(|| look_up(symbol)))
        };
        text.split_whitespace().filter_map(phone).collect()
    }
}

/// Each letter with its accents. The vowel signs of Indic scripts combine too, but are sounds of their own.
fn letters(word: &str) -> Vec<String> {
    let mut letters = Vec::<String>::new();
    for c in fold(word).chars().filter(|&c| is_letter(c)) {
        let is_accent = is_combining_mark(c) && !c.is_alphabetic();
        match letters.last_mut() {
            Some(letter) if is_accent => letter.push(c),
            _ => letters.push(c.into()),
        }
    }
    letters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accents_stay_with_their_letters_and_vowel_signs_do_not() {
        assert_eq!(Units::Letters.spell("L’Ɔ\u{303}"), ["l", "ɔ\u{303}"]);
        assert_eq!(Units::Letters.spell("कि"), ["क", "ि"]);
    }

    #[test]
    fn phones_keep_their_marks() {
        let tokens = Units::Phones.tokenize(" a:  @ t_h | {@},", &Tokenizer::new(&["a:", "@"][..]));
        let found: Vec<_> = tokens.iter().map(|token| (token.offset, token.text)).collect();
        assert_eq!(found, [(1, "a:"), (5, "@"), (7, "t_h"), (14, "@")]);
    }
}
