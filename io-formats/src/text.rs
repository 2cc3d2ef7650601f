//! Text files as people save them: UTF-8, or what a byte-order mark says, with any line ending.

use crate::error::excerpt;
use crate::{Error, Result};
use std::borrow::Cow;
use std::path::Path;
use std::str::FromStr;

/// Reads a whole text file. See [`decode`].
pub fn read(path: impl AsRef<Path>) -> Result<String> {
    parse_file(path.as_ref(), |text| Ok(text.to_owned()))
}

/// Decodes UTF-8, or what a byte-order mark says. Bytes that are not text are an error with their line.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    match text.find(if damaged { char::REPLACEMENT_CHARACTER } else { '\0' }) {
        Some(offset) => Err(not_text().at_line(line_at(&text, offset))),
        None => Ok(text),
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

/// Runs `parse` on a file's text, and names the file in any error.
pub(crate) fn parse_file<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let run = || parse(&decode(&std::fs::read(path)?)?);
    run().map_err(|error| error.in_file(path.display()))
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
    let (mut digits, mut start, mut rest) = ([b'0'; 20], 20, units.unsigned_abs());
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
