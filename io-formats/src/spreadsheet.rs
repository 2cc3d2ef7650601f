//! A lexicon as a spreadsheet saves it: with commas or semicolons between its cells, or with quotes around some.

use crate::text;
use std::borrow::Cow;

/// The lines from which the separator is judged.
const SAMPLE_LINES: usize = 400;

/// Whether `separator` joins a line's word to what follows, as in `the,dh ah`. In `1,000 w ah n` it does not.
fn joins_cells(line: &str, separator: char) -> bool {
    let first_field = line.split_whitespace().next().unwrap_or_default();
    let Some((word, rest)) = first_field.rsplit_once(separator) else { return false };
    !word.is_empty() && (rest.is_empty() || !rest.bytes().all(|byte| byte.is_ascii_digit()))
}

fn unquoted(cell: &str) -> Cow<'_, str> {
    match cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) if !inside.replace("\"\"", "").contains('"') => inside.replace("\"\"", "\"").into(),
        _ => cell.into(),
    }
}

fn cells(line: &str, separator: char) -> impl Iterator<Item = &str> {
    // X-SAMPA marks stress with a lone quote, which opens nothing.
    let has_pairs = separator != '\t' && line.matches('"').count().is_multiple_of(2);
    let mut in_quotes = false;
    line.split(move |letter| {
        in_quotes ^= has_pairs && letter == '"';
        letter == separator && !in_quotes
    })
}

/// The text with tabs between its cells and no quotes around them. Every line keeps its number.
pub fn as_plain_lines(text: &str, is_comment: fn(&str) -> bool) -> Cow<'_, str> {
    let entries = text::lines(text).map(|(_, line)| line).filter(|line| !is_comment(line));
    let sample: Vec<&str> = entries.take(SAMPLE_LINES).collect();
    let joins_most =
        |&separator: &char| 2 * sample.iter().filter(|line| joins_cells(line, separator)).count() > sample.len();
    let separator = [';', ','].into_iter().find(joins_most).unwrap_or('\t');
    if separator == '\t' && !text.contains('"') {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut lines_ended = 0;
    for (number, line) in text::lines(text).filter(|(_, line)| !is_comment(line)) {
        plain.extend(std::iter::repeat_n('\n', number - 1 - lines_ended));
        lines_ended = number - 1;
        for cell in cells(line, separator) {
            plain += &unquoted(cell);
            plain.push('\t');
        }
    }
    plain.into()
}
