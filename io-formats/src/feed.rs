//! Runs parsers that work on slices over both mapped files and streams.
//!
//! A parser that meets the end of what a stream has delivered is run again on twice as much, so the work stays
//! linear and only one value is in memory at a time.

use crate::decoder::Decoder;
use crate::input::{Source, over_limit, read_more};
use crate::{Bytes, Error, Input, Result, text};
use encoding_rs::{Encoding, UTF_8};
use std::io::Read;

pub(crate) struct Feed {
    bytes: Bytes,
    /// How many of `bytes` are used up.
    position: usize,
    /// Where `bytes` starts in its input.
    base: u64,
    more: More,
}

enum More {
    Nothing,
    Stream {
        reader: Box<dyn Read + Send>,
        limit: u64,
    },
    /// Held back until what came before the failure has been used.
    Failed(Error),
}

/// The outcome of one run of a parser.
pub(crate) struct Attempt<T> {
    pub result: Result<T>,
    /// How many bytes it took.
    pub length: usize,
}

impl From<Bytes> for Feed {
    fn from(bytes: Bytes) -> Self {
        Self { base: bytes.offset as u64, bytes, position: 0, more: More::Nothing }
    }
}

impl Feed {
    pub fn open(input: &Input) -> Result<Self> {
        input.open().and_then(Self::new).map_err(|error| error.in_file(input))
    }

    pub fn new(source: Source) -> Result<Self> {
        let mut feed = match source {
            Source::Whole(bytes) => Self::from(bytes),
            Source::Stream { reader, limit } => {
                Self { more: More::Stream { reader, limit }, ..Self::from(Bytes::from(Vec::new())) }
            }
        };
        if let Some((encoding, mark_length)) = feed.peek(|input| Ok(Encoding::for_bom(input.ahead(3))))? {
            let bytes = feed.rest()?;
            // UTF-8 is left for each parser to judge, as it is without a mark.
            let utf8 = if encoding == UTF_8 {
                bytes[mark_length..].to_vec()
            } else {
                text::decode(bytes)?.into_owned().into()
            };
            feed = Bytes::from(utf8).into();
        }
        Ok(feed)
    }

    /// The offset in the input of the next byte.
    pub fn offset(&self) -> u64 {
        self.base + self.position as u64
    }

    /// The offset in the input of the first byte that is held.
    pub fn start(&self) -> u64 {
        self.base
    }

    /// Runs `parse` on the next bytes, and leaves them in place. An error gets its byte offset.
    pub fn attempt<T>(&mut self, mut parse: impl FnMut(&mut Decoder) -> Result<T>) -> Attempt<T> {
        loop {
            let mut input = Decoder::new(&self.bytes[self.position..]);
            input.in_archive = self.offset() > 0;
            input.mapping = self.bytes.mapping();
            let result = parse(&mut input);
            let length = input.position;
            let wanted = input.wanted;
            let place = self.offset() + input.mark as u64;
            let result = match &mut self.more {
                _ if wanted == 0 => result,
                More::Nothing => result,
                More::Failed(error) => Err(error.clone()),
                More::Stream { limit, .. } if wanted > *limit => Err(over_limit(*limit)),
                More::Stream { .. } => {
                    self.refill();
                    continue;
                }
            };
            return Attempt { result: result.map_err(|error| error.at_byte(place)), length };
        }
    }

    pub fn peek<T>(&mut self, parse: impl FnMut(&mut Decoder) -> Result<T>) -> Result<T> {
        self.attempt(parse).result
    }

    /// Runs `parse` on the next bytes, and gives its result and the bytes that it used up.
    pub fn take<T>(&mut self, parse: impl FnMut(&mut Decoder) -> Result<T>) -> Result<(T, &[u8])> {
        let Attempt { result, length } = self.attempt(parse);
        let value = result?;
        let start = self.position;
        self.position += length;
        Ok((value, &self.bytes[start..self.position]))
    }

    /// The `length` bytes that were used up last.
    pub fn behind(&self, length: usize) -> &[u8] {
        &self.bytes[self.position - length..self.position]
    }

    pub fn rest(&mut self) -> Result<&[u8]> {
        Ok(self.take(|input| Ok(input.rest().len()))?.1)
    }

    /// Reads a stream to its end, which is where a command's failure or a wrong checksum shows.
    pub fn finish(self) -> Result<()> {
        match self.more {
            More::Nothing => Ok(()),
            More::Failed(error) => Err(error),
            More::Stream { reader, limit } => {
                let skipped = std::io::copy(&mut reader.take(limit), &mut std::io::sink())?;
                if skipped < limit { Ok(()) } else { Err(over_limit(limit)) }
            }
        }
    }

    pub fn is_mapped(&self) -> bool {
        self.bytes.mapping().is_some()
    }

    /// All that is held, which for a mapped file is all that there is.
    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }

    fn refill(&mut self) {
        let (More::Stream { reader, limit }, Some(buffer)) = (&mut self.more, self.bytes.owned()) else {
            unreachable!("a stream has a buffer")
        };
        buffer.drain(..self.position);
        self.base += std::mem::take(&mut self.position) as u64;
        match read_more(reader, buffer, *limit) {
            Ok(true) => {}
            Ok(false) => self.more = More::Nothing,
            Err(error) => self.more = More::Failed(error),
        }
    }
}
