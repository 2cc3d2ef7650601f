//! Transcripts as people type them, to words.

use crate::characters::{
    is_apostrophe, is_currency, is_dash, is_letter, is_punctuation, is_sign, is_unspaced, is_word_break, unaccented,
};
use crate::markup::{self, Mark, Meaning};
use crate::{Aside, Kind, Said, Token, Vocabulary, english, unspaced};
use primitives::WordId;
use std::cmp::Reverse;
use std::iter::Peekable;
use std::ops::Range;

/// The most marks at one end of a word that may be part of its entry, as the dots of `um...` are. It bounds the
/// look-ups for a word, however long a row of marks is.
const MAX_MARKS_KEPT: usize = 3;
/// Brackets that lie deeper than this inside others are only punctuation.
const MAX_DEPTH: usize = 8;
/// Marks that may or may not be read where they stand alone.
const DOUBTFUL_MARKS: &str = "/<>#@";

/// Splits transcripts into words, by one vocabulary.
///
/// What stands between spaces is looked up as it is, since a colon or an apostrophe can be a letter. Failing that,
/// marks come off its ends, as few as will find an entry. What is still unknown is split ever more finely, and each part is
/// looked up in the same way: at the punctuation of the sentence, by the vocabulary in a script without spaces, at hyphens
/// and slashes, at any other mark, and at an apostrophe if both halves have entries.
///
/// Numbers stay whole with their signs. So does, in English, all that has [readings](Kind::Read) of its own: `COVID-19`,
/// `AT&T`, `U.S.`, `Ann's` or an address.
pub struct Tokenizer<'v, V: ?Sized> {
    vocabulary: &'v V,
    is_english: bool,
    adds_readings: bool,
}

impl<'v, V: Vocabulary + ?Sized> Tokenizer<'v, V> {
    /// Whether the text is English is told from the words of the `vocabulary`.
    pub fn new(vocabulary: &'v V) -> Self {
        Self { vocabulary, is_english: english::is_language_of(vocabulary), adds_readings: true }
    }

    /// The same tokens, several times as fast, with every word taken as it is spelled.
    pub fn without_readings(self) -> Self {
        Self { adds_readings: false, ..self }
    }

    /// The entry of a spelling. English does without accents.
    pub fn find(&self, spelling: &str) -> Option<WordId> {
        let may_be_accented = self.is_english && !spelling.is_ascii();
        self.vocabulary
            .find(spelling)
            .or_else(|| may_be_accented.then(|| self.vocabulary.find(&unaccented(spelling)))?)
    }

    /// The tokens of a transcript, in order.
    pub fn tokenize<'a>(&self, transcript: &'a str) -> Vec<Token<'a>> {
        let is_entry = |spelling: &str| self.find(spelling).is_some();
        let marks = markup::marks(transcript, &is_entry).into_iter().peekable();
        let mut reader = Reader { tokenizer: self, transcript, marks, tokens: Vec::new() };
        reader.push_stretch(0..transcript.len(), 0);
        if self.is_english && self.adds_readings {
            english::add_readings(transcript, &mut reader.tokens, &is_entry);
        }
        reader.tokens
    }
}

/// Where unknown text is split next.
#[derive(Clone, Copy, PartialEq)]
enum Split {
    Clauses,
    Scripts,
    Compounds,
    Marks,
    Clitics,
}

/// Whether `mark` belongs to the sentence, and not to a word or a number.
fn is_clause_break(before: &str, mark: char, after: &str) -> bool {
    let is_in_number = |is_part: fn(char) -> bool| {
        before.trim_end_matches(is_part).ends_with(char::is_numeric)
            && after.trim_start_matches(is_part).starts_with(char::is_numeric)
    };
    let is_doubled = before.ends_with(mark) || after.starts_with(mark);
    match mark {
        '.' => is_doubled,
        '-' if is_doubled => before.ends_with("--") || after.starts_with("--") || !is_in_number(|c| c == '-'),
        ',' | ':' | '：' | '—' => !is_in_number(|_| false),
        '–' => false,
        _ => is_punctuation(mark) || "[]{}|".contains(mark),
    }
}

