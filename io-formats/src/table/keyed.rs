//! Reading a table by key.

use super::listed::{Backing, Listed, decode_at};
use super::{ReadSpecifier, archive};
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
        let feed = Feed::open(&specifier.input)?;
        let mut places = HashMap::new();
        let values = if specifier.script {
            let listed = Listed::new(specifier, feed)?;
            places.extend(listed.entries.iter().map(|entry| entry.key.as_str().into()).zip(0..));
            Values::Script(listed)
        } else {
            let indexed = index(feed, specifier.permissive, T::skip, &mut places);
            Values::Archive(indexed.map_err(|error| error.in_file(&specifier.input))?)
        };
        Ok(Self { input: specifier.input.clone(), values, places, kind: PhantomData })
    }

    /// The keys, in the table's order.
    pub fn keys(&self) -> Vec<&str> {
        let mut keys: Vec<(u64, &str)> = self.places.iter().map(|(key, &place)| (place, &**key)).collect();
        keys.sort_unstable();
        keys.into_iter().map(|(_, key)| key).collect()
    }

    /// The value of `key`, or `None` if there is none.
    pub fn get(&self, key: &str) -> Result<Option<T>> {
        Ok(self.load(key, |input, range, _| kaldi::decode(input, range))?.map(|(value, _)| value))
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
    skip: fn(&mut Decoder) -> Result<()>,
    places: &mut HashMap<Box<str>, u64>,
) -> Result<Bytes> {
    let mut copy = if feed.is_mapped() { None } else { Some(BufWriter::new(tempfile::tempfile()?)) };
    let mut key = String::new();
    let mut copied = 0;
    let start = feed.offset();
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
