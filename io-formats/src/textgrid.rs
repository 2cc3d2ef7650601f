//! Praat's TextGrid files, long and short.
//!
//! Both forms are one sequence of numbers, quoted texts and `<flags>`; the long form's labels (`xmin =`,
//! `intervals [1]:`) are comments. Inside a text, a quote is doubled and nothing else is special.

use crate::error::{ensure, excerpt};
use crate::{Error, ErrorKind, Result, text, write_atomic};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::Path;

/// About how long the headers and one interval are in the long form, to reserve room.
const HEADER_BYTES: usize = 512;
const INTERVAL_BYTES: usize = 128;

/// Labelled stretches and points of one recording. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TextGrid {
    /// Usually 0.
    pub start: f64,
    /// Usually the recording's duration.
    pub end: f64,
    /// From top to bottom.
    pub tiers: Vec<Tier>,
}

/// One row of labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tier {
    /// Need not be unique.
    pub name: String,
    /// Whether the labels are stretches or points.
    pub kind: TierKind,
    /// Usually that of the grid.
    pub start: f64,
    /// Usually that of the grid.
    pub end: f64,
    /// In the file's order. A point is an interval that ends where it starts.
    pub intervals: Vec<Interval>,
}

/// The two classes of tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TierKind {
    /// Praat's `IntervalTier`.
    Intervals,
    /// Praat's `TextTier`.
    Points,
}

/// A labelled stretch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// In seconds.
    pub start: f64,
    /// In seconds.
    pub end: f64,
    /// Empty for a pause.
    pub text: String,
}

impl Tier {
    /// An interval tier that covers `start..end` exactly, from `labels` in order of time.
    ///
    /// Gaps become empty intervals, and neighbouring empty ones are joined. A label is clipped to the tier and to
    /// the label before it, and dropped if nothing is left. Times less than a microsecond apart count as the same.
    pub fn covering(name: impl Into<String>, start: f64, end: f64, labels: impl IntoIterator<Item = Interval>) -> Self {
        const SAME: f64 = 1e-6;
        let mut intervals = Vec::new();
        let mut covered = start;
        for label in labels.into_iter().filter(|label| !label.text.is_empty()) {
            let from = if label.start > covered + SAME { label.start } else { covered };
            let to = if label.end < end - SAME { label.end } else { end };
            if to > from + SAME {
                if from > covered {
                    intervals.push(Interval { start: covered, end: from, text: String::new() });
                }
                intervals.push(Interval { start: from, end: to, text: label.text });
                covered = to;
            }
        }
        if covered < end {
            intervals.push(Interval { start: covered, end, text: String::new() });
        }
        Self { name: name.into(), kind: TierKind::Intervals, start, end, intervals }
    }
}

/// How Praat's binary files start.
pub(crate) const BINARY: &[u8] = b"ooBinaryFile";

pub(crate) fn refuse_binary(head: &[u8]) -> Result<()> {
    let message = "this is a binary TextGrid; in Praat, choose \"Save as text file\"";
    if head.starts_with(BINARY) { Err(Error::new(ErrorKind::Unsupported, message)) } else { Ok(()) }
}

impl TextGrid {
    /// Reads a file in the long or the short text form.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let read = || {
            let bytes = std::fs::read(&path)?;
            refuse_binary(&bytes).and_then(|()| Self::parse(&text::decode(&bytes)?))
        };
        read().map_err(|error| error.in_file(path.as_ref().display()))
    }

    /// Parses the long or the short text form.
    pub fn parse(text: &str) -> Result<Self> {
        let mut tokens = Tokens { text, position: 0 };
        tokens.grid().map_err(|error| error.at_line(text::line_at(text, tokens.position)))
    }

    /// Writes the long form, in UTF-8, as [`write_atomic`] does.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomic(path, |out| out.write_all(&self.to_bytes()))
    }

    /// The long form, in UTF-8.
    pub fn to_bytes(&self) -> Vec<u8> {
        let intervals: usize = self.tiers.iter().map(|tier| tier.intervals.len()).sum();
        let mut out = Lines(Vec::with_capacity(HEADER_BYTES + INTERVAL_BYTES * intervals));
        out.put("File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n");
        out.time("xmin = ", self.start).time("xmax = ", self.end);
        out.count("tiers? <exists> \nsize = ", self.tiers.len(), " \nitem []: \n");
        for (number, tier) in (1..).zip(&self.tiers) {
            let (class, size, item) = match tier.kind {
                TierKind::Intervals => ("IntervalTier", "        intervals: size = ", "        intervals ["),
                TierKind::Points => ("TextTier", "        points: size = ", "        points ["),
            };
            out.count("    item [", number, "]:\n").text("        class = ", class).text("        name = ", &tier.name);
            out.time("        xmin = ", tier.start).time("        xmax = ", tier.end);
            out.count(size, tier.intervals.len(), " \n");
            for (number, Interval { start, end, text }) in (1..).zip(&tier.intervals) {
                out.count(item, number, "]:\n");
                if tier.kind == TierKind::Points {
                    out.time("            number = ", *start).text("            mark = ", text);
                } else {
                    out.time("            xmin = ", *start).time("            xmax = ", *end);
                    out.text("            text = ", text);
                }
            }
        }
        out.0
    }
}

