//! OpenFst's primitives, which have no size bytes.

use crate::kaldi::{Decoder, Encoder};
use crate::{Error, Result, text};

/// A 64-bit count or id, which must fit 31 bits. −1 gives `None`.
pub fn optional_size(input: &mut Decoder) -> Result<Option<u32>> {
    match i64::from_le_bytes(input.array()?) {
        -1 => Ok(None),
        size @ 0..=0x7FFF_FFFF => Ok(Some(size as u32)),
        size => Err(Error::malformed(format!("expected an id or a size, found {size}"))),
    }
}

pub fn size(input: &mut Decoder) -> Result<u32> {
    optional_size(input)?.ok_or_else(|| Error::malformed("expected an id or a size, found -1"))
}

pub fn string(input: &mut Decoder) -> Result<String> {
    let length = u32::from_le_bytes(input.array()?);
    String::from_utf8(input.take(length.into())?.to_vec()).map_err(|_| text::not_text())
}

pub fn put_string(out: &mut Encoder, text: &str) {
    out.raw(&(text.len() as u32).to_le_bytes()).raw(text.as_bytes());
}

/// Splits records into their 32-bit fields.
pub fn records<const FIELDS: usize>(bytes: &[u8]) -> impl ExactSizeIterator<Item = [u32; FIELDS]> {
    bytes.as_chunks::<4>().0.as_chunks::<FIELDS>().0.iter().map(|record| record.map(u32::from_le_bytes))
}

pub fn put_record<const FIELDS: usize>(out: &mut Encoder, fields: [u32; FIELDS]) {
    out.raw(fields.map(u32::to_le_bytes).as_flattened());
}
