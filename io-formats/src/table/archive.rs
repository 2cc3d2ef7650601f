//! The entries of an archive: a key, one space, and a value.

use crate::feed::Feed;
use crate::kaldi::Decoder;
use crate::{Result, text};

/// Takes a key and the space after it, or gives `None` at the end of the archive.
pub(crate) fn key<'a>(input: &mut Decoder<'a>) -> Result<Option<&'a str>> {
    input.binary = false;
    if input.next_visible().is_none() {
        return Ok(None);
    }
    let key = std::str::from_utf8(input.word("a key")?).map_err(|_| text::not_text())?;
    input.need(1)?;
    input.position += usize::from(matches!(input.peek(), Some(b' ' | b'\t')));
    input.in_archive = true;
    Ok(Some(key))
}

/// A value that was decoded from an archive.
pub(super) struct Found<T> {
    pub value: T,
    /// How many bytes it has.
    pub length: usize,
}

/// Takes the next entry, and leaves its key in `name`.
pub(super) fn next<T>(
    feed: &mut Feed,
    name: &mut String,
    mut decode: impl FnMut(&mut Decoder) -> Result<T>,
) -> Result<Option<Found<T>>> {
    let (found, _) = feed.take(|input| Ok(key(input)?.map(|key| key.clone_into(name))))?;
    // Without this, an archive cut off after a key would seem to end with an empty line of text.
    let decode = |input: &mut Decoder| input.need(1).and_then(|()| decode(input));
    let value = found.map(|()| feed.take(decode).map_err(|error| error.for_key(name))).transpose()?;
    Ok(value.map(|(value, bytes)| Found { value, length: bytes.len() }))
}
