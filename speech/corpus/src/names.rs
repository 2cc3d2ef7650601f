//! File names as text, and ids as file names. Neither way do two names become one.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fmt::Write;

/// A name or path as text. A byte that is not UTF-8 becomes `%` and two hexadecimal digits.
pub(crate) fn to_text(name: impl AsRef<OsStr>) -> String {
    let mut text = String::new();
    for chunk in name.as_ref().as_encoded_bytes().utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            let _ = write!(text, "%{byte:02X}");
        }
    }
    text
}

/// An id as one file name, which neither leads out of its folder nor is hidden.
pub(crate) fn to_file_name(id: &str) -> String {
    let escape = |(at, c): (usize, char)| match c {
        '/' | '\\' | '%' | '\0' => format!("%{:02X}", c as u8),
        '.' if at == 0 => "%2E".into(),
        c => c.into(),
    };
    id.char_indices().map(escape).collect()
}

/// Hands out ids that are unique and have no spaces.
#[derive(Default)]
pub(crate) struct Ids(HashSet<String>);

impl Ids {
    /// `wanted`, with a number after it if it is taken.
    pub fn take(&mut self, wanted: &str) -> String {
        let plain = wanted.replace(char::is_whitespace, "_");
        let mut id = plain.clone();
        let mut number = 1;
        while !self.0.insert(id.clone()) {
            number += 1;
            id = format!("{plain}-{number}");
        }
        id
    }
}
