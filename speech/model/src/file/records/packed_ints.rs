//! Lists of small numbers.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Numbers in blocks of 32, each block with its own width in bits, lowest bit first.
#[derive(Serialize, Deserialize)]
pub struct PackedInts<'a> {
    len: usize,
    #[serde(borrow, with = "serde_bytes")]
    widths: Cow<'a, [u8]>,
    #[serde(borrow, with = "serde_bytes")]
    bytes: &'a [u8],
}

impl<'a> PackedInts<'a> {
    pub fn new(numbers: &'a primitives::PackedInts) -> Self {
        Self { len: numbers.len(), widths: numbers.widths().into(), bytes: numbers.bytes() }
    }

    pub fn build(self) -> Option<primitives::PackedInts> {
        primitives::PackedInts::from_parts(self.len, &self.widths, self.bytes)
    }
}
