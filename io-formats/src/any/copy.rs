//! Converting between binary and text, archives and scripts, plain and gzipped.

use super::in_place::Source;
use super::{Content, Kind, Options};
use crate::arpa::ArpaFile;
use crate::error::ensure;
use crate::kaldi::Format;
use crate::lexicon::LexiconFile;
use crate::table::{Destination, ReadSpecifier, TableWriter, WriteSpecifier};
use crate::{Error, Output, Result, ctm, lexicon};

/// What [`copy`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Copied {
    /// Of the object, or of a table's first value. `None` for an empty table.
    pub kind: Option<Kind>,
    /// How many entries a table had. `None` if it was not a table.
    pub entries: Option<u64>,
    /// Whether the copy, or its script, went to standard output or to a command that shares it.
    pub used_stdout: bool,
}

/// Copies what [`Content::open`] finds at `source`.
///
/// `destination` is a specifier such as `ark,t:-`, or one of Kaldi's output names, at which a table becomes an
/// archive. It may be a command, so give this only what the user typed. The copy is text if `format` or the specifier
/// says so, and for kinds that Kaldi reads only as text. On an error no file is changed, but for those that an `scp:`
/// destination has been given already.
///
/// The destination may be the source, if all of that is copied. Any other file that the copy reads is refused.
pub fn copy(source: &str, destination: &str, format: Format, options: Options) -> Result<Copied> {
    let specifier: Option<WriteSpecifier> =
        ReadSpecifier::is_specifier(destination).then(|| destination.parse()).transpose()?;
    let output = Output::parse(destination);
    let content = Content::open(source, options)?;
    let read = Source::new(source, &content)?;
    match &specifier {
        Some(specifier) => read.check_table(&WriteSpecifier { commands: options.commands, ..specifier.clone() })?,
        None => read.check(&output)?,
    }
    let (kind, bytes) = match content {
        Content::Table(mut table) => {
            let is_script = specifier.is_none() && destination.to_lowercase().ends_with(".scp");
            ensure!(!is_script, "a script needs an archive to point into; write ark,scp:ARCHIVE,{destination}");
            let mut specifier = specifier.unwrap_or(WriteSpecifier::new(Destination::Archive(output)));
            specifier.commands = options.commands;
            if format == Format::Text {
                specifier.format = format;
            }
            let mut writer = TableWriter::create(&specifier)?;
            let mut kind = None;
            let mut entries = 0;
            while let Some((key, value)) = table.next_value()? {
                value.write_to(&mut writer, key)?;
                kind.get_or_insert(value.kind());
                entries += 1;
            }
            writer.finish()?;
            return Ok(Copied { kind, entries: Some(entries), used_stdout: specifier.uses_stdout() });
        }
        Content::DataDir(_) => {
            return Err(Error::malformed("this is a data directory; name one of its files").in_file(source));
        }
        _ if specifier.is_some() => {
            let message = format!("this is not a table, so it has no keys for {destination}; name a plain file");
            return Err(Error::malformed(message).in_file(source));
        }
        Content::Value(value) => {
            (value.kind(), value.to_bytes(if value.kind() == Kind::Symbols { Format::Text } else { format })?)
        }
        Content::TextGrid(grid) => (Kind::TextGrid, grid.to_bytes()),
        Content::Ctm(text) => {
            let mut bytes = Vec::new();
            ctm::parse(&text)?.iter().for_each(|row| row.write(&mut bytes));
            (Kind::Ctm, bytes)
        }
        // A copy, which may replace its source, must lose nothing.
        Content::Lexicon(LexiconFile { undecodable: Some(lost), .. })
        | Content::Arpa(ArpaFile { undecodable: Some(lost), .. }) => return Err(lost.to_error().in_file(source)),
        Content::Lexicon(LexiconFile { entries, .. }) => {
            return write(&output, Kind::Lexicon, &|out| lexicon::write(out, &entries));
        }
        Content::Arpa(ArpaFile { model, .. }) => return write(&output, Kind::Arpa, &|out| model.write(out)),
    };
    write(&output, kind, &|out| out.write_all(&bytes))
}

fn write(
    output: &Output,
    kind: Kind,
    write: &dyn Fn(&mut dyn std::io::Write) -> std::io::Result<()>,
) -> Result<Copied> {
    output.write(write).map(|()| Copied { kind: Some(kind), entries: None, used_stdout: !output.is_file() })
}
