//! Reading a table by key.

use super::listed::{Backing, Listed, decode_at};
use super::reader::{self, Entries};
use super::{ReadSpecifier, TableReader, archive};
use crate::feed::Feed;
use crate::input::Source;
use crate::kaldi::matrix::DecodedMatrix;
use crate::kaldi::{self, Decoder, Object};
use crate::script::Range;
use crate::{Bytes, Error, Input, Matrix, MatrixView, Result};
use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::marker::PhantomData;

/// A table that threads can share, with look-ups that take the same time whatever its size.
///
/// Opening reads a script, or steps once over an archive's entries. An archive from gzip or a pipe is copied to a
/// nameless temporary file on the way, so memory holds only the keys.
pub struct Table<T> {
    input: Input,
    values: Values,
    /// Each key's offset in an archive, or its index in a script.
    places: HashMap<Box<str>, u64>,
    kind: PhantomData<fn() -> T>,
}

enum Values {
    Archive(Bytes),
    Script(Listed),
}

impl<T: Object> Table<T> {
    /// Opens and indexes a table. A repeated key is an error.
    pub fn open(specifier: &ReadSpecifier) -> Result<Self> {
        TableReader::open(specifier)?.into_table(&T::skip)
    }

    /// The value of `key`, or `None` if there is none.
    pub fn get(&self, key: &str) -> Result<Option<T>> {
        self.get_with(key, kaldi::decode)
    }
}

impl TableReader {
    /// Indexes the entries that have not been read. `skip` steps over one of an archive's values.
    pub(crate) fn into_table<T>(self, skip: &dyn Fn(&mut Decoder) -> Result<()>) -> Result<Table<T>> {
        let Entries { input, permissive, source, position, .. } = self.entries;
        let mut places = HashMap::new();
        let values = match source {
            reader::Source::Script(listed) => {
                places.extend(listed.entries.iter().map(|entry| entry.key.as_str().into()).zip(0..).skip(position));
                Values::Script(listed)
            }
            reader::Source::Archive(feed) => {
                Values::Archive(index(feed, permissive, skip, &mut places).map_err(|error| error.in_file(&input))?)
            }
        };
        Ok(Table { input, values, places, kind: PhantomData })
    }
}

impl<T> Table<T> {
    /// The keys, in the table's order.
    pub fn keys(&self) -> Vec<&str> {
        let mut keys: Vec<(u64, &str)> = self.places.iter().map(|(key, &place)| (place, &**key)).collect();
        keys.sort_unstable();
        keys.into_iter().map(|(_, key)| key).collect()
    }

    pub(crate) fn get_with<U>(
        &self,
        key: &str,
        mut decode: impl FnMut(&mut Decoder, Option<&Range>) -> Result<U>,
    ) -> Result<Option<U>> {
        Ok(self.load(key, |input, range, _| decode(input, range))?.map(|(value, _)| value))
    }

    fn load<U>(
        &self,
        key: &str,
        mut decode: impl FnMut(&mut Decoder, Option<&Range>, Backing) -> Result<U>,
    ) -> Result<Option<(U, &[u8])>> {
        match (self.places.get(key), &self.values) {
            (None, _) => Ok(None),
            (Some(&index), Values::Script(listed)) => listed.load(index as usize, decode),
            (Some(&offset), Values::Archive(bytes)) => {
                decode_at(bytes, offset, |input| decode(input, None, Backing::Mapped))
                    .map(Some)
                    .map_err(|error| error.for_key(key).in_file(&self.input))
            }
        }
    }
}

impl Table<Matrix<f32>> {
    /// As [`Table::get`], but borrowed from the file where that is sound, and else unpacked into `scratch`.
    pub fn view<'a>(&'a self, key: &str, scratch: &'a mut Vec<f32>) -> Result<Option<MatrixView<'a, f32>>> {
        let found = self.load(key, |input, range, backing| {
            DecodedMatrix::decode(input, range, backing == Backing::Mapped, scratch)
        })?;
        Ok(found.map(|(matrix, bytes)| matrix.view(bytes, scratch)))
    }
}

fn index(
    mut feed: Feed,
    permissive: bool,
    skip: &dyn Fn(&mut Decoder) -> Result<()>,
    places: &mut HashMap<Box<str>, u64>,
) -> Result<Bytes> {
    let mut copy = if feed.is_mapped() { None } else { Some(BufWriter::new(tempfile::tempfile()?)) };
    let mut key = String::new();
    let mut copied = 0;
    let start = feed.start();
    loop {
        let length = match archive::next(&mut feed, &mut key, |input| input.header().and_then(|()| skip(input))) {
            Ok(Some(found)) => found.length,
            Err(error) if !permissive => return Err(error),
            _ => break,
        };
        let offset = feed.offset() - length as u64;
        let mut place = offset - start;
        if let Some(copy) = &mut copy {
            // The line break keeps one value apart from the next, as its key did.
            copy.write_all(feed.behind(length)).and_then(|()| copy.write_all(b"\n"))?;
            place = copied;
            copied += length as u64 + 1;
        }
        if places.insert(key.as_str().into(), place).is_some() {
            return Err(Error::malformed("the key is in the archive twice").for_key(&key).at_byte(offset));
        }
    }
    match copy {
        Some(copy) => Source::of_file(copy.into_inner().map_err(|error| error.into_error())?, 0)?.into_bytes(),
        None => Ok(feed.into_bytes()),
    }
}
