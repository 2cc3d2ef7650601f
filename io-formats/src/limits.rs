//! The sizes past which a reader stops with [`ErrorKind::Limit`](crate::ErrorKind::Limit).
//!
//! A plain file is mapped and may have any size: each length that it declares is tested against the
//! bytes left before anything is allocated.

/// Bytes in one object, or one value of an archive, that is unpacked from gzip.
pub const UNPACKED_BYTES: u64 = 512 << 20;
/// Bytes in one object, or one value of an archive, that comes through a pipe: the size of the largest WAV file.
pub const PIPED_BYTES: u64 = 4 << 30;
