//! Script (`.scp`) files: a key on each line, and where its value is found.

use crate::error::{ensure, excerpt};
use crate::kaldi::{self, Decoder, Object};
use crate::{Bytes, Error, ErrorKind, Input, Result, text};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ops::RangeInclusive;

/// Whether a command that stands inside a file may run. Running it gives the file's author the user's shell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Commands {
    /// Stop with [`ErrorKind::CommandRefused`].
    #[default]
    Refuse,
    /// Run it.
    Allow,
}

impl Commands {
    /// [`Commands::Allow`] if `allowed`.
    pub fn allowed(allowed: bool) -> Self {
        if allowed { Self::Allow } else { Self::Refuse }
    }

    pub(crate) fn check(self, command: &str) -> Result<()> {
        if self == Self::Allow {
            return Ok(());
        }
        let message = format!(
            "the command {} was not run, because it stands inside a file and commands were not allowed",
            excerpt(command)
        );
        Err(Error::new(ErrorKind::CommandRefused, message))
    }
}

/// A part of a matrix, written `[r0:r1]`, `[r0:r1,c0:c1]` or `[:,c0:c1]`. Both ends count, from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    /// The rows, or `None` for all.
    pub rows: Option<RangeInclusive<u32>>,
    /// The columns, or `None` for all.
    pub cols: Option<RangeInclusive<u32>>,
}

impl Range {
    /// Splits a range off the end of a name. Brackets that hold no colon belong to the name.
    pub fn split(name: &str) -> Result<(&str, Option<Self>)> {
        let split = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let Some((name, inside)) = split.filter(|(_, inside)| inside.contains(':')) else { return Ok((name, None)) };
        let span = |part: &str| {
            let (first, last) = part.split_once(':').unwrap_or((part, "?"));
            match (first.trim().parse(), last.trim().parse()) {
                _ if part.trim() == ":" => Ok(None),
                (Ok(first), Ok(last)) if first <= last => Ok(Some(first..=last)),
                _ => Err(Error::malformed(format!("expected a range like [0:9] or [0:9,0:12], found [{inside}]"))),
            }
        };
        let (rows, cols) = inside.split_once(',').unwrap_or((inside, ":"));
        Ok((name, Some(Self { rows: span(rows)?, cols: span(cols)? })))
    }

    /// The rows and columns that this names in a matrix of the given shape. As in Kaldi, the last row may be up to
    /// three too high, since frame counts that are worked out from times often are.
    pub(crate) fn resolve(&self, rows: usize, cols: usize) -> Result<[std::ops::Range<usize>; 2]> {
        let resolve = |span: &Option<RangeInclusive<u32>>, size: usize, slack: usize, what: &str| {
            let Some(span) = span else { return Ok(0..size) };
            let (first, last) = (*span.start() as usize, *span.end() as usize);
            let fits = first <= last && first < size && last < size + slack;
            ensure!(fits, "the range asks for {what} {first} to {last}, counted from 0, and there are {size}");
            Ok(first..size.min(last + 1))
        };
        Ok([resolve(&self.rows, rows, 3, "rows")?, resolve(&self.cols, cols, 0, "columns")?])
    }
}

/// One line of a script.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The first field.
    pub key: String,
    /// The rest of the line.
    pub input: Input,
    /// The part of the value that is wanted, if not all.
    pub range: Option<Range>,
    /// The line's number, from 1.
    pub line: usize,
}

impl Entry {
    /// Fails if this is a command and commands are refused.
    pub fn check(&self, commands: Commands) -> Result<()> {
        let Input::Command(command) = &self.input else { return Ok(()) };
        commands.check(command).map_err(|error| error.for_key(&self.key).at_line(self.line))
    }

    /// The value, or the part of it that the range names. To load many, a [`Table`](crate::table::Table) is quicker.
    pub fn load<T: Object>(&self, commands: Commands) -> Result<T> {
        self.check(commands)?;
        let decode = |input: &mut Decoder| kaldi::decode(input, self.range.as_ref());
        kaldi::load_with(&self.input, decode).map_err(|error| self.explain(error))
    }

    /// The bytes of the value, such as a WAV file that a command prints.
    pub fn read(&self, commands: Commands) -> Result<Bytes> {
        self.check(commands)?;
        self.input.read().map_err(|error| self.explain(error))
    }

    /// Adds what this line knows to an error in reading its value.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let relative = matches!(&self.input, Input::File { path, .. } if path.is_relative());
        let error = error.for_key(&self.key);
        if relative && error.kind() == ErrorKind::Io(std::io::ErrorKind::NotFound) {
            return error.hint("a relative path in a script starts at the working directory");
        }
        error
    }
}

/// Parses a script, in its own order. Runs nothing. A repeated key is an error.
pub fn parse(text: &str) -> Result<Vec<Entry>> {
    parse_keyed(text, |key, rest, line| {
        ensure!(!rest.is_empty(), "expected a file name after the key {}", excerpt(key));
        let (name, range) = Range::split(rest)?;
        Ok(Entry { key: key.to_owned(), input: Input::parse(name), range, line })
    })
}

/// Runs `parse` on each line's first field, the rest of it, and its number. A repeated first field is an error.
pub(crate) fn parse_keyed<T>(text: &str, mut parse: impl FnMut(&str, &str, usize) -> Result<T>) -> Result<Vec<T>> {
    let mut seen = HashMap::new();
    text::parse_lines(text, |number, line| {
        let (key, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let first = *seen.entry(key).or_insert(number);
        ensure!(first == number, "the id {} is already on line {first}; ids must be unique", excerpt(key));
        parse(key, rest.trim_start(), number)
    })
}
