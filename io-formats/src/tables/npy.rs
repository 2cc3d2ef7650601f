//! NumPy's `.npy` format, versions 1 to 3: a magic string, a Python dictionary that gives the element type, order
//! and shape, and then the elements.

use crate::error::{ensure, excerpt};
use crate::{Error, ErrorKind, Result};
use rayon::prelude::*;
use std::io::{self, Write};

/// How every `.npy` file starts.
pub const MAGIC: &[u8] = b"\x93NUMPY";

/// An array of any number of axes.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The elements, with the last axis running fastest.
    pub values: Vec<f64>,
}

/// The text of the dictionary from the value of `key` on.
fn value_of<'a>(header: &'a str, key: &str) -> Result<&'a str> {
    let value = header.split_once(key).and_then(|(_, rest)| rest.split_once(':'));
    value.map(|(_, value)| value.trim_start()).ok_or_else(|| Error::malformed(format!("the header has no {key}")))
}

fn parse_shape(text: &str) -> Option<Vec<usize>> {
    let lengths = text.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    lengths.filter(|length| !length.is_empty()).map(|length| length.trim_end_matches('L').parse().ok()).collect()
}

fn convert<const SIZE: usize>(
    data: &[u8],
    count: usize,
    big_endian: bool,
    value: impl Fn([u8; SIZE]) -> f64 + Sync,
) -> Result<Vec<f64>> {
    let (elements, _) = data.as_chunks::<SIZE>();
    if elements.len() < count {
        let message = format!("the file is cut off: it holds {} of its {count} values", elements.len());
        return Err(Error::new(ErrorKind::Truncated, message));
    }
    let read = |&(mut bytes): &[u8; SIZE]| {
        if big_endian {
            bytes.reverse();
        }
        value(bytes)
    };
    Ok(elements[..count].par_iter().with_min_len(1 << 14).map(read).collect())
}

/// Reads floats of 32 or 64 bits, integers or booleans, in either byte order and either axis order.
pub fn parse(bytes: &[u8]) -> Result<Array> {
    ensure!(bytes.starts_with(MAGIC), "this is not a .npy file; write it with numpy.save");
    let parts = match bytes[MAGIC.len()..] {
        [1, _, a, b, ref rest @ ..] => rest.split_at_checked(u16::from_le_bytes([a, b]).into()),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => rest.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize),
        _ => None,
    };
    let (header, data) = parts.ok_or_else(|| Error::malformed("the header is cut off, or of an unknown version"))?;
    let header = String::from_utf8_lossy(header);
    let shape = parse_shape(value_of(&header, "shape")?).filter(|shape| shape.len() <= 64);
    let shape = shape.ok_or_else(|| Error::malformed("the header's shape is not a tuple of lengths"))?;
    let count = shape.iter().fold(1usize, |count, &length| count.saturating_mul(length));

    let kind = value_of(&header, "descr")?;
    let kind = kind.strip_prefix(['\'', '"']).and_then(|rest| rest.split(['\'', '"']).next()).unwrap_or("a record");
    let big = kind.starts_with('>');
    let mut values = match kind.trim_start_matches(['<', '>', '|', '=']) {
        "f8" => convert(data, count, big, f64::from_le_bytes),
        "f4" => convert(data, count, big, |bytes| f32::from_le_bytes(bytes).into()),
        "i8" => convert(data, count, big, |bytes| i64::from_le_bytes(bytes) as f64),
        "u8" => convert(data, count, big, |bytes| u64::from_le_bytes(bytes) as f64),
        "i4" => convert(data, count, big, |bytes| i32::from_le_bytes(bytes).into()),
        "u4" => convert(data, count, big, |bytes| u32::from_le_bytes(bytes).into()),
        "i2" => convert(data, count, big, |bytes| i16::from_le_bytes(bytes).into()),
        "u2" => convert(data, count, big, |bytes| u16::from_le_bytes(bytes).into()),
        "i1" => convert(data, count, big, |bytes| i8::from_le_bytes(bytes).into()),
        "u1" | "b1" => convert(data, count, big, |[byte]| byte.into()),
        _ => {
            let message = format!("elements of type {} cannot be read; save array.astype(float)", excerpt(kind));
            Err(Error::new(ErrorKind::Unsupported, message))
        }
    }?;
    if value_of(&header, "fortran_order")?.starts_with("True") {
        // The same digits of the index, with their significance reversed.
        let source =
            |index: usize| shape.iter().rev().fold((index, 0), |(rest, at), len| (rest / len, at * len + rest % len));
        values = (0..count).into_par_iter().map(|index| values[source(index).1]).collect();
    }
    Ok(Array { shape, values })
}

/// A type that [`write`] can store.
pub trait Element: Copy {
    /// NumPy's name for the little-endian form.
    const DESCR: &'static str;
    /// Appends that form.
    fn append(self, out: &mut Vec<u8>);
}

macro_rules! element {
    ($($type:ty = $descr:literal),*) => {$(
        impl Element for $type {
            const DESCR: &'static str = $descr;
            fn append(self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }
        }
    )*};
}

element!(f64 = "<f8", f32 = "<f4", u32 = "<u4");

/// Writes an array in version 1 of the format.
///
/// # Panics
/// If `values` do not fill `shape`.
pub fn write<T: Element>(out: &mut dyn Write, shape: &[usize], values: &[T]) -> io::Result<()> {
    assert_eq!(shape.iter().product::<usize>(), values.len());
    let lengths: String = shape.iter().map(|length| format!("{length},")).collect();
    let header = format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({lengths}), }}", T::DESCR);
    // The elements start at a multiple of 64 bytes, after ten fixed ones and a header that ends in a line break.
    let padded = (header.len() + 11).next_multiple_of(64) - 11;
    let mut bytes = [MAGIC, &[1, 0], &(padded as u16 + 1).to_le_bytes()].concat();
    writeln!(bytes, "{header:padded$}")?;
    out.write_all(&bytes)?;
    values.chunks(1 << 14).try_for_each(|values| {
        bytes.clear();
        values.iter().for_each(|value| value.append(&mut bytes));
        out.write_all(&bytes)
    })
}