/// The parts of `text` between the marks at which it `breaks`, which is told what stands before and after each.
fn parts(text: &str, breaks: impl Fn(&str, char, &str) -> bool) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (at, mark) in text.char_indices() {
        let end = at + mark.len_utf8();
        if breaks(&text[..at], mark, &text[end..]) {
            parts.push(&text[start..at]);
            start = end;
        }
    }
    parts.push(&text[start..]);
    parts
}

/// The bytes of `text` from its first letter or sign to its last, with what belongs before a number: `-3`, `.5`, `~20`.
fn core(text: &str) -> Option<Range<usize>> {
    text.find(is_letter)?;
    let is_kept = |c| is_letter(c) || is_sign(c);
    let mut start = text.find(is_kept)?;
    let mut before = text[..start].chars().rev();
    if text[start..].starts_with(|c: char| c.is_ascii_digit() || is_currency(c))
        && let Some(mark) = before.next().filter(|&mark| "-−–.~<>".contains(mark) && before.next() != Some(mark))
    {
        start -= mark.len_utf8();
    }
    Some(start..text.trim_end_matches(|c| !is_kept(c)).len())
}

/// Reads one transcript. Every `text` that its methods take is a slice of that.
struct Reader<'t, 'a, V: ?Sized> {
    tokenizer: &'t Tokenizer<'t, V>,
    transcript: &'a str,
    marks: Peekable<std::vec::IntoIter<Mark>>,
    tokens: Vec<Token<'a>>,
}

