//! Text files as people save them: UTF-8, or what a byte-order mark says, with any line ending.

use crate::error::excerpt;
use crate::{Error, Result};
use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

/// Reads a whole text file. See [`decode`].
pub fn read(path: impl AsRef<Path>) -> Result<String> {
    let read = || Ok(decode(&std::fs::read(&path)?)?.into_owned());
    read().map_err(|error: Error| error.in_file(path.as_ref().display()))
}

/// Decodes UTF-8, or what a byte-order mark says. Bytes that are not text are an error with their line.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    match first_fault(&text, damaged) {
        Some(offset) => Err(not_text().at_line(line_at(&text, offset))),
        None => Ok(text),
    }
}

/// Where decoded bytes first were not text. `is_damaged` is whether the decoder replaced any.
pub(crate) fn first_fault(text: &str, is_damaged: bool) -> Option<usize> {
    text.find(if is_damaged { char::REPLACEMENT_CHARACTER } else { '\0' })
}

/// As [`decode`], but with U+FFFD for what cannot be decoded. A zero byte still shows that the file is not text.
pub fn decode_with_replacement(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    match text.find('\0') {
        Some(offset) => Err(not_text().at_line(line_at(&text, offset))),
        None => Ok(text),
    }
}

/// The entries of a lexicon or a language model that were left out because they are not UTF-8 text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Undecodable {
    /// How many there are.
    pub count: usize,
    /// The line of the first, from 1.
    pub first_line: usize,
    /// Its text, with U+FFFD for what cannot be decoded.
    pub first_text: String,
}

impl Undecodable {
    /// Counts one more entry.
    pub(crate) fn add(so_far: &mut Option<Self>, line: usize, text: &str) {
        so_far.get_or_insert_with(|| Self { count: 0, first_line: line, first_text: text.to_owned() }).count += 1;
    }

    /// Refuses a file in which these outnumber the entries that were `kept`. It is in another encoding.
    pub(crate) fn check(&self, kept: usize) -> Result<()> {
        if self.count > kept { Err(self.to_error()) } else { Ok(()) }
    }

    /// For a use of the file that must lose nothing.
    pub(crate) fn to_error(&self) -> Error {
        not_text().at_line(self.first_line)
    }

    /// A sentence that tells a person what was left out of `file`.
    pub fn note(&self, file: impl Display) -> String {
        let others = if self.count > 1 { format!(", with {} more like it", self.count - 1) } else { String::new() };
        let place = format!("{file}, line {}", self.first_line);
        let text = excerpt(&self.first_text);
        format!("{place}: {text} is not UTF-8 text and is left out{others}; to use every entry, save the file as UTF-8")
    }
}

pub(crate) fn not_text() -> Error {
    Error::malformed("this is not UTF-8 text; save the file as UTF-8")
}

/// The lines that are not blank, trimmed, each with its number from 1. LF, CRLF and CR all end a line.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    let all = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
    (1..).zip(all.map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// The number of the line that holds byte `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    let before = &text[..offset];
    1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count()
}

/// Runs `parse` on each of [`lines`], and names the line in any error.
pub(crate) fn parse_lines<'a, T>(text: &'a str, mut parse: impl FnMut(usize, &'a str) -> Result<T>) -> Result<Vec<T>> {
    lines(text).map(|(number, line)| parse(number, line).map_err(|error| error.at_line(number))).collect()
}

/// Parses one field; `what` says what it should have been.
pub(crate) fn field<T: FromStr>(field: &str, what: &str) -> Result<T> {
    field.parse().map_err(|_| Error::malformed(format!("expected {what}, found {}", excerpt(field))))
}

/// Parses a finite number, with a decimal point or a decimal comma.
pub(crate) fn decimal(text: &str, what: &str) -> Result<f64> {
    let value = text.parse::<f64>().or_else(|_| text.replacen(',', ".", 1).parse());
    let value = value.ok().filter(|value| value.is_finite());
    value.ok_or_else(|| Error::malformed(format!("expected {what}, found {}", excerpt(text))))
}

/// Appends `units / 10^places` with exactly `places` decimals, several times as fast as formatting a float.
pub(crate) fn push_fixed(out: &mut Vec<u8>, units: i64, places: usize) {
    /// Of a 64-bit number.
    const MAX_DIGITS: usize = 20;
    let mut digits = [b'0'; MAX_DIGITS];
    let mut start = MAX_DIGITS;
    let mut rest = units.unsigned_abs();
    while rest > 0 {
        start -= 1;
        digits[start] += (rest % 10) as u8;
        rest /= 10;
    }
    let point = digits.len() - places;
    if units < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(&digits[start.min(point - 1)..point]);
    if places > 0 {
        out.push(b'.');
        out.extend_from_slice(&digits[point..]);
    }
}
