//! Reading a table in order.

use super::listed::{Backing, Listed};
use super::{ReadSpecifier, archive};
use crate::feed::Feed;
use crate::kaldi::matrix::DecodedMatrix;
use crate::kaldi::{self, Decoder, Object};
use crate::script::Range;
use crate::{Input, MatrixView, Result};

/// Reads a table from start to end. After an error, an archive is at its end, and a script goes on with its next line.
pub struct TableReader {
    pub(super) entries: Entries,
    scratch: Vec<f32>,
}

pub(super) struct Entries {
    pub input: Input,
    pub permissive: bool,
    pub source: Source,
    /// Of the latest entry.
    key: String,
    /// Of the next entry of a script.
    pub position: usize,
    /// Whether an archive has had an error, after which its entries cannot be found.
    has_failed: bool,
}

pub(super) enum Source {
    Archive(Feed),
    Script(Listed),
}

/// A key, a value, and the value's bytes if they stay in place until the next is read.
type Item<'a, T> = (&'a str, T, &'a [u8]);

impl TableReader {
    /// Opens an archive, or reads a script and checks it for commands.
    pub fn open(specifier: &ReadSpecifier) -> Result<Self> {
        Self::with_feed(specifier, Feed::open(&specifier.input)?)
    }

    pub(crate) fn with_feed(specifier: &ReadSpecifier, feed: Feed) -> Result<Self> {
        let source =
            if specifier.script { Source::Script(Listed::new(specifier, feed)?) } else { Source::Archive(feed) };
        let input = specifier.input.clone();
        let permissive = specifier.permissive;
        Ok(Self {
            entries: Entries { input, permissive, source, key: String::new(), position: 0, has_failed: false },
            scratch: Vec::new(),
        })
    }

    /// The next key and value, or `None` at the end.
    pub fn next_value<T: Object>(&mut self) -> Result<Option<(&str, T)>> {
        self.next_with(kaldi::decode)
    }

    /// The next key and matrix, with no allocation.
    ///
    /// Kaldi aligns nothing, so the values are borrowed from the file only if they are plain floats that happen to
    /// be aligned. Others are unpacked into a buffer that is used again.
    pub fn next_matrix(&mut self) -> Result<Option<(&str, MatrixView<'_, f32>)>> {
        let scratch = &mut self.scratch;
        let item = self
            .entries
            .next(|input, range, backing| DecodedMatrix::decode(input, range, backing == Backing::Mapped, scratch))?;
        Ok(item.map(|(key, matrix, bytes)| (key, matrix.view(bytes, &self.scratch))))
    }

    /// All the remaining keys and values.
    pub fn into_values<T: Object>(mut self) -> impl Iterator<Item = Result<(String, T)>> {
        std::iter::from_fn(move || Some(self.next_value().transpose()?.map(|(key, value)| (key.to_owned(), value))))
    }

    /// The lines of a script. `None` for an archive.
    pub(crate) fn script_entries(&self) -> Option<&[crate::script::Entry]> {
        if let Source::Script(listed) = &self.entries.source { Some(&listed.entries) } else { None }
    }

    pub(crate) fn next_with<T>(
        &mut self,
        mut decode: impl FnMut(&mut Decoder, Option<&Range>) -> Result<T>,
    ) -> Result<Option<(&str, T)>> {
        Ok(self.entries.next(|input, range, _| decode(input, range))?.map(|(key, value, _)| (key, value)))
    }
}

impl Entries {
    fn next<T>(
        &mut self,
        mut decode: impl FnMut(&mut Decoder, Option<&Range>, Backing) -> Result<T>,
    ) -> Result<Option<Item<'_, T>>> {
        match &mut self.source {
            Source::Archive(_) if self.has_failed => Ok(None),
            Source::Archive(feed) => {
                match archive::next(feed, &mut self.key, |input| decode(input, None, Backing::Mapped)) {
                    Ok(found) => Ok(found.map(|found| (&*self.key, found.value, feed.behind(found.length)))),
                    Err(error) => {
                        self.has_failed = true;
                        if self.permissive { Ok(None) } else { Err(error.in_file(&self.input)) }
                    }
                }
            }
            Source::Script(listed) => {
                while let Some(entry) = listed.entries.get(self.position) {
                    self.position += 1;
                    if let Some((value, bytes)) = listed.load(self.position - 1, &mut decode)? {
                        return Ok(Some((&entry.key, value, bytes)));
                    }
                }
                Ok(None)
            }
        }
    }
}
