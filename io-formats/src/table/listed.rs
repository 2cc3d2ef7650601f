//! The values that a script lists.

use super::{Commands, ReadSpecifier};
use crate::feed::Feed;
use crate::kaldi::Decoder;
use crate::script::{self, Entry, Range};
use crate::{Bytes, Error, ErrorKind, Input, Result, text};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Systems allow a process some tens of thousands of mappings. Archives past this many are mapped for each value.
const KEPT_ARCHIVES: usize = 4096;

pub(super) struct Listed {
    pub entries: Vec<Entry>,
    permissive: bool,
    /// The archives that offsets point into, each mapped on first use.
    archives: HashMap<PathBuf, OnceLock<Option<Bytes>>>,
}

/// Where a decoder's bytes lie.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Backing {
    /// They stay in place as long as the table.
    Mapped,
    Temporary,
}

impl Listed {
    pub fn new(specifier: &ReadSpecifier, mut feed: Feed) -> Result<Self> {
        let mut parse = || script::parse(&text::decode(feed.rest()?)?);
        let entries = parse().and_then(|entries| checked(entries, specifier.commands));
        let entries = entries.map_err(|error| error.in_file(&specifier.input))?;
        let mut archives = HashMap::new();
        for entry in &entries {
            if let Input::File { path, offset: 1.. } = &entry.input
                && archives.len() < KEPT_ARCHIVES
                && !archives.contains_key(path)
            {
                archives.insert(path.clone(), OnceLock::new());
            }
        }
        Ok(Self { entries, permissive: specifier.permissive, archives })
    }

    /// Decodes the value of an entry, and gives its bytes too if they stay. `None` if it is unreadable and that is
    /// permitted.
    pub fn load<T>(
        &self,
        index: usize,
        mut decode: impl FnMut(&mut Decoder, Option<&Range>, Backing) -> Result<T>,
    ) -> Result<Option<(T, &[u8])>> {
        let entry @ Entry { input, range, .. } = &self.entries[index];
        let loaded = match self.mapped(input) {
            Some((path, archive, offset)) => {
                decode_at(archive, offset, |input| decode(input, range.as_ref(), Backing::Mapped))
                    .map_err(|error| error.in_file(path.display()))
            }
            None => {
                let loaded = entry.load_with(|input| {
                    // A mapping for each value that the caller keeps would soon be too many.
                    input.mapping = None;
                    decode(input, range.as_ref(), Backing::Temporary)
                });
                loaded.map(|value| (value, &[][..]))
            }
        };
        match loaded {
            Err(_) if self.permissive => Ok(None),
            loaded => loaded.map(Some).map_err(|error| entry.explain(error)),
        }
    }

    /// `None` for all that is not an offset into a mapped file; the ordinary way of loading then says what is wrong.
    fn mapped<'a>(&'a self, input: &'a Input) -> Option<(&'a Path, &'a Bytes, u64)> {
        let Input::File { path, offset: offset @ 1.. } = input else { return None };
        let map = || {
            path.is_file()
                .then(|| Feed::open(&path.as_path().into()).ok())?
                .filter(Feed::is_mapped)
                .map(Feed::into_bytes)
        };
        Some((path, self.archives.get(path)?.get_or_init(map).as_ref()?, *offset))
    }
}

fn checked(entries: Vec<Entry>, commands: Commands) -> Result<Vec<Entry>> {
    entries.iter().try_for_each(|entry| entry.check(commands)).map(|()| entries)
}

/// Decodes the value at `offset` of an archive, and gives its bytes too.
pub(super) fn decode_at<T>(
    archive: &Bytes,
    offset: u64,
    decode: impl FnOnce(&mut Decoder) -> Result<T>,
) -> Result<(T, &[u8])> {
    let bytes = usize::try_from(offset).ok().and_then(|offset| archive.get(offset..)).ok_or_else(|| {
        let message = format!("the offset lies past the end of the file, which has {} bytes", archive.len());
        Error::new(ErrorKind::Truncated, message).at_byte(offset)
    })?;
    let mut input = Decoder::new(bytes);
    input.in_archive = true;
    input.mapping = archive.mapping();
    let value = decode(&mut input).map_err(|error| error.at_byte(offset + input.mark as u64))?;
    Ok((value, &bytes[..input.position]))
}