struct Lines(Vec<u8>);

impl Lines {
    fn put(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    fn count(&mut self, before: &str, count: usize, after: &str) -> &mut Self {
        text::push_fixed(&mut self.put(before).0, count as i64, 0);
        self.put(after)
    }

    /// A time within rounding error of a whole number of nanoseconds is written as that; any other in full.
    fn time(&mut self, label: &str, seconds: f64) -> &mut Self {
        let out = &mut self.put(label).0;
        let nanoseconds = seconds * 1e9;
        let whole = (nanoseconds + 0.5) as i64;
        if (nanoseconds - whole as f64).abs() <= 4.0 * f64::EPSILON * nanoseconds {
            text::push_fixed(out, whole, 9);
            while out.pop_if(|last| *last == b'0').is_some() {}
            out.pop_if(|last| *last == b'.');
        } else {
            write!(out, "{seconds}").expect("a vector takes any bytes");
        }
        self.put(" \n")
    }

    fn text(&mut self, label: &str, text: &str) -> &mut Self {
        self.put(label);
        for piece in text.split('"') {
            self.put("\"").put(piece).put("\"");
        }
        self.put(" \n")
    }
}

struct Tokens<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Tokens<'a> {
    fn grid(&mut self) -> Result<TextGrid> {
        let known = self.text("").is_ok_and(|kind| kind.starts_with("ooTextFile"))
            && self.text("").is_ok_and(|class| class == "TextGrid");
        ensure!(known, "this is not a TextGrid in the form of Praat's \"Save as text file\"");
        let start = self.time()?;
        let end = self.time()?;
        let count = match self.next("<exists>")? {
            "<exists>" => self.count()?,
            "<absent>" => 0,
            other => return Err(Error::malformed(format!("expected <exists>, found {}", excerpt(other)))),
        };
        let tiers = (0..count).map(|_| self.tier()).collect::<Result<_>>()?;
        ensure!(self.next("").is_err(), "more follows the last tier; a \"size\" above is too small");
        Ok(TextGrid { start, end, tiers })
    }

    fn tier(&mut self) -> Result<Tier> {
        let kind = match self.text("a tier's class")?.as_str() {
            "IntervalTier" => TierKind::Intervals,
            "TextTier" => TierKind::Points,
            other => return Err(Error::malformed(format!("{} is not a class of tier", excerpt(other)))),
        };
        let name = self.text("a tier's name")?;
        let start = self.time()?;
        let end = self.time()?;
        let intervals = (0..self.count()?).map(|_| {
            let start = self.time()?;
            let end = if kind == TierKind::Points { start } else { self.time()? };
            ensure!(start <= end, "an interval of tier {} ends at {end}, before its start at {start}", excerpt(&name));
            Ok(Interval { start, end, text: self.text("a label")? })
        });
        Ok(Tier { intervals: intervals.collect::<Result<_>>()?, name, kind, start, end })
    }

    fn time(&mut self) -> Result<f64> {
        text::decimal(self.next("a time")?, "a time")
    }

    fn count(&mut self) -> Result<usize> {
        text::field(self.next("a size")?, "a size")
    }

    fn text(&mut self, what: &str) -> Result<String> {
        let token = self.next(what)?;
        ensure!(token.starts_with('"'), "expected {what} in quotes, found {}", excerpt(token));
        let text = token[1..token.len() - 1].replace("\"\"", "\"");
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
    }

    /// The next number, flag or text, the last with its quotes.
    fn next(&mut self, what: &str) -> Result<&'a str> {
        let apart = |letter: char| letter.is_whitespace() || letter == '=';
        let ended = || Error::new(ErrorKind::Truncated, format!("the file ends where {what} should be"));
        loop {
            let rest = self.text[self.position..].trim_start_matches(apart);
            let first = *rest.as_bytes().first().ok_or_else(ended)?;
            self.position = self.text.len() - rest.len();
            let length = match first {
                b'"' => quoted_length(rest).ok_or_else(|| Error::malformed("a text has no closing quote"))?,
                b'!' => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                b'[' => rest.find([']', '\n', '\r']).unwrap_or(rest.len()),
                _ => rest.find(apart).unwrap_or(rest.len()),
            };
            self.position += length;
            if first.is_ascii_digit() || b"\"<+-.".contains(&first) {
                return Ok(&rest[..length]);
            }
        }
    }
}

fn quoted_length(text: &str) -> Option<usize> {
    let mut length = 0;
    while text[length..].starts_with('"') {
        length += text[length + 1..].find('"')? + 2;
    }
    Some(length)
}
