//! What all of Senone's binary files start with: eight bytes of magic, the format version and a checksum.

use crate::error::FileError;
use serde::{Deserialize, Serialize};

const HEADER_BYTES: usize = 16;

/// A file, taken apart.
pub(super) struct Framed<'a> {
    pub version: u32,
    /// A CRC-32. Of what depends on the format.
    pub checksum: u32,
    pub body: &'a [u8],
}

impl Framed<'_> {
    /// The length of the whole file.
    pub fn len(&self) -> usize {
        HEADER_BYTES + self.body.len()
    }

    pub fn damaged(&self) -> FileError {
        FileError::Damaged { bytes: self.len() }
    }

    /// The one value in a body that the checksum covers whole.
    pub fn value<T: for<'a> Deserialize<'a>>(&self) -> Result<T, FileError> {
        if self.checksum != crc32fast::hash(self.body) {
            return Err(self.damaged());
        }
        decode(self.body).map_err(|read| FileError::Invalid(format!("a value before byte {}", HEADER_BYTES + read)))
    }
}

/// The framing of one kind of file.
#[derive(Clone, Copy, Debug)]
pub struct Envelope {
    /// Its first bytes.
    pub magic: [u8; 8],
    /// The format version that is written.
    pub version: u32,
}

impl Envelope {
    /// The content of a file that holds `value`, in postcard.
    pub fn seal(&self, value: &impl Serialize) -> Vec<u8> {
        self.frame(value, crc32fast::hash)
    }

    /// The value in a file that [`seal`](Self::seal) made with this version.
    pub fn open<T: for<'a> Deserialize<'a>>(&self, bytes: &[u8]) -> Result<T, FileError> {
        let framed = self.unframe(bytes)?;
        if framed.version < self.version {
            return Err(FileError::Obsolete { version: framed.version });
        }
        framed.value()
    }

    /// The header and then `value`. `checksum` gets the body.
    pub(super) fn frame(&self, value: &impl Serialize, checksum: impl FnOnce(&[u8]) -> u32) -> Vec<u8> {
        let mut bytes = postcard::to_extend(value, vec![0; HEADER_BYTES]).expect("files hold plain data");
        let (header, body) = bytes.split_at_mut(HEADER_BYTES);
        header.copy_from_slice(&[&self.magic[..], &self.version.to_le_bytes(), &checksum(body).to_le_bytes()].concat());
        bytes
    }

    /// Takes apart a file of this version or an earlier one.
    pub(super) fn unframe<'a>(&self, bytes: &'a [u8]) -> Result<Framed<'a>, FileError> {
        let damaged = || FileError::Damaged { bytes: bytes.len() };
        let rest = bytes.strip_prefix(&self.magic).ok_or(FileError::Foreign)?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let (checksum, body) = rest.split_first_chunk().ok_or_else(damaged)?;
        match u32::from_le_bytes(*version) {
            0 => Err(damaged()),
            version if version > self.version => Err(FileError::Newer(format!("format version {version}"))),
            version => Ok(Framed { version, checksum: u32::from_le_bytes(*checksum), body }),
        }
    }
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("files hold plain data")
}

/// The value that fills `bytes`, or else how many of them had been read when that proved impossible.
pub(super) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, usize> {
    let mut reader = postcard::Deserializer::from_bytes(bytes);
    let value = T::deserialize(&mut reader);
    let unread = reader.finalize().map_or(0, <[u8]>::len);
    value.ok().filter(|_| unread == 0).ok_or(bytes.len() - unread)
}
