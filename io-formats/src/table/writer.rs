//! Writing a table.

use super::{Destination, WriteSpecifier};
use crate::error::ensure;
use crate::kaldi::{self, Encoder, Object, check_word, matrix};
use crate::output::{Sink, is_same_file};
use crate::{Error, ErrorKind, Input, MatrixView, Output, Result, script, text};
use std::collections::HashMap;
use std::io::Write;

/// Writes a table. Its files appear only on [`TableWriter::finish`]; if it is dropped, old ones stay as they were.
/// Only with a script alone as the destination is each value's file replaced as the value arrives.
#[must_use = "nothing is kept until `finish` is called"]
pub struct TableWriter {
    target: Target,
    encoder: Encoder,
    flush: bool,
    permissive: bool,
}

enum Target {
    Archive { archive: Sink, length: u64, script: Option<Box<Sink>> },
    Listed { script: Input, outputs: HashMap<String, Output> },
}

impl TableWriter {
    /// Opens the destination.
    pub fn create(specifier: &WriteSpecifier) -> Result<Self> {
        let target = match &specifier.destination {
            Destination::Archive(output) => Target::Archive { archive: output.open()?, length: 0, script: None },
            Destination::Indexed(path, script) => {
                let archive = Output::File(path.clone());
                ensure!(!Output::is_gzip(path), "a script cannot point into gzip data; write {archive} without .gz");
                specifier.check_distinct()?;
                Target::Archive { archive: archive.open()?, length: 0, script: Some(Box::new(script.open()?)) }
            }
            Destination::Script(script) => {
                Target::Listed { script: script.clone(), outputs: specifier.listed_outputs()? }
            }
        };
        let mut encoder = Encoder::new(specifier.format);
        encoder.in_archive = matches!(target, Target::Archive { .. });
        Ok(Self { target, encoder, flush: specifier.flush, permissive: specifier.permissive })
    }

    /// Adds an entry. The key must not be empty or hold white space.
    pub fn write<T: Object>(&mut self, key: &str, value: &T) -> Result<()> {
        self.write_with(key, &|out| kaldi::encode(value, out))
    }

    /// Adds a matrix that is only borrowed.
    pub fn write_matrix(&mut self, key: &str, value: MatrixView<f32>) -> Result<()> {
        let goes_as_it_is = cfg!(target_endian = "little") && self.encoder.binary && !value.as_slice().is_empty();
        let encode = |out: &mut Encoder| {
            if goes_as_it_is {
                matrix::encode_shape::<f32>(value.rows(), value.cols(), out.header());
            } else {
                matrix::encode_view(value, out.header());
            }
            Ok(())
        };
        self.write_parts(key, &encode, if goes_as_it_is { bytemuck::cast_slice(value.as_slice()) } else { &[] })
    }

    pub(crate) fn write_with(&mut self, key: &str, encode: &dyn Fn(&mut Encoder) -> Result<()>) -> Result<()> {
        self.write_parts(key, encode, &[])
    }

    /// The value is what `encode` makes, and then `rest`.
    fn write_parts(&mut self, key: &str, encode: &dyn Fn(&mut Encoder) -> Result<()>, rest: &[u8]) -> Result<()> {
        check_word(key, "key")?;
        self.encoder.bytes.clear();
        encode(&mut self.encoder).map_err(|error| error.for_key(key))?;
        let value = &self.encoder.bytes;
        match &mut self.target {
            Target::Archive { archive, length, script } => {
                put(archive, &[key.as_bytes(), b" ", value, rest], self.flush)?;
                let offset = *length + key.len() as u64 + 1;
                *length = offset + (value.len() + rest.len()) as u64;
                let Some(script) = script else { return Ok(()) };
                put(script, &[format!("{key} {}:{offset}\n", archive.name).as_bytes()], self.flush)
            }
            Target::Listed { script, outputs } => match outputs.get(key) {
                Some(output) => output.write(|out| out.write_all(value).and_then(|()| out.write_all(rest))),
                None if self.permissive => Ok(()),
                None => Err(Error::malformed("the script does not say where this goes").for_key(key).in_file(script)),
            },
        }
    }

    /// Puts the files in place, or waits for the command.
    pub fn finish(self) -> Result<()> {
        match self.target {
            Target::Archive { archive, script, .. } => {
                archive.finish().and_then(|()| script.map_or(Ok(()), |script| script.finish()))
            }
            Target::Listed { .. } => Ok(()),
        }
    }
}

fn put(sink: &mut Sink, parts: &[&[u8]], flush: bool) -> Result<()> {
    let written = parts.iter().try_for_each(|part| sink.writer.write_all(part));
    let flushed = written.and_then(|()| if flush { sink.writer.flush() } else { Ok(()) });
    flushed.map_err(|error| Error::from(error).in_file(&sink.name))
}

impl WriteSpecifier {
    /// Where a [`Destination::Script`] sends the value of each key. Other destinations list nothing.
    pub(crate) fn listed_outputs(&self) -> Result<HashMap<String, Output>> {
        let Destination::Script(script) = &self.destination else { return Ok(HashMap::new()) };
        let parse_line = |key: &str, name: &str, _| {
            let output = Output::parse(name);
            if let Output::Command(command) = &output {
                self.commands.check(command)?;
            } else {
                let is_for_reading = matches!(Input::parse(name), Input::Command(_) | Input::File { offset: 1.., .. });
                let hint = "to write a new script, use ark,scp:ARCHIVE,SCRIPT";
                ensure!(!name.is_empty() && !is_for_reading, "expected a file to write to; {hint}");
            }
            Ok((key.to_owned(), output))
        };
        let bytes = script.read()?;
        let entries = text::decode(&bytes).and_then(|text| script::parse_keyed(&text, parse_line));
        Ok(entries.map_err(|error| error.in_file(script))?.into_iter().collect())
    }

    /// Fails if the archive and its script are one file.
    pub(crate) fn check_distinct(&self) -> Result<()> {
        if let Destination::Indexed(archive, script) = &self.destination
            && script.file().is_some_and(|script| is_same_file(archive, script))
        {
            let message = format!("the archive and the script cannot both be {}", archive.display());
            return Err(Error::new(ErrorKind::OutputIsInput, message));
        }
        Ok(())
    }

    /// Whether the table, or its script, goes to standard output or to a command that shares it.
    pub fn uses_stdout(&self) -> bool {
        match &self.destination {
            Destination::Archive(output) | Destination::Indexed(_, output) => !output.is_file(),
            Destination::Script(_) => false,
        }
    }
}
