//! Pronunciation lexicons: Kaldi's `lexicon.txt` and `lexiconp.txt`, CMUdict and the Montreal Forced Aligner's.
//!
//! A line is `word [probability [silence after [silence correction [non-silence correction]]]] phone…`, with any
//! white space between the fields.
//!
//! - `word(2)` is a variant of `word`.
//! - A line that starts with `;;;` or with a free-standing `#` is a comment. So is the rest of a line from a `#` that
//!   follows a phone, which also drops Kaldi's disambiguation symbols.
//! - A field such as `0.25` or `1e-3` is a number. A bare digit may be a phone (X-SAMPA has several), so it is a
//!   number only in a lexicon that has probabilities, and there only as a first `1`, before another number, or as one
//!   of four.
//! - A spreadsheet's commas or semicolons between the cells, its quotes around them, and a header such as
//!   `word,pronunciation` make no difference.
//! - Lines of prose above the entries are a title. They are left out and reported.
//! - An entry of a file that is not UTF-8 text, as one line of CMUdict 0.7b is not, is left out and reported.

mod entry;
mod title;

pub use entry::{AsEntry, Entry, EntryRef, Figures};

use crate::error::{ensure, excerpt};
use crate::text::{self, Undecodable};
use crate::{Input, Result, spreadsheet};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

/// A probability, the probability of silence after, and two corrections.
const MAX_NUMBERS: usize = 4;

/// What a lexicon file holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LexiconFile<E = Entry> {
    /// In the file's order and with any repeats: at least one.
    pub entries: Vec<E>,
    /// The entries that were left out, if any were.
    pub undecodable: Option<Undecodable>,
    /// The lines above the entries that were taken for a title, with their numbers.
    pub title: Vec<(usize, String)>,
}

impl<E> LexiconFile<E> {
    /// A sentence on each thing that was left out of the `file`.
    pub fn notes(&self, file: impl Display) -> Vec<String> {
        let title = |(number, line): &(usize, String)| {
            format!("{file}, line {number}: {} is taken for a title; if it is an entry, move it down", excerpt(line))
        };
        self.title.iter().map(title).chain(self.undecodable.iter().map(|lost| lost.note(&file))).collect()
    }
}

/// Reads a lexicon file, plain or gzipped. See [`decode`].
pub fn read(path: impl AsRef<Path>) -> Result<LexiconFile> {
    read_with(path, owned)
}

