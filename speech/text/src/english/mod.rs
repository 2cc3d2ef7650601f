//! How English reads what it does not spell out.
//!
//! The rules do not try to find the one right reading, since the audio will choose. They list all that people say, the
//! usual first, and look at a token's neighbours only to leave out what cannot be meant.

mod calendar;
mod compound;
mod letters;
mod numbers;
mod tables;

pub(crate) use letters::is_initials;

use crate::characters::{is_capitals, is_sign, is_word_break};
use crate::{Kind, Readings, Token, Vocabulary};

/// A token of more bytes than this gets no readings. The size of its readings is linear in that.
const LONGEST_TOKEN: usize = 200;

/// Whether a vocabulary is English. One of another language may hold some English words, but not nearly all of the commonest,
/// unless it is small; and then they are not a large share of it.
pub(crate) fn is_language_of(vocabulary: &(impl Vocabulary + ?Sized)) -> bool {
    const NEARLY_ALL: f32 = 0.9;
    const LEAST_WORDS: usize = 5;
    const LEAST_SHARE: f32 = 0.01;
    let probes: Vec<_> = numbers::words().chain(tables::FUNCTION_WORDS).collect();
    let found = probes.iter().filter(|word| vocabulary.find(word).is_some()).count();
    let enough = (NEARLY_ALL * probes.len() as f32).min(LEAST_SHARE * vocabulary.num_words() as f32);
    found >= LEAST_WORDS && found as f32 >= enough
}

/// Whether `text` is an address on the web or of mail, or the name of a file.
pub(crate) fn is_address(text: &str) -> bool {
    let host = text.split('/').next().unwrap_or(text);
    let has_domain = host.rsplit_once('.').is_some_and(|(_, last)| tables::DOMAINS.contains(&last));
    text.contains("://") || text.starts_with("www.") || (host.contains('.') && host.contains('@')) || has_domain
}

/// Whether `text`, which has none of a sentence's punctuation in it, is read as one.
pub(crate) fn is_compound(text: &str) -> bool {
    let is_listed = |key: String| tables::abbreviation(&key).or(tables::unit(&key)).is_some();
    text.contains(|c: char| c.is_numeric() || is_sign(c)) || (text.contains('/') && is_listed(text.to_lowercase()))
}

/// Where a token stands.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// The tokens beside it, or nothing.
    before: &'a str,
    after: &'a str,
    /// All the text that follows it.
    rest: &'a str,
    /// Whether it starts a line and a full stop follows, as with the number of a chapter.
    is_heading: bool,
    /// Whether the whole transcript is, so that they say nothing of a word.
    is_all_capitals: bool,
    is_entry: &'a dyn Fn(&str) -> bool,
}

impl Context<'_> {
    fn follows_number(&self) -> bool {
        self.before.ends_with(|c: char| c.is_numeric() || c == '°') || numbers::is_scale(self.before)
    }

    fn precedes_number(&self) -> bool {
        self.after.starts_with(char::is_numeric)
    }

    fn pattern(&self, token: &Token<'_>) -> Option<String> {
        let text = token.text;
        let is_known = token.word.is_some();
        if numbers::is_scale(text) {
            // $5 million.
            let currency = compound::currency_in(self.before)?;
            return Some(format!("{} ({}|)", text.to_lowercase(), currency.unit));
        }
        let is_letters = !text.contains(|c: char| c.is_numeric() || (is_word_break(c) && c != '.' && c != '/'));
        if is_letters && text.contains(char::is_alphabetic) && (is_known || !is_address(text)) {
            self.letters(text, is_known)
        } else if is_known {
            // Whoever wrote `1984` or `&` in a lexicon has said how it is read.
            None
        } else {
            tables::abbreviation(text).map(String::from).or_else(|| self.compound(text))
        }
    }

    fn readings(&self, token: &Token<'_>) -> Option<Readings<String>> {
        // The tables write the name of a letter as CMUdict does.
        let name_letter = |word: &String| match word.as_bytes() {
            &[letter @ b'a'..=b'z', b'.'] if !(self.is_entry)(word) => Some(Readings::parse(&self.letter(letter, ""))),
            _ => Some(Readings::Word(word.clone())),
        };
        Readings::parse(&self.pattern(token)?).substitute(&name_letter).filter(|readings| !readings.words().is_empty())
    }
}

/// Gives readings to those `tokens` of a `transcript` that have any but as a word.
pub(crate) fn add_readings(transcript: &str, tokens: &mut [Token<'_>], is_entry: &dyn Fn(&str) -> bool) {
    let is_all_capitals = is_capitals(transcript);
    let mut words = tokens.iter_mut().filter(|token| token.aside().is_none()).peekable();
    let mut before = "";
    while let Some(token) = words.next() {
        let after = words.peek().map_or("", |next| next.text);
        let rest = &transcript[token.range().end..];
        let is_heading = rest.starts_with('.') && (token.offset == 0 || transcript[..token.offset].ends_with('\n'));
        let context = Context { before, after, rest, is_heading, is_all_capitals, is_entry };
        if token.text.len() <= LONGEST_TOKEN
            && let Some(readings) = context.readings(token)
        {
            token.kind = Kind::Read(readings);
        }
        before = token.text;
    }
}
