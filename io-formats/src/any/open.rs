//! Opening a file or table of any kind.

use super::recognise::{self, Shape};
use super::{AnyTable, Kind, Value};
use crate::arpa::{self, ArpaFile};
use crate::data_dir::DataDir;
use crate::feed::Feed;
use crate::input::Source;
use crate::script::{Commands, Range};
use crate::table::ReadSpecifier;
use crate::textgrid::TextGrid;
use crate::{Bytes, Input, Result, ctm, lexicon, text};
use std::path::Path;

/// How to open a source.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Read it as this kind, converting between the kinds of matrix or of vector. `None` recognises the kind.
    pub kind: Option<Kind>,
    /// Whether commands inside a script may run.
    pub commands: Commands,
}

/// What a source holds.
#[non_exhaustive]
pub enum Content {
    /// One object.
    Value(Value),
    /// An archive or a script, not yet read.
    Table(AnyTable),
    /// A pronunciation lexicon.
    Lexicon(lexicon::LexiconFile),
    /// A language model.
    Arpa(ArpaFile),
    /// A TextGrid.
    TextGrid(TextGrid),
    /// Text that [`ctm::parse`] accepts.
    Ctm(String),
    /// A Kaldi data directory.
    DataDir(DataDir),
}

impl Content {
    /// Opens a specifier such as `ark:-`, a file or folder, or one of Kaldi's other input names, perhaps with a
    /// range. That may be a command, so give this only what the user typed. A file that exists is never a command.
    pub fn open(source: &str, options: Options) -> Result<Self> {
        let path = Path::new(source);
        if path.is_dir() {
            return DataDir::read(path).map(Self::DataDir);
        }
        if !path.exists() && ReadSpecifier::is_specifier(source) {
            let specifier = ReadSpecifier { commands: options.commands, ..source.parse()? };
            return AnyTable::new(&specifier, Feed::open(&specifier.input)?, options.kind).map(Self::Table);
        }
        let (input, range) = match path.exists() {
            true => (Input::from(path), None),
            false => Range::split(source).map(|(name, range)| (Input::parse(name), range))?,
        };
        Self::from_feed(Feed::open(&input)?, &input, range.as_ref(), options).map_err(|error| error.in_file(input))
    }

    /// As [`Content::open`] on a file called `name` that holds `bytes`, which are not gzipped.
    pub fn from_bytes(bytes: Vec<u8>, name: &str, options: Options) -> Result<Self> {
        let input = Input::from(Path::new(name));
        let feed = Feed::new(Source::Whole(Bytes::from(bytes)));
        feed.and_then(|feed| Self::from_feed(feed, &input, None, options)).map_err(|error| error.in_file(input))
    }

    fn from_feed(mut feed: Feed, input: &Input, range: Option<&Range>, options: Options) -> Result<Self> {
        let name = if let Input::File { path, .. } = input { path.file_name() } else { None };
        let name = name.unwrap_or_default().to_string_lossy().to_lowercase();
        let kind = match feed.peek(|input| recognise::shape(input, &name, options.kind))? {
            Shape::Single(kind) => kind,
            _ if range.is_some() => options.kind,
            shape => {
                let script = shape == Shape::Script;
                let commands = options.commands;
                let specifier = ReadSpecifier { input: input.clone(), script, permissive: false, commands };
                return AnyTable::new(&specifier, feed, options.kind).map(Self::Table);
            }
        };
        let content = match kind {
            Some(Kind::Arpa) => return arpa::from_feed(feed).map(Self::Arpa),
            Some(Kind::Lexicon) => Self::Lexicon(lexicon::decode(feed.rest()?)?),
            Some(Kind::TextGrid) => Self::TextGrid(TextGrid::parse(&text::decode(feed.rest()?)?)?),
            Some(Kind::Ctm) => {
                let text = text::decode(feed.rest()?)?;
                ctm::parse(&text)?;
                Self::Ctm(text.into_owned())
            }
            Some(kind) => Self::Value(feed.peek(|input| kind.decode(input, range))?),
            None => Self::Value(feed.peek(|input| recognise::value(input, range))?.1),
        };
        feed.finish().map(|()| content)
    }
}
