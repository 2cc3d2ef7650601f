//! Script (`.scp`) files: a key on each line, and where its value is found.

use crate::error::{ensure, excerpt};
use crate::kaldi::{self, Decoder, Object, WaveExtent};
use crate::{Bytes, Error, ErrorKind, Input, Result, limits, text};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

pub use crate::range::Range;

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
        self.load_with(|input| kaldi::decode(input, self.range.as_ref())).map_err(|error| self.explain(error))
    }

    pub(crate) fn load_with<T>(&self, mut decode: impl FnMut(&mut Decoder) -> Result<T>) -> Result<T> {
        kaldi::load_with(&self.input, |input| self.refuse_archive(input).and_then(|()| decode(input)))
    }

    /// Fails if this line names a whole file, and that starts with a key and a value.
    fn refuse_archive(&self, input: &mut Decoder) -> Result<()> {
        if !matches!(self.input, Input::File { offset: 0, .. }) {
            return Ok(());
        }
        let head = input.ahead(limits::TOKEN_BYTES);
        let (key, rest) = head.split_at(head.iter().take_while(|&&byte| byte > b' ').count());
        let is_key = !key.is_empty() && !key.starts_with(b"<") && !key.starts_with(b"[");
        let opens_value = [&b" \0B"[..], b" RIFF", b"  [", b" [\n", b" [ "].iter().any(|start| rest.starts_with(start));
        ensure!(
            !(is_key && opens_value),
            "the script names this archive with no offset; write {}:OFFSET, as a script that is made with the archive does",
            self.input
        );
        Ok(())
    }

    /// The bytes of the value: a whole file, all that a command prints, or the one WAV file at an offset of an archive.
    pub fn read(&self, commands: Commands) -> Result<Bytes> {
        self.check(commands)?;
        let read = || {
            let bytes = self.input.read()?;
            let mut input = Decoder::new(&bytes);
            self.refuse_archive(&mut input)?;
            let Input::File { offset: 1.., .. } = self.input else { return Ok(bytes) };
            match WaveExtent::of(&mut input)?.length {
                Some(length) => Ok(input.take(length)?.to_vec().into()),
                None => Ok(bytes),
            }
        };
        read().map_err(|error: Error| self.explain(error.in_file(&self.input)))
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
