//! NIST's time-marked conversation files: `key channel start duration token [confidence]` on each line.

use crate::error::ensure;
use crate::{Result, text};
use serde::{Deserialize, Serialize};

/// A tenth of a millisecond is under two samples at 16 kHz.
const DECIMALS: usize = 4;
const UNITS_PER_SECOND: f64 = 10u32.pow(DECIMALS as u32) as f64;

/// One word or phone. It borrows its text, so that writing allocates nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row<'a> {
    /// The utterance or recording.
    pub key: &'a str,
    /// Usually `1` or `A`.
    pub channel: &'a str,
    /// In seconds.
    pub start: f64,
    /// In seconds.
    pub duration: f64,
    /// The word or phone.
    pub token: &'a str,
    /// From 0 to 1.
    pub confidence: Option<f64>,
}

impl Row<'_> {
    /// Appends the line, with four decimals.
    ///
    /// The start and the end are rounded, and not the duration, so rows that touch still touch. The format has no
    /// quoting, so white space inside a field becomes `_`, as does an empty field.
    pub fn write(&self, out: &mut Vec<u8>) {
        let units = |value: f64| (value * UNITS_PER_SECOND).round() as i64;
        let start = units(self.start);
        push_field(out, self.key);
        push_field(out, self.channel);
        for time in [start, units(self.start + self.duration).saturating_sub(start)] {
            text::push_fixed(out, time, DECIMALS);
            out.push(b' ');
        }
        push_field(out, self.token);
        if let Some(confidence) = self.confidence {
            text::push_fixed(out, units(confidence), DECIMALS);
        } else {
            // The space after the last field.
            out.pop();
        }
        out.push(b'\n');
    }
}

fn push_field(out: &mut Vec<u8>, field: &str) {
    if field.is_empty() {
        out.push(b'_');
    } else if field.contains(char::is_whitespace) {
        out.extend_from_slice(field.replace(char::is_whitespace, "_").as_bytes());
    } else {
        out.extend_from_slice(field.as_bytes());
    }
    out.push(b' ');
}

/// Parses the text of a CTM file. Lines that start with `;;` are comments; fields after the confidence are ignored.
pub fn parse(text: &str) -> Result<Vec<Row<'_>>> {
    let lines = text::lines(text).filter(|(_, line)| !line.starts_with(";;"));
    lines.map(|(number, line)| row(line).map_err(|error| error.at_line(number))).collect()
}

fn row(line: &str) -> Result<Row<'_>> {
    let fields: Vec<&str> = line.split_whitespace().take(6).collect();
    ensure!(fields.len() >= 5, "expected a key, a channel, a start, a duration and a token, with spaces between");
    let start = text::decimal(fields[2], "a start time in seconds")?;
    let duration = text::decimal(fields[3], "a duration in seconds")?;
    ensure!(duration >= 0.0, "the duration {duration} is negative");
    let confidence = fields.get(5).filter(|field| !field.eq_ignore_ascii_case("NA"));
    let confidence = confidence.map(|field| text::decimal(field, "a confidence")).transpose()?;
    Ok(Row { key: fields[0], channel: fields[1], start, duration, token: fields[4], confidence })
}
