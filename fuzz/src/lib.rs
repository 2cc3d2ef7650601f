//! What the targets share.

#[path = "../../io-formats/tests/formats/survive.rs"]
mod survive;

use io_formats::any::Kind;

/// Reads the bytes as each of `kinds`, or as what they seem to be for `None`.
pub fn read_as(bytes: &[u8], kinds: impl IntoIterator<Item = impl Into<Option<Kind>>>) {
    for kind in kinds {
        let _ = survive::read(bytes, kind.into());
    }
}
