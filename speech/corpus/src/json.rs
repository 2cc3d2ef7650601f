//! JSON as Python writes it.

use io_formats::{Error, Result};
use serde_json::Value;

/// Python writes these for numbers that JSON lacks, and WhisperX for the times of words that it could not place.
const NOT_NUMBERS: [&str; 3] = ["NaN", "-Infinity", "Infinity"];

fn with_nulls(mut rest: &str) -> String {
    let mut out = String::with_capacity(rest.len());
    let mut is_in_string = false;
    let mut is_escaped = false;
    while let Some(letter) = rest.chars().next() {
        if !is_in_string && let Some(after) = NOT_NUMBERS.iter().find_map(|name| rest.strip_prefix(name)) {
            out += "null";
            rest = after;
            continue;
        }
        is_in_string ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        out.push(letter);
        rest = &rest[letter.len_utf8()..];
    }
    out
}

/// Parses one value, which starts on this line of its file.
pub(crate) fn parse(text: &str, first_line: usize) -> Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&with_nulls(text))).map_err(|error| {
        let problem = error.to_string();
        let problem = problem.split(" at line ").next().unwrap_or_default();
        Error::malformed(format!("this is not JSON ({problem})")).at_line(first_line + error.line().saturating_sub(1))
    })
}
