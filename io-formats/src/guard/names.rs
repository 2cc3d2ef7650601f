//! The names that a result takes when its own is taken, or is too long.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// The usual mark of a result that goes beside the file that has its name: `words.new.ctm`.
pub const BESIDE: &str = ".new";

/// The longest file name on ext4, XFS, APFS, NTFS and Lustre.
const MAX_NAME_BYTES: usize = 255;

/// No mark, then `beside`, and then that with a number.
pub(super) fn marks(beside: &str) -> impl Iterator<Item = String> {
    let numbered = (2..).map(move |number: u64| format!("{beside}-{number}"));
    [String::new(), beside.into()].into_iter().chain(numbered)
}

/// `name` with `mark` before its extension. A stem that leaves no room for them is cut.
pub(super) fn marked(name: &Path, mark: &str) -> PathBuf {
    let stem = name.file_stem().unwrap_or_default();
    let mut ending = OsString::from(mark);
    if let Some(extension) = name.extension() {
        ending.push(".");
        ending.push(extension);
    }
    let mut file_name = shortened(stem, MAX_NAME_BYTES.saturating_sub(ending.len()));
    file_name.push(ending);
    name.with_file_name(file_name)
}

/// A checksum of the whole stem keeps apart those that differ only in what is cut.
fn shortened(stem: &OsStr, room: usize) -> OsString {
    if stem.len() <= room {
        return stem.into();
    }
    let checksum = format!("~{:016x}", xxh3_64(stem.as_encoded_bytes()));
    let mut start = stem.to_string_lossy().into_owned();
    while start.len() + checksum.len() > room && start.pop().is_some() {}
    (start + &checksum).into()
}
