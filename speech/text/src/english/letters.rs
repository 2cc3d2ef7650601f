//! Runs of letters that are not simply words: abbreviations, units, initialisms and Roman numerals.

use super::numbers::{self, Form};
use super::{Context, calendar, tables};
use crate::characters::{is_apostrophe, is_capitals, unaccented};

/// A word of more letters than this is not spelled out if the lexicon has it, or if it is not in capitals,
const SHORT_INITIALISM: usize = 4;
/// and one of more than this never is.
const LONG_INITIALISM: usize = 8;

/// Whether `text` is two or more capitals, and no more than an initialism has.
fn is_initialism(text: &str) -> bool {
    (2..=LONG_INITIALISM).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// `U.S`, `a.m`, `Ph.D` or `M.P.'s`.
pub(crate) fn is_initials(text: &str) -> bool {
    let mut parts = without_plural(text).unwrap_or(text).trim_end_matches('.').split('.');
    let is_short = |part: &str| (1..=2).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphabetic());
    parts.clone().count() > 1 && parts.clone().all(is_short) && parts.any(|part| part.len() == 1)
}

/// `NGO` for `NGOs` and `NGO's`.
fn without_plural(text: &str) -> Option<&str> {
    let stem = text.strip_suffix('s')?;
    stem.strip_suffix(is_apostrophe).or(Some(stem).filter(|stem| is_capitals(stem) && stem.len() > 1))
}

fn has_vowel(text: &str) -> bool {
    !text.is_ascii() || text.contains(['a', 'e', 'i', 'o', 'u', 'y', 'A', 'E', 'I', 'O', 'U', 'Y'])
}

impl Context<'_> {
    /// The name of a letter, with an `ending`. CMUdict has `a.` for the letter, beside `a`.
    pub(super) fn letter(&self, letter: u8, ending: &str) -> String {
        let letter = char::from(letter.to_ascii_lowercase());
        let entry =
            [format!("{letter}.{ending}"), format!("{letter}{ending}")].into_iter().find(|it| (self.is_entry)(it));
        let name = entry.unwrap_or_else(|| format!("{}{ending}", tables::LETTER_NAMES[letter as usize - 'a' as usize]));
        if letter == 'z' && ending.is_empty() { format!("({name}|zed)") } else { name }
    }

    /// The letters of `text` one by one.
    fn spelled(&self, text: &str) -> String {
        let stem = without_plural(text);
        let letters: Vec<_> = stem.unwrap_or(text).bytes().filter(u8::is_ascii_alphabetic).collect();
        let ending = |index: usize| if stem.is_some() && index + 1 == letters.len() { "'s" } else { "" };
        letters
            .iter()
            .enumerate()
            .map(|(index, &letter)| self.letter(letter, ending(index)))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn may_be_spelled(&self, text: &str, is_known: bool) -> bool {
        let stem = without_plural(text).unwrap_or(text);
        let is_short = stem.len() <= SHORT_INITIALISM && stem.bytes().all(|byte| byte.is_ascii_alphabetic());
        let stands_out = is_initialism(stem) && !self.is_all_capitals;
        if is_known { is_short && stands_out } else { is_short || stands_out || !has_vowel(stem) || is_initials(text) }
    }

    fn roman(&self, text: &str, is_known: bool) -> Option<String> {
        let value = numbers::roman(text)?;
        let is_in = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(self.before));
        let follows_name = !self.is_all_capitals && self.before.starts_with(char::is_uppercase);
        let is_small = text.bytes().all(|byte| b"IVXivx".contains(&byte));
        let is_numeral = match text.len() {
            _ if is_in(&tables::COUNTED) => true,
            1 => is_small && (self.is_heading || (follows_name && !is_in(&tables::FUNCTION_WORDS))),
            _ => is_small || (is_capitals(text) && !(is_known && self.is_all_capitals)),
        };
        is_numeral.then(|| format!("{}|[the] {}", numbers::cardinal(value), numbers::count(value, Form::Ordinal)))
    }

    /// What `text` may be short for.
    fn expansions(&self, text: &str, is_known: bool) -> Vec<&'static str> {
        let is_marked = self.rest.starts_with('.') || text.contains(['.', '/']);
        let is_shortened = !is_known || !has_vowel(text) || (is_marked && text.starts_with(char::is_uppercase));
        let (follows_number, precedes_number) = (self.follows_number(), self.precedes_number());
        if !(is_shortened || follows_number || precedes_number || is_initials(text)) {
            return Vec::new();
        }
        let slash = if text == "w" && self.rest.starts_with('/') { "/" } else { "" };
        let key = text.replace('.', "").to_lowercase() + slash;
        let found = [
            tables::before_number(&key).filter(|_| precedes_number),
            tables::unit(&key).filter(|_| follows_number || (is_shortened && key.len() > 1 && !is_known)),
            calendar::month(&key).filter(|month| month.len() > key.len()),
            tables::abbreviation(&key),
        ];
        found.into_iter().flatten().collect()
    }

    /// `ChatGPT` as `Chat` and `GPT`.
    fn camel_case(&self, text: &str) -> Option<String> {
        let pairs = text.chars().zip(text.char_indices().skip(1));
        let (_, (at, _)) =
            pairs.into_iter().find(|(before, (_, after))| before.is_lowercase() && after.is_uppercase())?;
        let (first, second) = text.split_at(at);
        Some(format!("{} {}", self.letters_or_word(first), self.letters_or_word(second)))
    }

    /// `Ptolemy's` as two entries.
    fn with_clitic(&self, text: &str) -> Option<String> {
        let halves = text.split_at(text.find(is_apostrophe)?);
        let are_entries = (self.is_entry)(halves.0) && (self.is_entry)(halves.1);
        are_entries.then(|| format!("{} {}", unaccented(halves.0), unaccented(halves.1)))
    }

    /// The ways to read `text`, if there are any but as a word.
    pub(super) fn letters(&self, text: &str, is_known: bool) -> Option<String> {
        let mut options: Vec<_> = self.expansions(text, is_known).into_iter().map(String::from).collect();
        options.extend(self.roman(text, is_known));
        let is_read = !options.is_empty();
        options.extend(self.may_be_spelled(text, is_known).then(|| self.spelled(text)));
        options.extend((!is_known).then(|| self.camel_case(text)).flatten());
        options.extend((!is_known).then(|| self.with_clitic(text)).flatten());
        if options.is_empty() {
            return None;
        }
        // Capitals without a vowel are no word, but `pfft` is.
        let is_word = !text.contains(['.', '/']) && (has_vowel(text) || !(is_read || is_capitals(text)));
        let own = unaccented(text);
        let stands_out = is_capitals(without_plural(text).unwrap_or(text)) && !self.is_all_capitals;
        if is_known || (is_word && has_vowel(text) && !is_read && !stands_out) {
            options.insert(0, own);
        } else if is_word {
            options.push(own);
        }
        Some(format!("({})", options.join("|")))
    }

    /// The ways to read a part of a token.
    pub(super) fn letters_or_word(&self, text: &str) -> String {
        match text.as_bytes() {
            &[letter] if letter.is_ascii_alphabetic() => {
                let mut options = vec![self.letter(letter, "")];
                options.extend(self.expansions(text, false).into_iter().map(String::from));
                format!("({})", options.join("|"))
            }
            _ => self.letters(text, (self.is_entry)(text)).unwrap_or_else(|| unaccented(text)),
        }
    }
}
