//! The sizes past which a reader stops with [`ErrorKind::Limit`](crate::ErrorKind::Limit).
//!
//! A plain file is mapped and may have any size: each length that it declares is tested against the
//! bytes left before anything is allocated.

/// Bytes in one object, or one value of an archive, that is unpacked from gzip.
pub const UNPACKED_BYTES: u64 = 128 << 20;
/// Bytes in one object, or one value of an archive, that comes through a pipe: the size of the largest WAV file.
pub const PIPED_BYTES: u64 = 4 << 30;
/// Bytes in a table key, a token or a number.
pub const TOKEN_BYTES: usize = 4096;
/// Levels of a decision tree. Trained trees have some tens.
pub const TREE_DEPTH: usize = 10_000;
/// The highest phone id of a topology, whose binary form has a slot for each id.
pub const PHONE_ID: u32 = 1_000_000;
/// How far the highest state number of a text FST may exceed twice its count of lines.
pub const UNLISTED_STATES: usize = 1 << 16;
/// The order of an ARPA model.
pub const ARPA_ORDER: usize = 64;
/// Bytes in a line of an ARPA model, and in its preamble or any other stretch that holds no n-gram.
pub const ARPA_GAP_BYTES: usize = 1 << 20;