impl<'a, V: Vocabulary + ?Sized> Reader<'_, 'a, V> {
    fn look_up(&self, text: &'a str) -> Token<'a> {
        Token::new(self.transcript, text, self.tokenizer.find(text))
    }

    /// Appends the tokens of some bytes, which lie inside so many asides.
    fn push_stretch(&mut self, range: Range<usize>, depth: usize) {
        let mut done = range.start;
        while let Some(mark) = self.marks.next_if(|mark| mark.range.start < range.end) {
            if mark.range.start < done || mark.range.end > range.end || depth == MAX_DEPTH {
                continue;
            }
            self.push_plain(done..mark.range.start);
            done = mark.range.end;
            let Meaning::Aside { words, is_noise, said } = mark.meaning else { continue };
            let first = self.tokens.len();
            self.tokens.push(Token::new(self.transcript, &self.transcript[mark.range], None));
            self.push_stretch(words, depth + 1);
            let words = self.tokens.len() - first - 1;
            self.tokens[first].kind = Kind::Aside(Aside { words, is_noise, said });
            if words == 0 && !is_noise {
                self.tokens.pop();
            }
        }
        self.push_plain(done..range.end);
    }

    fn push_plain(&mut self, range: Range<usize>) {
        for text in self.transcript[range].split_whitespace() {
            self.push_words(text, Split::Clauses);
        }
    }

    /// Appends the words of `text`, which has no spaces.
    fn push_words(&mut self, text: &'a str, split: Split) {
        let as_typed = self.look_up(text);
        if as_typed.word.is_some() {
            return self.tokens.push(as_typed);
        }
        let Some(trimmed) = self.trim(text) else { return self.push_marks(as_typed) };
        if trimmed.word.is_some() {
            return self.tokens.push(trimmed);
        }
        let is_english = self.tokenizer.is_english;
        let is_whole = match split {
            Split::Clauses => is_english && english::is_address(trimmed.text),
            Split::Compounds if is_english => english::is_compound(trimmed.text),
            Split::Compounds | Split::Marks if !trimmed.text.contains(char::is_alphabetic) => true,
            _ => false,
        };
        if is_whole {
            return self.tokens.push(trimmed);
        }
        match split {
            Split::Clauses => self.push_parts(parts(text, is_clause_break), Split::Scripts),
            Split::Scripts if text.contains(is_unspaced) => {
                self.push_parts(unspaced::split(text, self.tokenizer.vocabulary), Split::Compounds)
            }
            Split::Scripts => self.push_words(text, Split::Compounds),
            Split::Compounds => self.push_parts(parts(text, |_, c, _| is_dash(c) || "/*_".contains(c)), Split::Marks),
            Split::Marks if is_english && english::is_initials(trimmed.text) => {
                let with_dot = self.transcript.get(trimmed.offset..=trimmed.range().end).filter(|it| it.ends_with('.'));
                self.tokens
                    .push(with_dot.filter(|_| !text.ends_with(trimmed.text)).map_or(trimmed, |it| self.look_up(it)))
            }
            Split::Marks => self.push_between_marks(text),
            Split::Clitics => match self.split_clitic(&trimmed).filter(|_| !is_english) {
                Some(halves) => self.tokens.extend(halves),
                None => self.tokens.push(trimmed),
            },
        }
    }

    fn push_parts(&mut self, parts: Vec<&'a str>, split: Split) {
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            self.push_words(part, split);
        }
    }

    fn push_between_marks(&mut self, text: &'a str) {
        for part in text.split_inclusive(is_word_break) {
            let (letters, mark) = part.split_at(part.strip_suffix(is_word_break).unwrap_or(part).len());
            self.push_parts(vec![letters], Split::Clitics);
            // Linguists write `+` and `=` between the parts of a word.
            if mark.starts_with(|c| is_sign(c) && c != '+' && c != '=') {
                self.push_doubtful(self.look_up(mark));
            }
        }
    }

    /// Appends a mark that may have been read.
    fn push_doubtful(&mut self, token: Token<'a>) {
        let noise = Kind::Aside(Aside { words: 0, is_noise: true, said: Said::Seldom });
        let has_readings = token.word.is_some() || self.tokenizer.is_english;
        self.tokens.push(if has_readings { token } else { Token { kind: noise, ..token } });
    }

    /// Appends what has no letters, unless it is punctuation or ornament.
    fn push_marks(&mut self, marks: Token<'a>) {
        let bare = marks.text.trim_matches(|c| !is_sign(c));
        let is_rule = bare.len() > 2 && bare.chars().all(|c| "#=+".contains(c));
        let is_between_numbers = || {
            let before = self.transcript[..marks.offset].trim_end_matches(' ');
            let after = self.transcript[marks.range().end..].trim_start_matches(' ');
            before.ends_with(|c: char| c.is_ascii_digit() || c == '%')
                && after.starts_with(|c: char| c.is_ascii_digit() || is_currency(c))
        };
        let is_operator = |c| DOUBTFUL_MARKS.contains(c) || ((is_dash(c) || "*^~".contains(c)) && is_between_numbers());
        if marks.text.chars().count() == 1 && marks.text.starts_with(is_operator) {
            self.push_doubtful(marks);
        } else if !bare.is_empty() && !is_rule {
            self.tokens.push(self.look_up(bare));
        }
    }

    /// The entry that is left of `text` with the fewest marks taken off its ends, or else its [core]. `None` if it has no
    /// letter.
    fn trim(&self, text: &'a str) -> Option<Token<'a>> {
        let core = core(text)?;
        if core.len() == text.len() {
            return Some(Token::new(self.transcript, text, None));
        }
        let marks_before = text[..core.start].char_indices().rev().take(MAX_MARKS_KEPT);
        let marks_after = text[core.end..].char_indices().take(MAX_MARKS_KEPT);
        let starts = marks_before.map(|(at, _)| at).chain([core.start]);
        let ends = marks_after.map(|(at, mark)| core.end + at + mark.len_utf8()).chain([core.end]);
        let mut candidates: Vec<_> = starts.flat_map(|start| ends.clone().map(move |end| &text[start..end])).collect();
        candidates.sort_by_key(|candidate| Reverse(candidate.len()));
        let mut tokens = candidates.into_iter().filter(|it| it.len() < text.len()).map(|it| self.look_up(it));
        let found = tokens.find(|token| token.word.is_some());
        Some(found.unwrap_or_else(|| Token::new(self.transcript, &text[core], None)))
    }

    /// An unknown word as two known ones, cut before or after its first apostrophe: `gibt` `'s`, or `l'` `homme`.
    fn split_clitic(&self, token: &Token<'a>) -> Option<[Token<'a>; 2]> {
        let (at, apostrophe) = token.text.char_indices().find(|&(_, c)| is_apostrophe(c))?;
        let halves_at = |cut| {
            let (first, second) = token.text.split_at(cut);
            [self.look_up(first), self.look_up(second)]
        };
        let cuts = [at, at + apostrophe.len_utf8()];
        cuts.into_iter().map(halves_at).find(|halves| halves.iter().all(|half| half.word.is_some()))
    }
}