/// The same, for a `task` that needs the entries only while it runs. That takes a fraction of the time and memory.
pub fn read_with<T>(path: impl AsRef<Path>, task: impl FnOnce(LexiconFile<EntryRef<'_>>) -> T) -> Result<T> {
    let input = Input::from(path.as_ref());
    decode_with(&input.read()?, task).map_err(|error| error.in_file(input))
}

/// Parses the bytes of a lexicon file. It is an error if there is no entry, or if most are not text.
pub fn decode(bytes: &[u8]) -> Result<LexiconFile> {
    decode_with(bytes, owned)
}

fn owned(LexiconFile { entries, undecodable, title }: LexiconFile<EntryRef<'_>>) -> LexiconFile {
    LexiconFile { entries: entries.into_iter().map(Entry::from).collect(), undecodable, title }
}

fn decode_with<T>(bytes: &[u8], task: impl FnOnce(LexiconFile<EntryRef<'_>>) -> T) -> Result<T> {
    let text = text::decode_with_replacement(bytes)?;
    let text = spreadsheet::as_plain_lines(&text, is_comment);
    let is_damaged = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
    let has_damage = is_damaged(&text);
    let mut entries = Vec::new();
    let mut undecodable = None;
    for (number, line, entry) in parse_lines(&text) {
        // Damage in a comment does no harm.
        let is_lost = has_damage
            && match &entry {
                Ok(entry) => is_damaged(entry.word) || is_damaged(entry.phones),
                Err(_) => is_damaged(line),
            };
        if is_lost {
            Undecodable::add(&mut undecodable, number, line);
        } else {
            entries.push(entry?);
        }
    }
    if let Some(undecodable) = &undecodable {
        undecodable.check(entries.len())?;
    }
    ensure!(!entries.is_empty(), "the lexicon has no entry; each line needs a word and then its phones");
    let title = lines(&text).take(title::count(lines(&text))).filter(|(_, line)| !title::is_header(line));
    Ok(task(LexiconFile { entries, undecodable, title: title.map(|(number, line)| (number, line.into())).collect() }))
}

/// Parses the text of a lexicon, in its own order and with any repeats.
pub fn parse(text: &str) -> Result<Vec<Entry>> {
    parse_lines(&spreadsheet::as_plain_lines(text, is_comment)).map(|(_, _, entry)| entry.map(Entry::from)).collect()
}

/// The lines that are not comments, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    text::lines(text).filter(|(_, line)| !is_comment(line))
}

/// The number, the text and the entry of each of those below any title.
fn parse_lines(text: &str) -> impl Iterator<Item = (usize, &str, Result<EntryRef<'_>>)> {
    let lines = lines(text).skip(title::count(lines(text)));
    let mut second_fields = lines.clone().filter_map(|(_, line)| line.split_whitespace().nth(1));
    let weighted = second_fields.clone().any(is_fraction) || second_fields.all(|field| field == "1");
    let mut fields = Vec::new();
    lines.map(move |(number, line)| {
        fields.clear();
        // The word, its numbers, and the first phone.
        fields.extend(line.split_whitespace().take(if weighted { MAX_NUMBERS + 2 } else { 2 }));
        (number, line, entry(line, &fields, weighted, number).map_err(|error| error.at_line(number)))
    })
}

/// Writes the word, its numbers and its phones, with a tab between the columns.
pub fn write(out: &mut dyn Write, entries: &[Entry]) -> io::Result<()> {
    for entry in entries {
        write!(out, "{}\t", entry.word)?;
        let numbers = [
            entry.probability,
            entry.silence_after,
            entry.silence_before_correction,
            entry.nonsilence_before_correction,
        ];
        for number in numbers.into_iter().map_while(|number| number) {
            write!(out, "{number}{}\t", if number.fract() == 0.0 { ".0" } else { "" })?;
        }
        writeln!(out, "{}", entry.phones.join(" "))?;
    }
    Ok(())
}

fn is_comment(line: &str) -> bool {
    let after_hashes = line.trim_start_matches('#');
    line.starts_with(";;;") || after_hashes.chars().next().is_none_or(char::is_whitespace)
}

fn is_whole(field: &str) -> bool {
    field.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_fraction(field: &str) -> bool {
    field.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
        && field.contains(['.', ',', '-'])
        && text::decimal(field, "").is_ok()
}

/// The entry of a line's `text`, which starts with `fields`.
fn entry<'a>(text: &'a str, fields: &[&'a str], weighted: bool, line: usize) -> Result<EntryRef<'a>> {
    let word = fields[0];
    let rest = &fields[1..];
    let numeric =
        rest.iter().take(MAX_NUMBERS).take_while(|field| weighted && (is_whole(field) || is_fraction(field))).count();
    let count = match rest[..numeric].iter().rposition(|field| is_fraction(field)) {
        _ if numeric == MAX_NUMBERS && rest.len() > MAX_NUMBERS => MAX_NUMBERS,
        Some(last) => last + 1,
        None => usize::from(numeric > 0 && rest[0] == "1" && rest.len() > 1),
    };
    let mut numbers = [None; MAX_NUMBERS];
    for (index, field) in rest[..count].iter().enumerate() {
        let (what, most) =
            if index < 2 { ("a probability from 0 to 1", 1.0) } else { ("a factor of at least 0", f32::MAX) };
        let value = text::decimal(field, what)? as f32;
        ensure!((0.0..=most).contains(&value), "expected {what} for {}, found {field}", excerpt(word));
        numbers[index] = Some(value);
    }
    let last_number = fields[count];
    let after_numbers = &text[last_number.as_ptr().addr() + last_number.len() - text.as_ptr().addr()..];
    let comment = after_numbers.match_indices('#').find(|&(at, _)| after_numbers[..at].ends_with(char::is_whitespace));
    let phones = after_numbers[..comment.map_or(after_numbers.len(), |(at, _)| at)].trim();
    ensure!(
        !phones.is_empty(),
        "{} has no phones; write a word and then its phones, with spaces between",
        excerpt(word)
    );

    let variant = word.strip_suffix(')').and_then(|word| word.rsplit_once('('));
    let variant = variant.filter(|(stem, number)| !stem.is_empty() && !number.is_empty() && is_whole(number));
    let [probability, silence_after, silence_before_correction, nonsilence_before_correction] = numbers;
    let figures = Figures { probability, silence_after, silence_before_correction, nonsilence_before_correction };
    Ok(EntryRef { word: variant.map_or(word, |(stem, _)| stem), phones, figures, line })
}
